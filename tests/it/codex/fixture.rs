//! Builds a Codex home: rollout files, and the tables that name them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::opencode::fixture::dump;
use crate::support::{Home, files_under};

pub const A: &str = "01970000-0000-7000-8000-00000000000a";
pub const B: &str = "01970000-0000-7000-8000-00000000000b";
pub const C: &str = "01970000-0000-7000-8000-00000000000c";
const TIME: &str = "2025-06-15T10:00:00.000Z";

const SCHEMA: &str = "
PRAGMA journal_mode = WAL;
CREATE TABLE thread_sections (id TEXT PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO thread_sections VALUES ('01984de2-8f74-7c91-a3b2-5c5e937cf318', 'Pinned');
CREATE TABLE threads (id TEXT PRIMARY KEY, rollout_path TEXT NOT NULL, updated_at INTEGER NOT NULL,
    cwd TEXT NOT NULL, title TEXT NOT NULL, first_user_message TEXT NOT NULL, name TEXT,
    history_mode TEXT NOT NULL, model TEXT, archived INTEGER NOT NULL DEFAULT 0, archived_at INTEGER,
    thread_section_id TEXT REFERENCES thread_sections(id) ON DELETE SET NULL, section_position INTEGER);
CREATE TABLE thread_dynamic_tools (thread_id TEXT REFERENCES threads(id) ON DELETE CASCADE, name TEXT);
CREATE TABLE thread_spawn_edges (parent_thread_id TEXT NOT NULL, child_thread_id TEXT PRIMARY KEY);";

pub struct Codex {
    pub home: PathBuf,
    pub db: Connection,
}

pub fn home() -> (Home, Codex) {
    let home = Home::new();
    let codex = Codex::create(&home.join(".codex"));
    (home, codex)
}

pub fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": TIME, "type": kind, "payload": payload})
}

pub fn event(payload: Value) -> Value {
    line("event_msg", payload)
}

pub fn item(item: Value) -> Value {
    event(json!({"type": "item_completed", "item": item}))
}

pub fn call(id: &str, name: &str, arguments: Value) -> Value {
    let arguments = arguments.to_string();
    line(
        "response_item",
        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
    )
}

pub fn output(id: &str, text: &str) -> Value {
    line("response_item", json!({"type": "function_call_output", "call_id": id, "output": text}))
}

/// Turns as today's Codex writes them: each message as an event, and again as the model saw it.
pub fn turns(said: &[&str]) -> Vec<Value> {
    let shown = |kind, text: &str| {
        let item = json!({"type": kind, "content": [{"type": "text", "text": text}]});
        line("event_msg", json!({"type": "item_completed", "item": item}))
    };
    let seen = |role, text: &str| {
        line("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
    };
    let turn = |pair: &[&str]| {
        let end =
            line("event_msg", json!({"type": "task_complete", "last_agent_message": pair[1]}));
        [
            seen("user", pair[0]),
            shown("UserMessage", pair[0]),
            shown("AgentMessage", pair[1]),
            seen("assistant", pair[1]),
            end,
        ]
    };
    said.chunks(2).flat_map(turn).collect()
}

/// Adds records after those that the file has, numbering them on.
pub fn append(path: &Path, records: &[Value]) {
    let count = fs::read(path).map_or(0, |bytes| bytes.iter().filter(|&&b| b == b'\n').count());
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    for (at, record) in records.iter().enumerate() {
        let mut record = record.clone();
        record["ordinal"] = json!(count + at);
        writeln!(file, "{record}").unwrap();
    }
}

/// The part of a first record that bases a rollout on all that `file` now holds.
pub fn based_on(rollout: &str, file: &Path) -> Value {
    json!({"history_base": {"thread_id": rollout, "end_byte_offset": file.metadata().unwrap().len()}})
}

impl Codex {
    pub fn create(home: &Path) -> Self {
        fs::create_dir_all(home.join("sessions/2025/06/15")).unwrap();
        fs::write(home.join("session_index.jsonl"), "").unwrap();
        let codex = Self::open(home);
        codex.sql(SCHEMA);
        codex
    }

    pub fn open(home: &Path) -> Self {
        Self { home: home.into(), db: Connection::open(home.join("state_5.sqlite")).unwrap() }
    }

    pub fn sql(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap();
    }

    pub fn count(&self, rows: &str) -> i64 {
        self.db.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
    }

    /// `ids` is a thread's id, or that and a rollout's with `_` between them.
    pub fn path(&self, ids: &str) -> PathBuf {
        self.home.join(format!("sessions/2025/06/15/rollout-2025-06-15T10-00-00-{ids}.jsonl"))
    }

    /// A file with no row. `more` goes into its first record.
    pub fn rollout(&self, ids: &str, more: Value, records: &[Value]) -> PathBuf {
        let mut meta = json!({"id": ids[..36], "timestamp": TIME, "cwd": "/work/app", "source": "cli", "history_mode": "paginated"});
        meta.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        append(&self.path(ids), &[&[line("session_meta", meta)], records].concat());
        self.path(ids)
    }

    pub fn thread(&self, id: &str, name: Option<&str>, more: Value, said: &[&str]) -> PathBuf {
        let path = self.rollout(id, more, &turns(said));
        let sql = "INSERT INTO threads (id, rollout_path, updated_at, cwd, title, first_user_message, name, history_mode)
                   VALUES (?1, ?2, 1749981600, '/work/app', ?3, ?3, ?4, 'paginated')";
        self.db.execute(sql, (id, path.to_str(), said[0], name)).unwrap();
        path
    }

    pub fn sub_agent(&self, id: &str, owner: &str, said: &[&str]) -> PathBuf {
        self.db.execute("INSERT INTO thread_spawn_edges VALUES (?, ?)", (owner, id)).unwrap();
        let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": owner}}});
        self.thread(id, None, json!({"source": source}), said)
    }

    /// Every row, the index, and each rollout's place, bytes and time.
    pub fn snapshot(&self) -> Vec<String> {
        let mut state = dump(&self.db);
        state.push(fs::read_to_string(self.home.join("session_index.jsonl")).unwrap());
        for file in
            ["sessions", "archived_sessions"].iter().flat_map(|f| files_under(&self.home.join(f)))
        {
            let time =
                file.metadata().unwrap().modified().unwrap().duration_since(std::time::UNIX_EPOCH);
            let bytes = blake3::hash(&fs::read(&file).unwrap());
            state.push(format!("{} {bytes} {}", file.display(), time.unwrap().as_micros()));
        }
        state
    }
}
