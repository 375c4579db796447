//! The state of one reading, and its result as edges.

use std::collections::{BTreeMap, BTreeSet};

use cadastre_model::{ColumnLink, FieldPath, Influence, Input, Invalid, Transformation};
use sqlparser::ast::{ObjectName, ObjectNamePart};

use super::{
    Resolve, Sql, Table,
    relation::{Column, Origin, Origins, Relation, Role, Unlisted, same_name},
    scope::Scope,
    written::{OFFERED, Pairing, Written, unknown_columns},
};

/// In columns copied. `SELECT *, *` in each of 30 CTEs would otherwise make a billion.
const MAX_WORK: usize = 2_000_000;

pub(super) struct Tracer<'a> {
    resolve: Resolve<'a>,
    /// Whether the dialect writes `date_trunc(t, day)`.
    pub units_last: bool,
    /// Whether a CTE sees itself without `RECURSIVE`, even where a table has its name.
    always_recurs: bool,
    tables: Vec<Table>,
    /// The CTEs in scope, and before them the temporary tables of earlier statements.
    pub named: Vec<(String, Relation)>,
    /// The columns that the text names. It breaks without them, whether or not it uses them.
    mentioned: BTreeSet<(usize, String)>,
    /// The tables that have been read since the last result.
    read: BTreeSet<usize>,
    work: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(sql: &Sql, resolve: Resolve<'a>) -> Self {
        Self {
            resolve,
            units_last: sql.dialect.eq_ignore_ascii_case("bigquery"),
            always_recurs: ["mssql", "oracle", "sqlite", "sqlserver"]
                .iter()
                .any(|dialect| sql.dialect.eq_ignore_ascii_case(dialect)),
            tables: Vec::new(),
            named: Vec::new(),
            mentioned: BTreeSet::new(),
            read: BTreeSet::new(),
            work: 0,
        }
    }

    pub fn spend(&mut self, work: usize) -> Result<(), Invalid> {
        self.work += 1 + work;
        if self.work > MAX_WORK { Err(Invalid("it is too large to trace".into())) } else { Ok(()) }
    }

    pub fn mention(&mut self, origins: &Origins) -> Result<(), Invalid> {
        let stored = origins.iter().filter(|origin| origin.table != OFFERED);
        self.mentioned.extend(stored.map(|origin| (origin.table, origin.column.clone())));
        self.spend(origins.len())
    }

    /// What `*` stands for.
    pub fn everything(&mut self, scope: &Scope) -> Result<Relation, Invalid> {
        self.spend(scope.cost_of_finding(1 + scope.joined.len()))?;
        let all = scope.everything();
        self.spend(all.weight()).map(|()| all)
    }

    pub fn unite(
        &mut self,
        all: &mut Relation,
        other: Relation,
        by_name: bool,
    ) -> Result<(), Invalid> {
        self.spend(all.cost_of_uniting(&other, by_name))?;
        all.unite(other, by_name);
        Ok(())
    }

    /// Columns that are each made of all these.
    pub fn columns(
        &mut self,
        names: Vec<String>,
        origins: &Origins,
    ) -> Result<Vec<Column>, Invalid> {
        self.spend(names.len() * origins.len())?;
        Ok(names.into_iter().map(|name| Column { name, origins: origins.clone() }).collect())
    }

    /// The CTE or the table of this name.
    pub fn relation(&mut self, name: &[String]) -> Result<Relation, Invalid> {
        let whole = name.join(".");
        let relation = match self.named.iter().rev().find(|(own, _)| same_name(own, &whole)) {
            Some((_, relation)) => relation.clone(),
            None => match (self.resolve)(name) {
                Some(table) => self.read(table),
                None => Relation { unlisted: [Unlisted::Foreign].into(), ..Relation::default() },
            },
        };
        self.spend(relation.weight()).map(|()| relation)
    }

    fn read(&mut self, found: Table) -> Relation {
        let table = self.tables.iter().position(|known| known.name == found.name);
        let table = table.unwrap_or(self.tables.len());
        let column = |name: &String| Column {
            name: name.clone(),
            origins: [Origin { table, column: name.clone(), role: Role::Identity }].into(),
        };
        let relation = Relation {
            columns: found.columns.iter().map(column).collect(),
            unlisted: BTreeSet::from_iter((!found.is_complete).then_some(Unlisted::Table(table))),
            conditions: Origins::new(),
        };
        if table == self.tables.len() {
            self.tables.push(found);
        }
        self.read.insert(table);
        relation
    }

    pub fn knows(&self, name: &[String]) -> bool {
        (self.resolve)(name).is_some()
    }

    /// Whether a CTE's own name means the CTE inside it, though `RECURSIVE` is not written.
    pub fn sees_itself(&self, cte: &str) -> bool {
        let is_outer = self.named.iter().any(|(own, _)| same_name(own, cte));
        self.always_recurs || !(is_outer || self.knows(&[cte.to_owned()]))
    }

    /// Lets later statements read through a table that is no input. Its writes add up.
    pub fn keep_as_temporary(&mut self, written: Written) -> Result<(), Invalid> {
        let Some(name) =
            written.target.as_ref().filter(|name| !self.knows(name)).map(|name| name.join("."))
        else {
            return Ok(());
        };
        match self.named.iter().position(|(own, _)| same_name(own, &name)) {
            Some(place) => {
                let mut held = std::mem::take(&mut self.named[place].1);
                let names: Vec<_> = held.columns.iter().map(|column| column.name.clone()).collect();
                self.spend(written.relation.cost_of_placing(names.len()))?;
                self.unite(&mut held, written.placed(&names, true)?, true)?;
                self.named[place].1 = held;
            }
            None => self.named.push((name, written.placed(&[], false)?)),
        }
        Ok(())
    }

    /// The same for an output, which has columns that the script did not write.
    pub fn keep_output(&mut self, written: Written, output: &Table) -> Result<(), Invalid> {
        let (target, mut relation) =
            (written.target.clone(), written.placed(&output.columns, output.is_complete)?);
        relation.unlisted.insert(Unlisted::Foreign);
        self.keep_as_temporary(Written::new(target, relation, Pairing::Given))
    }

    /// The edges into `output`, when it is what has been written.
    pub fn inputs(&mut self, written: Written, output: &Table) -> Result<Vec<Input>, Invalid> {
        self.spend(written.relation.cost_of_placing(output.columns.len()))?;
        let result = written.placed(&output.columns, output.is_complete)?;
        let reads_unknown = result.unlisted.iter().any(|rest| matches!(rest, Unlisted::Table(_)));
        if reads_unknown && result.whole_row().is_empty() {
            return Err(unknown_columns());
        }
        let Relation { columns, conditions, .. } = result;
        let fed = columns.iter().flat_map(|column| {
            let to = Some(&column.name).filter(|name| !name.is_empty());
            column.origins.iter().map(move |origin| (origin, to))
        });
        let mut links = BTreeMap::<_, BTreeSet<Transformation>>::new();
        for (origin, to) in fed.chain(conditions.iter().map(|origin| (origin, None))) {
            let link = links.entry((origin.table, origin.column.clone(), to.cloned())).or_default();
            link.insert(origin.role.into());
        }
        let used: BTreeSet<_> =
            links.keys().map(|(table, from, _)| (*table, from.clone())).collect();
        for (table, from) in &std::mem::take(&mut self.mentioned) - &used {
            let named =
                Transformation { influence: Influence::Indirect, subtype: None, masking: false };
            links.insert((table, from, None), [named].into());
        }

        let input = |table: usize| Input::from(self.tables[table].name.clone());
        let mut inputs: BTreeMap<_, _> =
            std::mem::take(&mut self.read).into_iter().map(|table| (table, input(table))).collect();
        for ((table, from, to), transformations) in links {
            let from = FieldPath::under(None, &from)?;
            let to = to.map(|name| FieldPath::under(None, &name)).transpose()?;
            let links = &mut inputs.entry(table).or_insert_with(|| input(table)).columns;
            links.push(ColumnLink { from, to, transformations });
        }
        Ok(inputs.into_values().collect())
    }
}

pub(super) fn parts(name: &ObjectName) -> Vec<String> {
    let part = |part: &ObjectNamePart| {
        part.as_ident().map_or_else(|| part.to_string(), |ident| ident.value.clone())
    };
    name.0.iter().map(part).collect()
}

pub(super) fn last_part(name: &ObjectName) -> String {
    parts(name).pop().unwrap_or_default()
}
