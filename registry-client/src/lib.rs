//! A client for Confluent-compatible schema registries.
//!
//! The batch reads and the change feed are Cadastre's own additions to that API.

mod client;
mod error;
mod http;
mod imports;
mod types;

pub use cadastre_formats::Schema;
pub use cadastre_model::{Compatibility, SchemaType};
pub use client::RegistryClient;
pub use error::Error;
pub use http::http_client;
pub use imports::ResolvedSchema;
pub use types::{
    Change, ChangePage, NewSchema, Reference, Registered, SchemaVersion, SubjectSummary, VersionKey,
};
