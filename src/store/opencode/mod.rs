//! OpenCode.

use super::Agent;
use crate::session::Error;

pub const AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    usual_place: |environment| environment.home.join(".local/share/opencode"),
    find: |_, _| Ok(Vec::new()),
    at: |_, _| Err(Error::refused("this agent's homes cannot be read")),
};
