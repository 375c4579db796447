//! A client for Confluent-compatible schema registries.
//!
//! Batch reads, diffs and reviews work with any of them; Cadastre's own answers each in one call.

mod cache;
mod client;
mod emulation;
mod error;
mod extensions;
mod http;
mod imports;
mod pace;
mod review;
mod settings;
mod subjects;
mod types;

pub use cadastre_formats::{ChangeKind, Diff, FieldChange, Schema};
pub use cadastre_model::{Compatibility, Direction, Enforcement, SchemaType};
pub use client::RegistryClient;
pub use error::Error;
pub use http::http_client;
pub use imports::ResolvedSchema;
pub use review::{Breach, Problem, Review, Witness};
pub use types::{
    Change, ChangePage, DiffKey, NewSchema, Reference, Registered, SchemaVersion, SubjectSummary,
    VersionKey,
};
