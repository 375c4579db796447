use std::sync::Arc;

use async_graphql::{Context, InputObject, Object, SimpleObject};
use cadastre_model::{AssetName, SchemaPin, Timestamp};
use cadastre_registry_client::{DiffKey, VersionKey};

use super::{
    asset::Asset,
    diff::SchemaDiff,
    enums::{Compatibility, Enforcement, SchemaType},
    scalars::DateTime,
};
use crate::{
    error::{ApiError, Code, Result},
    graphql::{
        loaders::{AssetById, AssetNamed},
        paging::{PageInfo, Paging},
        registries::ask,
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
        let summary = ask(ctx, &self.registry, self.name.clone()).await?;
        Ok(summary.and_then(|summary| summary.compatibility).map(Into::into))
    }

    /// What becomes of an incompatible schema. Null in a federated registry.
    async fn enforcement(&self, ctx: &Context<'_>) -> Result<Option<Enforcement>> {
        let summary = ask(ctx, &self.registry, self.name.clone()).await?;
        Ok(summary.and_then(|summary| summary.enforcement).map(Into::into))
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
        let summary = ask(ctx, &self.registry, self.name.clone()).await?;
        let all = summary.as_ref().map_or(&[][..], |summary| &summary.versions);
        let older =
            all.iter().rev().filter(|number| paging.after.is_none_or(|last| **number < last));
        let (numbers, page_info) = paging.cut(older.copied().collect(), |number| *number);
        let loads = ctx
            .afford(numbers)?
            .into_iter()
            .map(|number| SchemaVersion::load(ctx, &self.registry, &self.name, Some(number)));
        let nodes = futures::future::try_join_all(loads).await?.into_iter().flatten();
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
    pub(crate) async fn load(
        ctx: &Context<'_>,
        registry: &str,
        subject: &str,
        version: Option<i32>,
    ) -> Result<Option<Self>> {
        let found = ask(ctx, registry, VersionKey { subject: subject.to_owned(), version }).await?;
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

    /// The text as its author sent it, comments and layout included.
    async fn submitted_text(&self, ctx: &Context<'_>) -> Result<&str> {
        let text = self.found.submitted_schema.as_ref().unwrap_or(&self.found.schema);
        ctx.afford_text(text.len()).map(|()| text.as_str())
    }

    /// The other subjects' versions that it uses.
    async fn references(&self, ctx: &Context<'_>) -> Result<Vec<SchemaReference>> {
        let references = self.found.references.iter().cloned().map(|to| SchemaReference {
            name: to.name,
            subject: to.subject,
            version: to.version,
        });
        ctx.afford(references.collect())
    }

    /// From the version before, or from `from`. Null for a first version.
    async fn diff(&self, ctx: &Context<'_>, from: Option<i32>) -> Result<Option<SchemaDiff>> {
        let key = DiffKey { subject: self.found.subject.clone(), to: self.found.version, from };
        match (ask(ctx, &self.registry, key).await?, from) {
            (None, Some(number)) => Err(ApiError::new(
                Code::NotFound,
                format!("{} has no version {number}", self.found.subject),
            )),
            (diff, _) => Ok(diff.map(SchemaDiff)),
        }
    }

    /// The caller who registered it.
    async fn author(&self) -> Option<&str> {
        self.found.author.as_deref()
    }

    /// When it was registered.
    async fn created_at(&self) -> Option<DateTime> {
        let exact = self.found.created_at.as_ref().and_then(|time| time.parse().ok());
        exact.or(self.found.ts.map(Timestamp::from_millis)).map(DateTime)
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

/// Another subject's version that a schema uses.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "SchemaReferenceInput")]
pub struct SchemaReference {
    /// An Avro full name, a Protobuf import path, or the target of a JSON Schema `$ref`.
    pub name: String,
    /// The subject that holds it.
    pub subject: String,
    /// Its number there.
    pub version: i32,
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
