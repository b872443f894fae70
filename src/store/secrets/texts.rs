//! Walks over every text that a store has of a session.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::{SharedRows, Traces, windows};
use crate::disk;
use crate::session::{Result, Session};
use crate::store::capture::{Capture, CapturedFile, Content, Role};
use crate::store::rows::{SavedRow, Table, Value};
use crate::store::{Store, reach, sqlite};

/// Where some bytes are.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    File {
        path: &'a Path,
        offset: u64,
    },
    /// History that the session reads from another's file.
    Inherited {
        path: &'a Path,
    },
    Cell {
        database: &'a Path,
        table: &'a Table,
        row: &'a SavedRow,
        column: &'a str,
    },
}

pub struct Texts<'a> {
    pub traces: Traces,
    path: &'a Path,
    /// The folder from which places are named.
    pub root: &'a Path,
    is_database: bool,
    /// For each database of shared rows, a connection and the tables that have such rows.
    opened: HashMap<PathBuf, (Connection, Vec<String>)>,
    buffer: Vec<u8>,
}

impl Source<'_> {
    /// As the user is told of it.
    pub fn place(&self, root: &Path) -> String {
        let short = |path: &'_ Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
        match self {
            Self::File { path, .. } | Self::Inherited { path } => short(path),
            Self::Cell { database, table, column, .. } => {
                format!("{}: {}.{column}", short(database), table.name)
            }
        }
    }
}

/// The history that the session reads from another's file, if this is that.
pub fn inherited(file: &CapturedFile) -> Option<&[u8]> {
    let Content::Excerpt(bytes) = &file.content else { return None };
    (file.role == Role::Conversation).then_some(bytes)
}

/// The ids of its segments and sub-agents.
pub fn ids_of(session: &Session) -> impl Iterator<Item = &str> {
    session.ids().chain(&session.sub_agents).map(|id| id.as_str())
}

impl<'a> Texts<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        let (path, is_database) = (store.path(), store.path().is_file());
        let root = if is_database { disk::folder_of(path) } else { path };
        Self {
            traces: store.traces(),
            path,
            root,
            is_database,
            opened: HashMap::new(),
            buffer: Vec::new(),
        }
    }

    /// All but the files that sessions share.
    pub fn each(
        &mut self,
        session: &Session,
        capture: &Capture,
        mut visit: &mut dyn FnMut(Source<'_>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for file in &capture.files {
            if let Content::File(path) = &file.content {
                windows::each(path, &mut self.buffer, |offset, window| {
                    visit(Source::File { path, offset }, window)
                })?;
            } else if let Some(bytes) = inherited(file) {
                visit(Source::Inherited { path: &file.path }, bytes)?;
            }
        }
        let mut captured = Vec::new();
        for database in &capture.databases {
            let path = match &self.traces.database_folder {
                None if self.is_database => Cow::Borrowed(self.path),
                folder => folder.as_deref().unwrap_or(self.root).join(&database.path).into(),
            };
            for (_, table) in &database.tables {
                each_cell(&path, table, &mut visit)?;
                captured.extend((!table.rows.is_empty()).then(|| (path.clone(), table)));
            }
        }
        for SharedRows { database, column, prefixes } in &self.traces.rows {
            if !self.opened.contains_key(database) && reach::may_exist(database) {
                self.opened.insert(database.clone(), open(database, column)?);
            }
            let Some((connection, tables)) = self.opened.get(database) else { continue };
            let keys =
                ids_of(session).flat_map(|id| prefixes.iter().map(move |it| format!("{it}{id}")));
            let keys: Vec<Value> = keys.map(|key| Value::Text(key.into())).collect();
            for name in tables {
                let mut table = Table::read(connection, name, column, &keys)?;
                for (_, seen) in
                    captured.iter().filter(|(path, it)| path == database && it.name == *name)
                {
                    table.rows.retain(|row| !seen.rows.iter().any(|it| it.values == row.values));
                }
                each_cell(database, &table, &mut visit)?;
            }
        }
        Ok(())
    }
}

fn open(database: &Path, column: &str) -> Result<(Connection, Vec<String>)> {
    let connection = sqlite::open_to_read(database)?;
    let sql = "SELECT t.name FROM sqlite_schema t
               WHERE CASE WHEN t.type = 'table' AND t.rootpage > 0
               THEN EXISTS (SELECT 1 FROM pragma_table_info(t.name) c WHERE c.name = ?) END";
    let tables = connection
        .prepare(sql)?
        .query_map([column], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    Ok((connection, tables))
}

fn each_cell(
    database: &Path,
    table: &Table,
    visit: &mut impl FnMut(Source<'_>, &[u8]) -> Result<()>,
) -> Result<()> {
    for row in &table.rows {
        for (column, value) in table.columns.iter().zip(&row.values) {
            if let Value::Text(bytes) | Value::Blob(bytes) = value {
                visit(Source::Cell { database, table, row, column }, bytes)?;
            }
        }
    }
    Ok(())
}
