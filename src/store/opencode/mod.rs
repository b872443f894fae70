//! OpenCode 1 and 2: one SQLite file, `opencode.db`. It also holds the user's credentials, in tables
//! that nothing here reads.

mod capture;
mod connect;
mod contents;
mod convert;
mod database;
mod fork;
mod health;
mod listing;
mod live;
mod moving;
mod one_shot;
mod places;
mod redaction;
mod relocation;
mod scan;
mod transcript;
mod unknown_types;
mod upgrade;
mod writer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::database::{Database, Layout};
use self::places::{DATABASE, data_folder, has_old_layout};
use super::newer;
use super::resuming::argument;
use super::window::Window;
use super::{
    Access, Agent, Finding, Known, Launch, Reader, Resuming, Scan, Store, Stores, Watched, Writer,
    drift, driver, files, identify, reach, sqlite,
};
use crate::session::{
    Action, Depth, Environment, Error, Fingerprint, Home, Result, Session, SessionId, StoreId,
    Transcript,
};

pub const AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    tested: &["1.19.5", "2.2.5"],
    usual_place: |environment| data_folder(environment).join(DATABASE),
    find,
    at: |environment, home| {
        let database = places::databases_in(&home.path).into_iter().next();
        let database = database.unwrap_or_else(|| home.path.join(DATABASE));
        Ok(Arc::new(OpenCode::new(environment, &home.path, database, Some(home))))
    },
    files: |_| 1,
    connector: connect::CONNECTOR,
    unpacking: capture::UNPACKING,
    demo: None,
};

const OLD_LAYOUT: &str = "its sessions are in the JSON files of an early release, which cannot be \
    read; start a recent OpenCode once, and it will move them into its database";
const UNREADABLE: &str = "in the table session_message, which cannot be read yet";

struct OpenCode {
    id: StoreId,
    folder: PathBuf,
    database: PathBuf,
    access: Access,
    environment: Environment,
}

fn find(environment: &Environment, _profile: Option<&str>) -> Result<Stores> {
    let (folder, named) = (data_folder(environment), places::named_database(environment));
    let mut databases = named.map_or_else(|| places::databases_in(&folder), |named| vec![named]);
    let usual = folder.join(DATABASE);
    let has_usual = databases.contains(&usual);
    databases.extend(databases.is_empty().then_some(usual));
    let mut stores = Stores::new();
    for database in databases {
        let mut store = OpenCode::new(environment, &folder, database, None);
        // One file may be a copy of the other, so their sessions' REFs must differ.
        if let Some(channel) = places::channel(&store.database).filter(|_| has_usual) {
            store.id = store.id.variant(channel);
        }
        let is_there =
            reach::may_exist(&store.database) || has_old_layout(&folder, &store.database);
        if is_there && !stores.iter().any(|known| is_same_file(known.path(), &store.database)) {
            stores.push(Arc::new(store));
        }
    }
    Ok(stores)
}

/// Users link one channel's file to another's, to share their sessions.
fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

impl OpenCode {
    fn new(
        environment: &Environment,
        folder: &Path,
        database: PathBuf,
        added: Option<&Home>,
    ) -> Self {
        let place = if database == folder.join(DATABASE) { folder } else { &database };
        let (id, access) = identify(environment, AGENT.name, place, added);
        Self { id, folder: folder.into(), database, access, environment: environment.clone() }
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

impl Store for OpenCode {
    fn id(&self) -> &StoreId {
        &self.id
    }

    fn path(&self) -> &Path {
        &self.database
    }

    fn access(&self) -> Access {
        self.access
    }

    fn watched(&self) -> Vec<Watched> {
        let matters = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("opencode") && (name.ends_with(".db") || name.ends_with(".db-wal"))
        };
        let folder = self.database.parent().unwrap_or(&self.folder).into();
        vec![Watched { folder, recursive: false, matters }]
    }

    fn folders(&self) -> Vec<super::SessionFolder> {
        let side = |name| super::SessionFolder::of_side_files(self.folder.join(name));
        ["storage", "snapshot", "tool-output"].map(side).into()
    }

    fn stamp(&self) -> Option<Fingerprint> {
        sqlite::stamp(&self.database)
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        if has_old_layout(&self.folder, &self.database) {
            let warning = format!("{}: {OLD_LAYOUT}", self.folder.display());
            return Ok(Scan { warnings: vec![warning], ..Scan::default() });
        }
        let database = self.open_any_layout(sqlite::open_to_read)?;
        let newer = database.newer()?;
        let mut scan = match (database.has_known_tables(), &newer) {
            (true, _) => scan::scan(&database, known)?,
            (false, Some(_)) => Scan::default(),
            (false, None) => return Err(database::not_a_store()),
        };
        let (connection, now) = (&database.connection, self.environment.now());
        let unread = match newer {
            Some(newer) => Some(newer.warning()),
            None => drift::in_tables(connection, health::TABLES, &scan, known, now)?,
        };
        scan.warnings.splice(..0, unread);
        Ok(scan)
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(self.open(sqlite::open_to_read)?))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        if has_old_layout(&self.folder, &self.database) {
            return Ok(HashMap::new());
        }
        live::signs(&self.open_any_layout(sqlite::open_to_read)?)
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

    fn databases(&self) -> Vec<super::compacting::Database> {
        vec![super::compacting::Database::at(self.database.clone())]
    }

    fn traces(&self) -> super::secrets::Traces {
        redaction::traces(self)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        let database = self.open(sqlite::open_for_writer)?;
        newer::refuse(database.newer()?)?;
        Ok(driver::drive(self, writer::OpenCodeWriter::new(database)?))
    }
}

impl Reader for Database<'_> {
    fn session(&mut self, id: &SessionId, _known: Option<&Session>) -> Result<Option<Session>> {
        listing::session(self, id)
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        sqlite::snapshot(&self.connection, || transcript::read(self, session, depth))
    }

    fn capture(&mut self, session: &Session) -> Result<super::capture::Capture> {
        sqlite::snapshot(&self.connection, || capture::capture(self, session))
    }
}

impl Resuming for OpenCode {
    fn launch(&self, session: &Session) -> Result<Launch> {
        let mut arguments = vec!["--session".into(), argument(session.id.as_str())?.into()];
        // The background service has the user's usual store, and would make an empty session of
        // this id there.
        let usual = places::named_database(&self.environment)
            .unwrap_or_else(|| data_folder(&self.environment).join(DATABASE));
        if self.database != usual
            && self.open_any_layout(sqlite::open_to_read)?.layout == Layout::Two
        {
            arguments.push("--standalone".into());
        }
        Ok(Launch {
            cwd: session.cwd.clone(),
            // From another project's folder, OpenCode takes a prompt and never answers.
            needs_cwd: true,
            ..self.command(arguments)
        })
    }

    fn new_id(&self, action: &Action) -> Result<SessionId> {
        if matches!(action, Action::Park { .. }) {
            return Err(fork::no_parking());
        }
        Ok(fork::session_id(self.environment.now()))
    }
}
