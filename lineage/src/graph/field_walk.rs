//! Follows one column along column edges.

use std::collections::{BTreeSet, HashSet};

use cadastre_model::{ColumnLink, FieldPath};

use super::{Graph, Heading, walk::Trail};
use crate::Asserter;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part<'a> {
    Field(&'a FieldPath),
    /// Reached through a column that affects every row, such as a filter's.
    Whole,
    /// The job that a column edge passes through. The walk does not go on from it.
    Job,
}

impl Graph {
    pub(super) fn walk_field<'a>(&'a self, field: &'a FieldPath, trail: &mut Trail<'a>) {
        let walk = trail.walk;
        let mut queue = BTreeSet::from([(0, walk.start, Part::Field(field))]);
        let mut visited = HashSet::new();
        while let Some((distance, near, part)) = queue.pop_first() {
            let field = if let Part::Field(field) = part { Some(field) } else { None };
            let is_new = distance <= walk.depth && visited.insert((near, part));
            if !is_new || !trail.reach(near, distance, field) || part == Part::Job {
                continue;
            }
            let exact_case = self.case_sensitive.contains(&near);
            for (far, assertion) in self.neighbours(near, walk.heading) {
                let reached = follow(&assertion.columns, field, walk.heading, exact_case);
                if reached.is_empty() || distance == walk.depth {
                    continue;
                }
                let asserter = &assertion.asserter;
                let mut last = (near, distance);
                if let Asserter::Job(job) = *asserter {
                    trail.cross(near, job, asserter);
                    queue.insert((distance + 1, job, Part::Job));
                    last = (job, distance + 1);
                }
                if last.1 < walk.depth {
                    trail.cross(last.0, far, asserter);
                    queue.extend(reached.into_iter().map(|part| (last.1 + 1, far, part)));
                }
            }
        }
    }
}

/// Where the links lead from `field`, or from the whole asset.
pub(super) fn follow<'a>(
    links: &'a [ColumnLink],
    field: Option<&FieldPath>,
    heading: Heading,
    exact_case: bool,
) -> Vec<Part<'a>> {
    let far_end = |link: &'a ColumnLink| heading.along(Some(&link.from), link.to.as_ref()).1;
    links_of(links, field, heading, exact_case)
        .into_iter()
        .map(|link| far_end(link).map_or(Part::Whole, Part::Field))
        .collect()
}

/// A field takes the links of the fields nested in it. It takes those of a record around it only
/// if it has none of its own, since they say less.
pub(super) fn links_of<'a>(
    links: &'a [ColumnLink],
    field: Option<&FieldPath>,
    heading: Heading,
    exact_case: bool,
) -> Vec<&'a ColumnLink> {
    let (mut own, mut around, mut whole) = (Vec::new(), Vec::new(), Vec::new());
    for link in links {
        let (near, _) = heading.along(Some(&link.from), link.to.as_ref());
        match near.zip(field) {
            None => whole.push(link),
            Some((near, field)) if lies_in(near, field, exact_case) => own.push(link),
            Some((near, field)) if lies_in(field, near, exact_case) => around.push(link),
            Some(_) => {}
        }
    }
    whole.extend(if own.is_empty() { around } else { own });
    whole
}

/// Whether `inner` is `outer` or nested in it.
pub(super) fn lies_in(inner: &FieldPath, outer: &FieldPath, exact_case: bool) -> bool {
    let same = |one: char, other: char| {
        one == other || (!exact_case && one.to_lowercase().eq(other.to_lowercase()))
    };
    let mut rest = inner.as_str().chars();
    outer.as_str().chars().all(|wanted| rest.next().is_some_and(|own| same(own, wanted)))
        && matches!(rest.next(), None | Some('.'))
}
