//! Pins, archive marks, tags, parents and folders that the agent has no place for.

use std::collections::HashMap;

use rusqlite::Connection;

use super::{Journal, moves};
use crate::session::{Action, Change, FolderMap, Key, Result, Session, SessionId, StoreId, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub pinned: bool,
    pub archived: bool,
    pub tags: Vec<String>,
    /// Of a fork that we made: the id in the key of its original.
    pub parent: Option<SessionId>,
    /// The same, as a REF, if the original is in another store.
    pub carried_from: Option<String>,
    /// The moves that were made while only the vault had it, oldest first.
    pub moves: Vec<FolderMap>,
}

/// The marks of one store, by the id in each session's key.
pub type Marks = HashMap<SessionId, Mark>;

/// Copies the marks of one key to other keys, which also keep their own.
pub struct Handover {
    pub from: SessionId,
    pub heirs: Vec<SessionId>,
    /// The old key loses them.
    pub is_moved: bool,
}

const NOTE_SEGMENT: &str = "REPLACE INTO segments (store, id, session) VALUES (?, ?, ?)";

impl Mark {
    /// Whether it has something that the user set.
    pub fn is_chosen(&self) -> bool {
        self.pinned || self.archived || !self.tags.is_empty()
    }

    pub fn lay_over(&self, session: &mut Session) {
        session.pinned |= self.pinned;
        session.archived |= self.archived;
        session.tags.clone_from(&self.tags);
        session.parent = session.parent.take().or_else(|| self.parent.clone());
        session.carried_from.clone_from(&self.carried_from);
        if session.vaulted.is_some() && !self.moves.is_empty() {
            moves::lay_over(&self.moves, session);
        }
        // The agent's sweep knows nothing of our pin, so the expiry stays.
    }
}

impl Journal {
    pub fn marks(&self, store: &StoreId) -> Result<Marks> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached(
                "SELECT session, kind, name FROM marks WHERE store = ? ORDER BY 1, 2, 3",
            )?;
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
                    "parent" => mark.parent = Some(name.into()),
                    "carried-from" => mark.carried_from = Some(name),
                    moves::MARK => mark.moves.extend(moves::from_mark(&name)),
                    _ => {}
                }
            }
            Ok(marks)
        })
    }

    /// For each segment of a marked session, the key that it was last seen under.
    pub fn marked_segments(&self, store: &StoreId) -> Result<HashMap<SessionId, SessionId>> {
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT id, session FROM segments WHERE store = ?")?;
            let rows = statement.query_map([store.token()], |row| {
                <(String, String)>::try_from(row).map(|(id, key)| (id.into(), key.into()))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// When the last commit that changed the session with this key was made.
    pub fn last_change(&self, store: &StoreId, key: &SessionId) -> Result<Option<Time>> {
        let sql = "SELECT max(time) FROM steps JOIN commits ON number = commit_number
                   WHERE number > 0 AND store = ? AND session = ?";
        let time: Option<i64> = self.read(|connection| {
            Ok(connection.query_row(sql, (store.token(), key.as_str()), |row| row.get(0))?)
        })?;
        Ok(time.map(Time))
    }

    /// Passes marks on, and in the same write notes the key that each of `segments` is now under.
    pub fn hand_over(
        &self,
        store: &StoreId,
        handovers: &[Handover],
        segments: &[(&SessionId, &SessionId)],
    ) -> Result<()> {
        if handovers.is_empty() && segments.is_empty() {
            return Ok(());
        }
        let store = store.token();
        self.write(|connection| {
            let mut copy = connection.prepare(
                "INSERT OR IGNORE INTO marks
                 SELECT store, ?3, kind, name FROM marks WHERE store = ?1 AND session = ?2",
            )?;
            for Handover { from, heirs, is_moved } in handovers {
                for heir in heirs {
                    copy.execute((&store, from.as_str(), heir.as_str()))?;
                }
                if *is_moved {
                    let sql = "DELETE FROM marks WHERE store = ? AND session = ?";
                    connection.execute(sql, (&store, from.as_str()))?;
                }
            }
            let mut note = connection.prepare_cached(NOTE_SEGMENT)?;
            for (id, key) in segments {
                note.execute((&store, id.as_str(), key.as_str()))?;
            }
            Ok(())
        })
    }
}

/// Not every agent has a place for a fork's parent.
pub(super) fn note_parent(connection: &Connection, fork: &Key, parent: &Key) -> Result<()> {
    // An earlier release would look for a "parent" in the fork's own store.
    let (kind, name) = match parent.store == fork.store {
        true => ("parent", parent.id.to_string()),
        false => ("carried-from", parent.to_string()),
    };
    let sql = "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)";
    let values = (fork.store.token(), fork.id.as_str(), kind, name);
    Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
}

pub(super) fn apply(connection: &Connection, change: &Change) -> Result<()> {
    let (kind, set) = match change.action {
        Action::Pin | Action::Unpin => ("pinned", change.action == Action::Pin),
        Action::Archive | Action::Unarchive => ("archived", change.action == Action::Archive),
        Action::Tag { .. } => ("tag", true),
        Action::Untag { .. } => ("tag", false),
        Action::Move { ref from, ref to } => {
            return moves::mark(
                connection,
                &change.key,
                FolderMap { from: from.clone(), to: to.clone() },
            );
        }
        Action::Rename { .. }
        | Action::Delete
        | Action::Offload
        | Action::Redact { .. }
        | Action::Unredact { .. }
        | Action::Restore { .. }
        | Action::Park { .. }
        | Action::Fork { .. }
        | Action::Carry { .. }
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
    let (id, key) = (change.id.as_str(), change.key.id.as_str());
    // A key that is the id with a suffix is no chain's: the plain id is another session's key.
    if set && key != id && !key.starts_with(&format!("{id}@")) {
        connection.prepare_cached(NOTE_SEGMENT)?.execute((change.key.store.token(), id, key))?;
    }
    Ok(())
}
