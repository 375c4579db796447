//! Every read that a resolver makes once per object, made once per batch instead.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use async_graphql::dataloader::Loader;
use cadastre_auth::Actor;
use cadastre_catalog::{Asset, AssetOutline, Attributes, AuditEntry, Page, RunCursor};
use cadastre_lineage::{ColumnEdge, Run, Walk, Walked};
use cadastre_model::{AssetId, AssetName, Revision};

use super::session::MAX_VALUES;
use crate::{
    Services,
    error::{ApiError, Result},
};

pub(super) struct Sources {
    pub services: Services,
    pub actor: Actor,
}

/// Declares a key type, and how a batch of its contents is fetched.
macro_rules! loader {
    ($key:ident($inner:ty) -> $value:ty, |$this:ident, $keys:ident| $fetch:expr) => {
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub(super) struct $key(pub $inner);

        impl Loader<$key> for Sources {
            type Value = Arc<$value>;
            type Error = ApiError;

            async fn load(&self, keys: &[$key]) -> Result<HashMap<$key, Self::Value>> {
                let ($this, $keys) =
                    (self, keys.iter().map(|key| key.0.clone()).collect::<Vec<_>>());
                Ok($fetch.into_iter().map(|(key, value)| ($key(key), Arc::new(value))).collect())
            }
        }
    };
}

loader!(AssetById(AssetId) -> Asset, |s, ids| s.services.catalog.assets(&s.actor, &ids).await?);
loader!(AssetNamed(AssetName) -> Asset, |s, names| s.services.catalog.named(&s.actor, &names).await?);
loader!(NamesOf(AssetId) -> Vec<AssetName>, |s, ids| s.services.catalog.names(&s.actor, &ids).await?);
loader!(AttributesOf(AssetId) -> Attributes, |s, ids| s.services.catalog.attributes(&s.actor, &ids).await?);
loader!(OutlineOf(AssetId) -> AssetOutline, |s, ids| s.services.catalog.outlines(&s.actor, &ids).await?);
loader!(ColumnEdgesInto(AssetId) -> Vec<ColumnEdge>, |s, ids| s.services.catalog.column_edges(&s.actor, ids).await?);
loader!(WalkOf(Walk) -> Walked, |s, walks| s.services.catalog.walks(&s.actor, walks, MAX_VALUES).await?);
loader!(AuditOf((AssetId, Page<Revision>)) -> Vec<AuditEntry>, |s, keys| {
    let mut logs = Vec::new();
    for (page, ids) in by_page(keys) {
        logs.extend(with_page(s.services.catalog.audit_logs(&s.actor, &ids, &page).await?, page));
    }
    logs
});
loader!(RunsOf((AssetId, Page<RunCursor>)) -> Vec<Run>, |s, keys| {
    let mut runs = Vec::new();
    for (page, ids) in by_page(keys) {
        runs.extend(with_page(s.services.catalog.runs(&s.actor, &ids, &page).await?, page));
    }
    runs
});

fn by_page<P: Eq + Hash>(keys: Vec<(AssetId, P)>) -> HashMap<P, Vec<AssetId>> {
    let mut grouped = HashMap::<_, Vec<_>>::new();
    for (id, page) in keys {
        grouped.entry(page).or_default().push(id);
    }
    grouped
}

fn with_page<P: Clone, T>(
    lists: HashMap<AssetId, T>,
    page: P,
) -> impl Iterator<Item = ((AssetId, P), T)> {
    lists.into_iter().map(move |(id, list)| ((id, page.clone()), list))
}
