//! Assets that may be one. A likeness is only ever offered; a person decides.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use cadastre_auth::Actor;
use cadastre_model::{AssetId, AssetKind, AssetName, FieldPath};

use crate::{Asset, AssetOutline, Catalog, Filter, error::Result};

/// One crawl reports the new name and then the lack of the old.
const CRAWL_TIME: Duration = Duration::from_secs(60 * 60);
/// A hook may report the removal long before a crawl finds the new name.
const DISCOVERY_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// Of all the fields that either has, the share that both must have.
const LEAST_OVERLAP_PERCENT: usize = 70;
const FILE_EXTENSIONS: &[&str] = &[
    "avro", "csv", "gz", "json", "jsonl", "orc", "parquet", "snappy", "tsv", "txt", "xlsx", "zst",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Likeness {
    pub asset: Asset,
    /// The asset that it most likely is, and why.
    pub likely: Option<(Asset, String)>,
}

impl Catalog {
    /// The datasets that lineage names and no source has confirmed, in the order of lists.
    pub async fn unconfirmed(&self, actor: &Actor) -> Result<Vec<Likeness>> {
        let assets = self.passing(self.reader(actor)?, &Filter::default()).await?;
        Ok(tokio::task::spawn_blocking(move || namesakes(assets)).await?)
    }

    /// The removed assets beside which one with much the same fields appeared, in the order of lists.
    pub async fn likely_renames(&self, actor: &Actor) -> Result<Vec<Likeness>> {
        let db = self.reader(actor)?;
        let mut assets =
            self.passing(db, &Filter { include_removed: true, ..Filter::default() }).await?;
        assets.retain(|asset| asset.source.confirms() && asset.kind != AssetKind::Schema);
        let mut found = Vec::new();
        for neighbours in assets.chunk_by(|a, b| a.name.namespace == b.name.namespace) {
            let (gone, mut live): (Vec<_>, Vec<_>) =
                neighbours.iter().partition(|asset| asset.removed_at.is_some());
            live.retain(|new| gone.iter().any(|old| may_succeed(old, new)));
            if live.is_empty() {
                continue;
            }
            let outlines = AssetOutline::load_many(
                db,
                &gone.iter().chain(&live).map(|asset| asset.id).collect::<Vec<_>>(),
            )
            .await?;
            found.extend(successors(&gone, &live, &outlines));
        }
        Ok(found)
    }
}

/// How close to an asset another one lies.
#[derive(PartialEq, Eq, Hash)]
enum Place<'a> {
    Namespace(&'a str),
    System(Option<&'a str>),
    Anywhere,
}

/// What two assets may have in common: the last parts of their names, and a place.
type Trait<'a> = (&'a [String], Place<'a>);

/// The most telling first.
fn traits<'a>(asset: &'a Asset, parts: &'a [String]) -> impl Iterator<Item = Trait<'a>> {
    let shortest = extensions(parts) + 1;
    (shortest..=parts.len()).rev().flat_map(move |length| {
        let near = [Place::Namespace(&asset.name.namespace), Place::System(system(&asset.name))];
        // A table is often named after the topic or the file that it is loaded from.
        let far = (length > shortest).then_some(Place::Anywhere);
        near.into_iter().chain(far).map(move |place| (&parts[..length], place))
    })
}

fn namesakes(assets: Vec<Asset>) -> Vec<Likeness> {
    let (confirmed, mentioned): (Vec<_>, Vec<_>) = assets
        .into_iter()
        .filter(|asset| !matches!(asset.kind, AssetKind::Job | AssetKind::Schema))
        .map(|asset| (parts_from_end(&asset.name), asset))
        .partition(|(_, asset)| asset.source.confirms());
    let wanted = mentioned.iter().flat_map(|(parts, asset)| traits(asset, parts));
    let mut holders: HashMap<Trait, Vec<&Asset>> = wanted.map(|key| (key, Vec::new())).collect();
    for (parts, asset) in &confirmed {
        for key in traits(asset, parts) {
            holders.entry(key).and_modify(|others| others.push(asset));
        }
    }
    let likenesses = mentioned.iter().map(|(parts, asset)| {
        let likely = traits(asset, parts).find_map(|key| {
            let (first, rivals) = holders.get(&key)?.split_first()?;
            let ending = Vec::from_iter(key.0.iter().rev().map(String::as_str)).join(".");
            let rivals = match rivals.len() {
                0 => String::new(),
                count => format!(" {count} more fit as well."),
            };
            Some(((*first).clone(), format!("Both names end in {ending}.{rivals}")))
        });
        Likeness { asset: asset.clone(), likely }
    });
    likenesses.collect()
}

fn successors(
    gone: &[&Asset],
    live: &[&Asset],
    outlines: &HashMap<AssetId, AssetOutline>,
) -> Vec<Likeness> {
    let fields =
        |asset: &Asset| outlines.get(&asset.id).map_or(&[][..], |known| &known.outline.fields);
    let mut holders = HashMap::<FieldPath, Vec<usize>>::new();
    for (index, new) in live.iter().enumerate() {
        fields(new)
            .iter()
            .for_each(|field| holders.entry(field.path.clone()).or_default().push(index));
    }
    let likenesses = gone.iter().filter_map(|old| {
        let mut shared = HashMap::<usize, usize>::new();
        fields(old)
            .iter()
            .filter_map(|field| holders.get(&field.path))
            .flatten()
            .for_each(|index| *shared.entry(*index).or_default() += 1);
        let fits = shared.into_iter().filter(|(index, _)| may_succeed(old, live[*index])).map(
            |(index, both)| {
                let either = fields(old).len() + fields(live[index]).len() - both;
                let same_start = old
                    .name
                    .name
                    .bytes()
                    .zip(live[index].name.name.bytes())
                    .take_while(|(a, b)| a == b)
                    .count();
                (both * 100 / either, same_start, Reverse(index), both, either)
            },
        );
        let (.., Reverse(index), both, either) =
            fits.max().filter(|(overlap, ..)| *overlap >= LEAST_OVERLAP_PERCENT)?;
        let reason = format!(
            "It appeared when this one went, and they share {both} of their {either} fields."
        );
        Some(Likeness { asset: (*old).clone(), likely: Some((live[index].clone(), reason)) })
    });
    likenesses.collect()
}

fn may_succeed(old: &Asset, new: &Asset) -> bool {
    let is_timely = |removed: cadastre_model::Timestamp| {
        (removed.minus(CRAWL_TIME)..removed.plus(DISCOVERY_TIME)).contains(&new.created_at)
    };
    (old.kind, &old.source) == (new.kind, &new.source)
        && new.created_at > old.created_at
        && old.removed_at.is_some_and(is_timely)
}

fn parts_from_end(name: &AssetName) -> Vec<String> {
    let parts = name.name.rsplit(['.', '/']).filter(|part| !part.is_empty());
    parts.map(|part| part.trim_matches(['"', '`', '[', ']']).to_lowercase()).collect()
}

/// How many of the parts tell only a file's format, which unrelated files share.
fn extensions(parts: &[String]) -> usize {
    parts.iter().position(|part| !FILE_EXTENSIONS.contains(&part.as_str())).unwrap_or(0)
}

fn system(name: &AssetName) -> Option<&str> {
    name.namespace.split(':').next()
}
