//! The table `threads` in `state_N.sqlite`, from which Codex's picker takes names and folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params};

use super::Codex;
use crate::session::{Error, Result, SessionId};
use crate::store::capture::Tables;
use crate::store::newer::Newer;
use crate::store::rows::{self, Column, Value};
use crate::store::{files, sqlite};

pub const STATE: &str = "state_";
pub const THREADS: &str = "threads";
pub const SECTION: &str = "thread_section_id";
/// The section of the sidebar that every Codex has.
pub const PINNED: &str = "01984de2-8f74-7c91-a3b2-5c5e937cf318";

/// The tables of every release that we know.
pub const TABLES: &str = "_sqlx_migrations agent_job* backfill_state external_agent_config_imports \
    guardian_review_feedback jobs logs project_idempotency_keys project_roots projects \
    remote_control_enrollments rollout_migration_* session_model_ids stage1_outputs \
    thread_attachments thread_dynamic_tools thread_read_receipts thread_sections \
    thread_spawn_edges threads";

pub struct StateDatabase {
    pub connection: Connection,
    pub path: PathBuf,
    pub shapes: Tables,
    columns: Vec<String>,
}

pub struct Row {
    /// Absolute, and so perhaps in another home. Never open it.
    pub path: PathBuf,
    pub title: Option<String>,
    pub is_paginated: bool,
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub branch: Option<String>,
    /// Cached ones included.
    pub tokens: u64,
    pub pinned: bool,
}

/// The database of this kind with the highest number.
pub fn newest(folder: &Path, prefix: &str) -> Option<PathBuf> {
    let number =
        |name: &str| name.strip_prefix(prefix)?.strip_suffix(".sqlite")?.parse::<u32>().ok();
    let entries = files::entries(folder).ok()?.into_iter();
    entries
        .filter_map(|(name, entry)| Some((number(&name)?, entry.path())))
        .max()
        .map(|(_, path)| path)
}

/// What a later Codex has put in place of the table `threads`, if anything.
pub fn newer(store: &Codex) -> Result<Option<Newer>> {
    let Some(path) = newest(&store.databases, STATE) else { return Ok(None) };
    // A database that cannot be opened is reported by whatever goes on to read or change it.
    let Ok(connection) = sqlite::open_to_read(&path) else { return Ok(None) };
    let mut names = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    let tables: Vec<String> = names.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Newer::among(&connection, &tables, &["thread"])
}

impl StateDatabase {
    /// `None` where Codex has made no such database, as early releases did not.
    pub fn open(store: &Codex, open: fn(&Path) -> Result<Connection>) -> Result<Option<Self>> {
        let Some(path) = newest(&store.databases, STATE) else {
            let listed = files::entries(&store.databases);
            return listed
                .map(|_| None)
                .map_err(|cause| files::unreadable(&store.databases, &cause));
        };
        let opened = open(&path)
            .and_then(|connection| Ok((rows::columns(&connection, THREADS)?, connection)));
        let (columns, connection) = opened.map_err(|error| match path.display().to_string() {
            name if error.message.contains(&name) => error,
            name => Error { message: format!("{name}: {}", error.message), ..error },
        })?;
        Ok((!columns.is_empty()).then_some(Self {
            connection,
            path,
            shapes: Tables::default(),
            columns,
        }))
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    pub fn has_pins(&self) -> bool {
        let sql = "SELECT 1 FROM thread_sections WHERE id = ?";
        self.has(SECTION)
            && self.connection.prepare_cached(sql).and_then(|mut test| test.exists([PINNED]))
                == Ok(true)
    }

    pub fn row(&self, store: &Codex, thread: &SessionId) -> Result<Option<Row>> {
        Ok(self.select(store, "WHERE id = ?", [thread.as_str()])?.remove(thread))
    }

    pub fn rows(&self, store: &Codex) -> Result<HashMap<SessionId, Row>> {
        self.select(store, "", [])
    }

    fn select(
        &self,
        store: &Codex,
        test: &str,
        values: impl Params,
    ) -> Result<HashMap<SessionId, Row>> {
        let or_null = |name| if self.has(name) { name } else { "NULL" };
        let columns = [
            "rollout_path",
            "name",
            "history_mode",
            "cwd",
            "model",
            "model_provider",
            "tokens_used",
            "is_pinned",
            SECTION,
            "git_branch",
        ];
        // A legacy thread's name takes the place of its first prompt in `title`.
        let sql = format!(
            "SELECT id, {}, nullif(trim({}), trim({})) FROM {THREADS} {test}",
            columns.map(or_null).join(", "),
            or_null("title"),
            match or_null("first_user_message") {
                "NULL" => or_null("title"),
                prompt => prompt,
            },
        );
        let mut statement = self.connection.prepare_cached(&sql)?;
        let rows = statement.query_map(values, |row| {
            let text = |at| sqlite::text(row, at).filter(|text| !text.is_empty()).map(String::from);
            let is_paginated = text(3).is_some_and(|mode| mode == "paginated");
            let read = Row {
                path: text(1).unwrap_or_default().into(),
                title: text(2).or_else(|| text(11).filter(|_| !is_paginated)),
                is_paginated,
                cwd: text(4).map(Into::into),
                model: text(5),
                provider: text(6),
                branch: text(10),
                tokens: sqlite::number(row, 7).unwrap_or_default() as u64,
                pinned: sqlite::flag(row, 8) || text(9).is_some_and(|section| section == PINNED),
            };
            Ok((SessionId::from(text(0).unwrap_or_default()), read))
        })?;
        let mut rows: HashMap<_, _> = rows.collect::<Result<_, _>>()?;
        // A copied configuration names the original's database, whose rows are not ours to touch.
        if !store.contains(&self.path) {
            rows.retain(|_, row| store.contains(&row.path));
        }
        Ok(rows)
    }

    pub fn cell(&self, thread: &SessionId, column: &str) -> Result<Option<Value>> {
        if !self.has(column) {
            return Ok(None);
        }
        Column { table: THREADS, name: column }.get(&self.connection, thread)
    }
}
