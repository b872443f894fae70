//! Safety copies of pinned sessions that their agent would sweep away.
//!
//! A copy is a delete that is prepared and never applied, so restoring it takes the usual road.
//! It is replaced only by one that holds all of it; otherwise it stays, as a fuller copy.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Planner, about};
use crate::disk;
use crate::journal::{Remains, SafetyCopy, Texts, Trashed};
use crate::session::{Action, Change, Depth, Key, Result, Session};
use crate::store::{Reader, Request, Saved, Store, Writer};

const LARGE_BYTES: u64 = 5_000_000;
/// How much is filed in one write to the journal.
const BATCH_COPIES: usize = 200;
const BATCH_BYTES: usize = 4 * 1024 * 1024;

/// Each session's copies, newest first.
type Copies<'a> = HashMap<&'a Key, Vec<&'a Trashed>>;

impl Planner<'_> {
    /// Brings the copies of these sessions up to date. Returns a warning for each that failed, and
    /// for each session of which a fuller copy is kept.
    pub fn keep(&self, sessions: &[Arc<Session>]) -> Result<Vec<String>> {
        let mut warnings = self.update_copies(sessions)?;
        let pinned: HashSet<&Key> = sessions.iter().map(|session| &session.key).collect();
        let mut fuller = self.journal.with_fuller_copies()?;
        fuller.retain(|key| pinned.contains(key));
        warnings.extend(fuller.iter().map(|key| {
            format!(
                "the pinned session {key} has lost part of its history; the fuller copy is kept: `librarian trash restore {key}` brings it back, and `librarian trash empty {key}` forgets it"
            )
        }));
        Ok(warnings)
    }

    fn update_copies(&self, sessions: &[Arc<Session>]) -> Result<Vec<String>> {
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
            return self.update_copies(sessions);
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
        let transcript = reader.transcript_taken(session, Depth::Everything)?;
        let (mut replaces, mut fuller) = (Vec::new(), Vec::new());
        let (saved, texts) = (Saved { record, folder: path }, Texts::of(&transcript));
        for &old in earlier {
            // An agent that rewrites the file saves some bytes on a shorter title.
            let slack = old.session.title.as_ref().map_or(0, |title| title.len() as u64);
            let size = old.session.measure.as_ref().map(|measure| measure.bytes);
            let holds_all = size.is_some_and(|size| size <= transcript.bytes + slack)
                && self.holds_files(writer, &saved, old)?
                && self.journal.is_held(old, session, &texts)?;
            match holds_all {
                true => replaces.push(old),
                false => fuller.push(old),
            }
        }
        let (record, remains) = (saved.record, Remains::of(reader, session, &transcript)?);
        Ok(SafetyCopy { change, folder: folder.into(), record, remains, replaces, fuller })
    }

    /// Whether a new copy has each side file of an old one, whole. If that cannot be told, it has not.
    fn holds_files(&self, writer: &dyn Writer, new: &Saved, old: &Trashed) -> Result<bool> {
        let now = writer.sharing(new)?;
        let Some(old) = self.journal.saved(&old.step, false)? else { return Ok(false) };
        let Ok(then) = writer.sharing(&old) else { return Ok(false) };
        let has: HashSet<&String> = now.has.iter().collect();
        let mut files = HashMap::<_, Vec<_>>::new();
        now.growing.iter().for_each(|(name, file)| files.entry(name).or_default().push(file));
        let is_whole = |(name, start): &(String, PathBuf)| {
            files.get(name).into_iter().flatten().any(|file| {
                disk::starts_with(&new.folder.join(file), &old.folder.join(start)).unwrap_or(false)
            })
        };
        Ok(then.has.iter().all(|name| has.contains(name)) && then.growing.iter().all(is_whole))
    }
}
