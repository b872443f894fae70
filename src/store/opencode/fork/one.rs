//! A fork's rows in OpenCode 1's tables.

use serde_json::json;

use super::{new_id, relabel, ticks, twins};
use crate::session::{Action, Error, Result, SessionId, Time};
use crate::store::opencode::Database;
use crate::store::rows::{SavedRow, Table, Value};

/// `standing` has the ids of the original's messages that the fork takes.
pub fn dependents(
    database: &Database<'_>,
    id: &SessionId,
    standing: &[Value],
    undone_part: Option<&str>,
    focus: Option<&str>,
    now: Time,
) -> Result<Vec<Table>> {
    let mut messages = Table::read(&database.connection, "message", "id", standing)?;
    let mut parts = Table::read(&database.connection, "part", "message_id", standing)?;
    let rows = std::mem::take(&mut parts.rows);
    let stands =
        |row: &SavedRow| undone_part.is_none() || parts.cell(row, "id").as_str() < undone_part;
    parts.rows = rows.into_iter().filter(stands).collect();
    let renamed = twins(&messages);
    relabel(&mut messages, id, &renamed);
    relabel(&mut parts, id, &renamed);
    if let Some(focus) = focus {
        add_brief(&mut messages, &mut parts, id, focus, now)?;
    }
    Ok(vec![messages, parts])
}

/// Adds a message from the user that says what the fork is for.
fn add_brief(
    messages: &mut Table,
    parts: &mut Table,
    session: &SessionId,
    focus: &str,
    now: Time,
) -> Result<()> {
    let data =
        |row| serde_json::from_str::<serde_json::Value>(messages.cell(row, "data").as_str()?).ok();
    let prompt = messages.rows.iter().rev().filter_map(data).find(|data| data["role"] == "user");
    let prompt = prompt.ok_or_else(|| {
        Error::refused("it has no prompt from which a brief could take its model")
            .hint("fork it without a focus")
    })?;
    let (message, millis) = (new_id("msg", ticks(now)), now.0 / 1000);
    let info = json!({"role": "user", "time": {"created": millis}, "agent": prompt["agent"], "model": prompt["model"]});
    let text = json!({"type": "text", "text": Action::brief(focus)});
    for (table, id, data) in
        [(messages, message.clone(), info), (parts, new_id("prt", ticks(now)), text)]
    {
        let cell = |column: &String| match column.as_str() {
            "id" => Value::text(&id),
            "message_id" => Value::text(&message),
            "session_id" => Value::text(session.as_str()),
            "time_created" | "time_updated" => Value::Integer(millis),
            "data" => Value::text(&data.to_string()),
            _ => Value::Null,
        };
        table.rows.push(SavedRow { rowid: None, values: table.columns.iter().map(cell).collect() });
    }
    Ok(())
}
