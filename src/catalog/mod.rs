//! Our cache of the library: the listing and a text index. Deleting it loses nothing.

mod checksums;
mod database;
mod document;
mod folders;
mod index;
mod labels;
mod listing;
mod min_hash;
mod parts;
mod refresh;
mod row;
mod secrets;
mod text;

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, TransactionBehavior};

pub use folders::Folder;
pub use index::Pace;
pub use listing::{StoreListing, Version};
pub use min_hash::{Feature, MinHash, Sample};
pub use parts::PartPlace;
pub use refresh::Extent;
pub use row::SessionNumber;
pub use secrets::Scanned;
pub use text::{Field, Phrase, Postings, Term};

use crate::session::{Error, ErrorKind, Key, Result, StoreId};

pub struct Catalog {
    path: PathBuf,
    /// Two connections, so that searches go on while the index is written.
    reading: Mutex<Option<Connection>>,
    writing: Mutex<Option<Connection>>,
    /// Opened only when two threads read at once.
    second_reading: Mutex<Option<Connection>>,
    /// The inode of the file that the connections have open.
    inode: Mutex<Option<u64>>,
    listings: Mutex<HashMap<StoreId, Arc<StoreListing>>>,
}

/// No mutex is ever poisoned, as a panic ends the program.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Catalog {
    /// Nothing is opened until it is needed.
    pub fn new(folder: &Path) -> Self {
        Self {
            path: folder.join("catalog.db"),
            reading: Mutex::default(),
            second_reading: Mutex::default(),
            writing: Mutex::default(),
            inode: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    /// Throws the catalog away. The next call starts a new one.
    pub fn discard(&self) -> Result<()> {
        let _closed = self.close();
        database::remove(&self.path)
    }

    /// Whether this librarian has had anything to write to it.
    pub fn has_been_written(&self) -> bool {
        // A lock that is held is a write under way, which is not to be waited for.
        !self.writing.try_lock().is_ok_and(|connection| connection.is_none())
    }

    /// Nothing is opened again while the guards are held.
    fn close(&self) -> [MutexGuard<'_, Option<Connection>>; 3] {
        let mut connections = [&self.writing, &self.reading, &self.second_reading].map(locked);
        connections.iter_mut().for_each(|connection| **connection = None);
        locked(&self.listings).clear();
        *locked(&self.inode) = None;
        connections
    }

    /// Lets go of a file that has been deleted or replaced.
    fn follow_file(&self) {
        let opened = *locked(&self.inode);
        if opened.is_some() && opened != self.inode_now() {
            drop(self.close());
        }
    }

    fn inode_now(&self) -> Option<u64> {
        self.path.metadata().ok().map(|file| file.ino())
    }

    /// Drops these sessions, so that the next look lists and indexes them anew.
    pub fn forget(&self, keys: &HashSet<Key>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        self.write(|connection| listing::forget(connection, keys)).or_else(|_| self.discard())
    }

    /// Drops these sessions if they are still listed, and rewrites the file so that no text of any
    /// removed session is left in its free space.
    pub fn scrub(&self, gone: &HashSet<Key>) -> Result<()> {
        self.write(|connection| {
            listing::forget(connection, gone)?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            text::purge(&transaction)?;
            transaction.commit()?;
            connection.execute_batch("VACUUM")?;
            crate::disk::empty_log(connection)
        })
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let slot = self.reading.try_lock().unwrap_or_else(|_| locked(&self.second_reading));
        self.with(slot, |connection| read(&*connection.transaction()?))
    }

    fn write<T>(&self, write: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.with(locked(&self.writing), write)
    }

    fn with<T>(
        &self,
        mut slot: MutexGuard<'_, Option<Connection>>,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.opened(&mut slot).and_then(work).map_err(|error| self.explained(error))
    }

    fn opened<'a>(&self, slot: &'a mut Option<Connection>) -> Result<&'a mut Connection> {
        let open = || -> Result<_> {
            let connection = database::open(&self.path)?;
            locked(&self.inode).get_or_insert_with(|| self.inode_now().unwrap_or_default());
            Ok(connection)
        };
        let connection = slot.take().map_or_else(open, Ok)?;
        Ok(slot.insert(connection))
    }

    fn explained(&self, mut error: Error) -> Error {
        // Our statements fit the tables that we made.
        if ["no such ", "has no column"].iter().any(|words| error.message.contains(words)) {
            error.kind = ErrorKind::Damaged;
        }
        error.message =
            format!("cannot use the catalog {}: {}", self.path.display(), error.message);
        error
    }
}
