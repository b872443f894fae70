//! Changes that set a few cells of `sessions`: titles, archive marks and pins.

use super::cells::{Cell, read, write};
use super::{Database, titles};
use crate::session::{Error, Result, Session, SessionId};
use crate::store::operation::Flag;
use crate::store::rows::{self, Value};
use crate::store::{Refusal, Settled};

/// A hidden row with this title is a bot's identity.
const BOT_CHAT: &str = "Bot Chat";

fn is_bot(database: &Database<'_>, session: &Session) -> Result<bool> {
    Ok(session.title.as_deref() == Some(BOT_CHAT)
        && read(database, &session.id, "hidden")?
            .is_some_and(|(_, hidden)| hidden == Value::Integer(1)))
}

pub fn for_title(
    database: &Database<'_>,
    session: &Session,
    title: Option<&str>,
) -> Result<Vec<Cell>> {
    if is_bot(database, session)? {
        return Err(Error::refused("Hermes knows a bot by this title, so it cannot change"));
    }
    let mut wanted = Vec::new();
    // An earlier segment gives up the title, as it does when Hermes renames.
    for holder in session.earlier.iter().filter(|s| title.is_some() && s.title.as_deref() == title)
    {
        wanted.extend(["title", "title_source"].map(|column| (&holder.id, column, Value::Null)));
    }
    wanted.push((&session.id, "title", title.map_or(Value::Null, Value::text)));
    wanted.push((&session.id, "title_source", title.map_or(Value::Null, |_| Value::text("user"))));
    differing(database, wanted)
}

pub fn for_flag(
    database: &Database<'_>,
    session: &Session,
    flag: Flag,
    on: bool,
) -> Result<Vec<Cell>> {
    let mut wanted = Vec::new();
    let mut across = |column, on: bool| {
        wanted.extend(session.ids().map(|id| (id, column, Value::Integer(on.into()))));
    };
    match flag {
        Flag::Archived => {
            across("archived", on);
            across("auto_archived", false);
        }
        Flag::Pinned => {
            across("pinned", on);
            if on && !is_bot(database, session)? {
                across("hidden", false);
            }
        }
    }
    differing(database, wanted)
}

/// The cells, each by its row and column, that do not have their value yet.
fn differing(database: &Database<'_>, wanted: Vec<(&SessionId, &str, Value)>) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for (row, column, after) in wanted {
        if let Some((started_at, before)) =
            read(database, row, column)?.filter(|(_, before)| *before != after)
        {
            cells.push(Cell { row: row.clone(), started_at, column: column.into(), before, after });
        }
    }
    Ok(cells)
}

/// The cells that take `earlier` back, or what is in the way.
pub fn reverting(database: &Database<'_>, earlier: &[Cell]) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for cell in earlier {
        let back = Cell { before: cell.after.clone(), after: cell.before.clone(), ..cell.clone() };
        match back.current(database)? {
            Some(value) if value == back.before => cells.push(back),
            Some(value) if value != back.after && back.is_title() => {
                return Err(Refusal::RenamedSince(value.as_str()).into());
            }
            _ => {}
        }
    }
    Ok(cells)
}

pub fn apply(database: &Database<'_>, cells: &[&Cell]) -> Result<()> {
    for cell in cells {
        match cell.current(database)? {
            Some(value) if rows::may_set(&value, &cell.before, &cell.after) => {}
            Some(value) if cell.is_title() => {
                return Err(Refusal::RenamedSince(value.as_str()).into());
            }
            Some(_) => return Err(Refusal::Changed.into()),
            None => return Err(Refusal::Gone.into()),
        }
    }
    // Titles are unique at every moment, so those that swap must first let go.
    for cell in cells.iter().filter(|cell| cell.is_title()) {
        write(database, &cell.row, &cell.column, &Value::Null)?;
    }
    for cell in cells {
        if let Some(title) = cell.after.as_str().filter(|_| cell.is_title()) {
            titles::require_free(database, title)?;
        }
        write(database, &cell.row, &cell.column, &cell.after)?;
    }
    Ok(())
}

/// The cells were written together, so if one has its new value, all were applied.
pub fn settle(database: &Database<'_>, cells: &[Cell]) -> Result<Settled> {
    let titled = cells.iter().any(|cell| cell.is_title() && cell.after != Value::Null);
    for cell in
        cells.iter().filter(|cell| !titled || (cell.is_title() && cell.after != Value::Null))
    {
        if cell.current(database)?.as_ref() == Some(&cell.after) {
            return Ok(Settled::Applied);
        }
    }
    Ok(if cells.is_empty() { Settled::Applied } else { Settled::NotApplied })
}
