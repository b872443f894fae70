//! Starting Claude Code.

use std::path::PathBuf;

use super::facts::Facts;
use super::{AGENT, Claude, ROOT_VARIABLE, is_project_of, locator};
use crate::session::{Action, Result, Session, SessionId};
use crate::store::{Launch, Resuming};

impl Claude {
    fn command(&self, arguments: &[&str]) -> Launch {
        self.0.command(AGENT.name, arguments, ROOT_VARIABLE, Some(&self.0.path))
    }
}

impl Resuming for Claude {
    fn launch(&self, session: &Session) -> Result<Launch> {
        let file = self.0.path.join(locator::file_of(session));
        let latest = || Some(PathBuf::from(Facts::of(&file).ok()?.last_cwd?));
        let present = session.cwd.clone().filter(|cwd| cwd.is_dir());
        let present = present.or_else(|| latest().filter(|cwd| cwd.is_dir()));
        // From any other folder it is sure to find the session only by its path.
        let is_found_by_id = (present.as_ref().zip(locator::projects_of(session).next()))
            .is_some_and(|(cwd, project)| is_project_of(project, &cwd.to_string_lossy()));
        let name = if is_found_by_id { session.id.to_string() } else { file.display().to_string() };
        Ok(Launch { cwd: present.or(session.cwd.clone()), ..self.command(&["--resume", &name]) })
    }

    fn turn_without_tools(&self, session: &Session, prompt: &str) -> Result<Launch> {
        let mut launch = self.launch(session)?;
        // The prompt comes first, since `--tools` takes every word that follows.
        launch.argv.extend(["-p", prompt, "--tools", "", "--strict-mcp-config"].map(Into::into));
        Ok(launch)
    }

    fn new_id(&self, _action: &Action) -> Result<SessionId> {
        Ok(uuid::Uuid::new_v4().to_string().into())
    }
}
