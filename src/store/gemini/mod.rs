//! Gemini CLI: one log of JSON lines for each session, in a folder for each project.

mod calls;
mod capture;
mod carrying;
mod connect;
mod facts;
mod fork;
mod layout;
mod listing;
mod live;
mod locator;
mod one_shot;
mod redaction;
mod relocation;
mod resuming;
mod said;
mod steps;
mod sweep;
mod transcript;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::sweep::Sweep;
use super::files::{self, FileWriter, Root};
use super::window::Window;
use super::{Access, Agent, Finding, Known, Reader, Scan, Store, Stores, Watched, Writer, reach};
use crate::session::{Environment, Fingerprint, Home, Result, Session, SessionId, StoreId};

pub const AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    tested: &["0.72.0"],
    usual_place: root,
    find,
    at: |environment, home| {
        Ok(Arc::new(Gemini(Root::new(environment, AGENT.name, home.path.clone(), Some(home)))))
    },
    files: |session| locator::chats_of(session).len(),
    connector: connect::CONNECTOR,
    unpacking: capture::UNPACKING,
    demo: None,
};

/// It stands in for `HOME`, so the folder's own name cannot be chosen.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const FOLDER: &str = ".gemini";
const PROJECTS: &str = "tmp";
const CHATS: &str = "chats";

struct Gemini(Root);

fn root(environment: &Environment) -> PathBuf {
    environment.expand(environment.var(HOME_VARIABLE).unwrap_or("~")).join(FOLDER)
}

/// Where it keeps its sessions while it runs in its sandbox on macOS.
fn sandbox_root(environment: &Environment) -> PathBuf {
    root(environment).with_file_name(".cache").join(FOLDER)
}

fn is_sandbox(root: &Root) -> bool {
    root.path == sandbox_root(&root.environment)
}

/// The sandbox has no settings of its own.
fn settings_folder(store: &Root) -> PathBuf {
    if is_sandbox(store) { root(&store.environment) } else { store.path.clone() }
}

fn find(environment: &Environment, _profile: Option<&str>) -> Result<Stores> {
    // Other programs keep their settings in the same folder.
    let is_used = |path: &Path| reach::may_be_folder(&path.join(PROJECTS));
    let mut roots = Vec::new();
    let (usual, path) = (root(environment), sandbox_root(environment));
    roots.extend(is_used(&usual).then(|| Root::new(environment, AGENT.name, usual, None)));
    // The configuration may have added it already, under a name of the user's.
    let is_added = || environment.settings.homes.iter().any(|home| home.value.path == path);
    if is_used(&path) && !is_added() {
        let named =
            Home { agent: AGENT.name.into(), name: "sandbox".into(), path, read_only: false };
        roots.push(Root::new(environment, AGENT.name, named.path.clone(), Some(&named)));
    }
    roots.dedup_by(|a, b| a.id == b.id);
    Ok(roots.into_iter().map(|root| Arc::new(Gemini(root)) as _).collect())
}

impl Store for Gemini {
    fn id(&self) -> &StoreId {
        &self.0.id
    }

    fn path(&self) -> &Path {
        &self.0.path
    }

    fn access(&self) -> Access {
        self.0.access
    }

    fn watched(&self) -> Vec<Watched> {
        self.0.watched(PROJECTS)
    }

    fn folders(&self) -> Vec<super::SessionFolder> {
        let is_session = |file: &Path| {
            file.iter().count() == 3
                && file.file_name().is_some_and(|name| locator::is_chat(&name.to_string_lossy()))
        };
        vec![super::SessionFolder { path: self.0.path.join(PROJECTS), is_session }]
    }

    fn stamp(&self) -> Option<Fingerprint> {
        None
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        listing::scan(&self.0, known.sessions())
    }

    fn require_reach(&self, session: &Session) -> Result<()> {
        reach::require_files(
            &self.0.path,
            locator::chats_of(session).iter().map(locator::Chat::path),
        )
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(listing::Visit::new(&self.0)))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        // Gemini CLI leaves no sign that it runs.
        Ok(HashMap::new())
    }

    fn windows(&self) -> Result<Vec<Window>> {
        live::windows(&self.0)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        files::clean_title(title)
    }

    fn examine(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.0.examine_access(PROJECTS));
        findings.push(Sweep::of(&self.0, None).finding());
        findings.extend(listing::examine(&self.0));
        let is_log = |name: &str| locator::is_chat(name) && name.ends_with(".jsonl");
        findings.extend(steps::TYPES.examine(&self.0.path.join(PROJECTS), is_log));
        findings.extend(files::examine_long_lines(&self.0.path.join(PROJECTS)));
        findings
    }

    fn needs_safety_copy(&self, session: &Session) -> bool {
        session.expires_at.is_some() || Sweep::of(&self.0, session.cwd.as_deref()).most.is_some()
    }

    fn traces(&self) -> super::secrets::Traces {
        redaction::traces(&self.0)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        FileWriter::open(self, layout::Files(&self.0), self.0.environment.now())
    }
}
