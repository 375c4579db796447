//! Traced SQL, turned into edges.

use std::collections::{BTreeSet, HashMap};

use cadastre_lineage::{
    Asserter, Coverage, Edge, Level, Trace,
    sql::{Output, Traced},
};
use cadastre_model::{AssetId, AssetKind, AssetName, GapKind, Input, Origin, Revision, Source};
use cadastre_store::{JsonColumn, insert_rows, put_row, select_in};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::Intake;
use crate::{
    Asset,
    error::Result,
    tables::{mention, sql_definition, trace_queue},
    traces::{self, Evidence, Finished},
};

const CHANGES_OF_TABLES: &[&str] = &["cadastre.asset.", "cadastre.outline."];

impl Intake<'_> {
    /// The schemas were read at `read_at` or later. Tells whether anything is still to be traced.
    pub(crate) async fn take_traces(
        &mut self,
        all: Vec<Finished>,
        read_at: Revision,
    ) -> Result<bool> {
        let ids = Vec::from_iter(all.iter().map(|finished| finished.queued.asset_id));
        let queued =
            select_in(self.db(), trace_queue::Entity::find(), trace_queue::Column::AssetId, &ids)
                .await?;
        let mut mentions = HashMap::<_, BTreeSet<_>>::new();
        for row in
            select_in(self.db(), mention::Entity::find(), mention::Column::AssetId, &ids).await?
        {
            mentions.entry(row.asset_id).or_default().insert(row.folded_name);
        }
        let have_tables_changed =
            !self.write.targets_since(read_at, CHANGES_OF_TABLES).await?.is_empty();

        let (mut has_more, mut taken) = (false, Vec::new());
        for finished in all {
            let asset = finished.queued.asset_id;
            // A later change has queued it anew, or another replica has done the work.
            if !queued.contains(&finished.queued) {
                has_more = true;
                continue;
            }
            let has_new_mentions = mentions.remove(&asset).unwrap_or_default() != finished.mentions;
            if has_new_mentions {
                self.set_mentions(asset, &finished.mentions).await?;
            }
            // A table that changed before it was known to be mentioned has queued nothing.
            let must_repeat = has_new_mentions && have_tables_changed;
            has_more |= must_repeat;
            taken.push((finished, must_repeat));
        }
        let done = taken
            .iter()
            .filter(|(_, must_repeat)| !must_repeat)
            .map(|(finished, _)| finished.queued.asset_id);
        trace_queue::Entity::delete_many()
            .filter(trace_queue::Column::AssetId.is_in(done))
            .exec(self.db())
            .await?;

        for (Finished { queued, scripts, .. }, _) in taken {
            self.actor.name.clone_from(&queued.actor);
            self.write.act_as(&queued.actor);
            self.take_traces_of(queued.asset_id, scripts).await?;
        }
        Ok(has_more
            || self.outcome.has_queued_sql
            || self.write.entries().iter().any(|entry| entry.is_of(CHANGES_OF_TABLES)))
    }

    async fn set_mentions(&mut self, asset_id: AssetId, names: &BTreeSet<String>) -> Result<()> {
        mention::Entity::delete_many()
            .filter(mention::Column::AssetId.eq(asset_id))
            .exec(self.db())
            .await?;
        let rows = names.iter().map(|name| mention::Model { folded_name: name.clone(), asset_id });
        Ok(insert_rows(self.db(), Vec::from_iter(rows)).await?)
    }

    async fn take_traces_of(
        &mut self,
        asset: AssetId,
        scripts: Vec<(Evidence, Traced)>,
    ) -> Result<()> {
        let mut traces = Vec::new();
        for (evidence, traced) in scripts {
            match evidence {
                Evidence::Definition(row) => self.take_definition(row, traced).await?,
                Evidence::Account(account) => traces.push((account, self.trace_of(traced).await?)),
            }
        }
        if traces.is_empty() {
            return Ok(());
        }
        let mut ledger = self.ledger(asset, Some(self.write.at())).await?;
        for (account, trace) in &traces {
            ledger.set_trace(account, trace);
        }
        self.settle_ledger(asset, ledger).await
    }

    async fn trace_of(&mut self, traced: Traced) -> Result<Trace> {
        let mut trace = Trace { gap: traced.gap, ..Trace::default() };
        for Output { name, inputs, is_overwritten, .. } in traced.outputs {
            let to = self.dataset_named(&name).await?;
            trace.overwritten.extend(is_overwritten.then_some(to));
            for input in inputs {
                let from = self.dataset_named(&input.asset_name()).await?;
                let edges = Edge::of_input(from, to, &input);
                trace.edges.extend(edges.into_iter().filter(|edge| edge.level() == Level::Column));
            }
        }
        Ok(trace)
    }

    async fn take_definition(&mut self, row: sql_definition::Model, traced: Traced) -> Result<()> {
        let (to, key) = (row.asset_id, (row.asset_id, row.source.clone()));
        let stored = sql_definition::Entity::find_by_id(key).one(self.db()).await?;
        let Some(stored) = stored else { return Ok(()) };
        if stored.definition != row.definition {
            return self.queue_trace(to).await;
        }
        let Some(output) = traced.outputs.into_iter().next() else { return Ok(()) };
        let mut edges = Vec::new();
        for input in &output.inputs {
            edges.extend(Edge::of_input(self.dataset_named(&input.asset_name()).await?, to, input));
        }
        let in_sql = BTreeSet::from_iter(edges.iter().map(|edge| edge.from));
        let unexplained = traced.gap.unwrap_or(GapKind::NotInSql.into());
        for input in &row.definition.0.inputs {
            let from = self.dataset_named(&input.asset_name()).await?;
            edges.extend(declared_edges(
                from,
                to,
                input,
                &in_sql,
                Coverage::Partial(unexplained.clone()),
            ));
        }
        // An incremental model reads itself, only to tell which rows are new.
        edges.retain(|edge| edge.from != to);
        let asserter = Asserter::Origin(Origin::Source(row.source.clone()));
        self.replace_edges(asserter, Some(to), &edges.into_iter().collect()).await?;

        let inferred_columns = output.columns.map(JsonColumn);
        if inferred_columns != stored.inferred_columns {
            put_row(self.db(), sql_definition::Model { inferred_columns, ..stored }).await?;
            self.queue_readers_of(to).await?;
        }
        Ok(())
    }

    /// Queues the SQL of others that mentions the asset.
    pub(super) async fn queue_readers_of(&mut self, asset: AssetId) -> Result<()> {
        let name = AssetName::folded(&Asset::load(self.db(), asset).await?.name.name);
        let readers = mention::Entity::find()
            .filter(mention::Column::FoldedName.eq(name))
            .filter(mention::Column::AssetId.ne(asset))
            .all(self.db())
            .await?;
        self.outcome.has_queued_sql |= !readers.is_empty();
        let readers = readers.into_iter().map(|row| row.asset_id);
        Ok(traces::queue_again(self.db(), readers.collect(), &self.actor.name).await?)
    }

    async fn dataset_named(&mut self, name: &AssetName) -> Result<AssetId> {
        Ok(self.identify(AssetKind::Dataset, name, &Source::lineage()).await?.id)
    }
}

/// An input that the SQL is not seen to read is unknown, unless the source has assessed it itself.
fn declared_edges(
    from: AssetId,
    to: AssetId,
    input: &Input,
    in_sql: &BTreeSet<AssetId>,
    unexplained: Coverage,
) -> Vec<Edge> {
    let mut edges = Edge::of_input(from, to, input);
    if input.columns.is_empty() && !input.complete && !in_sql.contains(&from) {
        edges.push(Edge { coverage: Some(unexplained), ..Edge::table(from, to) });
    }
    edges
}
