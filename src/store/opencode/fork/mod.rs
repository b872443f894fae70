//! The rows of a fork: a full copy under new ids, as OpenCode's own fork makes.

pub mod carrying;
mod one;
mod two;

use std::collections::HashMap;

use super::contents::{self, Contents, set};
use super::{Database, Layout, listing, transcript, upgrade};
use crate::session::{Change, Depth, Error, Result, SessionId, Time};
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
/// And those that it takes, or sets, in OpenCode 2 alone.
const IN_LAYOUT_TWO: [&str; 3] = ["permission", "fork_session_id", "fork_boundary"];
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
) -> Result<Contents> {
    let (id, now) = (&change.key.id, database.store.environment.now());
    contents::require_ids_free(database, std::slice::from_ref(id))?;
    upgrade::require_taken_over(database, std::slice::from_ref(from))?;
    let mut sessions = contents::session_rows(database, std::slice::from_ref(from))?;
    if sessions.rows.is_empty() {
        return Err(Refusal::OriginalGone.into());
    }
    sessions = narrowed(&sessions, |column| {
        INHERITED.contains(&column)
            || SET.contains(&column)
            || (database.layout == Layout::Two && IN_LAYOUT_TWO.contains(&column))
    });
    let title = change.title.clone().unwrap_or_else(|| listing::placeholder(now));
    let millis = || Value::Integer(now.0 / 1000);
    for (column, value) in
        SET.iter().zip([Value::text(id.as_str()), Value::text(&title), millis(), millis()])
    {
        set(&mut sessions, 0, column, value);
    }

    let mut reading = transcript::read_row(database, from, Depth::Said)?;
    if let Some(warning) = reading.transcript.warnings.first() {
        return Err(Error::refused(format!("a fork would be incomplete: {warning}"))
            .hint("use /fork in OpenCode, or upgrade librarian"));
    }
    let carried = Draft::carried(at, reading.ends.len())?;
    if at.is_some() {
        reading.standing.truncate(reading.ends[carried - 1]);
    }
    // The next message may be a reply to a tool call in the last one.
    let replied = reading.replied_at.remove(&(carried - 1)).filter(|_| at.is_some());
    let standing: Vec<Value> = reading.standing.iter().map(|id| Value::text(id)).collect();
    let dependents = match database.layout {
        Layout::One => {
            let end = replied.or(reading.undone_part);
            one::dependents(database, id, &standing, end.as_deref(), focus, now)?
        }
        Layout::Two => two::dependents(
            database,
            &mut sessions,
            (from, id),
            (&standing, replied.as_deref()),
            focus,
            now,
        )?,
    };
    Ok(Contents { sessions, dependents, ..Contents::default() })
}

/// A new id for each message.
fn twins(messages: &Table) -> HashMap<String, String> {
    let pair = |id: &Value| id.as_str().map(|id| (id.to_owned(), twin(id)));
    messages.values("id").iter().filter_map(pair).collect()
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
        to: Option<String>,
        #[serde(default)]
        metadata: serde_json::Value,
    }
    let link = serde_json::from_str::<Link>(data).ok();
    let to = link.as_ref().and_then(|link| link.to.as_deref().or(link.metadata["keepID"].as_str()));
    match to.and_then(|to| messages.get_key_value(to)) {
        Some((old, new)) => data.replace(&format!("\"{old}\""), &format!("\"{new}\"")),
        None => data.into(),
    }
}
