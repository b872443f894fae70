//! The journal's file and tables. Every later release must open what this one writes.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::disk;
use crate::session::{Error, Result};

/// The first takes a journal from version 1 to 2, and so on. A new journal goes through them too.
/// Never change one that has been released: add another.
const MIGRATIONS: [&str; 1] = [TO_VERSION_2];
const VERSION: usize = MIGRATIONS.len() + 1;
const PATIENCE: Duration = Duration::from_secs(30);

/// The tables of version 1. A change and all that undo and redo it form a chain, named by its
/// first step. The change stands while the chain's last applied step goes `forward`.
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

/// `stores` has each store that a step names, as its newest step has it.
const TO_VERSION_2: &str = "
    CREATE TABLE stores (
        token TEXT PRIMARY KEY,
        id TEXT NOT NULL,
        dismissed INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    INSERT INTO stores (token, id)
        SELECT store, change -> '$.key.store' FROM steps WHERE id IN (
            SELECT max(id) FROM steps
            WHERE CASE WHEN json_valid(change) THEN change -> '$.key.store' IS NOT NULL END
            GROUP BY store
        );
    -- The key under which each segment of a marked session was last seen.
    CREATE TABLE segments (
        store TEXT NOT NULL,
        id TEXT NOT NULL,
        session TEXT NOT NULL,
        PRIMARY KEY (store, id)
    ) WITHOUT ROWID;
    REPLACE INTO segments
        SELECT store, change ->> '$.id', session FROM steps
        WHERE CASE WHEN json_valid(change) THEN change ->> '$.id' != session END
            AND (store, session) IN (SELECT store, session FROM marks)
        ORDER BY steps.id;
    ALTER TABLE remains ADD COLUMN files BLOB;
    ALTER TABLE remains ADD COLUMN texts BLOB;
    -- Safety copies that hold something which the later copy `than` lacks.
    CREATE TABLE fuller (step INTEGER PRIMARY KEY, than INTEGER NOT NULL);";

pub fn open(path: &Path) -> Result<Connection> {
    if path.symlink_metadata().is_err() {
        create(path)?;
    }
    let mut connection = disk::open_database(path, PATIENCE)?;
    let is_current = version(&connection)? == VERSION;
    // Deleted rows are overwritten, so that emptying the trash leaves no words behind.
    connection.execute_batch(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    if !is_current {
        migrate(&mut connection)?;
    }
    Ok(connection)
}

/// Refuses a version that this release cannot open.
fn version(connection: &Connection) -> Result<usize> {
    let stored: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    match usize::try_from(stored) {
        Ok(known @ 1..=VERSION) => Ok(known),
        Ok(newer @ 1..) => {
            let message =
                format!("a newer librarian wrote it (format {newer}; this one reads {VERSION})");
            Err(Error::failed(message).hint("upgrade librarian"))
        }
        _ => Err(super::damaged("it")),
    }
}

/// In one transaction, so that a crash or a full disk leaves the journal as it was.
fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another librarian may have migrated it while we waited for the lock.
    for migration in &MIGRATIONS[version(&transaction)? - 1..] {
        transaction.execute_batch(migration)?;
    }
    transaction.execute_batch(&format!("PRAGMA user_version = {VERSION}"))?;
    disk::fail_point("journal-migrated");
    Ok(transaction.commit()?)
}

/// Made aside and moved into place, so that a journal without its tables is always a damaged one.
fn create(path: &Path) -> Result<()> {
    let _alone = disk::lock(&path.with_extension("lock"))?;
    if path.exists() {
        return Ok(());
    }
    let unfinished = path.with_extension("new");
    disk::remove(&unfinished)?;
    let (identity, migrations) = (fastrand::i32(1..), MIGRATIONS.concat());
    disk::open_database(&unfinished, PATIENCE)?.execute_batch(&format!(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = MEMORY;
         BEGIN; {TABLES} {migrations}
         PRAGMA user_version = {VERSION}; PRAGMA application_id = {identity}; COMMIT"
    ))?;
    std::fs::rename(&unfinished, path).map_err(|cause| Error::file("create", path, &cause))
}
