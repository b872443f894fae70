//! Starting an agent on a request in plain language, or on a handoff's prompt.

use super::{Connections, agent_named, agent_names, is_ours};
use crate::handoff::places;
use crate::session::{Error, Result, Session};
use crate::store::{AGENTS, Agent, Launch};
use crate::tmux::Tmux;

/// The pane stays until the user has read the last of what the agent wrote.
const LINGER: &str = "printf '\\nPress Enter to close this pane. '; read -r _";

impl Connections<'_> {
    /// The command that opens a conversation on the request: with `agent`, else with the first
    /// that is connected.
    pub fn ask(&self, request: &str, agent: Option<&str>) -> Result<Launch> {
        if request.trim().is_empty() {
            return Err(Error::usage("the request is empty").hint("say what to find or tidy"));
        }
        let named = agent.map(agent_named).transpose()?;
        let prompt = format!("Use the librarian skill and its tools for this: {}", request.trim());
        let mut obstacle = None;
        for agent in named.map_or(AGENTS, std::slice::from_ref) {
            match self.opening(agent, &prompt) {
                Ok(Some(launch)) => return Ok(launch),
                Ok(None) => {}
                Err(error) => drop(obstacle.get_or_insert(error)),
            }
        }
        Err(obstacle.unwrap_or_else(|| match named {
            Some(agent) => Error::refused(format!("{} is not connected", agent.title))
                .hint(format!("librarian connect {}", agent.name)),
            None => Error::refused("no agent is connected")
                .hint(format!("librarian connect AGENT, with one of {}", agent_names())),
        }))
    }

    fn opening(&self, agent: &Agent, prompt: &str) -> Result<Option<Launch>> {
        let setup = self.setup(agent)?;
        let Some(server) = setup.registered()?.filter(|found| is_ours(found) && !found.disabled)
        else {
            return Ok(None);
        };
        let mut launch = setup.command((setup.open)(self.environment, prompt));
        launch.require_program(self.environment)?;
        if server != self.server(agent, &setup)? {
            launch.notes.push(format!(
                "{} was connected with other settings, so it may see another plan; `librarian connect {}` brings them up to date",
                agent.title, agent.name
            ));
        }
        Ok(Some(launch))
    }

    /// Runs it in a new tmux pane beside this one.
    pub fn open_pane(&self, launch: &Launch) -> Result<()> {
        // The pane would otherwise get the tmux server's variables, which may lead to another home.
        let mut env = self.locating_variables();
        env.extend(self.environment.var("PATH").map(|path| ("PATH".into(), path.into())));
        let launch = Launch { env, cwd: Some(self.environment.cwd.clone()), ..launch.clone() };
        let script = format!("{}; {LINGER}", launch.line());
        let beside = self.environment.var("TMUX_PANE").into_iter().flat_map(|pane| ["-t", pane]);
        let words = ["split-window", "-h"].into_iter().chain(beside).chain(["sh", "-c", &script]);
        let failed = |why: Error| Error::failed(format!("tmux opened no pane: {}", why.message));
        Tmux::current().run(words).map(drop).map_err(failed)
    }

    /// The command that starts `agent` on a prompt, in the session's workspace.
    pub fn successor(&self, agent: &str, session: &Session, prompt: &str) -> Result<Launch> {
        let agent = agent_named(agent)?;
        self.environment.require_real()?;
        let setup = self.setup(agent)?;
        let mut launch = setup.command((setup.open)(self.environment, prompt));
        launch.cwd = places::workspace(self.environment, session).map(Into::into);
        let advice = "install it, or leave out --to and paste the prompt";
        launch.require_program(self.environment).map_err(|error| error.hint(advice))?;
        Ok(launch)
    }

    /// The agents that could be started here. None is an error.
    pub fn installed_agents(&self) -> Result<Vec<&'static str>> {
        if self.environment.is_demo {
            return Err(Error::refused("the demo starts no agent"));
        }
        let starts = |agent: &&str| self.successor(agent, &Session::default(), "").is_ok();
        match AGENTS.iter().map(|agent| agent.name).filter(starts).collect::<Vec<_>>() {
            none if none.is_empty() => Err(Error::not_found("no agent is on your PATH")),
            agents => Ok(agents),
        }
    }
}
