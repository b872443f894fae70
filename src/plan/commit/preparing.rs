//! Makes the record of one row, from which its store applies it and an undo takes it back.

use std::cell::LazyCell;

use super::Run;
use crate::journal::{Backend, TrashEntry};
use crate::plan::review::backend_for;
use crate::plan::vaulted::backend_for_vaulted;
use crate::session::{Action, Depth, Result, Session, Transcript, secrets};
use crate::store::{Reader, Refusal, Request, Saved, Store, Writer};

/// A change on its way into the journal.
pub(super) struct Prepared {
    pub at: usize,
    pub folder: String,
    pub saved: Option<Saved>,
    pub trash_entry: Option<TrashEntry>,
}

type Opened<'a> = Result<Box<dyn Reader + 'a>>;

fn opened<'r, 'a>(reader: &'r mut Opened<'a>) -> Result<&'r mut Box<dyn Reader + 'a>> {
    reader.as_mut().map_err(|error| error.clone())
}

impl Run<'_> {
    /// Most changes need no reader.
    pub(super) fn prepare<'s>(
        &mut self,
        store: &dyn Store,
        writer: &mut dyn Writer,
        reader: &mut LazyCell<Opened<'s>, impl FnOnce() -> Opened<'s>>,
        at: usize,
    ) -> Result<Prepared> {
        let journal = self.planner.journal;
        let (item, change) = (&mut self.work.items[at], &mut self.work.rows[at].change);
        let source = item.source().cloned();
        let folder = match item.reverses.as_ref().filter(|_| source.is_none()) {
            Some(step) => step.folder.clone(),
            None => journal.new_folder()?,
        };
        // An earlier row of this commit may have brought it.
        let is_awaited = item.session.is_none() && !change.action.adds_session();
        if item.session.is_none() || change.action.adds_session() && item.stored().is_none() {
            item.session = opened(reader)?.session_in_reach(&change.key.id)?;
        }
        if is_awaited {
            let session = item.session.as_ref().ok_or(Refusal::Gone)?;
            item.backend = match session.vaulted {
                Some(_) => backend_for_vaulted(session, &change.action, true)?,
                None => backend_for(writer, item, Some(session))?,
            };
        } else if item.backend == Backend::Store && !change.action.adds_session() {
            // An earlier row may have renamed or moved them, and the store's own check then stands
            // for the dry run's. A staged delete follows only an unpin, and must take what was shown.
            let is_staged_delete = change.action == Action::Delete && item.reverses.is_none();
            let is_stale = |it: &&mut Session| !is_staged_delete && self.touched.contains(&it.key);
            for shown in item.session.iter_mut().chain(&mut item.others).filter(is_stale) {
                if let Some(now) = opened(reader)?.session(&shown.key.id, Some(shown))? {
                    *shown = now;
                }
            }
        }
        self.touched.insert(change.key.clone());
        let (path, mut saved, mut trash_entry) = (journal.folder(&folder), None, None);
        if item.backend == Backend::Store {
            let copy = source.map(|from| self.planner.unpack_for(store, change, &from, &path));
            let (asked, reverts) = match (copy.transpose()?, &item.reverses) {
                (Some(copy), _) => (Some(copy.change), Some(copy.saved)),
                (None, Some(step)) => (None, journal.saved(step, true)?),
                (None, None) => (None, None),
            };
            let change = asked.as_ref().unwrap_or(change);
            let request = Request { change, session: item.stored(), reverts: reverts.as_ref() };
            saved = Some(Saved { record: writer.prepare(&request, &path)?, folder: path });
        }
        if item.reverses.is_none() && change.action.is_redaction() {
            journal.save_secrets(&folder, secrets::values(change.action.secrets()))?;
        }
        let is_delete = change.action == Action::Delete;
        change.withdraws.clear();
        // What it has then lives on in the session that was there, or in a new one beside that.
        if let Some(from) = item.vault_restore().filter(|_| item.stored().is_some()) {
            change.withdraws.push(self.planner.vault.withdrawing(&change.key, from)?);
        }
        if let Some(session) =
            item.session.as_ref().filter(|_| is_delete || change.action.is_redaction())
        {
            let reader = opened(reader)?;
            // A redaction rarely needs it, and it may be very large.
            let mut transcript = None;
            for taken in [session].into_iter().chain(&item.others) {
                let vault = self.planner.vault;
                if transcript.is_none() && (is_delete || vault.needs_comparing(taken)?) {
                    transcript = Some(reader.transcript_taken(session, Depth::Everything)?);
                }
                change.withdraws.extend(
                    vault.held_by(taken, transcript.as_ref().unwrap_or(&Transcript::default()))?,
                );
            }
            let deleted = transcript.filter(|_| is_delete);
            trash_entry =
                deleted.map(|it| TrashEntry::of(reader.as_mut(), session, &it)).transpose()?;
        }
        Ok(Prepared { at, folder, saved, trash_entry })
    }
}
