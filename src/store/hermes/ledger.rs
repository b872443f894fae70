//! What the unified runtime keeps of a session outside its own rows: each prompt, each result, and
//! the keys and routes that lead to it. A delete takes all of that, and marks the ids as retired.

use std::collections::HashMap;

use rusqlite::params_from_iter;
use serde::{Deserialize, Serialize};

use super::cells::keys;
use super::schema::{ADMISSIONS, Link};
use super::slicing;
use super::transcript::LARGEST_MESSAGE;
use super::{Database, receipts};
use crate::session::{Error, Order, Result, SessionId, format};
use crate::store::Refusal;
use crate::store::rows::{self, Clash, Reference, SavedRow, Table, Value};
use crate::store::sqlite::{quote, text};

const WORKERS: Link = ("worker_executions", "session_id");
const WORKER_RECEIPTS: Link = ("worker_receipts", "execution_id");
const KEYS: Link = ("state_meta", "key");
const ROUTES: Link = ("gateway_routing", "entry_json");
/// The tables that came with the runtime.
pub const TABLES: [Link; 3] = [ADMISSIONS, WORKERS, WORKER_RECEIPTS];
/// Those whose rows are turns, with a `status`.
pub const TURNS: [Link; 2] = [ADMISSIONS, WORKERS];

/// Stops a late writer from making the row again.
const RETIRED: &str = "gateway.retired_session.v1.";
/// Each is followed by a row's id.
const ROW_KEYS: [&str; 8] = [
    receipts::KEY,
    RETIRED,
    "gateway.local_legacy.v1:",
    "gateway.viewer_close.v1:",
    "gateway.api.settings.v1.",
    "gateway.api.binding.v1.",
    "gateway.history_control.v1.",
    "gateway.deferred_pick.v1.",
];
const RESULT: &str = "gateway.admission.result.v1.";
/// What Hermes's own delete leaves in the place of a turn.
const DEAD_ADMISSION: &str = "gateway.terminal_admission.v1.";
const DEAD_WORKER: &str = "gateway.terminal_worker.v1.";

/// Part of undo records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Keys and routes. They are few, and move in one transaction with the session's own rows.
    bindings: Vec<Table>,
    /// Grows with each turn, and so moves in slices. Each table comes after those it refers to.
    history: Vec<Table>,
}

pub type Slice<'a> = (&'a Table, &'a [SavedRow]);

/// By session, the rows that name it in their values alone. Finding them takes a scan.
#[derive(Default)]
pub struct Mentions {
    /// Rowids.
    routes: ByRow,
    conversations: ByRow,
    /// The results of rewinds, compressions and renames that quote the session.
    edits: ByRow,
}

type ByRow = HashMap<SessionId, Vec<Value>>;

impl Mentions {
    pub fn read(database: &Database<'_>) -> Result<Self> {
        let read = |(table, column): Link, sql: &str| -> Result<ByRow> {
            let mut found = ByRow::new();
            if is_readable(database, (table, column))? {
                let mut statement = database.connection.prepare(sql)?;
                let mut rows = statement.query([])?;
                while let Some(row) = rows.next()? {
                    let id = text(row, 0).unwrap_or_default().into();
                    found.entry(id).or_default().push(row.get(1)?);
                }
            }
            Ok(found)
        };
        let routes = "SELECT entry_json ->> 'session_id', rowid FROM gateway_routing
                      WHERE json_valid(entry_json)";
        let conversations =
            "SELECT value, key FROM state_meta WHERE key GLOB 'gateway.api.conversation.v1.*'";
        let edits = "
            WITH edit AS MATERIALIZED (
                SELECT key, value -> 'result' AS result FROM state_meta
                WHERE key GLOB 'gateway.mutation.v1.*' AND json_valid(value))
            SELECT DISTINCT result ->> column1, key
            FROM edit, (VALUES ('$.session_id'), ('$.target_message.session_id'),
                               ('$.target_session_id'), ('$.previous_target_session_id'))
            WHERE coalesce(result ->> 'target_message', result ->> 'summary', result ->> 'title')
                IS NOT NULL AND result ->> column1 IS NOT NULL";
        Ok(Self {
            routes: read(ROUTES, routes)?,
            conversations: read(KEYS, conversations)?,
            edits: read(KEYS, edits)?,
        })
    }
}

impl Ledger {
    /// `None` if it has nothing of these rows.
    pub fn read(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<Option<Self>> {
        if !database.schema.has_ledger() {
            return Ok(None);
        }
        let mentions = database.mentions()?;
        let naming = |rows: &ByRow| {
            let mut found = Vec::from_iter(ids.iter().filter_map(|id| rows.get(id)).flatten());
            found.order_by_key(|value| value.as_str());
            found.dedup();
            Vec::from_iter(found.into_iter().cloned())
        };
        let admissions = read(database, ADMISSIONS, &keys(ids))?;
        let workers = read(database, WORKERS, &keys(ids))?;
        let answers = read(database, WORKER_RECEIPTS, &workers.values("execution_id"))?;
        let tables = [&admissions, &workers, &answers];
        if let Some(other) =
            rows::dependents(&database.connection, references, &tables, is_own)?.first()
        {
            let message = format!("rows of the table {} depend on its turns", other.name);
            return Err(Error::refused(message).hint("archive it instead"));
        }
        let results = prefixed(RESULT, &admissions.values("admission_id"));
        let results = read(database, KEYS, &[results, naming(&mentions.edits)].concat())?;
        let named = [row_keys(ids), naming(&mentions.conversations)].concat();
        let mut bindings = vec![read(database, KEYS, &named)?];
        let routes = naming(&mentions.routes);
        if !routes.is_empty() {
            bindings.push(Table::read(&database.connection, ROUTES.0, "rowid", &routes)?);
        }
        let mut history = vec![admissions, workers, answers, results];
        bindings.retain(|table| !table.rows.is_empty());
        history.retain(|table| !table.rows.is_empty());
        Ok(Some(Self { bindings, history }).filter(|ledger| ledger.tables().next().is_some()))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.bindings.iter().chain(&self.history)
    }

    /// The history in pieces that each fit one hold of the lock, in the order for inserting.
    pub fn slices(&self) -> Vec<Vec<Slice<'_>>> {
        let mut slices: Vec<Vec<Slice<'_>>> = Vec::new();
        let mut room = 0;
        for table in &self.history {
            for rows in slicing::slices(&table.rows) {
                let cost = slicing::cost(rows);
                match slices.last_mut().filter(|_| cost <= room) {
                    Some(last) => last.push((table, rows)),
                    None => {
                        slices.push(vec![(table, rows)]);
                        room = slicing::SLICE_BYTES;
                    }
                }
                room = room.saturating_sub(cost);
            }
        }
        slices
    }

    /// Hermes refuses its own delete too, until each turn's outcome is known.
    pub fn require_removable(&self, database: &Database<'_>) -> Result<()> {
        if !database.schema.has(KEYS.0) {
            return Err(half_migrated(KEYS.0).hint(FINISH_MIGRATION));
        }
        let mut unfinished = None;
        for table in &self.history {
            let turns = TURNS.iter().find(|(name, _)| *name == table.name);
            for row in &table.rows {
                if row.bytes() as u64 > LARGEST_MESSAGE {
                    let size = format::size(row.bytes() as u64);
                    let message =
                        format!("a row of {size} in Hermes's ledger is too large to move");
                    return Err(Error::refused(message).hint("archive it instead"));
                }
                let Some((_, link)) = turns else { continue };
                let id = table.cell(row, link).as_str().unwrap_or_default();
                match table.cell(row, "status").as_str() {
                    Some("terminal") => {}
                    Some("unknown") => {
                        let hint = format!(
                            "clear that with `hermes sessions discard {id}`, or archive it instead"
                        );
                        return Err(Error::refused("a turn of it was lost in a crash").hint(hint));
                    }
                    _ => unfinished = Some(id),
                }
            }
        }
        if let Some(id) = unfinished {
            let hint = format!(
                "resume it in Hermes, clear a turn that proves lost with `hermes sessions discard {id}`, or archive it instead"
            );
            return Err(Error::refused("Hermes has not finished a turn of it").hint(hint));
        }
        Ok(())
    }

    /// The last step of a delete, after the history has gone.
    pub fn retire(&self, database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
        let bindings = self.bindings.iter().map(|table| (table, &table.rows[..]));
        delete(database, &Vec::from_iter(bindings))?;
        if has_any(database, ids)? {
            return Err(Refusal::Changed.into());
        }
        let marker = serde_json::json!({"retired_at": database.store.environment.now().seconds()});
        let sql = "INSERT INTO state_meta (key, value) VALUES (? || ?, ?)";
        for id in ids {
            let mut statement = database.connection.prepare_cached(sql)?;
            statement.execute([RETIRED, id.as_str(), &marker.to_string()])?;
        }
        Ok(())
    }

    /// The first step of a restore. A chat that has moved on to a newer session keeps its route.
    pub fn reinstate(&self, database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
        for key in prefixed(RETIRED, &keys(ids)) {
            let sql = "DELETE FROM state_meta WHERE key = ?";
            database.connection.prepare_cached(sql)?.execute([key])?;
        }
        let bindings = self.bindings.iter().map(|table| (table, &table.rows[..]));
        insert(database, &Vec::from_iter(bindings))
    }

    /// Fits it to the store as that is now. A turn that Hermes's own delete has retired stays out,
    /// as Hermes could not retire it again. One whose number has been taken gets a new one.
    pub fn fit(&mut self, database: &Database<'_>) -> Result<()> {
        for table in &mut self.history {
            let (prefix, column) = match table.name.as_str() {
                name if name == ADMISSIONS.0 => (DEAD_ADMISSION, "admission_id"),
                name if name == KEYS.0 => continue,
                _ => (DEAD_WORKER, "execution_id"),
            };
            let mut kept = Vec::new();
            for row in std::mem::take(&mut table.rows) {
                let key = prefixed(prefix, std::slice::from_ref(table.cell(&row, column)));
                let sql = "SELECT 1 FROM state_meta WHERE key = ?";
                if !database.connection.prepare_cached(sql)?.exists([key.first()])? {
                    kept.push(row);
                }
            }
            table.rows = kept;
            if let Some(at) = table.position("seq")
                && !read(database, (ADMISSIONS.0, "seq"), &table.values("seq"))?.rows.is_empty()
            {
                for row in &mut table.rows {
                    (row.rowid, row.values[at]) = (None, Value::Null);
                }
            }
        }
        self.history.retain(|table| !table.rows.is_empty());
        Ok(())
    }
}

/// Refuses if a row is not there just as it was saved.
pub fn delete(database: &Database<'_>, slice: &[Slice<'_>]) -> Result<()> {
    for (table, rows) in slice.iter().rev() {
        let tests = table.columns.iter().map(|column| format!("{} IS ?", quote(column)));
        let tests = Vec::from_iter(tests).join(" AND ");
        let sql = format!("DELETE FROM {} WHERE {tests}", quote(&table.name));
        let mut statement = database.connection.prepare_cached(&sql)?;
        for row in *rows {
            if statement.execute(params_from_iter(&row.values))? == 0 {
                return Err(Refusal::Changed.into());
            }
        }
    }
    Ok(())
}

/// Passes over the rows that are there.
pub fn insert(database: &Database<'_>, slice: &[Slice<'_>]) -> Result<()> {
    slice.iter().try_for_each(|(table, rows)| table.insert(&database.connection, rows, Clash::Skip))
}

/// Whether the runtime has taken up one of these rows.
pub fn holds(database: &Database<'_>, ids: &[SessionId]) -> Result<bool> {
    let owners = &database.receipts()?.owners;
    Ok(database.schema.has_ledger()
        && (ids.iter().any(|id| owners.contains_key(id)) || has_any(database, ids)?))
}

fn has_any(database: &Database<'_>, ids: &[SessionId]) -> Result<bool> {
    for (link, values) in [(KEYS, row_keys(ids)), (ADMISSIONS, keys(ids)), (WORKERS, keys(ids))] {
        if !read(database, link, &values)?.rows.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the runtime has deleted this id, and so refuses every turn in it.
pub fn is_retired(database: &Database<'_>, id: &SessionId) -> Result<bool> {
    Ok(!read(database, KEYS, &[Value::text(&format!("{RETIRED}{id}"))])?.rows.is_empty())
}

/// Whether this is a foreign key whose rows [`Ledger::read`] finds.
pub fn is_own(reference: &Reference) -> bool {
    TABLES.iter().any(|&(table, column)| reference.table == table && reference.column == column)
}

const FINISH_MIGRATION: &str = "start Hermes once to finish that, or archive it instead";

fn half_migrated(lacking: &str) -> Error {
    Error::refused(format!("the store is half migrated, and lacks {lacking}"))
}

/// A warning, if the store has only part of what the runtime needs.
pub fn migration_warning(database: &Database<'_>) -> Result<Option<String>> {
    let mut lacking = Vec::new();
    let links = TABLES.into_iter().chain([KEYS]).chain(TURNS.map(|(table, _)| (table, "status")));
    for (table, column) in links.filter(|_| database.schema.has_ledger()) {
        let columns = rows::columns(&database.connection, table)?;
        let name = if columns.is_empty() { table.into() } else { format!("{table}.{column}") };
        if !columns.iter().any(|it| it == column) && !lacking.contains(&name) {
            lacking.push(name);
        }
    }
    let warning = || format!("{}; start Hermes once", half_migrated(&lacking.join(", ")).message);
    Ok((!lacking.is_empty()).then(warning))
}

/// False if there is surely nothing to read. It refuses if there are rows, but not this column.
fn is_readable(database: &Database<'_>, (table, column): Link) -> Result<bool> {
    if !database.schema.has(table) {
        return Ok(false);
    }
    if database.shapes.shape(&database.connection, table)?.has(column) {
        return Ok(true);
    }
    match database.connection.prepare_cached(&format!("SELECT 1 FROM {table}"))?.exists([])? {
        true => Err(half_migrated(&format!("{table}.{column}")).hint(FINISH_MIGRATION)),
        false => Ok(false),
    }
}

fn read(database: &Database<'_>, link: Link, values: &[Value]) -> Result<Table> {
    match !values.is_empty() && is_readable(database, link)? {
        true => database.shapes.read(&database.connection, link, values),
        false => Ok(Table::default()),
    }
}

fn row_keys(ids: &[SessionId]) -> Vec<Value> {
    ROW_KEYS.iter().flat_map(|prefix| prefixed(prefix, &keys(ids))).collect()
}

fn prefixed(prefix: &str, ids: &[Value]) -> Vec<Value> {
    ids.iter().filter_map(Value::as_str).map(|id| Value::text(&format!("{prefix}{id}"))).collect()
}
