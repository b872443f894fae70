//! Safety copies of pinned sessions that their agent would sweep away.
//!
//! A copy is a delete that is prepared and never applied, so restoring it takes the usual road.
//! It is replaced only by one that holds all of it; otherwise it stays, as a fuller copy.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{Planner, about};
use crate::disk;
use crate::journal::{Remains, SafetyCopy, Texts, Trashed};
use crate::session::{Action, Change, Depth, Error, Key, Result, Session, Transcript};
use crate::store::{Reader, Request, Store, Writer};

const LARGE_BYTES: u64 = 5_000_000;
/// How much is filed in one write to the journal.
const BATCH_COPIES: usize = 200;
const BATCH_BYTES: usize = 4 * 1024 * 1024;

/// Each session's copies, newest first.
type Copies<'a> = HashMap<&'a Key, Vec<&'a Trashed>>;

impl Planner<'_> {
    /// Brings the copies of these sessions up to date. Returns a warning for each that failed, and
    /// for each session that has lost something since its last copy.
    pub fn keep(&self, sessions: &[Arc<Session>]) -> Result<Vec<String>> {
        let generation = self.journal.generation()?;
        let copies = self.journal.safety_copies()?;
        let mut kept = Copies::new();
        copies.iter().for_each(|copy| kept.entry(&copy.session.key).or_default().push(copy));
        // A large session in use is far from any sweep, and too costly to copy after each message.
        let can_wait = |session: &Session| {
            session.is_live(self.environment.now())
                && session.measure.as_ref().is_some_and(|measure| measure.bytes > LARGE_BYTES)
        };
        let is_stale = |session: &&Session| {
            let newest = kept.get(&session.key).and_then(|copies| copies.first());
            newest.is_none_or(|copy| copy.session.stamp != session.stamp && !can_wait(session))
        };
        let stale: Vec<&Session> = sessions.iter().map(|it| &**it).filter(is_stale).collect();
        if stale.is_empty() {
            return Ok(Vec::new());
        }
        // A commit under way may be deleting one of them, and the next look will do as well.
        let Some(alone) = disk::try_lock(&self.journal.lock_path())? else { return Ok(Vec::new()) };
        if self.journal.generation()? != generation {
            drop(alone);
            return self.keep(sessions);
        }
        let mut warnings = Vec::new();
        for store in self.stores {
            let own = stale.iter().copied().filter(|session| session.key.store == *store.id());
            let mut waiting = own.peekable();
            while waiting.peek().is_some() {
                if let Err(error) = self.keep_batch(&**store, &mut waiting, &kept, &mut warnings) {
                    warnings.push(format!("cannot keep safety copies of {}: {error}", store.id()));
                    break;
                }
            }
        }
        Ok(warnings)
    }

    fn keep_batch<'s>(
        &self,
        store: &dyn Store,
        waiting: &mut impl Iterator<Item = &'s Session>,
        kept: &Copies<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let opened = store.writer().and_then(|writer| Ok((writer, store.reader()?)));
        let (mut writer, mut reader) = opened.map_err(|error| about(store, error))?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for session in waiting.take(BATCH_COPIES) {
            let folder = self.journal.new_folder()?;
            let earlier = kept.get(&session.key).map_or(&[][..], Vec::as_slice);
            match self.copy(&mut *writer, &mut *reader, session, &folder, earlier) {
                Ok(copy) => {
                    bytes += copy.record.body.len() + copy.remains.bytes();
                    batch.push(copy);
                }
                Err(error) => {
                    let error = about(store, error);
                    warnings.push(format!("cannot keep a safety copy of {}: {error}", session.key));
                    // Emptying the trash takes any folder that is left over.
                    let _ = self.journal.remove_folders([&folder]);
                }
            }
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        if batch.is_empty() {
            return Ok(());
        }
        disk::fail_point("safety-copied");
        // After a failed write it is not known whether the journal has them, so the files stay.
        let replaced = self.journal.keep(&batch)?;
        let has_lost = |copy: &&SafetyCopy<'_>| copy.fuller.iter().any(|old| !old.is_fuller);
        warnings.extend(batch.iter().filter(has_lost).map(|SafetyCopy { change, .. }| {
            format!(
                "the pinned session {} has lost part of its history; the fuller copy is kept, and `librarian trash` lists it",
                change.key
            )
        }));
        self.journal.remove_folders(&replaced)
    }

    fn copy<'a>(
        &self,
        writer: &mut dyn Writer,
        reader: &mut dyn Reader,
        session: &Session,
        folder: &str,
        earlier: &[&'a Trashed],
    ) -> Result<SafetyCopy<'a>> {
        let (change, path) = (Change::new(session, Action::Delete), self.journal.folder(folder));
        let request = Request { change: &change, session: Some(session), reverts: None };
        let record = writer.prepare(&request, &path)?;
        // Read after the copy is made, so that a session cut in between does not pass for whole.
        let transcript = reader.transcript(session, Depth::Everything)?;
        let (mut replaces, mut fuller) = (Vec::new(), Vec::new());
        for &old in earlier {
            match self.holds_all(session, &transcript, &path, old)? {
                true => replaces.push(old),
                false => fuller.push(old),
            }
        }
        let remains = Remains::of(session, &transcript)?;
        Ok(SafetyCopy { change, folder: folder.into(), record, remains, replaces, fuller })
    }

    /// Whether a new copy, whose files are in `folder`, holds all of an old one. If that cannot be
    /// told, it does not.
    fn holds_all(
        &self,
        session: &Session,
        transcript: &Transcript,
        folder: &Path,
        old: &Trashed,
    ) -> Result<bool> {
        // An agent that rewrites the file saves some bytes on a shorter title.
        let slack = old.session.title.as_ref().map_or(0, |title| title.len() as u64);
        let size = old.session.measure.as_ref().map(|measure| measure.bytes);
        if size.is_none_or(|size| transcript.bytes + slack < size)
            || !old.session.sub_agents.iter().all(|id| session.sub_agents.contains(id))
        {
            return Ok(false);
        }
        // A restore adds files of its own to the copy's folder.
        if !old.was_used && files_in(folder)? < files_in(&self.journal.folder(&old.step.folder))? {
            return Ok(false);
        }
        let texts = Texts::of(transcript);
        Ok(match self.journal.trashed_texts(old.step.id)? {
            Some(earlier) => texts.include(&earlier),
            None => {
                self.journal.trashed_words(old.step.id)?.is_some_and(|it| texts.include_words(&it))
            }
        })
    }
}

fn files_in(folder: &Path) -> Result<usize> {
    match folder.read_dir() {
        Ok(entries) => Ok(entries.count()),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(0),
        Err(cause) => Err(Error::file("read", folder, &cause)),
    }
}
