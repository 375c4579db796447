//! An asset has one outline: that of the highest-ranking source to have given one.

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetId, Outline, SchemaPin, Source};

use super::Intake;
use crate::{
    Asset, AssetOutline, Catalog,
    change::{CatalogChange, OutlineChange},
    error::Result,
};

/// An outline that waits to be registered as a `TABLE` schema.
#[derive(Debug, Clone)]
pub struct PendingOutline {
    pub(super) asset: AssetId,
    pub(super) source: Source,
    pub outline: Outline,
}

impl PendingOutline {
    /// Named after the asset's id, so that its versions outlive a rename.
    pub fn subject(&self) -> String {
        format!("{}{}", SchemaPin::TABLE_CONTEXT, self.asset)
    }
}

impl Intake<'_> {
    pub(super) async fn offer_outline(
        &mut self,
        asset: &Asset,
        source: &Source,
        outline: &Outline,
    ) -> Result<()> {
        let stored = AssetOutline::load(self.db(), asset.id).await?;
        let waiting = self.pending.get(&asset.id).map(|pending| &pending.source);
        if stored.iter().map(|stored| &stored.source).chain(waiting).any(|holder| holder > source) {
            return Ok(());
        }
        self.pending.remove(&asset.id);
        match stored {
            Some(stored) if stored.outline == *outline => {
                self.set_outline(asset, source, stored.pin, stored.outline).await
            }
            _ if outline.fields.is_empty() => {
                self.set_outline(asset, source, None, outline.clone()).await
            }
            _ => {
                let pending = PendingOutline {
                    asset: asset.id,
                    source: source.clone(),
                    outline: outline.clone(),
                };
                self.pending.insert(asset.id, pending);
                Ok(())
            }
        }
    }

    /// Records the outline unless the asset has it already.
    pub(super) async fn set_outline(
        &mut self,
        asset: &Asset,
        source: &Source,
        schema: Option<SchemaPin>,
        outline: Outline,
    ) -> Result<()> {
        let unchanged = match AssetOutline::load(self.db(), asset.id).await? {
            Some(stored) => {
                (&stored.source, &stored.pin, &stored.outline) == (source, &schema, &outline)
            }
            None => schema.is_none() && outline.fields.is_empty(),
        };
        if unchanged {
            return Ok(());
        }
        let change = OutlineChange { asset: asset.into(), source: source.clone(), schema, outline };
        self.record(CatalogChange::OutlineSet(change)).await
    }
}

impl Catalog {
    /// Pins assets to the versions that their outlines were registered as.
    pub async fn pin(&self, actor: &Actor, registered: Vec<(PendingOutline, i32)>) -> Result<()> {
        actor.require(Right::Declare)?;
        let mut intake = Intake::begin(self, actor).await?;
        for (pending, version) in registered {
            let pin = SchemaPin {
                registry: SchemaPin::BUILT_IN_REGISTRY.into(),
                subject: pending.subject(),
                version,
            };
            let asset = Asset::load(intake.db(), pending.asset).await?;
            // Another replica may have pinned something better meanwhile.
            let overtaken =
                AssetOutline::load(intake.db(), asset.id).await?.is_some_and(|stored| {
                    let later = stored.pin.is_some_and(|theirs| {
                        theirs.subject == pin.subject && theirs.version > version
                    });
                    later || stored.source > pending.source
                });
            if !overtaken {
                intake.set_outline(&asset, &pending.source, Some(pin), pending.outline).await?;
            }
        }
        intake.commit().await
    }
}
