//! PostgreSQL: tables, views and materialized views, read from `pg_catalog`.
//!
//! `information_schema` omits materialized views, and hides keys and view dependencies from an
//! account that can only read.

mod catalog;
mod observe;

use std::time::Duration;

use sqlx::{ConnectOptions, PgConnection, postgres::PgConnectOptions};

use crate::{Crawl, CrawlError, Unreadable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// Reads the database that `url` names, or every database if it names none.
pub async fn crawl(url: &str, namespace: Option<&str>) -> Result<Crawl, CrawlError> {
    let options: PgConnectOptions = url.parse().map_err(CrawlError::new)?;
    let options = options.application_name("cadastre-crawler").disable_statement_logging();
    let host = match options.get_host() {
        socket if socket.starts_with('/') => "localhost".to_owned(),
        ipv6 if ipv6.contains(':') && !ipv6.starts_with('[') => format!("[{ipv6}]"),
        host => host.to_owned(),
    };
    let address = format!("postgres://{host}:{}", options.get_port());
    let namespace = namespace.unwrap_or(&address);
    let source = "postgres".parse().map_err(CrawlError::new)?;
    let mut crawl = Crawl { source, observations: Vec::new(), unreadable: Vec::new() };

    if let Some(database) = options.get_database() {
        observe::database(database, namespace, &read(&options).await?, &mut crawl);
        return Ok(crawl);
    }
    let mut connection = connect(&options.clone().database("postgres")).await?;
    for database in catalog::databases(&mut connection).await.map_err(CrawlError::new)? {
        match read(&options.clone().database(&database)).await {
            Ok(found) => observe::database(&database, namespace, &found, &mut crawl),
            Err(error) => {
                crawl.unreadable.push(Unreadable { name: database, reason: error.to_string() })
            }
        }
    }
    Ok(crawl)
}

async fn connect(options: &PgConnectOptions) -> Result<PgConnection, CrawlError> {
    let server = format!("{}:{}", options.get_host(), options.get_port());
    match tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await {
        Ok(connected) => connected
            .map_err(|error| CrawlError::new(format!("cannot connect to {server}: {error}"))),
        Err(_) => Err(CrawlError::new(format!("{server} did not answer in {CONNECT_TIMEOUT:?}"))),
    }
}

async fn read(options: &PgConnectOptions) -> Result<catalog::Snapshot, CrawlError> {
    let mut connection = connect(options).await?;
    let snapshot = tokio::time::timeout(READ_TIMEOUT, catalog::snapshot(&mut connection)).await;
    snapshot.map_err(|_| CrawlError::new("the server stopped answering"))?.map_err(CrawlError::new)
}
