//! Qwen Code: one log for each session, in a folder for each project. Its records form a tree.

mod calls;
mod connect;
mod places;
mod records;
mod writing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::places::{HOME_VARIABLE, PROJECTS, RUNTIME_VARIABLE};
use super::files::{self, Root, SubAgentFile};
use super::logs::{self, Format, Item, Shape, Writing};
use super::process::Program;
use super::registry::Registry;
use super::secrets::{FileKind, Traces, paths_in};
use super::tracking::{Flags, Occupant, ProcessTable};
use super::window::Window;
use super::{Agent, Launch, Watched};
use crate::session::{Environment, Error, Home, Result, Session, SessionId};

pub const AGENT: Agent = logs::agent::<Qwen>(&SHAPE, connect::CONNECTOR);

const SHAPE: Shape = Shape {
    name: "qwen",
    title: "Qwen Code",
    tested: &["0.24.4"],
    root: places::home,
    folder: PROJECTS,
    logs: &["projects/*/chats/*.jsonl", "projects/*/chats/archive/*.jsonl"],
    is_log: |path| path.iter().nth(1).is_some_and(|it| it == "chats") && id_in(path).is_some(),
    companion: None,
    types: records::TYPES,
    links: ["uuid", "parentUuid"],
    branches: true,
    session_member: "sessionId",
    hook_tells_every_switch: true,
};

/// A run with `--prompt` does not register.
const REGISTRY: Registry = Registry {
    title: SHAPE.title,
    folder: |store| places::home_of(store).join("sessions"),
    program: Program {
        names: &["qwen"],
        paths: &["/qwen-code/cli", "/qwen-code/dist/", "/qwen-code/lib/cli"],
        other_commands: "auth board channel extensions hooks mcp sandbox serve sessions update",
    },
    flags: Flags {
        resume: "-r --resume --session-id",
        obscure: "-c --continue --fork-session",
        headless: "-p --prompt --acp --experimental-acp",
    },
    uses: |process, store| process.uses(&store.path, |theirs| Some(places::runtime(theirs))),
};

#[derive(Default)]
struct Qwen;

fn id_in(log: &Path) -> Option<SessionId> {
    let id = log.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    files::is_uuid(id).then(|| id.into())
}

impl Format for Qwen {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn id_in(&self, log: &Path) -> Option<SessionId> {
        id_in(log)
    }

    fn is_linked(&self, record: &Value) -> bool {
        records::is_linked(record)
    }

    fn read(&self, record: Value) -> Vec<Item> {
        records::read(record)
    }

    fn writing(&self) -> Option<&dyn Writing> {
        Some(self)
    }

    fn other_home(&self, environment: &Environment) -> Option<Home> {
        let path = places::runtime(environment);
        let is_used = path != places::home(environment) && path.join(PROJECTS).is_dir();
        let (agent, name) = (SHAPE.name.into(), "runtime".into());
        is_used.then_some(Home { agent, name, path, read_only: false })
    }

    fn is_archived(&self, log: &Path) -> bool {
        log.iter().nth(3).is_some_and(|folder| folder == places::ARCHIVE)
    }

    fn sub_agents(&self, root: &Root, log: &Path, id: &SessionId) -> Vec<SubAgentFile> {
        let all = paths_in(&root.path.join(places::sub_agents(log, id)));
        SubAgentFile::among(all.filter(|path| path.extension().is_some_and(|it| it == "jsonl")))
    }

    fn side_files(&self, _: &Root, log: &Path, session: &Session) -> Vec<PathBuf> {
        let mut paths = places::in_project(log, &session.id);
        paths.extend(
            places::outside_project(&session.id).into_iter().filter(|_| !session.shares_id),
        );
        paths
    }

    fn prompt_history(&self, root: &Root, session: &Session) -> Option<PathBuf> {
        Some(root.path.join(places::prompts(session.cwd.as_deref()?)))
    }

    fn launch(&self, root: &Root, session: &Session) -> Result<Launch> {
        if session.archived {
            return Err(Error::refused("Qwen Code does not resume an archived session")
                .hint("take it out of the archive first, with `librarian unarchive`"));
        }
        let (environment, home) = (&root.environment, places::home_of(root));
        let arguments = ["--resume", session.id.as_str()];
        let named = (home == root.path).then_some(&*home);
        let mut launch = root.command(SHAPE.name, &arguments, HOME_VARIABLE, named);
        if places::runtime(environment) != places::home(environment) {
            launch.env.push((RUNTIME_VARIABLE.into(), root.path.display().to_string()));
        }
        let cwd = session.cwd.as_deref().map(|cwd| places::finder(&logs::file_of(session), cwd));
        Ok(Launch { cwd: cwd.map(Into::into), needs_cwd: true, ..launch })
    }

    fn live_signs(&self, root: &Root) -> Result<HashMap<SessionId, String>> {
        Ok(REGISTRY.signs(root))
    }

    fn windows(&self, root: &Root) -> Result<Vec<Window>> {
        REGISTRY.windows(root)
    }

    fn occupants(&self, root: &Root, table: &ProcessTable) -> Vec<Occupant> {
        REGISTRY.occupants(root, table)
    }

    fn watched(&self, root: &Root) -> Vec<Watched> {
        let folder = (REGISTRY.folder)(root);
        let registry = Watched { folder, recursive: false, matters: files::is_json };
        root.watched(PROJECTS).into_iter().chain([registry]).collect()
    }

    fn traces(&self, Root { path, .. }: &Root) -> Traces {
        let mut traces = Traces::default()
            .file(path.join("settings.json"), FileKind::Foreign)
            .file(path.join("QWEN.md"), FileKind::Foreign);
        for folder in paths_in(&path.join("tmp")) {
            traces = traces
                .file(folder.join("logs.json"), FileKind::Owned("sessionId"))
                // The shell's history, and output that was too long for the model.
                .folder(&folder, FileKind::Mixed)
                .folder(&folder.join("tool-results"), FileKind::Mixed);
        }
        let memory =
            |traces: Traces, it: PathBuf| traces.folder(&it.join("memory"), FileKind::Foreign);
        paths_in(&path.join(PROJECTS)).fold(traces, memory)
    }
}
