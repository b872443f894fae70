//! Which sessions Copilot CLI has open. It marks each one's folder with `inuse.PID.lock`, and holds
//! a lock on `inuse.PID.hold` beside that. Both stay behind if it is killed. One process may have
//! several open. It marks a resumed session only at the next prompt, and one that it has just made
//! with `/fork` not at all.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use serde_json::Value;

use super::{SESSIONS, root};
use crate::session::{Activity, Error, Result, SessionId, Time};
use crate::store::files::{self, Root};
use crate::store::process::{Process, Program};
use crate::store::tracking::{Flags, Occupant, ProcessTable};
use crate::store::window::Window;
use crate::store::{Refusal, reach};
use crate::{disk, threads};

const LIVE: &str = "open in Copilot CLI";
/// Copilot CLI locks a session's file in this folder while it opens or deletes the session.
const OPERATION_LOCKS: &str = ".session-operation-locks";

/// The sessions that some window shows, with no process id. A kill leaves them in it.
const OPEN_SESSIONS: &str = "open-sessions-state.json";

const PROGRAM: Program = Program {
    names: &["copilot"],
    paths: &["/@github/copilot/"],
    other_commands: "app completion config help instruction login lsp mcp memories plugin sandbox \
        sessions skill update version",
};

const FLAGS: Flags = Flags {
    resume: "-r --resume --session-id",
    obscure: "--continue --connect",
    headless: "-p --prompt --acp --server --headless",
};

/// A process's mark on a session.
struct Mark {
    session: SessionId,
    pid: u32,
    /// Earlier releases take no lock, and their mark may be that of a process that has ended.
    is_held: io::Result<bool>,
}

pub fn is_mark(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"inuse."))
}

/// The file if there is one, and whether another process holds it. If none does, we now do. Ours is
/// a shared lock, so that one librarian does not take another for Copilot CLI.
fn try_lock(path: &Path) -> io::Result<(Option<File>, bool)> {
    match disk::open_plain(path).map(|file| (file.try_lock_shared(), file)) {
        Ok((Ok(()), file)) => Ok((Some(file), false)),
        Ok((Err(TryLockError::WouldBlock), _)) => Ok((None, true)),
        Err(cause) if reach::is_absent(&cause) => Ok((None, false)),
        Ok((Err(TryLockError::Error(cause)), _)) | Err(cause) => Err(cause),
    }
}

/// A folder that cannot be read is reported by the listing, and its session cannot be changed.
fn marks_on(store: &Root, session: &str) -> Vec<Mark> {
    let folder = store.path.join(SESSIONS).join(session);
    let mark = |(name, _): (String, _)| {
        let pid = name.strip_prefix("inuse.")?.strip_suffix(".lock")?.parse().ok()?;
        let is_held = try_lock(&folder.join(name).with_extension("hold")).map(|(_, held)| held);
        Some(Mark { session: session.into(), pid, is_held })
    };
    files::entries(&folder).unwrap_or_default().into_iter().filter_map(mark).collect()
}

fn marks(store: &Root) -> Result<Vec<Mark>> {
    let folder = store.path.join(SESSIONS);
    let sessions = files::entries(&folder).map_err(|cause| Error::file("read", &folder, &cause))?;
    let names = sessions.iter().map(|(name, _)| name).filter(|name| *name != OPERATION_LOCKS);
    Ok(threads::flat_map(names, 1, |name| marks_on(store, name)))
}

fn is_held(mark: &Mark) -> bool {
    matches!(mark.is_held, Ok(true))
}

pub fn signs(store: &Root) -> Result<HashMap<SessionId, String>> {
    Ok(marks(store)?.into_iter().filter(is_held).map(|mark| (mark.session, LIVE.into())).collect())
}

/// Keeps Copilot CLI from opening the session for as long as the file is kept, if it has such a file.
pub fn hold(store: &Root, id: &SessionId) -> Result<Option<File>> {
    let path = store.path.join(SESSIONS).join(OPERATION_LOCKS).join(format!("{id}.lock"));
    // Where there are no locks, `windows` has reported it, so the change was forced.
    let (file, is_busy) = try_lock(&path).unwrap_or_default();
    if is_busy || marks_on(store, id.as_str()).iter().any(is_held) {
        return Err(Refusal::Live(LIVE).into());
    }
    Ok(file)
}

fn uses(process: &Process, store: &Root) -> bool {
    process.uses(&store.path, |theirs| Some(root(theirs)))
}

pub fn windows(store: &Root) -> Result<Vec<Window>> {
    let marks = marks(store)?;
    for Mark { session, is_held, .. } in &marks {
        let folder = || store.path.join(SESSIONS).join(session.as_str());
        is_held.as_ref().map_err(|cause| Error::file("test the lock in", &folder(), cause))?;
    }
    let mut processes = PROGRAM.running(&store.environment)?;
    processes.retain(|process| uses(process, store));
    let window = |process: &Process| {
        let (open, since) = (files::read_sign(&store.path.join(OPEN_SESSIONS))?, process.started);
        let is_new = |time: &Value| time.as_str().and_then(Time::parse_rfc3339) >= Some(since);
        let shown =
            open.as_object().into_iter().flatten().filter(|it| is_new(&it.1["refreshedAt"]));
        let marked = marks.iter().filter(|it| it.pid == process.pid).map(|it| it.session.clone());
        let ids = marked.chain(shown.map(|(id, _)| id.into())).collect();
        Ok(Window { ids, since: Some(since), ..process.window() })
    };
    processes.iter().map(window).collect()
}

pub fn occupants(store: &Root, table: &ProcessTable) -> Vec<Occupant> {
    let mut processes = table.find(&PROGRAM, &[], &store.environment);
    processes.retain(|process| uses(process, store));
    if processes.is_empty() {
        return Vec::new();
    }
    let marks = marks(store).unwrap_or_default();
    let open = files::read_json::<Value>(&store.path.join(OPEN_SESSIONS));
    let occupant = |process: Process| {
        let own = marks.iter().filter(|mark| mark.pid == process.pid && is_held(mark));
        let holds = Vec::from_iter(own.map(|mark| mark.session.clone()));
        let is_working = |id: &SessionId| open.as_ref()?[id.as_str()]["working"].as_bool();
        let activity = holds.iter().filter_map(is_working).max();
        let activity = activity.map(|it| if it { Activity::Working } else { Activity::Waiting });
        Occupant { holds, activity, ..FLAGS.occupant(process) }
    };
    processes.into_iter().map(occupant).collect()
}
