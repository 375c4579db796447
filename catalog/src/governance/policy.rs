//! The violations of the rules, counted and in pages.

use std::collections::{BTreeMap, HashMap, HashSet};

use cadastre_auth::Actor;
use cadastre_model::{AssetId, AssetKind, AssetName, FieldPath, Timestamp};

use super::{
    rules::{Finding, Rule},
    standings::Standings,
};
use crate::{
    AsOf, Asset, Catalog, Cursor, Filter, Freshness, Page, error::Result, filter::Conditions,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    pub asset: Asset,
    pub field: Option<FieldPath>,
    pub message: String,
    /// The other asset that the message names.
    pub related: Option<Asset>,
}

/// The asset, the rule and the message.
pub type ViolationCursor = (Cursor, Rule, String);

pub struct Violations {
    pub page: Vec<Violation>,
    /// Of every rule, among the assets that pass the filter.
    pub counts: BTreeMap<Rule, usize>,
}

/// Which assets a filter lets through.
struct Admission {
    conditions: Conditions,
    /// `None` where kinds and namespaces alone decide.
    ids: Option<HashSet<AssetId>>,
}

impl Admission {
    fn admits(&self, cursor: &Cursor, kind: AssetKind) -> bool {
        let Conditions { kinds, namespaces, .. } = &self.conditions;
        (kinds.is_empty() || kinds.contains(&kind))
            && (namespaces.is_empty() || namespaces.contains(&cursor.name().namespace))
            && self.ids.as_ref().is_none_or(|ids| ids.contains(&cursor.id()))
    }
}

/// The findings that are not kept, since they depend on the time or on a registry.
type Passing = BTreeMap<Cursor, (AssetKind, Vec<Finding>)>;

impl Catalog {
    /// By asset, in the order of lists, and then by rule. The page has only `rules`, if any are
    /// given. Only a registry can tell which of its subjects break their level, so `incompatible`
    /// gives those, each with its message.
    pub async fn violations(
        &self,
        actor: &Actor,
        filter: &Filter,
        rules: Vec<Rule>,
        incompatible: HashMap<AssetName, String>,
        page: Page<ViolationCursor>,
    ) -> Result<Violations> {
        let db = self.reader(actor)?;
        let conditions = filter.resolve(self.naming())?;
        let ids = match conditions.is_by_kind_and_namespace() {
            true => None,
            false => Some(HashSet::from_iter(self.passing_ids(db, filter).await?)),
        };
        let admission = Admission { conditions, ids };
        let mut passing = Passing::new();
        let subjects = Vec::from_iter(incompatible.keys().cloned());
        for (name, asset) in self.named(actor, &subjects, AsOf::NOW).await? {
            let finding = Finding::new(Rule::IncompatibleSchema, incompatible[&name].clone());
            passing.extend(
                asset.removed_at.is_none().then(|| (asset.cursor(), (asset.kind, vec![finding]))),
            );
        }
        let stale = Freshness::load_stale(db).await?;
        let standings = self.standings().await?;
        let work = move || {
            add_stale(&mut passing, &standings, stale);
            (
                count(&standings, &passing, &admission),
                cut(&standings, &passing, &admission, &rules, &page),
            )
        };
        let (counts, found) = tokio::task::spawn_blocking(work).await?;

        let named = found.iter().flat_map(|(id, finding)| [Some(*id), finding.related]).flatten();
        let assets = Asset::load_many(db, &Vec::from_iter(named)).await?;
        let page =
            found.into_iter().filter_map(|(id, Finding { rule, field, message, related })| {
                let related = related.and_then(|id| assets.get(&id).cloned());
                Some(Violation { rule, asset: assets.get(&id)?.clone(), field, message, related })
            });
        Ok(Violations { page: page.collect(), counts })
    }
}

fn add_stale(passing: &mut Passing, standings: &Standings, stale: Vec<(AssetId, Timestamp)>) {
    for (id, due_at) in stale {
        let Some((cursor, standing)) = standings.by_id.get(&id) else { continue };
        let Some(minutes) = standing.sla_minutes else { continue };
        let time = due_at.to_string().replace('T', " ");
        let message = format!("Its SLA of {minutes} minutes ran out at {time:.16} UTC.");
        passing
            .entry(cursor.clone())
            .or_insert((standing.kind, Vec::new()))
            .1
            .push(Finding::new(Rule::StaleSla, message));
    }
}

fn count(standings: &Standings, passing: &Passing, admission: &Admission) -> BTreeMap<Rule, usize> {
    let kept = standings.in_order.iter().map(|(cursor, own)| (cursor, own.kind, &own.findings));
    let others = passing.iter().map(|(cursor, (kind, findings))| (cursor, *kind, findings));
    let mut counts = BTreeMap::new();
    for (_, _, findings) in
        kept.chain(others).filter(|(cursor, kind, _)| admission.admits(cursor, *kind))
    {
        for finding in findings {
            *counts.entry(finding.rule).or_default() += 1;
        }
    }
    counts
}

fn cut(
    standings: &Standings,
    passing: &Passing,
    admission: &Admission,
    rules: &[Rule],
    page: &Page<ViolationCursor>,
) -> Vec<(AssetId, Finding)> {
    let first = page
        .after
        .as_ref()
        .map_or(std::ops::Bound::Unbounded, |(cursor, ..)| std::ops::Bound::Included(cursor));
    let from_first = (first, std::ops::Bound::Unbounded);
    let mut kept = standings
        .in_order
        .range::<Cursor, _>(from_first)
        .map(|(cursor, own)| (cursor, own.kind, &own.findings));
    let mut others = passing
        .range::<Cursor, _>(from_first)
        .map(|(cursor, (kind, findings))| (cursor, *kind, findings));
    let lists: [&mut dyn Iterator<Item = _>; 2] = [&mut kept, &mut others];

    // Each list gives a page of its own, with all of its last asset, and the two are merged.
    let mut found = Vec::new();
    for list in lists {
        let start = found.len();
        for (cursor, _, findings) in
            list.filter(|(cursor, kind, _)| admission.admits(cursor, *kind))
        {
            let is_wanted = |finding: &&Finding| {
                let place = (cursor, finding.rule, &finding.message);
                (rules.is_empty() || rules.contains(&finding.rule))
                    && page
                        .after
                        .as_ref()
                        .is_none_or(|(cursor, rule, message)| place > (cursor, *rule, message))
            };
            found.extend(findings.iter().filter(is_wanted).map(|finding| (cursor, finding)));
            if found.len() - start >= page.limit {
                break;
            }
        }
    }
    found.sort_by_key(|(cursor, finding)| (*cursor, finding.rule, &finding.message));
    found
        .into_iter()
        .take(page.limit)
        .map(|(cursor, finding)| (cursor.id(), finding.clone()))
        .collect()
}
