//! The catalog's file and tables.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::checksums;
use crate::disk;
use crate::session::{Error, ErrorKind, Result};

/// Raise this when the tables, the listing's fields, or how any store is read, change.
const VERSION: i64 = 19;
const LONG_LOG_BYTES: u64 = 512 * 1024;
const PATIENCE: Duration = Duration::from_secs(60);

/// Another version's catalog is replaced. That is found and done under one lock, so that a
/// librarian which starts at the same time does not throw the new one away.
pub fn open(path: &Path) -> Result<Connection> {
    let _alone = disk::lock(&path.with_extension("lock"))?;
    let connect = || disk::open_database_through(checksums::vfs(), path, PATIENCE);
    let mut connection = connect()?;
    match connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))? {
        VERSION => {}
        0 => create(&connection).map_err(|error| {
            match connection.prepare("SELECT * FROM sqlite_schema").and_then(|mut s| s.exists([])) {
                Ok(true) => Error::new(ErrorKind::Damaged, error.message),
                _ => error,
            }
        })?,
        _ => {
            drop(connection);
            remove_files(path)?;
            connection = connect()?;
            create(&connection)?;
        }
    }
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000")?;
    Ok(connection)
}

/// A row's `generation` is its store's when the row last changed, so that a librarian which holds
/// the listing in memory reads only what is newer, or everything if `removals` has moved. That
/// starts at a random number, which tells a rebuilt catalog from the old one.
fn create(connection: &Connection) -> Result<()> {
    checksums::make_room(connection)?;
    connection.execute_batch(&format!(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
         BEGIN IMMEDIATE;
         CREATE TABLE stores (
             number INTEGER PRIMARY KEY,
             store TEXT NOT NULL UNIQUE,
             stamp INTEGER,
             memo BLOB NOT NULL DEFAULT x'',
             warnings TEXT NOT NULL DEFAULT '[]',
             generation INTEGER NOT NULL DEFAULT 0,
             removals INTEGER NOT NULL DEFAULT (random() / 2),
             scans INTEGER NOT NULL DEFAULT 0,
             sessions INTEGER NOT NULL DEFAULT 0
         );
         CREATE TABLE sessions (
             number INTEGER PRIMARY KEY AUTOINCREMENT,
             store INTEGER NOT NULL,
             generation INTEGER NOT NULL,
             id TEXT NOT NULL,
             last_active INTEGER NOT NULL,
             archived INTEGER NOT NULL,
             hidden INTEGER NOT NULL,
             digest INTEGER NOT NULL,
             listing BLOB NOT NULL,
             measure BLOB,
             distinct_label TEXT,
             title_hash INTEGER
         );
         CREATE INDEX newest_sessions ON sessions (store, last_active, digest);
         CREATE INDEX unlisted_sessions ON sessions (store, archived) WHERE archived OR hidden;
         CREATE TRIGGER counted_in AFTER INSERT ON sessions BEGIN
             UPDATE stores SET sessions = sessions + 1 WHERE number = new.store;
         END;
         CREATE TRIGGER counted_out AFTER DELETE ON sessions BEGIN
             UPDATE stores SET sessions = sessions - 1 WHERE number = old.store;
         END;
         CREATE TABLE folders (
             path TEXT PRIMARY KEY,
             evidence BLOB NOT NULL,
             newest INTEGER NOT NULL,
             due_at INTEGER,
             root TEXT NOT NULL,
             name TEXT NOT NULL
         ) WITHOUT ROWID;
         CREATE INDEX due_folders ON folders (due_at) WHERE due_at IS NOT NULL;
         CREATE TABLE summaries (
             number INTEGER PRIMARY KEY, goal TEXT, outcome TEXT, sketch BLOB NOT NULL
         );
         CREATE TABLE secrets (number INTEGER PRIMARY KEY, found BLOB NOT NULL);
         CREATE TABLE labels (number INTEGER PRIMARY KEY, hash INTEGER NOT NULL, clues TEXT NOT NULL);
         CREATE INDEX labels_by_hash ON labels (hash);
         CREATE TABLE changed_labels (hash INTEGER PRIMARY KEY);
         CREATE INDEX titled_sessions ON sessions (title_hash) WHERE title_hash IS NOT NULL;
         CREATE TRIGGER title_came AFTER INSERT ON sessions WHEN new.title_hash IS NOT NULL BEGIN
             INSERT INTO changed_labels SELECT DISTINCT hash FROM labels
             WHERE hash = new.title_hash AND hash NOT IN changed_labels;
         END;
         CREATE TRIGGER title_changed AFTER UPDATE OF title_hash ON sessions
         WHEN new.title_hash IS NOT old.title_hash BEGIN
             INSERT INTO changed_labels SELECT DISTINCT hash FROM labels
             WHERE hash IN (old.title_hash, new.title_hash) AND hash NOT IN changed_labels;
         END;
         CREATE TRIGGER title_went AFTER DELETE ON sessions WHEN old.title_hash IS NOT NULL BEGIN
             INSERT INTO changed_labels SELECT DISTINCT hash FROM labels
             WHERE hash = old.title_hash AND hash NOT IN changed_labels;
         END;
         CREATE TABLE chunks (
             session INTEGER, chunk INTEGER, stamp INTEGER NOT NULL, volume INTEGER NOT NULL,
             PRIMARY KEY (session, chunk)
         ) WITHOUT ROWID;
         CREATE TABLE parts (
             session INTEGER, part INTEGER, chunks INTEGER NOT NULL, messages INTEGER NOT NULL,
             start INTEGER NOT NULL, stamp INTEGER NOT NULL, bookmark BLOB NOT NULL, state BLOB,
             PRIMARY KEY (session, part)
         );
         CREATE INDEX checkpoints ON parts (session, part) WHERE state IS NOT NULL;
         CREATE TABLE volumes (
             number INTEGER PRIMARY KEY AUTOINCREMENT,
             length INTEGER NOT NULL,
             owned INTEGER NOT NULL,
             spans BLOB NOT NULL
         );
         CREATE TABLE pages (volume INTEGER NOT NULL, last BLOB NOT NULL, body BLOB NOT NULL);
         CREATE INDEX pages_by_word ON pages (volume, last);
         PRAGMA user_version = {VERSION};
         COMMIT"
    ))?;
    Ok(())
}

/// Every start reads the whole log, so a long one is emptied, unless that would mean waiting.
pub fn trim_log(connection: &Connection) -> Result<()> {
    let log = connection.path().map(|path| std::fs::metadata(format!("{path}-wal")));
    if log.is_some_and(|log| log.is_ok_and(|log| log.len() > LONG_LOG_BYTES)) {
        connection.busy_timeout(Duration::ZERO)?;
        let _ = disk::empty_log(connection);
        connection.busy_timeout(PATIENCE)?;
    }
    Ok(())
}

pub fn encode(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|cause| Error::failed(cause.to_string()))
}

pub fn remove(path: &Path) -> Result<()> {
    let _alone = disk::lock(&path.with_extension("lock"))?;
    remove_files(path)
}

fn remove_files(path: &Path) -> Result<()> {
    ["db", "db-wal", "db-shm"]
        .iter()
        .try_for_each(|extension| disk::remove(&path.with_extension(extension)))
}
