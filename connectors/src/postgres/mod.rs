//! PostgreSQL: tables, views and materialized views, read from `pg_catalog`.
//!
//! `information_schema` omits materialized views, and hides keys and view dependencies from an
//! account that can only read.

mod catalog;
pub mod hook;
mod observe;

use cadastre_model::Listing;
use sqlx::{ConnectOptions, PgConnection, postgres::PgConnectOptions};

use crate::{Crawl, CrawlError, Target, tables::prefix_of, target::address};

/// Reads the database that the URL names, or every database if it names none.
pub(crate) async fn crawl(target: &Target) -> Result<Crawl, CrawlError> {
    let options = options(target)?;
    let namespace = &target.namespace(format!("postgres://{}", server(&options)));
    let mut crawl = Crawl::new("postgres");
    if let Some(database) = options.get_database() {
        observe::database(database, namespace, read(target, &options).await?, &mut crawl);
        return Ok(crawl);
    }
    let mut connection = connect(target, &options.clone().database("postgres")).await?;
    let databases = target.patiently(catalog::databases(&mut connection)).await?;
    for (database, _) in databases.iter().filter(|(_, is_open)| *is_open) {
        match read(target, &options.clone().database(database)).await {
            Ok(found) => observe::database(database, namespace, found, &mut crawl),
            Err(error) => crawl.unreadable(database, error),
        }
    }
    // What is in none of these was in a database that has been dropped.
    let except = databases.iter().map(|(name, _)| prefix_of(name)).collect();
    crawl.listings.push(Listing { except, ..Listing::new(namespace, "") });
    Ok(crawl)
}

fn options(target: &Target) -> Result<PgConnectOptions, CrawlError> {
    let options: PgConnectOptions = target.location().parse()?;
    let options = options.application_name("cadastre-crawler").disable_statement_logging();
    Ok(target.option("password").into_iter().fold(options, PgConnectOptions::password))
}

fn server(options: &PgConnectOptions) -> String {
    address(options.get_host(), options.get_port())
}

async fn connect(target: &Target, options: &PgConnectOptions) -> Result<PgConnection, CrawlError> {
    target.connect(&server(options), options.connect()).await
}

async fn read(
    target: &Target,
    options: &PgConnectOptions,
) -> Result<catalog::Snapshot, CrawlError> {
    catalog::snapshot(target, &mut connect(target, options).await?).await
}
