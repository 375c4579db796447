//! The one way in for what machines report: a bounded queue, then the catalog and the registry.

mod commit;
mod error;
mod pipeline;
mod queue;
mod subjects;

pub use error::IngestError;
pub use pipeline::{Ingest, Taken};
pub use queue::Ticket;
pub use subjects::{Poller, await_mirror, latest_sources, mirror_registry};
