//! The edges that people draw.

use cadastre_auth::{Actor, Right};
use cadastre_lineage::{Asserter, Edge};
use cadastre_model::{AssetId, Origin};
use sea_orm::{ColumnTrait, Condition};

use crate::{
    Asset, Attributes, Catalog, CatalogError,
    change::{CatalogChange, EdgeChange},
    edges,
    error::Result,
    tables::edge::Column,
};

const BY_HAND: Asserter = Asserter::Origin(Origin::Person);

impl Catalog {
    /// Draws an edge by hand, or erases one that was. Returns its ends, and who asserts it now.
    pub async fn draw_edge(
        &self,
        actor: &Actor,
        ends: [AssetId; 2],
        drawn: bool,
    ) -> Result<([Asset; 2], Vec<Asserter>)> {
        actor.require(Right::Read)?;
        let mut write = self.store.write(&actor.name).await?;
        let (from, to) =
            (Asset::load(write.db(), ends[0]).await?, Asset::load(write.db(), ends[1]).await?);
        let attributes = Attributes::load_many(write.db(), &[from.id, to.id]).await?;
        if !attributes.values().any(|of_end| actor.is_among(&of_end.confirmed_owners())) {
            actor.require(Right::Declare)?;
        }
        let between = Condition::all()
            .add(Column::FromAsset.eq(from.id))
            .add(Column::ToAsset.eq(to.id))
            .add(Column::ColumnLinks.is_null());
        let existing = edges::current(write.db(), between.clone()).await?;
        let change = EdgeChange {
            asserted_by: BY_HAND,
            edge: Edge { from: from.id, to: to.id, columns: Vec::new() },
        };
        match (drawn, existing.iter().any(|edge| edge.asserted_by == BY_HAND), existing.first()) {
            (true, false, _) => write.record(&CatalogChange::EdgeAdded(change)).await?,
            (false, true, _) => write.record(&CatalogChange::EdgeRemoved(change)).await?,
            (false, false, Some(other)) => {
                return Err(CatalogError::NotDrawnByHand(other.asserted_by.to_string()));
            }
            _ => {}
        }
        let asserters =
            edges::current(write.db(), between).await?.into_iter().map(|edge| edge.asserted_by);
        write.commit().await?;
        Ok(([from, to], asserters.collect()))
    }
}
