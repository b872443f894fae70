//! Takes a session's rows out of the store, and puts them back.
//!
//! A session too large for one hold of the write lock moves in slices, with foreign keys off. Its
//! own row goes first and comes back last, so OpenCode sees all of it or nothing. Messages that
//! are left without their session, by a delete or by an interrupted restore, are then swept away.

use rusqlite::params_from_iter;

use super::contents::{BLOBS, BULK, Contents, INSTRUCTIONS};
use super::{Database, Layout};
use crate::session::Result;
use crate::store::rows::{Clash, SavedRow, Table};
use crate::store::sqlite::{Pacer, quote};

/// The weight of one transaction: the rows' bytes, and `ROW_WEIGHT` more for each.
const SLICE_WEIGHT: usize = 3 << 20;
/// Stands for the work of keeping the indexes.
const ROW_WEIGHT: usize = 1024;
/// A session's copy from before the upgrade, which OpenCode 2's own delete leaves in the store.
pub const OLD_COPY: [&str; 4] = ["session", "message", "part", "todo"];

fn weight(row: &SavedRow) -> usize {
    row.bytes() + ROW_WEIGHT
}

fn is_bulk(table: &Table) -> bool {
    BULK.contains(&table.name.as_str())
}

pub struct Move<'a> {
    database: &'a Database<'a>,
    contents: &'a Contents,
    is_sliced: bool,
}

impl<'a> Move<'a> {
    pub fn new(database: &'a Database<'a>, contents: &'a Contents) -> Self {
        let rows = contents.dependents.iter().filter(|it| is_bulk(it)).flat_map(|it| &it.rows);
        Self { database, contents, is_sliced: rows.map(weight).sum::<usize>() > SLICE_WEIGHT }
    }

    pub fn is_sliced(&self) -> bool {
        self.is_sliced
    }

    /// `check` runs under the write lock. The outer error is the pacer's. If it is sliced, the
    /// bulk is left for [`Self::sweep`].
    pub fn remove(
        &self,
        pacer: &mut Pacer<'_>,
        check: impl Fn() -> Result<()>,
    ) -> Result<Result<()>> {
        self.with_keys_as_needed(pacer, |pacer| {
            pacer.piece(|| {
                check()?;
                let mut tables = self.with_the_session().rev().chain([&self.contents.sessions]);
                tables.try_for_each(|table| self.delete(table, &table.rows, ""))
            })
        })
    }

    /// `check` runs under each hold of the write lock. The outer error is the pacer's.
    pub fn insert(
        &self,
        pacer: &mut Pacer<'_>,
        check: impl Fn() -> Result<()>,
    ) -> Result<Result<()>> {
        let Contents { projects, sessions, dependents, .. } = self.contents;
        self.with_keys_as_needed(pacer, |pacer| {
            let done =
                self.each_slice(pacer, |table, rows| check().and_then(|()| self.add(table, rows)))?;
            if done.is_err() {
                return Ok(done);
            }
            pacer.piece(|| {
                check()?;
                // OpenCode may have dropped a shared blob while none of our rows referred to it.
                let rest =
                    dependents.iter().filter(|it| !self.is_in_slices(it) || it.name == BLOBS);
                let mut tables = [projects, sessions].into_iter().chain(rest);
                tables.try_for_each(|table| self.add(table, &table.rows))
            })
        })
    }

    /// Deletes the bulk of a session whose own row is not in the store. It can be repeated.
    pub fn sweep(&self) -> Result<()> {
        let mut pacer = Pacer::new(&self.database.connection);
        self.with_keys_as_needed(&mut pacer, |pacer| {
            self.each_slice(pacer, |table, rows| {
                // An old copy that was there before the restore began is not ours to take.
                let is_old = OLD_COPY.contains(&&*table.name) && self.database.has("session");
                let orphaned = " AND session_id NOT IN (SELECT id FROM session)";
                self.delete(table, rows, if is_old { orphaned } else { "" })
            })
        })?
    }

    fn is_in_slices(&self, table: &Table) -> bool {
        self.is_sliced && is_bulk(table)
    }

    /// The tables that move in one transaction with the session's own row.
    fn with_the_session(&self) -> impl DoubleEndedIterator<Item = &Table> {
        self.contents.dependents.iter().filter(|table| !self.is_in_slices(table))
    }

    fn with_keys_as_needed(
        &self,
        pacer: &mut Pacer<'_>,
        work: impl FnOnce(&mut Pacer<'_>) -> Result<Result<()>>,
    ) -> Result<Result<()>> {
        if !self.is_sliced {
            return work(pacer);
        }
        // The setting cannot change within a transaction.
        pacer.finish()?;
        self.database.connection.execute_batch("PRAGMA foreign_keys = OFF")?;
        let done = work(pacer)?;
        pacer.finish()?;
        self.database.connection.execute_batch("PRAGMA foreign_keys = ON")?;
        Ok(done)
    }

    fn each_slice(
        &self,
        pacer: &mut Pacer<'_>,
        work: impl Fn(&Table, &[SavedRow]) -> Result<()>,
    ) -> Result<Result<()>> {
        for table in self.contents.dependents.iter().filter(|table| self.is_in_slices(table)) {
            let mut rest = &table.rows[..];
            while !rest.is_empty() {
                let mut sum = 0;
                let fits = |row: &&SavedRow| {
                    sum += weight(row);
                    sum <= SLICE_WEIGHT
                };
                let slice;
                (slice, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
                if let Err(error) = pacer.piece(|| work(table, slice))? {
                    return Ok(Err(error));
                }
                pacer.finish()?;
            }
        }
        Ok(Ok(()))
    }

    fn add(&self, table: &Table, rows: &[SavedRow]) -> Result<()> {
        let connection = &self.database.connection;
        let key = match table.name.as_str() {
            _ if rows.is_empty() => return Ok(()),
            BLOBS | INSTRUCTIONS => "hash",
            "project" => "id",
            // What is there stays as it is: OpenCode 1 may have written to it since.
            name if self.database.layout == Layout::Two && OLD_COPY.contains(&name) => {
                return table.insert(connection, rows, Clash::Skip);
            }
            _ => return table.insert(connection, rows, Clash::Fail),
        };
        // Other sessions share these, so they may be there.
        let sql = format!("SELECT 1 FROM {} WHERE {key} = ?", table.name);
        for row in rows {
            if !connection.prepare_cached(&sql)?.exists([table.cell(row, key)])? {
                table.insert(connection, std::slice::from_ref(row), Clash::Fail)?;
            }
        }
        Ok(())
    }

    /// By primary key, or else by every column. `only` is added to the test.
    fn delete(&self, table: &Table, rows: &[SavedRow], only: &str) -> Result<()> {
        let unshared = match table.name.as_str() {
            INSTRUCTIONS => return Ok(()),
            name if !self.database.has(name) => return Ok(()),
            BLOBS => " AND NOT EXISTS (SELECT 1 FROM blob_ref WHERE hash = blob.hash)",
            _ => "",
        };
        let connection = &self.database.connection;
        let primary: Vec<String> = connection
            .prepare_cached("SELECT name FROM pragma_table_info(?) WHERE pk")?
            .query_map([&table.name], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let key = if primary.is_empty() { &table.columns } else { &primary };
        let tests: Vec<_> = key.iter().map(|column| format!("{} IS ?", quote(column))).collect();
        let sql = format!(
            "DELETE FROM {} WHERE {}{unshared}{only}",
            quote(&table.name),
            tests.join(" AND ")
        );
        let mut statement = connection.prepare_cached(&sql)?;
        for row in rows {
            statement
                .execute(params_from_iter(key.iter().map(|column| table.cell(row, column))))?;
        }
        Ok(())
    }
}
