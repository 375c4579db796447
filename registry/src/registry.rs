use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use cadastre_store::Store;
use sea_orm::DatabaseConnection;
use tokio::sync::{Mutex, MutexGuard};

use crate::{RegistryError, Subject, error::Result};

const LANES: usize = 64;

/// The registry's service. Every call checks its caller's rights, whatever route it came by.
#[derive(Clone)]
pub struct Registry {
    pub(crate) store: Store,
    lanes: Arc<Lanes>,
}

struct Lanes {
    locks: [Mutex<()>; LANES],
    hasher: RandomState,
}

impl Registry {
    pub fn new(store: Store) -> Self {
        let lanes =
            Lanes { locks: std::array::from_fn(|_| Mutex::new(())), hasher: RandomState::new() };
        Self { store, lanes: Arc::new(lanes) }
    }

    pub(crate) fn db(&self) -> &DatabaseConnection {
        self.store.reader()
    }

    /// Lines up this process's registrations to one subject, which would otherwise each redo
    /// their check for every rival. Only the store's lock makes them correct.
    pub(crate) async fn lane(&self, subject: &Subject) -> MutexGuard<'_, ()> {
        self.lanes.locks[self.lanes.hasher.hash_one(subject) as usize % LANES].lock().await
    }
}

/// Runs parsing or comparing off the async threads.
pub(crate) async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| RegistryError::Internal(error.to_string()))?
}
