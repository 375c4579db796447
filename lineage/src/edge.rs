use std::{collections::BTreeMap, fmt, str::FromStr};

use cadastre_model::{AssetId, ColumnLink, Invalid, Origin};
use serde::{Deserialize, Serialize};

/// Whose word an edge rests on. An edge lasts while anyone asserts it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Asserter {
    /// A job, through its events.
    Job(AssetId),
    /// A person, or a source that read the definition of the edge's target.
    Origin(Origin),
}

impl Asserter {
    pub fn job(&self) -> Option<AssetId> {
        match self {
            Self::Job(job) => Some(*job),
            Self::Origin(_) => None,
        }
    }
}

impl FromStr for Asserter {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.strip_prefix("job:") {
            Some(id) => id.parse().map(Self::Job),
            None => text.parse().map(Self::Origin),
        }
    }
}

impl fmt::Display for Asserter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(id) => write!(f, "job:{id}"),
            Self::Origin(origin) => origin.fmt(f),
        }
    }
}

cadastre_model::string_conversions!(Asserter);

/// Table edges run through jobs. Column edges run beside them, from dataset to dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Table,
    Column,
}

/// What one asserter says flows from one asset to another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from: AssetId,
    pub to: AssetId,
    /// Empty for a table edge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnLink>,
}

/// An asserter has at most one edge for each of these.
pub type EdgeKey = (AssetId, AssetId, Level);

impl Edge {
    pub fn key(&self) -> EdgeKey {
        (self.from, self.to, if self.columns.is_empty() { Level::Table } else { Level::Column })
    }
}

/// One asserter's edges, in the one form in which equal sets are equal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EdgeSet(BTreeMap<EdgeKey, Edge>);

impl EdgeSet {
    pub fn contains(&self, edge: &Edge) -> bool {
        self.0.get(&edge.key()) == Some(edge)
    }

    pub fn contains_key(&self, key: &EdgeKey) -> bool {
        self.0.contains_key(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Edge> {
        self.0.values()
    }
}

impl FromIterator<Edge> for EdgeSet {
    fn from_iter<I: IntoIterator<Item = Edge>>(edges: I) -> Self {
        let mut set = BTreeMap::<EdgeKey, Edge>::new();
        for edge in edges {
            let bare = Edge { columns: Vec::new(), ..edge };
            set.entry(edge.key()).or_insert(bare).columns.extend(edge.columns);
        }
        for edge in set.values_mut() {
            edge.columns.sort();
            edge.columns.dedup_by(|repeat, kept| {
                let same = (&repeat.from, &repeat.to) == (&kept.from, &kept.to);
                if same {
                    kept.transformations.append(&mut repeat.transformations);
                }
                same
            });
        }
        Self(set)
    }
}
