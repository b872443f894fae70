//! Restores a session whose id is in use: an open window has made the row again, or the row has
//! lost messages that a safety copy holds.
//!
//! Hermes orders messages by id and never uses an id twice, so the saved ones fall into place
//! before the new. The first transaction decides a join or a split, and settling finishes it.

use std::collections::{HashMap, HashSet};

use super::cells::{self, Cell};
use super::contents::Contents;
use super::record::{Join, Manifest};
use super::removal::{self, Rows};
use super::{Database, ledger, renumber, titles};
use crate::session::{Fingerprint, Result, SessionId};
use crate::store::Refusal;
use crate::store::rows::{Clash, Reference, SavedRow, Table, Value};
use crate::store::sqlite::Pacer;

/// A row that is made again has stand-ins here.
const ORIGIN: [&str; 4] = ["started_at", "source", "title", "title_source"];
/// These tie a row to a chat.
const ROUTE: [&str; 4] = ["session_key", "chat_id", "user_id", "origin_json"];
/// These say how the session is now, so an empty one is not to be filled in from the copy.
const STATE: [&str; 7] = [
    "archived",
    "auto_archived",
    "hidden",
    "pinned",
    "last_activity_at",
    "transcript_revision",
    "runtime_revision",
];

/// Whether the store has a row by one of its ids.
pub fn is_needed(database: &Database<'_>, manifest: &Manifest) -> Result<bool> {
    for row in &manifest.rows {
        if has_row(database, &row.id)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_row(database: &Database<'_>, id: &SessionId) -> Result<bool> {
    Ok(cells::read(database, id, "id")?.is_some())
}

/// The saved messages that the store lacks. `None` if they cannot take their old places: their
/// ids have been given out again, or Hermes has written only some of them anew.
pub fn missing(
    database: &Database<'_>,
    manifest: &Manifest,
    saved: &Table,
) -> Result<Option<Vec<SavedRow>>> {
    let ids = manifest.ids();
    if ledger::holds(database, &ids)? {
        return Ok(None);
    }
    let keys: Vec<Value> = ids.iter().map(|id| Value::text(id.as_str())).collect();
    let present = Table::read(&database.connection, "messages", "session_id", &keys)?;
    let identity = |table: &Table, row| {
        let cells = ["session_id", "role", "timestamp", "content", "tool_calls", "tool_call_id"];
        Fingerprint::of(&postcard::to_stdvec(&cells.map(|column| table.cell(row, column))).ok())
    };
    let by_id: HashMap<_, _> =
        present.rows.iter().map(|row| (row.rowid, identity(&present, row))).collect();
    let saved_ids: HashSet<_> = saved.rows.iter().map(|row| row.rowid).collect();
    let newer: HashSet<_> =
        by_id.iter().filter(|(id, _)| !saved_ids.contains(id)).map(|(_, it)| it).collect();
    let mut is_taken = database.connection.prepare_cached("SELECT 1 FROM messages WHERE id = ?")?;
    let (mut missing, mut rewritten) = (Vec::new(), HashSet::new());
    for row in &saved.rows {
        let wanted = identity(saved, row);
        if by_id.get(&row.rowid) == Some(&wanted) {
            continue;
        }
        // From 0.22 a window writes all that it has in memory into the new row, under new ids.
        if newer.contains(&wanted) {
            rewritten.insert(saved.cell(row, "session_id").as_str());
            continue;
        }
        if is_taken.exists([row.rowid])? {
            return Ok(None);
        }
        missing.push(row.clone());
    }
    let is_out_of_order = |row: &SavedRow| {
        rewritten.contains(&saved.cell(row, "session_id").as_str())
            && *saved.cell(row, "active") != Value::Integer(0)
    };
    if missing.iter().any(is_out_of_order) {
        return Ok(None);
    }
    // In a store made anew the ids may be free, but Hermes would go on below them.
    let is_anew =
        renumber::last_issued(&database.connection, "messages") < manifest.tally.highest_id;
    Ok((!is_anew || present.rows.is_empty()).then_some(missing))
}

/// Cuts `contents` down to what the store lacks. `title` is one that the user has chosen.
pub fn plan(
    database: &Database<'_>,
    manifest: &Manifest,
    contents: &mut Contents,
    missing: Vec<SavedRow>,
    title: Option<&str>,
) -> Result<Join> {
    let is_apart = missing.len() == contents.messages.rows.len();
    contents.messages.rows = missing;
    let (mut rows, mut cells, mut absent) = (Vec::new(), Vec::new(), Vec::new());
    let saved = contents.sessions.clone();
    for (at, (name, row)) in manifest.rows.iter().zip(&saved.rows).enumerate() {
        let is_tip = at + 1 == manifest.segments;
        let mut row = row.clone();
        let mut set = |column, value: Value| {
            if let Some(cell) = saved.position(column).and_then(|at| row.values.get_mut(at)) {
                *cell = value;
            }
        };
        let chosen = title.filter(|_| is_tip);
        if let Some(title) = chosen {
            set("title", Value::text(title));
            set("title_source", Value::text("user"));
        } else if name
            .title
            .as_deref()
            .is_none_or(|old| Some(old) == title || titles::require_free(database, old).is_err())
        {
            set("title", Value::Null);
            set("title_source", Value::Null);
        }
        if let Some(parent) = name.parent.as_ref()
            && !manifest.rows.iter().any(|row| row.id == *parent)
            && !has_row(database, parent)?
        {
            set("parent_session_id", Value::Null);
        }
        let Some((started_at, _)) = cells::read(database, &name.id, "id")? else {
            rows.push(name.id.clone());
            absent.push(row);
            continue;
        };
        let is_older = number(&name.started_at) < number(&started_at);
        for (column, old) in saved.columns.iter().zip(row.values) {
            let Some((_, before)) = cells::read(database, &name.id, column)? else { continue };
            let after = match column.as_str() {
                _ if old == Value::Null || STATE.contains(&column.as_str()) => continue,
                "ended_at" | "end_reason" if is_tip => continue,
                "source" | "model_config" if !may_change(database, [&old, &before])? => continue,
                "title" | "title_source" if chosen.is_some() => old,
                _ if is_count(column) && is_apart && name.started_at != started_at => {
                    sum(&before, &old, &Value::Null)
                }
                _ if is_count(column) && number(&old) > number(&before) => old,
                _ if before == Value::Null || (is_older && ORIGIN.contains(&column.as_str())) => {
                    old
                }
                _ => continue,
            };
            if after != before {
                let (row, started_at, column) =
                    (name.id.clone(), started_at.clone(), column.clone());
                cells.push(Cell { row, started_at, column, before, after });
            }
        }
    }
    contents.sessions.rows = absent;
    let messages = contents.messages.rows.iter().filter_map(|row| row.rowid).collect();
    let last_issued = renumber::last_issued(&database.connection, "messages");
    Ok(Join { rows, messages, cells, highest_id: last_issued.max(manifest.tally.highest_id) })
}

/// Later versions leave some sources and all delegates out of an index. Moving a row with messages
/// across that line would corrupt it.
fn may_change(database: &Database<'_>, values: [&Value; 2]) -> Result<bool> {
    let sql =
        "SELECT 1 FROM sqlite_schema WHERE name LIKE 'messages_fts%' AND instr(sql, quote(?))";
    let mut statement = database.connection.prepare_cached(sql)?;
    for text in values.into_iter().filter_map(Value::as_str) {
        if text.contains("_delegate_from") || statement.exists([text])? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_count(column: &str) -> bool {
    ["_count", "_tokens", "_usd"].iter().any(|end| column.ends_with(end))
}

fn number(value: &Value) -> f64 {
    match *value {
        Value::Integer(number) => number as f64,
        Value::Real(number) => number,
        Value::Null | Value::Text(_) | Value::Blob(_) => 0.0,
    }
}

fn sum(first: &Value, plus: &Value, minus: &Value) -> Value {
    let total = number(first) + number(plus) - number(minus);
    let is_real = [first, plus, minus].iter().any(|value| matches!(value, Value::Real(_)));
    if is_real { Value::Real(total) } else { Value::Integer(total as i64) }
}

/// Gives saved rows new ids and drops their links to the old ones, so that they can stand beside
/// the rows that are there.
pub fn set_apart(references: &[Reference], manifest: &Manifest, contents: &mut Contents) {
    // The ledger stays with the old ids.
    drop_ledger(contents);
    let Contents { sessions, messages, dependents, children, .. } = contents;
    children.clear();
    for table in [sessions, messages].into_iter().chain(dependents) {
        let linked =
            references.iter().filter(|it| it.parent == "sessions" && it.table == table.name);
        let own: &[&str] = match table.name.as_str() {
            "sessions" => &["id", "parent_session_id"],
            "messages" => &["session_id"],
            _ => &[],
        };
        let columns = linked.map(|it| it.column.as_str()).chain(own.iter().copied());
        let columns: HashSet<usize> = columns.filter_map(|it| table.position(it)).collect();
        for (at, cell) in table.rows.iter_mut().flat_map(|row| row.values.iter_mut().enumerate()) {
            let is_named =
                |id: &&SessionId| columns.contains(&at) && cell.as_str() == Some(id.as_str());
            if let Some(id) = manifest.rows.iter().map(|row| &row.id).find(is_named) {
                *cell = Value::text(id_beside(manifest, id).as_str());
            }
        }
    }
}

/// The runtime takes up only a row that has no route, so that goes too.
pub fn drop_ledger(Contents { sessions, ledger, .. }: &mut Contents) {
    if ledger.take().is_some() {
        for row in 0..sessions.rows.len() {
            ROUTE.iter().for_each(|column| sessions.set(row, column, Value::Null));
        }
    }
}

/// It follows from the copy, so that the dry run can name it.
pub fn id_beside(manifest: &Manifest, id: &SessionId) -> SessionId {
    let copy = Fingerprint::of(&postcard::to_stdvec(&(&manifest.rows, manifest.tally)).ok());
    format!("{id}-{:04x}", copy.0 & 0xffff).into()
}

/// A join or a split under way. `rows` has the record's body.
pub struct Joining<'a> {
    pub rows: Rows<'a>,
    pub join: &'a Join,
}

impl Joining<'_> {
    /// The outer error is the pacer's.
    pub fn join(&self, pacer: &mut Pacer<'_>) -> Result<Result<()>> {
        let Rows { database, contents, .. } = self.rows;
        pacer.piece(|| {
            let Contents { prompts, sessions, .. } = contents;
            for (table, clash) in [(prompts, Clash::Skip), (sessions, Clash::Fail)] {
                if !table.rows.is_empty() {
                    table.insert(&database.connection, &table.rows, clash)?;
                }
            }
            self.set_cells(|cell| (&cell.before, &cell.after))?;
            renumber::reserve(&database.connection, self.join.highest_id)?;
            self.insert(contents.slices()[0])
        })
    }

    pub fn finish_join(&self, pacer: &mut Pacer<'_>) -> Result<()> {
        for (at, slice) in self.rows.contents.slices().into_iter().enumerate().skip(1) {
            self.rows.between_slices(pacer, at - 1)?;
            pacer.piece(|| self.insert(slice))??;
        }
        pacer.piece(|| self.rows.reattach())?
    }

    fn insert(&self, slice: &[SavedRow]) -> Result<()> {
        let mut missing = Vec::new();
        for row in slice {
            if !self.rows.has_message(row)? {
                missing.push(row.clone());
            }
        }
        self.rows.insert_messages(&missing)?;
        self.rows.undo_filling_in(&missing)
    }

    /// The outer error is the pacer's.
    pub fn split(&self, pacer: &mut Pacer<'_>, references: &[Reference]) -> Result<Result<()>> {
        let added = self.added();
        let first = added.slices()[0];
        pacer.piece(|| {
            let all = &self.rows.contents.messages.rows;
            self.rows.require_removable(references, first, all, false)?;
            removal::delete_messages(&[(&self.rows, first)])?;
            self.set_cells(|cell| (&cell.after, &cell.before))?;
            if self.join.messages.is_empty() { self.delete_rows() } else { Ok(()) }
        })
    }

    pub fn finish_split(&self, pacer: &mut Pacer<'_>) -> Result<()> {
        for (at, slice) in self.added().slices().into_iter().enumerate().skip(1) {
            self.rows.between_slices(pacer, at - 1)?;
            pacer.piece(|| {
                let mut left = Vec::new();
                for row in slice {
                    if self.rows.has_message(row)? {
                        left.push(row.clone());
                    }
                }
                removal::delete_messages(&[(&self.rows, &left)])
            })??;
        }
        pacer.piece(|| self.delete_rows())?
    }

    /// Of the messages in the body, those that the join added.
    fn added(&self) -> Contents {
        let ids: HashSet<i64> = self.join.messages.iter().copied().collect();
        let mut messages = self.rows.contents.messages.clone();
        messages.rows.retain(|row| row.rowid.is_some_and(|id| ids.contains(&id)));
        Contents { messages, ..Contents::default() }
    }

    /// A row that Hermes has written to meanwhile stays.
    fn delete_rows(&self) -> Result<()> {
        let connection = &self.rows.database.connection;
        for id in self.join.rows.iter().rev().map(SessionId::as_str) {
            if !connection
                .prepare_cached("SELECT 1 FROM messages WHERE session_id = ?")?
                .exists([id])?
            {
                let detach =
                    "UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?";
                connection.execute(detach, [id])?;
                connection.execute("DELETE FROM sessions WHERE id = ?", [id])?;
            }
        }
        Ok(())
    }

    /// A cell that Hermes has set meanwhile is left alone, and a count keeps what Hermes has added.
    fn set_cells(&self, way: impl Fn(&Cell) -> (&Value, &Value)) -> Result<()> {
        let database = self.rows.database;
        for cell in &self.join.cells {
            let (from, to) = way(cell);
            let (_, now) =
                cells::read(database, &cell.row, &cell.column)?.ok_or(Refusal::Changed)?;
            let is_held = |title| cell.is_title() && titles::require_free(database, title).is_err();
            if now == *from && !to.as_str().is_some_and(is_held) {
                cells::write(database, &cell.row, &cell.column, to)?;
            } else if is_count(&cell.column) {
                cells::write(database, &cell.row, &cell.column, &sum(&now, to, from))?;
            }
        }
        Ok(())
    }

    /// Whether the store shows the first transaction of the join, and not yet that of a split.
    /// `None` if the join changed nothing.
    pub fn is_joined(&self) -> Result<Option<bool>> {
        let database = self.rows.database;
        Ok(match (self.added().messages.rows.first(), self.join.rows.first()) {
            (Some(message), _) => Some(self.rows.has_message(message)?),
            (None, Some(row)) => Some(has_row(database, row)?),
            (None, None) => {
                let mut shows = None;
                for cell in self.join.cells.iter().filter(|cell| !is_count(&cell.column)) {
                    let now = cells::read(database, &cell.row, &cell.column)?;
                    shows = shows.max(Some(now.is_some_and(|(_, now)| now == cell.after)));
                }
                shows
            }
        })
    }
}
