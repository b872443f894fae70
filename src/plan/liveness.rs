//! Whether a session is in use, as far as can be told before it is deleted or passed over.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Planner;
use crate::session::{Liveness, Result, Session, StoreId, Window};
use crate::store;

/// Each store's windows. The process table is read only once a session of it is asked about.
#[derive(Default)]
pub struct Windows(Mutex<HashMap<StoreId, Result<Vec<Window>>>>);

impl Windows {
    /// Makes the next question look again.
    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }
}

impl Planner<'_> {
    pub(super) fn liveness(&self, session: &Session) -> Liveness {
        let listed = session.liveness(self.environment.now());
        if let Liveness::Firm(_) = listed {
            return listed;
        }
        let (id, mut stores) = (&session.key.store, self.windows.0.lock());
        let agent = store::title_of(id);
        match stores.entry(id.clone()).or_insert_with(|| self.store(id)?.windows()) {
            Ok(windows) => match windows.iter().find(|window| window.could_hold(session)) {
                Some(Window { pid, .. }) => {
                    Liveness::Guess(format!("perhaps open in {agent}, process {pid}"))
                }
                None => listed,
            },
            Err(error) => Liveness::Guess(format!("perhaps open in {agent}; {}", error.message)),
        }
    }
}
