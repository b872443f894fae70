//! Marks, and the keys that edit the plan.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::groups::{Group, job_name};
use super::{App, Pane, Tone};
use crate::library::{Hit, Library, Purpose, Selected, Selection, Selector, Staged, tally};
use crate::session::{Action, Change, Key, Order, Progress, Session, format, text};
use crate::tui::keys::Command;
use crate::tui::layout::Motion;

/// Marks hold the sessions themselves, so that no change to the list can move one.
#[derive(Default)]
pub struct Marks {
    sessions: HashMap<Key, Arc<Session>>,
    /// Those that the search does not list.
    out_of_view: HashSet<Key>,
}

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.sessions.contains_key(key)
    }

    /// "2 marked, 1 out of view".
    pub fn count(&self) -> Option<String> {
        match (self.sessions.len(), self.out_of_view.len()) {
            (0, _) => None,
            (marked, 0) => Some(format!("{marked} marked")),
            (marked, unseen) => Some(format!("{marked} marked, {unseen} out of view")),
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        self.out_of_view.remove(key);
        self.sessions.remove(key);
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Takes up the marked sessions' new titles and states, and which of them are listed.
    pub(super) fn renew(&mut self, hits: &[Hit]) {
        self.out_of_view = self.sessions.keys().cloned().collect();
        for Hit { session, .. } in if self.is_empty() { &[] } else { hits } {
            if self.out_of_view.remove(&session.key) {
                self.sessions.insert(session.key.clone(), Arc::clone(session));
            }
        }
    }

    fn add(&mut self, sessions: Vec<Arc<Session>>, hits: &[Hit]) {
        self.sessions.extend(sessions.into_iter().map(|session| (session.key.clone(), session)));
        self.renew(hits);
    }

    /// In the order of the list, then those that the search hides.
    fn in_order(&self, hits: &[Hit]) -> Vec<Arc<Session>> {
        let mut unlisted = self.sessions.clone();
        let mut sessions: Vec<_> =
            hits.iter().filter_map(|hit| unlisted.remove(&hit.session.key)).collect();
        let mut rest: Vec<_> = unlisted.into_values().collect();
        rest.order_by_key(|session| Reverse(session.last_active));
        sessions.append(&mut rest);
        sessions
    }
}

/// What a staging key acts on.
#[derive(Clone)]
pub struct Targets {
    pub sessions: Vec<Arc<Session>>,
    pub(super) selection: Selection,
    /// What the user should hear of how far the key reached.
    reach: Option<String>,
}

impl Targets {
    pub(super) fn named(sessions: impl IntoIterator<Item = Arc<Session>>) -> Self {
        Self { sessions: sessions.into_iter().collect(), selection: Selection::Named, reach: None }
    }
}

impl App {
    pub(super) fn targets(&self) -> Targets {
        if self.marks.is_empty() {
            return self.under_cursor();
        }
        Targets {
            sessions: self.marks.in_order(&self.list.hits),
            selection: Selection::Bulk,
            reach: self.marks.count().filter(|_| !self.marks.out_of_view.is_empty()),
        }
    }

    /// The group under the cursor, in the pane that has focus.
    pub fn current_group(&self) -> Option<&Group> {
        if self.focus == Pane::Plan { self.plan.line() } else { self.list.line() }?.group()
    }

    fn under_cursor(&self) -> Targets {
        let Some((group, first)) = self.current_group().zip(self.current()) else {
            return Targets::named(self.current());
        };
        let session = |&at: &usize| match self.focus {
            Pane::Plan => self.plan.rows[at].session.clone(),
            Pane::List | Pane::Preview => Some(Arc::clone(&self.list.hits[at].session)),
        };
        let job = text::quoted(job_name(first.label()));
        Targets {
            sessions: group.members.iter().filter_map(session).collect(),
            selection: Selection::Bulk,
            reach: Some(format!("the whole group: {} runs of {job}", group.members.len())),
        }
    }

    pub(super) fn toggle_group(&mut self) {
        let toggled = if self.focus == Pane::Plan {
            let line = self.plan.groups.toggle(self.plan.cursor.index);
            self.plan.fold();
            line.map(|line| self.plan.cursor.index = line)
        } else {
            let line = self.list.groups.toggle(self.list.cursor.index);
            self.list.fold();
            line.map(|line| self.list.cursor.index = line)
        };
        if toggled.is_none() {
            self.say(Tone::Plain, "This row is not a group of scheduled runs");
        }
    }

    pub(super) fn toggle_mark(&mut self) {
        let sessions = self.under_cursor().sessions;
        if sessions.iter().all(|session| self.marks.contains(&session.key)) {
            sessions.iter().for_each(|session| self.marks.remove(&session.key));
        } else {
            self.marks.add(sessions, &self.list.hits);
        }
        self.go(if self.focus == Pane::Plan { Pane::Plan } else { Pane::List }, Motion::Rows(1));
    }

    pub(super) fn mark_all(&mut self) {
        let typed = self.list.text.clone();
        let work = move |library: &Library, progress: &Progress| {
            library.select(&Selector::Listed(typed), Purpose::Change, progress)
        };
        self.start_task("Marking", work, |app, Selected { sessions, warnings, .. }| {
            let marked = format!("Marked {}", format::count(sessions.len(), "session"));
            let loose = app.list.hits.len().saturating_sub(sessions.len());
            if sessions.is_empty() {
                app.held.clear();
            }
            app.marks.add(sessions, &app.list.hits);
            let loose =
                (loose > 0).then(|| format!("left out {loose} that match only loosely or in part"));
            let parts: Vec<_> = [marked].into_iter().chain(loose).chain(warnings).collect();
            app.say(if parts.len() == 1 { Tone::Plain } else { Tone::Warning }, parts.join("; "));
        });
    }

    /// Stages `off` if every target is on already, else `on` for those that are not.
    pub(super) fn toggle(&mut self, is_on: fn(&Session) -> bool, on: Action, off: Action) {
        let mut targets = self.targets();
        let all_on = targets.sessions.iter().all(|session| is_on(session));
        targets.sessions.retain(|session| all_on || !is_on(session));
        self.stage_on(targets, if all_on { off } else { on });
    }

    pub(super) fn stage_on(&mut self, targets: Targets, action: Action) {
        if !targets.sessions.is_empty() {
            // Marks that lingered would catch the next key, which is meant for the current row.
            self.marks.clear();
            self.stage(targets, action, |_| {});
        }
    }

    /// `then` runs unless the plan refuses the change.
    pub(super) fn stage(&mut self, targets: Targets, action: Action, then: fn(&mut Self)) {
        let Targets { sessions, selection, reach } = targets;
        let stage = move |library: &Library| {
            let changes = sessions.iter().map(|it| Change::new(it, action.clone()));
            library.stage(changes.collect(), selection)
        };
        self.edit_plan(stage, move |app, staged| {
            app.staged(staged, reach);
            then(app);
        });
    }

    pub(super) fn staged(&mut self, staged: Staged, reach: Option<String>) {
        let reach = reach.into_iter().chain(staged.replacing()).reduce(|a, b| format!("{a}; {b}"));
        let Staged { changes, spared, .. } = staged;
        let explain =
            |(change, why): &(Change, _)| format!("{}: {why}", text::quoted(&change.shown_label()));
        self.spared = spared.iter().map(explain).collect();
        let tone = if reach.is_some() { Tone::Warning } else { Tone::Plain };
        let staged = match (&changes[..], reach) {
            ([], _) => "Staged nothing".to_owned(),
            (_, None) => format!("Staged {}", tally(&changes)),
            (_, Some(reach)) => format!("Staged {} ({reach})", tally(&changes)),
        };
        let [review, back, messages] =
            [Command::Review, Command::TakeBack, Command::Messages].map(|c| self.keymap.label(c));
        match &self.spared[..] {
            [] => self.say(
                tone,
                format!("{staged}. Press {review} to review and commit, {back} to take it back"),
            ),
            [only] => self.say(Tone::Warning, format!("{staged}. Spared {only}")),
            all @ [first, ..] => self.say(
                Tone::Warning,
                format!("{staged}. Spared {} ({messages} lists them), first {first}", all.len()),
            ),
        }
    }

    pub(super) fn unstage(&mut self) {
        if let Some(trashed) = self.chosen_in_trash() {
            return self.unstage_where(move |change| change.key == trashed.key);
        }
        if self.focus == Pane::Plan && self.marks.is_empty() {
            let rows: HashSet<Change> = self.plan.chosen().map(|row| row.change.clone()).collect();
            return self.unstage_where(move |change| rows.contains(change));
        }
        let keys: HashSet<Key> = self.targets().sessions.iter().map(|s| s.key.clone()).collect();
        self.marks.clear();
        self.unstage_where(move |change| keys.contains(&change.key));
    }

    pub(super) fn unstage_where(&mut self, which: impl Fn(&Change) -> bool + Send + 'static) {
        self.edit_plan(
            |library| library.unstage(which),
            |app, dropped| match &dropped[..] {
                [] => app.say(Tone::Warning, "Nothing is staged for that"),
                _ => app.say(Tone::Plain, format!("Unstaged {}", tally(&dropped))),
            },
        );
    }
}
