//! Safety copies of pinned sessions that their agent would sweep away.
//!
//! A copy is a delete that is prepared and never applied, so restoring it takes the usual road.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Planner, about};
use crate::disk;
use crate::journal::Remains;
use crate::session::{Action, Change, Depth, Key, Result, Session, Stamp};
use crate::store::Request;

const LARGE_BYTES: u64 = 5_000_000;

impl Planner<'_> {
    /// Brings the copies of these sessions up to date, and returns a warning for each that failed.
    pub fn keep(&self, sessions: &[&Arc<Session>]) -> Result<Vec<String>> {
        let copies = self.journal.safety_copies()?;
        let kept: HashMap<&Key, Stamp> =
            copies.iter().map(|copy| (&copy.session.key, copy.session.stamp)).collect();
        // A large session in use is far from any sweep, and too costly to copy after each message.
        let can_wait = |session: &Session| {
            session.is_live(self.environment.now())
                && session.measure.as_ref().is_some_and(|measure| measure.bytes > LARGE_BYTES)
        };
        let is_stale = |session: &&&Arc<Session>| {
            kept.get(&session.key).is_none_or(|&stamp| stamp != session.stamp && !can_wait(session))
        };
        let stale: Vec<_> = sessions.iter().filter(is_stale).collect();
        // A commit under way may be deleting one of them, and the next look will do as well.
        let Some(_alone) = (!stale.is_empty())
            .then(|| disk::try_lock(&self.journal.lock_path()))
            .transpose()?
            .flatten()
        else {
            return Ok(Vec::new());
        };
        let failure = |session: &&Arc<Session>| {
            Some(format!(
                "cannot keep a safety copy of {}: {}",
                session.key,
                self.copy(session).err()?
            ))
        };
        Ok(stale.into_iter().filter_map(failure).collect())
    }

    fn copy(&self, session: &Session) -> Result<()> {
        let store = self.store(&session.key.store)?;
        let (change, folder) = (Change::new(session, Action::Delete), self.journal.new_folder()?);
        let request = Request { change: &change, session: Some(session), reverts: None };
        let prepare = || {
            let record = store.writer()?.prepare(&request, &self.journal.folder(&folder))?;
            Ok((record, Remains::of(session, &store.reader()?.transcript(session, Depth::Said)?)?))
        };
        let kept = prepare().map_err(|error| about(store, error));
        let kept = kept
            .and_then(|(record, remains)| self.journal.keep(&change, &folder, &record, &remains));
        kept.inspect_err(|_| drop(disk::remove(&self.journal.folder(&folder))))
    }
}
