//! The hook that tells us which session an agent has open: running it, and connecting it.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;

use super::Connections;
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Setup};
use crate::store::hook::{Event, Message};
use crate::store::{AGENTS, Agent, Launch};
use crate::{resume, vault};

/// In bytes. Real messages are far shorter.
const LONGEST_MESSAGE: u64 = 16 << 20;

/// What `connect` would do about the hook.
pub(super) struct HookStep {
    pub description: String,
    /// The command to install, or none to remove ours.
    pub wanted: Option<String>,
}

/// Records one message from an agent's hook. Returns whether the input began with one.
pub fn receive(agent: &str, input: impl Read, environment: &Environment) -> bool {
    let mut json = serde_json::Deserializer::from_reader(input.take(LONGEST_MESSAGE));
    let agent = AGENTS.iter().find(|known| known.name == agent);
    let Some((agent, message)) = agent.zip(Message::deserialize(&mut json).ok()) else {
        return false;
    };
    resume::hook::record(agent, &message, environment);
    let event = agent.connector.hook.and_then(|dialect| message.event(dialect));
    if event.is_some_and(|(event, _)| event != Event::Opened) && vault::is_switched_on(environment)
    {
        // The next sync makes up for one that could not start.
        let _ = start_sync();
    }
    true
}

impl Connections<'_> {
    /// Nothing if the hook is already as asked. It fails if the file cannot be edited.
    pub(super) fn hook_step(
        &self,
        hooks: &Hooks,
        program: Option<&str>,
    ) -> Result<Option<HookStep>> {
        let wanted = program.map(|program| hooks.command(program));
        if !hooks.would_change(wanted.as_deref())? {
            return Ok(None);
        }
        let file = self.environment.abbreviate(&hooks.file);
        let description = match &wanted {
            None => format!("remove the hook from {file}"),
            Some(command) => {
                let events = hooks.dialect.events().collect::<Vec<_>>().join(", ");
                format!("add a hook to {file}, for {events}, running: {command}")
            }
        };
        Ok(Some(HookStep { description, wanted }))
    }

    /// For `doctor`: a few words on the hook, and advice if it is broken.
    pub(super) fn hook_health(
        &self,
        agent: &Agent,
        setup: &Setup,
    ) -> Option<(String, Option<String>)> {
        let hooks = setup.hooks.as_ref()?;
        let file = self.environment.abbreviate(&hooks.file);
        let connect = format!("`librarian connect {}`", agent.name);
        let Ok(found) = hooks.installed() else {
            return Some((format!("no hook, as {file} cannot be parsed"), None));
        };
        let Some((_, command)) = found.first() else { return Some(("no hook".into(), None)) };
        let program = Launch { argv: shlex::split(command)?, ..Launch::default() };
        let fault = if program.require_program(self.environment).is_err() {
            format!("a hook that runs {}, which is gone", program.argv.first()?)
        } else if hooks.dialect.events().any(|event| found.iter().all(|(it, _)| it != event)) {
            format!("only part of the hook, in {file}")
        } else {
            let obstacle = hooks.obstacle(command).map(|obstacle| format!(", but {obstacle}"));
            return Some((format!("the hook, in {file}{}", obstacle.unwrap_or_default()), None));
        };
        Some((fault, Some(format!("run {connect}"))))
    }
}

/// It holds none of the agent's pipes and is not in its process group, so the agent neither waits
/// for it nor ends it.
fn start_sync() -> io::Result<Child> {
    let mut sync = Command::new(std::env::current_exe()?);
    sync.args(["vault", "sync"]).process_group(0);
    sync.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
