use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Context;
use cadastre_connectors::{Crawl, Unreadable, event_file, postgres};
use cadastre_model::{Counts, Failure, IngestBatch, IngestSummary, Observation, json};
use clap::builder::BoolishValueParser;
use serde::{Deserialize, Serialize};

use super::{Connection, Gateway, progress::Progress, tally::Tally};
use crate::Usage;

const BATCH_ITEMS: usize = 500;
const BATCH_BYTES: usize = 4 * 1024 * 1024;
/// An item that would not fit a request on its own.
const MAX_ITEM_BYTES: usize = 15 * 1024 * 1024;

#[derive(clap::Args)]
pub struct Options {
    /// postgres://user:password@host/database, or a file of OpenLineage events (JSON or JSON Lines)
    ///
    /// Without a database name, every database of the server is read. PGPASSWORD and ~/.pgpass
    /// keep the password off the command line.
    source: String,

    /// The namespace to file a database under, if others know the server by another address
    #[arg(long, env = "CADASTRE_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,

    /// The most changed assets to send in a second; 0 lifts the limit
    #[arg(long, env = "CADASTRE_RATE", value_name = "N", default_value_t = 100)]
    rate: u32,

    /// Tell what would change, and change nothing
    #[arg(long, env = "CADASTRE_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,

    /// Remove what is missing even if that is most of the source
    #[arg(long, env = "CADASTRE_CONFIRM_REMOVALS", value_parser = BoolishValueParser::new())]
    confirm_removals: bool,

    #[command(flatten)]
    connection: Connection,
}

/// Fails if anything was unreadable, though all the rest has then been sent.
pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let mut sender = Sender {
        gateway: options.connection.gateway()?,
        rate: options.rate,
        next_batch_at: Instant::now(),
        tally: Tally { dry_run: options.dry_run, ..Tally::default() },
    };
    match options.source.split_once("://") {
        Some(("postgres" | "postgresql", _)) => {
            let crawl = postgres::crawl(&options.source, options.namespace.as_deref()).await?;
            sender.observations(crawl, options.confirm_removals).await?;
        }
        Some((scheme, _)) => {
            return Err(Usage(format!(
                "cannot crawl {scheme}:// sources; give postgres:// or a file of events"
            ))
            .into());
        }
        None => {
            let path = &options.source;
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
            sender
                .events(event_file::read(&bytes).with_context(|| format!("cannot crawl {path}"))?)
                .await?;
        }
    }
    let tally = sender.tally;
    if options.connection.json { tally.print_json() } else { tally.print() }?;
    Ok(if tally.unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Sender {
    gateway: Gateway,
    rate: u32,
    next_batch_at: Instant,
    tally: Tally,
}

/// Items, each after the name by which to report it.
type Batch<T> = (Vec<String>, Vec<T>);

impl Sender {
    async fn observations(&mut self, crawl: Crawl, confirm_removals: bool) -> anyhow::Result<()> {
        self.tally.unreadable = crawl.unreadable;
        let named = crawl.observations.into_iter().map(|mut observation| {
            let name = match &mut observation {
                Observation::Asset(asset) => asset.name.clone(),
                Observation::Removal(gone) => gone.name.clone(),
                Observation::Listing(listing) => {
                    listing.confirm_removals = confirm_removals;
                    format!("{}*", listing.prefix)
                }
            };
            (name, observation)
        });
        let (batches, progress) = self.batches(named.collect());
        for (names, observations) in batches {
            let summary: IngestSummary = self
                .post("api/v1/ingest", &IngestBatch { source: crawl.source.clone(), observations })
                .await?;
            self.tally.unreadable.extend(by_name(summary.failed, &names));
            self.count(summary.counts);
            progress.inc(names.len() as u64);
        }
        Ok(())
    }

    async fn events(&mut self, file: event_file::EventFile) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            failed_events: Vec<Failure>,
            warnings: Vec<Failure>,
            assets: Counts,
        }
        self.tally.unreadable = file.unreadable;
        let named = file
            .events
            .into_iter()
            .zip(1..)
            .map(|((line, event), number)| (format!("event {number} (line {line})"), event));
        let (batches, progress) = self.batches(named.collect());
        for (names, events) in batches {
            let reply: Reply = self.post("api/v1/lineage/batch", &events).await?;
            *self.tally.events.get_or_insert(0) += events.len() - reply.failed_events.len();
            self.tally.unreadable.extend(by_name(reply.failed_events, &names));
            self.tally.warnings.extend(by_name(reply.warnings, &names));
            self.count(reply.assets);
            progress.inc(names.len() as u64);
        }
        Ok(())
    }

    /// No batch is larger than a second's worth.
    fn batches<T: Serialize>(&mut self, items: Vec<(String, T)>) -> (Vec<Batch<T>>, Progress) {
        let most = if self.rate == 0 { BATCH_ITEMS } else { BATCH_ITEMS.min(self.rate as usize) };
        let progress = Progress::new("Sent", items.len());
        let (mut batches, mut bytes) = (Vec::<Batch<T>>::new(), 0);
        for (name, item) in items {
            let size = json::text(&item).len();
            if size > MAX_ITEM_BYTES {
                let reason = format!("it is {size} bytes long; the limit is {MAX_ITEM_BYTES}");
                self.tally.unreadable.push(Unreadable { name, reason });
                continue;
            }
            bytes += size;
            match batches.last_mut().filter(|(names, _)| names.len() < most && bytes <= BATCH_BYTES)
            {
                Some((names, batch)) => {
                    names.push(name);
                    batch.push(item);
                }
                None => {
                    batches.push((vec![name], vec![item]));
                    bytes = size;
                }
            }
        }
        (batches, progress)
    }

    async fn post<T: serde::de::DeserializeOwned>(
        &mut self,
        route: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        tokio::time::sleep_until(self.next_batch_at.into()).await;
        self.next_batch_at = Instant::now();
        self.gateway.post(&format!("{route}?dryRun={}", self.tally.dry_run), body).await
    }

    /// Only what changed counts against the rate.
    fn count(&mut self, counts: Counts) {
        self.tally.counts += counts;
        if self.rate > 0 && !self.tally.dry_run {
            self.next_batch_at +=
                Duration::from_secs((counts.added + counts.changed) as u64) / self.rate;
        }
    }
}

fn by_name(failures: Vec<Failure>, names: &[String]) -> impl Iterator<Item = Unreadable> {
    failures.into_iter().map(|Failure { index, reason }| Unreadable {
        name: names.get(index).cloned().unwrap_or_default(),
        reason,
    })
}
