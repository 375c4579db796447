//! Subjects as assets, and their links to the topics that they describe.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cadastre_auth::Actor;
use cadastre_lineage::{Asserter, Edge};
use cadastre_model::{
    AssetKind, AssetName, AttributeKey, ColumnLink, FieldPath, Influence, Origin, Outline,
    SchemaPin, Source, Transformation,
};
use cadastre_store::select_in;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::Intake;
use crate::{
    AsOf, Asset, AssetOutline, Attributes, Catalog,
    asset::names,
    change::{AttributeChange, CatalogChange, OutlineChange},
    error::Result,
    filter::term,
    tables::filter_term,
};

/// What a registry holds under one subject now.
#[derive(Debug, Clone)]
pub enum SubjectState {
    Live {
        subject: String,
        version: i32,
        outline: Outline,
        description: Option<String>,
        /// The full name of its record or message.
        record: Option<String>,
    },
    Deleted {
        subject: String,
    },
}

/// The attribute in which a subject named `{topic}-{record}` keeps its topic.
const TOPIC: &str = "topic";

impl SubjectState {
    /// The topic that its name gives, under the topic-record naming strategy.
    fn topic(&self) -> Option<&str> {
        let Self::Live { subject, record, .. } = self else { return None };
        subject.strip_suffix(record.as_deref()?)?.strip_suffix('-')
    }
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
        intake.subjects(registry, states).await?;
        intake.commit().await
    }
}

impl Intake<'_> {
    /// Reads and writes all of them at once: registrations wait while this has the write lock.
    async fn subjects(&mut self, registry: &str, states: Vec<SubjectState>) -> Result<()> {
        let source = &Source::registry();
        let mut states: BTreeMap<_, _> = states
            .into_iter()
            .map(|state| {
                let (SubjectState::Live { subject, .. } | SubjectState::Deleted { subject }) =
                    &state;
                (subject.clone(), state)
            })
            .collect();
        let name_of = |subject: &str| {
            self.canonical(AssetKind::Schema, &AssetName::of_subject(registry, subject))
        };
        states.retain(|subject, _| {
            name_of(subject)
                .inspect_err(
                    |error| tracing::warn!(registry, %error, "a subject cannot be made an asset"),
                )
                .is_ok()
        });
        let subjects: Vec<_> = states.keys().map(String::as_str).collect();
        let namespace =
            self.settings.naming.namespace(&AssetName::of_subject(registry, "").namespace);
        let found = names::alike(self.db(), Some(&namespace), &subjects)
            .await?
            .into_iter()
            .filter(|found| !found.asset.kind.is_job());
        let mut known: HashMap<_, _> = found.map(|found| (found.name.name, found.asset)).collect();
        let ids: Vec<_> = known.values().map(|asset| asset.id).collect();
        let outlines = AssetOutline::load_many(self.db(), &ids).await?;
        let keys = [AttributeKey::Description, TOPIC.into()];
        let described = Attributes::load_keys(self.db(), &keys, Some(&ids), AsOf::NOW).await?;
        let former: Vec<String> = described.values().filter_map(|own| own.get(&keys[1])).collect();
        let named = states
            .values()
            .filter_map(SubjectState::topic)
            .chain(former.iter().map(String::as_str));
        let topics = self.topics_described_by(&subjects, named.collect()).await?;

        let (mut created, mut pinned, mut claimed) = (Vec::new(), Vec::new(), Vec::new());
        for (subject, state) in states {
            let (held, name) = (known.remove(&subject), AssetName::new(&namespace, &subject));
            let topic = state.topic().map(str::to_owned);
            let SubjectState::Live { version, outline, description, .. } = state else {
                if let Some(mut asset) = held {
                    self.set_removed(&mut asset, true, source.into()).await?;
                }
                continue;
            };
            let mut asset = match held {
                Some(asset) if asset.source == *source && asset.name == name => asset,
                Some(_) => self.identify(AssetKind::Schema, &name, source).await?,
                None => {
                    let asset = self.unborn(AssetKind::Schema, name, source);
                    created.push(CatalogChange::Created {
                        asset: (&asset).into(),
                        source: source.clone(),
                        taken_from: None,
                    });
                    asset
                }
            };
            self.set_removed(&mut asset, false, source.into()).await?;
            let schema = Some(SchemaPin { registry: registry.to_owned(), subject, version });
            if outlines.get(&asset.id).is_none_or(|stored| {
                (&stored.source, &stored.pin, &stored.outline) != (source, &schema, &outline)
            }) {
                pinned.push(CatalogChange::OutlineSet(OutlineChange {
                    asset: (&asset).into(),
                    source: source.clone(),
                    schema,
                    outline,
                }));
            }
            // One too long to be an attribute is still there in the schema.
            let origin = Origin::Source(source.clone());
            for (key, text) in keys.iter().zip([description, topic]) {
                let value = text.and_then(|text| key.normalize(text.into()).ok());
                let stored =
                    described.get(&asset.id).and_then(|own| own.given_by(None, key, &origin));
                if stored != value.as_ref() {
                    claimed.push(
                        AttributeChange::new(&asset, None, key.clone(), origin.clone(), value)
                            .into(),
                    );
                }
            }
        }
        for changes in [created, pinned, claimed] {
            self.write.record_all(&changes).await?;
        }
        for topic in topics {
            self.link_topic(&topic).await?;
        }
        Ok(())
    }

    /// The assets that have one of `values` for `key`, perhaps in another case.
    async fn having(&self, key: AttributeKey, values: &[&str]) -> Result<Vec<Asset>> {
        let held = filter_term::Entity::find()
            .filter(filter_term::Column::AttributeKey.eq(key.to_string()))
            .filter(AsOf::NOW.holds());
        let terms: Vec<_> = values.iter().map(|value| term(&(*value).into())).collect();
        let rows = select_in(self.db(), held, filter_term::Column::Term, &terms).await?;
        let ids: Vec<_> = rows.iter().map(|row| row.asset_id).collect();
        Ok(Asset::load_many(self.db(), &ids).await?.into_values().collect())
    }

    /// With those that are `named` outright.
    async fn topics_described_by<'n>(
        &self,
        subjects: &[&'n str],
        mut named: Vec<&'n str>,
    ) -> Result<Vec<Asset>> {
        let stem =
            |subject: &&'n str| subject.strip_suffix("-value").or(subject.strip_suffix("-key"));
        named.extend(subjects.iter().filter_map(stem));
        let mut topics = names::distinct(&names::alike(self.db(), None, &named).await?);
        topics.extend(self.having(AttributeKey::SchemaSubject, subjects).await?);
        topics.retain(|asset| asset.kind == AssetKind::Topic);
        topics.sort_by_key(|topic| topic.id);
        topics.dedup_by_key(|topic| topic.id);
        Ok(topics)
    }

    /// Gives a topic its edges from its subjects, and its fields from the one for its values.
    pub(super) async fn link_topic(&mut self, topic: &Asset) -> Result<()> {
        let chosen = Attributes::load(self.db(), topic.id).await?.get(&AttributeKey::SchemaSubject);
        let value = chosen.unwrap_or_else(|| format!("{}-value", topic.name.name));
        let value = self.describing(topic, &value).await?;
        let key = self.describing(topic, &format!("{}-key", topic.name.name)).await?;

        let mut records = Vec::new();
        for subject in self.having(TOPIC.into(), &[&topic.name.name]).await? {
            if subject.name.name.starts_with(&topic.name.name) {
                records.push(self.describing(topic, &subject.name.name).await?);
            }
        }

        let mut edges = Vec::new();
        let records = records.iter().map(|record| (record, true));
        for (subject, is_value) in [(&value, true), (&key, false)].into_iter().chain(records) {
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
