//! Assets, their attributes and fields, the audit log, stored lineage and search.

mod asset;
mod attribute;
mod audit;
mod catalog;
mod change;
mod edges;
mod edit;
mod error;
mod filter;
mod intake;
mod lineage;
mod outline;
mod page;
mod runs;
mod search;
mod tables;

pub use asset::{Asset, Cursor, Lookup};
pub use attribute::{Attribute, Attributes};
pub use audit::AuditEntry;
pub use catalog::{Catalog, Settings};
pub use edit::Edit;
pub use error::CatalogError;
pub use filter::Filter;
pub use intake::{Outcome, PendingOutline, Report, SubjectState};
pub use outline::AssetOutline;
pub use page::Page;
pub use runs::RunCursor;
pub use search::{Facet, SearchResults, SearchText};
