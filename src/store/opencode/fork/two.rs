//! A fork's rows in OpenCode 2's tables. OpenCode works its instructions out anew at its next turn.

use serde_json::json;

use super::{new_id, relabel, ticks, twins};
use crate::session::{Action, Result, SessionId, Time};
use crate::store::opencode::Database;
use crate::store::opencode::contents::{self, EVENT_COUNTS, new_table, set};
use crate::store::rows::{SavedRow, Table, Value};

/// `standing` has the ids of the original's messages that the fork takes, in order. The last of
/// them is cut before the call `end`.
pub fn dependents(
    database: &Database<'_>,
    sessions: &mut Table,
    (from, id): (&SessionId, &SessionId),
    (standing, end): (&[Value], Option<&str>),
    focus: Option<&str>,
    now: Time,
) -> Result<Vec<Table>> {
    let (original, fork) = ([Value::text(from.as_str())], Value::text(id.as_str()));
    if let Some(last) = standing.last().and_then(Value::as_str) {
        let boundary = json!({"type": "through", "messageID": last}).to_string();
        set(sessions, 0, "fork_session_id", original[0].clone());
        set(sessions, 0, "fork_boundary", Value::text(&boundary));
    }
    let mut messages = Table::read(&database.connection, "session_message", "id", standing)?;
    let rows = std::mem::take(&mut messages.rows);
    messages.rows = rows.into_iter().filter(|row| !is_under_way(&messages, row)).collect();
    if let Some((end, last)) = end.zip(standing.last()) {
        let at = messages.rows.iter().position(|row| messages.cell(row, "id") == last);
        let cut =
            |at: usize| Some((at, before_call(messages.cell(&messages.rows[at], "data"), end)?));
        if let Some((at, data)) = at.and_then(cut) {
            set(&mut messages, at, "data", data);
        }
    }
    let renamed = twins(&messages);

    let mut files = contents::related(database, "blob_ref", "session_id", &original)?;
    let rows = std::mem::take(&mut files.rows);
    let is_taken = |row: &SavedRow| {
        files.cell(row, "message_id").as_str().is_some_and(|id| renamed.contains_key(id))
    };
    files.rows = rows.into_iter().filter(is_taken).collect();
    let mut entries = contents::related(database, "instruction_entry", "session_id", &original)?;
    for table in [&mut messages, &mut files, &mut entries] {
        relabel(table, id, &renamed);
    }

    let mut seq = match messages.rows.last().map(|row| messages.cell(row, "seq")) {
        Some(Value::Integer(seq)) => *seq,
        _ => -1,
    };
    if let Some(focus) = focus {
        seq = seq.saturating_add(1);
        let millis = now.0 / 1000;
        let data = json!({"time": {"created": millis}, "text": Action::brief(focus)});
        let cell = |column: &String| match column.as_str() {
            "id" => Value::text(&new_id("msg", ticks(now))),
            "session_id" => fork.clone(),
            "type" => Value::text("user"),
            "seq" => Value::Integer(seq),
            "time_created" | "time_updated" => Value::Integer(millis),
            "data" => Value::text(&data.to_string()),
            _ => Value::Null,
        };
        let values = messages.columns.iter().map(cell).collect();
        messages.rows.push(SavedRow { rowid: None, values });
    }
    // OpenCode numbers its next message from this.
    let counts = new_table(EVENT_COUNTS, ["aggregate_id", "seq"], [[fork, Value::Integer(seq)]]);
    let mut tables = vec![counts, messages, files, entries];
    contents::add_shared(database, &mut tables)?;
    Ok(tables)
}

fn before_call(data: &Value, call: &str) -> Option<Value> {
    let mut data: serde_json::Value = serde_json::from_str(data.as_str()?).ok()?;
    let content = data.get_mut("content")?.as_array_mut()?;
    content.truncate(content.iter().position(|piece| piece["id"] == call)?);
    Some(Value::text(&data.to_string()))
}

/// Nothing would ever finish it in the fork, so OpenCode's own fork leaves it out too.
fn is_under_way(messages: &Table, row: &SavedRow) -> bool {
    #[derive(serde::Deserialize)]
    struct Progress {
        status: Option<String>,
        #[serde(default)]
        time: serde_json::Value,
    }
    let data = messages.cell(row, "data").as_str().unwrap_or_default();
    serde_json::from_str(data).is_ok_and(|Progress { status, time }| {
        match messages.cell(row, "type").as_str() {
            Some("assistant") => time["completed"].is_null(),
            _ => status.as_deref() == Some("running"),
        }
    })
}
