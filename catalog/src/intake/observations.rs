//! What crawlers and hooks have seen.

use std::collections::HashSet;

use cadastre_model::{AssetKind, AssetName, Listing, Origin, Source};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    Clocks, Intake,
    claims::{Extent, with_descriptions},
    report::Seen,
};
use crate::{
    Asset,
    error::Result,
    freshness::{self, Update},
    tables::asset::{self, Column},
};

/// A listing that lacks more than this many of its scope's assets, and over half of them, more
/// likely shows a fault or a wrong address than a clear-out.
const UNREMARKABLE_REMOVALS: usize = 10;

impl Intake<'_> {
    pub(super) async fn asset(&mut self, seen: &Seen) -> Result<()> {
        let source = &seen.source;
        let before = self.write.revision();
        let mut asset = self.identify(seen.kind, &seen.name, source).await?;
        if source.is_first_hand() || !asset.source.is_first_hand() {
            self.set_removed(&mut asset, false, source.into()).await?;
        }
        if self.write.revision() > before {
            self.witness(&asset).await?;
        }
        for alias in &seen.aliases {
            self.alias(&mut asset, alias, source).await?;
        }
        self.outcome.reported.insert(asset.id);
        let claims = with_descriptions(seen.claims.clone(), seen.schema.as_ref(), source);
        self.claim(&asset, source, claims, Extent::Everything).await?;
        if let Some(schema) = &seen.schema {
            self.offer_outline(&asset, source, schema).await?;
        }
        if let Some(at) = seen.updated_at {
            freshness::note(
                &mut self.write,
                &[asset.id],
                &Update { at, origin: Origin::Source(source.clone()), job: None },
            )
            .await?;
        }
        self.define(asset.id, source, &seen.inputs).await
    }

    pub(super) async fn removal(&mut self, source: &Source, sent: &AssetName) -> Result<()> {
        let name = self.canonical(AssetKind::Dataset, sent)?;
        match self.existing(AssetKind::Dataset, &name, source).await? {
            Some(asset) => self.remove(asset, source).await,
            None => Ok(()),
        }
    }

    pub(super) async fn listing(&mut self, source: &Source, listing: &Listing) -> Result<()> {
        let Listing { namespace, prefix, names, confirm_removals } = listing;
        let canonical =
            |name| self.canonical(AssetKind::Dataset, &AssetName::new(namespace, name)).ok();
        let present: HashSet<_> = names.iter().filter_map(canonical).collect();
        let in_scope = asset::Entity::find()
            .filter(Column::Namespace.eq(self.settings.naming.namespace(namespace)))
            .filter(Column::ExternalId.between(prefix.clone(), format!("{prefix}{}", char::MAX)))
            .filter(Column::SourceSystem.eq(source.clone()))
            .filter(Column::RemovedAt.is_null())
            .filter(Column::MergedInto.is_null())
            .all(self.db())
            .await?;
        let known = in_scope.len();
        let gone: Vec<_> = in_scope
            .into_iter()
            .map(Asset::from)
            .filter(|asset| !present.contains(&asset.name))
            .collect();
        if !confirm_removals && gone.len() > UNREMARKABLE_REMOVALS && gone.len() * 2 > known {
            self.outcome.held += gone.len();
            return Ok(());
        }
        for asset in gone {
            self.remove(asset, source).await?;
        }
        Ok(())
    }

    /// Its definition goes with it. Its notes stay, for if it comes back.
    async fn remove(&mut self, mut asset: Asset, source: &Source) -> Result<()> {
        self.outcome.reported.insert(asset.id);
        if asset.removed_at.is_none() {
            self.set_removed(&mut asset, true, source.into()).await?;
            self.witness(&asset).await?;
        }
        self.define(asset.id, source, &[]).await
    }

    /// Notes that the asset was seen to exist, or not, just now, so that older events cannot undo it.
    pub(super) async fn witness(&self, asset: &Asset) -> Result<()> {
        let (mut clocks, now) = (Clocks::load(self.db(), asset.id).await?, self.write.at());
        match asset.removed_at {
            Some(_) => clocks.dropped = clocks.dropped.take().max(Some((now, None))),
            None => clocks.created = clocks.created.max(Some(now)),
        }
        Ok(clocks.save(self.db(), asset.id).await?)
    }
}
