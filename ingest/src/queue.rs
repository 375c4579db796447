use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::IngestError;

/// How many bytes of requests may wait at once, however few the requests.
const MAX_WAITING_BYTES: usize = 128 * 1024 * 1024;

pub(crate) struct Queue {
    places: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// A place in the queue, given up when dropped.
pub struct Ticket {
    _place: OwnedSemaphorePermit,
    _bytes: OwnedSemaphorePermit,
}

impl Queue {
    pub fn new(places: usize) -> Self {
        let places = places.min(Semaphore::MAX_PERMITS);
        Self {
            places: Arc::new(Semaphore::new(places)),
            bytes: Arc::new(Semaphore::new(MAX_WAITING_BYTES)),
        }
    }

    /// Refuses at once instead of waiting, so that senders back off while their time-outs hold.
    pub fn admit(&self, bytes: usize) -> Result<Ticket, IngestError> {
        let place = Arc::clone(&self.places).try_acquire_owned().ok();
        let room = u32::try_from(bytes)
            .ok()
            .and_then(|bytes| Arc::clone(&self.bytes).try_acquire_many_owned(bytes).ok());
        let (_place, _bytes) = place.zip(room).ok_or(IngestError::Overloaded)?;
        Ok(Ticket { _place, _bytes })
    }
}
