//! Connecting agents to librarian, and starting them on a request or a prompt. None of it reads a
//! store, so it works before an agent's first session.

mod asking;
mod connecting;
pub mod hook;

use std::path::{Path, PathBuf};

pub use self::connecting::Parts;
use crate::session::{Environment, Error, Order, Result, text};
use crate::store::connecting::{NAME, Server, Setup, is_our_program};
use crate::store::{AGENTS, Agent};

/// What finds our own folders. Agents start a server with few of their variables.
const OWN_VARIABLES: [&str; 4] = ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

/// The agents on this machine, and the options with which a connected one starts our server.
pub struct Connections<'a> {
    pub environment: &'a Environment,
    pub profile: Option<&'a str>,
    /// A private plan in place of the shared one.
    pub plan: Option<&'a Path>,
}

pub fn agent_named(name: &str) -> Result<&'static Agent> {
    AGENTS.iter().find(|agent| agent.name == name).ok_or_else(|| {
        Error::usage(format!("there is no agent {}", text::quoted(name)))
            .hint(format!("use one of {}", agent_names()))
    })
}

fn agent_names() -> String {
    Vec::from_iter(AGENTS.iter().map(|agent| agent.name)).join(", ")
}

/// Whether it is a librarian, and not some other server of the same name.
fn is_ours(server: &Server) -> bool {
    let Some((program, arguments)) = server.argv.split_first() else { return false };
    is_our_program(program) && arguments.iter().any(|word| word == "mcp")
}

impl Connections<'_> {
    pub fn setup(&self, agent: &Agent) -> Result<Setup> {
        if self.environment.is_demo {
            return Err(Error::refused("no agent can be connected to the demo's made-up sessions")
                .hint("use an agent once, and leave out --demo"));
        }
        (agent.connector.setup)(self.environment, self.profile)
    }

    /// The agent of that name, if sessions may be sent to one.
    pub fn delegate(&self, name: &str) -> Result<&'static Agent> {
        let agent = agent_named(name)?;
        if self.environment.is_demo {
            return Err(Error::refused("the demo starts no agent").hint("leave out --with"));
        }
        Ok(agent)
    }

    /// The command that serves this library, whatever folder and variables it is started with.
    fn server(&self, agent: &Agent, setup: &Setup) -> Result<Server> {
        let as_text = |path: PathBuf| {
            path.into_os_string().into_string().map_err(|path| {
                Error::refused(format!(
                    "{} is not UTF-8, so no agent can be told of it",
                    path.display()
                ))
            })
        };
        let mut argv =
            vec![as_text(self.program()?)?, "mcp".into(), format!("--name={}", agent.name)];
        // With an equals sign, so that the agent does not take these for flags of its own.
        let profile = setup.profile.as_deref().or(self.profile);
        argv.extend(profile.map(|profile| format!("--profile={profile}")));
        if let Some(plan) = self.plan {
            argv.push(format!("--plan={}", as_text(self.environment.expand(plan))?));
        }
        Ok(Server { argv, env: self.locating_variables(), disabled: false })
    }

    /// The variables that are set and that say where the stores and our own files are.
    fn locating_variables(&self) -> Vec<(String, String)> {
        let names = AGENTS.iter().flat_map(|agent| agent.connector.variables).chain(&OWN_VARIABLES);
        let variable = |&name: &&str| {
            let value = self.environment.var(name)?;
            let is_relative = (name.ends_with("_HOME") || name.ends_with("_DIR"))
                && !name.starts_with("XDG_")
                && !value.starts_with(['/', '$']);
            let whole = || self.environment.expand(value).display().to_string();
            Some((name.to_owned(), if is_relative { whole() } else { value.into() }))
        };
        let mut variables: Vec<_> = names.filter_map(variable).collect();
        variables.order();
        variables
    }

    /// This program. A link to it on the PATH is preferred, as that outlasts an upgrade.
    fn program(&self) -> Result<PathBuf> {
        let this = std::env::current_exe().and_then(|this| this.canonicalize());
        let this =
            this.map_err(|cause| Error::failed(format!("cannot find this program: {cause}")))?;
        let folders = std::env::split_paths(self.environment.var("PATH").unwrap_or_default());
        let mut links =
            folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(NAME));
        Ok(links.find(|link| link.canonicalize().is_ok_and(|real| real == this)).unwrap_or(this))
    }
}
