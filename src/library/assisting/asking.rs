//! Handing a request in plain language to a connected agent.

use super::connecting::{agent_named, is_ours};
use crate::library::{Launch, Library};
use crate::session::{Error, Result};
use crate::store::{AGENTS, Agent};
use crate::tmux::{Server, Tmux};

/// The pane stays until the user has read the last of what the agent wrote.
const LINGER: &str = "printf '\\nPress Enter to close this pane. '; read -r _";

impl Library {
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
            None => Error::refused("no agent is connected").hint(format!(
                "librarian connect AGENT, with one of {}",
                Self::agents().collect::<Vec<_>>().join(", ")
            )),
        }))
    }

    fn opening(&self, agent: &Agent, prompt: &str) -> Result<Option<Launch>> {
        let setup = self.setup(agent)?;
        let Some(server) = setup.registered()?.filter(|found| is_ours(found) && !found.disabled)
        else {
            return Ok(None);
        };
        let mut launch = setup.command((setup.open)(&self.environment, prompt));
        launch.require_program(&self.environment)?;
        if server != self.server(agent, &setup)? {
            launch.notes.push(format!(
                "{} was connected with other settings, so it may see another plan; `librarian connect {}` brings them up to date",
                agent.title, agent.name
            ));
        }
        Ok(Some(launch))
    }

    pub fn is_in_tmux(&self) -> bool {
        Server::of(&self.environment).is_some()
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
}
