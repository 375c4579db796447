//! One module a source: it reads the source and yields what it saw. None touches the store.

mod clickhouse;
mod crawl;
mod dbt;
mod dependencies;
pub mod event_file;
mod http;
mod kafka;
mod lake;
mod location;
mod mysql;
mod openapi;
pub mod postgres;
mod relational;
mod sqlite;
mod superset;
mod tables;
mod target;

pub use crawl::{Crawl, CrawlError};
pub use location::Found;
pub use target::{Settings, Target};
