//! Giving an agent the server, the skill and the hook, and taking them away.

use std::path::PathBuf;

use super::hook::HookStep;
use super::{Connections, agent_named, is_ours};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::connecting::{NAME, Server, Setup};
use crate::store::{AGENTS, Agent, Finding, Launch};

const SKILL: &str = include_str!("../../assets/skill/SKILL.md");
const SEAL: &str = "\n<!-- Written by `librarian connect`, which leaves an edited copy alone. ";

/// What connecting or disconnecting would do.
pub struct Connecting {
    /// In words. With none, things are already as asked.
    pub steps: Vec<String>,
    pub notes: Vec<String>,
    pub title: &'static str,
    setup: Setup,
    wanted: Option<Server>,
    changes_server: bool,
    changes_skill: bool,
    hook: Option<HookStep>,
}

/// What the agent should have afterwards.
#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    All,
    AllButHook,
    None,
}

#[derive(Clone, Copy, PartialEq)]
enum Skill {
    Absent,
    Current,
    Outdated,
    Edited,
}

fn sealed(body: &str) -> String {
    format!("{body}{SEAL}{} -->\n", &blake3::hash(body.as_bytes()).to_hex()[..8])
}

fn skill_file(setup: &Setup) -> PathBuf {
    setup.skills.join(NAME).join("SKILL.md")
}

impl Skill {
    fn of(setup: &Setup) -> Self {
        let Some(found) = disk::read_text(&skill_file(setup)) else { return Self::Absent };
        match found.rsplit_once(SEAL).filter(|(body, _)| sealed(body) == found) {
            Some((SKILL, _)) => Self::Current,
            Some(_) => Self::Outdated,
            None => Self::Edited,
        }
    }
}

impl Connections<'_> {
    /// Looks at the agent's configuration, and changes nothing.
    pub fn connecting(&self, agent: &str, parts: Parts) -> Result<Connecting> {
        let remove = parts == Parts::None;
        let agent = agent_named(agent)?;
        let setup = self.setup(agent)?;
        let (found, file) = (setup.registered()?, self.environment.abbreviate(&setup.file()));
        if found.as_ref().is_some_and(|found| !is_ours(found)) {
            return Err(Error::refused(format!("{file} has some other server named {NAME}"))
                .hint("rename or remove that one"));
        }
        let wanted = (!remove).then(|| self.server(agent, &setup)).transpose()?;
        let (mut steps, mut notes) = (Vec::new(), Vec::new());
        let changes_server = found != wanted;
        if changes_server {
            let copy = setup.copy().map(|copy| self.environment.abbreviate(&copy));
            steps.extend(copy.map(|copy| {
                format!("copy {file} to {copy}, as {} drops comments when it saves", agent.title)
            }));
            let removing = found.map(|_| ("remove the server from", setup.removing()));
            let adding =
                wanted.as_ref().map(|server| ("add the server to", Some(setup.adding(server))));
            for (what, command) in removing.into_iter().chain(adding) {
                command
                    .as_ref()
                    .map(|command| command.require_program(self.environment))
                    .transpose()?;
                let how = command.map(|command| format!(", by running: {}", command.line()));
                steps.push(format!("{what} {file}{}", how.unwrap_or_default()));
            }
        }
        let skill = self.environment.abbreviate(&skill_file(&setup));
        let verb = match (Skill::of(&setup), remove) {
            (Skill::Edited, _) => {
                notes.push(format!("{skill} has been edited, so it is left as it is"));
                None
            }
            (Skill::Absent, true) | (Skill::Current, false) => None,
            (_, true) => Some("remove"),
            (Skill::Absent, false) => Some("write"),
            (Skill::Outdated, false) => Some("update"),
        };
        steps.extend(verb.map(|verb| format!("{verb} the skill, {skill}")));
        let server = wanted.as_ref().filter(|_| parts == Parts::All);
        let program = server.map(|server| server.argv[0].as_str());
        let mut hook = None;
        if let Some(hooks) = &setup.hooks {
            let command = program.map(|program| hooks.command(program));
            match self.hook_step(hooks, program) {
                Ok(step) => {
                    hook = step;
                    let obstacle = command.and_then(|command| hooks.obstacle(&command));
                    notes.extend(obstacle.map(|it| format!("the hook will not run yet: {it}")));
                }
                // The server and the skill work without it.
                Err(error) => notes.push(match command {
                    Some(_) => format!("the hook is not added: {}", error.message),
                    None => format!("no hook is removed: {}", error.message),
                }),
            }
        }
        steps.extend(hook.as_ref().map(|hook| hook.description.clone()));
        let (title, changes_skill) = (agent.title, verb.is_some());
        Ok(Connecting { steps, notes, title, setup, wanted, changes_server, changes_skill, hook })
    }

    /// For `doctor`: a line on each agent.
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |agent: &Agent| {
            let (text, advice) =
                self.connection(agent).unwrap_or_else(|error| (error.message, error.hint));
            Finding { topic: agent.name, text, advice }
        };
        AGENTS.iter().map(finding).collect()
    }

    fn connection(&self, agent: &Agent) -> Result<(String, Option<String>)> {
        let setup = self.setup(agent)?;
        let (text, advice) = self.server_health(agent, &setup)?;
        Ok(match self.hook_health(agent, &setup) {
            Some((hook, for_hook)) => (format!("{text}; {hook}"), advice.or(for_hook)),
            None => (text, advice),
        })
    }

    fn server_health(&self, agent: &Agent, setup: &Setup) -> Result<(String, Option<String>)> {
        let connect = format!("librarian connect {}", agent.name);
        let Some(server) = setup.registered()?.filter(is_ours) else {
            return Ok((format!("not connected (`{connect}`)"), None));
        };
        let program = Launch { argv: server.argv.clone(), ..Launch::default() };
        let file = self.environment.abbreviate(&setup.file());
        let fault = match Skill::of(setup) {
            _ if server.disabled => return Ok((format!("switched off in {file}"), None)),
            _ if program.require_program(self.environment).is_err() => {
                format!("to {}, which is gone", server.argv[0])
            }
            _ if server.env != self.locating_variables() => "with other homes than these".into(),
            Skill::Absent => "without the skill".into(),
            Skill::Outdated => "with an older skill".into(),
            Skill::Current => return Ok((format!("the server, in {file}, and the skill"), None)),
            Skill::Edited => {
                return Ok((format!("the server, in {file}, and an edited skill"), None));
            }
        };
        Ok((format!("connected {fault}"), Some(format!("run `{connect}`"))))
    }
}

impl Connecting {
    pub fn apply(&self) -> Result<()> {
        if self.changes_server {
            self.setup.register(self.wanted.as_ref())?;
        }
        // After the server, as the agent's own command may write the same file.
        if let Some((hooks, step)) = self.setup.hooks.as_ref().zip(self.hook.as_ref()) {
            hooks.install(step.wanted.as_deref())?;
        }
        let skill = skill_file(&self.setup);
        match (self.changes_skill, &self.wanted) {
            (false, _) => Ok(()),
            (true, Some(_)) => disk::replace(&skill, sealed(SKILL).as_bytes()),
            (true, None) => disk::remove(&skill).map(|()| {
                // It stays if the user has put something else in it.
                let _ = std::fs::remove_dir(self.setup.skills.join(NAME));
            }),
        }
    }
}
