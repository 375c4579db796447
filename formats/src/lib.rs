//! Avro, Protobuf, JSON Schema and table schemas: parsed, printed, flattened and compared; and
//! messages checked against them.
//!
//! No I/O: whatever a schema imports is handed in beside it.

mod avro;
mod budget;
mod diff;
mod flatten;
mod harm;
mod identity;
mod json_schema;
mod json_text;
mod problem;
mod protobuf;
mod schema;
mod shape;
mod table;
mod validator;
mod violation;
mod weight;
pub mod wire;

pub use avro::Container;
pub use diff::{ChangeKind, Diff, FieldChange};
pub use harm::Harm;
pub use identity::FieldIdentities;
pub use problem::{Problem, Unchecked, Witness};
pub use schema::{Comparison, Form, Import, Policy, Schema};
pub use shape::{Declared, Part, Shape, Slot, TimeUnit};
pub use validator::{UnknownMessage, Validator};
pub use violation::{Verdict, Violation};
