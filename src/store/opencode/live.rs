//! What is in use. OpenCode 2 notes its work in the database; neither release notes what an idle
//! window has open.

use std::collections::HashMap;
use std::path::Path;

use super::{Database, Layout, OpenCode, places};
use crate::session::{Environment, Result, SessionId};
use crate::store::Refusal;
use crate::store::process::{Process, Program};
use crate::store::tracking::{Flags, Occupant, ProcessTable, Tracking};
use crate::store::window::{Picker, Window};

const PROGRAM: Program = Program {
    names: &["opencode", ".opencode", "opencode-cli", "opencode2"],
    paths: &[],
    other_commands: "agent api auth completion db debug export import mcp models pair plugin \
        providers reload service session stats uninstall update upgrade",
};

const FLAGS: Flags =
    Flags { resume: "-s --session", obscure: "--fork", headless: "acp run serve web" };

/// Work that OpenCode 2 may go on with at any moment: a table, a query of it, and a phrase.
const WORK: [(&str, &str, &str); 3] = [
    ("schedule", "SELECT session_id FROM schedule WHERE status = 'active'", "a schedule"),
    ("job", "SELECT session_id FROM job WHERE status = 'running'", "a background job"),
    ("session_v2", "SELECT id FROM session_v2 WHERE time_suspended IS NOT NULL", "a turn"),
];

pub fn signs(database: &Database<'_>) -> Result<HashMap<SessionId, String>> {
    let mut signs = noted_work(database)?;
    // A crash leaves the notes behind.
    if !signs.is_empty() && !may_be_running(database.store) {
        signs.clear();
    }
    Ok(signs)
}

/// The table of processes is read only if one of these has work noted.
pub fn require_idle(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    let noted = noted_work(database)?;
    match ids.iter().find_map(|id| noted.get(id)) {
        Some(sign) if may_be_running(database.store) => Err(Refusal::Live(sign).into()),
        _ => Ok(()),
    }
}

fn may_be_running(store: &OpenCode) -> bool {
    !processes(store).is_ok_and(|running| running.is_empty())
}

/// The signs, whether or not OpenCode still runs.
fn noted_work(database: &Database<'_>) -> Result<HashMap<SessionId, String>> {
    let mut signs = HashMap::new();
    if !database.has_column(Layout::Two, "time_suspended") {
        return Ok(signs);
    }
    for (_, sql, work) in WORK.iter().filter(|(table, ..)| database.has(table)) {
        let sign = format!("OpenCode is running {work} in it (`opencode service stop` stops that)");
        signs.extend(database.ids(sql, [])?.into_iter().map(|id| (id, sign.clone())));
    }
    Ok(signs)
}

fn uses(process: &Process, store: &OpenCode) -> bool {
    // A process does not show its release channel, so it may be of this store's.
    let name = places::channel(&store.database).and(store.database.file_name());
    let place = |theirs: &Environment| {
        let usual = || places::data_folder(theirs).join(name.unwrap_or(places::DATABASE.as_ref()));
        Some(places::named_database(theirs).unwrap_or_else(usual))
    };
    process.uses(&store.database, place)
}

fn processes(store: &OpenCode) -> Result<Vec<Process>> {
    let mut processes = PROGRAM.running(&store.environment)?;
    processes.retain(|process| uses(process, store));
    Ok(processes)
}

impl Tracking for OpenCode {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        let processes = table.find(&PROGRAM, &[], &self.environment).into_iter();
        processes.filter(|it| uses(it, self)).map(|it| FLAGS.occupant(it)).collect()
    }
}

pub fn windows(store: &OpenCode) -> Result<Vec<Window>> {
    // The background service outlives every window. It reads a session anew for each request, so
    // it holds none but those that have a sign.
    let is_service = |process: &Process| process.arguments.iter().any(|word| word == "--service");
    // Its picker offers the whole repository, or outside one what is in or below its folder.
    let picker = |folder: &Path| {
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        Picker::InOrBelow(repository.unwrap_or(folder).into())
    };
    let window = |process: &Process| Window {
        picker: process.folder.as_deref().map_or(Picker::Anywhere, picker),
        // Each has a server, which takes prompts for any folder.
        since: Some(process.started),
        ..process.window()
    };
    Ok(processes(store)?.iter().filter(|process| !is_service(process)).map(window).collect())
}
