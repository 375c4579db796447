//! An asserter's new edges replace its own earlier ones, and nobody else's.

use cadastre_lineage::{Asserter, Edge, EdgeSet};
use cadastre_model::{AssetId, AssetKind, AssetName, Input, Origin, Source};
use sea_orm::{ColumnTrait, Condition, ExprTrait};

use super::{Intake, claims::Extent};
use crate::{
    change::{CatalogChange, EdgeChange},
    edges,
    error::Result,
    tables::edge::Column,
};

impl Intake<'_> {
    /// With `target`, only the asserter's edges into that asset are replaced.
    pub(super) async fn replace_edges(
        &mut self,
        asserter: Asserter,
        target: Option<AssetId>,
        wanted: &EdgeSet,
    ) -> Result<()> {
        let own = Condition::all()
            .add(Column::AssertedBy.eq(asserter.to_string()))
            .add_option(target.map(|asset| Column::ToAsset.eq(asset)));
        let held: EdgeSet =
            edges::current(self.db(), own).await?.into_iter().map(|held| held.edge).collect();
        let change = |edge: &Edge| EdgeChange { asserted_by: asserter.clone(), edge: edge.clone() };
        let gone = held.iter().filter(|edge| !wanted.contains_key(&edge.key()));
        let new = wanted.iter().filter(|edge| !held.contains(edge));
        let changes: Vec<_> = (gone.map(change).map(CatalogChange::EdgeRemoved))
            .chain(new.map(change).map(CatalogChange::EdgeAdded))
            .collect();
        for change in changes {
            self.record(change).await?;
        }
        Ok(())
    }

    /// Sets what `source` says that `to` is defined from.
    pub(super) async fn define(
        &mut self,
        to: AssetId,
        source: &Source,
        inputs: &[Input],
    ) -> Result<()> {
        self.define_in_part(to, source, inputs, Extent::Everything).await
    }

    pub(super) async fn define_in_part(
        &mut self,
        to: AssetId,
        source: &Source,
        inputs: &[Input],
        extent: Extent,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for Input { namespace, name, columns } in inputs {
            let from = self
                .identify(AssetKind::Dataset, &AssetName::new(namespace, name), &Source::lineage())
                .await?
                .id;
            wanted.push(Edge { from, to, columns: Vec::new() });
            wanted.push(Edge { from, to, columns: columns.clone() });
        }
        let asserter = Asserter::Origin(Origin::Source(source.clone()));
        if extent != Extent::Everything {
            let own = Column::AssertedBy.eq(asserter.to_string()).and(Column::ToAsset.eq(to));
            let mut held = edges::current(self.db(), own).await?;
            held.retain(|held| {
                extent != Extent::AllButSql || wanted.iter().any(|new| new.from == held.edge.from)
            });
            wanted.extend(held.into_iter().map(|held| held.edge));
        }
        self.replace_edges(asserter, Some(to), &wanted.into_iter().collect()).await
    }
}
