//! Reads column lineage from the SQL of events, with the schemas that the catalog has.

use std::collections::{BTreeSet, HashMap};

use cadastre_auth::Actor;
use cadastre_catalog::{AsOf, Catalog, CatalogError, Report};
use cadastre_model::{AssetKind, AssetName, Invalid, Outline};

use crate::IngestError;

/// Gives the reports back, and for each whose SQL could not be traced its position and the reason.
pub(crate) async fn trace(
    catalog: &Catalog,
    actor: &Actor,
    mut reports: Vec<Report>,
) -> Result<(Vec<Report>, Vec<(usize, Invalid)>), IngestError> {
    let events = reports.iter_mut().filter_map(Report::as_event_mut);
    let datasets =
        events.filter(|event| event.has_sql_to_trace()).flat_map(|event| &event.datasets);
    let names: BTreeSet<_> = datasets.map(|dataset| dataset.name.clone()).collect();
    if names.is_empty() {
        return Ok((reports, Vec::new()));
    }
    let crawled = crawled(catalog, actor, names).await?;
    let work = move || {
        let untraced = reports.iter_mut().enumerate().filter_map(|(position, report)| {
            let event = report.as_event_mut().filter(|event| event.has_sql_to_trace())?;
            Some((position, event.trace_sql(&crawled).err()?))
        });
        let untraced = untraced.collect();
        (reports, untraced)
    };
    Ok(tokio::task::spawn_blocking(work).await?)
}

/// Other events' schemas are left out, so that the order of events makes no difference.
async fn crawled(
    catalog: &Catalog,
    actor: &Actor,
    names: BTreeSet<AssetName>,
) -> Result<HashMap<AssetName, Outline>, CatalogError> {
    let canonical =
        |sent| Some((catalog.naming().canonical(AssetKind::Dataset, &sent).ok()?, sent));
    let (wanted, sent): (Vec<_>, Vec<_>) = names.into_iter().filter_map(canonical).unzip();
    let assets = catalog.named(actor, &wanted, AsOf::NOW).await?;
    let ids: Vec<_> = assets.values().map(|asset| asset.id).collect();
    let outlines = catalog.outlines(actor, &ids, AsOf::NOW).await?;
    let known = wanted.iter().zip(sent).filter_map(|(name, sent)| {
        let stored =
            outlines.get(&assets.get(name)?.id).filter(|stored| stored.source.confirms())?;
        Some((sent, stored.outline.clone()))
    });
    Ok(known.collect())
}
