//! Compare-and-set of cells and rows in an agent's SQLite files.

use std::ops::Range;
use std::path::PathBuf;

use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::lines::hash;
use crate::session::{Error, Order, Result};
use crate::store::Refusal;
use crate::store::rows::{self, Value};
use crate::store::sqlite::{self, Pacer, quote};

/// Values by their columns.
pub type Cells = Vec<(String, Value)>;

/// Part of undo records.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RowName {
    pub database: PathBuf,
    pub table: String,
    /// Its primary key. A `rowid` will do for a table that has none, but compacting may change that.
    pub key: Cells,
}

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowEdit {
    pub row: RowName,
    pub change: RowChange,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum RowChange {
    Set {
        column: String,
        before: Value,
        after: Value,
    },
    /// `before` and `after` are hashes of the whole cell.
    Patch {
        column: String,
        before: u64,
        after: u64,
        pieces: Vec<Piece>,
    },
    Insert(Cells),
    Delete(Cells),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    /// How many bytes stay between the piece before and this one.
    gap: usize,
    old: ByteBuf,
    new: ByteBuf,
}

/// How a row stands to an edit.
#[derive(PartialEq)]
pub enum Standing {
    /// With the new value, if it is a cell that changes.
    Ready(Option<Value>),
    Done,
    /// It has gone, or holds something else.
    Changed,
}

/// What to do about a row or a line that is no longer as the record has it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IfChanged {
    Refuse,
    Leave,
}

impl RowName {
    /// The row of `table` whose `column` holds this text.
    pub fn new(database: impl Into<PathBuf>, table: &str, column: &str, key: &str) -> Self {
        let key = vec![(column.into(), Value::text(key))];
        Self { database: database.into(), table: table.into(), key }
    }

    /// `None` if there is no such row or column.
    pub fn get(&self, connection: &Connection, column: &str) -> Result<Option<Value>> {
        // With the table's name, SQLite cannot take a missing column for a string.
        let sql =
            format!("SELECT t.{} FROM {} t {}", quote(column), quote(&self.table), self.test());
        let mut statement = match connection.prepare_cached(&sql) {
            Err(cause) if cause.to_string().contains("no such ") => return Ok(None),
            prepared => prepared?,
        };
        Ok(statement.query_row(params_from_iter(self.values()), |row| row.get(0)).optional()?)
    }

    fn test(&self) -> String {
        let tests = self.key.iter().map(|(column, _)| format!("{} IS ?", quote(column)));
        format!("WHERE {}", tests.collect::<Vec<_>>().join(" AND "))
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.key.iter().map(|(_, value)| value)
    }

    fn exists(&self, connection: &Connection) -> Result<bool> {
        let Some((column, _)) = self.key.first() else { return Ok(false) };
        Ok(self.get(connection, column)?.is_some())
    }

    /// Whether a row of any table refers to it.
    fn is_needed(&self, connection: &Connection) -> Result<bool> {
        for reference in rows::references(connection)? {
            if !reference.parent.eq_ignore_ascii_case(&self.table) {
                continue;
            }
            let (table, column) = (quote(&reference.table), quote(&reference.column));
            let key = self.get(connection, &reference.parent_column)?;
            let sql = format!("SELECT 1 FROM {table} WHERE {column} = ?");
            if connection.prepare(&sql)?.exists([key])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl RowChange {
    pub fn patch(column: &str, now: &[u8], patches: &[(Range<usize>, &[u8])]) -> Result<Self> {
        let mut patches = patches.to_vec();
        patches.order_by_key(|(range, _)| range.start);
        let mut end = 0;
        let piece = |(range, new): (Range<usize>, &[u8])| {
            let gap = range.start.checked_sub(std::mem::replace(&mut end, range.end))?;
            Some(Piece { gap, old: ByteBuf::from(now.get(range)?), new: ByteBuf::from(new) })
        };
        let pieces: Option<Vec<Piece>> = patches.into_iter().map(piece).collect();
        let patched = pieces.as_deref().and_then(|pieces| splice(now, pieces));
        let (pieces, patched) = pieces.zip(patched).ok_or_else(|| {
            Error::failed(format!("the changes to a cell of {column} overlap, or lie outside it"))
        })?;
        Ok(Self::Patch { column: column.into(), before: hash(now), after: hash(&patched), pieces })
    }
}

fn splice(mut bytes: &[u8], pieces: &[Piece]) -> Option<Vec<u8>> {
    let mut patched = Vec::with_capacity(bytes.len());
    for Piece { gap, old, new } in pieces {
        let (kept, rest) = bytes.split_at_checked(*gap)?;
        patched.extend_from_slice(kept);
        patched.extend_from_slice(new);
        bytes = rest.strip_prefix(&old[..])?;
    }
    patched.extend_from_slice(bytes);
    Some(patched)
}

impl RowEdit {
    pub fn reversed(self) -> Self {
        let change = match self.change {
            RowChange::Set { column, before, after } => {
                RowChange::Set { column, before: after, after: before }
            }
            RowChange::Patch { column, before, after, mut pieces } => {
                pieces.iter_mut().for_each(|it| std::mem::swap(&mut it.old, &mut it.new));
                RowChange::Patch { column, before: after, after: before, pieces }
            }
            RowChange::Insert(cells) => RowChange::Delete(cells),
            RowChange::Delete(cells) => RowChange::Insert(cells),
        };
        Self { change, ..self }
    }

    /// The column, if it is one cell that changes.
    pub fn column(&self) -> Option<&str> {
        match &self.change {
            RowChange::Set { column, .. } | RowChange::Patch { column, .. } => Some(column),
            RowChange::Insert(_) | RowChange::Delete(_) => None,
        }
    }

    fn standing(&self, connection: &Connection) -> Result<Standing> {
        let row = &self.row;
        Ok(match &self.change {
            RowChange::Set { column, before, after } => match row.get(connection, column)? {
                Some(now) if now == *before => Standing::Ready(Some(after.clone())),
                Some(now) if now == *after => Standing::Done,
                _ => Standing::Changed,
            },
            RowChange::Patch { column, before, after, pieces } => {
                let (now, kind): (_, fn(Vec<u8>) -> Value) = match row.get(connection, column)? {
                    Some(Value::Text(now)) => (now, Value::Text),
                    Some(Value::Blob(now)) => (now, Value::Blob),
                    _ => return Ok(Standing::Changed),
                };
                match hash(&now) {
                    found if found == *after => Standing::Done,
                    found if found == *before => splice(&now, pieces)
                        .map_or(Standing::Changed, |patched| Standing::Ready(Some(kind(patched)))),
                    _ => Standing::Changed,
                }
            }
            RowChange::Insert(_) if row.exists(connection)? => Standing::Done,
            RowChange::Insert(_) => Standing::Ready(None),
            RowChange::Delete(_) if !row.exists(connection)? => Standing::Done,
            RowChange::Delete(cells) => {
                let mut is_same = !row.is_needed(connection)?;
                for (column, value) in cells {
                    is_same &= row.get(connection, column)?.as_ref() == Some(value);
                }
                if is_same { Standing::Ready(None) } else { Standing::Changed }
            }
        })
    }

    fn write(&self, connection: &Connection, if_changed: IfChanged) -> Result<()> {
        let new = match self.standing(connection)? {
            Standing::Ready(new) => new,
            Standing::Changed if if_changed == IfChanged::Refuse => {
                return Err(Refusal::Changed.into());
            }
            Standing::Changed | Standing::Done => return Ok(()),
        };
        let (row, table) = (&self.row, quote(&self.row.table));
        let (sql, values): (String, Vec<&Value>) = match &self.change {
            RowChange::Set { column, .. } | RowChange::Patch { column, .. } => (
                format!("UPDATE {table} SET {} = ? {}", quote(column), row.test()),
                new.iter().chain(row.values()).collect(),
            ),
            RowChange::Insert(cells) => {
                let (names, values): (Vec<_>, Vec<_>) =
                    row.key.iter().chain(cells).map(|(name, value)| (quote(name), value)).unzip();
                let marks = vec!["?"; names.len()].join(", ");
                (format!("INSERT INTO {table} ({}) VALUES ({marks})", names.join(", ")), values)
            }
            RowChange::Delete(_) => {
                (format!("DELETE FROM {table} {}", row.test()), row.values().collect())
            }
        };
        Ok(connection.prepare_cached(&sql)?.execute(params_from_iter(values)).map(drop)?)
    }
}

fn by_database(edits: &[RowEdit]) -> Vec<(&PathBuf, Vec<&RowEdit>)> {
    let mut groups: Vec<(&PathBuf, Vec<&RowEdit>)> = Vec::new();
    for edit in edits {
        match groups.iter_mut().find(|(path, _)| **path == edit.row.database) {
            Some((_, group)) => group.push(edit),
            None => groups.push((&edit.row.database, vec![edit])),
        }
    }
    groups
}

/// Refuses a database that cannot be written safely.
pub fn require_writable(edits: &[RowEdit]) -> Result<()> {
    let mut paths = by_database(edits).into_iter().map(|(path, _)| path);
    paths.try_for_each(|path| sqlite::open_for_writer(path).map(drop))
}

/// How many cells are no longer as the edits expect, nor as they would leave them.
pub fn count_changed(edits: &[RowEdit]) -> Result<usize> {
    let mut changed = 0;
    for (path, edits) in by_database(edits) {
        let connection = sqlite::open_for_writer(path)?;
        for edit in edits.into_iter().filter(|edit| edit.column().is_some()) {
            changed += usize::from(edit.standing(&connection)? == Standing::Changed);
        }
    }
    Ok(changed)
}

/// Writes the edits in short transactions. It is safe to repeat.
pub fn write(edits: &[RowEdit], if_changed: IfChanged) -> Result<()> {
    for (path, edits) in by_database(edits) {
        // With nothing to write it takes no lock, so rolling back works while the agent has that.
        let reader = sqlite::open_for_writer(path)?;
        let is_idle = |edit: &&RowEdit| match edit.standing(&reader) {
            Ok(Standing::Done) => true,
            Ok(Standing::Changed) => if_changed == IfChanged::Leave,
            Ok(Standing::Ready(_)) | Err(_) => false,
        };
        if edits.iter().all(is_idle) {
            continue;
        }
        let connection = sqlite::open_to_write(path)?;
        connection.execute_batch("PRAGMA secure_delete = ON")?;
        let write = || {
            let mut pacer = Pacer::new(&connection);
            for edit in &edits {
                pacer.piece(|| edit.write(&connection, if_changed))??;
            }
            pacer.finish()
        };
        // A commit that failed at its last step can still be in the log, for a later opening to find.
        write().inspect_err(|_| {
            let _ = connection.busy_timeout(std::time::Duration::ZERO);
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        })?;
    }
    Ok(())
}
