use cadastre_model::Outline;

use super::model::{Body, NamedId, Schema, Type};
use crate::flatten::{Flattener, Place};

pub(crate) fn outline(schema: &Schema) -> Outline {
    Flattener::run(|out, top| children(schema, &schema.root, top, out))
}

fn children(schema: &Schema, of: &Type, place: &Place, out: &mut Flattener<NamedId>) {
    match records(schema, of).as_slice() {
        [only] => record_fields(schema, *only, place, out),
        several => {
            for &id in several {
                let (name, doc) = (&schema[id].name.short, schema[id].doc.as_deref());
                if let Some(branch) = out.field(place, name, name.clone(), true, doc) {
                    record_fields(schema, id, &branch, out);
                }
            }
        }
    }
}

/// The records that a value of this type can hold, through arrays, maps and unions.
fn records(schema: &Schema, of: &Type) -> Vec<NamedId> {
    let (mut found, mut pending) = (indexmap::IndexSet::new(), vec![of]);
    while let Some(of) = pending.pop() {
        match of {
            Type::Array(inner, _) | Type::Map(inner, _) => pending.push(inner),
            Type::Union(branches) => pending.extend(branches.iter().rev()),
            Type::Named(id) if matches!(schema[*id].body, Body::Record { .. }) => {
                found.insert(*id);
            }
            Type::Named(_) | Type::Primitive(..) => {}
        }
    }
    found.into_iter().collect()
}

fn record_fields(schema: &Schema, id: NamedId, place: &Place, out: &mut Flattener<NamedId>) {
    let Body::Record { fields, .. } = &schema[id].body else { return };
    out.inside(id, |out| {
        for field in fields {
            let branches = field.schema.branches();
            let nullable = branches.iter().any(Type::is_null);
            let label = match branches {
                [only] => schema.label(only),
                _ => schema.label_union(branches.iter().filter(|branch| !branch.is_null())),
            };
            if let Some(inner) =
                out.field(place, &field.name, label, nullable, field.doc.as_deref())
            {
                children(schema, &field.schema, &inner, out);
            }
        }
    });
}
