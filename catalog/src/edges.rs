//! The stored edges.

use cadastre_lineage::{Asserter, Edge};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QueryOrder,
    sea_query::IntoCondition,
};

use crate::{
    change::EdgeChange,
    tables::edge::{self, Column},
};

/// The edges that hold now and meet a condition, oldest first.
pub(crate) async fn current(
    db: &impl ConnectionTrait,
    condition: impl IntoCondition,
) -> Result<Vec<EdgeChange>, DbErr> {
    let query = edge::Entity::find().filter(Column::ValidUntil.is_null()).filter(condition);
    query.order_by_asc(Column::ValidFrom).all(db).await?.into_iter().map(decode).collect()
}

pub(crate) fn decode(row: edge::Model) -> Result<EdgeChange, DbErr> {
    let asserted_by = row.asserted_by.parse::<Asserter>().map_err(|error| DbErr::Type(error.0))?;
    let columns = row.column_links.map(|links| links.0).unwrap_or_default();
    Ok(EdgeChange { asserted_by, edge: Edge { from: row.from_asset, to: row.to_asset, columns } })
}
