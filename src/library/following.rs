//! Our marks are filed under a session's key, and must follow the session when that key changes.

use super::Library;
use crate::catalog::Extent;
use crate::journal::{Handover, Marks};
use crate::session::{Order, Result, SessionId, StoreId};
use crate::store;

impl Library {
    /// The store's listing must be up to date. Returns what the user should hear.
    pub(super) fn follow_marks(&self, store: &StoreId, extent: Extent) -> Result<Vec<String>> {
        // Whatever depends on marks that cannot be read says so itself.
        let Ok(marks) = self.marks(store) else { return Ok(Vec::new()) };
        let guessed = store::guessed_ids(&self.environment, store)?;
        let mut warnings = Vec::new();
        for id in &guessed {
            if marks.get(id).is_some_and(|mark| mark.is_chosen()) {
                warnings.extend(self.find_owner(store, id)?);
            }
        }
        store::accept_guesses(&self.environment, store, &guessed)?;
        // The top of an unchanged list is not made to load the whole listing.
        let has_chosen = marks.values().any(|mark| mark.is_chosen());
        if has_chosen && (extent == Extent::Whole || self.catalog.has_been_written()) {
            self.follow_segments(store, &marks)?;
        }
        Ok(warnings)
    }

    /// Gives the marks of an id that several sessions have come to share to each that may be the
    /// one that was marked. One that began afterwards cannot be.
    fn find_owner(&self, store: &StoreId, id: &SessionId) -> Result<Option<String>> {
        let listing = self.catalog.listing(store)?;
        let marked_at = self.journal.last_change(store, id)?;
        let sharers = listing.sessions.iter().filter(|session| session.id == *id);
        let (earlier, later): (Vec<_>, Vec<_>) =
            sharers.partition(|session| marked_at.is_none_or(|time| session.started_at <= time));
        let (owners, others) = if earlier.is_empty() { (later, earlier) } else { (earlier, later) };
        let heirs = owners.iter().map(|it| it.key.id.clone()).filter(|key| key != id).collect();
        let is_moved = others.iter().any(|session| session.key.id == *id);
        self.journal.hand_over(store, &[Handover { from: id.clone(), heirs, is_moved }], &[])?;
        Ok((owners.len() > 1).then(|| {
            format!(
                "{store}: several conversations have the id {id}, and it is not known which was pinned, tagged or archived, so each has those marks"
            )
        }))
    }

    /// A chain's key is its first segment, which its agent may sweep and a restore may bring back.
    fn follow_segments(&self, store: &StoreId, marks: &Marks) -> Result<()> {
        let (listing, known) = (self.catalog.listing(store)?, self.journal.marked_segments(store)?);
        let (mut handovers, mut segments) = (Vec::new(), Vec::new());
        for session in listing
            .sessions
            .iter()
            .filter(|session| !session.has_suffixed_key() && session.vaulted.is_none())
        {
            let (key, before) = (&session.key.id, handovers.len());
            let mut inherit = |from: &SessionId, is_moved| {
                handovers.push(Handover { from: from.clone(), heirs: vec![key.clone()], is_moved });
            };
            // Segments that it has lost keep their marks, which guard their copy in the trash.
            let old_keys = session.ids().filter_map(|id| known.get(id)).filter(|old| *old != key);
            old_keys.for_each(|old| inherit(old, false));
            let joined = session.ids().filter(|id| *id != key && marks.contains_key(*id));
            joined.for_each(|old| inherit(old, true));
            if handovers.len() > before || marks.contains_key(key) {
                let is_news = |id: &&SessionId| known.get(*id).map_or(*id != key, |old| old != key);
                segments.extend(session.ids().filter(is_news).map(|id| (id, key)));
            }
        }
        handovers.order_by_key(|handover| handover.is_moved);
        self.journal.hand_over(store, &handovers, &segments)
    }
}
