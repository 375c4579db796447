//! One module a source: it reads the source and yields what it saw. None touches the store.

pub mod event_file;
pub mod postgres;

use cadastre_model::{Observation, Source};

/// What one pass over a source found.
#[derive(Debug)]
pub struct Crawl {
    pub source: Source,
    /// Each dataset before those defined from it, and listings last.
    pub observations: Vec<Observation>,
    pub unreadable: Vec<Unreadable>,
}

/// A part of a source that could not be read. The rest of the crawl goes on without it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    pub name: String,
    pub reason: String,
}

/// The source could not be read at all. The message holds no credentials.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CrawlError(String);

impl CrawlError {
    fn new(reason: impl ToString) -> Self {
        Self(cadastre_model::redact::text(&reason.to_string()).into_owned())
    }
}
