//! The tables that a view reads through the functions that it calls, and that a trigger writes.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use cadastre_lineage::sql::Sql;
use regex::Regex;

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
        let mut read = BTreeMap::new();
        for function in self.run_by(called) {
            let (reads, _) = &self.uses[&function.oid];
            read.extend(reads.iter().map(|relation| (*relation, function.name.as_str())));
        }
        read
    }

    /// The relations that a call may write, each with the name of the function that does.
    pub fn written_by(&mut self, called: i64) -> BTreeMap<i64, &'a str> {
        let mut written = BTreeMap::new();
        for function in self.run_by(called) {
            let targets = self.written_in(&function.source).into_iter();
            written.extend(targets.map(|relation| (relation, function.name.as_str())));
        }
        written
    }

    /// The relations that some SQL is seen to write.
    pub fn written_in(&self, sql: &str) -> Vec<i64> {
        static TARGET: LazyLock<Regex> = LazyLock::new(|| {
            let verb = r"\b(?:(?:insert|merge)\s+into|update|delete\s+from)\s+(?:only\s+)?";
            Regex::new(&format!(r#"{verb}(?:"?\w+"?\.)*"?(\w+)"#)).expect("a fixed pattern")
        });
        let sql = sql.to_lowercase();
        let targets = TARGET.captures_iter(&sql).filter_map(|found| self.relations.get(&found[1]));
        targets.flatten().copied().collect()
    }

    /// The function, and all that it may call.
    fn run_by(&mut self, called: i64) -> Vec<&'a Function> {
        let (mut open, mut seen, mut run) = (vec![called], HashSet::from([called]), Vec::new());
        while let Some(oid) = open.pop() {
            let Some(function) = self.by_oid.get(&oid).copied() else { continue };
            if !self.uses.contains_key(&oid) {
                self.uses.insert(oid, self.uses_of(function));
            }
            let (_, calls) = &self.uses[&oid];
            open.extend(calls.iter().filter(|next| seen.insert(**next)));
            run.push(function);
        }
        run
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
