//! OpenCode: one SQLite file, `opencode.db`. It also holds the user's credentials, in tables that
//! nothing here reads.

mod connect;
mod contents;
mod fork;
mod health;
mod listing;
mod live;
mod transcript;
mod writer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;

use super::newer::{self, Newer};
use super::resuming::argument;
use super::{
    Agent, Finding, Known, Launch, Reader, Resuming, Scan, Standing, Store, Stores, Watched,
    Writer, driver, files, identify, reach, rows, sqlite,
};
use crate::session::{
    Action, Depth, Environment, Error, Home, Result, Session, SessionId, Stamp, StoreId,
    Transcript, Window, format,
};

pub const AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    usual_place: |environment| data_folder(environment).join(DATABASE),
    find,
    at: |environment, home| {
        Ok(Arc::new(OpenCode::new(environment, &home.path, database_in(&home.path), Some(home))))
    },
    files: |_| 1,
    connector: connect::CONNECTOR,
};

const DATABASE: &str = "opencode.db";
const OLD_LAYOUT: &str = "its sessions are in the JSON files of an early release, which cannot be \
    read; start a recent OpenCode once, and it will move them into its database";
const UNREADABLE: &str = "in the table session_message, which cannot be read yet";

struct OpenCode {
    id: StoreId,
    folder: PathBuf,
    database: PathBuf,
    standing: Standing,
    environment: Environment,
}

/// An open database, and what it has.
struct Database<'a> {
    store: &'a OpenCode,
    connection: Connection,
    tables: Vec<String>,
    session_columns: Vec<String>,
}

fn data_folder(environment: &Environment) -> PathBuf {
    environment
        .expand(environment.var("XDG_DATA_HOME").unwrap_or("~/.local/share"))
        .join("opencode")
}

/// Builds from other release channels name the file after theirs.
fn database_in(folder: &Path) -> PathBuf {
    let usual = folder.join(DATABASE);
    if reach::may_exist(&usual) {
        return usual;
    }
    let is_channels = |name: &str| name.starts_with("opencode-") && name.ends_with(".db");
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_channels))
        .max_by_key(|entry| entry.metadata().and_then(|found| found.modified()).ok())
        .map_or(usual, |entry| entry.path())
}

fn chosen_database(environment: &Environment) -> PathBuf {
    let folder = data_folder(environment);
    environment.var("OPENCODE_DB").map_or_else(|| database_in(&folder), |db| folder.join(db))
}

fn find(environment: &Environment, _profile: Option<&str>) -> Result<Stores> {
    let (folder, database) = (data_folder(environment), chosen_database(environment));
    if !reach::may_exist(&database) && !has_old_layout(&folder, &database) {
        return Ok(Vec::new());
    }
    Ok(vec![Arc::new(OpenCode::new(environment, &folder, database, None))])
}

fn has_old_layout(folder: &Path, database: &Path) -> bool {
    !reach::may_exist(database) && folder.join("storage/session").is_dir()
}

fn not_a_store() -> Error {
    Error::failed("it is not an OpenCode store, as it lacks the tables of one")
}

impl OpenCode {
    fn new(
        environment: &Environment,
        folder: &Path,
        database: PathBuf,
        added: Option<&Home>,
    ) -> Self {
        let place = if database == folder.join(DATABASE) { folder } else { &database };
        let (id, standing) = identify(environment, AGENT.name, place, added);
        Self { id, folder: folder.into(), database, standing, environment: environment.clone() }
    }

    fn open(&self, open: fn(&Path) -> Result<Connection>) -> Result<Database<'_>> {
        let database = self.open_any_layout(open)?;
        if database.has_known_tables() {
            return Ok(database);
        }
        newer::refuse(database.newer()?)?;
        Err(not_a_store())
    }

    fn open_any_layout(&self, open: fn(&Path) -> Result<Connection>) -> Result<Database<'_>> {
        let connection = open(&self.database)?;
        connection.set_prepared_statement_cache_capacity(64);
        let tables: Vec<String> = connection
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let session_columns = rows::columns(&connection, "session")?;
        Ok(Database { store: self, connection, tables, session_columns })
    }

    /// OpenCode on this store, with these arguments.
    fn command(&self, arguments: impl IntoIterator<Item = String>) -> Launch {
        let mut argv = self.environment.command(AGENT.name);
        argv.extend(arguments);
        let is_usual =
            self.database == self.environment.home.join(".local/share/opencode").join(DATABASE);
        let env = (!is_usual).then(|| ("OPENCODE_DB".into(), self.database.display().to_string()));
        Launch { argv, env: env.into_iter().collect(), ..Launch::default() }
    }
}

impl Database<'_> {
    fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    fn has_known_tables(&self) -> bool {
        ["session", "message", "part"].iter().all(|table| self.has(table))
    }

    fn newer(&self) -> Result<Option<Newer>> {
        // Even while that table is empty. An upgrade leaves the old tables as frozen copies, but
        // both sets share `event_sequence`, without which a session takes no more prompts.
        if self.has("session_v2") {
            return Ok(Some(Newer("it is a store of OpenCode 2".into())));
        }
        Newer::among(&self.connection, &self.tables, &["session", "message", "part"])
    }

    /// The sessions whose messages are all in `session_message`, so that they only seem empty.
    fn unreadable_sessions(&self) -> Result<Vec<SessionId>> {
        if !self.has("session_message") {
            return Ok(Vec::new());
        }
        let mut statement = self.connection.prepare_cached(
            "SELECT session_id FROM (SELECT DISTINCT session_id FROM session_message) t
             WHERE NOT EXISTS (SELECT 1 FROM message WHERE session_id = t.session_id)",
        )?;
        let ids =
            statement.query_map([], |row| Ok(sqlite::text(row, 0).unwrap_or_default().into()))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    fn has_column(&self, column: &str) -> bool {
        self.session_columns.iter().any(|name| name == column)
    }

    /// Whether the table is there and has a row of this session. No cell is read.
    fn has_row(&self, table: &str, session: &SessionId) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {table} WHERE session_id = ?");
        Ok(self.has(table) && self.connection.prepare_cached(&sql)?.exists([session.as_str()])?)
    }
}

impl Store for OpenCode {
    fn id(&self) -> &StoreId {
        &self.id
    }

    fn path(&self) -> &Path {
        &self.database
    }

    fn standing(&self) -> Standing {
        self.standing
    }

    fn watched(&self) -> Vec<Watched> {
        let matters = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("opencode") && (name.ends_with(".db") || name.ends_with(".db-wal"))
        };
        let folder = self.database.parent().unwrap_or(&self.folder).into();
        vec![Watched { folder, recursive: false, matters }]
    }

    fn stamp(&self) -> Option<Stamp> {
        sqlite::stamp(&self.database)
    }

    fn scan(&self, _known: &dyn Known) -> Result<Scan> {
        if has_old_layout(&self.folder, &self.database) {
            let warning = format!("{}: {OLD_LAYOUT}", self.folder.display());
            return Ok(Scan { warnings: vec![warning], ..Scan::default() });
        }
        let database = self.open_any_layout(sqlite::open_to_read)?;
        let newer = database.newer()?;
        let mut scan = match (database.has_known_tables(), &newer) {
            (true, _) => listing::scan(&database)?,
            (false, Some(_)) => Scan::default(),
            (false, None) => return Err(not_a_store()),
        };
        if let Some(newer) = newer {
            scan.warnings.insert(0, newer.warning());
        } else if let unread @ 1.. = database.unreadable_sessions()?.len() {
            let sessions = format::count(unread, "session");
            scan.warnings.push(format!("the messages of {sessions} are {UNREADABLE}"));
        }
        Ok(scan)
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(self.open(sqlite::open_to_read)?))
    }

    /// OpenCode leaves no lock and no process file.
    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        Ok(HashMap::new())
    }

    fn windows(&self) -> Result<Vec<Window>> {
        live::windows(self)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        match files::clean_title(title)? {
            title if listing::is_placeholder(&title) => {
                Err(Error::refused("OpenCode takes that title to mean untitled")
                    .hint("choose another"))
            }
            title => Ok(title),
        }
    }

    fn examine(&self) -> Vec<Finding> {
        health::examine(self)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        let database = self.open(sqlite::open_for_writer)?;
        newer::refuse(database.newer()?)?;
        Ok(driver::drive(writer::OpenCodeWriter::new(database)?))
    }
}

impl Reader for Database<'_> {
    fn session(&mut self, id: &SessionId, _known: Option<&Session>) -> Result<Option<Session>> {
        listing::session(self, id)
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        sqlite::snapshot(&self.connection, || transcript::read(self, session, depth))
    }
}

impl Resuming for OpenCode {
    fn launch(&self, session: &Session) -> Result<Launch> {
        Ok(Launch {
            cwd: session.cwd.clone(),
            // From another project's folder, OpenCode takes a prompt and never answers.
            needs_cwd: true,
            ..self.command(["--session".into(), argument(session.id.as_str())?.into()])
        })
    }

    fn new_id(&self, action: &Action) -> Result<SessionId> {
        match action {
            Action::Fork { .. } => Ok(fork::session_id(self.environment.now())),
            _ => Err(fork::no_parking()),
        }
    }
}
