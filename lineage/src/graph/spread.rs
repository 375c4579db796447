//! How a mark on some data, such as its sensitivity, spreads to the data's copies.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
};

use cadastre_model::{AssetId, ColumnLink, FieldPath, Influence};

use super::{
    Graph, Heading,
    field_walk::{lies_in, links_of},
};

/// What people have said, by asset. No field means the whole asset. Of two weights the greater wins.
#[derive(Debug, Clone)]
pub struct Marks<W> {
    pub declared: HashMap<AssetId, Vec<(Option<FieldPath>, W)>>,
    /// Where nothing flows in.
    pub stops: HashMap<AssetId, Vec<Option<FieldPath>>>,
}

/// A mark at one place, on its way from where it was declared.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step<W> {
    pub asset: AssetId,
    /// `None` at a declaration on the whole asset, and where it is unknown in which field it lands.
    pub field: Option<FieldPath>,
    pub weight: W,
    /// Whether column lineage proves every step so far.
    pub certain: bool,
    /// The job that copied it here.
    pub job: Option<AssetId>,
    previous: Option<usize>,
}

impl<W> Step<W> {
    pub fn is_inherited(&self) -> bool {
        self.previous.is_some()
    }
}

/// The heaviest mark at each place, by its surest and then its shortest way.
#[derive(Debug)]
pub struct Spread<W> {
    steps: Vec<Step<W>>,
    /// Each asset's steps, heaviest first.
    by_asset: HashMap<AssetId, Vec<usize>>,
    marks: Marks<W>,
    case_sensitive: HashSet<AssetId>,
}

impl Graph {
    /// With `within`, which must hold the ancestry of each of its assets, goes nowhere else.
    pub fn spread<W: Ord + Copy>(
        &self,
        marks: Marks<W>,
        within: Option<&HashSet<AssetId>>,
    ) -> Spread<W> {
        let ranked =
            |distance: usize, step: Step<W>| (step.weight, step.certain, Reverse((distance, step)));
        let declared = marks.declared.iter().flat_map(|(asset, own)| {
            own.iter().map(|(field, weight)| {
                ranked(
                    0,
                    Step {
                        asset: *asset,
                        field: field.clone(),
                        weight: *weight,
                        certain: true,
                        job: None,
                        previous: None,
                    },
                )
            })
        });
        let mut queue: BinaryHeap<_> = declared.collect();
        let mut spread = Spread {
            steps: Vec::new(),
            by_asset: HashMap::new(),
            marks,
            case_sensitive: self.case_sensitive.clone(),
        };
        let mut settled = HashSet::new();
        while let Some((.., Reverse((distance, step)))) = queue.pop() {
            let is_default = step.field.is_none() && !step.is_inherited();
            if spread.is_stopped(&step)
                || !settled.insert((step.asset, step.field.clone(), is_default))
            {
                continue;
            }
            let index = spread.steps.len();
            let mut go = |asset, field: Option<FieldPath>, job| {
                if within.is_none_or(|wanted| wanted.contains(&asset)) {
                    let certain = step.certain && field.is_some();
                    queue.push(ranked(
                        distance + 1,
                        Step {
                            asset,
                            field,
                            weight: step.weight,
                            certain,
                            job,
                            previous: Some(index),
                        },
                    ));
                }
            };
            let exact_case = self.case_sensitive.contains(&step.asset);
            for (far, assertion) in self.neighbours(step.asset, Heading::Downstream) {
                for link in links_of(
                    &assertion.columns,
                    step.field.as_ref(),
                    Heading::Downstream,
                    exact_case,
                ) {
                    if carries_value(link) && spread.covers(&step, &link.from) {
                        go(far, link.to.clone(), assertion.asserter.job());
                    }
                }
            }
            if !spread.by_asset.contains_key(&step.asset) {
                let origin = spread.origin(&step).asset;
                for blind in
                    self.blind_steps(step.asset).into_iter().filter(|blind| blind.to != origin)
                {
                    go(blind.to, None, blind.job);
                }
            }
            spread.by_asset.entry(step.asset).or_default().push(index);
            spread.steps.push(step);
        }
        spread
    }
}

/// A producer that does not say what it does to a column is taken to copy it.
fn carries_value(link: &ColumnLink) -> bool {
    link.transformations.is_empty()
        || link
            .transformations
            .iter()
            .any(|done| done.influence == Influence::Direct && !done.masking)
}

impl<W> Spread<W> {
    /// The marks on an asset, or those that bear on one of its fields, heaviest first.
    pub fn at<'a>(
        &'a self,
        asset: AssetId,
        field: Option<&FieldPath>,
    ) -> impl Iterator<Item = &'a Step<W>> {
        let steps =
            self.by_asset.get(&asset).into_iter().flatten().map(|index| &self.steps[*index]);
        steps.filter(move |step| field.is_none_or(|field| self.covers(step, field)))
    }

    /// From the declaration to `step`.
    pub fn path<'a>(&'a self, step: &'a Step<W>) -> Vec<&'a Step<W>> {
        let mut path: Vec<_> = self.back_from(step).collect();
        path.reverse();
        path
    }

    pub fn origin<'a>(&'a self, step: &'a Step<W>) -> &'a Step<W> {
        self.back_from(step).last().unwrap_or(step)
    }

    pub fn marks(&self) -> &Marks<W> {
        &self.marks
    }

    fn back_from<'a>(&'a self, step: &'a Step<W>) -> impl Iterator<Item = &'a Step<W>> {
        std::iter::successors(Some(step), |step| step.previous.map(|index| &self.steps[index]))
    }

    fn is_stopped(&self, step: &Step<W>) -> bool {
        let at_the_door =
            self.marks.stops.get(&step.asset).is_some_and(|stops| stops.contains(&None));
        step.is_inherited()
            && (at_the_door || step.field.as_ref().is_some_and(|field| !self.covers(step, field)))
    }

    /// A mark on a record holds for what is in it, and the reverse. One declared on the asset
    /// holds for the fields that have no declaration of their own.
    fn covers(&self, step: &Step<W>, field: &FieldPath) -> bool {
        let exact_case = self.case_sensitive.contains(&step.asset);
        let around = |outer: &FieldPath| lies_in(field, outer, exact_case);
        let stopped =
            || self.marks.stops.get(&step.asset).into_iter().flatten().flatten().any(around);
        match &step.field {
            Some(own) => {
                (around(own) || lies_in(own, field, exact_case))
                    && !(step.is_inherited() && stopped())
            }
            None if step.is_inherited() => !stopped(),
            None => {
                let mut declared = self.marks.declared.get(&step.asset).into_iter().flatten();
                !stopped() && !declared.any(|(own, _)| own.as_ref().is_some_and(around))
            }
        }
    }
}
