//! The `FROM` clause. Each step binds names in the scope, and gives the columns that choose rows.

use cadastre_model::Invalid;
use sqlparser::ast::{
    Expr, JoinConstraint, JoinOperator, LateralView, ObjectName, TableAlias, TableFactor,
    TableWithJoins, Visit,
};

use super::{
    relation::{Origins, Relation, Role, Unlisted, in_role, same_name},
    scope::{Binding, Scope},
    tracer::{Tracer, last_part, parts},
    words,
};

type Conditions = Result<Origins, Invalid>;

impl Tracer<'_> {
    pub(super) fn tables(&mut self, tables: &TableWithJoins, scope: &mut Scope) -> Conditions {
        let first = scope.bindings.len();
        let mut conditions = self.factor(&tables.relation, scope)?;
        for join in &tables.joins {
            use JoinOperator as J;
            let before = scope.bindings.len();
            conditions.extend(self.factor(&join.relation, scope)?);
            let constraint = match &join.join_operator {
                J::Join(on) | J::Inner(on) | J::StraightJoin(on) | J::CrossJoin(on) => on,
                J::Left(on) | J::LeftOuter(on) | J::Right(on) | J::RightOuter(on) => on,
                J::FullOuter(on) | J::Semi(on) | J::LeftSemi(on) | J::RightSemi(on) => on,
                J::Anti(on) | J::LeftAnti(on) | J::RightAnti(on) => on,
                J::AsOf { match_condition, constraint } => {
                    conditions.extend(self.origins(match_condition, Role::Join, scope)?);
                    constraint
                }
                J::CrossApply | J::OuterApply => continue,
                J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin => {
                    return Err(Invalid("ARRAY JOIN is not traced".into()));
                }
            };
            conditions.extend(self.constraint(constraint, before, scope)?);
            // The side that only tests gives no columns.
            match join.join_operator {
                J::Semi(_) | J::LeftSemi(_) | J::Anti(_) | J::LeftAnti(_) => {
                    scope.bindings.truncate(before)
                }
                J::RightSemi(_) | J::RightAnti(_) => drop(scope.bindings.drain(first..before)),
                _ => {}
            }
        }
        Ok(conditions)
    }

    /// The bindings from `right` on are the side that is joined.
    fn constraint(
        &mut self,
        constraint: &JoinConstraint,
        right: usize,
        scope: &mut Scope,
    ) -> Conditions {
        let (left, right) = scope.bindings.split_at(right);
        let names: Vec<_> = match constraint {
            JoinConstraint::On(condition) => return self.origins(condition, Role::Join, scope),
            JoinConstraint::None => Vec::new(),
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                names.iter().map(last_part).collect()
            }
            JoinConstraint::Natural => {
                let offered = right.iter().flat_map(|binding| &binding.relation.columns);
                self.spend(scope.cost_of_finding(offered.clone().count()))?;
                let is_shared =
                    |name: &String| left.iter().any(|own| own.relation.listed(name).is_some());
                offered.map(|column| column.name.clone()).filter(is_shared).collect()
            }
        };
        let mut conditions = Origins::new();
        for name in names {
            self.spend(scope.cost_of_finding(1))?;
            conditions.extend(scope.relations().filter_map(|table| table.column(&name)).flatten());
            if !scope.joined.iter().any(|joined| same_name(joined, &name)) {
                scope.joined.push(name);
            }
        }
        Ok(in_role(conditions, Role::Join).collect())
    }

    pub(super) fn factor(&mut self, factor: &TableFactor, scope: &mut Scope) -> Conditions {
        let (name, alias, mut relation) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                let name = parts(name);
                let written: Vec<_> = name.iter().map(String::as_str).collect();
                // As in `FROM orders o, o.items`, where the second is a column to unnest.
                let is_column =
                    name.len() > 1 && scope.table(&written[..1]).is_some() && !self.knows(&name);
                let relation = match is_column {
                    true => {
                        self.spend(scope.cost_of_finding(1))?;
                        let items =
                            in_role(scope.column(&written)?, Role::Transformation).collect();
                        self.made_of(items, column_names(alias))?
                    }
                    false => self.relation(&name)?,
                };
                (name, alias, relation)
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                let around = if *lateral { Some(&*scope) } else { scope.outer };
                (Vec::new(), alias, self.query(subquery, around)?)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.tables(table_with_joins, scope);
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut inner = Scope::inside(scope.outer);
                let conditions = self.tables(table_with_joins, &mut inner)?;
                (Vec::new(), alias, Relation { conditions, ..self.everything(&inner)? })
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                (parts(name), alias, self.function(factor, given_by(name, alias), scope)?)
            }
            TableFactor::TableFunction { expr: Expr::Function(call), alias } => {
                (Vec::new(), alias, self.function(factor, given_by(&call.name, alias), scope)?)
            }
            TableFactor::TableFunction { alias, .. }
            | TableFactor::UNNEST { alias, .. }
            | TableFactor::JsonTable { alias, .. }
            | TableFactor::OpenJsonTable { alias, .. }
            | TableFactor::XmlTable { alias, .. } => {
                (Vec::new(), alias, self.function(factor, column_names(alias), scope)?)
            }
            _ => return Err(Invalid("pivots and row patterns are not traced".into())),
        };
        let renamed = alias.iter().flat_map(|alias| &alias.columns);
        relation.rename(renamed.map(|column| column.name.value.clone()));
        let conditions = std::mem::take(&mut relation.conditions);
        let name = alias.as_ref().map_or(name, |alias| vec![alias.name.value.clone()]);
        scope.bindings.push(Binding { name, relation });
        Ok(conditions)
    }

    pub(super) fn lateral_view(
        &mut self,
        view: &LateralView,
        scope: &mut Scope,
    ) -> Result<(), Invalid> {
        let names = view.lateral_col_alias.iter().map(|name| name.value.clone()).collect();
        let relation = self.function(&view.lateral_view, names, scope)?;
        scope.bindings.push(Binding { name: parts(&view.lateral_view_name), relation });
        Ok(())
    }

    /// Every column that a function gives is made of all its arguments.
    fn function(
        &mut self,
        call: &impl Visit,
        names: Vec<String>,
        scope: &Scope,
    ) -> Result<Relation, Invalid> {
        let arguments = self.origins(call, Role::Transformation, scope)?;
        self.made_of(arguments, names)
    }

    fn made_of(&mut self, origins: Origins, names: Vec<String>) -> Result<Relation, Invalid> {
        Ok(Relation {
            columns: self.columns(names, &origins)?,
            unlisted: [Unlisted::Function(origins)].into(),
            conditions: Origins::new(),
        })
    }
}

fn given_by(function: &ObjectName, alias: &Option<TableAlias>) -> Vec<String> {
    let known = words::columns_of(&last_part(function)).iter().map(|name| (*name).to_owned());
    column_names(alias).into_iter().chain(known).collect()
}

/// Without a list, the alias itself names a function's only column.
fn column_names(alias: &Option<TableAlias>) -> Vec<String> {
    match alias {
        Some(alias) if alias.columns.is_empty() => vec![alias.name.value.clone()],
        Some(alias) => alias.columns.iter().map(|column| column.name.value.clone()).collect(),
        None => Vec::new(),
    }
}
