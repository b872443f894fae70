//! The pending plan as the panes show it.

use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use super::groups::{self, Groups, Line};
use super::{App, Pane};
use crate::library::{Library, tally};
use crate::session::{Action, Author, Change, Key, Result, Session};
use crate::tui::jobs::Lane;
use crate::tui::layout::Sheet;

#[derive(Default)]
pub struct Plan {
    pub rows: Vec<PlanRow>,
    pub groups: Groups,
    pub tally: String,
    /// Why the plan could not be read.
    pub error: Option<String>,
    pub cursor: Cursor,
    /// Where each session's changes are.
    places: HashMap<Key, Vec<usize>>,
    edits_pending: usize,
}

pub struct PlanRow {
    pub change: Change,
    /// As it now is, if it is in the library.
    pub session: Option<Arc<Session>>,
}

impl PlanRow {
    pub fn label(&self) -> &str {
        self.session.as_deref().map_or(&self.change.label, Session::label)
    }

    /// A group is of one job, one action and one kind of reason, so that its row says all that will happen.
    fn group(&self) -> Option<String> {
        let job = groups::job_of(self.session.as_ref()?)?;
        Some(format!("{job} {:?} {:?}", self.change.action, self.change.kind))
    }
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
        let tally = tally(&changes);
        let listed =
            (!changes.is_empty()).then(|| library.sessions(changes.iter().map(|it| &it.key)));
        let mut listed = listed.and_then(Result::ok).unwrap_or_default().into_iter();
        let row = |change| PlanRow { change, session: listed.next().flatten() };
        Self { tally, rows: changes.into_iter().map(row).collect(), places, ..Self::default() }
    }

    pub fn line(&self) -> Option<&Line> {
        self.groups.lines.get(self.cursor.index)
    }

    pub fn current(&self) -> Option<&PlanRow> {
        self.line().map(|line| &self.rows[line.first()])
    }

    /// The row under the cursor, or all those of its group.
    pub(super) fn chosen(&self) -> impl Iterator<Item = &PlanRow> {
        self.line().into_iter().flat_map(Line::members).map(|&at| &self.rows[at])
    }

    /// Why a line's changes were staged and by whom, in words that are true of them all.
    pub fn motive(&self, line: &Line) -> Option<String> {
        let changes = || line.members().iter().map(|&at| &self.rows[at].change);
        let first = changes().next()?;
        let mut common = first.clone();
        if changes().any(|change| change.reason != first.reason) {
            let kind = first.kind.map(|kind| format!("{}: ", kind.name())).unwrap_or_default();
            common.reason = Some(format!("{kind}each run has its own reason"));
        }
        // A tidy's reasons speak for themselves, and the room is short.
        if first.author == Author::Tidy {
            common.author = Author::User;
        }
        Sheet::motive(&common)
    }

    pub fn actions_on(&self, key: &Key) -> impl Iterator<Item = &Action> {
        self.places.get(key).into_iter().flatten().map(|&place| &self.rows[place].change.action)
    }

    pub(super) fn fold(&mut self) {
        self.groups.fold(self.rows.iter().map(PlanRow::group));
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
        let is_newly_staged = |PlanRow { change, .. }: &PlanRow| {
            !old.actions_on(&change.key).any(|action| *action == change.action)
        };
        let found = match self.focus {
            Pane::Plan => old.current().and_then(|kept| {
                let same = plan.rows.iter().position(|row| row.change.row == kept.change.row);
                same.or_else(|| plan.rows.iter().position(|row| row.change.key == kept.change.key))
            }),
            // From the list, what was just staged scrolls into view.
            _ => plan.rows.iter().rposition(is_newly_staged),
        };
        let was_on_group = old.line().and_then(Line::group).is_some();
        (plan.cursor, plan.groups, plan.edits_pending) =
            (old.cursor, old.groups, old.edits_pending);
        plan.fold();
        let found = found.and_then(|at| plan.groups.line_of(at, was_on_group));
        plan.cursor.follow(found, plan.groups.lines.len());
        if plan.rows.is_empty() && self.focus == Pane::Plan {
            self.focus = Pane::List;
        }
    }
}
