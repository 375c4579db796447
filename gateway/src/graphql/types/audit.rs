use async_graphql::{Context, SimpleObject};
use cadastre_model::{AssetId, json};

use super::{
    attribute::AttributeOrigin,
    scalars::{DateTime, Json, Revision},
};
use crate::{
    error::Result,
    graphql::{
        loaders::AuditOf,
        paging::{PageInfo, Paging},
        session::Resolving,
    },
};

/// One change to an asset. Entries are never altered or deleted.
#[derive(SimpleObject)]
pub struct AuditEntry {
    /// Its place in the changelog.
    revision: Revision,
    /// When it was made.
    at: DateTime,
    /// The caller who made it.
    actor: String,
    /// Whether the caller spoke as a person or for a source.
    origin: AttributeOrigin,
    /// Which source. Null for a person.
    source: Option<String>,
    /// The field that changed. Null for the asset itself.
    field: Option<String>,
    /// An attribute's key, or `name`, `removed` or `merged_into`.
    key: String,
    /// For a person's edit, the value that showed before it; for a source's, what that source said. Null for none.
    before: Option<Json>,
    /// The same, after the change.
    after: Option<Json>,
    /// Why, if the caller said.
    reason: Option<String>,
}

/// A page of an audit log.
#[derive(SimpleObject)]
pub struct AuditConnection {
    /// The entries on this page.
    nodes: Vec<AuditEntry>,
    /// Where the page ends.
    page_info: PageInfo,
}

impl AuditConnection {
    pub(super) async fn load(
        ctx: &Context<'_>,
        asset: AssetId,
        paging: &Paging<cadastre_model::Revision>,
    ) -> Result<Self> {
        let entries = ctx.load(AuditOf((asset, paging.request()))).await?.unwrap_or_default();
        let (entries, page_info) = paging.cut(entries.to_vec(), |entry| entry.revision);
        let nodes = ctx.afford(entries)?.into_iter().map(|entry| {
            ctx.afford_text(json::text(&(&entry.before, &entry.after)).len())?;
            let (origin, source) = AttributeOrigin::split(&entry.origin);
            Ok(AuditEntry {
                revision: Revision(entry.revision),
                at: DateTime(entry.at),
                actor: entry.actor,
                origin,
                source,
                field: entry.field.map(String::from),
                key: entry.key,
                before: entry.before.map(Json),
                after: entry.after.map(Json),
                reason: entry.reason,
            })
        });
        Ok(Self { nodes: nodes.collect::<Result<_>>()?, page_info })
    }
}
