//! What a store knows of starting its agent.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::disk;
use crate::session::{Action, Environment, Error, Result, Session, SessionId, Time, text};

/// An older breadcrumb is ignored, and removed.
pub const BREADCRUMB_LIFE: Duration = Duration::from_secs(30 * 86_400);

pub const CARRY_ON: &str = "carry the session on with `librarian handoff`";

pub trait Resuming {
    /// The command that resumes the session. It begins with `Environment::command`. It is refused
    /// if the agent would work in another home than this.
    fn launch(&self, session: &Session) -> Result<Launch>;

    /// An unused id, in the agent's own shape, for the session that a park or a fork will make.
    fn new_id(&self, action: &Action) -> Result<SessionId> {
        Err(Error::refused(format!("this agent's sessions cannot be {}", action.past())))
    }

    /// Whether a scheduler started it. `resume` with no name never picks such a session.
    fn is_scheduled(&self, session: &Session) -> bool {
        session.job.is_some()
    }

    /// Whether the agent refuses a title that another of its sessions has.
    fn needs_unique_titles(&self) -> bool {
        false
    }

    /// The model that the agent's configuration names, if [`Self::models`] can check it.
    fn configured_model(&self) -> Option<String> {
        None
    }

    /// What this provider now offers, or the configured one if none is named.
    fn models(&self, _provider: Option<&str>) -> Result<Offer> {
        Err(Error::refused("this agent has no list of models"))
    }

    /// The command that puts one prompt to the session, with no tools on offer, and exits.
    fn turn_without_tools(&self, _session: &Session, _prompt: &str) -> Result<Launch> {
        Err(Error::refused("this agent cannot be asked for a turn without tools"))
    }

    /// Removes what such a turn leaves that would keep the session without tools.
    fn after_turn_without_tools(&self, _session: &Session) -> Result<()> {
        Ok(())
    }

    /// The agent's own record of the session that last ran in a terminal, and when.
    fn breadcrumb(&self, _terminal: &str) -> Option<(SessionId, Time)> {
        None
    }

    /// Writes that record, if the agent keeps one.
    fn leave_breadcrumb(&self, _terminal: &str, _session: &Session) -> Result<()> {
        Ok(())
    }
}

pub enum Offer {
    Listed(Vec<String>),
    /// The configured provider, of this name, is one that we cannot ask.
    Unasked(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// The agent finds the session only from that folder.
    pub needs_cwd: bool,
    /// Variables without which the agent would look in another home.
    pub env: Vec<(String, String)>,
    /// What the user should hear first.
    pub notes: Vec<String>,
}

impl Launch {
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        command.args(&self.argv[1..]).envs(self.env.iter().cloned());
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd).env("PWD", cwd);
        }
        Ok(command)
    }

    /// The same command, quoted for a shell.
    pub fn line(&self) -> String {
        // No argument can hold a NUL, which is all that cannot be quoted.
        let quote =
            |word: &str| shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned();
        let folder = self.cwd.iter().map(|cwd| format!("cd {} &&", quote(&cwd.to_string_lossy())));
        let variables = self.env.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let words = folder.chain(variables).chain(self.argv.iter().map(|word| quote(word)));
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn require_program(&self, environment: &Environment) -> Result<()> {
        let program = self.program()?;
        let cwd = self.cwd.as_ref().unwrap_or(&environment.cwd);
        // With no `PATH`, the system has one of its own to try.
        let found = locate(environment, cwd, program).is_some()
            || (environment.var("PATH").is_none() && !program.contains('/'));
        if found { Ok(()) } else { Err(self.cannot_run(&std::io::ErrorKind::NotFound.into())) }
    }

    pub fn cannot_run(&self, cause: &std::io::Error) -> Error {
        match self.program() {
            Ok(program) if cause.kind() == std::io::ErrorKind::NotFound => {
                Error::not_found(format!("`{program}` is not on your PATH"))
                    .hint(format!("install it, then run: {}", self.line()))
            }
            _ => Error::failed(format!("cannot run {}: {cause}", self.line())),
        }
    }

    fn program(&self) -> Result<&str> {
        self.argv
            .first()
            .map(String::as_str)
            .ok_or_else(|| Error::failed("there is no command to run"))
    }
}

/// The file that a shell would run for this word in `cwd`.
pub fn locate(environment: &Environment, cwd: &Path, program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let folders = if program.contains('/') { "" } else { environment.var("PATH")? };
    std::env::split_paths(folders).map(|it| cwd.join(it).join(program)).find(runs)
}

/// A word from a store, as an argument for its agent. One that could pass for an option is refused.
pub fn argument(word: &str) -> Result<&str> {
    if word.starts_with('-') {
        let message = format!("its agent would take {} for an option", text::quoted(word));
        return Err(Error::refused(message).hint(CARRY_ON));
    }
    Ok(word)
}

/// Replaces a terminal's file in a folder of breadcrumbs, and prunes the folder. Nothing is
/// synced: the agent is waiting to start, and no terminal outlives a power cut.
pub fn write_breadcrumb(folder: &Path, terminal: &str, json: &str, now: Time) -> Result<()> {
    disk::make_folder(folder)?;
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|file| file.modified());
        if modified.is_ok_and(|modified| now.since(modified.into()) > BREADCRUMB_LIFE) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
    let path = folder.join(terminal);
    let written = disk::Draft::of(&path).and_then(|mut draft| {
        draft.file().write_all(json.as_bytes())?;
        draft.synced(false).replace(&path)
    });
    written.map_err(|cause| Error::file("write", &path, &cause))
}
