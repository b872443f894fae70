//! The pending plan as the panes show it.

use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use super::groups::{self, Groups, Line};
use super::prompt::Purpose;
use super::taking_back::PlanEdit;
use super::{App, Pane, Tone};
use crate::library::{ChangeFilter, ChangeGroup, Library, tally};
use crate::session::secrets::hidden;
use crate::session::{Action, Change, Key, Order, Result, Session};
use crate::tui::jobs::Lane;

#[derive(Default)]
pub struct Plan {
    /// Group by group. Those that the filter hides come last.
    pub rows: Vec<PlanRow>,
    pub filter: String,
    /// The groups of the rows that pass the filter, each with its heading.
    pub reasons: Vec<ChangeGroup>,
    /// The lines, in which the runs of a job are folded.
    pub groups: Groups,
    pub tally: String,
    /// Why the plan could not be read.
    pub error: Option<String>,
    pub cursor: Cursor,
    actions: HashMap<Key, Vec<Action>>,
    pub(super) edits_pending: usize,
}

pub struct PlanRow {
    pub change: Change,
    /// The current label of its session.
    pub label: String,
    /// The session's current state, if it is in the library.
    pub session: Option<Arc<Session>>,
    /// Its place among the plan's `reasons`, unless the filter hides it.
    pub reason: Option<usize>,
}

impl PlanRow {
    /// A group is of one job, one action and one kind of reason, so that its row says all that will happen.
    fn group(&self) -> Option<String> {
        let job = groups::job_of(self.session.as_ref()?)?;
        Some(format!("{job} {:?} {:?}", self.change.action, self.reason))
    }
}

impl Plan {
    pub(super) fn read(library: &Library) -> Self {
        let changes = match library.plan() {
            Ok(changes) => changes,
            Err(error) => return Self { error: Some(error.to_string()), ..Self::default() },
        };
        let mut actions: HashMap<Key, Vec<Action>> = HashMap::new();
        for change in &changes {
            actions.entry(change.key.clone()).or_default().push(change.action.clone());
        }
        let tally = tally(&changes);
        let listed =
            (!changes.is_empty()).then(|| library.sessions(changes.iter().map(|it| &it.key)));
        let mut listed = listed.and_then(Result::ok).unwrap_or_default().into_iter();
        let row = |change: Change| {
            let session = listed.next().flatten();
            let label =
                hidden(session.as_ref().map_or(&change.label[..], |it| it.label())).into_owned();
            PlanRow { change, label, session, reason: None }
        };
        Self { tally, rows: changes.into_iter().map(row).collect(), actions, ..Self::default() }
    }

    /// Puts the rows in their groups, and the lines in step.
    fn arrange(&mut self) {
        let filter = ChangeFilter::new(&self.filter);
        let passes = |row: &PlanRow| filter.matches(&row.change, &[&row.label]);
        self.rows.order_by_key(|row| (!passes(row), row.change.row));
        let shown = self.rows.partition_point(passes);
        self.reasons = ChangeGroup::all(self.rows[..shown].iter().map(|row| &row.change));
        self.rows.iter_mut().for_each(|row| row.reason = None);
        for (reason, group) in self.reasons.iter().enumerate() {
            group.members.iter().for_each(|&at| self.rows[at].reason = Some(reason));
        }
        self.rows[..shown].order_by_key(|row| row.reason);
        self.fold();
    }

    /// The rows that pass the filter.
    pub fn shown(&self) -> &[PlanRow] {
        &self.rows[..self.rows.partition_point(|row| row.reason.is_some())]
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

    pub fn actions_on(&self, key: &Key) -> impl Iterator<Item = &Action> {
        self.actions.get(key).into_iter().flatten()
    }

    pub(super) fn fold(&mut self) {
        let ids: Vec<_> = self.shown().iter().map(PlanRow::group).collect();
        self.groups.fold(ids.into_iter());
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
        let work = |library: &Library| {
            let before = library.plan().ok();
            let (outcome, plan) = (edit(library), Plan::read(library));
            (outcome, before.and_then(|before| PlanEdit::leading_to(&plan, before)), plan)
        };
        self.run_plan_edit(work, then);
    }

    /// `work` returns its outcome, the edit that can be taken back if there is one, and the new plan.
    pub(super) fn run_plan_edit<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Library) -> (Result<T>, Option<PlanEdit>, Plan) + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.plan.edits_pending += 1;
        let work = |library: &Library, _: &_| work(library);
        self.jobs.run(Lane::Change, work, |app, (outcome, made, plan)| {
            app.plan.edits_pending -= 1;
            app.plan_edits.extend(made);
            app.show_plan(plan);
            if let Some(outcome) = app.checked(outcome) {
                then(app, outcome);
            }
        });
    }

    pub(super) fn ask_plan_filter(&mut self) {
        if self.plan.rows.is_empty() {
            return self.say(Tone::Plain, "The plan is empty");
        }
        self.focus = Pane::Plan;
        self.ask(Purpose::FilterPlan, &self.plan.filter.clone());
    }

    pub(super) fn filter_plan(&mut self, typed: &str) {
        if self.plan.filter != typed {
            (self.plan.filter, self.plan.cursor) = (typed.into(), Cursor::default());
            self.plan.arrange();
        }
    }

    pub(super) fn show_plan(&mut self, new: Plan) {
        let mut old = std::mem::replace(&mut self.plan, new);
        let plan = &mut self.plan;
        let kept = old.current().map(|row| row.change.clone());
        let was_on_group = old.line().and_then(Line::group).is_some();
        plan.groups = std::mem::take(&mut old.groups);
        // A filter must not hide what is staged from the list.
        if self.focus == Pane::Plan && !plan.rows.is_empty() {
            plan.filter = std::mem::take(&mut old.filter);
        }
        plan.arrange();
        let is_newly_staged = |PlanRow { change, .. }: &PlanRow| {
            !old.actions_on(&change.key).any(|action| *action == change.action)
        };
        let found = match self.focus {
            Pane::Plan => kept.and_then(|kept| {
                let same = plan.rows.iter().position(|row| row.change.row == kept.row);
                same.or_else(|| plan.rows.iter().position(|row| row.change.key == kept.key))
            }),
            // From the list, what was just staged scrolls into view.
            _ => plan.rows.iter().rposition(is_newly_staged),
        };
        (plan.cursor, plan.edits_pending) = (old.cursor, old.edits_pending);
        let found = found.and_then(|at| plan.groups.line_of(at, was_on_group));
        plan.cursor.follow(found, plan.groups.lines.len());
        if plan.rows.is_empty() && self.focus == Pane::Plan {
            self.focus = Pane::List;
        }
    }
}
