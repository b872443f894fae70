//! Keeping the sessions that their agents will soon delete.

use super::staging::Targets;
use super::{App, Tone};
use crate::session::{Action, Session};

impl App {
    /// Whether its agent may soon delete it, and nothing keeps it.
    pub fn is_at_risk(&self, session: &Session) -> bool {
        !session.pinned
            && (!self.vault.is_on || self.expiring.iter().any(|it| it.key == session.key))
    }

    /// Whether the plan pins every one of them.
    pub fn is_keeping_staged(&self) -> bool {
        self.expiring.iter().all(|it| self.plan.actions_on(&it.key).any(|it| *it == Action::Pin))
    }

    /// With the vault on, these are the ones that it lacks, and pins keep them. One that is staged
    /// to be deleted is left to that.
    pub(super) fn keep_expiring(&mut self) {
        if !self.vault.is_on && !self.expiring.is_empty() {
            return self.turn_vault_on(None);
        }
        let is_doomed = |key| self.plan.actions_on(key).any(|action| *action == Action::Delete);
        let kept = self.expiring.iter().filter(|session| !is_doomed(&session.key));
        let targets = Targets::named(kept.cloned());
        if targets.sessions.is_empty() {
            return self.say(Tone::Plain, "No session needs keeping");
        }
        self.stage(targets, Action::Pin, |_| {});
    }
}
