//! The sessions that a running Claude Code has registered, and the windows that have not.

use super::Claude;
use crate::store::process::Program;
use crate::store::registry::Registry;
use crate::store::tracking::{Flags, Occupant, ProcessTable, Start, Tracking};

pub const FOLDER: &str = "sessions";

/// Early releases do not register.
pub const REGISTRY: Registry = Registry {
    title: "Claude Code",
    folder: |store| store.path.join(FOLDER),
    program: Program {
        names: &["claude"],
        paths: &["/claude-code/cli.js", "/claude/versions/"],
        other_commands: "agents attach auth daemon doctor gateway install logs mcp plugin plugins \
            setup-token update --chrome-native-host --ripgrep",
    },
    flags: Flags { resume: "", obscure: "", headless: "-p --print" },
    uses: |process, store| process.uses(&store.path, |theirs| Some(super::root(theirs))),
};

impl Tracking for Claude {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        // Some releases give a resumed session a new id.
        let unsure = |occupant| Occupant { start: Start::Unknown, ..occupant };
        REGISTRY.occupants(&self.0, table).into_iter().map(unsure).collect()
    }

    fn hook_tells_every_switch(&self) -> bool {
        true
    }
}
