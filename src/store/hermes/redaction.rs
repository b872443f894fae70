//! Where Hermes keeps a session's text outside its own rows, and which rows cannot be changed.

use super::{Database, Hermes, guards, nul_bytes};
use crate::session::{Error, Result};
use crate::store::rewriting::RowName;
use crate::store::rows::{Table, Value};
use crate::store::secrets::{FileKind, SharedRows, Traces};

const INSTEAD: &str = "rotate the key, and delete the session if it must go";

pub fn traces(Hermes { home, database, .. }: &Hermes) -> Traces {
    let prefixes = &["goal:", "loop:", "heartbeat:"];
    let standing_work = SharedRows { database: database.clone(), column: "key", prefixes };
    Traces { rows: vec![standing_work], ..Traces::default() }
        .file(home.join(".hermes_history"), FileKind::Mixed)
        .folder(&home.join("pastes"), FileKind::Mixed)
        .folder(&home.join("logs"), FileKind::Mixed)
        .folder(&home.join("memories"), FileKind::Foreign)
        .folder(&home.join("session-exports"), FileKind::Foreign)
}

/// Triggers keep the search indexes in step with a message, where they can.
pub fn require_changeable(database: &Database<'_>, rows: &[RowName]) -> Result<()> {
    let messages = rows.iter().filter(|row| row.table == "messages");
    let ids: Vec<Value> = messages.flat_map(|row| &row.key).map(|(_, id)| id.clone()).collect();
    if ids.is_empty() {
        return Ok(());
    }
    guards::require_indexes(database, INSTEAD)?;
    if nul_bytes::find_cut(database, &Table::read(&database.connection, "messages", "id", &ids)?)?
        .is_empty()
    {
        return Ok(());
    }
    let message = "a secret is in a message with an attachment, which an older SQLite has indexed in a way that only Hermes can update";
    Err(Error::refused(message).hint(INSTEAD))
}
