//! The state of one reading, and its result as edges.

use std::collections::{BTreeMap, BTreeSet};

use cadastre_model::{ColumnLink, FieldPath, Influence, Input, Invalid, Transformation};
use sqlparser::ast::{ObjectName, ObjectNamePart};

use super::{
    Resolve, Table,
    relation::{Column, Origin, Origins, Relation, Role, Unlisted, same_name},
    statement::{Pairing, Written},
};

/// In columns copied. `SELECT *, *` in each of 30 CTEs would otherwise make a billion.
const MAX_WORK: usize = 2_000_000;

pub(super) struct Tracer<'a> {
    resolve: Resolve<'a>,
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
    pub fn new(resolve: Resolve<'a>) -> Self {
        Self {
            resolve,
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
        self.mentioned.extend(origins.iter().map(|origin| (origin.table, origin.column.clone())));
        self.spend(origins.len())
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

    /// Lets later statements read through a table that is no output.
    pub fn keep_as_temporary(&mut self, Written { target, relation, .. }: Written) {
        let unknown = target.filter(|name| (self.resolve)(name).is_none());
        self.named.extend(unknown.map(|name| (name.join("."), relation)));
    }

    /// The edges into `output`, when it is what has been written.
    pub fn inputs(&mut self, written: Written, output: &Table) -> Result<Vec<Input>, Invalid> {
        let conditions = written.relation.conditions.clone();
        let columns = fill(output, written)?;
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

/// The columns of a result, under the names that they have in `output`.
fn fill(output: &Table, written: Written) -> Result<Vec<Column>, Invalid> {
    let Written { mut relation, pairing, .. } = written;
    let spelled = |name: &str| {
        let exact = output.columns.iter().find(|own| *own == name);
        exact.or_else(|| output.columns.iter().find(|own| same_name(own, name)))
    };
    // Where the names that it has are in their places, the others' places tell which they are.
    let in_place =
        |(column, own): (&Column, &String)| spelled(&column.name).is_none_or(|name| name == own);
    let by_position = match pairing {
        Pairing::Given => false,
        Pairing::ByName => relation.columns.iter().zip(&output.columns).all(in_place),
        Pairing::ByPosition => true,
    };
    if by_position && relation.columns.len() == output.columns.len() {
        relation.rename(output.columns.clone());
    }
    let unlisted = output.columns.iter().filter(|name| relation.listed(name).is_none());
    let passed: Vec<_> = unlisted
        .filter_map(|name| Some(Column { name: name.clone(), origins: relation.assumed(name)? }))
        .collect();
    let tables = relation.unlisted.iter().filter(|rest| matches!(rest, Unlisted::Table(_)));
    match tables.count() {
        2.. if !passed.is_empty() => return Err(unknown_columns()),
        1.. if output.columns.is_empty()
            && relation.columns.iter().all(|c| c.origins.is_empty()) =>
        {
            return Err(unknown_columns());
        }
        _ => {}
    }
    let respelled = relation.columns.into_iter().map(|Column { name, origins }| Column {
        name: spelled(&name).cloned().unwrap_or(name),
        origins,
    });
    Ok(respelled.chain(passed).collect())
}

fn unknown_columns() -> Invalid {
    Invalid("it selects * from a table whose columns are not known".into())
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
