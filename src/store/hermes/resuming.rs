//! Starting Hermes.

use super::{AGENT, Hermes, home};
use crate::session::Session;
use crate::store::{Launch, Resuming};

impl Hermes {
    /// Hermes in this store's profile, with these arguments.
    fn command(&self, arguments: &[&str]) -> Launch {
        // Without `-p`, Hermes follows `active_profile`, whatever home it is given.
        let profile = self.id.profile().unwrap_or(home::DEFAULT_PROFILE);
        let mut argv = self.environment.command(AGENT.name);
        argv.extend(["-p", profile].iter().chain(arguments).map(ToString::to_string));
        let root = match self.id.alias() {
            Some(_) => Some(self.home.clone()),
            None => self.environment.var("HERMES_HOME").map(|_| home::root(&self.environment)),
        };
        let env = root.map(|root| ("HERMES_HOME".into(), root.display().to_string()));
        Launch { argv, env: env.into_iter().collect(), ..Launch::default() }
    }
}

impl Resuming for Hermes {
    fn launch(&self, session: &Session) -> Launch {
        Launch {
            cwd: session.cwd.clone(),
            ..self.command(&["chat", "--resume", session.id.as_str()])
        }
    }

    fn start(&self, prompt: &str) -> Launch {
        self.command(&["chat", "-q", prompt])
    }
}
