//! Everything that belongs to one session: taking it out of the store, and putting it back.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Database, UNREADABLE, listing};
use crate::disk;
use crate::session::{Error, Result, SessionId};
use crate::store::rows::{self, Clash, Reference, Table, Value};

/// Holds the secret that withdraws a shared session, so it is never read.
const SHARES: &str = "session_share";

/// The body of an undo record.
#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    /// The project stays in the store. It is saved since a session cannot return without it.
    pub projects: Table,
    /// The session, then its sub-agents.
    pub sessions: Table,
    /// Each table after those that it refers to.
    pub dependents: Vec<Table>,
    /// The files under `storage/session_diff`.
    pub diffs: Vec<(SessionId, serde_bytes::ByteBuf)>,
}

/// How far a session and its sub-agents have come: each one's messages, and the last of them.
pub type Tally = Vec<(i64, Value)>;

pub fn tally(database: &Database<'_>, ids: &[SessionId]) -> Result<Tally> {
    let sql = "SELECT count(*), max(id) FROM message WHERE session_id = ?";
    let mut statement = database.connection.prepare_cached(sql)?;
    ids.iter().map(|id| Ok(statement.query_row([id.as_str()], |row| row.try_into())?)).collect()
}

pub fn require_unshared(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        if database.has_row(SHARES, id)? {
            return Err(Error::refused("it is shared, and a delete would leave its page online")
                .hint("use /unshare in OpenCode first, or archive it instead"));
        }
    }
    Ok(())
}

pub fn require_ids_free(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        if listing::exists(database, id)? {
            return Err(Error::refused(format!("OpenCode has a session {id} again"))
                .hint("delete that one first; this copy stays in the trash"));
        }
    }
    Ok(())
}

pub fn session_rows(database: &Database<'_>, ids: &[SessionId]) -> Result<Table> {
    let ids: Vec<Value> = ids.iter().map(|id| Value::text(id.as_str())).collect();
    Table::read(&database.connection, "session", "id", &ids)
}

fn diff_path(database: &Database<'_>, id: &SessionId) -> Option<PathBuf> {
    id.is_file_safe().then(|| database.store.folder.join(format!("storage/session_diff/{id}.json")))
}

impl Contents {
    pub fn read(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<Self> {
        require_unshared(database, ids)?;
        for id in ids {
            // It seems empty, so nobody can have judged that it should go.
            if database.has_row("session_message", id)? && !database.has_row("message", id)? {
                return Err(Error::refused(format!("its messages are {UNREADABLE}"))
                    .hint("archive it instead, or delete it in OpenCode"));
            }
        }
        let connection = &database.connection;
        let sessions = session_rows(database, ids)?;
        let related = |table: &str, column: &str, values: &[Value]| match database.has(table) {
            true => Table::read(connection, table, column, values),
            false => Ok(Table::default()),
        };
        // The event log repeats the text, and no foreign key ties it to the session.
        let events = related("event_sequence", "aggregate_id", &sessions.values("id"))?;
        let mut dependents =
            rows::dependents(connection, references, &[&sessions, &events], |reference| {
                reference.table == SHARES
            })?;
        dependents.splice(..0, (!events.rows.is_empty()).then_some(events));
        let mut diffs = Vec::new();
        for (id, path) in ids.iter().filter_map(|id| Some((id, diff_path(database, id)?))) {
            if path.is_file() {
                let bytes = fs::read(&path).map_err(|cause| Error::file("read", &path, &cause))?;
                diffs.push((id.clone(), bytes.into()));
            }
        }
        let projects = related("project", "id", &sessions.values("project_id"))?;
        Ok(Self { projects, sessions, dependents, diffs })
    }

    /// The columns that a store needs to take these rows, each with its table.
    pub fn used_columns(&self) -> Vec<(String, String)> {
        let tables = [&self.sessions].into_iter().chain(&self.dependents);
        let used = tables.flat_map(|table| {
            table.used_columns().into_iter().map(|column| (table.name.clone(), column))
        });
        used.collect::<HashSet<_>>().into_iter().collect()
    }

    pub fn remove(&self, database: &Database<'_>) -> Result<()> {
        let mut deletes = vec!["DELETE FROM session WHERE id = ?"];
        if database.has("event_sequence") {
            deletes.push("DELETE FROM event_sequence WHERE aggregate_id = ?");
        }
        for id in self.sessions.values("id") {
            for sql in &deletes {
                database.connection.prepare_cached(sql)?.execute([&id])?;
            }
        }
        Ok(())
    }

    pub fn insert(&self, database: &Database<'_>) -> Result<()> {
        let connection = &database.connection;
        for project in self.projects.rows.chunks(1) {
            self.projects.insert(connection, project, Clash::Skip)?;
        }
        let mut tables = [&self.sessions].into_iter().chain(&self.dependents);
        tables.try_for_each(|table| table.insert(connection, &table.rows, Clash::Fail))
    }

    /// Leaves alone any file that OpenCode has written since.
    pub fn place_diffs(&self, database: &Database<'_>, wanted: bool) -> Result<()> {
        for (id, bytes) in &self.diffs {
            let Some(path) = diff_path(database, id) else { continue };
            disk::discard_draft(&path)?;
            if wanted && path.symlink_metadata().is_err() {
                disk::create(&path, bytes)?;
            } else if !wanted && disk::read(&path).is_ok_and(|now| now == **bytes) {
                disk::remove(&path)?;
            }
        }
        Ok(())
    }
}

/// Sets a cell of one row, if the table has that column.
pub fn set(table: &mut Table, row: usize, column: &str, value: Value) {
    let at = table.position(column);
    if let Some(cell) = at.and_then(|at| table.rows.get_mut(row)?.values.get_mut(at)) {
        *cell = value;
    }
}
