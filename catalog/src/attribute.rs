//! An asset's attribute values, from every origin, and which of them win.

use std::{cmp::Reverse, collections::HashMap};

use cadastre_auth::Actor;
use cadastre_model::{AssetId, AttributeKey, FieldPath, Origin, Owner, Timestamp};
use cadastre_store::select_in;
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Catalog, error::Result, tables::attribute};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attribute {
    /// `None` for the asset itself.
    pub field: Option<FieldPath>,
    pub key: AttributeKey,
    pub origin: Origin,
    pub value: Value,
    pub set_by: String,
    pub set_at: Timestamp,
}

/// Values by key, the winner of each key first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attributes(Vec<Attribute>);

impl FromIterator<Attribute> for Attributes {
    fn from_iter<I: IntoIterator<Item = Attribute>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(|a, b| {
            (&a.field, &a.key, Reverse(&a.origin)).cmp(&(&b.field, &b.key, Reverse(&b.origin)))
        });
        Self(values)
    }
}

impl Attributes {
    /// Those of the assets and of their fields. An asset without any is left out.
    pub(crate) async fn load_many(
        db: &impl ConnectionTrait,
        ids: &[AssetId],
    ) -> Result<HashMap<AssetId, Self>, DbErr> {
        let current = attribute::Entity::find().filter(attribute::Column::ValidUntil.is_null());
        let mut by_asset = HashMap::<_, Vec<_>>::new();
        for row in select_in(db, current, attribute::Column::AssetId, ids).await? {
            by_asset.entry(row.asset_id).or_default().push(Attribute::from(row));
        }
        Ok(by_asset.into_iter().map(|(id, values)| (id, Self::from_iter(values))).collect())
    }

    pub(crate) async fn load(db: &impl ConnectionTrait, id: AssetId) -> Result<Self, DbErr> {
        Ok(Self::load_many(db, &[id]).await?.remove(&id).unwrap_or_default())
    }

    pub fn all(&self) -> &[Attribute] {
        &self.0
    }

    /// Those of the asset itself.
    pub fn own(&self) -> &[Attribute] {
        &self.0[..self.0.partition_point(|value| value.field.is_none())]
    }

    /// The values of one key, the winner first.
    pub(crate) fn values(&self, field: Option<&FieldPath>, key: &AttributeKey) -> &[Attribute] {
        let place = |value: &Attribute| (value.field.as_ref(), &value.key).cmp(&(field, key));
        let start = self.0.partition_point(|value| place(value).is_lt());
        &self.0[start..self.0.partition_point(|value| place(value).is_le())]
    }

    pub(crate) fn given_by(
        &self,
        field: Option<&FieldPath>,
        key: &AttributeKey,
        origin: &Origin,
    ) -> Option<&Value> {
        self.values(field, key)
            .iter()
            .find(|value| value.origin == *origin)
            .map(|value| &value.value)
    }

    /// The winning value of each of the asset's own keys.
    pub fn winners(&self) -> impl Iterator<Item = &Attribute> {
        self.own().chunk_by(|a, b| a.key == b.key).map(|values| &values[0])
    }

    /// The winning value of one of the asset's own keys.
    pub fn get<T: DeserializeOwned>(&self, key: &AttributeKey) -> Option<T> {
        T::deserialize(&self.values(None, key).first()?.value).ok()
    }

    pub fn owners(&self) -> Vec<Owner> {
        self.get(&AttributeKey::Owner).unwrap_or_default()
    }

    pub(crate) fn is_owned_by(&self, actor: &Actor) -> bool {
        actor.is_among(&self.owners())
    }
}

impl From<attribute::Model> for Attribute {
    fn from(row: attribute::Model) -> Self {
        Self {
            field: row.field_path.parse().ok(),
            key: row.attribute_key,
            origin: row.origin,
            value: row.attribute_value.0,
            set_by: row.set_by,
            set_at: row.set_at,
        }
    }
}

impl Catalog {
    pub async fn attributes(
        &self,
        actor: &Actor,
        ids: &[AssetId],
    ) -> Result<HashMap<AssetId, Attributes>> {
        Ok(Attributes::load_many(self.reader(actor)?, ids).await?)
    }
}
