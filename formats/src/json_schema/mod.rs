//! JSON Schema, drafts 4 to 2020-12, loaded into one model.

mod documents;
mod load;
mod model;
mod outline;
mod print;

pub(crate) use load::parse;
pub(crate) use model::Schema;
pub(crate) use outline::outline;
pub(crate) use print::print;

/// The most levels of JSON in a schema.
const MAX_DEPTH: usize = 120;
