//! Opens the screen, and hands the terminal to an agent if the user resumes a session.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{Context, Exit, console};
use crate::library::Launch;
use crate::session::{Error, Result};
use crate::tui;

pub fn run(context: &Context, query: &[String]) -> Result<Exit> {
    if !console::is_interactive() {
        return Err(Error::refused("the screen needs a terminal")
            .hint("in a script or a pipe, use `librarian list`"));
    }
    match tui::browse(context.library.or_demo()?, query.join(" ").trim())? {
        Some(launch) => Err(become_agent(context, &launch)),
        None => Ok(Exit::Done),
    }
}

/// Replaces this process with the agent. It returns only if that fails.
pub fn become_agent(context: &Context, launch: &Launch) -> Error {
    launch.notes.iter().for_each(|note| context.console.note(note));
    let Some((program, arguments)) = launch.argv.split_first() else {
        return Error::failed("there is no command to run");
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(launch.env.iter().cloned());
    if let Some(cwd) = &launch.cwd {
        command.current_dir(cwd).env("PWD", cwd);
    }
    let cause = command.exec();
    let line = shlex::try_join(launch.argv.iter().map(String::as_str)).unwrap_or_default();
    match cause.kind() {
        std::io::ErrorKind::NotFound => {
            Error::not_found(format!("`{program}` is not on your PATH"))
                .hint(format!("install it, then run: {line}"))
        }
        _ => Error::failed(format!("cannot run {line}: {cause}")),
    }
}
