use std::collections::{HashMap, HashSet};

use cadastre_model::Outline;
use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

use super::Schema;
use crate::flatten::{Flattener, Place};

/// Comments by file name and the path of what they describe.
type Comments = HashMap<(String, Vec<i32>), String>;

pub(crate) fn outline(schema: &Schema) -> Outline {
    let Some(message) = main_message(&schema.file) else { return Outline::default() };
    let comments = comments(&schema.file);
    Flattener::run(|out, top| fields(&message, &comments, top, out))
}

pub(crate) fn description(schema: &Schema) -> Option<String> {
    let message = main_message(&schema.file)?;
    comments(&schema.file).remove(&(schema.file.name().to_owned(), message.path().to_vec()))
}

/// The first message that is no part of another, since files often put their helpers first.
fn main_message(file: &FileDescriptor) -> Option<MessageDescriptor> {
    let parts: HashSet<_> = file
        .parent_pool()
        .all_messages()
        .flat_map(|user| {
            let used: Vec<_> = user.fields().filter_map(|field| element_message(&field)).collect();
            used.into_iter().filter(move |used| *used != user)
        })
        .map(|message| message.full_name().to_owned())
        .collect();
    file.messages().find(|message| !parts.contains(message.full_name())).or(file.messages().next())
}

fn fields(
    message: &MessageDescriptor,
    comments: &Comments,
    place: &Place,
    out: &mut Flattener<MessageDescriptor>,
) {
    out.inside(message.clone(), |out| {
        for field in message.fields() {
            let key = (field.parent_file().name().to_owned(), field.path().to_vec());
            let comment = comments.get(&key).map(String::as_str);
            let nullable = field.supports_presence() && !field.is_required();
            if let Some(inner) = out.field(place, field.name(), label(&field), nullable, comment)
                && let Some(message) = element_message(&field).filter(|m| !is_well_known(m))
            {
                fields(&message, comments, &inner, out);
            }
        }
    });
}

/// The message that a field holds, alone, in a list or as a map's values.
fn element_message(field: &FieldDescriptor) -> Option<MessageDescriptor> {
    match field.kind() {
        Kind::Message(entry) if entry.is_map_entry() => {
            entry.map_entry_value_field().kind().as_message().cloned()
        }
        kind => kind.as_message().cloned(),
    }
}

/// A timestamp is one value to its users, not `seconds` and `nanos`.
fn is_well_known(message: &MessageDescriptor) -> bool {
    message.package_name() == "google.protobuf"
}

fn label(field: &FieldDescriptor) -> String {
    let name = match field.kind() {
        Kind::Message(entry) if entry.is_map_entry() => {
            let (key, value) = (entry.map_entry_key_field(), entry.map_entry_value_field());
            return format!("map<{}, {}>", label(&key), label(&value));
        }
        Kind::Message(message) if is_well_known(&message) => message.full_name().to_owned(),
        Kind::Message(message) => message.name().to_owned(),
        Kind::Enum(enumeration) => enumeration.name().to_owned(),
        scalar => format!("{scalar:?}"),
    };
    if field.is_list() { format!("repeated {name}") } else { name }
}

fn comments(main: &FileDescriptor) -> Comments {
    let mut comments = Comments::new();
    for file in main.parent_pool().files() {
        let source = &file.file_descriptor_proto().source_code_info;
        for place in source.iter().flat_map(|source| &source.location) {
            if let Some(text) = place.leading_comments.as_ref().or(place.trailing_comments.as_ref())
            {
                let lines: Vec<_> = text.lines().map(str::trim).collect();
                comments.insert((file.name().to_owned(), place.path.clone()), lines.join("\n"));
            }
        }
    }
    comments
}
