//! Pi: one log for each session, in a folder for each project. Its records form a tree.

mod connect;
mod records;
mod writing;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, Root};
use super::logs::{self, Format, Item, Shape, Writing};
use super::process::{Process, Program};
use super::secrets::{FileKind, Traces};
use super::tracking::{Occupant, ProcessTable, Start};
use super::window::{Picker, Window};
use super::{Agent, Launch};
use crate::session::{Environment, Error, Home, Result, Session, SessionId};

pub const AGENT: Agent = logs::agent::<Pi>(&SHAPE, connect::CONNECTOR);

const SHAPE: Shape = Shape {
    name: "pi",
    title: "Pi",
    tested: &["1.11.0"],
    root,
    folder: SESSIONS,
    // A folder that the user has chosen for the sessions has no projects.
    logs: &["sessions/*/*.jsonl", "*.jsonl"],
    is_log: |path| path.iter().count() == 2 && files::is_json(path),
    companion: None,
    types: records::TYPES,
    links: ["id", "parentId"],
    branches: true,
    session_member: "id",
    hook_tells_every_switch: true,
};

const SESSIONS: &str = "sessions";
const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";
const SESSIONS_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";

/// It writes its name over its command line, so its arguments cannot be seen.
const PROGRAM: Program = Program {
    names: &["pi", "pi-rpc"],
    paths: &["/pi-coding-agent/dist/"],
    other_commands: "auth config install list mcp remove uninstall update",
};

#[derive(Default)]
struct Pi;

fn root(environment: &Environment) -> PathBuf {
    environment.expand(environment.var(HOME_VARIABLE).unwrap_or("~/.pi/agent"))
}

fn settings(environment: &Environment) -> Value {
    files::read_json(&root(environment).join("settings.json")).unwrap_or_default()
}

/// The one folder for all sessions, if the user has chosen one. A relative one differs with the
/// folder that Pi starts in, so it is no store.
fn chosen_folder(environment: &Environment) -> Option<PathBuf> {
    let set = || settings(environment)["sessionDir"].as_str().map(String::from);
    let folder = environment.var(SESSIONS_VARIABLE).map(String::from).or_else(set)?;
    folder.starts_with(['/', '~']).then(|| environment.expand(&folder))
}

/// Whether the store is such a folder, and not Pi's home.
fn is_flat(store: &Root) -> bool {
    store.id.alias().is_some() && !store.path.join(SESSIONS).is_dir()
}

fn uses(process: &Process, store: &Root) -> bool {
    process.uses(&store.path, |theirs| Some(root(theirs)))
        || process.uses(&store.path, chosen_folder)
}

impl Format for Pi {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    /// A log is named `TIME_ID.jsonl`, unless the user has named it.
    fn id_in(&self, log: &Path) -> Option<SessionId> {
        let (time, id) = log.file_stem()?.to_str()?.split_once('_')?;
        (time.ends_with('Z') && files::is_uuid(id)).then(|| id.into())
    }

    fn latest_version(&self) -> u64 {
        3
    }

    fn is_linked(&self, record: &Value) -> bool {
        record["type"] != "session"
    }

    fn read(&self, record: Value) -> Vec<Item> {
        records::read(record)
    }

    fn writing(&self) -> Option<&dyn Writing> {
        Some(self)
    }

    fn other_home(&self, environment: &Environment) -> Option<Home> {
        // The projects' own folders are read already.
        let usual = root(environment);
        let projects = usual.join(SESSIONS);
        let is_read = |path: &PathBuf| {
            (*path == usual && projects.is_dir()) || path.parent() == Some(&projects)
        };
        let path = chosen_folder(environment).filter(|path| !is_read(path))?;
        Some(Home { agent: SHAPE.name.into(), name: "sessions".into(), path, read_only: false })
    }

    /// By its path, as by id it would offer to fork a session of another folder.
    fn launch(&self, root: &Root, session: &Session) -> Result<Launch> {
        let file = root.path.join(logs::file_of(session));
        if logs::version_of(session).is_none() {
            let message = format!("Pi cannot open {}, which lacks its first line", file.display());
            return Err(Error::refused(message)
                .hint("restore the session if it is in the trash, or fork this part of it"));
        }
        let arguments = ["--session", &file.to_string_lossy()];
        let home = (!is_flat(root)).then_some(&*root.path);
        let launch = root.command(SHAPE.name, &arguments, HOME_VARIABLE, home);
        Ok(Launch { cwd: session.cwd.clone(), ..launch })
    }

    /// Its picker opens a session of any folder, and it leaves no sign of which.
    fn windows(&self, root: &Root) -> Result<Vec<Window>> {
        let processes = PROGRAM.running(&root.environment)?.into_iter();
        let window = |it: Process| Window { picker: Picker::Anywhere, ..it.window() };
        Ok(processes.filter(|it| uses(it, root)).map(window).collect())
    }

    fn occupants(&self, root: &Root, table: &ProcessTable) -> Vec<Occupant> {
        let occupant = |process| Occupant {
            process,
            holds: Vec::new(),
            activity: None,
            start: Start::Unknown,
            recorded: None,
            is_headless: false,
        };
        let processes = table.find(&PROGRAM, &[], &root.environment).into_iter();
        processes.filter(|it| uses(it, root)).map(occupant).collect()
    }

    fn traces(&self, root: &Root) -> Traces {
        Traces::default()
            .file(root.path.join("pi-debug.log"), FileKind::Mixed)
            .file(root.path.join("AGENTS.md"), FileKind::Foreign)
    }
}
