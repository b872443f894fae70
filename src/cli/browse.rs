//! Opens the screen, and hands the terminal to an agent if the user resumes a session.

use std::os::unix::process::CommandExt;

use super::{Context, Exit, console};
use crate::library::Launch;
use crate::session::{Error, Result};
use crate::tui;

pub fn run(context: &Context, query: &[String], is_typing: bool) -> Result<Exit> {
    if !console::is_interactive() {
        return Err(Error::refused("the screen needs a terminal")
            .hint("in a script or a pipe, use `librarian list`"));
    }
    crate::system::give_back_large_blocks();
    match tui::browse(context.library.or_demo()?, query.join(" ").trim(), is_typing)? {
        Some(launch) => Err(become_agent(context, &launch)),
        None => Ok(Exit::Done),
    }
}

/// Replaces this process with the agent. It returns only if that fails.
pub fn become_agent(context: &Context, launch: &Launch) -> Error {
    launch.notes.iter().for_each(|note| context.console.note(note));
    launch.command().map_or_else(|error| error, |mut command| launch.cannot_run(&command.exec()))
}
