//! The journal's file and tables. Every later release must open what this one writes.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use crate::disk;
use crate::session::{Error, Result};

const VERSION: i64 = 1;
const PATIENCE: Duration = Duration::from_secs(30);

/// A change and all that undo and redo it form a chain, named by its first step. The change
/// stands while the chain's last applied step goes `forward`.
const TABLES: &str = "
    CREATE TABLE state (generation INTEGER NOT NULL);
    INSERT INTO state VALUES (1);
    CREATE TABLE commits (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        time INTEGER NOT NULL,
        undoes INTEGER,
        plan TEXT,
        finished INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX unfinished_commits ON commits (number) WHERE NOT finished;
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        commit_number INTEGER NOT NULL REFERENCES commits,
        chain INTEGER,
        forward INTEGER NOT NULL,
        store TEXT NOT NULL,
        session TEXT NOT NULL,
        change TEXT NOT NULL,
        status TEXT NOT NULL,
        detail TEXT NOT NULL,
        means TEXT NOT NULL,
        folder TEXT NOT NULL
    );
    CREATE INDEX steps_by_commit ON steps (commit_number);
    CREATE INDEX steps_by_chain ON steps (chain);
    CREATE INDEX steps_by_session ON steps (session);
    CREATE TABLE records (
        step INTEGER PRIMARY KEY REFERENCES steps,
        version INTEGER NOT NULL,
        head BLOB NOT NULL,
        body BLOB NOT NULL
    );
    CREATE TABLE remains (
        step INTEGER PRIMARY KEY REFERENCES steps,
        listing TEXT NOT NULL,
        measure TEXT NOT NULL,
        words BLOB NOT NULL
    );
    CREATE TABLE marks (
        store TEXT NOT NULL,
        session TEXT NOT NULL,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (store, session, kind, name)
    ) WITHOUT ROWID;";

pub fn open(path: &Path) -> Result<Connection> {
    if path.symlink_metadata().is_err() {
        create(path)?;
    }
    let connection = disk::open_database(path, PATIENCE)?;
    match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
        VERSION => {}
        newer if newer > VERSION => {
            let message =
                format!("a newer librarian wrote it (format {newer}; this one reads {VERSION})");
            return Err(Error::failed(message).hint("upgrade librarian"));
        }
        _ => return Err(super::damaged("it")),
    }
    // Deleted rows are overwritten, so that emptying the trash leaves no words behind.
    connection.execute_batch(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    Ok(connection)
}

/// Made aside and moved into place, so that a journal without its tables is always a damaged one.
fn create(path: &Path) -> Result<()> {
    let _alone = disk::lock(&path.with_extension("lock"))?;
    if path.exists() {
        return Ok(());
    }
    let unfinished = path.with_extension("new");
    disk::remove(&unfinished)?;
    let identity = fastrand::i32(1..);
    disk::open_database(&unfinished, PATIENCE)?.execute_batch(&format!(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = MEMORY;
         BEGIN; {TABLES} PRAGMA user_version = {VERSION}; PRAGMA application_id = {identity}; COMMIT"
    ))?;
    std::fs::rename(&unfinished, path).map_err(|cause| Error::file("create", path, &cause))
}
