//! Proposing that sessions follow their folder.

use std::path::PathBuf;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::changing::outcome;
use super::{Call, Tool};
use crate::library::moving;
use crate::session::{Error, Result};

/// Propose that the sessions of a folder which was moved or renamed, and those below it, follow it.
/// It only adds rows to the plan, and moves no folder. Search `is:orphan` to find such sessions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// The whole path at which the folder was
    from: PathBuf,
    /// The whole path at which it is now
    to: PathBuf,
    /// Why, in a few words. The user reads it beside each row
    reason: Option<String>,
}

impl Tool for Move {
    const NAME: &str = "move";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        // The server's own folder need not be the agent's.
        if ![&self.from, &self.to].iter().all(|it| it.is_absolute() || it.starts_with("~")) {
            return Err(Error::usage("`from` and `to` must be whole paths"));
        }
        let (author, reason) = (call.author.clone(), self.reason);
        let asked = moving::Move { author, reason, ..moving::Move::new(self.from, self.to) };
        let (staged, warnings) = call.library.stage_move(&asked)?;
        call.warn(warnings);
        outcome(call, &staged)
    }
}
