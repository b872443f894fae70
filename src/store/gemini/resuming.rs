//! Starting Gemini CLI.

use super::{AGENT, FOLDER, Gemini, HOME_VARIABLE, is_sandbox, layout, locator};
use crate::session::{Action, Error, Result, Session, SessionId};
use crate::store::resuming::{CARRY_ON, argument};
use crate::store::{Launch, Resuming};

impl Gemini {
    fn command(&self, arguments: &[&str]) -> Launch {
        let root = &self.0;
        if is_sandbox(root) {
            let arguments = [&["--sandbox"], arguments].concat();
            let home = root.environment.var(HOME_VARIABLE).map(|it| root.environment.expand(it));
            return root.command(AGENT.name, &arguments, HOME_VARIABLE, home.as_deref());
        }
        let home = root.path.parent().filter(|_| root.path.ends_with(FOLDER));
        let mut launch = root.command(AGENT.name, arguments, HOME_VARIABLE, home);
        if home.is_none() {
            let folder = root.path.display();
            launch
                .notes
                .push(format!("Gemini CLI cannot use {folder} unless it is named {FOLDER}"));
        }
        launch
    }
}

impl Resuming for Gemini {
    fn launch(&self, session: &Session) -> Result<Launch> {
        if !self.0.path.ends_with(FOLDER) {
            let message = format!("Gemini CLI would not look in {}", self.0.path.display());
            return Err(Error::refused(message).hint(format!("rename that folder to {FOLDER}")));
        }
        let id = argument(session.id.as_str())?;
        if id == "latest" || id.bytes().all(|byte| byte.is_ascii_digit()) {
            let message = format!("Gemini CLI would take the id \"{id}\" for a place in its list");
            return Err(Error::refused(message).hint(CARRY_ON));
        }
        let mut launch = self.command(&["--resume", id]);
        if locator::chats_of(session).first().is_some_and(|chat| chat.is_crowded) {
            let note =
                "another session in its project has the same id, and Gemini CLI may open that";
            launch.notes.push(note.into());
        }
        if session.cwd.is_none() {
            let note = "its folder was not recorded, and Gemini CLI finds it only from there";
            launch.notes.push(note.into());
        }
        Ok(Launch { cwd: session.cwd.clone(), needs_cwd: true, ..launch })
    }

    fn new_id(&self, action: &Action) -> Result<SessionId> {
        if matches!(action, Action::Park { .. }) {
            return Err(layout::no_parking());
        }
        Ok(uuid::Uuid::new_v4().to_string().into())
    }
}
