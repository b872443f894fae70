//! A session that is files, and also rows in a database that all sessions share.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};

use crate::session::{Error, Relocation, Result, SessionId, format};
use crate::store::capture::{CapturedDatabase, Tables, establish_database};
use crate::store::rewriting::{Rewrite, RowName};
use crate::store::rows::{self, Clash, SavedRow, Table, Value};
use crate::store::sqlite::{self, Pacer, quote};
use crate::store::{Finding, Refusal, reach};

/// The database need not exist, and a session need not have rows in it.
pub struct SharedDatabase {
    /// From the store's folder.
    pub file: &'static str,
    /// The table with a row for each session, and its column for the id.
    pub sessions: (&'static str, &'static str),
    /// In every other table and full-text index, the column that says whose a row is.
    pub column: &'static str,
    /// The tables that even an empty database has rows in.
    pub seeds: &'static [&'static str],
}

/// The body of an undo record. Stored by position: never reorder a field.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedRows {
    id: SessionId,
    /// None is empty, and each comes after those that it refers to.
    tables: Vec<Table>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Out,
    In,
}

/// An open connection to such a database.
pub struct SessionRows {
    layout: &'static SharedDatabase,
    path: PathBuf,
    connection: Connection,
    shapes: Tables,
    /// Those that have the column, each with whether it is a full-text index.
    tables: Vec<(String, bool)>,
    owners: RefCell<Owners>,
}

/// A full-text index finds a session's rows only by reading all of them, so that is done once.
#[derive(Default)]
struct Owners {
    /// SQLite's `data_version` at that time, which changes when another connection writes.
    version: Option<i64>,
    /// By index and session. Some may have been deleted since.
    rowids: HashMap<(String, String), Vec<Value>>,
    /// The sessions that we have given rows since.
    filled: HashSet<SessionId>,
}

impl SharedDatabase {
    /// `None` if there is none. The agent takes an empty file for that too.
    pub fn path_in(&self, root: &Path) -> Option<PathBuf> {
        let path = root.join(self.file);
        let is_empty = path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        (reach::may_exist(&path) && !is_empty).then_some(path)
    }

    pub fn open_to_read(&'static self, root: &Path) -> Result<Option<SessionRows>> {
        self.open(root, sqlite::open_to_read)
    }

    pub fn open_to_write(&'static self, root: &Path) -> Result<Option<SessionRows>> {
        self.open(root, |path| {
            sqlite::open_for_writer(path).and_then(|_| sqlite::open_to_write(path))
        })
    }

    fn open(
        &'static self,
        root: &Path,
        connect: fn(&Path) -> Result<Connection>,
    ) -> Result<Option<SessionRows>> {
        let Some(path) = self.path_in(root) else { return Ok(None) };
        let sql = "SELECT name, rootpage = 0 FROM sqlite_schema t
            WHERE CASE WHEN type = 'table' AND (rootpage > 0 OR sql LIKE '%USING fts5%')
            THEN EXISTS (SELECT 1 FROM pragma_table_info(t.name) c WHERE c.name = ?) END
            ORDER BY name";
        let open = || {
            let connection = connect(&path)?;
            let tables = (connection.prepare(sql)?)
                .query_map([self.column], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<Result<_, _>>()?;
            let (path, shapes, owners) = (path.clone(), Tables::default(), RefCell::default());
            Ok(Some(SessionRows { layout: self, path, connection, shapes, tables, owners }))
        };
        open().map_err(|error| naming(&path, error))
    }

    /// For a move: sets the `column` of the session's own row that holds its folder.
    pub fn set_folder(
        &self,
        rewrite: &mut Rewrite,
        root: &Path,
        id: &SessionId,
        column: &str,
        relocation: Relocation<'_>,
    ) -> Result<()> {
        let Some(path) = self.path_in(root) else { return Ok(()) };
        let row = RowName::new(&path, self.sessions.0, self.sessions.1, id.as_str());
        let now = sqlite::open_to_read(&path).and_then(|connection| row.get(&connection, column));
        if let Some(now) = now.map_err(|error| naming(&path, error))? {
            rewrite.set_path(&row, column, now, relocation);
        }
        Ok(())
    }

    /// The body of a delete's record, for the session in the store at `root`.
    pub fn body_of(&'static self, root: &Path, id: &SessionId) -> Result<Vec<u8>> {
        self.open_to_read(root)?.map_or(Ok(Vec::new()), |rows| rows.of(id)?.pack())
    }

    /// Gives the store at `target` an empty database like that of the unpacked `copy`, if it has none.
    pub fn establish(&'static self, copy: &Path, target: &Path) -> Result<()> {
        let Some(SessionRows { connection, shapes, .. }) = self.open_to_read(copy)? else {
            return Ok(());
        };
        let seeds = shapes.whole(&connection, self.seeds)?;
        establish_database(&connection, &target.join(self.file), "", |_| true, &seeds)
    }

    /// For `doctor`: what keeps its rows from being read or taken out.
    pub fn examine(&'static self, root: &Path) -> Option<Finding> {
        let rows = self.open_to_read(root).transpose()?;
        let Error { message, hint, .. } = rows.and_then(|it| it.require_plain()).err()?;
        Some(Finding { topic: "database", text: message, advice: hint })
    }
}

fn naming(path: &Path, mut error: Error) -> Error {
    error.message = format!("{}: {}", path.display(), error.message);
    let hint = "close its agent and try again; if the file is damaged, move it aside";
    error.hint.get_or_insert(hint.into());
    error
}

impl SavedRows {
    pub fn unpack(body: &[u8]) -> Result<Self> {
        if body.is_empty() { Ok(Self::default()) } else { rows::unpack(body) }
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        if self.tables.is_empty() { Ok(Vec::new()) } else { rows::pack(self) }
    }

    /// For the dry run.
    pub fn describe(&self, database: &SharedDatabase) -> Option<String> {
        let rows: usize = self.tables.iter().map(|table| table.rows.len()).sum();
        (rows > 0).then(|| format!("{} of {}", format::count(rows, "row"), database.file))
    }

    /// The same rows for a session with another id. The name of a row may start with the id too.
    pub fn under(mut self, id: &SessionId) -> Self {
        let rows = self.tables.iter_mut().flat_map(|table| &mut table.rows);
        for cell in rows.flat_map(|row| &mut row.values) {
            if let Some(rest) = cell.as_str().and_then(|it| it.strip_prefix(self.id.as_str())) {
                *cell = Value::text(&format!("{id}{rest}"));
            }
        }
        Self { id: id.clone(), ..self }
    }
}

impl SessionRows {
    pub fn of(&self, id: &SessionId) -> Result<SavedRows> {
        let read = sqlite::snapshot(&self.connection, || self.read(id));
        Ok(SavedRows { id: id.clone(), tables: read.map_err(|error| naming(&self.path, error))? })
    }

    /// `None` if the session has no rows.
    pub fn capture(&self, id: &SessionId) -> Result<Option<CapturedDatabase>> {
        let (Self { connection, shapes, layout, .. }, tables) = (self, self.of(id)?.tables);
        let seeds = || shapes.whole(connection, layout.seeds);
        let has_rows = !tables.is_empty();
        has_rows.then(|| shapes.captured(connection, layout.file, seeds, tables, &[])).transpose()
    }

    /// Refuses a database in which deleting rows would do more than that.
    pub fn require_plain(&self) -> Result<()> {
        let sql = "SELECT 1 FROM sqlite_schema WHERE type = 'trigger'
            OR (rootpage = 0 AND replace(sql, ' ', '') LIKE '%USINGfts5(%content=%')";
        if self.connection.prepare_cached(sql)?.exists([])? {
            let error = Error::refused("its tables are tied together in a way that is new to us");
            return Err(naming(&self.path, error.hint("upgrade librarian")));
        }
        Ok(())
    }

    /// Those of the saved rows that the database lacks.
    pub fn missing(&self, saved: &SavedRows) -> Result<SavedRows> {
        let tables = self.filter(&saved.tables, &self.of(&saved.id)?.tables, false)?;
        Ok(SavedRows { id: saved.id.clone(), tables })
    }

    /// Refuses if the session has rows that were not saved.
    pub fn require_all_in(&self, saved: &SavedRows, id: &SessionId) -> Result<()> {
        let unsaved = self.filter(&self.of(id)?.tables, &saved.tables, false)?;
        if unsaved.is_empty() { Ok(()) } else { Err(Refusal::Changed.into()) }
    }

    /// Fails if [`Self::follow`] would, but for a full disk. It changes nothing.
    pub fn rehearse(&self, saved: &SavedRows, direction: Direction) -> Result<()> {
        self.require_plain()?;
        let written = Pacer::new(&self.connection).piece(|| self.write(saved, direction));
        written.flatten().map_err(|error| naming(&self.path, error))
    }

    /// Takes the saved rows out, or puts those back that are missing. It is safe to repeat.
    pub fn follow(&self, saved: &SavedRows, direction: Direction) -> Result<()> {
        // With nothing to write it takes no lock.
        if self.due(saved, self.of(&saved.id)?.tables, direction)?.is_empty() {
            return Ok(());
        }
        let mut pacer = Pacer::new(&self.connection);
        let written = pacer.piece(|| self.write(saved, direction)).flatten();
        if direction == Direction::In {
            self.owners.borrow_mut().filled.insert(saved.id.clone());
        }
        written.and_then(|()| pacer.finish()).map_err(|error| naming(&self.path, error))
    }

    fn read(&self, id: &SessionId) -> Result<Vec<Table>> {
        let (Self { connection, shapes, layout, .. }, key) = (self, [Value::text(id.as_str())]);
        let mut tables = vec![shapes.read(connection, layout.sessions, &key)?];
        for (name, is_index) in &self.tables {
            tables.push(match is_index {
                true => self.read_index(name, id)?,
                false => shapes.read(connection, (name, layout.column), &key)?,
            });
        }
        shapes.add_dependents(connection, &mut tables, &[])?;
        tables.retain(|table| !table.rows.is_empty());
        Ok(tables)
    }

    fn read_index(&self, name: &str, id: &SessionId) -> Result<Table> {
        let (connection, column) = (&self.connection, self.layout.column);
        let version = Some(connection.pragma_query_value(None, "data_version", |row| row.get(0))?);
        let mut owners = self.owners.borrow_mut();
        if owners.version != version || owners.filled.contains(id) {
            *owners = Owners::default();
            for (index, _) in self.tables.iter().filter(|(_, is_index)| *is_index) {
                let sql = format!("SELECT rowid, {} FROM {}", quote(column), quote(index));
                let mut select = connection.prepare(&sql)?;
                let mut found = select.query([])?;
                while let Some(row) = found.next()? {
                    let owner = sqlite::text(row, 1).unwrap_or_default().into();
                    owners.rowids.entry((index.clone(), owner)).or_default().push(row.get(0)?);
                }
            }
            owners.version = version;
        }
        let rowids =
            owners.rowids.get(&(name.into(), id.to_string())).map_or(&[][..], Vec::as_slice);
        let mut table = self.shapes.shape(connection, name)?.read(connection, "rowid", rowids)?;
        let rows = std::mem::take(&mut table.rows).into_iter();
        table.rows =
            rows.filter(|row| table.cell(row, column).as_str() == Some(id.as_str())).collect();
        Ok(table)
    }

    /// The column that only numbers a table's rows. Another machine has given out the same numbers.
    fn counter_of(&self, table: &str) -> Result<Option<String>> {
        let sql = "SELECT iif(count(*) = 1 AND upper(type) = 'INTEGER', name, NULL)
            FROM pragma_table_info(?) WHERE pk";
        Ok(self.connection.prepare_cached(sql)?.query_row([table], |row| row.get(0))?)
    }

    /// The rows of `tables` that are among `others`, or else those that are not.
    fn filter(&self, tables: &[Table], others: &[Table], are_among: bool) -> Result<Vec<Table>> {
        let mut kept = Vec::new();
        for table in tables {
            let (counter, mut rows) = (self.counter_of(&table.name)?, Vec::new());
            let others = Vec::from_iter(others.iter().filter(|other| other.name == table.name));
            // The agent may have added a column in between.
            let is_compared = |name: &&String| {
                Some(*name) != counter.as_ref() && others.iter().all(|it| it.columns.contains(name))
            };
            let columns = Vec::from_iter(table.columns.iter().filter(is_compared));
            let print = |table: &Table, row: &SavedRow| {
                let cells = Vec::from_iter(columns.iter().map(|column| table.cell(row, column)));
                postcard::to_stdvec(&cells).unwrap_or_default()
            };
            let known: HashSet<_> =
                others.iter().flat_map(|it| it.rows.iter().map(|row| print(it, row))).collect();
            let is_kept = |row: &&SavedRow| known.contains(&print(table, row)) == are_among;
            rows.extend(table.rows.iter().filter(is_kept).cloned());
            let (name, columns) = (table.name.clone(), table.columns.clone());
            kept.extend((!rows.is_empty()).then_some(Table { name, columns, rows }));
        }
        Ok(kept)
    }

    /// The rows that are still to be deleted or inserted.
    fn due(&self, saved: &SavedRows, now: Vec<Table>, direction: Direction) -> Result<Vec<Table>> {
        if direction == Direction::In {
            return self.filter(&saved.tables, &now, false);
        }
        let mut doomed = self.filter(&now, &saved.tables, true)?;
        // Rows that the agent has added since stay, as we have no copy of them. They need this one.
        if !self.filter(&now, &saved.tables, false)?.is_empty() {
            doomed.retain(|table| table.name != self.layout.sessions.0);
        }
        Ok(doomed)
    }

    fn write(&self, saved: &SavedRows, direction: Direction) -> Result<()> {
        let mut due = self.due(saved, self.read(&saved.id)?, direction)?.into_iter();
        match direction {
            Direction::Out => due.rev().try_for_each(|table| self.delete(&table)),
            Direction::In => due.try_for_each(|table| self.insert(table)),
        }
    }

    fn delete(&self, table: &Table) -> Result<()> {
        let start = format!("DELETE FROM {} WHERE", quote(&table.name));
        let tests = table.columns.iter().map(|column| format!("{} IS ?", quote(column)));
        let by_cells = format!("{start} {}", Vec::from_iter(tests).join(" AND "));
        let prepare = |sql: &str| self.connection.prepare_cached(sql);
        for row in &table.rows {
            match row.rowid {
                Some(rowid) => prepare(&format!("{start} rowid = ?"))?.execute([rowid])?,
                None => prepare(&by_cells)?.execute(params_from_iter(&row.values))?,
            };
        }
        Ok(())
    }

    /// A row that the agent has written under the same key stays. A table that has gone is left out.
    fn insert(&self, mut table: Table) -> Result<()> {
        if rows::columns(&self.connection, &table.name)?.is_empty() {
            return Ok(());
        }
        if let Some(counter) = self.counter_of(&table.name)? {
            let link = (table.name.as_str(), counter.as_str());
            if !self.shapes.read(&self.connection, link, &table.values(&counter))?.rows.is_empty() {
                (0..table.rows.len()).for_each(|row| table.set(row, &counter, Value::Null));
            }
        }
        // A full-text index has no keys, and no syntax for a clash.
        let is_index = self.tables.contains(&(table.name.clone(), true));
        table.insert(
            &self.connection,
            &table.rows,
            if is_index { Clash::Fail } else { Clash::Skip },
        )
    }
}
