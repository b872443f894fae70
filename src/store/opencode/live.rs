//! The windows that could have a session open. OpenCode leaves no lock and no process file.

use std::path::Path;

use super::{OpenCode, chosen_database};
use crate::session::{Picker, Result, Window};
use crate::store::process::{Process, Program};

const PROGRAM: Program = Program {
    names: &["opencode", ".opencode", "opencode-cli"],
    paths: &[],
    other_commands: "agent auth completion db debug export import mcp models plugin providers \
        session stats uninstall upgrade",
};

pub fn windows(store: &OpenCode) -> Result<Vec<Window>> {
    let mut processes = PROGRAM.running(&store.environment)?;
    processes.retain(|it| it.uses(&store.database, |theirs| Some(chosen_database(theirs))));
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
    Ok(processes.iter().map(window).collect())
}
