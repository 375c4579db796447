//! Cadastre's tables, the same on SQLite and PostgreSQL.
//!
//! A released migration never changes; a new format is a new migration. There is no way down.

mod ddl;
mod m0001_foundation;

pub use sea_orm_migration::MigratorTrait;
use sea_orm_migration::prelude::*;

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m0001_foundation::Migration)]
    }
}
