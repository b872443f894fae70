//! How slow work tells how far it is, and hears that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

type Listener = dyn Fn(&str, usize, usize) + Send + Sync;

/// Clones share one listener and one cancellation.
#[derive(Clone, Default)]
pub struct Progress {
    listener: Option<Arc<Listener>>,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// `listener` hears what is being done, how much of it is done, and the total.
    pub fn new(listener: impl Fn(&str, usize, usize) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), cancelled: Arc::default() }
    }

    /// For a part of the work that is cancelled with the whole, and counted by the caller.
    pub fn unheard(&self) -> Self {
        Self { listener: None, cancelled: self.cancelled.clone() }
    }

    pub fn report(&self, doing: &str, done: usize, total: usize) {
        if let Some(listener) = &self.listener {
            listener(doing, done, total);
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}
