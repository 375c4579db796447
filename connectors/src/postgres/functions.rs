//! The tables that a view reads through the functions that it calls.

use std::collections::{BTreeMap, HashMap, HashSet};

use cadastre_lineage::sql::Sql;

use super::catalog::Function;

pub(super) struct Functions<'a> {
    by_oid: HashMap<i64, &'a Function>,
    by_name: HashMap<String, Vec<i64>>,
    /// By their own names in lower case, in any schema.
    relations: HashMap<String, Vec<i64>>,
    /// What each function that has been looked at reads and calls itself.
    uses: HashMap<i64, (Vec<i64>, Vec<i64>)>,
}

impl<'a> Functions<'a> {
    pub fn new(all: &'a [Function], relations: impl Iterator<Item = (i64, String)>) -> Self {
        let by_name = |named: &mut dyn Iterator<Item = (i64, String)>| {
            let mut oids = HashMap::<_, Vec<_>>::new();
            named.for_each(|(oid, name)| oids.entry(name.to_lowercase()).or_default().push(oid));
            oids
        };
        Self {
            by_oid: all.iter().map(|function| (function.oid, function)).collect(),
            by_name: by_name(&mut all.iter().map(|function| (function.oid, function.name.clone()))),
            relations: by_name(&mut { relations }),
            uses: HashMap::new(),
        }
    }

    /// The relations that a call may read, each with the name of the function that does.
    pub fn read_by(&mut self, called: i64) -> BTreeMap<i64, &'a str> {
        let (mut open, mut seen, mut read) =
            (vec![called], HashSet::from([called]), BTreeMap::new());
        while let Some(oid) = open.pop() {
            let Some(function) = self.by_oid.get(&oid).copied() else { continue };
            if !self.uses.contains_key(&oid) {
                self.uses.insert(oid, self.uses_of(function));
            }
            let (reads, calls) = &self.uses[&oid];
            read.extend(reads.iter().map(|relation| (*relation, function.name.as_str())));
            open.extend(calls.iter().filter(|next| seen.insert(**next)));
        }
        read
    }

    /// A body that is text is searched for names. Where it builds SQL of its own, any word may be one.
    fn uses_of(&self, function: &Function) -> (Vec<i64>, Vec<i64>) {
        let source = function.source.to_lowercase();
        let words = HashSet::<_>::from_iter(
            source.split(|letter: char| !letter.is_alphanumeric() && letter != '_'),
        );
        let in_sql = Sql { text: &source, dialect: "postgres" }.table_names();
        let mut tables = HashSet::<_>::from_iter(
            in_sql.iter().filter_map(|name| name.last()).map(String::as_str),
        );
        if words.contains("execute") || words.contains("plpy") {
            tables.extend(&words);
        }
        let reads = tables.into_iter().filter_map(|name| self.relations.get(name)).flatten();
        let calls = words.into_iter().filter_map(|name| self.by_name.get(name)).flatten();
        (
            reads.chain(&function.reads).copied().collect(),
            calls.chain(&function.calls).copied().collect(),
        )
    }
}
