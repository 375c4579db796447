use cadastre_model::{Outline, SchemaPin, Source};
use cadastre_store::{JsonColumn, Stamp, insert_rows};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use serde::{Deserialize, Serialize};

use super::AssetRef;
use crate::tables::outline::{self, Column};

/// Pins an asset to a schema version, and keeps that version's fields.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct OutlineChange {
    pub asset: AssetRef,
    pub source: Source,
    pub schema: Option<SchemaPin>,
    pub outline: Outline,
}

impl OutlineChange {
    pub(super) async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        outline::Entity::update_many()
            .col_expr(Column::ValidUntil, Expr::value(stamp.revision))
            .filter(Column::AssetId.eq(self.asset.id))
            .filter(Column::ValidUntil.is_null())
            .exec(db)
            .await?;
        let row = outline::Model {
            asset_id: self.asset.id,
            source: self.source.clone(),
            pin: JsonColumn(self.schema.clone()),
            outline: JsonColumn(self.outline.clone()),
            case_sensitive: self.outline.is_case_sensitive(),
            set_by: stamp.actor.clone(),
            set_at: stamp.at,
            valid_from: stamp.revision,
            valid_until: None,
        };
        insert_rows(db, [row]).await
    }
}
