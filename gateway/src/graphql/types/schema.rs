use std::sync::Arc;

use async_graphql::{Context, Object, SimpleObject};
use cadastre_model::{AssetName, SchemaPin};
use cadastre_registry_client::VersionKey;

use super::{
    asset::Asset,
    enums::{Compatibility, SchemaType},
    scalars::DateTime,
};
use crate::{
    error::Result,
    graphql::{
        loaders::{AssetById, AssetNamed, SummaryOf, VersionOf},
        paging::{PageInfo, Paging},
        session::Resolving,
    },
};

pub struct Subject {
    pub registry: String,
    pub name: String,
}

/// A line of versions of one schema, in a registry.
#[Object]
impl Subject {
    /// The registry that holds it. The built-in one is `default`.
    async fn registry(&self) -> &str {
        &self.registry
    }

    /// Like `orders-value`. A crawled table's is `:.catalog:` and the asset's id.
    async fn name(&self) -> &str {
        &self.name
    }

    /// The level in force, its own or inherited.
    async fn compatibility(&self, ctx: &Context<'_>) -> Result<Option<Compatibility>> {
        let summary = ctx.load(SummaryOf(self.name.clone())).await?;
        Ok(summary.and_then(|summary| summary.compatibility).map(Into::into))
    }

    /// The subject as an asset, or the table whose schema it keeps. Null for a moment after a first registration.
    async fn asset(&self, ctx: &Context<'_>) -> Result<Option<Asset>> {
        let found =
            match self.name.strip_prefix(SchemaPin::TABLE_CONTEXT).and_then(|id| id.parse().ok()) {
                Some(table) => ctx.load(AssetById(table)).await?,
                None => {
                    ctx.load(AssetNamed(AssetName::of_subject(&self.registry, &self.name))).await?
                }
            };
        Ok(found.map(Asset))
    }

    /// The latest when no number is given. Null if there is no such version, or it was deleted.
    async fn version(
        &self,
        ctx: &Context<'_>,
        number: Option<i32>,
    ) -> Result<Option<SchemaVersion>> {
        let version = SchemaVersion::load(ctx, &self.registry, &self.name, number).await?;
        Ok(version.filter(|version| !version.found.deleted))
    }

    /// Newest first, without deleted ones.
    async fn versions(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<Option<SchemaVersionConnection>> {
        let paging = Paging::<i32>::new(first, after)?;
        let summary = ctx.load(SummaryOf(self.name.clone())).await?;
        let all = summary.as_ref().map_or(&[][..], |summary| &summary.versions);
        let older =
            all.iter().rev().filter(|number| paging.after.is_none_or(|last| **number < last));
        let (numbers, page_info) = paging.cut(older.copied().collect(), |number| *number);
        let key =
            |number| VersionOf(VersionKey { subject: self.name.clone(), version: Some(number) });
        let keys: Vec<_> = ctx.afford(numbers)?.into_iter().map(key).collect();
        let mut found = ctx.load_all(keys.clone()).await?;
        let nodes = keys.iter().filter_map(|key| {
            Some(SchemaVersion { registry: self.registry.clone(), found: found.remove(key)? })
        });
        Ok(Some(SchemaVersionConnection {
            nodes: nodes.collect(),
            page_info,
            total_count: all.len(),
        }))
    }
}

pub struct SchemaVersion {
    registry: String,
    found: Arc<cadastre_registry_client::SchemaVersion>,
}

impl SchemaVersion {
    pub(super) async fn load(
        ctx: &Context<'_>,
        registry: &str,
        subject: &str,
        version: Option<i32>,
    ) -> Result<Option<Self>> {
        let found =
            ctx.load(VersionOf(VersionKey { subject: subject.to_owned(), version })).await?;
        Ok(found.map(|found| Self { registry: registry.to_owned(), found }))
    }
}

/// One version of a subject.
#[Object]
impl SchemaVersion {
    /// The subject that it belongs to.
    async fn subject(&self) -> Subject {
        Subject { registry: self.registry.clone(), name: self.found.subject.clone() }
    }

    /// Its number within the subject, from 1.
    async fn number(&self) -> i32 {
        self.found.version
    }

    /// The id that messages carry. Equal schemas in one context share it.
    async fn schema_id(&self) -> i32 {
        self.found.id
    }

    /// Its language.
    #[graphql(name = "type")]
    async fn schema_type(&self) -> SchemaType {
        self.found.schema_type.into()
    }

    /// The registry's canonical text.
    async fn text(&self, ctx: &Context<'_>) -> Result<&str> {
        ctx.afford_text(self.found.schema.len()).map(|()| self.found.schema.as_str())
    }

    /// The caller who registered it.
    async fn author(&self) -> Option<&str> {
        self.found.author.as_deref()
    }

    /// When it was registered.
    async fn created_at(&self) -> Option<DateTime> {
        self.found.created_at.as_ref()?.parse().ok().map(DateTime)
    }

    /// Why it was made, if its author said.
    async fn change_description(&self) -> Option<&str> {
        self.found.description.as_deref()
    }

    /// Whether it passed the check of the level then in force. Null where there was none: a first version, a table, or the level NONE.
    async fn compatible_with_previous(&self) -> Option<bool> {
        self.found.compatible
    }
}

/// A page of a subject's versions.
#[derive(SimpleObject)]
pub struct SchemaVersionConnection {
    /// The versions on this page.
    nodes: Vec<SchemaVersion>,
    /// Where the page ends.
    page_info: PageInfo,
    /// How many there are, on all pages.
    total_count: usize,
}
