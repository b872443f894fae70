//! Slow work that the user asks for, sees the progress of, and can stop.

use super::{App, Tone};
use crate::library::Library;
use crate::session::{Progress, Result};
use crate::tui::jobs::Lane;

impl App {
    /// `doing` names it, as in "Marking". `then` runs only if it ran to its end.
    pub(super) fn start_task<T: Send + 'static>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(&Library, &Progress) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.doing = doing;
        let work = |library: &Library, progress: &Progress| {
            Some(work(library, progress)).filter(|_| !progress.is_cancelled())
        };
        self.jobs.run(Lane::Task, work, |app, outcome| {
            match outcome.and_then(|outcome| app.checked(outcome)) {
                Some(outcome) => then(app, outcome),
                // Keys typed ahead were meant for what it would have done.
                None => app.held.clear(),
            }
        });
    }

    /// What the user is waiting for, if anything.
    pub fn task(&self) -> Option<&'static str> {
        self.jobs.is_pending(Lane::Task).then_some(self.doing)
    }

    pub(super) fn stop_task(&mut self) {
        self.jobs.cancel(Lane::Task);
        self.say(Tone::Plain, format!("Stopped {}", self.doing.to_lowercase()));
    }
}
