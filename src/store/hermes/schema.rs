//! Which tables, columns and triggers a store has. Its version number does not tell.

use std::collections::HashSet;

use rusqlite::Connection;

use crate::session::{Error, Result};
use crate::store::newer::{self, Newer};
use crate::store::rows;

/// A table, and the column by which a session's rows in it are found.
pub type Link = (&'static str, &'static str);

/// The prompts that the unified runtime has taken.
pub const ADMISSIONS: Link = ("session_admissions", "target_session_id");

/// The tables of every release that we know.
pub const TABLES: &str = "async_delegations compression_locks conversation_generations \
    delivery_obligations gateway_heartbeats gateway_hygiene_state gateway_routing messages \
    messages_fts* runtime_epoch schema_version session_admissions session_model_usage \
    session_turn_leases sessions state_meta system_prompts telegram_dm_topic_bindings \
    telegram_dm_topic_mode worker_executions worker_receipts";
const NOUNS: &[&str] = &["session", "message"];

pub struct Schema {
    /// Tables, views, indexes and triggers.
    objects: HashSet<String>,
    pub sessions: Columns,
    pub messages: Columns,
}

pub struct Columns(Vec<String>);

impl Schema {
    pub fn read(connection: &Connection) -> Result<Self> {
        let mut names = connection.prepare("SELECT name FROM sqlite_schema")?;
        let objects: HashSet<String> =
            names.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let sessions = Columns(rows::columns(connection, "sessions")?);
        let messages = Columns(rows::columns(connection, "messages")?);
        if !(sessions.has("id") && sessions.has("started_at") && messages.has("session_id")) {
            newer::refuse(Newer::among(connection, &objects, NOUNS)?)?;
            return Err(Error::failed("it is not a Hermes store, as it lacks the tables of one"));
        }
        Ok(Self { objects, sessions, messages })
    }

    pub fn newer(&self, connection: &Connection) -> Result<Option<Newer>> {
        Newer::among(connection, &self.objects, NOUNS)
    }

    pub fn has(&self, object: &str) -> bool {
        self.objects.contains(object)
    }

    /// The unified runtime, in which a gateway process owns the store.
    pub fn has_runtime(&self) -> bool {
        self.has("session_admissions")
    }

    /// It has any of the runtime's tables, as even a half-migrated store does.
    pub fn has_ledger(&self) -> bool {
        self.has_runtime() || self.has("worker_executions") || self.has("worker_receipts")
    }
}

impl Columns {
    pub fn has(&self, column: &str) -> bool {
        self.0.iter().any(|name| name == column)
    }

    /// The column, or NULL if this store lacks it.
    pub fn or_null<'a>(&self, column: &'a str) -> &'a str {
        if self.has(column) { column } else { "NULL" }
    }

    /// A select list that any store can answer.
    pub fn select(&self, columns: &[&str]) -> String {
        columns.iter().map(|column| self.or_null(column)).collect::<Vec<_>>().join(", ")
    }
}
