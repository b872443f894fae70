//! Reads and writes single cells of `sessions`.

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::Database;
use crate::session::{Result, SessionId};
use crate::store::rows::{Column, Value};
use crate::store::sqlite::quote;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cell {
    pub row: SessionId,
    pub started_at: Value,
    pub column: String,
    pub before: Value,
    pub after: Value,
}

impl Cell {
    pub fn is_title(&self) -> bool {
        self.column == "title"
    }

    /// `None` if the row is gone, or is another by the same id.
    pub fn current(&self, database: &Database<'_>) -> Result<Option<Value>> {
        let found = read(database, &self.row, &self.column)?;
        Ok(found.filter(|(started_at, _)| *started_at == self.started_at).map(|(_, value)| value))
    }
}

/// A row's start, and one of its cells.
pub fn read(
    database: &Database<'_>,
    row: &SessionId,
    column: &str,
) -> Result<Option<(Value, Value)>> {
    if !database.schema.sessions.has(column) {
        return Ok(None);
    }
    let sql = format!("SELECT started_at, {} FROM sessions WHERE id = ?", quote(column));
    let mut statement = database.connection.prepare_cached(&sql)?;
    Ok(statement.query_row([row.as_str()], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
}

pub fn write(database: &Database<'_>, row: &SessionId, column: &str, value: &Value) -> Result<()> {
    Column { table: "sessions", name: column }.set(&database.connection, row, value)
}

/// The ids as values to look rows up by.
pub fn keys(ids: &[SessionId]) -> Vec<Value> {
    ids.iter().map(|id| Value::text(id.as_str())).collect()
}
