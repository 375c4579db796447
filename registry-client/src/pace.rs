use std::{
    num::NonZeroU32,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Spaces requests evenly, with no bursts: hosted registries count them by the second.
pub(crate) struct Pace {
    gap: Duration,
    next: Mutex<Instant>,
    queue: tokio::sync::Mutex<()>,
}

impl Pace {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self {
            gap: Duration::from_secs(1) / per_second.get(),
            next: Mutex::new(Instant::now()),
            queue: Default::default(),
        }
    }

    /// Callers go in the order that they came. One who gives up has used no turn.
    pub async fn turn(&self) {
        let _first = self.queue.lock().await;
        loop {
            let due = *self.next();
            if due <= Instant::now() {
                break;
            }
            tokio::time::sleep_until(due).await;
        }
        self.pause(self.gap);
    }

    pub fn pause(&self, length: Duration) {
        let mut next = self.next();
        *next = (*next).max(Instant::now() + length.min(LONGEST_PAUSE));
    }

    fn next(&self) -> MutexGuard<'_, Instant> {
        self.next.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
