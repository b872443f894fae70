//! Codex: each thread is one or more rollout files, and a row in a SQLite file names it.
//!
//! Changes are direct writes. Codex's own client follows a copied home's paths into the original,
//! and makes a thread look freshly used when it unarchives it.

mod calls;
mod capture;
mod connect;
mod creation;
mod demo;
mod dependencies;
mod derived;
mod edit;
mod elsewhere;
mod head;
mod health;
mod index;
mod lines;
mod listing;
mod live;
mod one_shot;
mod open_home;
mod outcome;
mod parts;
mod prompt;
mod reader;
mod record;
mod redaction;
mod relocation;
mod removal;
mod returning;
mod rollout;
mod state;
mod tail;
mod transcript;
mod writer;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::elsewhere::Elsewhere;
use self::listing::Family;
use self::open_home::OpenHome;
use self::rollout::Name;
use super::files::{self, FileState};
use super::newer::{self, Newer};
use super::resuming::argument;
use super::window::Window;
use super::{
    Access, Agent, Finding, Known, Launch, Reader, Resuming, Scan, Store, Stores, Watched, Writer,
    driver, identify, reach, sqlite,
};
use crate::disk;
use crate::session::{Action, Environment, Fingerprint, Home, Result, Session, SessionId, StoreId};

pub const AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    tested: &["0.177.3"],
    usual_place: root,
    find,
    at: |environment, home| Ok(Arc::new(Codex::new(environment, home.path.clone(), Some(home)))),
    files: |_| 1,
    connector: connect::CONNECTOR,
    unpacking: capture::UNPACKING,
    demo: Some(demo::DEMO),
};

const SESSIONS: &str = "sessions";
const ARCHIVE: &str = "archived_sessions";
const CONFIG: &str = "config.toml";

struct Codex {
    id: StoreId,
    home: PathBuf,
    /// The folder of the SQLite files.
    databases: PathBuf,
    /// The provider that a new thread gets.
    provider: String,
    access: Access,
    environment: Environment,
}

fn root(environment: &Environment) -> PathBuf {
    environment.expand(environment.var("CODEX_HOME").unwrap_or("~/.codex"))
}

fn find(environment: &Environment, _profile: Option<&str>) -> Result<Stores> {
    let home = root(environment);
    let is_used = reach::may_be_folder(&home);
    Ok(Vec::from_iter(is_used.then(|| Arc::new(Codex::new(environment, home, None)) as _)))
}

impl Codex {
    fn new(environment: &Environment, home: PathBuf, added: Option<&Home>) -> Self {
        let config =
            disk::read_text(&home.join(CONFIG)).and_then(|text| toml::from_str(&text).ok());
        let config: serde_json::Value = config.unwrap_or_default();
        let configured = config["sqlite_home"].as_str().map(PathBuf::from).map(|path| {
            match path.starts_with("~") {
                true => environment.expand(path),
                false => home.join(path),
            }
        });
        let variable = environment.var("CODEX_SQLITE_HOME").filter(|_| added.is_none());
        let databases = configured.or_else(|| variable.map(|path| environment.expand(path)));
        let (id, access) = identify(environment, AGENT.name, &home, added);
        Self {
            id,
            databases: databases.unwrap_or_else(|| home.clone()),
            home,
            provider: config["model_provider"]
                .as_str()
                .map(String::from)
                .unwrap_or_else(|| "openai".into()),
            access,
            environment: environment.clone(),
        }
    }

    /// Whether a path that a row holds leads into this home. In a copy it leads to the original.
    fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.home)
            || self.home.canonicalize().is_ok_and(|home| path.starts_with(home))
    }

    /// Fails if Codex would look for the thread outside this home.
    fn require_at_home(&self, thread: &SessionId) -> Result<()> {
        // Not `OpenHome::row`, which hides the rows of a database that a copy shares with its original.
        let cell = || OpenHome::new(self).state().ok()??.cell(thread, "rollout_path").ok()?;
        let elsewhere = cell().and_then(|cell| Elsewhere::of(self, cell.as_str()?.as_ref()));
        elsewhere.map_or(Ok(()), |elsewhere| Err(elsewhere.refusal(self)))
    }

    fn lock_all(&self, threads: &[SessionId]) -> Result<Vec<Option<File>>> {
        threads.iter().map(|thread| live::lock(self, thread)).collect()
    }

    /// Codex in this home, with these arguments.
    fn command(&self, arguments: &[&str]) -> Launch {
        let mut argv = self.environment.command(AGENT.name);
        argv.extend(arguments.iter().map(ToString::to_string));
        let is_usual = self.id.alias().is_none() && self.environment.var("CODEX_HOME").is_none();
        let mut env = vec![];
        env.extend((!is_usual).then(|| ("CODEX_HOME".into(), self.home.display().to_string())));
        if self.environment.var("CODEX_SQLITE_HOME").is_some() {
            env.push(("CODEX_SQLITE_HOME".into(), self.databases.display().to_string()));
        }
        Launch { argv, env, ..Launch::default() }
    }
}

impl Store for Codex {
    fn id(&self) -> &StoreId {
        &self.id
    }

    fn path(&self) -> &Path {
        &self.home
    }

    fn access(&self) -> Access {
        self.access
    }

    fn watched(&self) -> Vec<Watched> {
        let matters = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("rollout-")
                || name == index::FILE
                || (name.starts_with("state_") && !name.ends_with("-shm"))
        };
        let folders = [
            (self.home.clone(), false),
            (self.databases.clone(), false),
            (self.home.join(SESSIONS), true),
            (self.home.join(ARCHIVE), false),
        ];
        folders.map(|(folder, recursive)| Watched { folder, recursive, matters }).into()
    }

    fn folders(&self) -> Vec<super::SessionFolder> {
        let own = |name| super::SessionFolder { path: self.home.join(name), is_session: |_| true };
        let snapshots = super::SessionFolder::of_side_files(self.home.join("shell_snapshots"));
        vec![own(SESSIONS), own(ARCHIVE), snapshots]
    }

    fn stamp(&self) -> Option<Fingerprint> {
        let state = match state::newest(&self.databases, state::STATE) {
            Some(path) => Some(sqlite::stamp(&path)?),
            None => None,
        };
        let walk = rollout::walk(&self.home).ok()?;
        let states = rollout::states(&self.home, &walk.names);
        let states: Vec<_> = states.into_iter().collect::<Result<_>>().ok()?;
        let index = FileState::at(&self.home.join(index::FILE)).ok();
        let config = files::passed_over(&self.home.join(CONFIG));
        Some(Fingerprint::of(&(state, index, config, walk.names, walk.warnings, states)))
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        let mut scan = listing::scan(self, known.sessions())?;
        scan.warnings.extend(state::newer(self)?.map(Newer::warning));
        Ok(scan)
    }

    fn require_reach(&self, session: &Session) -> Result<()> {
        // Codex moves a file as it archives it.
        let family = Family::of(session).unwrap_or_default();
        let places = |name: &Name| [name.clone(), name.placed(true), name.placed(false)];
        let names: Vec<Name> = family.files().flat_map(|file| places(&file.name)).collect();
        reach::require_files(&self.home, names.iter().map(Name::path))
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(OpenHome::new(self)))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        live::signs(self)
    }

    fn windows(&self) -> Result<Vec<Window>> {
        live::windows(self)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        files::clean_title(title)
    }

    fn examine(&self) -> Vec<Finding> {
        health::examine(self)
    }

    fn databases(&self) -> Vec<super::compacting::Database> {
        // The configuration of a copied home may name the original's folder.
        let is_own = self.id.alias().is_none() || self.contains(&self.databases);
        let entries = files::entries(&self.databases).unwrap_or_default().into_iter();
        let found = entries.filter(|(name, _)| is_own && name.ends_with(".sqlite"));
        found.map(|(_, entry)| super::compacting::Database::at(entry.path())).collect()
    }

    fn traces(&self) -> super::secrets::Traces {
        redaction::traces(self)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        newer::refuse(state::newer(self)?)?;
        Ok(driver::drive(self, writer::CodexWriter::new(self)))
    }
}

impl Resuming for Codex {
    fn launch(&self, session: &Session) -> Result<Launch> {
        self.require_at_home(&session.id)?;
        let mut notes = Vec::new();
        if Family::of(session)
            .is_some_and(|family| family.current().is_some_and(|file| file.is_bare()))
        {
            notes.push("an early Codex wrote it, in a form that today's cannot resume".into());
        }
        if session.archived {
            notes.push("Codex resumes it only once it is unarchived".into());
        }
        let command = self.command(&["resume", argument(session.id.as_str())?]);
        Ok(Launch { cwd: session.cwd.clone(), notes, ..command })
    }

    fn new_id(&self, _action: &Action) -> Result<SessionId> {
        Ok(uuid::Uuid::now_v7().to_string().into())
    }
}
