use std::collections::HashMap;

use cadastre_auth::Actor;
use cadastre_model::{AssetId, FieldPath, Origin, Revision, Timestamp};
use cadastre_store::select_in;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use serde_json::Value;

use crate::{
    Catalog, Page,
    error::Result,
    page::newest_of_each,
    tables::{
        asset,
        audit::{self, Column},
    },
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEntry {
    pub revision: Revision,
    pub at: Timestamp,
    pub actor: String,
    pub origin: Origin,
    pub field: Option<FieldPath>,
    pub key: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub reason: Option<String>,
}

impl Catalog {
    /// Each asset's entries, newest first, with those of the assets that were merged into it.
    pub async fn audit_logs(
        &self,
        actor: &Actor,
        ids: &[AssetId],
        page: &Page<Revision>,
    ) -> Result<HashMap<AssetId, Vec<AuditEntry>>> {
        let db = self.reader(actor)?;
        let merged = select_in(db, asset::Entity::find(), asset::Column::MergedInto, ids).await?;
        let survivor_of: HashMap<_, _> =
            merged.iter().filter_map(|row| Some((row.asset_id, row.merged_into?))).collect();
        let all: Vec<_> = ids.iter().chain(survivor_of.keys()).copied().collect();

        let query = audit::Entity::find()
            .apply_if(page.after, |query, last| query.filter(Column::Revision.lt(last)));
        let mut rows =
            newest_of_each(db, query, (Column::AssetId, &all), &[Column::Revision], page.limit)
                .await?;
        rows.sort_by_key(|row| std::cmp::Reverse(row.revision));
        let mut logs = HashMap::<_, Vec<_>>::new();
        for row in rows {
            let log =
                logs.entry(*survivor_of.get(&row.asset_id).unwrap_or(&row.asset_id)).or_default();
            if log.len() < page.limit {
                log.push(row.into());
            }
        }
        Ok(logs)
    }
}

impl From<audit::Model> for AuditEntry {
    fn from(row: audit::Model) -> Self {
        Self {
            revision: row.revision,
            at: row.at,
            actor: row.actor,
            origin: row.origin,
            field: row.field_path.parse().ok(),
            key: row.attribute_key,
            before: row.old_value.map(|value| value.0),
            after: row.new_value.map(|value| value.0),
            reason: row.reason.map(|text| text.0),
        }
    }
}
