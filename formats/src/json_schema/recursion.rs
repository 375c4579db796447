//! How far a recursive schema's alternatives multiply.

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::model::{Kind, NodeId, Rest, Schema};

/// The most branches of one `anyOf`, `oneOf` or `allOf` that lead back to it.
pub(super) fn fan_out(schema: &Schema) -> usize {
    let nodes = || schema.nodes.iter().enumerate();
    let graph: DiGraphMap<usize, ()> = nodes()
        .flat_map(|(id, node)| children(&node.kind).into_iter().map(move |child| (id, child.0)))
        .collect();
    let mut cycle_of = vec![usize::MAX; schema.nodes.len()];
    for (cycle, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| cycle_of[member] = cycle);
    }
    let returning = nodes().filter_map(|(id, node)| match &node.kind {
        Kind::Combined(_, branches) => {
            Some(branches.iter().filter(|branch| cycle_of[branch.0] == cycle_of[id]).count())
        }
        _ => None,
    });
    returning.max().unwrap_or(0)
}

fn children(kind: &Kind) -> Vec<NodeId> {
    let matching = |rests: [Rest; 2]| {
        rests.into_iter().filter_map(|rest| match rest {
            Rest::Matching(id) => Some(id),
            Rest::Allowed | Rest::Forbidden => None,
        })
    };
    match kind {
        Kind::Object(rules) => [&rules.properties, &rules.patterns, &rules.dependent_schemas]
            .into_iter()
            .flat_map(|named| named.values().copied())
            .chain(matching([rules.additional, rules.unevaluated]))
            .collect(),
        Kind::Array(rules) => (rules.items.iter().chain(&rules.tuple).copied())
            .chain(matching([rules.additional, rules.unevaluated]))
            .collect(),
        Kind::Conditional(ids) | Kind::Combined(_, ids) => ids.clone(),
        Kind::Not(id) | Kind::Ref { target: id, .. } => vec![*id],
        _ => Vec::new(),
    }
}
