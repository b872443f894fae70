//! Opens, reads and locks an agent's SQLite file without getting in the agent's way.

use std::borrow::Cow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::ReentrantMutex;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, ffi};

use crate::disk;
use crate::session::{Error, Fingerprint, Result};

const READ_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
/// A write shows in the files' times before readers can see it, so newer times prove nothing.
const SETTLING: Duration = Duration::from_secs(1);
/// Work done under one hold of the write lock. The last piece and the commit come on top.
const HOLD: Duration = Duration::from_millis(70);
/// Long enough for a writer that waits in SQLite's busy handler to get in.
const PAUSE: Duration = Duration::from_millis(30);

pub fn open_to_read(path: &Path) -> Result<Connection> {
    require_file(path)?;
    let open = |target: &Path, flags| {
        let connection =
            Connection::open_with_flags(target, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(READ_PATIENCE)?;
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        Ok::<_, rusqlite::Error>(connection)
    };
    let mut attempts = 0;
    loop {
        let cause = match open(path, OpenFlags::SQLITE_OPEN_READ_ONLY) {
            Ok(connection) => return Ok(connection),
            Err(cause) => cause,
        };
        attempts += 1;
        match cause.sqlite_error_code() {
            // A checkpoint in another process can cause a passing error.
            Some(ErrorCode::SystemIoFailure) if attempts < 4 => std::thread::sleep(PAUSE),
            _ if is_half_written(&cause) => {
                return Err(Error::failed("a write to it was interrupted")
                    .hint("start its agent once, or run `librarian compact`, to roll that back"));
            }
            // Nobody has a database open that has no journal, and here we may not make one.
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
                if !["-wal", "-journal"].iter().any(|suffix| beside(path, suffix).exists()) =>
            {
                let name = path
                    .to_string_lossy()
                    .replace('%', "%25")
                    .replace('?', "%3f")
                    .replace('#', "%23");
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
                return Ok(open(Path::new(&format!("file:{name}?immutable=1")), flags)?);
            }
            _ => return Err(cause.into()),
        }
    }
}

fn is_half_written(cause: &rusqlite::Error) -> bool {
    cause
        .sqlite_error()
        .is_some_and(|error| error.extended_code.get() == ffi::SQLITE_READONLY_ROLLBACK)
}

/// Opens it to read, for a writer that has nothing to write yet. It refuses a file that cannot be
/// written safely, and lets SQLite roll back a write that a crash left in the rollback journal.
pub fn open_for_writer(path: &Path) -> Result<Connection> {
    require_changeable(path)?;
    let connection = open_to_read(path).or_else(|error| {
        if !beside(path, "-journal").exists() {
            return Err(error);
        }
        open_to_write(path)?.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        open_to_read(path)
    })?;
    if crate::system::is_remote(path) && has_write_ahead_log(&connection)? {
        let message = "it is on a network mount, where writing through its log could corrupt it";
        return Err(Error::refused(message).hint("run librarian on the machine that holds it"));
    }
    Ok(connection)
}

/// Without one, the agent cannot commit for as long as we read.
pub fn has_write_ahead_log(connection: &Connection) -> Result<bool> {
    Ok(connection.query_row("PRAGMA journal_mode", [], |row| row.get::<_, String>(0))? == "wal")
}

pub fn open_to_write(path: &Path) -> Result<Connection> {
    open_in_mode(path, "NORMAL")
}

/// Keeps every other connection out until it is closed, and is refused while there is one in use.
pub fn open_exclusively(path: &Path) -> Result<Connection> {
    let connection = open_in_mode(path, "EXCLUSIVE")?;
    connection.execute_batch("BEGIN EXCLUSIVE; COMMIT")?;
    Ok(connection)
}

fn open_in_mode(path: &Path, locking: &str) -> Result<Connection> {
    require_changeable(path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(WRITE_PATIENCE)?;
    connection.pragma_update(None, "locking_mode", locking)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // On macOS a plain flush leaves the data in the drive's cache. Elsewhere `fullfsync` is ignored.
    connection.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0;
         PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;
         PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY",
    )?;
    Ok(connection)
}

/// SQLite also writes files beside the database.
fn require_changeable(path: &Path) -> Result<()> {
    require_file(path)?;
    disk::require_writable(path).and(disk::require_writable(disk::folder_of(path)))
}

fn require_file(path: &Path) -> Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() => Err(Error::failed("it is not a file")),
        Ok(found) if found.len() == 0 => Err(Error::failed("it is empty, perhaps truncated")),
        Ok(_) => Ok(()),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            let why = super::reach::check(path).err().map(|cause| cause.to_string());
            Err(Error::failed(why.unwrap_or("it does not exist".into())))
        }
        Err(cause) => Err(Error::failed(cause.to_string())),
    }
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A stamp of the database and its log, from metadata alone: opening either would drop our locks.
pub fn stamp(path: &Path) -> Option<Fingerprint> {
    // A reader leaves an empty log behind, which is no change.
    let log = beside(path, "-wal").metadata().ok().filter(|log| log.len() > 0);
    let mut state = Vec::new();
    for file in [path.metadata().ok()?].into_iter().chain(log) {
        let modified = file.modified().ok()?;
        let age =
            SystemTime::now().duration_since(modified).unwrap_or_else(|ahead| ahead.duration());
        if age < SETTLING {
            return None;
        }
        state.push((file.ino(), file.len(), modified));
    }
    Some(Fingerprint::of(&state))
}

/// Runs `read` on one snapshot of the database.
pub fn snapshot<T>(connection: &Connection, read: impl FnOnce() -> Result<T>) -> Result<T> {
    // Reads that overlap within a process never let go of the lock, which without a write-ahead
    // log would keep the agent from committing.
    static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
    if !connection.is_autocommit() {
        return read();
    }
    let _turn = (!has_write_ahead_log(connection)?).then(|| TURN.lock());
    let _transaction = connection.unchecked_transaction()?;
    read()
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A cell as text, whatever type a salvage left it with.
pub fn text<'a>(row: &'a Row<'_>, column: usize) -> Option<Cow<'a, str>> {
    match row.get_ref(column).ok()? {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(number.to_string().into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
        ),
    }
}

/// A cell as a finite number, if it is one.
pub fn number(row: &Row<'_>, column: usize) -> Option<f64> {
    let number = match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => number as f64,
        ValueRef::Real(number) => number,
        _ => text(row, column)?.trim().parse().ok()?,
    };
    number.is_finite().then_some(number)
}

pub fn flag(row: &Row<'_>, column: usize) -> bool {
    number(row, column).is_some_and(|number| number != 0.0)
}

/// Does work in short write transactions, with pauses in which the agent can write.
pub struct Pacer<'a> {
    connection: &'a Connection,
    held_since: Option<Instant>,
    released_at: Option<Instant>,
}

impl<'a> Pacer<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection, held_since: None, released_at: None }
    }

    /// Does `work` whole or not at all. The inner error is the work's own, and costs only that
    /// work; the outer one means that all work since the last `finish` may be lost.
    pub fn piece(&mut self, work: impl FnOnce() -> Result<()>) -> Result<Result<()>> {
        self.begin_piece()?;
        self.end_piece(work())
    }

    fn begin_piece(&mut self) -> Result<()> {
        if self.held_since.is_some_and(|since| since.elapsed() >= HOLD) {
            self.finish()?;
        }
        if self.held_since.is_none() {
            if let Some(released) = self.released_at {
                std::thread::sleep(PAUSE.saturating_sub(released.elapsed()));
            }
            self.connection.execute_batch("BEGIN IMMEDIATE")?;
            self.held_since = Some(Instant::now());
        }
        Ok(self.connection.execute_batch("SAVEPOINT piece")?)
    }

    fn end_piece(&self, outcome: Result<()>) -> Result<Result<()>> {
        match outcome {
            Ok(()) => Ok(Ok(self.connection.execute_batch("RELEASE piece")?)),
            // SQLite has rolled the whole transaction back, as it does on a full disk.
            Err(error) if self.connection.is_autocommit() => Err(error),
            Err(error) => {
                self.connection.execute_batch("ROLLBACK TO piece; RELEASE piece")?;
                Ok(Err(error))
            }
        }
    }

    /// Commits, and lets go of the lock.
    pub fn finish(&mut self) -> Result<()> {
        if self.held_since.take().is_some() {
            self.connection.execute_batch("COMMIT")?;
            self.released_at = Some(Instant::now());
            disk::fail_point("store-committed");
            // A passive checkpoint blocks nobody, and the log can wait if it fails.
            let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        Ok(())
    }
}

impl Drop for Pacer<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn commits_and_checkpoints_are_flushed_fully() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path).unwrap().execute_batch("CREATE TABLE t (x)").unwrap();
        let connection = open_to_write(&path).unwrap();
        for pragma in ["fullfsync", "checkpoint_fullfsync"] {
            assert_eq!(connection.pragma_query_value(None, pragma, |row| row.get(0)), Ok(true));
        }
    }

    #[test]
    fn without_a_log_two_threads_never_read_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let (path, is_reading) = (folder.path().join("db"), AtomicBool::new(false));
        Connection::open(&path).unwrap().execute_batch("CREATE TABLE t (x)").unwrap();
        let read = || {
            let overlapped = is_reading.swap(true, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(5));
            is_reading.store(false, Ordering::SeqCst);
            Ok(overlapped)
        };
        let overlaps = || {
            let connection = open_to_read(&path).unwrap();
            (0..20).filter(|_| snapshot(&connection, read).unwrap()).count()
        };
        assert_eq!(crate::threads::beside(overlaps, overlaps), (0, 0));
    }
}
