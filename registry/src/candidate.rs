//! A proposal made whole: parsed, its references pinned, its metadata filled in.

use std::sync::Arc;

use cadastre_formats::Schema;
use cadastre_model::{Digest, Invalid, SchemaType};
use sea_orm::ConnectionTrait;

use crate::{
    Content, Metadata, Reference, RegistryError, Subject, Version,
    content::{Layered, RuleSet, VERSION_PROPERTY},
    error::Result,
    references,
    registry::compute,
    settings::{Config, Mode, Settings},
    version::{Head, History},
};

const MAX_DESCRIPTION_BYTES: usize = 64 * 1024;

/// A schema as a client sends it, to register, look up or check.
#[derive(Debug, Clone, Default)]
pub struct Proposal {
    /// Empty to keep the latest version's text and change only its metadata or rules.
    pub schema: String,
    pub schema_type: SchemaType,
    pub references: Vec<Reference>,
    pub metadata: Option<Metadata>,
    pub rule_set: Option<RuleSet>,
    pub id: Option<i32>,
    pub version: Option<i32>,
    pub description: Option<String>,
}

/// All that a decision about a subject rests on. If it is the same under the write lock, the
/// decision still holds.
#[derive(Debug, PartialEq)]
pub(crate) struct Standing {
    pub history: History,
    pub settings: Settings,
}

impl Standing {
    pub async fn load(db: &impl ConnectionTrait, subject: &Subject) -> Result<Self> {
        Ok(Self {
            history: History::load(db, subject).await?,
            settings: Settings::of(db, subject).await?,
        })
    }

    pub fn subject(&self) -> &Subject {
        &self.history.subject
    }

    pub fn config(&self) -> Config {
        self.settings.config(self.subject())
    }

    pub fn is_importing(&self) -> bool {
        !self.subject().is_table() && self.settings.mode(self.subject()) == Mode::Import
    }

    async fn latest(&self, db: &impl ConnectionTrait) -> Result<Option<Version>> {
        let head = Vec::from_iter(self.history.live().next_back());
        Ok(Version::load_many(db, &head).await?.pop())
    }
}

pub(crate) struct Candidate {
    pub content: Content,
    pub parsed: Arc<Schema>,
    pub fingerprint: Digest,
    pub submitted_text: Option<String>,
    /// The versions that its references named when it was parsed.
    pub referenced: Vec<Head>,
}

impl Candidate {
    pub async fn parse(
        db: &impl ConnectionTrait,
        standing: &Standing,
        proposal: &Proposal,
    ) -> Result<Self> {
        let Proposal { mut schema, mut schema_type, mut references, metadata, rule_set, .. } =
            proposal.clone();
        if schema.len() > Schema::MAX_BYTES {
            return Err(RegistryError::TooLarge(format!(
                "a schema may have {} bytes",
                Schema::MAX_BYTES
            )));
        }
        if proposal.description.as_ref().is_some_and(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            return Err(RegistryError::TooLarge(format!(
                "a description may have {MAX_DESCRIPTION_BYTES} bytes"
            )));
        }
        rule_set.as_ref().map_or(Ok(()), RuleSet::check)?;
        if schema.trim().is_empty() {
            let empty = || RegistryError::InvalidSchema(Invalid("the schema is empty".into()));
            let latest = standing.latest(db).await?.ok_or_else(empty)?;
            Content { schema, schema_type, references, .. } = latest.content;
            schema = latest.submitted_text.unwrap_or(schema);
        }

        let context = &standing.subject().context;
        let referenced = references::pin(db, context, &mut references).await?;
        let imports = references::imports(db, context, &references).await?;
        let lenient =
            standing.is_importing() || standing.config().validate_new_schemas == Some(false);
        compute(move || {
            let parse = if lenient { Schema::parse_lenient } else { Schema::parse };
            let parsed =
                parse(schema_type, &schema, &imports).map_err(RegistryError::InvalidSchema)?;
            let canonical = parsed.canonical().to_owned();
            Ok(Self {
                submitted_text: (schema != canonical).then_some(schema),
                content: Content { schema_type, references, metadata, rule_set, schema: canonical },
                fingerprint: parsed.fingerprint(),
                parsed: Arc::new(parsed),
                referenced,
            })
        })
        .await
    }

    /// Inherits the latest version's metadata and rules, between the config's defaults and overrides.
    pub async fn fill_in(&mut self, db: &impl ConnectionTrait, standing: &Standing) -> Result<()> {
        let Content { metadata, rule_set, .. } = &mut self.content;
        if let Some(latest) = standing.latest(db).await? {
            let inherited = latest.content.metadata.and_then(without_version);
            *metadata = metadata.take().or(inherited);
            *rule_set = rule_set.take().or(latest.content.rule_set);
        }
        let config = standing.config();
        *metadata = Layered::stack(
            [&config.default_metadata, metadata, &config.override_metadata].map(Option::as_ref),
        );
        *rule_set = Layered::stack(
            [&config.default_rule_set, rule_set, &config.override_rule_set].map(Option::as_ref),
        );
        Ok(())
    }

    /// The newest of `heads` that is this same schema.
    pub async fn find_among(
        &self,
        db: &impl ConnectionTrait,
        heads: &[&Head],
    ) -> Result<Option<Version>> {
        let alike: Vec<_> =
            heads.iter().copied().filter(|head| head.fingerprint == self.fingerprint).collect();
        let mut versions = Version::load_many(db, &alike).await?;
        let exact = versions.iter().rposition(|version| version.content == self.content);
        let position =
            exact.or_else(|| versions.iter().rposition(|version| self.is_like(&version.content)));
        Ok(position.map(|position| versions.swap_remove(position)))
    }

    /// Clients often send less than was registered: no references, or no version property.
    fn is_like(&self, stored: &Content) -> bool {
        let ours = &self.content;
        let metadata = match ours.property(VERSION_PROPERTY) {
            Some(_) => stored.metadata.clone(),
            None => stored.metadata.clone().and_then(without_version),
        };
        ours.schema_type == stored.schema_type
            && (ours.references.is_empty() || ours.references == stored.references)
            && ours.metadata == metadata
            && ours.rule_set == stored.rule_set
    }
}

fn without_version(mut metadata: Metadata) -> Option<Metadata> {
    let had_version = metadata.properties.remove(VERSION_PROPERTY).is_some();
    (!had_version || metadata != Metadata::default()).then_some(metadata)
}
