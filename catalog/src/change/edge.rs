use cadastre_lineage::{Asserter, Edge};
use cadastre_model::AssetId;
use cadastre_store::{JsonColumn, Stamp, insert_rows};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use serde::{Deserialize, Serialize};

use crate::tables::edge::{self, Column};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EdgeChange {
    pub asserted_by: Asserter,
    #[serde(flatten)]
    pub edge: Edge,
}

impl EdgeChange {
    pub(super) fn owner(&self) -> AssetId {
        self.asserted_by.job().unwrap_or(self.edge.to)
    }

    /// Takes the place of the asserter's earlier edge with the same key.
    pub(super) async fn add(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        let Edge { from, to, columns } = self.edge.clone();
        if !columns.is_empty() {
            self.remove(db, stamp).await?;
        }
        let row = edge::Model {
            from_asset: from,
            to_asset: to,
            asserted_by: self.asserted_by.to_string(),
            column_links: (!columns.is_empty()).then_some(JsonColumn(columns)),
            valid_from: stamp.revision,
            valid_until: None,
        };
        insert_rows(db, [row]).await
    }

    pub(super) async fn remove(
        &self,
        db: &DatabaseTransaction,
        stamp: &Stamp,
    ) -> Result<(), DbErr> {
        let links = Column::ColumnLinks;
        edge::Entity::update_many()
            .col_expr(Column::ValidUntil, Expr::value(stamp.revision))
            .filter(Column::AssertedBy.eq(self.asserted_by.to_string()))
            .filter(Column::ToAsset.eq(self.edge.to))
            .filter(Column::FromAsset.eq(self.edge.from))
            .filter(Column::ValidUntil.is_null())
            .filter(if self.edge.columns.is_empty() {
                links.is_null()
            } else {
                links.is_not_null()
            })
            .exec(db)
            .await
            .map(drop)
    }
}
