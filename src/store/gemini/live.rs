//! Gemini CLI's processes. It keeps no record of what they have open, and its own `/resume` runs
//! no hook.

use super::{Gemini, is_sandbox, root, sandbox_root};
use crate::session::{Result, Session, Time};
use crate::store::files::Root;
use crate::store::process::{Process, Program};
use crate::store::tracking::{Flags, Occupant, ProcessTable, Tracking};
use crate::store::window::Window;

const PROGRAM: Program = Program {
    names: &["gemini"],
    paths: &["/gemini-cli/dist/", "/gemini-cli/bundle/"],
    other_commands: "extension extensions gemma hook hooks mcp models skill skills",
};

const FLAGS: Flags = Flags {
    resume: "-r --resume --session-id",
    obscure: "--session-file --list-sessions --delete-session",
    headless: "-p --prompt --acp --experimental-acp",
};

fn uses(process: &Process, store: &Root) -> bool {
    let place = if is_sandbox(store) { sandbox_root } else { root };
    process.uses(&store.path, |theirs| Some(place(theirs)))
}

pub fn windows(store: &Root) -> Result<Vec<Window>> {
    let mut processes = PROGRAM.running(&store.environment)?;
    processes.retain(|process| uses(process, store));
    // It opens no session of another folder.
    Ok(processes.iter().map(|it| Window { picker: it.picker(), ..it.window() }).collect())
}

impl Tracking for Gemini {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        let processes = table.find(&PROGRAM, &[], &self.0.environment).into_iter();
        processes.filter(|it| uses(it, &self.0)).map(|it| FLAGS.occupant(it)).collect()
    }

    fn made_at(&self, session: &Session) -> Option<Time> {
        Some(session.started_at)
    }
}
