use std::collections::HashSet;

use cadastre_model::Outline;

use super::model::{Combiner, Kind, NodeId, ObjectRules, Schema};
use crate::flatten::{Flattener, Place};

pub(crate) fn outline(schema: &Schema) -> Outline {
    Flattener::run(|out, top| children(schema, schema.root, top, out))
}

fn children(schema: &Schema, id: NodeId, place: &Place, out: &mut Flattener<NodeId>) {
    out.inside(id, |out| {
        let transparent = match &schema[id].kind {
            Kind::Object(rules) => {
                properties(schema, rules, place, out);
                rules
                    .additional
                    .schema()
                    .into_iter()
                    .chain(rules.patterns.values().copied())
                    .collect()
            }
            Kind::Array(rules) => rules.items.iter().chain(&rules.tuple).copied().collect(),
            Kind::Ref { target, .. } => vec![*target],
            Kind::Combined(Combiner::AllOf, members) | Kind::Conditional(members) => {
                members.clone()
            }
            Kind::Combined(_, members) => return alternatives(schema, members, place, out),
            _ => Vec::new(),
        };
        for inner in transparent {
            children(schema, inner, place, out);
        }
    });
}

fn properties(schema: &Schema, rules: &ObjectRules, place: &Place, out: &mut Flattener<NodeId>) {
    let required: HashSet<_> = rules.required.iter().collect();
    for (name, &id) in &rules.properties {
        let mut types = schema.type_names(id, &mut 64);
        let allows_null = types.iter().any(|name| name == "null");
        if types.len() > 1 {
            types.retain(|name| name != "null");
        }
        let nullable = allows_null || !required.contains(name);
        let doc =
            schema[id].description.as_ref().or(schema[target(schema, id)].description.as_ref());
        let doc = doc.map(String::as_str);
        if let Some(inner) = out.field(place, name, types.join(" | "), nullable, doc) {
            children(schema, id, &inner, out);
        }
    }
}

/// Several named objects each add their name. Unnamed ones have none to add, and are merged.
fn alternatives(schema: &Schema, members: &[NodeId], place: &Place, out: &mut Flattener<NodeId>) {
    let is_object = |id: NodeId| schema.label(id) == "object";
    let several = members.iter().filter(|id| is_object(**id)).count() > 1;
    for &id in members {
        let name = match &schema[id].kind {
            Kind::Ref { name, .. } => Some(name),
            _ => schema[id].title.as_ref(),
        };
        match name.filter(|_| several && is_object(id)) {
            Some(name) => {
                let doc = schema[target(schema, id)].description.as_deref();
                if let Some(branch) = out.field(place, name, "object".into(), true, doc) {
                    children(schema, id, &branch, out);
                }
            }
            None => children(schema, id, place, out),
        }
    }
}

fn target(schema: &Schema, id: NodeId) -> NodeId {
    match schema[id].kind {
        Kind::Ref { target, .. } => target,
        _ => id,
    }
}
