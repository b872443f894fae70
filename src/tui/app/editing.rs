//! The plan as text, in the user's editor, which has the terminal meanwhile.

use std::sync::Arc;

use super::taking_back::PlanEdit;
use super::{App, Pane, Tone};
use crate::library::{Library, Purpose, Selector};
use crate::session::{Progress, Session};
use crate::tui::jobs::Lane;
use crate::{editor, panics};

impl App {
    /// From the list, the marked sessions get a line each; else the search's strict matches do.
    pub(super) fn ask_editor(&mut self) {
        let typed = self.list.text.trim().to_owned();
        if !self.marks.is_empty() {
            self.editing = Some(self.targets().sessions);
        } else if self.focus == Pane::Plan || (typed.is_empty() && !self.plan.rows.is_empty()) {
            self.editing = Some(Vec::new());
        } else {
            let work = move |library: &Library, progress: &Progress| {
                library.select(&Selector::Listed(typed), Purpose::Change, progress)
            };
            self.start_task("Selecting", work, |app, selected| {
                app.unread.extend(selected.warnings);
                app.editing = Some(selected.sessions);
            });
        }
    }

    /// The sessions to add to the text, once the plan has taken all earlier edits.
    pub fn take_editing(&mut self) -> Option<Vec<Arc<Session>>> {
        self.editing.take_if(|_| !self.jobs.is_pending(Lane::Change))
    }

    /// Waits for the editor.
    pub fn edit_as_text(&mut self, others: &[Arc<Session>]) {
        let library = Arc::clone(&self.jobs.library);
        let edit = |file: &_| panics::shield_editor(|| editor::run(library.environment(), file));
        let edited = panics::shield(&Progress::default(), || library.edit_plan_text(others, edit));
        // Keys that were typed ahead were not meant for what the screen now shows.
        self.held.clear();
        self.load_plan();
        let Some(edited) = self.checked(edited) else { return };
        let before = self.plan.rows.iter().map(|row| &row.change);
        self.plan_edits.extend(PlanEdit::of_staged(
            before,
            &edited.staged.changes,
            &edited.unstaged,
        ));
        let summary = edited.summary();
        self.marks.clear();
        match edited.staged.spared.is_empty() {
            true => self.say(Tone::Plain, summary),
            false => self.staged(edited.staged, Some(summary.to_lowercase())),
        }
    }
}
