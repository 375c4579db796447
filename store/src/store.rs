use std::{
    sync::{Arc, PoisonError, RwLock, Weak},
    time::Duration,
};

use cadastre_model::Revision;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr, EntityTrait, Select, prelude::Uuid};
use tokio::sync::{Mutex, watch};

use crate::{Database, Entry, Metrics, StoreError, migrate, tables::state};

const READ_CONNECTIONS: u32 = 8;
/// How often to look for what other processes have written.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A database that hangs is as much away as one that refuses.
const POLL_TIMEOUT: Duration = Duration::from_secs(5);

/// Hears of this process's own changes before their maker does, and so before any follower.
pub trait Observer: Send + Sync {
    /// It holds up every writer, so it must be quick.
    fn committed(&self, entries: &[Entry]);
}

/// A handle on the database. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    reader: DatabaseConnection,
    /// One connection: behind the revision counter, more writers would only queue.
    pub(crate) writer: DatabaseConnection,
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    database: Database,
    watcher: DatabaseConnection,
    id: Uuid,
    pub(crate) write_turn: Mutex<()>,
    pub(crate) head: watch::Sender<Revision>,
    pub(crate) observers: RwLock<Vec<Weak<dyn Observer>>>,
    reachable: watch::Sender<bool>,
    metrics: Metrics,
}

impl Shared {
    /// What this process has derived from one store is wrong for another that took its place.
    pub(crate) fn recognise(&self, state: state::Model) -> Result<state::Model, StoreError> {
        if state.store_id == self.id {
            return Ok(state);
        }
        Err(StoreError::Unavailable("it holds another store now; restart the server".into()))
    }

    pub(crate) fn advance(&self, revision: Revision) {
        self.head.send_if_modified(|head| {
            let moved = revision > *head;
            if moved {
                *head = revision;
                self.metrics.revision.set(revision.0);
            }
            moved
        });
    }
}

impl Store {
    /// Connects, and runs the migrations that the store lacks.
    pub async fn open(database: Database) -> Result<Self, StoreError> {
        database.probe().await?;
        let watcher = database.pool(1);
        migrate::run(&watcher).await?;
        let state = read_state(state::Entity::find(), &watcher).await?;
        let shared = Arc::new(Shared {
            database,
            watcher: watcher.clone(),
            id: state.store_id,
            write_turn: Mutex::default(),
            head: watch::Sender::default(),
            observers: RwLock::default(),
            reachable: watch::Sender::new(true),
            metrics: Metrics::default(),
        });
        shared.advance(state.revision);
        tokio::spawn(watch_other_writers(watcher, Arc::downgrade(&shared)));
        Ok(Self::connect(shared))
    }

    /// The same store through connections of its own, so that one plane cannot use up another's.
    #[must_use]
    pub fn with_own_connections(&self) -> Self {
        Self::connect(Arc::clone(&self.shared))
    }

    fn connect(shared: Arc<Shared>) -> Self {
        let counted = |mut pool: DatabaseConnection| {
            let statements = shared.metrics.statements.clone();
            pool.set_metric_callback(move |done| {
                statements.inc();
                // Without its values, which are users' text.
                tracing::trace!(sql = done.statement.sql, elapsed = ?done.elapsed, "ran a statement");
            });
            pool
        };
        let reader = counted(shared.database.pool(READ_CONNECTIONS));
        Self { reader, writer: counted(shared.database.writer()), shared }
    }

    pub fn reader(&self) -> &DatabaseConnection {
        &self.reader
    }

    /// For small queries on a timer, which would drown the count of statements that callers cause.
    pub fn poller(&self) -> &DatabaseConnection {
        &self.shared.watcher
    }

    /// Tells this store from every other, so that what was derived from one is not used for another.
    pub fn id(&self) -> Uuid {
        self.shared.id
    }

    /// The newest revision that this process knows of: all of its own writes, and others'
    /// after a short delay.
    pub fn head(&self) -> Revision {
        *self.shared.head.borrow()
    }

    /// The newest revision that any process has made.
    pub async fn fresh_head(&self) -> Result<Revision, StoreError> {
        self.shared.advance(read_state(state::Entity::find(), &self.reader).await?.revision);
        Ok(self.head())
    }

    pub fn observe(&self, observer: Weak<dyn Observer>) {
        self.shared.observers.write().unwrap_or_else(PoisonError::into_inner).push(observer);
    }

    /// Whether the database answered when it was last polled.
    pub fn is_reachable(&self) -> bool {
        *self.shared.reachable.borrow()
    }

    /// Gives up on a read as soon as the database is known to be away, where a pool would go on
    /// trying to connect.
    pub async fn while_reachable<T, E: From<StoreError>>(
        &self,
        read: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let mut reachable = self.shared.reachable.subscribe();
        tokio::select! {
            biased;
            _ = reachable.wait_for(|reachable| !reachable) => Err(StoreError::silent().into()),
            outcome = read => outcome,
        }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.shared.metrics
    }

    pub async fn close(&self) -> Result<(), StoreError> {
        self.reader.close_by_ref().await?;
        Ok(self.writer.close_by_ref().await?)
    }
}

pub(crate) async fn read_state(
    query: Select<state::Entity>,
    db: &impl ConnectionTrait,
) -> Result<state::Model, DbErr> {
    query.one(db).await?.ok_or_else(|| DbErr::RecordNotFound("the row of store_state".into()))
}

/// Runs until the last handle on the store is dropped.
async fn watch_other_writers(db: DatabaseConnection, shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let poll = tokio::time::timeout(POLL_TIMEOUT, read_state(state::Entity::find(), &db));
        let state = poll.await.map_err(|_| StoreError::silent()).and_then(|state| Ok(state?));
        let Some(shared) = shared.upgrade() else { return };
        let state = state.and_then(|state| shared.recognise(state));
        let was_reachable = shared.reachable.send_replace(state.is_ok());
        match state {
            Ok(state) => {
                if !was_reachable {
                    tracing::info!("the database is back");
                }
                shared.advance(state.revision);
            }
            Err(error) if was_reachable => tracing::warn!(%error, "lost the database"),
            Err(_) => {}
        }
    }
}
