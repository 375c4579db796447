use cadastre_model::{AssetName, Origin, Source, json};
use cadastre_store::{JsonColumn, Stamp, insert_rows, put_row};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use serde::Serialize;

use super::AssetRef;
use crate::tables::{asset, asset_history, audit, filter_term, name};

pub(super) struct Applier<'a> {
    pub db: &'a DatabaseTransaction,
    pub stamp: &'a Stamp,
    pub asset: &'a AssetRef,
    pub source: &'a Source,
}

impl Applier<'_> {
    pub async fn create(&self) -> Result<(), DbErr> {
        let AssetRef { id, kind, name } = self.asset.clone();
        self.store(asset::Model {
            asset_id: id,
            asset_type: kind,
            namespace: name.namespace,
            external_id: name.name,
            source_system: self.source.clone(),
            created_at: self.stamp.at,
            edit_revision: self.stamp.revision,
            removed_at: None,
            merged_into: None,
        })
        .await?;
        self.add_name(&self.asset.name).await
    }

    pub async fn confirm(&self) -> Result<(), DbErr> {
        let (asset_type, source_system) = (self.asset.kind, self.source.clone());
        self.store(asset::Model { asset_type, source_system, ..self.row().await? }).await
    }

    /// The old name stays, as an alias.
    pub async fn rename(&self, previous: &AssetName) -> Result<(), DbErr> {
        let AssetName { namespace, name: external_id } = self.asset.name.clone();
        self.store(asset::Model { namespace, external_id, ..self.row().await? }).await?;
        self.add_name(&self.asset.name).await?;
        self.audit("name", previous, &self.asset.name).await
    }

    /// Takes the name from whichever asset had it as an alias.
    pub async fn add_name(&self, name: &AssetName) -> Result<(), DbErr> {
        let row = name::Model {
            namespace: name.namespace.clone(),
            name: name.name.clone(),
            is_job: self.asset.kind.is_job(),
            folded_name: AssetName::folded(&name.name),
            asset_id: self.asset.id,
        };
        put_row(self.db, row).await
    }

    pub async fn set_removed(&self, removed: bool) -> Result<(), DbErr> {
        let removed_at = removed.then_some(self.stamp.at);
        self.store(asset::Model { removed_at, ..self.row().await? }).await?;
        self.audit("removed", &!removed, &removed).await
    }

    pub async fn merge(&self, into: &AssetRef) -> Result<(), DbErr> {
        let id = self.asset.id;
        self.store(asset::Model { merged_into: Some(into.id), ..self.row().await? }).await?;
        // Earlier merges are pointed onward, so that any old id is one hop from its asset.
        asset::Entity::update_many()
            .col_expr(asset::Column::MergedInto, Expr::value(into.id))
            .filter(asset::Column::MergedInto.eq(id))
            .exec(self.db)
            .await?;
        name::Entity::update_many()
            .col_expr(name::Column::AssetId, Expr::value(into.id))
            .filter(name::Column::AssetId.eq(id))
            .exec(self.db)
            .await?;
        filter_term::Entity::delete_many()
            .filter(filter_term::Column::AssetId.eq(id))
            .exec(self.db)
            .await?;
        self.audit("merged_into", &self.asset.name, &into.name).await
    }

    async fn row(&self) -> Result<asset::Model, DbErr> {
        let row = asset::Entity::find_by_id(self.asset.id).one(self.db).await?;
        row.ok_or_else(|| DbErr::RecordNotFound(format!("the asset {}", self.asset.id)))
    }

    async fn store(&self, row: asset::Model) -> Result<(), DbErr> {
        let state = asset_history::Model {
            asset_id: row.asset_id,
            revision: self.stamp.revision,
            asset_type: row.asset_type,
            namespace: row.namespace.clone(),
            external_id: row.external_id.clone(),
            source_system: row.source_system.clone(),
            removed_at: row.removed_at,
            merged_into: row.merged_into,
        };
        insert_rows(self.db, [state]).await?;
        put_row(self.db, row).await
    }

    async fn audit<T: Serialize + Sync>(
        &self,
        key: &str,
        before: &T,
        after: &T,
    ) -> Result<(), DbErr> {
        let entry = audit::Model {
            revision: self.stamp.revision,
            at: self.stamp.at,
            actor: self.stamp.actor.clone(),
            origin: Origin::Source(self.source.clone()),
            asset_id: self.asset.id,
            field_path: String::new(),
            attribute_key: key.to_owned(),
            old_value: Some(JsonColumn(json::value(before))),
            new_value: Some(JsonColumn(json::value(after))),
            reason: None,
        };
        insert_rows(self.db, [entry]).await
    }
}
