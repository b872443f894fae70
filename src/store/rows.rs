//! Saves rows of any table exactly, and puts them back by column name.
//!
//! [`Table`] and [`Value`] are part of undo records.

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Statement, ToSql, params_from_iter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::sqlite::quote;
use crate::session::{Error, Order, Result, SessionId};

/// A cell with its SQLite type. Text need not be valid UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(#[serde(with = "serde_bytes")] Vec<u8>),
    Blob(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<SavedRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedRow {
    /// Absent where the table has none.
    pub rowid: Option<i64>,
    pub values: Vec<Value>,
}

/// A foreign key, as the table that holds it declares it.
pub struct Reference {
    pub table: String,
    pub column: String,
    pub parent: String,
    pub parent_column: String,
    /// The rows go with their parent. Others would block its delete, or be altered by it.
    pub cascades: bool,
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(bytes) => Self::Text(bytes.into()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }
}

impl rusqlite::types::FromSql for Value {
    fn column_result(value: ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        Ok(value.into())
    }
}

impl ToSql for Value {
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(target)
    }
}

impl SavedRow {
    pub fn bytes(&self) -> usize {
        let size = |value: &Value| match value {
            Value::Text(bytes) | Value::Blob(bytes) => bytes.len(),
            _ => 4,
        };
        self.values.iter().map(size).sum()
    }
}

impl Table {
    /// The rows whose `column` holds one of `values`, grouped in that order.
    pub fn read(
        connection: &Connection,
        name: &str,
        column: &str,
        values: &[Value],
    ) -> Result<Self> {
        Shape::of(connection, name)?.read(connection, column, values)
    }

    /// Null where the table has no such column.
    pub fn cell<'a>(&self, row: &'a SavedRow, column: &str) -> &'a Value {
        self.position(column).and_then(|at| row.values.get(at)).unwrap_or(&Value::Null)
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    /// Sets a cell of one row, if the table has that column.
    pub fn set(&mut self, row: usize, column: &str, value: Value) {
        let at = self.position(column);
        if let Some(cell) = at.and_then(|at| self.rows.get_mut(row)?.values.get_mut(at)) {
            *cell = value;
        }
    }

    /// The values of one column that are not null.
    pub fn values(&self, column: &str) -> Vec<Value> {
        let cells = self.rows.iter().map(|row| self.cell(row, column));
        cells.filter(|value| **value != Value::Null).cloned().collect()
    }

    /// The columns in which some row holds a value.
    pub fn used_columns(&self) -> Vec<String> {
        let used =
            |name: &&String| self.rows.iter().any(|row| *self.cell(row, name) != Value::Null);
        self.columns.iter().filter(used).cloned().collect()
    }

    /// Inserts `rows` under their old rowids if those are free. New columns take their
    /// defaults. It never replaces a row.
    pub fn insert(&self, connection: &Connection, rows: &[SavedRow], clash: Clash) -> Result<()> {
        let present = columns(connection, &self.name)?;
        let kept: Vec<usize> =
            (0..self.columns.len()).filter(|&at| present.contains(&self.columns[at])).collect();
        let table = quote(&self.name);
        let is_free = |row: &SavedRow| {
            let taken = || {
                connection
                    .prepare_cached(&format!("SELECT 1 FROM {table} WHERE rowid = ?"))?
                    .exists([row.rowid])
            };
            row.rowid.is_some() && taken().is_ok_and(|taken| !taken)
        };
        let has_rowid = rows.iter().all(is_free);
        let (rowid, free_rowid) = if has_rowid { ("rowid, ", "?, ") } else { ("", "") };
        let names = kept.iter().map(|&at| quote(&self.columns[at])).collect::<Vec<_>>().join(", ");
        let tuple = format!("({free_rowid}{})", vec!["?"; kept.len()].join(", "));
        let or_else = if clash == Clash::Skip { "ON CONFLICT DO NOTHING" } else { "" };
        // Many rows to a statement, since a full-text index is flushed after each statement.
        for rows in rows.chunks((30_000 / (kept.len() + 2)).min(200)) {
            let tuples = vec![tuple.as_str(); rows.len()].join(", ");
            let mut values: Vec<&dyn ToSql> = Vec::new();
            for row in rows {
                if has_rowid {
                    values.push(&row.rowid);
                }
                values.extend(
                    kept.iter().filter_map(|&at| row.values.get(at)).map(|v| v as &dyn ToSql),
                );
            }
            let sql = format!("INSERT INTO {table} ({rowid}{names}) VALUES {tuples} {or_else}");
            connection.prepare_cached(&sql)?.execute(params_from_iter(values))?;
        }
        Ok(())
    }
}

/// A table's columns, and the query that reads them all.
pub struct Shape {
    name: String,
    /// Empty if there is no such table.
    columns: Vec<String>,
    select: String,
}

impl Shape {
    pub fn of(connection: &Connection, name: &str) -> Result<Self> {
        let (columns, table) = (columns(connection, name)?, quote(name));
        let list = columns.iter().map(|column| quote(column)).collect::<Vec<_>>().join(", ");
        let has_rowid = connection.prepare_cached(&format!("SELECT rowid FROM {table}")).is_ok();
        let rowid = if has_rowid { "rowid" } else { "NULL" };
        let select = format!("SELECT {rowid}, {list} FROM {table}");
        Ok(Self { name: name.into(), columns, select })
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    pub fn read(&self, connection: &Connection, column: &str, values: &[Value]) -> Result<Table> {
        let sql = format!("{} WHERE {} = ?", self.select, quote(column));
        let (mut statement, mut rows) = (connection.prepare_cached(&sql)?, Vec::new());
        for value in values {
            rows.extend(self.rows(&mut statement, [value])?);
        }
        Ok(Table { name: self.name.clone(), columns: self.columns.clone(), rows })
    }

    pub fn read_all(&self, connection: &Connection) -> Result<Table> {
        if self.columns.is_empty() {
            return Ok(Table::default());
        }
        let rows = self.rows(&mut connection.prepare(&self.select)?, [])?;
        Ok(Table { name: self.name.clone(), columns: self.columns.clone(), rows })
    }

    fn rows(&self, query: &mut Statement<'_>, values: impl Params) -> Result<Vec<SavedRow>> {
        let found = query.query_map(values, |row| {
            let values =
                (1..=self.columns.len()).map(|at| row.get(at)).collect::<Result<_, _>>()?;
            Ok(SavedRow { rowid: row.get(0)?, values })
        })?;
        let mut found = found.collect::<Result<Vec<_>, _>>()?;
        found.order_by_key(|row| row.rowid);
        Ok(found)
    }
}

/// What to do with a row whose key is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clash {
    Fail,
    Skip,
}

/// Empty if there is no such table.
pub fn columns(connection: &Connection, table: &str) -> Result<Vec<String>> {
    let mut statement = connection.prepare_cached("SELECT name FROM pragma_table_info(?)")?;
    Ok(statement.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Every foreign key of the database. One of several columns is judged by its first, and never
/// taken to cascade, since that column alone does not tell which rows would go.
pub fn references(connection: &Connection) -> Result<Vec<Reference>> {
    let mut statement = connection.prepare_cached(
        "SELECT t.name, k.\"from\", lower(k.\"table\"),
                coalesce(k.\"to\", (SELECT name FROM pragma_table_info(k.\"table\") WHERE pk = 1), ''),
                k.on_delete = 'CASCADE' AND count(*) = 1, min(k.seq)
         FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
         WHERE t.type = 'table' AND t.rootpage > 0 GROUP BY t.name, k.id",
    )?;
    let references = statement.query_map([], |row| {
        let (table, column, parent) = (row.get(0)?, row.get(1)?, row.get(2)?);
        Ok(Reference { table, column, parent, parent_column: row.get(3)?, cascades: row.get(4)? })
    })?;
    Ok(references.collect::<Result<_, _>>()?)
}

/// The rows that would be deleted along with `parents`, each table after those it refers to.
/// It refuses if other rows refer to them, except through the foreign keys that `handled` names.
pub fn dependents(
    connection: &Connection,
    references: &[Reference],
    parents: &[&Table],
    handled: impl Fn(&Reference) -> bool,
) -> Result<Vec<Table>> {
    let mut found: Vec<Table> = Vec::new();
    let mut next = 0;
    while let Some(parent) = parents.get(next).copied().or_else(|| found.get(next - parents.len()))
    {
        let mut children: Vec<Table> = Vec::new();
        for reference in
            references.iter().filter(|r| r.parent.eq_ignore_ascii_case(&parent.name) && !handled(r))
        {
            let keys = parent.values(&reference.parent_column);
            let mut table = Table::read(connection, &reference.table, &reference.column, &keys)?;
            if !table.rows.is_empty() && !reference.cascades {
                let message = format!("rows of the table {} depend on it", reference.table);
                return Err(Error::refused(message).hint("archive it instead"));
            }
            let seen = || found.iter().chain(&children).filter(|seen| seen.name == reference.table);
            table.rows.retain(|row| !seen().any(|seen| seen.rows.contains(row)));
            children.extend((!table.rows.is_empty()).then_some(table));
        }
        found.extend(children);
        next += 1;
    }
    Ok(found)
}

/// The compact form in which records are stored.
pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    compress(postcard::to_stdvec(value))
}

fn compress(encoded: postcard::Result<Vec<u8>>) -> Result<Vec<u8>> {
    let failed = |cause: String| Error::failed(format!("cannot make the undo record: {cause}"));
    let bytes = encoded.map_err(|cause| failed(cause.to_string()))?;
    let mut compressor =
        zstd::bulk::Compressor::new(1).map_err(|cause| failed(cause.to_string()))?;
    compressor
        .include_checksum(true)
        .and_then(|()| compressor.compress(&bytes))
        .map_err(|cause| failed(cause.to_string()))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let value = zstd::decode_all(bytes).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
    value.ok_or_else(|| {
        Error::failed("its undo record is damaged").hint("restore the journal from a backup")
    })
}

/// One column of a table whose rows are named by `id`.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub table: &'a str,
    pub name: &'a str,
}

impl Column<'_> {
    /// `None` if there is no such row.
    pub fn get(self, connection: &Connection, id: &SessionId) -> Result<Option<Value>> {
        let sql = format!("SELECT {} FROM {} WHERE id = ?", quote(self.name), quote(self.table));
        let mut statement = connection.prepare_cached(&sql)?;
        Ok(statement.query_row([id.as_str()], |row| row.get(0)).optional()?)
    }

    pub fn set(self, connection: &Connection, id: &SessionId, value: &Value) -> Result<()> {
        let sql = format!("UPDATE {} SET {} = ? WHERE id = ?", quote(self.table), quote(self.name));
        connection.prepare_cached(&sql)?.execute((value, id.as_str()))?;
        Ok(())
    }
}

/// Compare-and-set: whether a cell that now holds `now` may go from `before` to `after`.
pub fn may_set<T: PartialEq>(now: &T, before: &T, after: &T) -> bool {
    now == before || now == after
}
