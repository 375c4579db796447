//! Subjects, versions, ids and settings, and the Confluent REST API over them.

mod breaches;
mod cache;
mod candidate;
mod change;
mod commit;
mod compatibility;
mod config;
mod configure;
mod content;
mod delete;
mod diff;
mod error;
mod feed;
mod list;
mod owners;
mod parsed;
mod proposal;
mod read;
mod references;
mod register;
mod registry;
mod rest;
mod settings;
mod subject;
mod tables;
mod validate;
mod verdict;
mod version;

pub use content::{Content, Metadata, Reference};
pub use diff::Span;
pub use error::RegistryError;
pub use proposal::Proposal;
pub use registry::Registry;
pub use rest::router;
pub use subject::Subject;
pub use version::{Selector, Version};
