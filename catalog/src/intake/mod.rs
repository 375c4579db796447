//! What machines report, worked out into changes.
//!
//! Reports are checked before the transaction begins, so that no input can make one fail halfway.
//! A report that tells nothing new records nothing.

mod aliases;
mod bulk;
mod claims;
mod clocks;
mod curation;
mod edges;
mod events;
mod identity;
mod listings;
mod merge;
mod observations;
mod outcome;
mod outlines;
mod report;
mod subjects;

use std::collections::BTreeMap;

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetId, Source};
use cadastre_store::Write;
use sea_orm::DatabaseTransaction;

pub(crate) use self::clocks::Clocks;
pub use self::{
    outcome::Outcome, outlines::PendingOutline, report::Report, subjects::SubjectState,
};
use self::{outcome::Touch, report::Kind};
use crate::{Catalog, Settings, change::CatalogChange, error::Result};

/// One write to the catalog, and what it has done so far.
pub(crate) struct Intake<'a> {
    pub write: Write<'a>,
    actor: Actor,
    settings: &'a Settings,
    outcome: Outcome,
    /// Outlines that have won, but must be registered before they are pinned.
    pending: BTreeMap<AssetId, PendingOutline>,
}

impl<'a> Intake<'a> {
    pub async fn begin(catalog: &'a Catalog, actor: &Actor) -> Result<Self> {
        let write = catalog.store.write(&actor.name).await?;
        Ok(Self {
            write,
            actor: actor.clone(),
            settings: &catalog.settings,
            outcome: Outcome::default(),
            pending: BTreeMap::new(),
        })
    }

    pub fn db(&self) -> &DatabaseTransaction {
        self.write.db()
    }

    async fn record(&mut self, change: CatalogChange) -> Result<()> {
        self.outcome.touch(change.asset(), Touch::of(&change));
        Ok(self.write.record(&change).await?)
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.write.commit().await?)
    }
}

impl Catalog {
    /// Takes in the reports in one transaction, or on a dry run only tells what that would do.
    ///
    /// Schemas flow from the registry to the catalog, so new outlines are handed back, for the
    /// caller to register and then [pin](Self::pin).
    pub async fn take_in(
        &self,
        actor: &Actor,
        reports: &[Report],
        dry_run: bool,
    ) -> Result<(Outcome, Vec<PendingOutline>)> {
        let declared = |report: &Report| matches!(&report.0, Kind::Asset(seen) if seen.source == Source::api());
        actor.require(if reports.iter().all(declared) {
            Right::Declare
        } else {
            Right::Produce
        })?;
        let mut intake = Intake::begin(self, actor).await?;
        let mut assets = Vec::new();
        for Report(report) in reports {
            if !matches!(report, Kind::Asset(_)) {
                intake.assets(&std::mem::take(&mut assets)).await?;
            }
            match report {
                Kind::Event(event) => intake.event(event).await?,
                Kind::Asset(seen) => assets.push(&**seen),
                Kind::Removal(source, name) => intake.removal(source, name).await?,
                Kind::Listing(source, listing) => intake.listing(source, listing).await?,
            }
        }
        intake.assets(&assets).await?;
        let Intake { write, mut outcome, pending, .. } = intake;
        if !dry_run {
            write.commit().await?;
        }
        for asset in pending.keys() {
            outcome.touch(*asset, Touch::Changed);
        }
        Ok((outcome, pending.into_values().collect()))
    }
}
