//! A schema review, as a person reads it.

use std::io::{self, Write};

use cadastre_registry_client::{ChangeKind, Compatibility, Enforcement, FieldChange, Problem};
use serde::Deserialize;
use serde_json::Value;

use super::printable;

const MAX_SHOWN_CHARS: usize = 300;

#[derive(Deserialize)]
pub struct Review {
    pub compatible: bool,
    compatibility: Option<Compatibility>,
    enforcement: Option<Enforcement>,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
    diff: Option<Changes>,
}

#[derive(Deserialize)]
struct Changes {
    changes: Vec<FieldChange>,
}

impl Review {
    pub fn print(&self, subject: &str, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", printable(&self.headline(subject)))?;
        for (title, problems) in [("Problems", &self.problems), ("Warnings", &self.warnings)] {
            section(out, title, problems.iter().flat_map(problem_lines))?;
        }
        section(out, "Changes", self.diff.iter().flat_map(|diff| &diff.changes).map(change_line))
    }

    fn headline(&self, subject: &str) -> String {
        let level = self.compatibility.map(|level| format!(" under {level}")).unwrap_or_default();
        match &self.diff {
            None => format!("{subject} has no version yet, so this would be its first."),
            Some(diff) if self.compatible && diff.changes.is_empty() => {
                format!("{subject}: compatible{level}. No field changes.")
            }
            Some(_) if self.compatible => format!("{subject}: compatible{level}."),
            Some(_) if self.enforcement == Some(Enforcement::Advisory) => format!(
                "{subject}: incompatible{level}. Enforcement is advisory, so it could still be registered."
            ),
            Some(_) => format!("{subject}: incompatible{level}."),
        }
    }
}

fn section(
    out: &mut impl Write,
    title: &str,
    lines: impl Iterator<Item = String>,
) -> io::Result<()> {
    for (index, line) in lines.enumerate() {
        if index == 0 {
            writeln!(out, "\n{title}")?;
        }
        writeln!(out, "  {}", printable(&line))?;
    }
    Ok(())
}

fn problem_lines(problem: &Problem) -> Vec<String> {
    let Some((version, direction)) = problem.version.zip(problem.direction) else {
        return vec![problem.message.clone()];
    };
    let place = problem.path.as_deref().unwrap_or("The schema as a whole");
    let rule = problem.rule.as_ref().map(|rule| format!(", {rule}")).unwrap_or_default();
    let mut lines = vec![
        format!("{place} ({direction} with version {version}{rule})"),
        format!("  {}", problem.message),
    ];
    lines.extend(problem.fix.iter().map(|fix| format!("  Fix: {fix}")));
    if let Some(witness) = &problem.witness {
        lines.push(format!("  Witness: {}", shortened(witness.json.to_string())));
        lines.push(format!("  Reading it: {}", shortened(witness.outcome.clone())));
    }
    lines
}

fn change_line(FieldChange { kind, path, before, after }: &FieldChange) -> String {
    let plain =
        |value: &Value| shortened(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let (before, after) = (plain(before), plain(after));
    let path = if path.is_empty() { "the schema" } else { path };
    match kind {
        ChangeKind::Added => format!("+ {path}: {after}"),
        ChangeKind::Removed => format!("- {path}: {before}"),
        ChangeKind::Renamed => format!("~ {after}: renamed from {before}"),
        ChangeKind::TypeChanged | ChangeKind::ConstraintChanged => {
            format!("~ {path}: {before} -> {after}")
        }
        ChangeKind::DocChanged => format!("~ {path}: description changed"),
    }
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_SHOWN_CHARS) {
        text.replace_range(end.., "... (--json shows all)");
    }
    text
}
