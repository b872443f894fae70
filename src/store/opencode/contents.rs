//! Everything that belongs to one session, as an undo record holds it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Database, Layout, UNREADABLE, listing, unknown_types, upgrade};
use crate::disk;
use crate::session::{Error, Result, SessionId};
use crate::store::renaming::Renaming;
use crate::store::rows::{self, Reference, SavedRow, Table, Value};

/// Holds the secret that withdraws a shared session, so it is never read.
pub const SHARES: &str = "session_share";
/// No foreign key ties it to the session. The log below it repeats the text.
pub const EVENT_COUNTS: &str = "event_sequence";
/// Sessions share the rows of these two by hash. A blob goes with the last that refers to it, and
/// instructions stay. A session cannot return without them, so its record has a copy.
pub const BLOBS: &str = "blob";
pub const INSTRUCTIONS: &str = "instruction_blob";
/// The tables that grow with a session's length.
pub const BULK: [&str; 5] = ["message", "part", "event", "session_message", BLOBS];

/// The body of an undo record.
#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    /// The project stays in the store. It is saved since a session cannot return without it.
    pub projects: Table,
    /// The session, then its sub-agents.
    pub sessions: Table,
    /// Each table after those that it refers to. In an upgraded store, the old copy is among them.
    pub dependents: Vec<Table>,
    /// The files under `storage/session_diff`.
    pub diffs: Vec<(SessionId, serde_bytes::ByteBuf)>,
}

/// How far a session and its sub-agents have come: each one's messages, and the last of them.
pub type Tally = Vec<(i64, Value)>;

pub fn tally(database: &Database<'_>, layout: Layout, ids: &[SessionId]) -> Result<Tally> {
    let sql = &format!("SELECT count(*), max(id) FROM {} WHERE session_id = ?", layout.messages());
    let mut statement = database.connection.prepare_cached(sql)?;
    ids.iter().map(|id| Ok(statement.query_row([id.as_str()], |row| row.try_into())?)).collect()
}

fn require_unshared(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        if database.has_row(SHARES, id)? {
            let release = if database.layout == Layout::Two { "OpenCode 1" } else { "OpenCode" };
            return Err(Error::refused("it is shared, and a delete would leave its page online")
                .hint(format!("use /unshare in {release} first, or archive it instead")));
        }
    }
    Ok(())
}

pub fn require_ids_free(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        if listing::exists(database, id)? {
            return Err(Error::refused(format!("OpenCode has a session {id} again"))
                .hint("delete that one first; this copy is kept"));
        }
    }
    Ok(())
}

pub fn keys(ids: &[SessionId]) -> Vec<Value> {
    ids.iter().map(|id| Value::text(id.as_str())).collect()
}

pub fn session_rows(database: &Database<'_>, ids: &[SessionId]) -> Result<Table> {
    Table::read(&database.connection, database.layout.sessions(), "id", &keys(ids))
}

/// Empty if there is no such table.
pub fn related(
    database: &Database<'_>,
    table: &str,
    column: &str,
    values: &[Value],
) -> Result<Table> {
    match database.has(table) && !values.is_empty() {
        true => {
            let connection = &database.connection;
            database.shapes.shape(connection, table)?.read(connection, column, values)
        }
        false => Ok(Table::default()),
    }
}

/// Puts the shared rows that these tables name in front of them.
pub fn add_shared(database: &Database<'_>, tables: &mut Vec<Table>) -> Result<()> {
    let cells = |name: &str, column: &str| -> Vec<String> {
        let cells = tables.iter().filter(|it| it.name == name).flat_map(|it| it.values(column));
        cells.filter_map(|cell| cell.as_str().map(Into::into)).collect()
    };
    let instructions = ["initial_values", "current_values"]
        .iter()
        .flat_map(|column| cells("instruction_state", column))
        .filter_map(|json| serde_json::from_str::<HashMap<String, String>>(&json).ok())
        .flat_map(HashMap::into_values);
    let hashes = [
        (BLOBS, BTreeSet::from_iter(cells("blob_ref", "hash"))),
        (INSTRUCTIONS, instructions.collect()),
    ];
    for (table, hashes) in hashes {
        let hashes: Vec<Value> = hashes.iter().map(|hash| Value::text(hash)).collect();
        tables.insert(0, related(database, table, "hash", &hashes)?);
    }
    tables.retain(|table| !table.rows.is_empty());
    Ok(())
}

/// A blob with a size and no data has its bytes in a file, which OpenCode may remove once the row
/// has gone.
fn require_inline(blobs: &Table) -> Result<()> {
    let is_in_a_file = |row| {
        matches!(blobs.cell(row, "bytes"), Value::Integer(1..))
            && *blobs.cell(row, "data") == Value::Blob(Vec::new())
    };
    if blobs.rows.iter().any(is_in_a_file) {
        return Err(Error::refused(
            "it has an attachment outside the database, which cannot be saved",
        )
        .hint("archive it instead, or delete it in OpenCode"));
    }
    Ok(())
}

/// These sessions and their old copies, and the old copies alone.
fn with_old_copies(database: &Database<'_>, ids: &[SessionId]) -> Result<[Vec<SessionId>; 2]> {
    let old = upgrade::old_copies(database, ids)?;
    let all = [ids, &old[..]].concat().into_iter().collect::<BTreeSet<_>>();
    Ok([Vec::from_iter(all), old])
}

/// Refuses if a delete would lose something that has not been shown, or cannot be saved.
fn require_nothing_unseen(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    let [all, old] = with_old_copies(database, ids)?;
    require_unshared(database, &all)?;
    upgrade::require_nothing_late(database, &old)
}

/// The rows that go with these sessions, less the tables in `skipped` and what depends on those.
fn dependents(
    database: &Database<'_>,
    references: &[Reference],
    sessions: &Table,
    ids: &[SessionId],
    skipped: &[&str],
) -> Result<Vec<Table>> {
    let [all, old] = with_old_copies(database, ids)?;
    let mut tables = vec![
        related(database, EVENT_COUNTS, "aggregate_id", &keys(&all))?,
        related(database, "session", "id", &keys(&old))?,
        related(database, "job", "session_id", &keys(ids))?,
    ];
    let parents: Vec<&Table> = [sessions].into_iter().chain(&tables).collect();
    let is_left = |link: &Reference| link.table == SHARES || skipped.contains(&link.table.as_str());
    let below = rows::dependents(&database.connection, references, &parents, is_left)?;
    tables.extend(below);
    tables.retain(|table| !table.rows.is_empty());
    Ok(tables)
}

/// From the store's folder.
pub fn diff_name(id: &SessionId) -> Option<PathBuf> {
    id.is_file_safe().then(|| format!("storage/session_diff/{id}.json").into())
}

fn diff_path(database: &Database<'_>, id: &SessionId) -> Option<PathBuf> {
    diff_name(id).map(|name| database.store.folder.join(name))
}

impl Contents {
    /// What deleting these sessions takes, or why they may not be deleted.
    pub fn read(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<Self> {
        upgrade::require_taken_over(database, ids)?;
        for id in ids.iter().filter(|_| database.layout == Layout::One) {
            // It seems empty, so nobody can have judged that it should go.
            if database.has_row("session_message", id)? && !database.has_row("message", id)? {
                return Err(Error::refused(format!("its messages are {UNREADABLE}"))
                    .hint("archive it instead, or delete it in OpenCode"));
            }
        }
        ids.first().map_or(Ok(()), |id| unknown_types::require_some_read(database, id))?;
        require_nothing_unseen(database, ids)?;
        let contents = Self::gather(database, references, ids)?;
        contents.dependents.iter().filter(|it| it.name == BLOBS).try_for_each(require_inline)?;
        Ok(contents)
    }

    pub fn gather(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<Self> {
        let sessions = session_rows(database, ids)?;
        let mut dependents = dependents(database, references, &sessions, ids, &[])?;
        add_shared(database, &mut dependents)?;
        let mut diffs = Vec::new();
        for (id, path) in ids.iter().filter_map(|id| Some((id, diff_path(database, id)?))) {
            if path.is_file() {
                let bytes = fs::read(&path).map_err(|cause| Error::file("read", &path, &cause))?;
                diffs.push((id.clone(), bytes.into()));
            }
        }
        // The upgrade may have given the session another project than its old copy has.
        let old = dependents.iter().filter(|table| table.name == "session");
        let mut projects: Vec<_> =
            [&sessions].into_iter().chain(old).flat_map(|it| it.values("project_id")).collect();
        projects.dedup();
        let projects = related(database, "project", "id", &projects)?;
        Ok(Self { projects, sessions, dependents, diffs })
    }

    /// Ends the id of each row with `suffix`, which keeps their order.
    pub fn set_apart(&mut self, suffix: &str) {
        let tables = [&self.sessions].into_iter().chain(&self.dependents);
        let ids = tables.flat_map(|it| [it.values("id"), it.values("notification_id")].concat());
        let pair = |id: Value| id.as_str().map(|id| (id.to_owned(), format!("{id}{suffix}")));
        let renaming = Renaming(ids.filter_map(pair).collect());
        // What sessions share is named by its hash, and so must stay as it is.
        let own =
            self.dependents.iter_mut().filter(|it| ![BLOBS, INSTRUCTIONS].contains(&&*it.name));
        own.chain([&mut self.sessions]).for_each(|table| renaming.in_table(table));
        self.diffs.iter_mut().for_each(|(id, _)| *id = renaming.id(id.as_str()).into());
    }

    /// The columns that a store needs to take these rows, each with its table.
    pub fn used_columns(&self) -> Vec<(String, String)> {
        let tables = [&self.sessions].into_iter().chain(&self.dependents);
        let used = tables.flat_map(|table| {
            table.used_columns().into_iter().map(|column| (table.name.clone(), column))
        });
        used.collect::<HashSet<_>>().into_iter().collect()
    }

    /// Whether it has every row that a delete would now take. The bulk is not compared, as that
    /// would hold the lock for too long: the session's stamp vouches for it.
    pub fn is_current(
        &self,
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<bool> {
        require_nothing_unseen(database, ids)?;
        let sessions = session_rows(database, ids)?;
        let is_saved = |now: &Table| {
            let saved = || self.dependents.iter().filter(|table| table.name == now.name);
            saved().any(|saved| saved == now)
                || now.rows.iter().all(|row| saved().any(|saved| saved.rows.contains(row)))
        };
        Ok(sessions == self.sessions
            && dependents(database, references, &sessions, ids, &BULK)?.iter().all(is_saved))
    }

    /// Whether the store has this very session. OpenCode 2 makes a new one of any id that it is
    /// asked to resume.
    pub fn is_in(&self, database: &Database<'_>, id: &SessionId) -> Result<bool> {
        let Some(layout) = database.layout_of(id)? else { return Ok(false) };
        let started = rows::Column { table: layout.sessions(), name: "time_created" };
        let saved = self.sessions.rows.first().map(|row| self.sessions.cell(row, started.name));
        Ok(started.get(&database.connection, id)?.as_ref() == saved)
    }

    /// As [`tally`] will find it once these rows are in the store.
    pub fn tally(&self, layout: Layout) -> Tally {
        let messages = self.dependents.iter().find(|table| table.name == layout.messages());
        let of = |session: &Value| {
            let ids = messages.into_iter().flat_map(|table| {
                let own = table.rows.iter().filter(|row| table.cell(row, "session_id") == session);
                own.map(|row| table.cell(row, "id"))
            });
            let last = ids.clone().max_by_key(|id| id.as_str());
            (ids.count() as i64, last.cloned().unwrap_or(Value::Null))
        };
        self.sessions.values("id").iter().map(of).collect()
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
    table.set(row, column, value);
}

pub fn new_table<const WIDTH: usize>(
    name: &str,
    columns: [&str; WIDTH],
    rows: impl IntoIterator<Item = [Value; WIDTH]>,
) -> Table {
    let rows = rows.into_iter().map(|values| SavedRow { rowid: None, values: values.into() });
    Table { name: name.into(), columns: columns.map(Into::into).into(), rows: rows.collect() }
}
