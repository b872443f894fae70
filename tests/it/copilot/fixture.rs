//! Writes sessions as Copilot CLI does: a log, a file that names it, and rows.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id, write};
use crate::support::Home;

pub const DATABASE: &str = ".copilot/session-store.db";

/// The tables that matter to us, with the keys that Copilot CLI gives them.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE schema_version (version INTEGER NOT NULL);
    INSERT INTO schema_version VALUES (8);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, cwd TEXT, summary TEXT);
    CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id TEXT NOT NULL REFERENCES sessions(id), turn_index INTEGER NOT NULL,
        user_message TEXT, assistant_response TEXT, UNIQUE(session_id, turn_index));
    CREATE TABLE checkpoints (id INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id TEXT NOT NULL REFERENCES sessions(id), overview TEXT);
    CREATE TABLE dynamic_context_items (repository TEXT PRIMARY KEY, content TEXT);
    CREATE VIRTUAL TABLE search_index USING fts5(
        content, session_id UNINDEXED, source_type UNINDEXED, source_id UNINDEXED);";

pub fn home() -> Home {
    let home = Home::new();
    fs::create_dir_all(home.join(".copilot/session-state")).unwrap();
    database(&home).execute_batch(SCHEMA).unwrap();
    home
}

pub fn database(home: &Home) -> Connection {
    Connection::open(home.join(DATABASE)).unwrap()
}

/// The one column of each row that a query gives.
pub fn column(home: &Home, sql: &str) -> Vec<String> {
    let database = database(home);
    let mut select = database.prepare(sql).unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// What the database's full-text index finds, as `SESSION:turn:NUMBER`.
pub fn indexed(home: &Home, word: &str) -> Vec<String> {
    column(home, &format!("SELECT source_id FROM search_index('{word}') ORDER BY 1"))
}

pub fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": uuid::Uuid::new_v4().to_string(), "timestamp": ago(2)})
}

pub struct Chat<'a> {
    home: &'a Home,
    pub id: String,
    pub folder: PathBuf,
    pub log: Log,
}

impl<'a> Chat<'a> {
    /// One that need not be there.
    pub fn at(home: &'a Home, number: u32) -> Self {
        let folder = home.join(".copilot/session-state").join(id(number));
        Self { home, id: id(number), log: Log { path: folder.join("events.jsonl") }, folder }
    }

    /// `name` is the YAML that names it, which may be empty.
    pub fn new(home: &'a Home, number: u32, name: &str, said: &[&str]) -> Self {
        let chat = Self::at(home, number);
        let (id, time) = (&chat.id, ago(2));
        let rest = format!("user_named: false\ncreated_at: {time}\nupdated_at: {time}\n");
        let places = "cwd: /work/app\ngit_root: /work/app";
        write(&chat.workspace(), format!("id: {id}\n{places}\n{name}{rest}"));
        fs::set_permissions(&chat.folder, Permissions::from_mode(0o750)).unwrap();
        let context = json!({"cwd": "/work/app", "gitRoot": "/work/app", "branch": "main"});
        chat.add("session.start", json!({"sessionId": id, "version": 1, "context": context}));
        let sql = "INSERT INTO sessions VALUES (?, '/work/app', ?)";
        database(home).execute(sql, (id, said.first())).unwrap();
        for turn in said.chunks(2) {
            chat.add("user.message", json!({"content": turn[0]}));
            turn.get(1).inspect(|reply| chat.add("assistant.message", json!({"content": reply})));
            chat.index(turn[0], turn.get(1).unwrap_or(&"")).unwrap();
        }
        chat.log.backdate(2);
        chat
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.join("workspace.yaml")
    }

    pub fn add(&self, kind: &str, data: Value) {
        self.log.add(&event(kind, data));
    }

    /// Adds a turn to the database, after those that it has.
    pub fn index(&self, prompt: &str, reply: &str) -> rusqlite::Result<()> {
        let (mut database, id) = (database(self.home), &self.id);
        let writing =
            database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        writing.execute("INSERT OR IGNORE INTO sessions (id) VALUES (?)", [id])?;
        let sql = "SELECT coalesce(max(turn_index) + 1, 0) FROM turns WHERE session_id = ?";
        let turn: i64 = writing.query_row(sql, [id], |row| row.get(0))?;
        writing
            .execute("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?)", (id, turn, prompt, reply))?;
        let row = (format!("{prompt}\n{reply}"), id, format!("{id}:turn:{turn}"));
        writing.execute("INSERT INTO search_index VALUES (?, ?, 'turn', ?)", row)?;
        writing.commit()
    }

    /// A call, and then its result with these members.
    pub fn call(&self, name: &str, arguments: Value, mut result: Value) {
        let id = uuid::Uuid::new_v4().to_string();
        let request = json!({"toolCallId": id, "name": name, "arguments": arguments});
        self.add("assistant.message", json!({"content": "", "toolRequests": [request]}));
        result["toolCallId"] = id.into();
        let is_answer = result["result"]["kind"].is_string();
        self.add(
            if is_answer { "permission.completed" } else { "tool.execution_complete" },
            result,
        );
    }

    /// Marks it as open. It is so until the file is dropped, and the marks then stay, as after a kill.
    pub fn open(&self) -> File {
        writeln!(File::create(self.folder.join("inuse.77.lock")).unwrap(), "77").unwrap();
        let hold = File::create(self.folder.join("inuse.77.hold")).unwrap();
        hold.lock().unwrap();
        hold
    }
}
