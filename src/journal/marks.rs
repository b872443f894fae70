//! Pins, archive marks and tags that the agent has no place for.

use std::collections::HashMap;

use rusqlite::Connection;

use super::Journal;
use crate::session::{Action, Change, Result, Session, SessionId, StoreId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub pinned: bool,
    pub archived: bool,
    pub tags: Vec<String>,
}

/// The marks of one store, by the id in each session's key.
pub type Marks = HashMap<SessionId, Mark>;

impl Mark {
    pub fn lay_over(&self, session: &mut Session) {
        session.pinned |= self.pinned;
        session.archived |= self.archived;
        session.tags.clone_from(&self.tags);
        // The agent's sweep knows nothing of our pin, so the expiry stays.
    }
}

impl Journal {
    pub fn marks(&self, store: &StoreId) -> Result<Marks> {
        self.read(|connection| {
            let mut statement = connection
                .prepare_cached("SELECT session, kind, name FROM marks WHERE store = ?")?;
            let mut marks = Marks::new();
            for row in statement
                .query_map([store.token()], |row| <(String, String, String)>::try_from(row))?
            {
                let (session, kind, name) = row?;
                let mark = marks.entry(session.into()).or_default();
                match kind.as_str() {
                    "pinned" => mark.pinned = true,
                    "archived" => mark.archived = true,
                    "tag" => mark.tags.push(name),
                    _ => {}
                }
            }
            Ok(marks)
        })
    }
}

pub(super) fn apply(connection: &Connection, change: &Change) -> Result<()> {
    let (kind, set) = match change.action {
        Action::Pin | Action::Unpin => ("pinned", change.action == Action::Pin),
        Action::Archive | Action::Unarchive => ("archived", change.action == Action::Archive),
        Action::Tag { .. } => ("tag", true),
        Action::Untag { .. } => ("tag", false),
        Action::Rename { .. }
        | Action::Delete
        | Action::Restore { .. }
        | Action::Park { .. }
        | Action::Fork { .. }
        | Action::Unknown { .. } => return Ok(()),
    };
    let sql = match set {
        true => "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)",
        false => "DELETE FROM marks WHERE (store, session, kind, name) = (?, ?, ?, ?)",
    };
    let values = (
        change.key.store.token(),
        change.key.id.as_str(),
        kind,
        change.action.tag().unwrap_or_default(),
    );
    connection.prepare_cached(sql)?.execute(values)?;
    Ok(())
}
