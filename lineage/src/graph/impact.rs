//! Whom a change to some columns reaches.

use std::collections::{BTreeSet, HashMap, HashSet};

use cadastre_model::{AssetId, FieldPath, Origin, Source};

use super::{
    Graph, Heading,
    blind::BlindStep,
    field_walk::{Part, follow},
};
use crate::Asserter;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Impact {
    /// Nearest first, without the start.
    pub nodes: Vec<Impacted>,
    pub truncated: bool,
    /// Whether anything at all is known to read the start, or the topics that it describes.
    pub lineage_known: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Impacted {
    pub asset: AssetId,
    pub distance: usize,
    /// Those that column lineage reaches.
    pub fields: BTreeSet<FieldPath>,
    /// False when every way to it has a step with table lineage alone.
    pub certain: bool,
}

impl Graph {
    /// Follows `fields` of `start`, or without any the whole of it, to at most `limit` assets.
    pub fn impact(&self, start: AssetId, fields: Option<&[FieldPath]>, limit: usize) -> Impact {
        let mut impact = Impact { lineage_known: self.has_readers(start), ..Impact::default() };
        let parts =
            fields.map_or(vec![Part::Whole], |fields| fields.iter().map(Part::Field).collect());
        let mut queue: BTreeSet<_> = parts.into_iter().map(|part| (0, start, part, true)).collect();
        let (mut visited, mut left, mut positions) =
            (HashSet::new(), HashSet::new(), HashMap::new());
        while let Some((distance, near, part, certain)) = queue.pop_first() {
            if !visited.insert((near, part, certain)) {
                continue;
            }
            let field = if let Part::Field(field) = part { Some(field) } else { None };
            if near != start {
                if impact.nodes.len() == limit && !positions.contains_key(&near) {
                    impact.truncated = true;
                    continue;
                }
                let position = *positions.entry(near).or_insert_with(|| {
                    impact.nodes.push(Impacted {
                        asset: near,
                        distance,
                        fields: BTreeSet::new(),
                        certain,
                    });
                    impact.nodes.len() - 1
                });
                impact.nodes[position].fields.extend(field.cloned());
                impact.nodes[position].certain |= certain;
            }
            if part == Part::Job {
                continue;
            }
            let mut go = |job: Option<AssetId>, far, part, certain| {
                queue.extend(job.map(|job| (distance + 1, job, Part::Job, certain)));
                queue.insert((distance + 1 + usize::from(job.is_some()), far, part, certain));
            };
            let exact_case = self.case_sensitive.contains(&near);
            for (far, assertion) in self.neighbours(near, Heading::Downstream) {
                for reached in follow(&assertion.columns, field, Heading::Downstream, exact_case) {
                    go(
                        assertion.asserter.job(),
                        far,
                        if certain { reached } else { Part::Whole },
                        certain,
                    );
                }
            }
            if left.insert(near) {
                // Coming round to the start again would put all of its columns in doubt.
                for BlindStep { to, job } in self.blind_steps(near) {
                    go(job, to, if to == start { Part::Job } else { Part::Whole }, false);
                }
            }
        }
        impact
    }

    fn has_readers(&self, asset: AssetId) -> bool {
        let describes = Asserter::Origin(Origin::Source(Source::registry()));
        self.neighbours(asset, Heading::Downstream).any(|(next, assertion)| {
            assertion.asserter != describes
                || self.neighbours(next, Heading::Downstream).next().is_some()
        })
    }
}
