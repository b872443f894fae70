//! Gemini CLI.

use super::Agent;
use crate::session::Error;

pub const AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    usual_place: |environment| environment.home.join(".gemini"),
    find: |_, _| Ok(Vec::new()),
    at: |_, _| Err(Error::refused("this agent's homes cannot be read")),
};
