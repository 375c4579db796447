//! Full-text search. The index is derived data: it follows the changelog from a position kept in
//! its own commit, and is built again from the tables whenever it is lost, damaged or foreign.

mod document;
mod folder;
mod follower;
mod query;
mod words;

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetId, Revision, Timestamp};
pub use query::SearchText;
use tantivy::{
    DocId, Score, Searcher, SegmentReader,
    collector::{Count, FacetCollector, TopDocs},
    query::Query,
};
use tokio::sync::{Notify, watch};
pub(crate) use words::split_words;

use self::document::{FACETS, ID_HALVES, STANDING};
use crate::{Catalog, CatalogError, Filter, Freshness, FreshnessStatus, error::Result};

/// How long a search waits for an index that is being opened or rebuilt.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_FACET_VALUES: usize = 100;

#[derive(Default)]
pub(crate) struct SearchIndex {
    /// `None` until the index has caught up with the store.
    searcher: watch::Sender<Option<(Searcher, Revision)>>,
    damaged: Notify,
}

impl SearchIndex {
    pub fn is_ready(&self) -> bool {
        self.searcher.borrow().is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Facet {
    Kind,
    Namespace,
    Owner,
    Tag,
    Sensitivity,
}

impl Facet {
    fn name(self) -> &'static str {
        match self {
            Self::Kind => "kind",
            Self::Namespace => "namespace",
            Self::Owner => "owner",
            Self::Tag => "tag",
            Self::Sensitivity => "sensitivity",
        }
    }
}

/// One search, on one state of the index, so that its hits and counts agree.
#[derive(Clone)]
pub struct SearchResults {
    index: Arc<SearchIndex>,
    searcher: Searcher,
    unfiltered: Arc<dyn Query>,
    query: Arc<dyn Query>,
}

impl Catalog {
    /// Returns once search shows the changes up to `revision`.
    pub async fn indexed(&self, revision: Revision) {
        let mut states = self.index.searcher.subscribe();
        drop(
            states
                .wait_for(|state| state.as_ref().is_some_and(|(_, position)| *position >= revision))
                .await,
        );
    }

    pub async fn search(
        &self,
        actor: &Actor,
        text: &SearchText,
        filter: &Filter,
    ) -> Result<SearchResults> {
        actor.require(Right::Read)?;
        let conditions = filter.resolve(self.naming())?;
        let mut states = self.index.searcher.subscribe();
        let ready = tokio::time::timeout(PATIENCE, states.wait_for(Option::is_some)).await;
        let (searcher, _) = ready
            .ok()
            .and_then(|state| state.ok()?.clone())
            .ok_or(CatalogError::SearchUnavailable)?;
        let mut query = query::filtered(text.query(), &conditions);
        if !filter.freshness.is_empty() {
            query = query::with_freshness(query, &filter.freshness, &self.statuses().await?);
        }
        Ok(SearchResults {
            index: Arc::clone(&self.index),
            searcher,
            unfiltered: text.query().into(),
            query: query.into(),
        })
    }

    /// How many of the hits have each status, without those that none has.
    pub async fn freshness_facet(&self, results: &SearchResults) -> Result<Vec<(String, u64)>> {
        let timed = self.statuses().await?;
        results
            .run(move |searcher, query| {
                let mut counts = Vec::new();
                for status in
                    [FreshnessStatus::Fresh, FreshnessStatus::Stale, FreshnessStatus::Unknown]
                {
                    counts.push((
                        status.to_string(),
                        query::with_freshness(query.box_clone(), &[status], &timed)
                            .count(searcher)? as u64,
                    ));
                }
                counts.retain(|(_, count)| *count > 0);
                counts.sort_by_key(|(_, count)| Reverse(*count));
                Ok(counts)
            })
            .await
    }

    async fn statuses(&self) -> Result<HashMap<AssetId, FreshnessStatus>> {
        let now = Timestamp::now();
        Ok(Freshness::load_timed(self.store.reader())
            .await?
            .into_iter()
            .map(|(id, timed)| (id, timed.status(now)))
            .collect())
    }
}

impl SearchResults {
    /// Up to `limit` hits after the first `offset`, best first, and how many there are in all.
    /// Equal hits go by id, so the order holds from page to page and from rebuild to rebuild.
    pub async fn hits(&self, offset: usize, limit: usize) -> Result<(Vec<AssetId>, usize)> {
        self.run(move |searcher, query| {
            if limit == 0 || offset as u64 >= searcher.num_docs() {
                return Ok((Vec::new(), searcher.search(query, &Count)?));
            }
            let top = TopDocs::with_limit(limit).and_offset(offset).tweak_score(
                |segment: &SegmentReader| {
                    let column = |name| segment.fast_fields().u64(name).ok();
                    let columns = [STANDING, ID_HALVES[0], ID_HALVES[1]].map(column);
                    move |doc: DocId, tier: Score| {
                        let [standing, high, low] = columns
                            .each_ref()
                            .map(|c| c.as_ref().and_then(|c| c.first(doc)).unwrap_or(0));
                        (tier as u8, standing, Reverse(u128::from(high) << 64 | u128::from(low)))
                    }
                },
            );
            let (hits, total) = searcher.search(query, &(top, Count))?;
            Ok((
                hits.into_iter().map(|((.., Reverse(id)), _)| AssetId::from_u128(id)).collect(),
                total,
            ))
        })
        .await
    }

    /// How many more assets would match without the filter, removed ones included.
    pub async fn hidden(&self) -> Result<usize> {
        let unfiltered = Arc::clone(&self.unfiltered);
        self.run(move |searcher, query| {
            Ok(unfiltered.count(searcher)?.saturating_sub(query.count(searcher)?))
        })
        .await
    }

    /// The commonest values among all the hits, with their counts.
    pub async fn facet(&self, facet: Facet) -> Result<Vec<(String, u64)>> {
        self.run(move |searcher, query| {
            let root = tantivy::schema::Facet::from_path([facet.name()]);
            let mut collector = FacetCollector::for_field(FACETS);
            collector.add_facet(root.clone());
            let counts = searcher.search(query, &collector)?;
            let values = counts
                .get(root)
                .filter_map(|(value, count)| Some((value.to_path().pop()?.to_owned(), count)));
            let mut values: Vec<_> = values.collect();
            values.sort_by_key(|(_, count)| Reverse(*count));
            values.truncate(MAX_FACET_VALUES);
            Ok(values)
        })
        .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Searcher, &dyn Query) -> tantivy::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (searcher, query) = (self.searcher.clone(), Arc::clone(&self.query));
        tokio::task::spawn_blocking(move || work(&searcher, &*query)).await?.map_err(|error| {
            tracing::error!(%error, "a search failed; the index will be rebuilt");
            self.index.damaged.notify_one();
            CatalogError::SearchUnavailable
        })
    }
}
