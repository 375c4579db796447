//! The catalog's changes. Their JSON is stored for good, and sent to other systems.

mod asset;
mod attribute;
mod edge;
mod outline;

use cadastre_model::{AssetId, AssetKind, AssetName, Source};
use cadastre_store::{Change, Stamp};
use sea_orm::{DatabaseTransaction, DbErr};
use serde::{Deserialize, Serialize};

pub(crate) use self::{attribute::AttributeChange, edge::EdgeChange, outline::OutlineChange};
use crate::Asset;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub(crate) enum CatalogChange {
    #[serde(rename = "cadastre.asset.created")]
    #[serde(rename_all = "camelCase")]
    Created {
        asset: AssetRef,
        source: Source,
        /// The asset that had this name as an alias until now.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        taken_from: Option<AssetId>,
    },
    /// A more trusted source has reported the asset, or its kind has changed.
    #[serde(rename = "cadastre.asset.confirmed")]
    Confirmed { asset: AssetRef, source: Source },
    #[serde(rename = "cadastre.asset.renamed")]
    Renamed { asset: AssetRef, source: Source, previous: AssetName },
    #[serde(rename = "cadastre.asset.aliased")]
    Aliased { asset: AssetRef, source: Source, alias: AssetName },
    #[serde(rename = "cadastre.asset.removed")]
    Removed { asset: AssetRef, source: Source },
    #[serde(rename = "cadastre.asset.restored")]
    Restored { asset: AssetRef, source: Source },
    #[serde(rename = "cadastre.asset.merged")]
    Merged { asset: AssetRef, source: Source, into: AssetRef },
    #[serde(rename = "cadastre.attribute.set")]
    AttributeSet(AttributeChange),
    #[serde(rename = "cadastre.attribute.cleared")]
    AttributeCleared(AttributeChange),
    #[serde(rename = "cadastre.outline.set")]
    OutlineSet(OutlineChange),
    #[serde(rename = "cadastre.lineage.added")]
    EdgeAdded(EdgeChange),
    #[serde(rename = "cadastre.lineage.removed")]
    EdgeRemoved(EdgeChange),
}

/// An asset as it stands after the change, so that a reader of the change needs no look-up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AssetRef {
    pub id: AssetId,
    pub kind: AssetKind,
    #[serde(flatten)]
    pub name: AssetName,
}

impl From<&Asset> for AssetRef {
    fn from(asset: &Asset) -> Self {
        Self { id: asset.id, kind: asset.kind, name: asset.name.clone() }
    }
}

impl CatalogChange {
    /// The asset that changed. For an edge, that is the job that asserts it, or else its target.
    pub fn asset(&self) -> AssetId {
        match self {
            Self::Created { asset, .. }
            | Self::Confirmed { asset, .. }
            | Self::Renamed { asset, .. }
            | Self::Aliased { asset, .. }
            | Self::Removed { asset, .. }
            | Self::Restored { asset, .. }
            | Self::Merged { asset, .. }
            | Self::AttributeSet(AttributeChange { asset, .. })
            | Self::AttributeCleared(AttributeChange { asset, .. })
            | Self::OutlineSet(OutlineChange { asset, .. }) => asset.id,
            Self::EdgeAdded(change) | Self::EdgeRemoved(change) => change.owner(),
        }
    }
}

impl Change for CatalogChange {
    fn target(&self) -> String {
        self.asset().to_string()
    }

    async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        let on = |asset, source| asset::Applier { db, stamp, asset, source };
        match self {
            Self::Created { asset, source, .. } => on(asset, source).create().await,
            Self::Confirmed { asset, source } => on(asset, source).confirm().await,
            Self::Renamed { asset, source, previous } => on(asset, source).rename(previous).await,
            Self::Aliased { asset, source, alias } => on(asset, source).add_name(alias).await,
            Self::Removed { asset, source } => on(asset, source).set_removed(true).await,
            Self::Restored { asset, source } => on(asset, source).set_removed(false).await,
            Self::Merged { asset, source, into } => on(asset, source).merge(into).await,
            Self::AttributeSet(change) | Self::AttributeCleared(change) => {
                change.apply(db, stamp).await
            }
            Self::OutlineSet(change) => change.apply(db, stamp).await,
            Self::EdgeAdded(change) => change.add(db, stamp).await,
            Self::EdgeRemoved(change) => change.remove(db, stamp).await,
        }
    }
}
