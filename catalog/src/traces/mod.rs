//! Column lineage from SQL, kept up with the schemas.
//!
//! Intake only stores a job's or a definition's SQL, and queues it. It is traced from the queue,
//! outside the write lock. Whatever changes the meaning of a table name that it mentions queues it
//! again, so any order of the same reports gives one graph.

mod script;
mod tables;

use std::collections::{BTreeSet, HashMap};

use cadastre_auth::{Actor, Right, Role};
use cadastre_lineage::{Account, sql::Traced};
use cadastre_model::{AssetId, AssetName, Definition, Gap, Input, Source, Timestamp};
use cadastre_store::{put_rows, select_in};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr, EntityTrait, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};

pub(crate) use self::script::Script;
use self::tables::KnownTables;
use crate::{
    Asset, Catalog, Report,
    catalog::CLOCK,
    error::Result,
    intake::Intake,
    tables::{ledger, mention, sql_definition, trace_queue},
};

const TRACES_PER_COMMIT: u64 = 100;

/// What a source says makes an asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredDefinition {
    pub(crate) query: Definition,
    /// Those that the source declares beside the SQL.
    pub(crate) inputs: Vec<Input>,
}

/// Where a script is from.
pub(crate) enum Evidence {
    Account(Box<Account>),
    Definition(sql_definition::Model),
}

/// All the SQL of one job or defined asset, traced.
pub(crate) struct Finished {
    pub queued: trace_queue::Model,
    pub scripts: Vec<(Evidence, Traced)>,
    /// The folded table names that the result depends on.
    pub mentions: BTreeSet<String>,
}

/// Queues the SQL that mentions one of these names.
pub(crate) async fn queue_readers<'a>(
    db: &impl ConnectionTrait,
    names: impl Iterator<Item = &'a AssetName>,
    actor: &str,
) -> Result<(), DbErr> {
    let names =
        Vec::from_iter(BTreeSet::from_iter(names.map(|name| AssetName::folded(&name.name))));
    if names.is_empty() {
        return Ok(());
    }
    let rows = select_in(db, mention::Entity::find(), mention::Column::FoldedName, &names).await?;
    queue_again(db, rows.into_iter().map(|row| row.asset_id).collect(), actor).await
}

/// A trace of these that is under way will be thrown away.
pub(crate) async fn queue_again(
    db: &impl ConnectionTrait,
    assets: BTreeSet<AssetId>,
    actor: &str,
) -> Result<(), DbErr> {
    let queued_at = Timestamp::now();
    let queued = |asset_id| trace_queue::Model { asset_id, queued_at, actor: actor.to_owned() };
    put_rows(db, assets.into_iter().map(queued).collect()).await
}

impl Catalog {
    /// Returns once all that was queued before the call, and all that follows from it, is traced.
    pub async fn trace_queued(&self) -> Result<()> {
        // Callers take turns by the round, and each round serves all who wait.
        loop {
            let _turn = self.tracing.lock().await;
            if !self.trace_round().await? {
                return Ok(());
            }
        }
    }

    /// Whether it has left or made more to do.
    async fn trace_round(&self) -> Result<bool> {
        let (db, read_at) = (self.store.reader(), self.store.head());
        let queued = trace_queue::Entity::find().order_by_asc(trace_queue::Column::QueuedAt);
        let queued = queued.limit(TRACES_PER_COMMIT).all(db).await?;
        if queued.is_empty() {
            return Ok(false);
        }
        let is_full = queued.len() as u64 == TRACES_PER_COMMIT;
        let mut scripts =
            load_scripts(db, &Vec::from_iter(queued.iter().map(|row| row.asset_id))).await?;
        let all = scripts.values().flatten().map(|(_, script)| script.clone());
        let known = KnownTables::load(db, self.naming(), all.collect()).await?;
        let trace_each = move || {
            let finished = queued.into_iter().map(|queued| {
                let mut finished =
                    Finished { queued, scripts: Vec::new(), mentions: BTreeSet::new() };
                for (evidence, script) in
                    scripts.remove(&finished.queued.asset_id).unwrap_or_default()
                {
                    finished.mentions.extend(known.mentions(&script));
                    finished.scripts.push((evidence, script.trace(&known)));
                }
                finished
            });
            finished.collect()
        };
        let finished = tokio::task::spawn_blocking(trace_each).await?;
        let mut intake = Intake::begin(self, &Actor::new(CLOCK, Role::Producer)).await?;
        let has_more = intake.take_traces(finished, read_at).await?;
        intake.commit().await?;
        Ok(is_full || has_more)
    }

    /// For each script, why a statement of it gives no columns, with the schemas as they are now.
    pub async fn untraced(
        &self,
        actor: &Actor,
        scripts: Vec<SqlOfReport>,
    ) -> Result<Vec<Option<Gap>>> {
        actor.require(Right::Read)?;
        let scripts = Vec::from_iter(scripts.into_iter().map(|own| own.0));
        let known = KnownTables::load(self.store.reader(), self.naming(), scripts.clone()).await?;
        let gaps =
            move || scripts.iter().map(|script| script.trace(&known).untraced().cloned()).collect();
        Ok(tokio::task::spawn_blocking(gaps).await?)
    }

    /// `None` if the report has no SQL that could give column lineage.
    pub fn sql_of(&self, report: &Report) -> Option<SqlOfReport> {
        report.script(self.naming()).map(SqlOfReport)
    }
}

pub struct SqlOfReport(Script);

async fn load_scripts(
    db: &DatabaseConnection,
    ids: &[AssetId],
) -> Result<HashMap<AssetId, Vec<(Evidence, Script)>>, DbErr> {
    let ledgers = select_in(db, ledger::Entity::find(), ledger::Column::JobId, ids).await?;
    let definitions =
        select_in(db, sql_definition::Entity::find(), sql_definition::Column::AssetId, ids).await?;
    let mut named = BTreeSet::from_iter(ids.iter().copied());
    for row in &ledgers {
        let flows = row.ledger.0.scripted().flat_map(|account| &account.flows);
        named.extend(flows.flat_map(|flow| [flow.from, flow.to]));
    }
    let assets = Asset::load_many(db, &Vec::from_iter(named)).await?;
    let names = |ids: BTreeSet<AssetId>| {
        let datasets =
            ids.into_iter().filter_map(|id| assets.get(&id)).filter(|asset| !asset.kind.is_job());
        datasets.map(|asset| asset.name.clone()).collect()
    };

    let mut scripts = HashMap::<_, Vec<_>>::new();
    for row in ledgers {
        for account in row.ledger.0.scripted() {
            let Some((text, dialect)) = account.script() else { continue };
            let (inputs, outputs) =
                (names(account.inputs(row.job_id)), names(account.outputs(row.job_id)));
            let script = Script::of_job(text, dialect, inputs, outputs);
            scripts
                .entry(row.job_id)
                .or_default()
                .push((Evidence::Account(Box::new(account.clone())), script));
        }
    }
    for row in definitions {
        let Some(asset) = assets.get(&row.asset_id) else { continue };
        let script = Script::of_definition(&asset.name, &row.definition.0);
        scripts.entry(row.asset_id).or_default().push((Evidence::Definition(row), script));
    }
    Ok(scripts)
}

/// The definitions of some assets.
pub(crate) async fn definitions(
    db: &impl ConnectionTrait,
    ids: &[AssetId],
) -> Result<HashMap<(AssetId, Source), sql_definition::Model>, DbErr> {
    let rows =
        select_in(db, sql_definition::Entity::find(), sql_definition::Column::AssetId, ids).await?;
    Ok(rows.into_iter().map(|row| ((row.asset_id, row.source.clone()), row)).collect())
}
