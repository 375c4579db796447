//! The steps downstream on which column lineage is silent.

use std::collections::{BTreeSet, HashSet};

use cadastre_model::AssetId;

use super::{Graph, Heading};
use crate::Asserter;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BlindStep {
    pub to: AssetId,
    /// The job on the way. A job that writes nothing is `to` instead.
    pub job: Option<AssetId>,
}

impl Graph {
    /// A job's output is accounted for if it has columns from `from`, or if the job tells both
    /// where that output's columns come from and what it does with those of `from`.
    pub(super) fn blind_steps(&self, from: AssetId) -> BTreeSet<BlindStep> {
        let (mut described, mut telling_jobs) = (HashSet::from([from]), HashSet::new());
        let (mut direct, mut jobs) = (Vec::new(), BTreeSet::new());
        for (to, assertion) in self.neighbours(from, Heading::Downstream) {
            let job = assertion.asserter.job();
            if !assertion.columns.is_empty() {
                described.insert(to);
                telling_jobs.extend(job);
            } else if job == Some(to) {
                jobs.insert(to);
            } else {
                direct.push(BlindStep { to, job: job.filter(|job| *job != from) });
            }
        }
        let mut steps = BTreeSet::from_iter(direct);
        for job in jobs {
            let (tells, mut outputs) =
                (telling_jobs.contains(&job), self.adjacent(job, Heading::Downstream).peekable());
            if outputs.peek().is_none() && !tells {
                steps.insert(BlindStep { to: job, job: None });
            }
            let unexplained = outputs.filter(|to| !(tells && self.has_columns_by(job, *to)));
            steps.extend(unexplained.map(|to| BlindStep { to, job: Some(job) }));
        }
        steps.retain(|step| !described.contains(&step.to));
        steps
    }

    fn has_columns_by(&self, job: AssetId, output: AssetId) -> bool {
        self.neighbours(output, Heading::Upstream).any(|(_, assertion)| {
            assertion.asserter == Asserter::Job(job) && !assertion.columns.is_empty()
        })
    }
}
