//! Builds Hermes stores for tests. The library's unit tests include this file too.
//!
//! ```ignore
//! let hermes = Hermes::create(&home.join(".hermes"));
//! hermes.session("a").title("Pricing").chat(&["What price?", "24 a seat"]).days_old(60);
//! hermes.edit("a").continuation("a2").user("And yearly?");
//! ```
//!
//! Every call writes at once, and no connection outlives the value that it returns.
#![allow(dead_code, clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, Params, ToSql, params};
use serde_json::json;

pub const SCHEMA: &str = include_str!("../../../assets/hermes/schema.sql");
pub const SUMMARY: &str = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns, in brief.";
const DAY: f64 = 86_400.0;

/// Each table's rows, sorted, with every cell's column, type and value.
pub type Dump = BTreeMap<String, Vec<String>>;

/// One Hermes home.
#[derive(Clone, Debug)]
pub struct Hermes {
    pub home: PathBuf,
    /// The Unix time that ages count back from.
    pub now: f64,
}

impl Hermes {
    /// Makes `home`, and an empty store in it.
    pub fn create(home: &Path) -> Self {
        std::fs::create_dir_all(home).unwrap();
        let hermes = Self::open(home);
        hermes.sql(&format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} COMMIT;"));
        hermes
    }

    /// A store that is already there.
    pub fn open(home: &Path) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        Self { home: home.into(), now: now.floor() }
    }

    /// For tests with a fixed clock.
    pub fn at(self, now: f64) -> Self {
        Self { now, ..self }
    }

    /// Makes a profile under this root.
    pub fn profile(&self, name: &str) -> Self {
        Self::create(&self.home.join("profiles").join(name)).at(self.now)
    }

    pub fn path(&self) -> PathBuf {
        self.home.join("state.db")
    }

    pub fn connect(&self) -> Connection {
        let db = Connection::open(self.path()).unwrap();
        db.pragma_update(None, "synchronous", "OFF").unwrap();
        db
    }

    pub fn sql(&self, statements: &str) {
        self.connect().execute_batch(statements).unwrap();
    }

    /// The first cell of the first row.
    pub fn value<T: FromSql>(&self, query: &str) -> T {
        self.connect().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// The first cell of every row.
    pub fn values<T: FromSql>(&self, query: &str) -> Vec<T> {
        column(&self.connect(), query)
    }

    /// The ids of all session rows, sorted.
    pub fn ids(&self) -> Vec<String> {
        self.values("SELECT id FROM sessions ORDER BY id")
    }

    /// Writes a file under the home.
    pub fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.home.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Adds an empty, untitled `cli` session. It starts ten seconds after the latest activity in
    /// the store, kept between a day and an hour ago: later sessions are newer, and none is live.
    pub fn session(&self, id: &str) -> Session {
        let session = self.edit(id);
        session.run(
            "INSERT INTO sessions (id, source, model, started_at)
             SELECT ?1, 'cli', 'test-model', max(?2, coalesce(max(time), 0)) + 10
             FROM (SELECT started_at AS time FROM sessions UNION ALL SELECT timestamp FROM messages)
             WHERE time < ?3",
            params![id, self.now - DAY, self.now - 3600.0],
        );
        session
    }

    /// Goes on with a session that is already there.
    pub fn edit(&self, id: &str) -> Session {
        Session { hermes: self.clone(), db: self.connect(), id: id.into() }
    }

    /// Every row of every table, but for the insides of the full-text indexes.
    pub fn dump(&self) -> Dump {
        let db = self.connect();
        let tables = "SELECT name FROM pragma_table_list
            WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite_%'";
        let rows = |table: &str| {
            let mut select = db.prepare(&format!("SELECT * FROM \"{table}\"")).unwrap();
            let names: Vec<String> = select.column_names().map(Into::into).collect();
            let rows = select.query_map([], |row| {
                let cell = |name: &String| format!("{name}={}", show(row.get_ref_unwrap(&**name)));
                Ok(names.iter().map(cell).collect::<Vec<_>>().join(" "))
            });
            let mut rows: Vec<String> = rows.unwrap().map(Result::unwrap).collect();
            rows.sort();
            rows
        };
        column::<String>(&db, tables).into_iter().map(|name| (name.clone(), rows(&name))).collect()
    }

    /// Panics unless the store is as dumped and its indexes are sound.
    #[track_caller]
    pub fn assert_unchanged(&self, before: &Dump) {
        self.assert_same_rows(before);
        self.check_indexes();
    }

    /// Panics, naming the rows that differ, unless the store is as dumped.
    #[track_caller]
    pub fn assert_same_rows(&self, before: &Dump) {
        let after = self.dump();
        assert!(before.keys().eq(after.keys()), "the set of tables changed");
        for ((table, old), new) in before.iter().zip(after.values()).filter(|(a, b)| a.1 != *b) {
            let only = |a: &[String], b: &[String]| -> Vec<String> {
                a.iter().filter(|row| !b.contains(row)).take(5).cloned().collect()
            };
            assert!(
                old == new,
                "{table} lost {:#?} and gained {:#?}",
                only(old, new),
                only(new, old)
            );
        }
    }

    /// Panics unless FTS5 finds each index sound, and none holds a message that is gone.
    #[track_caller]
    pub fn check_indexes(&self) {
        let db = self.connect();
        let indexes = "SELECT name FROM pragma_table_list WHERE type = 'virtual'";
        for index in column::<String>(&db, indexes) {
            let check =
                format!("INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)");
            assert_eq!(db.execute_batch(&check), Ok(()), "{index} is damaged");
            let stale =
                format!("SELECT id FROM {index}_docsize WHERE id NOT IN (SELECT id FROM messages)");
            assert_eq!(column::<i64>(&db, &stale), [0; 0], "{index} holds deleted messages");
        }
    }
}

/// One session row. Each message comes a second after the one before.
pub struct Session {
    hermes: Hermes,
    db: Connection,
    pub id: String,
}

impl Session {
    /// Sets any column of the session's row.
    pub fn set(self, column: &str, value: impl ToSql) -> Self {
        self.run(
            &format!("UPDATE sessions SET {column} = ?2 WHERE id = ?1"),
            params![self.id, value],
        );
        self
    }

    pub fn title(self, title: &str) -> Self {
        self.set("title", title)
    }

    pub fn source(self, source: &str) -> Self {
        self.set("source", source)
    }

    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        self.set("cwd", folder.as_ref().to_str())
    }

    pub fn parent(self, id: &str) -> Self {
        self.set("parent_session_id", id)
    }

    pub fn archived(self) -> Self {
        self.set("archived", 1)
    }

    pub fn ended(self, reason: &str) -> Self {
        let time = self.last_active();
        self.set("ended_at", time).set("end_reason", reason)
    }

    /// Moves the row and its messages so far, so that the last activity is at this Unix time.
    pub fn active_at(self, time: f64) -> Self {
        let shift = params![self.id, time - self.last_active()];
        self.run("UPDATE messages SET timestamp = timestamp + ?2 WHERE session_id = ?1", shift);
        self.run(
            "UPDATE sessions SET started_at = started_at + ?2, ended_at = ended_at + ?2 WHERE id = ?1",
            shift,
        );
        self
    }

    pub fn seconds_old(self, seconds: u32) -> Self {
        let time = self.hermes.now - f64::from(seconds);
        self.active_at(time)
    }

    pub fn days_old(self, days: u32) -> Self {
        self.seconds_old(days * 86_400)
    }

    /// Adds a message of any role. The content may be text, bytes, a number or NULL.
    pub fn message(self, role: &str, content: impl ToSql) -> Self {
        self.run(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?1, ?2, ?3, ?4)",
            params![self.id, role, content, self.last_active() + 1.0],
        );
        self.run("UPDATE sessions SET message_count = message_count + 1 WHERE id = ?1", [&self.id]);
        self
    }

    pub fn user(self, text: &str) -> Self {
        self.message("user", text)
    }

    pub fn assistant(self, text: &str) -> Self {
        self.message("assistant", text)
    }

    /// Adds messages in turn, the user's first.
    pub fn chat(self, texts: &[&str]) -> Self {
        let roles = ["user", "assistant"].into_iter().cycle();
        roles.zip(texts).fold(self, |session, (role, text)| session.message(role, text))
    }

    /// Sets any column of the latest message.
    pub fn with(self, column: &str, value: impl ToSql) -> Self {
        let latest = "SELECT max(id) FROM messages WHERE session_id = ?1";
        self.run(
            &format!("UPDATE messages SET {column} = ?2 WHERE id = ({latest})"),
            params![self.id, value],
        );
        self
    }

    /// Adds the assistant's call of a tool, and its result.
    pub fn tool(self, name: &str, arguments: serde_json::Value, output: &str) -> Self {
        let id = format!("call_{}", self.last_active());
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let calls = json!([{"id": id, "type": "function", "function": function}]);
        let count = "UPDATE sessions SET tool_call_count = tool_call_count + 1 WHERE id = ?1";
        self.run(count, [&self.id]);
        let called = self.assistant("").with("tool_calls", calls.to_string());
        called.message("tool", output).with("tool_call_id", id).with("tool_name", name)
    }

    /// Takes back the last `rows` active messages, as `/undo` does.
    pub fn undo(self, rows: u32) -> Self {
        self.run(
            "UPDATE messages SET active = 0 WHERE id IN
             (SELECT id FROM messages WHERE session_id = ?1 AND active ORDER BY id DESC LIMIT ?2)",
            params![self.id, rows],
        );
        self.recount()
    }

    /// Compacts in place: retires every active row, then adds copies of the first `head`, a
    /// summary, and copies of the last `tail`.
    pub fn compact(self, head: usize, tail: usize) -> Self {
        let context = self.context();
        let retire =
            "UPDATE messages SET active = 0, compacted = 1 WHERE session_id = ?1 AND active";
        self.run(retire, [&self.id]);
        self.summarise(&context, head, tail)
    }

    /// Ends this row as compressed, and returns the empty row that carries it on.
    pub fn continuation(self, id: &str) -> Self {
        self.ended("compression").child(id, None)
    }

    /// A continuation that opens as Hermes's do, with copies around a summary.
    pub fn compress(self, id: &str, head: usize, tail: usize) -> Self {
        let context = self.context();
        self.continuation(id).summarise(&context, head, tail)
    }

    /// Returns a branch, which holds copies of the active messages.
    pub fn branch(self, id: &str) -> Self {
        let context = self.context();
        self.child(id, Some("_branched_from")).copy(&context)
    }

    /// Returns an empty sub-agent's row.
    pub fn delegate(self, id: &str) -> Self {
        self.child(id, Some("_delegate_from")).source("subagent")
    }

    /// Records tokens and cost, on the row and in the table that a delete cascades to.
    pub fn usage(self, tokens: u32, cost: f64) -> Self {
        self.run(
            "INSERT INTO session_model_usage (session_id, model, input_tokens, estimated_cost_usd)
             VALUES (?1, 'test-model', ?2, ?3)",
            params![self.id, tokens, cost],
        );
        self.set("input_tokens", tokens).set("estimated_cost_usd", cost)
    }

    fn child(self, id: &str, marker: Option<&str>) -> Self {
        let config = marker.map(|marker| json!({ marker: self.id }).to_string());
        self.run(
            "INSERT INTO sessions (id, source, model, cwd, parent_session_id, model_config, started_at)
             SELECT ?2, source, model, cwd, id, ?3, ?4 FROM sessions WHERE id = ?1",
            params![self.id, id, config, self.last_active() + 1.0],
        );
        Self { id: id.into(), ..self }
    }

    fn summarise(self, context: &[i64], head: usize, tail: usize) -> Self {
        self.copy(&context[..head]).assistant(SUMMARY).copy(&context[context.len() - tail..])
    }

    fn copy(self, messages: &[i64]) -> Self {
        const COLUMNS: &str = "role, content, tool_calls, tool_call_id, tool_name";
        for message in messages {
            self.run(
                &format!(
                    "INSERT INTO messages (session_id, timestamp, {COLUMNS})
                     SELECT ?1, ?2, {COLUMNS} FROM messages WHERE id = ?3"
                ),
                params![self.id, self.last_active() + 1.0, message],
            );
        }
        self.recount()
    }

    fn recount(self) -> Self {
        let active = i64::try_from(self.context().len()).unwrap();
        self.set("message_count", active)
    }

    /// The ids of the active messages.
    fn context(&self) -> Vec<i64> {
        let active = "SELECT id FROM messages WHERE session_id = ?1 AND active ORDER BY id";
        let mut select = self.db.prepare(active).unwrap();
        select.query_map([&self.id], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    fn last_active(&self) -> f64 {
        let latest = "SELECT coalesce((SELECT max(timestamp) FROM messages WHERE session_id = ?1),
            started_at) FROM sessions WHERE id = ?1";
        self.db.query_row(latest, [&self.id], |row| row.get(0)).unwrap()
    }

    fn run(&self, statement: &str, values: impl Params) {
        self.db.execute(statement, values).unwrap();
    }
}

fn column<T: FromSql>(db: &Connection, query: &str) -> Vec<T> {
    let mut select = db.prepare(query).unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Text is shown byte for byte, since it need not be UTF-8.
fn show(cell: ValueRef<'_>) -> String {
    match cell {
        ValueRef::Text(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        other => format!("{other:?}"),
    }
}
