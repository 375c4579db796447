//! Avro, Protobuf, JSON Schema and table schemas: parsed, printed, flattened and compared.
//!
//! No I/O: whatever a schema imports is handed in beside it.

mod avro;
mod flatten;
mod json_schema;
mod json_text;
mod problem;
mod protobuf;
mod schema;

pub use problem::{Problem, Unchecked};
pub use schema::{Import, Schema};
