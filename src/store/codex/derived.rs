//! The databases beside the state, which hold a thread's words under `thread_id`: the history that
//! Codex draws its screen from, goals, and queued prompts. It does not make all of that again.

use std::path::Path;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::rollout::Name;
use super::{Codex, state};
use crate::session::Result;
use crate::store::capture::{CapturedDatabase, Tables, establish_database};
use crate::store::rows::{self, Clash, Table, Value};
use crate::store::sqlite::{self, Pacer};

/// It holds offsets into the rollouts, under their ids.
pub const HISTORY: &str = "thread_history_";
const PREFIXES: [&str; 3] = [HISTORY, "goals_", "queue_"];
const COLUMN: &str = "thread_id";
pub const MIGRATIONS: &str = "_sqlx_migrations";
/// As Codex makes each of its databases. It cannot be set later.
pub const PRAGMAS: &str = "PRAGMA auto_vacuum = INCREMENTAL";
/// So many rows go in under one look at how long the lock has been held.
const PIECE_ROWS: usize = 50;

pub struct Derived {
    prefix: &'static str,
    name: String,
    connection: Connection,
    tables: Vec<String>,
    shapes: Tables,
}

/// A session's rows in one of them. Part of undo records.
#[derive(Serialize, Deserialize)]
pub struct Rows {
    /// The file's name, whose number tells its layout.
    pub database: String,
    pub tables: Vec<Table>,
}

/// The ids under which these files' threads have rows.
pub fn ids<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<Value> {
    let ids = names.flat_map(|name| [name.thread(), name.rollout()]);
    std::collections::BTreeSet::from_iter(ids).into_iter().map(Value::text).collect()
}

impl Derived {
    /// Each of them that the home has, or why it cannot be opened.
    pub fn all(store: &Codex, open: fn(&Path) -> Result<Connection>) -> Vec<Result<Self>> {
        let open = |prefix, path: &Path| {
            let connection = open(path)?;
            let tables = connection
                .prepare(
                    "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
                     WHERE t.type = 'table' AND t.rootpage > 0 AND c.name = ? ORDER BY t.rowid",
                )?
                .query_map([COLUMN], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            Ok(Self { prefix, name, connection, tables, shapes: Tables::default() })
        };
        let found = |prefix| Some(open(prefix, &state::newest(&store.databases, prefix)?));
        PREFIXES.into_iter().filter_map(found).collect()
    }

    pub fn rows(&self, ids: &[Value]) -> Result<Rows> {
        let read = |table: &String| self.shapes.read(&self.connection, (table, COLUMN), ids);
        let read = || self.tables.iter().map(read).collect::<Result<Vec<_>>>();
        let mut tables = sqlite::snapshot(&self.connection, read)?;
        tables.retain(|table| !table.rows.is_empty());
        Ok(Rows { database: self.name.clone(), tables })
    }

    fn seeds(&self) -> Result<Vec<Table>> {
        self.shapes.whole(&self.connection, &[MIGRATIONS])
    }

    /// `None` if it has no row under these ids.
    pub fn capture(&self, ids: &[Value]) -> Result<Option<CapturedDatabase>> {
        let Rows { database, tables } = self.rows(ids)?;
        if tables.is_empty() {
            return Ok(None);
        }
        self.shapes.captured(&self.connection, database, || self.seeds(), tables, &[]).map(Some)
    }

    pub fn establish(&self, target: &Codex) -> Result<()> {
        if state::newest(&target.databases, self.prefix).is_some() {
            return Ok(());
        }
        let path = target.databases.join(&self.name);
        establish_database(&self.connection, &path, PRAGMAS, |_| true, &self.seeds()?)
    }

    fn clear(&self, ids: &[Value]) -> Result<()> {
        for table in &self.tables {
            let sql = format!("DELETE FROM {} WHERE {COLUMN} = ?", sqlite::quote(table));
            let mut statement = self.connection.prepare_cached(&sql)?;
            ids.iter().try_for_each(|id| statement.execute([id]).map(drop))?;
        }
        Ok(())
    }

    fn insert(&self, pacer: &mut Pacer<'_>, tables: &[Table]) -> Result<Result<()>> {
        for table in tables {
            if rows::columns(&self.connection, &table.name)?.is_empty() {
                continue;
            }
            for rows in table.rows.chunks(PIECE_ROWS) {
                if let Err(error) =
                    pacer.piece(|| table.insert(&self.connection, rows, Clash::Skip))?
                {
                    return Ok(Err(error));
                }
            }
        }
        Ok(Ok(()))
    }
}

/// Puts `saved` in the place of whatever the home has under these ids, whose files it must lack.
pub fn replace(store: &Codex, ids: &[Value], saved: &[Rows]) -> Result<()> {
    for database in Derived::all(store, sqlite::open_to_write) {
        let database = database?;
        database.connection.execute_batch("PRAGMA secure_delete = ON")?;
        let mut pacer = Pacer::new(&database.connection);
        pacer.piece(|| database.clear(ids))??;
        // Where a later release has no place for them, it is better off with none than with some.
        if let Some(saved) = saved.iter().find(|saved| saved.database == database.name)
            && database.insert(&mut pacer, &saved.tables)?.is_err()
        {
            pacer.piece(|| database.clear(ids))??;
        }
        pacer.finish()?;
    }
    Ok(())
}
