//! The pending plan as the panes show it.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::{App, Pane};
use crate::library::{Library, tally};
use crate::session::{Action, Change, Key, Result};
use crate::tui::jobs::Lane;

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub tally: String,
    /// Why the plan could not be read.
    pub error: Option<String>,
    pub cursor: Cursor,
    /// Where each session's changes are.
    places: HashMap<Key, Vec<usize>>,
    edits_pending: usize,
}

impl Plan {
    fn read(library: &Library) -> Self {
        let changes = match library.plan() {
            Ok(changes) => changes,
            Err(error) => return Self { error: Some(error.to_string()), ..Self::default() },
        };
        let mut places: HashMap<Key, Vec<usize>> = HashMap::new();
        for (place, change) in changes.iter().enumerate() {
            places.entry(change.key.clone()).or_default().push(place);
        }
        Self { tally: tally(&changes), changes, places, ..Self::default() }
    }

    pub fn current(&self) -> Option<&Change> {
        self.changes.get(self.cursor.index)
    }

    pub fn actions_on(&self, key: &Key) -> impl Iterator<Item = &Action> {
        self.places.get(key).into_iter().flatten().map(|&place| &self.changes[place].action)
    }

    pub(super) fn is_changing(&self) -> bool {
        self.edits_pending > 0
    }
}

impl App {
    pub(super) fn load_plan(&mut self) {
        self.jobs.run(Lane::Change, |library, _| Plan::read(library), Self::show_plan);
    }

    /// Edits the plan and shows it as it then is. A failure is shown in place of `then`.
    pub(super) fn edit_plan<T: Send + 'static>(
        &mut self,
        edit: impl FnOnce(&Library) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.plan.edits_pending += 1;
        let work = |library: &Library, _: &_| (edit(library), Plan::read(library));
        self.jobs.run(Lane::Change, work, |app, (outcome, plan)| {
            app.plan.edits_pending -= 1;
            app.show_plan(plan);
            if let Some(outcome) = app.checked(outcome) {
                then(app, outcome);
            }
        });
    }

    fn show_plan(&mut self, new: Plan) {
        let old = std::mem::replace(&mut self.plan, new);
        let plan = &mut self.plan;
        let is_newly_staged =
            |change: &Change| !old.actions_on(&change.key).any(|a| *a == change.action);
        let found = match self.focus {
            Pane::Plan => {
                old.current().and_then(|kept| plan.changes.iter().position(|c| c == kept))
            }
            // From the list, what was just staged scrolls into view.
            _ => plan.changes.iter().rposition(is_newly_staged),
        };
        (plan.cursor, plan.edits_pending) = (old.cursor, old.edits_pending);
        plan.cursor.follow(found, plan.changes.len());
        if plan.changes.is_empty() && self.focus == Pane::Plan {
            self.focus = Pane::List;
        }
    }
}
