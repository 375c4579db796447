//! What each kind of statement writes.

use cadastre_model::Invalid;
use sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, Insert, Merge, MergeAction, MergeInsertKind,
    MergeUpdateKind, Query, SetExpr, Statement, TableFactor, TableObject, Update,
    UpdateTableFromKind,
};

use super::{
    relation::{Column, Relation, Role},
    scope::Scope,
    tracer::{Tracer, last_part, parts},
};

pub(super) struct Written {
    /// `None` for a bare query.
    pub target: Option<Vec<String>>,
    pub relation: Relation,
    pub pairing: Pairing,
}

/// How a result's columns find their places in the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pairing {
    /// The statement lists the target's.
    Given,
    ByName,
    ByPosition,
}

impl Tracer<'_> {
    /// `None` for a statement that moves no data.
    pub(super) fn statement(&mut self, statement: &Statement) -> Result<Option<Written>, Invalid> {
        match statement {
            Statement::Query(query) => self.bare(query),
            Statement::Insert(insert) => self.insert(insert),
            Statement::Update(update) => self.update(update).map(Some),
            Statement::Merge(merge) => self.merge(merge).map(Some),
            Statement::CreateView(view) => {
                let names = view.columns.iter().map(|column| column.name.value.clone()).collect();
                self.filled(parts(&view.name), names, &view.query, Pairing::ByName)
            }
            Statement::CreateTable(table) => table.query.as_ref().map_or(Ok(None), |query| {
                let names = table.columns.iter().map(|column| column.name.value.clone()).collect();
                self.filled(parts(&table.name), names, query, Pairing::ByName)
            }),
            _ => Ok(None),
        }
    }

    fn bare(&mut self, query: &Query) -> Result<Option<Written>, Invalid> {
        match &*query.body {
            SetExpr::Insert(inner) | SetExpr::Update(inner) | SetExpr::Merge(inner) => {
                self.with(query.with.as_ref(), None, |tracer| tracer.statement(inner))
            }
            SetExpr::Delete(_) => Ok(None),
            body => {
                let into =
                    if let SetExpr::Select(select) = body { select.into.as_ref() } else { None };
                let target = into.and_then(|into| match into.targets.first()? {
                    Expr::Identifier(name) => Some(vec![name.value.clone()]),
                    Expr::CompoundIdentifier(names) => {
                        Some(names.iter().map(|name| name.value.clone()).collect())
                    }
                    _ => None,
                });
                Ok(Some(Written {
                    target,
                    relation: self.query(query, None)?,
                    pairing: Pairing::ByName,
                }))
            }
        }
    }

    fn insert(&mut self, insert: &Insert) -> Result<Option<Written>, Invalid> {
        let (TableObject::TableName(name), Some(query)) = (&insert.table, &insert.source) else {
            return Ok(None);
        };
        let pairing = if insert.by_name { Pairing::ByName } else { Pairing::ByPosition };
        self.filled(parts(name), insert.columns.iter().map(last_part).collect(), query, pairing)
    }

    fn filled(
        &mut self,
        target: Vec<String>,
        names: Vec<String>,
        query: &Query,
        unless_named: Pairing,
    ) -> Result<Option<Written>, Invalid> {
        let mut relation = self.query(query, None)?;
        let pairing = if names.len() == relation.columns.len() && !names.is_empty() {
            relation.rename(names);
            relation.unlisted.clear();
            Pairing::Given
        } else {
            unless_named
        };
        Ok(Some(Written { target: Some(target), relation, pairing }))
    }

    fn update(&mut self, update: &Update) -> Result<Written, Invalid> {
        let (mut scope, mut relation) = (Scope::default(), Relation::default());
        let others = update.from.iter().flat_map(|from| match from {
            UpdateTableFromKind::BeforeSet(tables) | UpdateTableFromKind::AfterSet(tables) => {
                tables
            }
        });
        for tables in [&update.table].into_iter().chain(others) {
            relation.conditions.extend(self.tables(tables, &mut scope)?);
        }
        relation.conditions.extend(self.origins(&update.selection, Role::Filter, &scope)?);
        self.assign(&update.assignments, &scope, &mut relation)?;
        Ok(Written { target: name_of(&update.table.relation), relation, pairing: Pairing::Given })
    }

    fn merge(&mut self, merge: &Merge) -> Result<Written, Invalid> {
        let (mut scope, mut relation) = (Scope::default(), Relation::default());
        relation.conditions.extend(self.factor(&merge.source, &mut scope)?);
        // New rows have only the source to draw on.
        for clause in &merge.clauses {
            match &clause.action {
                MergeAction::Insert(insert) => match &insert.kind {
                    MergeInsertKind::Values(values) => {
                        let mut inserted = self.values(values, &scope)?;
                        inserted.rename(insert.columns.iter().map(last_part));
                        relation.columns.extend(inserted.columns);
                    }
                    MergeInsertKind::Row | MergeInsertKind::Wildcard => {
                        relation.unite(scope.everything(), true);
                    }
                },
                MergeAction::Update(update) if update.kind == MergeUpdateKind::Wildcard => {
                    relation.unite(scope.everything(), true);
                }
                _ => {}
            }
        }
        self.factor(&merge.table, &mut scope)?;
        relation.conditions.extend(self.origins(&merge.on, Role::Join, &scope)?);
        for clause in &merge.clauses {
            relation.conditions.extend(self.origins(&clause.predicate, Role::Filter, &scope)?);
            if let MergeAction::Update(update) = &clause.action
                && let MergeUpdateKind::Set(assignments) = &update.kind
            {
                self.assign(assignments, &scope, &mut relation)?;
            }
        }
        Ok(Written { target: name_of(&merge.table), relation, pairing: Pairing::Given })
    }

    fn assign(
        &mut self,
        assignments: &[Assignment],
        scope: &Scope,
        relation: &mut Relation,
    ) -> Result<(), Invalid> {
        for Assignment { target, value } in assignments {
            let origins = self.origins(value, Role::Identity, scope)?;
            let names = match target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            let column = |name| Column { name: last_part(name), origins: origins.clone() };
            relation.columns.extend(names.iter().map(column));
        }
        Ok(())
    }
}

fn name_of(factor: &TableFactor) -> Option<Vec<String>> {
    if let TableFactor::Table { name, .. } = factor { Some(parts(name)) } else { None }
}
