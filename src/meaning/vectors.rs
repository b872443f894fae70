//! The file of vectors. It stands apart from the catalog, as it takes hours to make anew, and it
//! holds no text: sessions and passages go by their hashes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::passages::PassageHash;
use super::vector::{BYTES, Signs};
use crate::disk;
use crate::session::{Error, ErrorKind, Fingerprint, Key, Result, Session, StoreId};

/// Raise this when the table, the model or the form of a vector changes.
const VERSION: i64 = 1;
const PATIENCE: Duration = Duration::from_secs(20);
/// A fingerprint, then signs.
const PASSAGE_BYTES: usize = 4 + BYTES;

/// A session's key as it is filed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyHash {
    store: i64,
    session: i64,
}

/// What is kept of one session.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: KeyHash,
    /// The session's stamp, if all its passages were embedded.
    stamp: Option<Fingerprint>,
    passages: &'a [u8],
}

/// The file is opened for each use, so that another librarian may remove it at any time.
pub struct Vectors {
    pub path: PathBuf,
}

/// Unlike a `Fingerprint`, it is the same in every release.
fn hash(text: &str) -> i64 {
    let hash = blake3::hash(text.as_bytes());
    i64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

/// Changes whenever the session's passages may have.
pub fn stamp_of(session: &Session) -> Fingerprint {
    Fingerprint::of(&(session.stamp, &session.title))
}

impl KeyHash {
    pub fn of(key: &Key) -> Self {
        Self { store: hash(&key.store.token()), session: hash(key.id.as_str()) }
    }
}

impl Record<'_> {
    pub fn passages(&self) -> impl Iterator<Item = (PassageHash, &Signs)> {
        self.passages.as_chunks::<PASSAGE_BYTES>().0.iter().filter_map(|passage| {
            Some((PassageHash(*passage.first_chunk()?), passage.last_chunk()?))
        })
    }

    pub fn is_all_of(&self, session: &Session) -> bool {
        self.stamp == Some(stamp_of(session))
    }
}

impl Vectors {
    pub fn new(cache: &Path) -> Self {
        Self { path: cache.join("vectors.db") }
    }

    pub fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |found| found.len())
    }

    pub fn remove(&self) -> Result<()> {
        disk::remove(&self.path.with_extension("db-journal"))?;
        disk::remove(&self.path)
    }

    /// Every session that has a record, with its stamp if all its passages were embedded.
    pub fn stamps(&self) -> Result<HashMap<KeyHash, Option<Fingerprint>>> {
        self.with(|connection| {
            let mut statement = connection.prepare("SELECT store, session, stamp FROM sessions")?;
            let rows = statement.query_map([], |row| {
                let key = KeyHash { store: row.get(0)?, session: row.get(1)? };
                Ok((key, row.get::<_, Option<i64>>(2)?.map(Fingerprint)))
            })?;
            rows.collect()
        })
    }

    /// What `read` makes of each record, or of that of one session.
    pub fn read<T>(
        &self,
        only: Option<&Key>,
        read: impl Fn(Record<'_>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let filter = only.map(KeyHash::of).map_or(String::new(), |KeyHash { store, session }| {
            format!("WHERE session = {session} AND store = {store}")
        });
        let sql = format!("SELECT store, session, stamp, passages FROM sessions {filter}");
        self.with(|connection| {
            let mut statement = connection.prepare(&sql)?;
            let rows = statement.query_map([], |row| {
                Ok(read(Record {
                    key: KeyHash { store: row.get(0)?, session: row.get(1)? },
                    stamp: row.get::<_, Option<i64>>(2)?.map(Fingerprint),
                    passages: row.get_ref(3)?.as_blob()?,
                }))
            })?;
            rows.filter_map(Result::transpose).collect()
        })
    }

    /// Adds vectors to those that the session has, and drops those of passages not in `current`.
    pub fn save(
        &self,
        session: &Session,
        current: &HashSet<PassageHash>,
        new: &[(PassageHash, Signs)],
    ) -> Result<()> {
        let key = KeyHash::of(&session.key);
        self.with(|connection| {
            let writing = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let sql = "SELECT passages FROM sessions WHERE session = ? AND store = ?";
            let old = writing.query_row(sql, [key.session, key.store], |row| row.get(0));
            let old: Vec<u8> = old.optional()?.unwrap_or_default();
            let old = Record { key, stamp: None, passages: &old };
            let (mut lacking, mut passages) = (current.clone(), Vec::new());
            for (fingerprint, signs) in old.passages().chain(new.iter().map(|(at, it)| (*at, it))) {
                if lacking.remove(&fingerprint) {
                    passages.extend(fingerprint.0.iter().chain(signs));
                }
            }
            let stamp = lacking.is_empty().then(|| stamp_of(session).0);
            writing.execute(
                "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET stamp = ?3, passages = ?4",
                params![key.session, key.store, stamp, passages],
            )?;
            writing.commit()
        })
    }

    /// Overwrites the vectors of these sessions. It goes by their ids alone, to catch those that
    /// were filed before their store moved.
    pub fn erase<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) -> Result<()> {
        let ids = keys.into_iter().map(|key| [KeyHash::of(key).session]);
        self.delete("session = ?", ids.collect())
    }

    /// Overwrites the vectors of those of these sessions that are of one of the stores.
    pub fn prune<'a>(
        &self,
        stores: impl Iterator<Item = &'a StoreId>,
        gone: impl Iterator<Item = KeyHash>,
    ) -> Result<()> {
        let stores: Vec<i64> = stores.map(|store| hash(&store.token())).collect();
        let gone = gone.filter(|key| stores.contains(&key.store));
        self.delete("session = ? AND store = ?", gone.map(|key| [key.session, key.store]).collect())
    }

    fn delete<const N: usize>(&self, filter: &str, rows: Vec<[i64; N]>) -> Result<()> {
        if rows.is_empty() || !self.path.exists() {
            return Ok(());
        }
        self.with(|connection| {
            let writing = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let sql = format!("DELETE FROM sessions WHERE {filter}");
            for row in &rows {
                writing.execute(&sql, rusqlite::params_from_iter(row))?;
            }
            writing.commit()
        })
    }

    /// A file that is damaged, or of another version, is replaced.
    fn with<T>(&self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let attempt = || {
            work(&mut self.open()?).map_err(|cause| match cause.sqlite_error_code() {
                None | Some(rusqlite::ErrorCode::Unknown) => damaged("it is not as it was written"),
                Some(_) => cause.into(),
            })
        };
        let done = match attempt() {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.remove().and_then(|()| attempt())
            }
            done => done,
        };
        done.map_err(|Error { message, hint, .. }| Error {
            hint,
            ..Error::failed(format!("cannot use {}: {message}", self.path.display()))
        })
    }

    fn open(&self) -> Result<Connection> {
        let connection = disk::open_database(&self.path, PATIENCE)?;
        connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")?;
        match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
            VERSION => {}
            // A row is about a kilobyte, and small pages would be left a third empty.
            0 => connection.execute_batch(&format!(
                "PRAGMA page_size = 32768; BEGIN IMMEDIATE;
                 CREATE TABLE IF NOT EXISTS sessions (
                     session INTEGER NOT NULL,
                     store INTEGER NOT NULL,
                     stamp INTEGER,
                     passages BLOB NOT NULL,
                     UNIQUE (session, store)
                 );
                 PRAGMA user_version = {VERSION};
                 COMMIT"
            ))?,
            _ => return Err(damaged("it is of another version")),
        }
        Ok(connection)
    }
}

fn damaged(why: &str) -> Error {
    Error::new(ErrorKind::Damaged, why)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(id: &str) -> Session {
        Session { key: Key { id: id.into(), ..Key::default() }, ..Session::default() }
    }

    fn save(vectors: &Vectors, session: &Session, current: &[u8], new: &[u8]) {
        let current = current.iter().map(|&it| PassageHash([it; 4])).collect();
        let new: Vec<_> = new.iter().map(|&it| (PassageHash([it; 4]), [it; BYTES])).collect();
        vectors.save(session, &current, &new).unwrap();
    }

    fn kept(vectors: &Vectors, session: &Session) -> Option<(bool, Vec<u8>)> {
        let read = |record: Record<'_>| {
            Some((record.is_all_of(session), record.passages().map(|(_, it)| it[0]).collect()))
        };
        vectors.read(Some(&session.key), read).unwrap().pop()
    }

    #[test]
    fn a_session_is_complete_once_each_passage_that_it_now_has_is_saved() {
        let folder = tempfile::tempdir().unwrap();
        let (vectors, mut a) = (Vectors::new(folder.path()), session("a"));
        save(&vectors, &a, &[1, 2], &[2]);
        assert_eq!(kept(&vectors, &a), Some((false, vec![2])));
        save(&vectors, &a, &[1, 2], &[1, 2]);
        assert_eq!(kept(&vectors, &a), Some((true, vec![2, 1])));
        a.title = Some("Renamed".into());
        assert_eq!(kept(&vectors, &a), Some((false, vec![2, 1])));
        save(&vectors, &a, &[1, 3], &[3]);
        assert_eq!(kept(&vectors, &a), Some((true, vec![1, 3])));
    }

    #[test]
    fn erased_vectors_leave_no_bytes_behind() {
        let folder = tempfile::tempdir().unwrap();
        let (vectors, a, b) = (Vectors::new(folder.path()), session("a"), session("b"));
        let on_disk = |byte| {
            let mut files = folder.path().read_dir().unwrap();
            files.any(|file| {
                let bytes = std::fs::read(file.unwrap().path()).unwrap();
                memchr::memmem::find(&bytes, &[byte; BYTES]).is_some()
            })
        };
        save(&vectors, &a, &[7, 8], &[7]);
        save(&vectors, &b, &[9], &[9]);
        save(&vectors, &a, &[7, 8], &[8]);
        vectors.erase([&a.key]).unwrap();
        assert_eq!([7, 8, 9].map(on_disk), [false, false, true]);
    }

    #[test]
    fn a_damaged_file_or_one_of_another_version_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (vectors, a) = (Vectors::new(folder.path()), session("a"));
        std::fs::write(&vectors.path, [b'x'; 4096]).unwrap();
        for harm in
            ["PRAGMA user_version = 99", "DROP TABLE sessions", "UPDATE sessions SET passages = 1"]
        {
            save(&vectors, &a, &[1], &[1]);
            assert_eq!(kept(&vectors, &a), Some((true, vec![1])));
            Connection::open(&vectors.path).unwrap().execute_batch(harm).unwrap();
            assert_eq!(kept(&vectors, &a), None, "{harm}");
        }
    }
}
