//! How librarian reaches an agent's program, whether or not the agent has a store yet.

use super::connecting::Setup;
use super::hook::Dialect;
use super::one_shot::{Context, OneShot};
use crate::session::{Environment, Result};

pub struct Connector {
    /// The variables that say where this agent's stores are.
    pub variables: &'static [&'static str],
    /// Given the profile that the user asked for.
    pub setup: fn(&Environment, Option<&str>) -> Result<Setup>,
    /// It refuses if this agent cannot answer without tools, or would save the session.
    pub one_shot: fn(&Context<'_>) -> Result<OneShot>,
    /// Absent if it has no hook that can know the terminal.
    pub hook: Option<&'static Dialect>,
}
