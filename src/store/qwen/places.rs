//! Where Qwen Code keeps things. Paths are from the store's folder, but for the homes.

use std::path::{Path, PathBuf};

use crate::session::{Environment, SessionId};
use crate::store::connecting::Syntax;
use crate::store::files::Root;
use crate::store::folder_names;

pub const HOME_VARIABLE: &str = "QWEN_HOME";
pub const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";
pub const PROJECTS: &str = "projects";
pub const ARCHIVE: &str = "archive";

/// How the names end of a log, and of the files that go to the archive with it.
const ARCHIVED: [&str; 4] = ["jsonl", "worktree.json", "pr.json", "ledger.jsonl"];

/// It holds the settings and the registry of processes, and usually the sessions too.
pub fn home(environment: &Environment) -> PathBuf {
    environment.expand(environment.var(HOME_VARIABLE).unwrap_or("~/.qwen"))
}

/// Where new sessions go. A relative setting differs with the folder that Qwen Code starts in, so
/// it names no store.
pub fn runtime(environment: &Environment) -> PathBuf {
    let set = || {
        let settings = Syntax::LooseJson.read(&home(environment).join("settings.json")).ok()?;
        let folder = settings["advanced"]["runtimeOutputDir"].as_str()?;
        folder.starts_with(['/', '~']).then(|| environment.expand(folder))
    };
    let given = environment.var(RUNTIME_VARIABLE).map(|folder| environment.expand(folder));
    given.or_else(set).unwrap_or_else(|| home(environment))
}

/// The home that goes with a store, which may be a folder for sessions alone.
pub fn home_of(store: &Root) -> PathBuf {
    let is_runtime = store.id.alias().is_some() && store.path == runtime(&store.environment);
    if is_runtime { home(&store.environment) } else { store.path.clone() }
}

pub fn project_for(cwd: &Path) -> PathBuf {
    Path::new(PROJECTS).join(folder_names::slug(&cwd.to_string_lossy()))
}

pub fn project_of(log: &Path) -> PathBuf {
    log.iter().take(2).collect()
}

/// The folder from which Qwen Code finds this log. A session in one of its worktrees may be filed
/// under the repository.
pub fn finder<'a>(log: &Path, cwd: &'a Path) -> &'a Path {
    cwd.ancestors().find(|folder| project_for(folder) == project_of(log)).unwrap_or(cwd)
}

/// Each file's place outside the archive and in it, the log's first.
pub fn archived(log: &Path, id: &SessionId) -> [[PathBuf; 2]; 4] {
    let chats = project_of(log).join("chats");
    let folders = [chats.clone(), chats.join(ARCHIVE)];
    ARCHIVED.map(|ending| folders.each_ref().map(|it| it.join(format!("{id}.{ending}"))))
}

/// It says where the session last ran, and stays after the process has ended.
pub fn status(log: &Path, id: &SessionId) -> PathBuf {
    project_of(log).join(format!("chats/{id}.runtime.json"))
}

pub fn sub_agents(log: &Path, id: &SessionId) -> PathBuf {
    project_of(log).join("subagents").join(id.as_str())
}

/// The session's side files that are filed under its project.
pub fn in_project(log: &Path, id: &SessionId) -> Vec<PathBuf> {
    let beside = archived(log, id).into_iter().skip(1).flatten();
    beside.chain([status(log, id), sub_agents(log, id)]).collect()
}

pub fn outside_project(id: &SessionId) -> [PathBuf; 4] {
    [("file-history", ""), ("todos", ".json"), ("plans", ".md"), ("debug", ".txt")]
        .map(|(folder, ending)| format!("{folder}/{id}{ending}").into())
}

/// The prompts that were typed in a folder.
pub fn prompts(cwd: &Path) -> PathBuf {
    Path::new("tmp").join(folder_names::hash(cwd)).join("logs.json")
}

/// It is there while an editor or `qwen serve` is the log's only writer, if they are set to lease it.
pub fn lease(id: &SessionId) -> PathBuf {
    format!("tmp/session-writer-locks/{id}.lock").into()
}
