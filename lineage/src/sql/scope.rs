//! What the names in one `SELECT` stand for.

use cadastre_model::Invalid;
use sqlparser::ast::NamedWindowDefinition;

use super::relation::{Column, Origins, Relation, Role, Unlisted, in_role, same_name};

/// One item of a `FROM` clause.
pub(super) struct Binding {
    /// Its alias, or else the parts of its name.
    pub name: Vec<String>,
    pub relation: Relation,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub bindings: Vec<Binding>,
    /// The columns that `USING` has made one.
    pub joined: Vec<String>,
    /// The select list so far, which many dialects let later clauses refer to.
    pub selected: Relation,
    /// Whether those come before the columns that a table may or may not have.
    pub sees_selected: bool,
    pub windows: &'a [NamedWindowDefinition],
    pub outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn inside(outer: Option<&'a Scope<'a>>) -> Self {
        Self { outer, ..Self::default() }
    }

    /// A member of a structured column is made from the column.
    pub fn column(&self, parts: &[&str]) -> Result<Origins, Invalid> {
        let member = |origins, place: usize| match parts.len() > place + 1 {
            true => in_role(origins, Role::Transformation).collect(),
            false => origins,
        };
        for scope in self.levels() {
            for split in (1..parts.len()).rev() {
                let table = scope.own_table(&parts[..split]);
                if let Some(origins) = table.and_then(|table| table.column(parts[split])) {
                    return Ok(member(origins, split));
                }
            }
        }
        for scope in self.levels() {
            if let Some(origins) = scope.unqualified(parts[0])? {
                return Ok(member(origins, 0));
            }
        }
        let row = self.table(parts).map(Relation::whole_row);
        row.ok_or_else(|| Invalid(format!("none of its tables has {:.200}", parts.join("."))))
    }

    pub fn table(&self, parts: &[&str]) -> Option<&Relation> {
        self.levels().find_map(|scope| scope.own_table(parts))
    }

    /// What `*` stands for.
    pub fn everything(&self) -> Relation {
        let mut all = Relation::default();
        for name in &self.joined {
            let origins = self.relations().filter_map(|table| table.column(name)).flatten();
            all.columns.push(Column { name: name.clone(), origins: origins.collect() });
        }
        let is_apart =
            |column: &&Column| !self.joined.iter().any(|name| same_name(name, &column.name));
        for relation in self.relations() {
            all.columns.extend(relation.columns.iter().filter(is_apart).cloned());
            all.unlisted.extend(relation.unlisted.clone());
        }
        if self.relations().filter(|relation| relation.is_open()).count() > 1 {
            all.unlisted.insert(Unlisted::Ambiguous);
        }
        all
    }

    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.bindings.iter().map(|binding| &binding.relation)
    }

    /// About how much work it is to look up so many names.
    pub fn cost_of_finding(&self, names: usize) -> usize {
        let mut cost = 0;
        for scope in self.levels() {
            cost += scope.selected.cost_of_finding(names);
            cost += scope.relations().map(|table| table.cost_of_finding(names)).sum::<usize>();
        }
        cost
    }

    fn levels(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    fn own_table(&self, parts: &[&str]) -> Option<&Relation> {
        let named = |same: fn(&str, &str) -> bool| {
            self.bindings.iter().find(|Binding { name, .. }| {
                !name.is_empty()
                    && name
                        .iter()
                        .rev()
                        .zip(parts.iter().rev())
                        .all(|(own, written)| same(own, written))
            })
        };
        named(|a, b| a == b).or_else(|| named(same_name)).map(|binding| &binding.relation)
    }

    fn unqualified(&self, name: &str) -> Result<Option<Origins>, Invalid> {
        let gather = |found: Vec<Origins>| found.into_iter().reduce(|all, more| &all | &more);
        if self.joined.iter().any(|joined| same_name(joined, name)) {
            return Ok(gather(self.relations().filter_map(|table| table.column(name)).collect()));
        }
        let listed = gather(self.relations().filter_map(|table| table.listed(name)).collect());
        let selected = self.selected.listed(name);
        if listed.is_some() || (self.sees_selected && selected.is_some()) {
            return Ok(listed.or(selected));
        }
        let mut open = self.relations().filter(|relation| relation.is_open());
        match (open.next(), open.next()) {
            (Some(only), None) => Ok(only.assumed(name)),
            (Some(_), Some(_)) if selected.is_none() => {
                Err(Invalid(format!("{name:.200} could be a column of several of its tables")))
            }
            _ => Ok(selected.or_else(|| {
                gather(self.relations().filter_map(|function| function.assumed(name)).collect())
            })),
        }
    }
}
