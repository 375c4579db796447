//! What a crawl tells its user at the end.

use std::io::{self, Write};

use cadastre_connectors::Unreadable;
use cadastre_model::{Counts, json};
use serde_json::json;

use super::printable;

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    pub unreadable: Vec<Unreadable>,
    /// Parts that the server skipped in what it otherwise took.
    pub warnings: Vec<Unreadable>,
    /// How many OpenLineage events were taken, if the source held those.
    pub events: Option<usize>,
    pub dry_run: bool,
}

impl Tally {
    pub fn print_json(&self) -> io::Result<()> {
        let list = |items: &[Unreadable]| {
            items.iter().map(|item| json!({"name": item.name, "reason": item.reason})).collect()
        };
        let mut summary = json::value(&self.counts);
        summary["unreadable"] = self.unreadable.len().into();
        summary["events"] = self.events.into();
        summary["dryRun"] = self.dry_run.into();
        summary["problems"] = list(&self.unreadable);
        summary["warnings"] = list(&self.warnings);
        writeln!(io::stdout(), "{summary}")
    }

    pub fn print(&self) -> io::Result<()> {
        for (label, items) in [("warning", &self.warnings), ("unreadable", &self.unreadable)] {
            for Unreadable { name, reason } in items {
                eprintln!("{}", printable(&format!("{label}: {name}: {reason}")));
            }
        }
        let Counts { added, changed, unchanged, removed, held } = self.counts;
        let events = self.events.map(|count| format!("{count} events. ")).unwrap_or_default();
        let unreadable = self.unreadable.len();
        let mut out = io::stdout();
        writeln!(
            out,
            "{events}{added} added, {changed} changed, {removed} removed, {unreadable} unreadable, {unchanged} unchanged."
        )?;
        if held > 0 {
            writeln!(
                out,
                "{held} are missing, which is most of them. If they really are gone, add --confirm-removals."
            )?;
        }
        if self.dry_run {
            writeln!(out, "This was a dry run: nothing was written.")?;
        }
        Ok(())
    }
}
