//! Searches near a problem for a document that the writer's schema allows and the reader's does
//! not. The search may err: only what the `jsonschema` validator confirms is shown.

mod accepts;
mod search;

use self::search::Search;
use super::{Checker, model::Schema};
use crate::{Problem, Witness};

pub(crate) fn witnesses(
    reader: &Schema,
    writer: &Schema,
    problems: &[Problem],
) -> Vec<Option<Witness>> {
    let validators = Checker::new(reader).ok().zip(Checker::new(writer).ok());
    let witness = |problem: &Problem| {
        let (reads, writes) = validators.as_ref()?;
        let mut candidates = Search::new(reader, writer).run(&problem.names);
        candidates.sort_by_cached_key(|json| json.to_string().len());
        candidates.into_iter().filter(|json| writes.accepts(json)).find_map(|json| {
            let outcome = format!("The reader refuses it: {:.200}.", reads.refusal(&json)?);
            Some(Witness { bytes: json.to_string().into_bytes(), json, outcome })
        })
    };
    problems.iter().map(witness).collect()
}
