//! Our durable record: the log of commits, the trash, and marks that an agent cannot hold.

mod database;
mod keep;
mod log;
mod marks;
mod moves;
mod redactions;
mod stores;
mod trash;
mod trash_entry;
mod vaulted;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, TransactionBehavior};

pub use keep::SafetyCopy;
pub use log::{Backend, CommitNumber, LogEntry, NewStep, Status, Step, StepId};
pub use marks::{Handover, Marks};
pub use stores::KnownStore;
pub use trash::{Forgetting, Trashed};
pub use trash_entry::{Texts, TrashEntry};

use crate::disk;
use crate::session::{Error, ErrorKind, Result};

pub struct Journal {
    path: PathBuf,
    /// Holds a folder of files for each delete that has any.
    trash: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Journal {
    /// Nothing is made until there is something to record.
    pub fn new(folder: &Path) -> Self {
        Self {
            path: folder.join("journal.db"),
            trash: folder.join("trash"),
            connection: Mutex::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file whose lock a librarian holds while it commits, recovers or empties the trash.
    pub fn lock_path(&self) -> PathBuf {
        self.path.with_file_name("commit.lock")
    }

    /// Waits for the commit lock, which is held until the file is dropped.
    pub fn lock(&self) -> Result<std::fs::File> {
        disk::lock(&self.lock_path())
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.trash.join(name)
    }

    /// A name for a new record's folder.
    pub fn new_folder(&self) -> Result<String> {
        Ok(format!("{}{}", self.folder_prefix()?, uuid::Uuid::new_v4()))
    }

    /// Tells this journal's folders from those of one that was moved aside, which must be left.
    fn folder_prefix(&self) -> Result<String> {
        self.with(|connection| {
            let identity: i32 =
                connection.query_row("PRAGMA application_id", [], |row| row.get(0))?;
            Ok(format!("{identity:08x}."))
        })
    }

    /// Rises with every write.
    pub fn generation(&self) -> Result<i64> {
        self.read(|connection| {
            Ok(connection
                .prepare_cached("SELECT generation FROM state")?
                .query_row([], |row| row.get(0))?)
        })
    }

    /// Has SQLite look through the whole file for damage.
    pub fn verify(&self) -> Result<()> {
        self.read(|connection| {
            let verdict: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict == "ok" { Ok(()) } else { Err(damaged("it")) }
        })
    }

    /// With no journal yet, the answer is the default.
    fn read<T: Default>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        match self.path.symlink_metadata() {
            Ok(_) => self.with(|connection| read(&*connection.transaction()?)),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(T::default()),
            Err(cause) => Err(Error::file("read", &self.path, &cause)),
        }
    }

    /// Durable once it returns.
    fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let written = write(&transaction)?;
            transaction.execute("UPDATE state SET generation = generation + 1", [])?;
            transaction.commit()?;
            Ok(written)
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        self.opened(&mut slot).and_then(work).map_err(|cause| self.explained(cause))
    }

    fn opened<'a>(&self, slot: &'a mut Option<Connection>) -> Result<&'a mut Connection> {
        let connection = slot.take().map_or_else(|| database::open(&self.path), Ok)?;
        Ok(slot.insert(connection))
    }

    fn explained(&self, cause: Error) -> Error {
        let error = Error::failed(format!(
            "cannot use the journal {}: {}",
            self.path.display(),
            cause.message
        ));
        match cause.kind {
                ErrorKind::Damaged => error.hint(
                    "it holds the trash, so it has been left as it is: restore it from a backup, or move it aside to start a new one",
                ),
                _ => Error { hint: cause.hint, ..error },
            }
    }
}

fn damaged(what: &str) -> Error {
    Error::new(ErrorKind::Damaged, format!("{what} is damaged"))
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::failed(cause.to_string()))
}
