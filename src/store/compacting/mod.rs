//! Rewrites an agent's SQLite file without its free pages, and so without the text that was deleted
//! or overwritten in it. A store only names its databases.

mod full_text;
mod holders;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::sqlite::{self, quote};
use super::{Launch, Store};
use crate::session::{Error, Progress, Result, format};
use crate::{disk, threads};

/// Room that is left free on top of what the work needs.
const SPARE_BYTES: u64 = 1 << 20;
const CANCEL_POLL: Duration = Duration::from_millis(50);

pub struct Database {
    pub path: PathBuf,
    /// Only if it is installed, and known to do nothing else to this file.
    pub command: Option<OwnCommand>,
}

/// The agent's own command for compacting.
pub struct OwnCommand {
    pub launch: Launch,
    /// What it prints when it has succeeded. Its exit code may not tell.
    pub success: &'static str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Of the file and its logs.
    pub bytes: u64,
    /// What compacting gives back at least: free pages and the logs. The entries of deleted text in
    /// a search index come on top, and cannot be counted without reading it all.
    pub free: u64,
}

/// The file and those that SQLite keeps beside it.
pub fn files_of(path: &Path) -> [PathBuf; 4] {
    ["", "-wal", "-journal", "-shm"].map(|suffix| sqlite::beside(path, suffix))
}

/// The bytes of the file and its logs.
pub fn bytes_of(path: &Path) -> u64 {
    // SQLite puts the logs beside the target of a link.
    let [file, wal, journal, _] = files_of(&path.canonicalize().unwrap_or(path.into()));
    [file, wal, journal].iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum()
}

/// Each file once, however many stores share it. No agent's command is run on the demo's.
pub fn databases_of<'a>(
    stores: impl Iterator<Item = &'a dyn Store>,
    is_demo: bool,
) -> Vec<(&'a dyn Store, Database)> {
    let mut seen = HashSet::new();
    stores
        .flat_map(|store| store.databases().into_iter().map(move |it| (store, it)))
        .filter(|(_, database)| database.path.canonicalize().is_ok_and(|path| seen.insert(path)))
        .map(|(store, it)| (store, if is_demo { Database::at(it.path) } else { it }))
        .collect()
}

impl Database {
    pub fn at(path: PathBuf) -> Self {
        Self { path, command: None }
    }

    pub fn size(&self) -> Result<Size> {
        let connection = sqlite::open_to_read(&self.path)?;
        let number = |name| pragma(&connection, name);
        let pages = number("page_count")?.saturating_sub(number("freelist_count")?);
        let bytes = bytes_of(&self.path);
        Ok(Size { bytes, free: bytes.saturating_sub(pages * number("page_size")?) })
    }

    /// Nothing counts as free in a file that cannot be read.
    pub fn size_or_length(&self) -> Size {
        self.size().unwrap_or_else(|_| Size { bytes: bytes_of(&self.path), free: 0 })
    }

    /// Refuses unless it can be compacted now.
    pub fn check(&self, store: &dyn Store) -> Result<()> {
        let connection = sqlite::open_for_writer(&self.path)?;
        let has_log = sqlite::has_write_ahead_log(&connection)?;
        require_stable_rowids(&connection)?;
        drop(connection);
        // It refuses a store whose layout is newer than we know.
        store.writer()?;
        holders::require_none(&self.path, store, has_log)?;
        self.require_room()
    }

    /// The work takes a copy of what is in use, and as much again for the log.
    fn require_room(&self) -> Result<()> {
        let Size { bytes, free } = self.size()?;
        let needed = 2 * (bytes - free) + SPARE_BYTES;
        let disk = rustix::fs::statvfs(&self.path)
            .map_err(|cause| Error::file("measure the disk of", &self.path, &cause.into()))?;
        match disk.f_bavail.saturating_mul(disk.f_frsize) {
            room if room >= needed => Ok(()),
            room => Err(Error::refused(format!(
                "it takes {} of free space, and the disk has {}",
                format::size(needed),
                format::size(room)
            ))
            .hint("free some space and try again")),
        }
    }

    /// Takes the lock that keeps every other connection out. SQLite refuses it while any process
    /// has a database with a write-ahead log open, even one that we cannot see.
    pub fn lock(&self) -> Result<Locked> {
        let connection = sqlite::open_exclusively(&self.path)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        connection.execute_batch("PRAGMA journal_size_limit = 0; PRAGMA secure_delete = FAST")?;
        let path = self.path.canonicalize().unwrap_or(self.path.clone());
        Ok(Locked { connection, folder: disk::folder_of(&path).into() })
    }
}

/// A database that no other connection can use until this is dropped.
pub struct Locked {
    connection: Connection,
    folder: PathBuf,
}

impl Locked {
    /// Drops deleted text from the search indexes. Returns a note for each that it had to leave.
    pub fn purge_indexes(&self, progress: &Progress) -> Result<Vec<String>> {
        self.cancellable(progress, || {
            require_sound(&self.connection)?;
            let notes = full_text::purge_all(&self.connection)?;
            // These are samples of indexed values, such as titles.
            if self.connection.table_exists(None, "sqlite_stat4")? {
                self.connection.execute_batch("ANALYZE")?;
            }
            self.empty_log()?;
            Ok(notes)
        })
    }

    /// A number that every vacuum raises.
    pub fn generation(&self) -> Result<u64> {
        pragma(&self.connection, "schema_version")
    }

    pub fn is_vacuumed_since(&self, generation: u64) -> Result<bool> {
        Ok(self.generation()? != generation && pragma(&self.connection, "freelist_count")? == 0)
    }

    pub fn vacuum(&self, progress: &Progress) -> Result<()> {
        // The working copy belongs on the disk whose room was checked, and as private as the store.
        let keep_in =
            |folder: &str| self.connection.pragma_update(None, "temp_store_directory", folder);
        self.connection.execute_batch("PRAGMA temp_store = FILE")?;
        keep_in(self.folder.to_str().unwrap_or_default())?;
        let vacuumed =
            self.cancellable(progress, || Ok(self.connection.execute_batch("VACUUM")?));
        keep_in("")?;
        disk::fail_point("vacuumed");
        vacuumed
    }

    pub fn empty_log(&self) -> Result<()> {
        disk::empty_log(&self.connection)
    }

    /// A cancelled statement is rolled back.
    fn cancellable<T>(&self, progress: &Progress, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (handle, (working, ended)) =
            (self.connection.get_interrupt_handle(), mpsc::channel::<()>());
        let watch = move || {
            while ended.recv_timeout(CANCEL_POLL) == Err(RecvTimeoutError::Timeout) {
                if progress.is_cancelled() {
                    handle.interrupt();
                }
            }
        };
        let work = || {
            let _working = working;
            work()
        };
        threads::beside(work, watch).0
    }
}

fn pragma(connection: &Connection, name: &str) -> Result<u64> {
    let number: i64 = connection.pragma_query_value(None, name, |row| row.get(0))?;
    Ok(number.unsigned_abs())
}

fn names(connection: &Connection, query: &str) -> Result<Vec<String>> {
    Ok(connection.prepare(query)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// A vacuum would drop whatever a salvage could still find in a damaged file. Search indexes are
/// not judged, since another SQLite may have tokenized their text differently.
fn require_sound(connection: &Connection) -> Result<()> {
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0";
    for table in names(connection, tables)? {
        if names(connection, &format!("PRAGMA quick_check({})", quote(&table)))? != ["ok"] {
            return Err(Error::refused(format!("its table {table} is damaged"))
                .hint("back the file up, and repair it with its agent first"));
        }
    }
    Ok(())
}

/// A vacuum keeps rowids, but for a table with no index and no integer key, whose rows it numbers
/// anew in the same order. That matters only if a search index, view or trigger goes by them.
fn require_stable_rowids(connection: &Connection) -> Result<()> {
    let at_risk = "SELECT name FROM sqlite_schema t
        WHERE type = 'table' AND name NOT LIKE 'sqlite_%'
        AND CASE WHEN rootpage > 0 THEN NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name))
            AND NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE pk) END
        AND EXISTS (SELECT 1 FROM sqlite_schema WHERE rootpage = 0 AND instr(lower(sql), lower(t.name)))";
    for table in names(connection, at_risk)? {
        let gaps = format!("SELECT coalesce(max(rowid), 0) != count(*) FROM {}", quote(&table));
        if connection.query_row(&gaps, [], |row| row.get(0))? {
            return Err(Error::refused(format!(
                "it would renumber the rows of {table}, on which other parts of the database rely"
            )));
        }
    }
    Ok(())
}
