//! Proves that a spare copy is spare: that something else holds all that was said and done in it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{CopyKind, Library, Trashed, locked};
use crate::journal::{self, StepId, Texts};
use crate::search::View;
use crate::session::{Depth, Fingerprint, Key, Result, Session, SessionId};

/// Spare copies, each with the state of the session that was found to hold all of it.
pub(super) type Proven = HashSet<(StepId, Fingerprint)>;

/// The keys of all that a copy holds. Its segments and parts may once have been sessions too.
pub(super) fn keys_held(session: &Session) -> impl Iterator<Item = Key> {
    let key = |id: &SessionId| Key { store: session.key.store.clone(), id: id.clone() };
    session.ids_with_parts().map(key).chain([session.key.clone()])
}

impl Library {
    /// Compares each spare copy with the next later copy that the trash lists, or else with its
    /// session in the store. `copies` has the newest first.
    pub(super) fn not_really_spare(&self, copies: &[Trashed]) -> Result<Vec<StepId>> {
        let (list, unsettled) = (self.view()?, self.journal.unsettled()?);
        let (mut later, mut fuller) = (HashMap::new(), Vec::new());
        for Trashed { kind, stored: copy, .. } in copies {
            let key = &copy.session.key;
            match kind {
                // Such a session may be half moved, and none of its copies can be emptied.
                _ if unsettled.contains_key(key) => {}
                CopyKind::Deleted | CopyKind::Swept => {
                    later.extend(keys_held(&copy.session).map(|key| (key, copy)));
                }
                CopyKind::Fuller | CopyKind::Unverified => {}
                CopyKind::Spare => {
                    let is_held = match later.get(key) {
                        Some(later) => self.journal.is_held_by_copy(copy, later)?,
                        None => self.is_held_by_store(copy, &list)?,
                    };
                    fuller.extend((!is_held).then_some(copy.step.id));
                }
            }
        }
        Ok(fuller)
    }

    /// Whether the store still has all that the copy holds. False if that cannot be told.
    fn is_held_by_store(&self, copy: &journal::Trashed, list: &View) -> Result<bool> {
        let Key { store, id } = &copy.session.key;
        let has_segment =
            |now: &&Arc<Session>| now.key.store == *store && now.ids().any(|own| own == id);
        let listed = list.get(&copy.session.key).map(|(now, _)| now);
        let Some(now) = listed.or_else(|| list.sessions.iter().find(has_segment)) else {
            return Ok(false);
        };
        // A session's stamp says nothing of the parts that are deleted with it.
        let (state, is_single) = ((copy.step.id, now.stamp), copy.session.parts.is_empty());
        if is_single && (now.stamp == copy.session.stamp || locked(&self.spares).contains(&state)) {
            return Ok(true);
        }
        let read = self.store(store)?.reader();
        let read = read.and_then(|mut reader| reader.transcript_taken(now, Depth::Everything));
        let Ok(transcript) = read else { return Ok(false) };
        let is_held = self.journal.is_held(copy, now, &Texts::of(&transcript))?;
        locked(&self.spares).extend(is_held.then_some(state));
        Ok(is_held)
    }
}
