//! Turning search by meaning on and off, and embedding the library.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use parking_lot::Mutex;

use super::{Library, for_demo};
use crate::meaning::{Embedder, KeyHash, Meaning, Vectors, stamp_of};
pub use crate::meaning::{FILES, LICENCE, MODEL_NAME, Source, address};
use crate::session::{Key, Progress, Result, Session, format};
use crate::{disk, threads};

/// How long the screen embeds before it looks for newer sessions again.
const ROUND: Duration = Duration::from_secs(30);
/// A larger live session that cannot be read in parts is not embedded until it is idle, as all of it
/// would be read for each new message.
const MOST_LIVE_BYTES: u64 = 5_000_000;

/// How much of the library has been embedded.
pub struct Coverage {
    pub sessions: usize,
    /// Those with a vector for each passage that they now have.
    pub embedded: usize,
    pub bytes: u64,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (all, size) = (format::count(self.sessions, "session"), format::size(self.bytes));
        write!(f, "{} of {all} embedded, in {size}", self.embedded)
    }
}

/// The sessions that are still to be embedded, newest first.
struct Backlog {
    sessions: Vec<Arc<Session>>,
    /// Of the library.
    total: usize,
}

impl Library {
    /// The model, and the vectors that it has made.
    pub fn meaning(&self) -> &Meaning {
        &self.meaning
    }

    pub(super) fn has_model(&self) -> bool {
        self.meaning.is_on()
    }

    /// The demo shares the model, so its vectors and the real library's both go.
    pub fn remove_model(&self) -> Result<()> {
        self.meaning.uninstall()?;
        let caches = [&self.given.0.cache, &for_demo(&self.given.0).cache];
        caches.iter().try_for_each(|cache| Vectors::new(cache).remove())
    }

    pub fn coverage(&self) -> Result<Coverage> {
        let Backlog { sessions, total } = self.backlog()?;
        let bytes = self.meaning.vectors.bytes();
        Ok(Coverage { sessions: total, embedded: total - sessions.len(), bytes })
    }

    /// Embeds all that is left, on every core, and says which sessions could not be read.
    pub fn embed_all(&self, progress: &Progress) -> Result<Vec<String>> {
        self.meaning.verify()?;
        let Backlog { sessions, total } = self.backlog()?;
        let (next, warnings) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            let embedder = Embedder::new(&self.meaning)?;
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(session) = sessions.get(at) else { return Ok(()) };
                progress.report("embedding", total - sessions.len() + at, total);
                match self.passages(session, progress) {
                    Ok(all) => embedder.update(session, &all, &all, progress)?,
                    Err(error) => warnings.lock().push(format!("{}: {error}", session.key)),
                }
            }
        };
        threads::up_to(sessions.len(), work).into_iter().collect::<Result<()>>()?;
        Ok(warnings.into_inner())
    }

    /// Embeds all that is left on this thread, which keeps the lowest priority afterwards. It does
    /// nothing if there is no model, or while another librarian does the same.
    pub fn embed_when_idle(&self, progress: &Progress) -> Result<()> {
        if !self.has_model() {
            return Ok(());
        }
        let lock = self.meaning.vectors.path.with_extension("lock");
        let Some(_alone) = disk::try_lock(&lock)? else { return Ok(()) };
        let mut tried: HashSet<Key> = HashSet::default();
        while !progress.is_cancelled() {
            let Backlog { mut sessions, total } = self.backlog()?;
            sessions.retain(|session| {
                !tried.contains(&session.key) && !self.must_wait_until_idle(session)
            });
            if sessions.is_empty() {
                break;
            }
            // A search may be waiting for the model, so it is loaded at the usual priority.
            let (embedder, started) = (Embedder::new(&self.meaning)?, Instant::now());
            embedder.lower_priority();
            let goes_on = |_: &_| !progress.is_cancelled() && started.elapsed() < ROUND;
            for (at, session) in sessions.iter().enumerate().take_while(goes_on) {
                tried.insert(session.key.clone());
                // `meaning fill` names the sessions that cannot be read.
                let Ok(all) = self.passages(session, progress) else { continue };
                let report =
                    |_: &_| progress.report("embedding", total - sessions.len() + at, total);
                let updated = embedder.update(session, &all, all.iter().inspect(report), progress);
                if updated.is_err() {
                    return if self.has_model() { updated } else { Ok(()) };
                }
            }
        }
        Ok(())
    }

    fn must_wait_until_idle(&self, session: &Session) -> bool {
        let has_parts = || self.catalog.has_parts(self.view().ok()?.get(&session.key)?.1).ok();
        session.measure.as_ref().is_some_and(|it| it.bytes > MOST_LIVE_BYTES)
            && session.is_live(self.now())
            && has_parts() != Some(true)
    }

    /// It also drops the vectors of sessions that have left a store that could be read.
    fn backlog(&self) -> Result<Backlog> {
        self.look_once()?;
        let (mut stamps, view) = (self.meaning.vectors.stamps()?, self.view()?);
        let is_lacking = |session: &&Arc<Session>| {
            stamps.remove(&KeyHash::of(&session.key)).flatten() != Some(stamp_of(session))
        };
        let sessions = view.sessions.iter().filter(is_lacking).cloned().collect();
        let read = view.stores().filter(|store| self.read_failure(store).is_none());
        self.meaning.vectors.prune(read, stamps.into_keys())?;
        Ok(Backlog { sessions, total: view.sessions.len() })
    }
}
