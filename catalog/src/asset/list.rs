use cadastre_auth::Actor;
use cadastre_model::{AssetId, AssetName};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select, sea_query::Expr,
};
use serde::{Deserialize, Serialize};

use crate::{
    Asset, Catalog, CatalogError, Filter, Page,
    error::Result,
    filter::Conditions,
    tables::{
        asset::{self, Column},
        filter_term,
    },
};

/// A place in the list of assets. It names the last one seen instead of counting, so that a
/// reader gets every asset once however many come and go meanwhile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(AssetName, AssetId);

impl Asset {
    pub fn cursor(&self) -> Cursor {
        Cursor(self.name.clone(), self.id)
    }
}

impl Catalog {
    /// By namespace, then by name.
    pub async fn list(
        &self,
        actor: &Actor,
        filter: &Filter,
        page: Page<Cursor>,
    ) -> Result<Vec<Asset>> {
        let db = self.reader(actor)?;
        let order = [Column::Namespace, Column::ExternalId, Column::AssetId];
        let mut query =
            order.into_iter().fold(select(filter.resolve(self.naming())?), Select::order_by_asc);
        if let Some(Cursor(name, id)) = page.after {
            name.check().map_err(CatalogError::invalid("after"))?;
            let last = [Expr::val(name.namespace), Expr::val(name.name), Expr::val(id)];
            query = query.filter(Expr::tuple(order.map(Expr::col)).gt(Expr::tuple(last)));
        }
        Ok(query.limit(page.limit as u64).all(db).await?.into_iter().map(Asset::from).collect())
    }

    pub async fn count(&self, actor: &Actor, filter: &Filter) -> Result<u64> {
        let db = self.reader(actor)?;
        Ok(PaginatorTrait::count(select(filter.resolve(self.naming())?), db).await?)
    }
}

fn select(conditions: Conditions) -> Select<asset::Entity> {
    let Conditions { kinds, namespaces, terms, include_removed } = conditions;
    let mut query = asset::Entity::find().filter(Column::MergedInto.is_null());
    if !include_removed {
        query = query.filter(Column::RemovedAt.is_null());
    }
    if !kinds.is_empty() {
        query = query.filter(Column::AssetType.is_in(kinds));
    }
    if !namespaces.is_empty() {
        query = query.filter(Column::Namespace.is_in(namespaces));
    }
    for test in terms {
        let holders = filter_term::Entity::find()
            .select_only()
            .column(filter_term::Column::AssetId)
            .filter(filter_term::Column::AttributeKey.eq(test.key.to_string()))
            .filter(filter_term::Column::Term.is_in(test.any_of))
            .filter(
                Expr::col(filter_term::Column::AssetId.as_column_ref())
                    .equals(Column::AssetId.as_column_ref()),
            );
        let held = Expr::exists(holders.into_query());
        query = query.filter(if test.negated { held.not() } else { held });
    }
    query
}
