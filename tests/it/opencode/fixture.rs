//! Builds an OpenCode store with the tables that matter to sessions.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value as Sql;
use serde_json::{Value, json};

use crate::support::Home;

pub const FOLDER: &str = ".local/share/opencode";

const SCHEMA: &str = "
PRAGMA journal_mode = WAL;
CREATE TABLE project (id text PRIMARY KEY, worktree text NOT NULL);
CREATE TABLE session (id text PRIMARY KEY,
    project_id text NOT NULL REFERENCES project(id) ON DELETE CASCADE, parent_id text,
    slug text NOT NULL, directory text NOT NULL, title text NOT NULL, version text NOT NULL,
    share_url text, cost real DEFAULT 0 NOT NULL, revert text, model text,
    time_created integer NOT NULL, time_updated integer NOT NULL, time_archived integer);
CREATE TABLE message (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session(id) ON DELETE CASCADE,
    time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
CREATE TABLE part (id text PRIMARY KEY,
    message_id text NOT NULL REFERENCES message(id) ON DELETE CASCADE, session_id text NOT NULL,
    time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
CREATE INDEX part_message ON part (message_id, id);
CREATE TABLE todo (session_id text NOT NULL REFERENCES session(id) ON DELETE CASCADE,
    content text NOT NULL, position integer NOT NULL, PRIMARY KEY (session_id, position));
CREATE TABLE session_share (session_id text PRIMARY KEY REFERENCES session(id) ON DELETE CASCADE,
    secret text NOT NULL);
CREATE TABLE session_message (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session(id) ON DELETE CASCADE, data text NOT NULL);
CREATE TABLE event_sequence (aggregate_id text PRIMARY KEY, seq integer NOT NULL);
CREATE TABLE event (id text PRIMARY KEY,
    aggregate_id text NOT NULL REFERENCES event_sequence(aggregate_id) ON DELETE CASCADE,
    data text NOT NULL);
INSERT INTO project VALUES ('global', '/');";

pub struct OpenCode {
    pub folder: PathBuf,
    pub db: Connection,
    /// In milliseconds. It starts in 2025, and each row moves it on.
    pub clock: Cell<i64>,
}

pub fn home() -> (Home, OpenCode) {
    let home = Home::new();
    let store = OpenCode::create(&home.join(FOLDER));
    (home, store)
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

impl OpenCode {
    pub fn create(folder: &Path) -> Self {
        fs::create_dir_all(folder.join("storage/session_diff")).unwrap();
        let store = Self::open(folder);
        store.sql(SCHEMA);
        store
    }

    pub fn open(folder: &Path) -> Self {
        let db = Connection::open(folder.join("opencode.db")).unwrap();
        Self { folder: folder.into(), db, clock: Cell::new(1_750_000_000_000) }
    }

    pub fn sql(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap();
    }

    pub fn tick(&self) -> i64 {
        self.clock.replace(self.clock.get() + 1000)
    }

    /// A session in which the user and the assistant take turns.
    pub fn session(&self, id: &str, title: &str, said: &[&str]) {
        let sql = "INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
                   VALUES (?1, 'global', 'calm-otter', '/work/app', ?2, '1.19.5', ?3, ?3)";
        self.db.execute(sql, (id, title, self.tick())).unwrap();
        self.db.execute("INSERT INTO event_sequence VALUES (?, 0)", [id]).unwrap();
        for (said, role) in said.iter().zip(["user", "assistant"].iter().cycle()) {
            self.message(id, json!({"role": role}), &[text(said)]);
        }
    }

    /// Returns the message's id.
    pub fn message(&self, session: &str, info: Value, parts: &[Value]) -> String {
        let time = self.tick();
        let id = format!("msg_{time:012x}");
        let sql = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        self.db.execute(sql, (&id, session, time, info.to_string())).unwrap();
        for part in parts {
            let (part_id, data) = (format!("prt_{:012x}", self.tick()), part.to_string());
            let sql = "INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)";
            self.db.execute(sql, (&part_id, &id, session, time, &data)).unwrap();
            self.db
                .execute("INSERT INTO event VALUES (?, ?, ?)", (part_id, session, data))
                .unwrap();
        }
        self.db
            .execute("UPDATE session SET time_updated = ? WHERE id = ?", (time, session))
            .unwrap();
        id
    }

    pub fn count(&self, table: &str) -> i64 {
        self.db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }

    pub fn dump(&self) -> Vec<String> {
        dump(&self.db)
    }
}

/// Every row of a database, in an order that does not depend on rowids.
pub fn dump(db: &Connection) -> Vec<String> {
    let mut tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let mut rows = Vec::new();
    for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
        let mut select = db.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let width = select.column_count();
        let cells = select.query_map([], |row| (0..width).map(|at| row.get(at)).collect());
        rows.extend(
            cells.unwrap().map(Result::unwrap).map(|row: Vec<Sql>| format!("{table} {row:?}")),
        );
    }
    rows.sort();
    rows
}
