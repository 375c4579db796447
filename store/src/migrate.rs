use std::time::Duration;

use cadastre_migrations::{Migrator, MigratorTrait};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use crate::{StoreError, write};

/// The PostgreSQL advisory lock under which migrations run: "cadastre" in ASCII.
const MIGRATION_LOCK: i64 = 0x6361_6461_7374_7265;

/// Brings the store up to this release's format. Several processes may do so at once.
pub(crate) async fn run(db: &DatabaseConnection) -> Result<(), StoreError> {
    let applied = applied(db).await?;
    let known: Vec<_> = Migrator::migrations().iter().map(|step| step.name().to_owned()).collect();
    if let Some(unknown) = applied.iter().find(|name| !known.contains(name)) {
        return Err(StoreError::NewerRelease(unknown.clone()));
    }
    let backend = db.get_database_backend();
    if backend == DbBackend::Sqlite {
        use_write_ahead_log(db).await?;
    }
    if applied.len() == known.len() {
        return Ok(());
    }
    let transaction = write::begin_exclusive(db).await?;
    if backend == DbBackend::Postgres {
        let lock = format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK})");
        transaction.execute_unprepared(&lock).await?;
    }
    Migrator::up(&transaction, None).await?;
    Ok(transaction.commit().await?)
}

/// The names of the migrations that the store has had. Writes nothing.
async fn applied(db: &DatabaseConnection) -> Result<Vec<String>, StoreError> {
    let backend = db.get_database_backend();
    let has_table = if backend == DbBackend::Postgres {
        "SELECT 1 WHERE to_regclass('seaql_migrations') IS NOT NULL"
    } else {
        "SELECT 1 FROM sqlite_schema WHERE name = 'seaql_migrations'"
    };
    if db.query_one_raw(Statement::from_string(backend, has_table)).await?.is_none() {
        return Ok(Vec::new());
    }
    let versions = Statement::from_string(backend, "SELECT version FROM seaql_migrations");
    let rows = db.query_all_raw(versions).await?;
    Ok(rows.iter().map(|row| row.try_get_by_index(0)).collect::<Result<_, _>>()?)
}

/// Changing the journal mode ignores the busy time-out, so two new processes must take turns.
async fn use_write_ahead_log(db: &DatabaseConnection) -> Result<(), StoreError> {
    let mut tries_left = 100;
    loop {
        match db.execute_unprepared("PRAGMA journal_mode = WAL").await.map_err(StoreError::from) {
            Err(error) if error.is_transient() && tries_left > 0 => tries_left -= 1,
            outcome => return outcome.map(drop),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
