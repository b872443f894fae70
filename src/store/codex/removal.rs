//! Takes a session's files and rows out of the store, and puts them back.
//!
//! What Codex has derived from the files stays until the trash is emptied. It shows nowhere without
//! the rows, and it is right again once the files are back.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::listing::Family;
use super::open_home::OpenHome;
use super::rollout::Name;
use super::state::{StateDatabase, THREADS};
use super::{derived, index};
use crate::session::{Result, Session, SessionId, Time};
use crate::store::Refusal;
use crate::store::files::Bundle;
use crate::store::rows::{self, Clash, Table, Value};
use crate::store::sqlite;

/// It has no foreign key to the threads that it links.
pub const EDGES: (&str, &str) = ("thread_spawn_edges", "child_thread_id");

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The session, then its sub-agents.
    pub threads: Vec<SessionId>,
    pub names: Vec<Name>,
    pub bundle: Bundle,
    /// The ids of other threads' rollouts, in which its history begins.
    pub bases: Vec<String>,
    pub last_active: Time,
    /// The threads that had a row.
    pub with_rows: Vec<SessionId>,
}

impl Manifest {
    pub fn of(open_home: &OpenHome<'_>, session: &Session, family: &Family) -> Result<Self> {
        let names: Vec<Name> = family.files().map(|file| file.name.clone()).collect();
        let paths: Vec<_> = names.iter().map(|name| name.path().to_owned()).collect();
        let (main, rest) = paths.split_first().ok_or(Refusal::Gone)?;
        let (threads, mut with_rows) = (family.thread_ids(), Vec::new());
        for thread in &threads {
            with_rows.extend(open_home.row(thread)?.map(|_| thread.clone()));
        }
        Ok(Self {
            threads,
            bundle: Bundle::find(&open_home.store.home, main, rest)?,
            names,
            bases: family.inherited.iter().map(|name| name.rollout().into()).collect(),
            last_active: session.last_active,
            with_rows,
        })
    }

    pub fn rollouts(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(Name::rollout)
    }

    pub fn begun(&self) -> Time {
        self.names.iter().map(|name| name.time().unwrap_or_default()).min().unwrap_or_default()
    }

    /// The files of its threads that the store has now.
    pub fn found<'s>(&self, open_home: &'s OpenHome<'_>) -> Result<Vec<&'s Name>> {
        let found = self.threads.iter().map(|thread| open_home.names_of(thread.as_str()));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Its rows, each table after those that it refers to.
    pub fn rows(&self, state: Option<&StateDatabase>) -> Result<Vec<Table>> {
        let Some(StateDatabase { connection, .. }) = state.filter(|_| !self.with_rows.is_empty())
        else {
            return Ok(Vec::new());
        };
        let ids: Vec<Value> = self.with_rows.iter().map(|id| Value::text(id.as_str())).collect();
        let mut tables = vec![Table::read(connection, THREADS, "id", &ids)?];
        let references = rows::references(connection)?;
        tables.extend(rows::dependents(connection, &references, &[&tables[0]], |_| false)?);
        if !rows::columns(connection, EDGES.0)?.is_empty() {
            tables.push(Table::read(connection, EDGES.0, EDGES.1, &ids)?);
        }
        tables.retain(|table| !table.rows.is_empty());
        Ok(tables)
    }

    /// How many of its rows in `threads` the store has.
    pub fn rows_present(&self, state: Option<&StateDatabase>) -> Result<usize> {
        let cells =
            self.with_rows.iter().filter_map(|thread| state?.cell(thread, "id").transpose());
        Ok(cells.collect::<Result<Vec<_>>>()?.len())
    }

    pub fn delete_rows(&self, state: Option<&StateDatabase>) -> Result<()> {
        let Some(StateDatabase { connection, .. }) = state else { return Ok(()) };
        for (table, column) in [(THREADS, "id"), EDGES] {
            delete(connection, table, column, self.with_rows.iter().map(SessionId::as_str))?;
        }
        Ok(())
    }

    /// Removes what Codex derived from its files, and its names.
    pub fn forget(&self, open_home: &OpenHome<'_>) -> Result<()> {
        if !self.found(open_home)?.is_empty() {
            return Ok(());
        }
        let (store, index) = (open_home.store, open_home.index()?);
        let lines: Vec<String> = self.threads.iter().flat_map(|id| index.lines(id)).collect();
        index::edit(&store.home, &[], &lines)?;
        // Without a row of ours there, databases outside the home may be another home's.
        if self.with_rows.is_empty() && !store.contains(&store.databases) {
            return Ok(());
        }
        derived::replace(store, &derived::ids(self.names.iter()), &[])
    }
}

/// Does nothing if there is no such table or column.
fn delete<'a>(
    connection: &Connection,
    table: &str,
    column: &str,
    ids: impl Iterator<Item = &'a str>,
) -> Result<()> {
    if rows::columns(connection, table)?.iter().any(|name| name == column) {
        let sql = format!("DELETE FROM {} WHERE {column} = ?", sqlite::quote(table));
        for id in ids {
            connection.prepare_cached(&sql)?.execute([id])?;
        }
    }
    Ok(())
}

/// Inserts the rows whose places are free. A thread whose section or project has gone loses that link.
pub fn insert_rows(state: Option<&StateDatabase>, mut tables: Vec<Table>) -> Result<()> {
    let Some(StateDatabase { connection, .. }) = state.filter(|_| !tables.is_empty()) else {
        return Ok(());
    };
    let references = rows::references(connection)?;
    for table in &mut tables {
        if rows::columns(connection, &table.name)?.is_empty() {
            continue;
        }
        for link in references.iter().filter(|link| link.table == THREADS && table.name == THREADS)
        {
            let Some(at) = table.position(&link.column) else { continue };
            for cell in table.rows.iter_mut().filter_map(|row| row.values.get_mut(at)) {
                let linked = std::slice::from_ref(cell);
                if Table::read(connection, &link.parent, &link.parent_column, linked)?
                    .rows
                    .is_empty()
                {
                    *cell = Value::Null;
                }
            }
        }
        table.insert(connection, &table.rows, Clash::Skip)?;
    }
    Ok(())
}

/// Has rows that outlived their files name the files that come back.
pub fn repoint(state: Option<&StateDatabase>, tables: &[Table]) -> Result<()> {
    let Some(state) = state else { return Ok(()) };
    for threads in tables.iter().filter(|table| table.name == THREADS) {
        let columns = ["rollout_path", "archived", "archived_at", "cwd"].into_iter();
        for name in columns.filter(|name| state.has(name) && threads.position(name).is_some()) {
            for row in &threads.rows {
                let thread = threads.cell(row, "id").as_str().unwrap_or_default().into();
                let column = rows::Column { table: THREADS, name };
                column.set(&state.connection, &thread, threads.cell(row, name))?;
            }
        }
    }
    Ok(())
}

/// Gives a saved row of `threads` another name, in the column that its form uses.
pub fn retitle(threads: &mut Table, thread: &SessionId, title: &str) {
    let is_own = |row| threads.cell(row, "id").as_str() == Some(thread.as_str());
    let Some(at) = threads.rows.iter().position(is_own) else { return };
    let is_paginated =
        threads.cell(&threads.rows[at], "history_mode").as_str() == Some("paginated");
    if let Some(column) = threads.position(if is_paginated { "name" } else { "title" }) {
        threads.rows[at].values[column] = Value::text(title);
    }
}
