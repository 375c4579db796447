//! Tells apart the deployments of a project, such as dbt's production and development targets, and
//! two projects of one name. Nothing in their files does, but they build in different places.

use std::collections::BTreeMap;

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetKind, AssetName, Deployment, Origin, Source};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::{
    AsOf, Catalog, CatalogError,
    asset::names,
    error::Result,
    tables::attribute::{self, Column},
};

/// How the assets of a known deployment compare with those that are built now.
#[derive(Default)]
struct Overlap {
    in_place: usize,
    elsewhere: usize,
}

impl Catalog {
    /// The source that has reported most of these assets in the same place, or else a new one.
    pub async fn deployment_source(&self, actor: &Actor, asked: &Deployment) -> Result<Source> {
        actor.require(Right::Produce)?;
        let db = self.reader(actor)?;
        let namespace = self.naming().checked_namespace(&asked.namespace);
        let namespace = namespace.map_err(CatalogError::invalid("namespace"))?;
        let rows = attribute::Entity::find()
            .filter(AsOf::NOW.holds())
            .filter(Column::AttributeKey.eq(asked.id_key.clone()))
            .all(db)
            .await?;
        let known = rows.into_iter().filter_map(|row| match row.origin {
            Origin::Source(source) if source.is_deployment_of(&asked.source) => {
                Some((source, row.asset_id, row.attribute_value.0))
            }
            _ => None,
        });
        let known: Vec<_> = known.collect();
        let ids: Vec<_> = known.iter().map(|(_, asset, _)| *asset).collect();
        let names = names::of_assets(db, &ids, AsOf::NOW).await?;

        let mut overlaps = BTreeMap::<Source, Overlap>::new();
        for (source, asset, id) in known {
            // An asset that was merged into another has left it its names and its values.
            let Some(known_names) = names.get(&asset) else { continue };
            let overlap = overlaps.entry(source).or_default();
            let Some(name) = id.as_str().and_then(|id| asked.builds.get(id)) else { continue };
            let name = self.naming().canonical(AssetKind::Table, &AssetName::new(&namespace, name));
            let Ok(name) = name else { continue };
            if known_names.iter().any(|known| place(known) == place(&name)) {
                overlap.in_place += 1;
            } else {
                overlap.elsewhere += 1;
            }
        }
        let continued = overlaps.iter().filter(|(_, overlap)| overlap.in_place > overlap.elsewhere);
        if let Some((source, _)) = continued.max_by_key(|(_, overlap)| overlap.in_place) {
            return Ok(source.clone());
        }
        let named = [asked.source.clone(), asked.source.deployment(&asked.label)];
        let numbered = (2..).map(|number| asked.source.deployment(&number.to_string()));
        let free = named.into_iter().chain(numbered).find(|source| !overlaps.contains_key(source));
        Ok(free.unwrap_or_else(|| asked.source.clone()))
    }
}

/// The namespace, database and schema.
fn place(name: &AssetName) -> (&str, String) {
    let container = name.name.rsplit_once('.').map_or("", |(container, _)| container);
    (&name.namespace, AssetName::folded(container))
}
