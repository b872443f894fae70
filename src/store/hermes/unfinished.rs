//! Prompts that the unified runtime has taken and not answered. They may be in its ledger alone.

use super::Database;
use super::schema::ADMISSIONS;
use crate::session::{Message, Result, Role, SessionId, Transcript, text};
use crate::store::{rows, sqlite};

#[derive(Hash)]
pub struct Turn {
    /// The first row of its conversation.
    pub owner: SessionId,
    is_lost: bool,
    prompt: Option<String>,
}

pub fn read(database: &Database<'_>) -> Result<Vec<Turn>> {
    let (table, key) = ADMISSIONS;
    // The scan warns of a half-migrated table.
    let columns = rows::columns(&database.connection, table)?;
    if ![key, "status", "payload_json"].iter().all(|it| columns.iter().any(|name| name == it)) {
        return Ok(Vec::new());
    }
    let mut statement = database.connection.prepare(&format!(
        "SELECT {key}, status IS 'unknown', iif(json_valid(payload_json), payload_json ->> 'text', NULL)
         FROM {table} WHERE status IS NOT 'terminal' ORDER BY rowid"
    ))?;
    let turns = statement.query_map([], |row| {
        Ok(Turn {
            owner: sqlite::text(row, 0).unwrap_or_default().into(),
            is_lost: sqlite::flag(row, 1),
            prompt: sqlite::text(row, 2).filter(|it| !it.trim().is_empty()).map(Into::into),
        })
    })?;
    Ok(turns.collect::<Result<_, _>>()?)
}

/// Warns of each lost turn. A session with no other message gets the prompts, as it is not empty.
pub fn add(turns: &[Turn], transcript: &mut Transcript) {
    let is_empty = transcript.messages.is_empty();
    for turn in turns.iter().filter(|turn| turn.is_lost || is_empty) {
        let fate = if turn.is_lost { "was lost in a crash" } else { "has not finished" };
        let start = turn.prompt.as_ref().map(|it| format!(": {}", text::excerpt(it, 100)));
        let start = start.unwrap_or_default();
        transcript
            .warnings
            .push(format!("a turn {fate}, and Hermes's ledger has its prompt{start}"));
        if let Some(text) = turn.prompt.clone().filter(|_| is_empty) {
            transcript.messages.push(Message { role: Role::User, text, time: None, active: false });
        }
    }
}
