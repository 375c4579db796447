//! `cadastre impact`, and the part of a review that tells who is affected.

use std::{io::Write, process::ExitCode};

use anyhow::Context;
use cadastre_model::AssetKind;
use serde::Deserialize;
use serde_json::json;

use super::{Connection, counted, document::Document};
use crate::output::Output;

pub const FRAGMENT: &str = "fragment impact on Impact {
    lineageKnown truncated followedFields
    nodes { certain distance fields asset { id kind namespace name owners { kind name } } }
}";
const QUERY: &str = "query($id: ID, $fields: [String!]) { asset(id: $id) { impact(fields: $fields) { ...impact } } }";
/// A comment on a pull request has a limit of its own.
const MAX_MARKDOWN_ROWS: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The asset, like shop.public.orders
    name: String,
    /// The columns that are to be removed, renamed or retyped [default: the whole asset]
    fields: Vec<String>,
    /// Where the asset lives, if its name is not enough
    #[arg(long, env = "CADASTRE_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Reporting {
    /// Print Markdown, for a pull request
    #[arg(long, env = "CADASTRE_MARKDOWN")]
    pub markdown: bool,
    /// Fail if any asset is affected; with =certain, only if column lineage proves it. A walk that is cut short fails too
    #[arg(long, env = "CADASTRE_FAIL_ON_IMPACT", value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "any")]
    fail_on_impact: Option<Threshold>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Threshold {
    Any,
    Certain,
}

impl Reporting {
    /// An impact that could not be read, or not to its end, passes no threshold.
    pub fn passes(&self, impact: Option<&Impact>) -> bool {
        self.fail_on_impact.is_none_or(|threshold| {
            impact.is_some_and(|impact| {
                !impact.truncated
                    && !impact.nodes.iter().any(|node| node.certain || threshold == Threshold::Any)
            })
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    lineage_known: bool,
    truncated: bool,
    followed_fields: Option<Vec<String>>,
    nodes: Vec<Node>,
    #[serde(skip)]
    topics: Vec<String>,
}

#[derive(Deserialize)]
struct Node {
    certain: bool,
    distance: usize,
    fields: Vec<String>,
    asset: Asset,
}

#[derive(Deserialize)]
struct Asset {
    kind: AssetKind,
    namespace: String,
    name: String,
    owners: Vec<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    name: String,
}

impl Impact {
    /// A subject's topics carry every change to it, so reaching them hurts nobody.
    pub fn set_own_topics_apart(&mut self) {
        let topics = self
            .nodes
            .extract_if(.., |node| node.distance == 1 && node.asset.kind == AssetKind::Topic);
        self.topics = topics.map(|node| node.asset.name).collect();
    }

    pub fn write(&self, document: &mut Document) {
        let changed = match &self.followed_fields {
            Some(fields) if fields.is_empty() => {
                return document.paragraph("No field is removed, renamed or retyped.");
            }
            Some(fields) => fields.join(", "),
            None => "it".into(),
        };
        let through = if self.topics.is_empty() {
            String::new()
        } else {
            format!(" through {}", self.topics.join(", "))
        };
        if !self.lineage_known {
            return document.paragraph(&format!(
                "Unknown: no lineage is known, so nothing tells who uses {changed}{through}."
            ));
        }
        if self.nodes.is_empty() && !self.truncated {
            return document
                .paragraph(&format!("None: lineage shows that nothing uses {changed}{through}."));
        }
        let certain = self.nodes.iter().filter(|node| node.certain).count();
        document.paragraph(&format!("What uses {changed}{through}: {certain} certain, {} uncertain (only table lineage is known).", self.nodes.len() - certain));
        let shown = if document.is_markdown() { MAX_MARKDOWN_ROWS } else { usize::MAX };
        document.table(
            ["Impact", "Kind", "Name", "Fields", "Owners", "Namespace"],
            self.nodes.iter().take(shown).map(Node::row).collect(),
        );
        if self.nodes.len() > shown {
            let more = counted(self.nodes.len() - shown, "more asset");
            document.paragraph(&format!("And {more}, not shown."));
        }
        if self.truncated {
            document.paragraph("The walk stopped at its limit: there are more.");
        }
    }
}

impl Node {
    fn row(&self) -> [String; 6] {
        let Asset { kind, namespace, name, owners } = &self.asset;
        let owners = if owners.is_empty() {
            "nobody".into()
        } else {
            owners.iter().map(|owner| &*owner.name).collect::<Vec<_>>().join(", ")
        };
        [
            if self.certain { "certain" } else { "uncertain" }.into(),
            kind.to_string().to_lowercase(),
            name.clone(),
            self.fields.join(", "),
            owners,
            namespace.clone(),
        ]
    }
}

pub async fn run(
    Options { name, fields, namespace, reporting, connection }: Options,
) -> anyhow::Result<ExitCode> {
    let gateway = connection.gateway()?;
    let variables = json!({"id": gateway.asset_id(namespace.as_deref(), &name).await?, "fields": Some(fields).filter(|given| !given.is_empty())});
    let answer =
        gateway.data(&format!("{QUERY} {FRAGMENT}"), variables).await?["asset"]["impact"].take();
    let impact = Impact::deserialize(&answer).context("the server gave no impact")?;
    if connection.json {
        writeln!(Output, "{answer}")?;
    } else {
        let mut document = Document::new(reporting.markdown);
        document.title(&format!("Impact of changing {name}"));
        impact.write(&mut document);
        document.print()?;
    }
    Ok(if reporting.passes(Some(&impact)) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_that_was_cut_short_passes_no_threshold() {
        let passes = |fail_on_impact, truncated| {
            let answer = json!({"lineageKnown": true, "truncated": truncated, "nodes": []});
            let impact = Impact::deserialize(&answer).unwrap();
            Reporting { markdown: false, fail_on_impact }.passes(Some(&impact))
        };
        for threshold in [Some(Threshold::Any), Some(Threshold::Certain)] {
            assert!(passes(threshold, false) && !passes(threshold, true));
        }
        assert!(passes(None, true));
    }
}
