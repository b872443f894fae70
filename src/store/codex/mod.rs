//! Codex.

use super::Agent;
use crate::session::Error;

pub const AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    usual_place: |environment| environment.home.join(".codex"),
    find: |_, _| Ok(Vec::new()),
    at: |_, _| Err(Error::refused("this agent's homes cannot be read")),
};
