//! What each kind of statement writes.

use std::ops::ControlFlow;

use cadastre_model::Invalid;
use sqlparser::ast::{
    AlterTableOperation, Assignment, AssignmentTarget, DoUpdate, Expr, FunctionArg,
    FunctionArgExpr, FunctionArguments, Insert, Merge, MergeAction, MergeInsertKind,
    MergeUpdateKind, OnConflict, OnConflictAction, OnInsert, Query, RenameTableNameKind as Renamed,
    SetExpr, Statement, TableFactor, TableObject, Update, UpdateTableFromKind, visit_expressions,
};

use super::{
    relation::{Column, Origins, Relation, Role, Unlisted, same_name},
    scope::{Binding, Scope},
    tracer::{Tracer, last_part, parts},
    words,
    written::{OFFERED, Pairing, Written, unknown_columns},
};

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
                self.filled(parts(&view.name), names, &view.query, Pairing::ByName).map(Some)
            }
            Statement::CreateTable(table) => {
                let names: Vec<_> =
                    table.columns.iter().map(|column| column.name.value.clone()).collect();
                if let Some(query) = &table.query {
                    return self
                        .filled(parts(&table.name), names, query, Pairing::ByName)
                        .map(Some);
                }
                let columns =
                    names.into_iter().map(|name| Column { name, origins: Origins::new() });
                let empty = Relation { columns: columns.collect(), ..Relation::default() };
                Ok(Some(Written::new(Some(parts(&table.name)), empty, Pairing::Given)))
            }
            // A table that is built under another name, and then swapped in.
            Statement::AlterTable(alter) => match alter.operations.as_slice() {
                [
                    AlterTableOperation::RenameTable {
                        table_name: Renamed::To(new) | Renamed::As(new),
                    },
                ] => {
                    let built = self.relation(&parts(&alter.name))?;
                    Ok(Some(Written::new(Some(parts(new)), built, Pairing::Given)))
                }
                _ => Ok(None),
            },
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
                Ok(Some(Written::new(target, self.query(query, None)?, Pairing::ByName)))
            }
        }
    }

    fn insert(&mut self, insert: &Insert) -> Result<Option<Written>, Invalid> {
        let (TableObject::TableName(name), Some(query)) = (&insert.table, &insert.source) else {
            return Ok(None);
        };
        let pairing = if insert.by_name { Pairing::ByName } else { Pairing::ByPosition };
        let names = insert.columns.iter().map(last_part).collect();
        let mut written = self.filled(parts(name), names, query, pairing)?;
        match &insert.on {
            Some(OnInsert::OnConflict(OnConflict {
                action: OnConflictAction::DoUpdate(update),
                ..
            })) => {
                let alias = insert.table_alias.as_ref().map(|own| vec![own.alias.value.clone()]);
                let relation = self.relation(&parts(name))?;
                let target = Binding { name: alias.unwrap_or_else(|| parts(name)), relation };
                self.upsert(update, target, &mut written)?;
            }
            Some(OnInsert::DuplicateKeyUpdate(all)) if all.iter().any(reads_another_column) => {
                return Err(Invalid(
                    "ON DUPLICATE KEY UPDATE from another column is not traced".into(),
                ));
            }
            _ => {}
        }
        Ok(Some(written))
    }

    fn upsert(
        &mut self,
        update: &DoUpdate,
        target: Binding,
        written: &mut Written,
    ) -> Result<(), Invalid> {
        let relation =
            Relation { unlisted: [Unlisted::Table(OFFERED)].into(), ..Relation::default() };
        // Further out, since a bare name is the target's.
        let offered = Binding { name: vec!["excluded".into()], relation };
        let outer = Scope { bindings: vec![offered], ..Scope::default() };
        let scope = Scope { bindings: vec![target], ..Scope::inside(Some(&outer)) };
        let conditions = self.origins(&update.selection, Role::Filter, &scope)?;
        written.assigned = self.assign(&update.assignments, &scope)?;

        // Placing looks each of these up in the new rows, and copies what it finds.
        let row = &written.relation;
        let names = conditions.len()
            + written.assigned.iter().map(|column| column.origins.len()).sum::<usize>();
        let widest = row.columns.iter().map(|column| column.origins.len()).max().unwrap_or(0);
        self.spend(row.cost_of_finding(names) + names * widest)?;
        written.relation.conditions.extend(conditions);
        Ok(())
    }

    fn filled(
        &mut self,
        target: Vec<String>,
        names: Vec<String>,
        query: &Query,
        unless_named: Pairing,
    ) -> Result<Written, Invalid> {
        let mut relation = self.query(query, None)?;
        let pairing = if names.len() == relation.columns.len() && !names.is_empty() {
            relation.rename(names);
            relation.unlisted.clear();
            Pairing::Given
        } else if names.is_empty() || unless_named == Pairing::ByName {
            unless_named
        } else {
            return Err(unknown_columns());
        };
        Ok(Written::new(Some(target), relation, pairing))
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
        let assigned = self.assign(&update.assignments, &scope)?;
        let target = name_of(&update.table.relation);
        Ok(Written { assigned, ..Written::new(target, relation, Pairing::Given) })
    }

    fn merge(&mut self, merge: &Merge) -> Result<Written, Invalid> {
        let (mut scope, mut relation) = (Scope::default(), Relation::default());
        relation.conditions.extend(self.factor(&merge.source, &mut scope)?);
        let (mut pairing, mut assigned) = (Pairing::Given, Vec::new());
        // New rows have only the source to draw on.
        for clause in &merge.clauses {
            match &clause.action {
                MergeAction::Insert(insert) => match &insert.kind {
                    MergeInsertKind::Values(values) => {
                        let mut inserted = self.values(values, &scope)?;
                        if insert.columns.is_empty() {
                            pairing = Pairing::ByPosition;
                            self.unite(&mut relation, inserted, false)?;
                        } else {
                            inserted.rename(insert.columns.iter().map(last_part));
                            assigned.extend(inserted.columns);
                        }
                    }
                    MergeInsertKind::Row | MergeInsertKind::Wildcard => {
                        let all = self.everything(&scope)?;
                        self.unite(&mut relation, all, true)?;
                    }
                },
                MergeAction::Update(update) if update.kind == MergeUpdateKind::Wildcard => {
                    let all = self.everything(&scope)?;
                    self.unite(&mut relation, all, true)?;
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
                assigned.extend(self.assign(assignments, &scope)?);
            }
        }
        Ok(Written { assigned, ..Written::new(name_of(&merge.table), relation, pairing) })
    }

    fn assign(
        &mut self,
        assignments: &[Assignment],
        scope: &Scope,
    ) -> Result<Vec<Column>, Invalid> {
        let mut columns = Vec::new();
        for Assignment { target, value } in assignments {
            let names = match target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            let values = match (row_items(value), value) {
                (Some(items), _) if names.len() > 1 => items
                    .into_iter()
                    .map(|item| self.origins(item, Role::Identity, scope))
                    .collect::<Result<_, _>>()?,
                (_, Expr::Subquery(query)) if names.len() > 1 => {
                    let Relation { columns, conditions, .. } = self.query(query, Some(scope))?;
                    self.spend(columns.len() * conditions.len())?;
                    columns.iter().map(|column| &column.origins | &conditions).collect()
                }
                _ => {
                    let origins = self.origins(value, Role::Identity, scope)?;
                    self.spend(names.len() * origins.len())?;
                    vec![origins; names.len()]
                }
            };
            columns.extend(
                names
                    .iter()
                    .zip(values)
                    .map(|(name, origins)| Column { name: last_part(name), origins }),
            );
        }
        Ok(columns)
    }
}

/// Those of `(a, b)` or `ROW(a, b)`.
fn row_items(value: &Expr) -> Option<Vec<&Expr>> {
    match value {
        Expr::Tuple(items) => Some(items.iter().collect()),
        Expr::Function(call) if same_name(&last_part(&call.name), "row") => {
            let FunctionArguments::List(list) = &call.args else { return None };
            let items = list.args.iter().map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(item)) => Some(item),
                _ => None,
            });
            items.collect()
        }
        _ => None,
    }
}

/// One that does not, like `b = b + VALUES(b)`, adds nothing to what is inserted.
fn reads_another_column(Assignment { target, value }: &Assignment) -> bool {
    let AssignmentTarget::ColumnName(own) = target else { return true };
    let own = last_part(own);
    let search = visit_expressions(value, |part: &Expr| {
        let column = match part {
            Expr::Identifier(name) if !words::is_no_column(&name.value) => Some(name),
            Expr::CompoundIdentifier(names) => names.last(),
            _ => None,
        };
        match column {
            Some(name) if !same_name(&name.value, &own) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    });
    search.is_break()
}

fn name_of(factor: &TableFactor) -> Option<Vec<String>> {
    if let TableFactor::Table { name, .. } = factor { Some(parts(name)) } else { None }
}
