//! Subjects, versions, ids and settings, and the Confluent REST API over them.

mod candidate;
mod change;
mod compatibility;
mod content;
mod delete;
mod error;
mod feed;
mod list;
mod read;
mod references;
mod register;
mod registry;
mod rest;
mod settings;
mod subject;
mod tables;
mod version;

pub use candidate::Proposal;
pub use content::{Content, Metadata, Reference};
pub use error::RegistryError;
pub use registry::Registry;
pub use rest::router;
pub use subject::Subject;
pub use version::{Selector, Version};
