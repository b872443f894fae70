//! The rows of a fork: a full copy under new ids, as OpenCode's own fork makes.

use std::collections::HashMap;

use serde_json::json;

use super::contents::{self, Contents, Tally, set};
use super::{Database, listing, transcript};
use crate::session::{Action, Change, Depth, Error, Result, SessionId, Time};
use crate::store::Refusal;
use crate::store::files::Draft;
use crate::store::rows::{SavedRow, Table, Value};

/// An id ends in this many random characters. What comes before them gives its order.
const RANDOM: usize = 14;
/// The columns that a fork takes from its original, beyond those that it sets.
const INHERITED: [&str; 9] = [
    "project_id",
    "workspace_id",
    "slug",
    "directory",
    "path",
    "version",
    "agent",
    "model",
    "metadata",
];
const SET: [&str; 4] = ["id", "title", "time_created", "time_updated"];

pub fn no_parking() -> Error {
    Error::refused("OpenCode's sessions cannot be parked").hint("park it with another agent")
}

/// Session ids sort newest first.
pub fn session_id(now: Time) -> SessionId {
    new_id("ses", !ticks(now)).into()
}

fn ticks(time: Time) -> i64 {
    (time.0 / 1000).wrapping_mul(0x1000) + 1
}

fn new_id(prefix: &str, ticks: i64) -> String {
    format!("{prefix}_{:012x}{}", ticks & 0xffff_ffff_ffff, random())
}

fn random() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(RANDOM).collect()
}

/// A new id that sorts where the old one did.
fn twin(id: &str) -> String {
    let ordered = id.floor_char_boundary("msg_".len() + 12);
    format!("{}{}", &id[..ordered], random())
}

pub fn rows(
    database: &Database<'_>,
    change: &Change,
    from: &SessionId,
    at: Option<usize>,
    focus: Option<&str>,
) -> Result<(Contents, Tally)> {
    let (id, now) = (&change.key.id, database.store.environment.now());
    contents::require_ids_free(database, std::slice::from_ref(id))?;
    let mut sessions = contents::session_rows(database, std::slice::from_ref(from))?;
    if sessions.rows.is_empty() {
        return Err(Refusal::OriginalGone.into());
    }
    sessions = narrowed(&sessions, |column| INHERITED.contains(&column) || SET.contains(&column));
    let title = change.title.clone().unwrap_or_else(|| listing::placeholder(now));
    let millis = || Value::Integer(now.0 / 1000);
    for (column, value) in
        SET.iter().zip([Value::text(id.as_str()), Value::text(&title), millis(), millis()])
    {
        set(&mut sessions, 0, column, value);
    }

    let (mut messages, mut parts) = history(database, from, at)?;
    let renamed: HashMap<String, String> = (messages.values("id").iter())
        .filter_map(|id| id.as_str().map(|id| (id.to_owned(), twin(id))))
        .collect();
    relabel(&mut messages, id, &renamed);
    relabel(&mut parts, id, &renamed);
    if let Some(focus) = focus {
        add_brief(&mut messages, &mut parts, id, focus, now)?;
    }
    let last = messages.values("id").into_iter().max_by(|a, b| a.as_str().cmp(&b.as_str()));
    let tally = vec![(messages.rows.len() as i64, last.unwrap_or(Value::Null))];
    Ok((Contents { sessions, dependents: vec![messages, parts], ..Contents::default() }, tally))
}

/// The stored messages and parts that make up the first `at` messages of the transcript.
fn history(database: &Database<'_>, id: &SessionId, at: Option<usize>) -> Result<(Table, Table)> {
    let mut reading = transcript::read_row(database, id, Depth::Said)?;
    if let Some(warning) = reading.transcript.warnings.first() {
        return Err(Error::refused(format!("a fork would be incomplete: {warning}")));
    }
    let carried = Draft::carried(at, reading.ends.len())?;
    if at.is_some() {
        reading.standing.truncate(reading.ends[carried - 1]);
    }
    let ids: Vec<Value> = reading.standing.iter().map(|id| Value::text(id)).collect();
    let messages = Table::read(&database.connection, "message", "id", &ids)?;
    let mut parts = Table::read(&database.connection, "part", "message_id", &ids)?;
    let undone = reading.undone_part.as_deref();
    let rows = std::mem::take(&mut parts.rows);
    let stands = |row: &SavedRow| undone.is_none() || parts.cell(row, "id").as_str() < undone;
    parts.rows = rows.into_iter().filter(stands).collect();
    Ok((messages, parts))
}

fn narrowed(table: &Table, keep: impl Fn(&str) -> bool) -> Table {
    let columns: Vec<String> = table.columns.iter().filter(|name| keep(name)).cloned().collect();
    let row = |row| SavedRow {
        rowid: None,
        values: columns.iter().map(|name| table.cell(row, name).clone()).collect(),
    };
    Table { name: table.name.clone(), rows: table.rows.iter().map(row).collect(), columns }
}

/// Moves rows to the new session, and points their links at the new messages.
fn relabel(table: &mut Table, session: &SessionId, messages: &HashMap<String, String>) {
    for row in &mut table.rows {
        row.rowid = None;
        for (column, cell) in table.columns.iter().zip(&mut row.values) {
            let Some(old) = cell.as_str() else { continue };
            let new = match column.as_str() {
                "session_id" => session.to_string(),
                "id" | "message_id" => messages.get(old).cloned().unwrap_or_else(|| twin(old)),
                "data" => relinked(old, messages),
                _ => continue,
            };
            *cell = Value::text(&new);
        }
    }
}

/// Everything else in the JSON stays byte for byte.
fn relinked(data: &str, messages: &HashMap<String, String>) -> String {
    #[derive(serde::Deserialize)]
    struct Link {
        #[serde(rename = "parentID", alias = "tail_start_id")]
        to: String,
    }
    let link = serde_json::from_str::<Link>(data).ok();
    match link.and_then(|link| messages.get_key_value(&link.to)) {
        Some((old, new)) => data.replace(&format!("\"{old}\""), &format!("\"{new}\"")),
        None => data.into(),
    }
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
