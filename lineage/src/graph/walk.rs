use std::collections::{BTreeSet, HashMap};

use cadastre_model::{AssetId, FieldPath};

use super::Graph;
use crate::Asserter;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Heading {
    Upstream,
    Downstream,
}

impl Heading {
    /// Swaps a pair when going upstream: (source, target) gives (near, far), and the reverse.
    pub(super) fn along<T>(self, first: T, second: T) -> (T, T) {
        match self {
            Self::Upstream => (second, first),
            Self::Downstream => (first, second),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Walk {
    pub start: AssetId,
    pub heading: Heading,
    /// The most edges to cross; table, job, table is 2.
    pub depth: usize,
    /// The most nodes to return.
    pub limit: usize,
    /// Follow this one column instead of the whole asset.
    pub field: Option<FieldPath>,
}

/// The same edges give the same result, in whatever order they were added.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Walked {
    /// Nearest first, without the start.
    pub nodes: Vec<Reached>,
    pub edges: Vec<WalkedEdge>,
    /// Whether the limit left out nodes that lie within the depth.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reached {
    pub asset: AssetId,
    pub distance: usize,
    pub fields: BTreeSet<FieldPath>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WalkedEdge {
    pub from: AssetId,
    pub to: AssetId,
    pub asserters: Vec<Asserter>,
}

impl Graph {
    pub fn walk(&self, walk: &Walk) -> Walked {
        let mut trail = Trail::new(walk);
        match &walk.field {
            Some(field) => self.walk_field(field, &mut trail),
            None => self.walk_tables(&mut trail),
        }
        trail.finish()
    }

    fn walk_tables<'a>(&'a self, trail: &mut Trail<'a>) {
        let walk = trail.walk;
        let mut frontier = vec![walk.start];
        for distance in 1..=walk.depth {
            let mut next = Vec::new();
            for near in frontier {
                for (far, assertion) in self.neighbours(near, walk.heading) {
                    if assertion.columns.is_empty() {
                        trail.cross(near, far, &assertion.asserter);
                        next.push(far);
                    }
                }
            }
            next.sort_unstable();
            next.retain(|&asset| !trail.has(asset) && trail.reach(asset, distance, None));
            if next.is_empty() {
                break;
            }
            frontier = next;
        }
    }
}

/// What a walk has found so far. It enforces the limit.
pub(super) struct Trail<'a> {
    pub walk: &'a Walk,
    walked: Walked,
    positions: HashMap<AssetId, usize>,
    crossed: Vec<(AssetId, AssetId, &'a Asserter)>,
}

impl<'a> Trail<'a> {
    fn new(walk: &'a Walk) -> Self {
        Self { walk, walked: Walked::default(), positions: HashMap::new(), crossed: Vec::new() }
    }

    fn has(&self, asset: AssetId) -> bool {
        asset == self.walk.start || self.positions.contains_key(&asset)
    }

    /// Notes a node, nearest first. False when there is no room for it.
    pub fn reach(&mut self, asset: AssetId, distance: usize, field: Option<&FieldPath>) -> bool {
        let nodes = &mut self.walked.nodes;
        if asset == self.walk.start {
            return true;
        }
        if nodes.len() == self.walk.limit && !self.positions.contains_key(&asset) {
            self.walked.truncated = true;
            return false;
        }
        let position = *self.positions.entry(asset).or_insert_with(|| {
            nodes.push(Reached { asset, distance, fields: BTreeSet::new() });
            nodes.len() - 1
        });
        nodes[position].fields.extend(field.cloned());
        true
    }

    pub fn cross(&mut self, near: AssetId, far: AssetId, asserter: &'a Asserter) {
        let (from, to) = self.walk.heading.along(near, far);
        self.crossed.push((from, to, asserter));
    }

    fn finish(mut self) -> Walked {
        let mut crossed = std::mem::take(&mut self.crossed);
        crossed.retain(|(from, to, _)| self.has(*from) && self.has(*to));
        crossed.sort_unstable();
        crossed.dedup();
        let edges = crossed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|same| WalkedEdge {
            from: same[0].0,
            to: same[0].1,
            asserters: same.iter().map(|(.., asserter)| (*asserter).clone()).collect(),
        });
        Walked { edges: edges.collect(), ..self.walked }
    }
}
