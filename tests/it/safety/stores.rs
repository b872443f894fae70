//! Stores as other releases of Hermes have them. Those after 0.19 follow its source, and were not
//! made by running it.

use rusqlite::Connection;

use crate::support::{Hermes, Home};

pub const STRUCTURED: &str = "\0json:[{\"type\": \"text\", \"text\": \"look at this picture\"}]";

/// The columns, tables and row triggers that came after 0.19.
const NEWER: &str = "
    UPDATE schema_version SET version = 31;
    CREATE TABLE system_prompts (hash TEXT PRIMARY KEY, prompt TEXT NOT NULL);
    CREATE TABLE session_turn_leases (conversation_id TEXT PRIMARY KEY, holder TEXT, acquired_at REAL, expires_at REAL);
    ALTER TABLE sessions ADD system_prompt_hash TEXT REFERENCES system_prompts (hash);
    ALTER TABLE sessions ADD tool_names TEXT;
    ALTER TABLE sessions ADD title_source TEXT;
    ALTER TABLE sessions ADD last_activity_at REAL;
    ALTER TABLE sessions ADD pinned INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD hidden INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD auto_archived INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD transcript_revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD message_uid TEXT;
    ALTER TABLE messages ADD display_identity BLOB;
    ALTER TABLE messages ADD display_order INTEGER;
    CREATE INDEX by_identity ON messages (session_id, display_identity);
    CREATE TRIGGER fill_in AFTER INSERT ON messages BEGIN
        UPDATE messages SET message_uid = coalesce(message_uid, hex(randomblob(8))),
            display_order = coalesce(display_order, id) WHERE id = new.id;
        UPDATE sessions SET transcript_revision = transcript_revision + 1 WHERE id = new.session_id;
    END;
    CREATE TRIGGER renumber AFTER DELETE ON messages BEGIN
        UPDATE messages SET display_order = id
            WHERE session_id = old.session_id AND display_identity = old.display_identity;
        UPDATE sessions SET transcript_revision = transcript_revision + 1 WHERE id = old.session_id;
    END;";

/// What the unified runtime adds.
pub const RUNTIME: &str = "
    UPDATE schema_version SET version = 33;
    ALTER TABLE sessions ADD created_source TEXT;
    ALTER TABLE sessions ADD runtime_revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD runtime_generation INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE runtime_epoch (singleton INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, instance_id TEXT NOT NULL);
    CREATE TABLE session_admissions (seq INTEGER PRIMARY KEY AUTOINCREMENT,
        admission_id TEXT NOT NULL UNIQUE, request_id TEXT NOT NULL, principal_id TEXT NOT NULL,
        target_session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE RESTRICT,
        lineage_json TEXT NOT NULL, payload_json TEXT NOT NULL, payload_digest TEXT NOT NULL, intent TEXT NOT NULL,
        status TEXT NOT NULL CHECK (status IN ('queued', 'started', 'unknown', 'terminal')),
        outcome TEXT, owner_epoch INTEGER, generation INTEGER,
        UNIQUE (principal_id, target_session_id, request_id));
    CREATE INDEX admissions_by_target ON session_admissions (target_session_id, status, seq);
    CREATE TABLE worker_executions (execution_id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE RESTRICT,
        kind TEXT NOT NULL, owner_epoch INTEGER NOT NULL, generation INTEGER NOT NULL,
        status TEXT NOT NULL CHECK (status IN ('registered', 'running', 'unknown', 'terminal')),
        adoption_digest TEXT NOT NULL, last_sequence INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX workers_by_session ON worker_executions (session_id, status);
    CREATE TABLE worker_receipts (
        execution_id TEXT NOT NULL REFERENCES worker_executions (execution_id) ON DELETE RESTRICT,
        sequence INTEGER NOT NULL, payload_digest TEXT NOT NULL, result_json TEXT NOT NULL,
        PRIMARY KEY (execution_id, sequence));
    CREATE TRIGGER ledger_guard BEFORE DELETE ON sessions
    WHEN old.id IN (SELECT target_session_id FROM session_admissions UNION SELECT session_id FROM worker_executions)
    BEGIN SELECT RAISE(ABORT, 'it has turns in the ledger'); END;";

/// A store of a release after 0.19, with this layout of its full-text indexes.
pub fn newer(layout: u8) -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    let (words, trigrams) = ("messages_fts", "messages_fts_trigram");
    let mut sql = format!("{}{}{NEWER}", dropping(words), dropping(trigrams));
    let whole =
        [("content", "{}.content"), ("tool_name", "{}.tool_name"), ("tool_calls", "{}.tool_calls")];
    let cut = "CASE {}.role WHEN 'tool' THEN substr({}.content, 1, 8192) ELSE {}.content END";
    let spoken = "{}.role != 'tool' AND EXISTS (SELECT 1 FROM sessions s
        WHERE s.id = {}.session_id AND s.source NOT IN ('cron', 'subagent'))";
    sql += &match layout {
        3 => index(words, "unicode61", &[("content", cut), whole[1], whole[2]], "true"),
        _ => index(words, "unicode61", &whole, "true"),
    };
    sql += &match layout {
        1 => index(trigrams, "trigram", &whole, "{}.role != 'tool'"),
        _ => index(trigrams, "trigram", &whole[..2], spoken),
    };
    hermes.sql(&sql);
    (home, hermes)
}

/// 0.13, as far as it matters here: nothing can be archived, and an undo really deletes.
pub fn oldest() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("ALTER TABLE sessions DROP archived; ALTER TABLE sessions DROP rewind_count; DROP TABLE compression_locks");
    (home, hermes)
}

pub fn rollback_journal() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("PRAGMA journal_mode = DELETE");
    (home, hermes)
}

pub fn dropping(index: &str) -> String {
    let triggers = ["insert", "delete", "update"]
        .map(|event| format!("DROP TRIGGER IF EXISTS {index}_{event};"));
    format!("{} DROP TABLE {index};", triggers.concat())
}

/// An external-content index of the rows that pass `filter`, which honours the rebuild markers.
/// In each expression `{}` stands for the row.
fn index(name: &str, tokenizer: &str, columns: &[(&str, &str)], filter: &str) -> String {
    let list =
        |each: fn(&(&str, &str)) -> String| columns.iter().map(each).collect::<Vec<_>>().join(", ");
    let (names, values) = (list(|c| c.0.into()), list(|c| format!("{} AS {}", c.1, c.0)));
    let marker = |key| {
        format!("coalesce((SELECT value + 0 FROM state_meta WHERE key = 'fts_rebuild_{key}'), 0)")
    };
    let filter = format!(
        "{filter} AND ({{}}.id <= {} OR {{}}.id > {})",
        marker("progress"),
        marker("high_water")
    );
    let select =
        |row, from| format!("{{}}.id AS id, {values} {from} WHERE {filter}").replace("{}", row);
    let add = format!("INSERT INTO {name} (rowid, {names}) SELECT {};", select("new", ""));
    let remove = format!(
        "INSERT INTO {name} ({name}, rowid, {names}) SELECT 'delete', {};",
        select("old", "")
    );
    format!(
        "CREATE VIEW {name}_src AS SELECT {};
         CREATE VIRTUAL TABLE {name} USING fts5({names}, content = {name}_src, content_rowid = id, tokenize = {tokenizer});
         CREATE TRIGGER {name}_insert AFTER INSERT ON messages BEGIN {add} END;
         CREATE TRIGGER {name}_delete AFTER DELETE ON messages BEGIN {remove} END;
         CREATE TRIGGER {name}_update AFTER UPDATE OF {names} ON messages BEGIN {remove} {add} END;",
        select("m", "FROM messages m"),
    )
}

/// Adds messages in bulk. Each counts for about 250 bytes of a slice.
pub fn lengthen(hermes: &Hermes, id: &str, messages: u32) {
    hermes.sql(&format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {messages})
         INSERT INTO messages (session_id, role, content, timestamp)
         SELECT id, iif(i % 2, 'user', 'assistant'), 'turn ' || i, started_at FROM n, sessions WHERE id = '{id}'"
    ));
}

/// Adds the session `large`, which takes four slices to move, with a branch and a row of usage.
pub fn add_large(hermes: &Hermes) {
    hermes.session("large").title("Large").user("first").usage(5, 0.1).branch("twig");
    lengthen(hermes, "large", 1500);
}

/// Adds sessions `s1`, `s2` and so on, of two messages each.
pub fn add_many(hermes: &Hermes, count: u32) {
    hermes.sql(&format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO sessions (id, source, started_at) SELECT 's' || i, iif(i % 2, 'odd', 'even'), {} + i FROM n;
         INSERT INTO messages (session_id, role, content, timestamp)
         SELECT id, column1, 'about ' || id, started_at FROM sessions, (VALUES ('user'), ('assistant'))
         WHERE source IN ('odd', 'even')",
        hermes.now - 200_000.0
    ));
}

pub fn count_messages(connection: &Connection, id: &str) -> i64 {
    let sql = "SELECT count(*) FROM messages WHERE session_id = ?";
    connection.query_row(sql, [id], |row| row.get(0)).unwrap()
}
