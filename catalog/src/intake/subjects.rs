//! Subjects as assets, and their links to the topics that they describe.

use std::collections::BTreeSet;

use cadastre_auth::Actor;
use cadastre_lineage::{Asserter, Edge};
use cadastre_model::{
    AssetKind, AssetName, AttributeKey, Claims, ColumnLink, FieldPath, Influence, Origin, Outline,
    SchemaPin, Source, Transformation,
};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{Intake, claims::Extent};
use crate::{
    AsOf, Asset, AssetOutline, Attributes, Catalog, asset::names, error::Result, filter::term,
    tables::filter_term,
};

/// What a registry holds under one subject now.
#[derive(Debug, Clone)]
pub enum SubjectState {
    Live { subject: String, version: i32, outline: Outline, description: Option<String> },
    Deleted { subject: String },
}

impl Catalog {
    /// Brings the assets of a registry's subjects up to date. Only Cadastre's own follower of
    /// that registry calls this, so `actor` is recorded and not asked for a right.
    pub async fn mirror_subjects(
        &self,
        actor: &Actor,
        registry: &str,
        states: Vec<SubjectState>,
    ) -> Result<()> {
        let mut intake = Intake::begin(self, actor).await?;
        for state in states {
            intake.subject(registry, state).await?;
        }
        intake.commit().await
    }
}

impl Intake<'_> {
    async fn subject(&mut self, registry: &str, state: SubjectState) -> Result<()> {
        let source = &Source::registry();
        let (SubjectState::Live { subject, .. } | SubjectState::Deleted { subject }) = &state;
        let name = AssetName::of_subject(registry, subject);
        if let Err(error) = name.check() {
            tracing::warn!(registry, %error, "a subject cannot be made an asset");
            return Ok(());
        }
        match state {
            SubjectState::Live { subject, version, outline, description } => {
                let mut asset = self.identify(AssetKind::Schema, &name, source).await?;
                self.set_removed(&mut asset, false, source.into()).await?;
                let pin = SchemaPin { registry: registry.to_owned(), subject, version };
                self.set_outline(&asset, source, Some(pin), outline).await?;
                let mut claims = Claims::default();
                // One too long to be an attribute is still there in the schema.
                drop(claims.set(AttributeKey::Description, description.map(Into::into)));
                self.claim(&asset, source, claims, Extent::Everything).await?;
            }
            SubjectState::Deleted { .. } => {
                if let Some(mut asset) = self.existing(AssetKind::Schema, &name, source).await? {
                    self.set_removed(&mut asset, true, source.into()).await?;
                }
            }
        }
        for topic in self.topics_described_by(&name.name).await? {
            self.link_topic(&topic).await?;
        }
        Ok(())
    }

    async fn topics_described_by(&self, subject: &str) -> Result<Vec<Asset>> {
        let stem = Vec::from_iter(subject.strip_suffix("-value").or(subject.strip_suffix("-key")));
        let mut topics = names::distinct(&names::alike(self.db(), None, &stem).await?);
        let linked = filter_term::Entity::find()
            .filter(filter_term::Column::AttributeKey.eq(AttributeKey::SchemaSubject.to_string()))
            .filter(AsOf::NOW.holds())
            .filter(filter_term::Column::Term.eq(term(&subject.into())))
            .all(self.db())
            .await?;
        let linked: Vec<_> = linked.iter().map(|row| row.asset_id).collect();
        topics.extend(Asset::load_many(self.db(), &linked).await?.into_values());
        topics.retain(|asset| asset.kind == AssetKind::Topic);
        topics.sort_by_key(|topic| topic.id);
        Ok(topics)
    }

    /// Gives a topic its edges from its subjects, and its fields from the one for its values.
    pub(super) async fn link_topic(&mut self, topic: &Asset) -> Result<()> {
        let chosen = Attributes::load(self.db(), topic.id).await?.get(&AttributeKey::SchemaSubject);
        let value = chosen.unwrap_or_else(|| format!("{}-value", topic.name.name));
        let value = self.describing(topic, &value).await?;
        let key = self.describing(topic, &format!("{}-key", topic.name.name)).await?;

        let mut edges = Vec::new();
        for (subject, is_value) in [(&value, true), (&key, false)] {
            let Some((subject, known)) = subject else { continue };
            let columns = known
                .outline
                .fields
                .iter()
                .map(|field| field_link(&field.path, is_value))
                .collect();
            edges.push(Edge { from: subject.id, to: topic.id, columns: Vec::new() });
            edges.push(Edge { from: subject.id, to: topic.id, columns });
        }
        let source = Source::registry();
        let asserter = Asserter::Origin(Origin::Source(source.clone()));
        self.replace_edges(asserter, Some(topic.id), &edges.into_iter().collect()).await?;

        if let Some((_, known)) = value {
            self.pending.remove(&topic.id);
            return self.set_outline(topic, &source, known.pin, known.outline).await;
        }
        if AssetOutline::load(self.db(), topic.id)
            .await?
            .is_some_and(|stored| stored.source == source)
        {
            self.set_outline(topic, &Source::lineage(), None, Outline::default()).await?;
        }
        Ok(())
    }

    /// The live subject of this name: the built-in registry's, or else the only one there is.
    async fn describing(
        &self,
        topic: &Asset,
        subject: &str,
    ) -> Result<Option<(Asset, AssetOutline)>> {
        let mut found = names::distinct(&names::alike(self.db(), None, &[subject]).await?);
        found.retain(|asset| {
            let is_subject = asset.source == Source::registry() && asset.removed_at.is_none();
            is_subject && asset.name.name == subject && topic.kind == AssetKind::Topic
        });
        let built_in = AssetName::of_subject(SchemaPin::BUILT_IN_REGISTRY, subject);
        let only = found.iter().find(|asset| asset.name == built_in || found.len() == 1);
        let Some(asset) = only.cloned() else { return Ok(None) };
        Ok(AssetOutline::load(self.db(), asset.id).await?.map(|known| (asset, known)))
    }
}

/// A value's field is the topic's field. A key's is none of them, but bears on every message.
fn field_link(path: &FieldPath, is_value: bool) -> ColumnLink {
    let (influence, subtype) =
        if is_value { (Influence::Direct, "IDENTITY") } else { (Influence::Indirect, "KEY") };
    let transformation =
        Transformation { influence, subtype: Some(subtype.into()), masking: false };
    ColumnLink {
        from: path.clone(),
        to: is_value.then(|| path.clone()),
        transformations: BTreeSet::from([transformation]),
    }
}
