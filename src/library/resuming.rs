//! The command that takes the user back into a session.

use super::{Launch, Library};
use crate::session::{Error, Liveness, Result, Session, format};

impl Library {
    /// `extra` goes to the agent after our own arguments.
    pub fn launch(&self, session: &Session, extra: &[String]) -> Result<Launch> {
        if self.is_demo() {
            return Err(Error::refused(
                "the demo's sessions are made up, so no agent can resume them",
            ));
        }
        let mut launch = self.store(&session.key.store)?.launch(session);
        launch.argv.extend_from_slice(extra);
        if let Some(gone) = launch.cwd.take_if(|cwd| !cwd.is_dir()) {
            if launch.needs_cwd {
                return Err(Error::not_found(format!(
                    "its folder {} is gone, and the agent resumes it only from there",
                    gone.display()
                ))
                .hint("make that folder again"));
            }
            launch.notes.push(format!("its folder {} is gone, so it starts here", gone.display()));
        }
        match session.liveness(self.now()) {
            Liveness::Firm(sign) => launch
                .notes
                .push(format!("it is live ({sign}); two windows on one session split its history")),
            Liveness::Guess(_) => launch.notes.push(format!(
                "it may be open elsewhere (a guess: it was active {})",
                format::ago(session.last_active, self.now())
            )),
            Liveness::Idle => {}
        }
        Ok(launch)
    }
}
