//! Lets work on a blocking thread stop once its caller has hung up. Dropping a future does not stop it.

use std::sync::{Arc, Weak};

/// The future that waits for the work holds this.
pub(crate) struct Waiting(#[expect(dead_code, reason = "only its life counts")] Arc<()>);

/// The work holds this.
#[derive(Clone)]
pub(crate) struct Caller(Weak<()>);

pub(crate) fn watch() -> (Waiting, Caller) {
    let life = Arc::new(());
    let caller = Caller(Arc::downgrade(&life));
    (Waiting(life), caller)
}

impl Caller {
    pub fn is_waiting(&self) -> bool {
        self.0.strong_count() > 0
    }
}
