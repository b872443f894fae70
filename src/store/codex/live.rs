//! The lock that Codex holds on each thread that it has open, and the windows that may hold none.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use super::Codex;
use crate::disk;
use crate::session::{Error, Result, Session, SessionId, Time};
use crate::store::process::{Process, Program};
use crate::store::tracking::{Flags, Occupant, ProcessTable, Sequel, Tracking};
use crate::store::window::{Picker, Window};
use crate::store::{Refusal, files, reach};

const LOCKS: &str = "thread-writer-locks";
const LIVE: &str = "open in Codex, or closed within the last minute";

const PROGRAM: Program = Program {
    names: &["codex"],
    paths: &["/codex-x86_64-", "/codex-aarch64-"],
    other_commands: "archive completion debug delete doctor exec-server features login logout mcp \
        plugin sandbox unarchive update",
};

const FLAGS: Flags =
    Flags { resume: "resume", obscure: "fork", headless: "exec e review mcp-server" };

enum Lock {
    /// With the file that we now hold, if there is one.
    Free(Option<File>),
    Held,
    Unknown(Error),
}

fn try_lock(store: &Codex, thread: &SessionId) -> Lock {
    let path = store.home.join(LOCKS).join(format!("{thread}.lock"));
    let unknown = |cause: io::Error| Lock::Unknown(Error::file("test", &path, &cause));
    match disk::open_plain(&path) {
        // Shared, so that one librarian does not take another for Codex.
        Ok(file) => match file.try_lock_shared() {
            Ok(()) => Lock::Free(Some(file)),
            Err(TryLockError::WouldBlock) => Lock::Held,
            Err(TryLockError::Error(cause)) => unknown(cause),
        },
        Err(cause) if reach::is_absent(&cause) => Lock::Free(None),
        Err(cause) => unknown(cause),
    }
}

/// Keeps Codex from opening the thread for as long as the file is kept, if there is such a file.
pub fn lock(store: &Codex, thread: &SessionId) -> Result<Option<File>> {
    match try_lock(store, thread) {
        Lock::Free(file) => Ok(file),
        Lock::Held => Err(Refusal::Live(LIVE).into()),
        // `windows` has reported it, so the change was forced.
        Lock::Unknown(_) => Ok(None),
    }
}

fn threads_with_locks(store: &Codex) -> Result<Vec<SessionId>> {
    let folder = store.home.join(LOCKS);
    let locks = files::entries(&folder).map_err(|cause| Error::file("read", &folder, &cause))?;
    let threads = locks.iter().filter_map(|(name, _)| name.strip_suffix(".lock"));
    Ok(threads.map(SessionId::from).filter(SessionId::is_file_safe).collect())
}

pub fn signs(store: &Codex) -> Result<HashMap<SessionId, String>> {
    let threads = threads_with_locks(store)?.into_iter();
    let held = threads.filter(|id| matches!(try_lock(store, id), Lock::Held));
    Ok(held.map(|id| (id, LIVE.into())).collect())
}

pub fn windows(store: &Codex) -> Result<Vec<Window>> {
    for thread in threads_with_locks(store)? {
        if let Lock::Unknown(error) = try_lock(store, &thread) {
            return Err(error);
        }
    }
    let mut processes = PROGRAM.running(&store.environment)?;
    processes.retain(|process| uses(process, store));
    // Early releases take no locks. Where a later one has run, an early one may still run beside
    // it, as in an editor, so what has been written to since its start counts all the same.
    let has_locks = store.home.join(LOCKS).is_dir();
    let window = |process: &Process| Window {
        picker: if has_locks { Picker::None } else { process.picker() },
        since: Some(process.started),
        ..process.window()
    };
    Ok(processes.iter().map(window).collect())
}

fn uses(process: &Process, store: &Codex) -> bool {
    process.uses(&store.home, |theirs| Some(super::root(theirs)))
}

/// The thread whose lock or rollout this is.
fn thread_of(file: PathBuf) -> Option<SessionId> {
    const ID_LENGTH: usize = 36;
    let name = file.file_name()?.to_str()?;
    let rollout = || name.strip_prefix("rollout-")?.strip_suffix(".jsonl");
    let stem = name.strip_suffix(".lock").or_else(rollout)?;
    let id = stem.get(stem.len().checked_sub(ID_LENGTH)?..)?;
    files::is_uuid(id).then(|| id.into())
}

impl Tracking for Codex {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        // The daemon holds the threads of all windows, and for a while after they close.
        let is_daemon = |process: &Process| process.arguments.iter().any(|it| it == "app-server");
        let occupant = |process: Process| Occupant {
            holds: crate::system::written_files(process.pid)
                .into_iter()
                .filter_map(thread_of)
                .collect(),
            ..FLAGS.occupant(process)
        };
        let processes = table.find(&PROGRAM, &[], &self.environment).into_iter();
        processes.filter(|it| !is_daemon(it) && uses(it, self)).map(occupant).collect()
    }

    fn sequel(&self, id: &SessionId, _since: Time) -> Sequel {
        let is_free = || id.is_file_safe() && matches!(try_lock(self, id), Lock::Free(_));
        // A lock that is held does not say for which window.
        match self.home.join(LOCKS).is_dir() && is_free() {
            true => Sequel::Left(id.clone()),
            false => Sequel::Unknown,
        }
    }

    fn made_at(&self, session: &Session) -> Option<Time> {
        (!session.hidden).then_some(session.started_at)
    }
}
