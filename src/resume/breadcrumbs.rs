//! Which session last ran in each terminal: our own record, and those that agents keep.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Terminal;
use crate::disk;
use crate::session::{Environment, Error, Key, Order, Result, Session, Time};
use crate::store::resuming::{BREADCRUMB_LIFE, write_breadcrumb};
use crate::store::{Access, Store};

pub struct Breadcrumbs {
    folder: PathBuf,
    now: Time,
}

#[derive(Serialize, Deserialize)]
struct Breadcrumb {
    key: Key,
    pane: Option<String>,
    time: Time,
}

impl Breadcrumbs {
    pub fn new(environment: &Environment) -> Self {
        Self { folder: environment.data.join("terminals"), now: environment.now() }
    }

    /// Tries both records, whichever fails.
    pub fn leave(&self, terminal: &Terminal, store: &dyn Store, session: &Session) -> Result<()> {
        let ours =
            Breadcrumb { key: session.key.clone(), pane: terminal.pane.clone(), time: self.now };
        let ours = serde_json::to_string(&ours)
            .map_err(|cause| Error::failed(cause.to_string()))
            .and_then(|json| write_breadcrumb(&self.folder, &terminal.id, &json, self.now));
        if store.access() == Access::Current {
            store.leave_breadcrumb(&terminal.id, session)?;
        }
        ours
    }

    /// The session and time of the newest usable record. `find` takes the id of any segment.
    pub fn follow<'a, S: AsRef<Session>>(
        &self,
        terminal: &Terminal,
        stores: impl Iterator<Item = &'a dyn Store>,
        find: impl Fn(&Key) -> Option<S>,
    ) -> Option<(S, Time)> {
        let ours: Option<Breadcrumb> = disk::read_text(&self.folder.join(&terminal.id))
            .and_then(|json| serde_json::from_str(&json).ok());
        let theirs = stores.filter_map(|store| {
            let (id, time) = store.breadcrumb(&terminal.id)?;
            Some((Key { store: store.id().clone(), id }, time))
        });
        let mut records: Vec<_> = theirs.collect();
        records.extend(ours.as_ref().map(|ours| (ours.key.clone(), ours.time)));
        records.retain(|(_, time)| self.now.since(*time) <= BREADCRUMB_LIFE);
        // An older one was left by another terminal that had this device.
        records.retain(|(_, time)| terminal.opened.is_none_or(|opened| *time >= opened));
        records.order_by_key(|(_, time)| Reverse(*time));
        // An agent's record has no pane in it, so it is judged by ours.
        let foreign = ours.filter(|ours| ours.pane != terminal.pane);
        records.into_iter().find_map(|(key, time)| {
            let is_ours_to_take = |session: &S| {
                (foreign.as_ref())
                    .is_none_or(|other| time > other.time && session.as_ref().key != other.key)
            };
            Some((find(&key).filter(is_ours_to_take)?, time))
        })
    }
}
