//! Builds a store of OpenCode 2, fresh or by upgrading one of OpenCode 1.

use serde_json::{Value, json};

use super::fixture::{self, OpenCode, text};
use crate::support::Home;

const SCHEMA: &str = "
DROP TABLE session_message;
DELETE FROM event;
CREATE TABLE kv (key text PRIMARY KEY, value text NOT NULL, time_updated integer NOT NULL);
CREATE TABLE session_v2 (id text PRIMARY KEY,
    project_id text NOT NULL REFERENCES project(id) ON DELETE CASCADE, parent_id text,
    fork_session_id text, fork_boundary text, slug text NOT NULL, directory text NOT NULL,
    title text, version text NOT NULL, cost real DEFAULT 0 NOT NULL, revert text, permission text,
    model text, time_created integer NOT NULL, time_updated integer NOT NULL,
    time_archived integer, time_suspended integer);
CREATE TABLE session_message (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session_v2(id) ON DELETE CASCADE, type text NOT NULL,
    seq integer NOT NULL, time_created integer NOT NULL, time_updated integer NOT NULL,
    data text NOT NULL, UNIQUE (session_id, seq));
CREATE TABLE session_part (
    message_id text NOT NULL REFERENCES session_message(id) ON DELETE CASCADE,
    session_id text NOT NULL REFERENCES session_v2(id) ON DELETE CASCADE,
    ordinal integer NOT NULL, data text NOT NULL, PRIMARY KEY (message_id, ordinal));
CREATE TABLE session_inbox (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session_v2(id) ON DELETE CASCADE, payload text NOT NULL);
CREATE TABLE blob (hash text PRIMARY KEY, data blob NOT NULL);
CREATE TABLE blob_ref (session_id text NOT NULL REFERENCES session_v2(id) ON DELETE CASCADE,
    message_id text NOT NULL, hash text NOT NULL REFERENCES blob(hash) ON DELETE CASCADE,
    PRIMARY KEY (session_id, message_id, hash));
CREATE TABLE instruction_blob (hash text PRIMARY KEY, value text);
CREATE TABLE instruction_state (
    session_id text PRIMARY KEY REFERENCES session_v2(id) ON DELETE CASCADE,
    initial_values text NOT NULL, current_values text NOT NULL);
CREATE TABLE job (notification_id text PRIMARY KEY, session_id text NOT NULL,
    status text NOT NULL, output text);
CREATE TABLE schedule (id text PRIMARY KEY,
    session_id text REFERENCES session_v2(id) ON DELETE CASCADE, status text NOT NULL);";

pub fn fresh() -> (Home, OpenCode) {
    let (home, store) = fixture::home();
    store.begin_upgrade();
    store.sql(
        "DROP TABLE part; DROP TABLE message; DROP TABLE todo; DROP TABLE session_share;
         DROP TABLE session",
    );
    (home, store)
}

pub fn reply(content: &[Value]) -> Value {
    json!({"content": content, "time": {"completed": 1}, "model": {"id": "oak-2"}})
}

impl OpenCode {
    /// Makes the tables, and copies nothing.
    pub fn begin_upgrade(&self) {
        self.sql(SCHEMA);
    }

    /// Copies one session, as the upgrade does, but with only the first part of each message.
    pub fn take_over(&self, id: &str) {
        self.sql(&format!(
            "INSERT INTO session_v2 (id, project_id, parent_id, slug, directory, title, version,
                                     time_created, time_updated, time_archived)
             SELECT id, project_id, parent_id, slug, directory, title, version, time_created,
                    time_updated, time_archived FROM session WHERE id = '{id}';
             INSERT INTO session_message
             SELECT m.id, m.session_id, m.data ->> 'role', row_number() OVER (ORDER BY m.id) - 1,
                    m.time_created, m.time_updated, iif(m.data ->> 'role' = 'user',
                        json_object('text', p.data ->> 'text'),
                        json_object('content', json_array(json(p.data)),
                                    'time', json_object('completed', 1)))
             FROM message m JOIN part p ON p.id = (SELECT min(id) FROM part WHERE message_id = m.id)
             WHERE m.session_id = '{id}';
             INSERT INTO event_sequence SELECT '{id}', count(*) - 1 FROM message WHERE session_id = '{id}'
             ON CONFLICT DO UPDATE SET seq = excluded.seq;
             DELETE FROM event WHERE aggregate_id = '{id}'"
        ));
    }

    pub fn note_upgrade(&self, progress: Value) {
        let sql = "REPLACE INTO kv VALUES ('migration.v1-v2', ?, 4000000000000)";
        self.db.execute(sql, [progress.to_string()]).unwrap();
    }

    pub fn upgrade(&self) {
        self.begin_upgrade();
        let mut select = self.db.prepare("SELECT id FROM session").unwrap();
        let ids: Vec<String> =
            select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        ids.iter().for_each(|id| self.take_over(id));
        self.note_upgrade(json!({"phase": "completed"}));
    }

    /// A session of OpenCode 2's own, in which the user and the assistant take turns.
    pub fn new_session(&self, id: &str, title: Option<&str>, said: &[&str]) {
        let sql = "INSERT INTO session_v2 (id, project_id, slug, directory, title, version, time_created, time_updated)
                   VALUES (?1, 'global', 'calm-otter', '/work/app', ?2, '2.2.5', ?3, ?3)";
        self.db.execute(sql, (id, title, self.tick())).unwrap();
        self.db.execute("INSERT INTO event_sequence VALUES (?, 0)", [id]).unwrap();
        for (at, said) in said.iter().enumerate() {
            match at % 2 {
                0 => self.new_message(id, "user", json!({"text": said})),
                _ => self.new_message(id, "assistant", reply(&[text(said)])),
            };
        }
    }

    /// Returns the message's id.
    pub fn new_message(&self, session: &str, kind: &str, data: Value) -> String {
        let time = self.tick();
        let id = format!("msg_{time:012x}");
        let sql = "UPDATE event_sequence SET seq = seq + 3 WHERE aggregate_id = ? RETURNING seq";
        let seq: i64 = self.db.query_row(sql, [session], |row| row.get(0)).unwrap();
        let sql = "INSERT INTO session_message VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)";
        self.db.execute(sql, (&id, session, kind, seq, time, data.to_string())).unwrap();
        let sql = "UPDATE session_v2 SET time_updated = ? WHERE id = ?";
        self.db.execute(sql, (time, session)).unwrap();
        id
    }
}
