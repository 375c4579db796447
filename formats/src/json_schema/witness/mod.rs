//! Searches near a problem for a document that the writer's schema allows and the reader's does
//! not. The search may err: only what the `jsonschema` validator confirms is shown.

mod accepts;
mod search;

use jsonschema::{Draft, Retrieve, Uri, Validator};
use serde_json::Value;

use self::search::Search;
use super::{documents::BASE, model::Schema};
use crate::{Problem, Witness};

pub(crate) fn witnesses(
    reader: &Schema,
    writer: &Schema,
    problems: &[Problem],
) -> Vec<Option<Witness>> {
    let validators = validator(reader).zip(validator(writer));
    let witness = |problem: &Problem| {
        let (reads, writes) = validators.as_ref()?;
        let mut candidates = Search::new(reader, writer).run(&problem.names);
        candidates.sort_by_cached_key(|json| json.to_string().len());
        candidates.into_iter().filter(|json| writes.is_valid(json)).find_map(|json| {
            let outcome = format!(
                "The reader refuses it: {:.200}.",
                reads.validate(&json).err()?.to_string()
            );
            Some(Witness { bytes: json.to_string().into_bytes(), json, outcome })
        })
    };
    problems.iter().map(witness).collect()
}

fn validator(schema: &Schema) -> Option<Validator> {
    let (main, imports) = schema.documents.split_first()?;
    let mut json = main.json.clone();
    let named = json.as_object_mut().and_then(|members| members.remove("$schema"));
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("2019-09", Draft::Draft201909),
        ("2020-12", Draft::Draft202012),
    ];
    let draft = drafts.into_iter().find(|(mark, _)| {
        named.as_ref().and_then(Value::as_str).is_some_and(|url| url.contains(mark))
    });
    let imports = Imports(
        imports.iter().map(|document| (document.name.clone(), document.json.clone())).collect(),
    );
    let options = jsonschema::options().with_draft(draft.map_or(Draft::Draft7, |(_, draft)| draft));
    options
        .should_validate_formats(false)
        .with_base_uri(BASE)
        .with_retriever(imports)
        .build(&json)
        .ok()
}

/// Serves the schema's references, and never a file or an address.
struct Imports(Vec<(String, Value)>);

impl Retrieve for Imports {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let named = self
            .0
            .iter()
            .filter(|(name, _)| uri.as_str().ends_with(name.trim_start_matches(['.', '/'])));
        named
            .max_by_key(|(name, _)| name.len())
            .map(|(_, json)| json.clone())
            .ok_or_else(|| "not a reference".into())
    }
}
