//! Claude Code.

use super::Agent;
use crate::session::Error;

pub const AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    usual_place: |environment| environment.home.join(".claude"),
    find: |_, _| Ok(Vec::new()),
    at: |_, _| Err(Error::refused("this agent's homes cannot be read")),
};
