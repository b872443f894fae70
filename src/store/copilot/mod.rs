//! GitHub Copilot CLI: a folder for each session, with a log of events and a small file that names
//! it. A database that all sessions share has a second copy of what was said.

mod connect;
mod events;
mod live;
mod workspace;
mod writing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, Root, SharedDatabase};
use super::logs::{self, Format, Item, Shape, Writing};
use super::secrets::{FileKind, Traces};
use super::window::Window;
use super::{Agent, Launch, Occupant, ProcessTable, Watched};
use crate::session::{Environment, Result, Session, SessionId};

pub const AGENT: Agent = logs::agent::<Copilot>(&SHAPE, connect::CONNECTOR);

const SHAPE: Shape = Shape {
    name: "copilot",
    title: "Copilot CLI",
    tested: &["1.0.102"],
    root,
    folder: SESSIONS,
    logs: &["session-state/*/events.jsonl"],
    is_log: |path| path.iter().count() == 2 && path.ends_with(LOG),
    companion: Some(&workspace::COMPANION),
    types: events::TYPES,
    links: ["id", "parentId"],
    // `/rewind` cuts the log short.
    branches: false,
    session_member: "sessionId",
    // It runs the hook at a session's first prompt, and not when it opens one.
    hook_tells_every_switch: false,
};

const HOME_VARIABLE: &str = "COPILOT_HOME";
const SESSIONS: &str = "session-state";
const LOG: &str = "events.jsonl";
const PROMPT_HISTORY: &str = "command-history-state.json";

/// The model searches it for earlier sessions. Copilot CLI lists and resumes without it, and does
/// not fill it again from the logs.
const DATABASE: SharedDatabase = SharedDatabase {
    file: "session-store.db",
    sessions: ("sessions", "id"),
    column: "session_id",
    seeds: &["schema_version"],
};

#[derive(Default)]
struct Copilot;

fn root(environment: &Environment) -> PathBuf {
    environment.expand(environment.var(HOME_VARIABLE).unwrap_or("~/.copilot"))
}

impl Format for Copilot {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    /// A folder with another name, such as `ID.bak`, goes by the id in its log.
    fn id_in(&self, log: &Path) -> Option<SessionId> {
        log.parent()?.file_name()?.to_str().filter(|name| files::is_uuid(name)).map(Into::into)
    }

    fn read(&self, record: Value) -> Vec<Item> {
        events::read(record)
    }

    fn read_companion(&self, text: &str) -> Vec<Item> {
        workspace::read(text)
    }

    fn writing(&self) -> Option<&dyn Writing> {
        Some(self)
    }

    fn side_files(&self, root: &Root, log: &Path, _session: &Session) -> Vec<PathBuf> {
        let folder = log.parent().unwrap_or(log);
        if !root.path.join(folder).is_symlink() {
            return vec![folder.into()];
        }
        // The link stays, so that the files can come back to where they were.
        let names = files::entries(&root.path.join(folder)).unwrap_or_default().into_iter();
        names.map(|(name, _)| folder.join(name)).collect()
    }

    /// Copilot CLI numbers its checkpoints, and never writes one again.
    fn is_rewritten(&self, side_file: &Path) -> bool {
        side_file.ends_with("index.md") || side_file.iter().nth(2) != Some("checkpoints".as_ref())
    }

    fn is_authored(&self, side_file: &Path) -> bool {
        let name = side_file.iter().nth(2).and_then(|name| name.to_str());
        matches!(name, Some("plan.md" | "files" | "research" | "session.db"))
    }

    fn shared_database(&self) -> Option<&'static SharedDatabase> {
        Some(&DATABASE)
    }

    fn prompt_history(&self, _root: &Root, _session: &Session) -> Option<PathBuf> {
        Some(PROMPT_HISTORY.into())
    }

    /// `--resume NAME` finds no name with a double quote.
    fn fit_title(&self, title: String) -> String {
        title.replace('"', "'")
    }

    /// It goes to the session's folder by itself, if that is there.
    fn launch(&self, root: &Root, session: &Session) -> Result<Launch> {
        let resume = format!("--resume={}", session.id);
        let launch = root.command(SHAPE.name, &[&resume], HOME_VARIABLE, Some(&root.path));
        Ok(Launch { cwd: session.cwd.clone(), ..launch })
    }

    fn live_signs(&self, root: &Root) -> Result<HashMap<SessionId, String>> {
        live::signs(root)
    }

    fn windows(&self, root: &Root) -> Result<Vec<Window>> {
        live::windows(root)
    }

    fn occupants(&self, root: &Root, table: &ProcessTable) -> Vec<Occupant> {
        live::occupants(root, table)
    }

    fn watched(&self, root: &Root) -> Vec<Watched> {
        let matters = |path: &Path| {
            [LOG, workspace::FILE].iter().any(|name| path.ends_with(name)) || live::is_mark(path)
        };
        vec![Watched { folder: root.path.join(SESSIONS), recursive: true, matters }]
    }

    fn traces(&self, Root { path, .. }: &Root) -> Traces {
        Traces::default()
            .file(path.join(PROMPT_HISTORY), FileKind::Mixed)
            .folder(&path.join("logs"), FileKind::Mixed)
            .file(path.join("copilot-instructions.md"), FileKind::Foreign)
    }
}
