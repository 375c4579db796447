//! The rules that every catalog is held to.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use cadastre_auth::Actor;
use cadastre_lineage::{Heading, Marks, Spread, Step};
use cadastre_model::{
    AssetId, AssetKind, AssetName, AttributeKey, FieldPath, Sensitivity, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::sensitivity::marks;
use crate::{AsOf, Asset, Attributes, Catalog, Filter, Freshness, FreshnessStatus, error::Result};

const SENSITIVE: Sensitivity = Sensitivity::Confidential;
const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Rule {
    SensitiveWithoutOwner,
    SensitiveWithoutRetention,
    RetentionExceedsSource,
    DeclaredBelowInherited,
    StaleSla,
    ReadsRemovedAsset,
    IncompatibleSchema,
    KeepsDataTooLong,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    pub asset: Asset,
    pub field: Option<FieldPath>,
    pub message: String,
    /// The other asset that the message names.
    pub related: Option<Asset>,
}

impl Violation {
    fn new(rule: Rule, asset: &Asset, message: String) -> Self {
        Self { rule, asset: asset.clone(), field: None, message, related: None }
    }
}

/// All that the rules look at.
struct Evidence {
    assets: HashMap<AssetId, Asset>,
    attributes: HashMap<AssetId, Attributes>,
    sensitivity: Spread<Sensitivity>,
    /// The days for which restricted data may be kept, the fewest winning.
    retention: Spread<Reverse<i64>>,
    freshness: HashMap<AssetId, Freshness>,
    removed_inputs: HashMap<AssetId, BTreeSet<AssetId>>,
    incompatible: HashMap<AssetName, String>,
}

impl Catalog {
    /// By asset, in the order of lists, and then by rule. Only a registry can tell which of its
    /// subjects break their level, so `incompatible` gives those, each with its message.
    pub async fn violations(
        &self,
        actor: &Actor,
        filter: &Filter,
        incompatible: HashMap<AssetName, String>,
    ) -> Result<Vec<Violation>> {
        let db = self.reader(actor)?;
        let judged = self.passing(db, filter).await?;
        let marks = marks(db, None, AsOf::NOW).await?;
        let attributes = Attributes::load_keys(
            db,
            &[
                AttributeKey::Owner,
                AttributeKey::RetentionDays,
                AttributeKey::SlaFreshnessMinutes,
                AttributeKey::retention_ms(),
            ],
            None,
            AsOf::NOW,
        )
        .await?;
        let limits = retention_limits(&marks, &attributes);
        let removed = self.removed(db).await?;
        let named: Vec<_> = marks.declared.keys().chain(&removed).copied().collect();
        let (sensitivity, retention, removed_inputs) = self
            .with_graph(actor, move |graph| {
                let mut inputs = HashMap::<_, BTreeSet<_>>::new();
                for gone in removed {
                    graph
                        .adjacent(gone, Heading::Downstream)
                        .for_each(|reader| _ = inputs.entry(reader).or_default().insert(gone));
                }
                (graph.spread(marks, None), graph.spread(limits, None), inputs)
            })
            .await?;
        let (assets, freshness) =
            (Asset::load_many(db, &named).await?, Freshness::load_timed(db).await?);
        let evidence = Evidence {
            assets,
            attributes,
            sensitivity,
            retention,
            freshness,
            removed_inputs,
            incompatible,
        };
        let judge = move || {
            judged
                .iter()
                .filter(|asset| asset.removed_at.is_none())
                .flat_map(|asset| evidence.judge(asset))
                .collect()
        };
        Ok(tokio::task::spawn_blocking(judge).await?)
    }
}

/// Where data is declared restricted, with the retention of its field or else of its asset.
fn retention_limits(
    marks: &Marks<Sensitivity>,
    attributes: &HashMap<AssetId, Attributes>,
) -> Marks<Reverse<i64>> {
    let declared = marks.declared.iter().map(|(asset, own)| {
        let is_restricted = |level: &Sensitivity| *level == Sensitivity::Restricted;
        // A field that is declared lower must still be marked, or it would take its asset's limit.
        let limits = own.iter().map(|(field, level)| {
            let days =
                retention(attributes.get(asset), field.as_ref()).filter(|_| is_restricted(level));
            (field.clone(), Reverse(days.unwrap_or(i64::MAX)))
        });
        (*asset, limits.collect())
    });
    Marks { declared: declared.collect(), stops: marks.stops.clone() }
}

fn retention(values: Option<&Attributes>, field: Option<&FieldPath>) -> Option<i64> {
    [field, None].into_iter().find_map(|place| {
        values?.values(place, &AttributeKey::RetentionDays).first()?.value.as_i64()
    })
}

impl Evidence {
    fn judge(&self, asset: &Asset) -> Vec<Violation> {
        let mut found = self.unguarded(asset);
        found.extend(self.kept_too_long(asset));
        found.extend(self.outlives_its_policy(asset));
        found.extend(self.understated(asset));
        found.extend(self.late(asset));
        for gone in self
            .removed_inputs
            .get(&asset.id)
            .into_iter()
            .flatten()
            .filter_map(|id| self.assets.get(id))
        {
            let message = format!("It reads {}, which has been removed.", gone.name);
            found.push(Violation {
                related: Some(gone.clone()),
                ..Violation::new(Rule::ReadsRemovedAsset, asset, message)
            });
        }
        found.extend(
            self.incompatible
                .get(&asset.name)
                .map(|message| Violation::new(Rule::IncompatibleSchema, asset, message.clone())),
        );
        found.sort_by(|a, b| (a.rule, &a.message).cmp(&(b.rule, &b.message)));
        found
    }

    fn unguarded(&self, asset: &Asset) -> Vec<Violation> {
        let Some(step) =
            self.sensitivity.at(asset.id, None).next().filter(|step| step.weight >= SENSITIVE)
        else {
            return Vec::new();
        };
        let values = self.attributes.get(&asset.id);
        let keeps_data = matches!(
            asset.kind,
            AssetKind::Table | AssetKind::Topic | AssetKind::Fileset | AssetKind::Dataset
        );
        let lacks = [
            (
                Rule::SensitiveWithoutOwner,
                "owner",
                values.is_none_or(|values| values.owners().is_empty()),
            ),
            (
                Rule::SensitiveWithoutRetention,
                "retention",
                keeps_data && retention(values, step.field.as_ref()).is_none(),
            ),
        ];
        let (holding, related) = self.holding(&self.sensitivity, step, step.weight);
        lacks
            .into_iter()
            .filter(|(.., is_lacking)| *is_lacking)
            .map(|(rule, what, _)| Violation {
                related: related.clone(),
                ..Violation::new(rule, asset, format!("It {holding}, and has no {what}."))
            })
            .collect()
    }

    fn kept_too_long(&self, asset: &Asset) -> Option<Violation> {
        self.retention.at(asset.id, None).filter(|step| step.is_inherited()).find_map(|step| {
            let days = retention(self.attributes.get(&asset.id), step.field.as_ref())
                .filter(|days| *days > step.weight.0)?;
            let (holding, related) = self.holding(&self.retention, step, Sensitivity::Restricted);
            let message = format!(
                "It {holding}, and keeps it for {days} days where that source may for {}.",
                step.weight.0
            );
            Some(Violation {
                field: step.field.clone(),
                related,
                ..Violation::new(Rule::RetentionExceedsSource, asset, message)
            })
        })
    }

    /// What its system does, against what it may.
    fn outlives_its_policy(&self, asset: &Asset) -> Option<Violation> {
        let values = self.attributes.get(&asset.id)?;
        let allowed = retention(Some(values), None)?;
        let kept = match values.get::<i64>(&AttributeKey::retention_ms())? {
            ..0 => "ever".to_owned(),
            millis if millis <= allowed.saturating_mul(DAY_MILLIS) => return None,
            millis => format!("{} days", (millis as f64 / DAY_MILLIS as f64 * 10.0).ceil() / 10.0),
        };
        let message = format!("It is set to keep data for {kept}, and may for {allowed} days.");
        Some(Violation::new(Rule::KeepsDataTooLong, asset, message))
    }

    fn understated(&self, asset: &Asset) -> impl Iterator<Item = Violation> {
        self.sensitivity.marks().declared.get(&asset.id).into_iter().flatten().filter_map(
            |(field, level)| {
                let step = self
                    .sensitivity
                    .at(asset.id, field.as_ref())
                    .find(|step| step.is_inherited())
                    .filter(|step| step.weight > *level)?;
                let (holding, related) = self.holding(&self.sensitivity, step, step.weight);
                let place =
                    field.as_ref().map_or("It".into(), |field| format!("Its field {field}"));
                let message = format!("{place} is declared {level}, but {holding}.");
                Some(Violation {
                    field: field.clone(),
                    related,
                    ..Violation::new(Rule::DeclaredBelowInherited, asset, message)
                })
            },
        )
    }

    fn late(&self, asset: &Asset) -> Option<Violation> {
        let late = self
            .freshness
            .get(&asset.id)
            .filter(|timed| timed.status(Timestamp::now()) == FreshnessStatus::Stale)?;
        let minutes: i64 =
            self.attributes.get(&asset.id)?.get(&AttributeKey::SlaFreshnessMinutes)?;
        Some(Violation::new(
            Rule::StaleSla,
            asset,
            format!(
                "Its SLA of {minutes} minutes ran out at {:.16} UTC.",
                late.due_at?.to_string().replace('T', " ")
            ),
        ))
    }

    /// Like "holds RESTRICTED data from customers.email", and the asset that it is from.
    fn holding<W>(
        &self,
        spread: &Spread<W>,
        step: &Step<W>,
        level: Sensitivity,
    ) -> (String, Option<Asset>) {
        let origin = spread.origin(step);
        let source = self.assets.get(&origin.asset).filter(|_| step.is_inherited());
        let from = match (source, &origin.field) {
            (Some(source), Some(field)) => format!(" from {}.{field}", source.name.name),
            (Some(source), None) => format!(" from {}", source.name.name),
            (None, Some(field)) => format!(" in {field}"),
            (None, None) => String::new(),
        };
        (
            format!("{} {level} data{from}", if step.certain { "holds" } else { "may hold" }),
            source.cloned(),
        )
    }
}
