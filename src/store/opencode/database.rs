//! An open database, and which layout it has.

use std::path::Path;

use rusqlite::Connection;

use super::{OpenCode, upgrade};
use crate::session::{Error, Result, SessionId};
use crate::store::capture::Tables;
use crate::store::newer::{self, Newer};
use crate::store::{rows, sqlite};

pub struct Database<'a> {
    pub store: &'a OpenCode,
    pub connection: Connection,
    pub tables: Vec<String>,
    /// The layout that OpenCode now writes. An upgraded store has the old tables too.
    pub layout: Layout,
    session_columns: Vec<String>,
    session_v2_columns: Vec<String>,
    /// Whether its projects name their repository's folder.
    pub has_worktrees: bool,
    pub shapes: Tables,
}

/// The tables of OpenCode 1, or of OpenCode 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    One,
    Two,
}

impl Layout {
    pub fn sessions(self) -> &'static str {
        match self {
            Self::One => "session",
            Self::Two => "session_v2",
        }
    }

    pub fn messages(self) -> &'static str {
        match self {
            Self::One => "message",
            Self::Two => "session_message",
        }
    }
}

pub fn not_a_store() -> Error {
    Error::failed("it is not an OpenCode store, as it lacks the tables of one")
}

impl OpenCode {
    pub(super) fn open(&self, open: fn(&Path) -> Result<Connection>) -> Result<Database<'_>> {
        let database = self.open_any_layout(open)?;
        if database.has_known_tables() {
            return Ok(database);
        }
        newer::refuse(database.newer()?)?;
        Err(not_a_store())
    }

    pub(super) fn open_any_layout(
        &self,
        open: fn(&Path) -> Result<Connection>,
    ) -> Result<Database<'_>> {
        let connection = open(&self.database)?;
        connection.set_prepared_statement_cache_capacity(128);
        let tables: Vec<String> = connection
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let session_columns = rows::columns(&connection, "session")?;
        let session_v2_columns = rows::columns(&connection, "session_v2")?;
        let has_all = |columns: &[String], wanted: &str| {
            wanted.split(' ').all(|name| columns.iter().any(|column| column == name))
        };
        let is_two =
            has_all(&session_v2_columns, "id parent_id title directory time_created time_updated")
                && has_all(&rows::columns(&connection, "session_message")?, "type seq data")
                && tables.iter().any(|table| table == "event_sequence");
        let has_worktrees = has_all(&rows::columns(&connection, "project")?, "id worktree");
        let layout = if is_two { Layout::Two } else { Layout::One };
        Ok(Database {
            store: self,
            connection,
            tables,
            layout,
            session_columns,
            session_v2_columns,
            has_worktrees,
            shapes: Tables::default(),
        })
    }
}

impl Database<'_> {
    pub fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    pub fn has_old_tables(&self) -> bool {
        ["session", "message", "part"].iter().all(|table| self.has(table))
    }

    pub fn has_known_tables(&self) -> bool {
        self.layout == Layout::Two || self.has_old_tables()
    }

    pub fn newer(&self) -> Result<Option<Newer>> {
        // Even while that table is empty, as the old tables may be frozen copies by now.
        if self.layout == Layout::One && self.has("session_v2") {
            return Ok(Some(Newer("it has an unknown form of OpenCode 2's tables".into())));
        }
        let others = self.tables.iter().filter(|table| *table != "session_v2");
        Newer::among(&self.connection, others, &["session", "message", "part", "session_message"])
    }

    /// Whether the layout's table of sessions has this column.
    pub fn has_column(&self, layout: Layout, column: &str) -> bool {
        let columns = match layout {
            Layout::One => &self.session_columns,
            Layout::Two => &self.session_v2_columns,
        };
        columns.iter().any(|name| name == column)
    }

    /// The columns as a list for SQL, with a null for each that an earlier release lacks.
    pub fn optional(&self, layout: Layout, columns: &str) -> String {
        let or_null = |name| if self.has_column(layout, name) { name } else { "NULL" };
        columns.split_whitespace().map(or_null).collect::<Vec<_>>().join(", ")
    }

    /// Where the sessions that count are: each layout, with a test in SQL of its row `s`.
    pub fn sources(&self) -> Result<Vec<(Layout, String)>> {
        let waiting = upgrade::waiting_test(self)?.map(|test| (Layout::One, test));
        Ok([(self.layout, "true".into())].into_iter().chain(waiting).collect())
    }

    /// The layout that holds this session, if any does.
    pub fn layout_of(&self, id: &SessionId) -> Result<Option<Layout>> {
        for (layout, test) in self.sources()? {
            let sql = format!("SELECT 1 FROM {} s WHERE id = ? AND {test}", layout.sessions());
            if self.connection.prepare_cached(&sql)?.exists([id.as_str()])? {
                return Ok(Some(layout));
            }
        }
        Ok(None)
    }

    /// Whether the table is there and has a row of this session. No cell is read.
    pub fn has_row(&self, table: &str, session: &SessionId) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {table} WHERE session_id = ?");
        Ok(self.has(table) && self.connection.prepare_cached(&sql)?.exists([session.as_str()])?)
    }

    /// The first column of each row.
    pub fn ids(&self, sql: &str, values: impl rusqlite::Params) -> Result<Vec<SessionId>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let ids = statement
            .query_map(values, |row| Ok(sqlite::text(row, 0).unwrap_or_default().into()))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }
}
