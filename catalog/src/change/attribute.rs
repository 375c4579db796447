use cadastre_model::{AttributeKey, DataType, FieldPath, Origin};
use cadastre_store::{JsonColumn, Stamp, insert_rows};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AssetRef, CatalogChange};
use crate::{
    Asset,
    filter::terms_of,
    tables::{
        asset,
        attribute::{self, Column},
        audit, filter_term,
    },
};

/// One origin's value of one key.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AttributeChange {
    pub asset: AssetRef,
    pub field: Option<FieldPath>,
    pub key: AttributeKey,
    pub origin: Origin,
    pub value: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Who first set a value that a merge carried over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_by: Option<String>,
}

impl From<AttributeChange> for CatalogChange {
    fn from(change: AttributeChange) -> Self {
        if change.value.is_some() {
            Self::AttributeSet(change)
        } else {
            Self::AttributeCleared(change)
        }
    }
}

impl AttributeChange {
    pub fn new(
        asset: &Asset,
        field: Option<FieldPath>,
        key: AttributeKey,
        origin: Origin,
        value: Option<Value>,
    ) -> Self {
        Self { asset: asset.into(), field, key, origin, value, reason: None, set_by: None }
    }

    pub(super) async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        let field_path = self.field.as_ref().map(FieldPath::to_string).unwrap_or_default();
        let rows = attribute::Entity::find()
            .filter(Column::AssetId.eq(self.asset.id))
            .filter(Column::FieldPath.eq(&field_path))
            .filter(Column::AttributeKey.eq(self.key.clone()))
            .filter(Column::ValidUntil.is_null())
            .all(db)
            .await?;
        let own = rows.iter().find(|row| row.origin == self.origin);
        if let Some(own) = own {
            attribute::Entity::update_many()
                .col_expr(Column::ValidUntil, Expr::value(stamp.revision))
                .filter(Column::ValidFrom.eq(own.valid_from))
                .exec(db)
                .await?;
        }
        let new = self.value.as_ref().map(|value| attribute::Model {
            asset_id: self.asset.id,
            field_path: field_path.clone(),
            attribute_key: self.key.clone(),
            origin: self.origin.clone(),
            attribute_value: JsonColumn(value.clone()),
            data_type: DataType::of(value).to_string(),
            set_by: self.set_by.as_ref().unwrap_or(&stamp.actor).clone(),
            set_at: stamp.at,
            valid_from: stamp.revision,
            valid_until: None,
        });
        insert_rows(db, new.clone()).await?;

        let shown_before = winner(rows.iter());
        let shown_after = winner(rows.iter().filter(|row| row.origin != self.origin).chain(&new));
        if self.field.is_none() && shown_before != shown_after {
            self.replace_terms(db, shown_after.as_ref().map(|value| &value.0)).await?;
        }
        // A person's entry tells what readers saw change; a source's, what that source said.
        let (old_value, new_value) = match self.origin {
            Origin::Person => (shown_before, shown_after),
            Origin::Source(_) => (winner(own.into_iter()), winner(new.iter())),
        };
        let entry = audit::Model {
            revision: stamp.revision,
            at: stamp.at,
            actor: stamp.actor.clone(),
            origin: self.origin.clone(),
            asset_id: self.asset.id,
            field_path,
            attribute_key: self.key.to_string(),
            old_value,
            new_value,
            reason: self.reason.clone().map(JsonColumn),
        };
        insert_rows(db, [entry]).await?;

        if self.origin == Origin::Person {
            asset::Entity::update_many()
                .col_expr(asset::Column::EditRevision, Expr::value(stamp.revision))
                .filter(asset::Column::AssetId.eq(self.asset.id))
                .exec(db)
                .await?;
        }
        Ok(())
    }

    async fn replace_terms(
        &self,
        db: &DatabaseTransaction,
        value: Option<&Value>,
    ) -> Result<(), DbErr> {
        let (asset_id, key) = (self.asset.id, self.key.to_string());
        filter_term::Entity::delete_many()
            .filter(filter_term::Column::AssetId.eq(asset_id))
            .filter(filter_term::Column::AttributeKey.eq(&key))
            .exec(db)
            .await?;
        let terms = value.map(terms_of).unwrap_or_default().into_iter();
        let rows: Vec<_> = terms
            .map(|term| filter_term::Model { asset_id, attribute_key: key.clone(), term })
            .collect();
        insert_rows(db, rows).await
    }
}

fn winner<'a>(rows: impl Iterator<Item = &'a attribute::Model>) -> Option<JsonColumn<Value>> {
    rows.max_by_key(|row| &row.origin).map(|row| row.attribute_value.clone())
}
