//! Avro, Protobuf, JSON Schema and table schemas: parsed, printed, flattened and compared.
//!
//! No I/O: whatever a schema imports is handed in beside it.

mod avro;
mod diff;
mod flatten;
mod json_schema;
mod json_text;
mod problem;
mod protobuf;
mod schema;
mod table;

pub use diff::{ChangeKind, Diff, FieldChange};
pub use problem::{Problem, Unchecked, Witness};
pub use schema::{Comparison, Form, Import, Schema};
