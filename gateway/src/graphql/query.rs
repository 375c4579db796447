use async_graphql::{Context, ID, Object};
use cadastre_catalog::Lookup;
use cadastre_model::Invalid;

use super::{
    loaders::AssetById,
    paging::Paging,
    registries::ask,
    session::Resolving,
    types::{
        asset::{Asset, AssetConnection},
        change::ChangeConnection,
        enums::AssetKind,
        filter::AssetFilter,
        review::{SchemaChangeInput, SchemaChangeReview},
        scalars::Revision,
        schema::Subject,
        search::SearchConnection,
    },
};
use crate::error::{ApiError, Result};

pub(crate) struct Query;

/// Reads. Any role may make them.
#[Object]
impl Query {
    /// One asset, by id or by any of its names; null if there is none. A name that fits several is an AMBIGUOUS error that lists them.
    async fn asset(
        &self,
        ctx: &Context<'_>,
        id: Option<ID>,
        #[graphql(desc = "Like `postgres://db:5432`. Needed only where the name is not enough.")]
        namespace: Option<String>,
        #[graphql(desc = "Like `shop.public.orders`.")] name: Option<String>,
        kind: Option<AssetKind>,
    ) -> Result<Option<Asset>> {
        match (id, name) {
            (Some(id), None) => self.find_asset_by_id(ctx, id).await,
            (None, Some(name)) => {
                let lookup = Lookup { namespace, name, kind: kind.map(Into::into) };
                Ok(ctx.catalog().find(ctx.actor(), &lookup).await?.map(Asset::from))
            }
            _ => Err(ApiError::invalid("id")(Invalid("give either an id or a name".into()))),
        }
    }

    /// The assets that pass a filter, by namespace and then name.
    async fn assets(
        &self,
        ctx: &Context<'_>,
        filter: Option<AssetFilter>,
        #[graphql(desc = "50 by default. A page holds at most 1,000.")] first: Option<i32>,
        after: Option<String>,
    ) -> Result<AssetConnection> {
        AssetConnection::load(ctx, filter.unwrap_or_default().into(), &Paging::new(first, after)?)
            .await
    }

    /// Finds assets by name, column, description, tag or owner, best first. Null while the index is being rebuilt.
    async fn search(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Plain words, never syntax. Empty to browse by the filter alone.")] query: String,
        filter: Option<AssetFilter>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<Option<SearchConnection>> {
        let filter = filter.unwrap_or_default().into();
        SearchConnection::load(ctx, &query, &filter, &Paging::new(first, after)?).await.map(Some)
    }

    /// A subject of a schema registry; null if it has no version.
    async fn subject(
        &self,
        ctx: &Context<'_>,
        name: String,
        #[graphql(desc = "`default`, the built-in one, when left out.")] registry: Option<String>,
    ) -> Result<Option<Subject>> {
        let registry = ctx.sources().registry(registry.as_deref())?.name;
        let summary = ask(ctx, &registry, name.trim_start_matches(":.:").to_owned()).await?;
        Ok(summary.map(|summary| Subject { registry, name: summary.subject.clone() }))
    }

    /// The names of the schema registries: `default`, and then those that are federated.
    async fn registries(&self, ctx: &Context<'_>) -> Result<Vec<String>> {
        let built_in = ctx.sources().registry(None)?.name;
        Ok([built_in].into_iter().chain(ctx.sources().services.federated.keys().cloned()).collect())
    }

    /// What a proposed schema would change, and whether it may be registered. Writes nothing.
    async fn check_schema_change(
        &self,
        ctx: &Context<'_>,
        input: SchemaChangeInput,
    ) -> Result<Option<SchemaChangeReview>> {
        input.review(ctx).await.map(Some)
    }

    /// The changelog after `since`, oldest first.
    async fn changes(
        &self,
        ctx: &Context<'_>,
        since: Option<Revision>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<ChangeConnection> {
        ChangeConnection::load(
            ctx,
            since.map(|since| since.0).unwrap_or_default(),
            &Paging::new(first, after)?,
        )
        .await
    }

    /// An id that is malformed names no asset, so that it does not fail a whole batch of entities.
    #[graphql(entity)]
    async fn find_asset_by_id(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Asset>> {
        let Ok(id) = id.parse() else { return Ok(None) };
        Ok(ctx.afford(Vec::from_iter(ctx.load(AssetById(id)).await?))?.pop().map(Asset))
    }
}
