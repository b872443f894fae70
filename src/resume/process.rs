//! From a launch to a process, or to a line for a shell.

use std::process::Command;

use crate::session::{Environment, Error, Result};
use crate::store::Launch;
use crate::store::resuming::locate;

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
