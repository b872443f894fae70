//! Marks, and the keys that edit the plan.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{App, Pane, Tone};
use crate::library::{Hit, Library, Query, Selection, Staged, tally};
use crate::session::{Action, Change, Key, Progress, Session, format, text};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::Motion;

/// Marks hold the sessions themselves, so that no change to the list can move one.
#[derive(Default)]
pub struct Marks(HashMap<Key, Arc<Session>>);

impl Marks {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.0.contains_key(key)
    }

    pub(super) fn remove(&mut self, key: &Key) -> bool {
        self.0.remove(key).is_some()
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Takes up the marked sessions' new titles and states.
    pub(super) fn renew(&mut self, hits: &[Hit]) {
        for Hit { session, .. } in if self.is_empty() { &[] } else { hits } {
            if let Some(marked) = self.0.get_mut(&session.key) {
                *marked = Arc::clone(session);
            }
        }
    }

    fn insert(&mut self, session: Arc<Session>) {
        self.0.insert(session.key.clone(), session);
    }

    /// In the order of the list, then those that the search hides.
    fn in_order(&self, hits: &[Hit]) -> Vec<Arc<Session>> {
        let mut unlisted = self.0.clone();
        let mut sessions: Vec<_> =
            hits.iter().filter_map(|hit| unlisted.remove(&hit.session.key)).collect();
        let mut rest: Vec<_> = unlisted.into_values().collect();
        rest.sort_by_key(|session| Reverse(session.last_active));
        sessions.append(&mut rest);
        sessions
    }
}

/// What a staging key acts on.
#[derive(Clone)]
pub struct Targets {
    pub sessions: Vec<Arc<Session>>,
    selection: Selection,
}

impl Targets {
    pub(super) fn named(sessions: impl IntoIterator<Item = Arc<Session>>) -> Self {
        Self { sessions: sessions.into_iter().collect(), selection: Selection::Named }
    }
}

impl App {
    pub(super) fn targets(&self) -> Targets {
        if self.marks.is_empty() {
            Targets::named(self.current())
        } else {
            Targets { sessions: self.marks.in_order(&self.list.hits), selection: Selection::Bulk }
        }
    }

    pub(super) fn toggle_mark(&mut self) {
        let Some(session) = self.current() else { return };
        if !self.marks.remove(&session.key) {
            self.marks.insert(session);
        }
        self.go(if self.focus == Pane::Plan { Pane::Plan } else { Pane::List }, Motion::Rows(1));
    }

    pub(super) fn mark_all(&mut self) {
        let typed = self.list.text.clone();
        let work = move |library: &Library, progress: &Progress| {
            let sessions = library.select(&Query::parse(&typed, library.environment())?, progress);
            // A selection that was cut short must not pass for all the matches.
            sessions.map(|sessions| Some(sessions).filter(|_| !progress.is_cancelled()))
        };
        self.jobs.run(Lane::Select, work, |app, sessions| {
            let Some(sessions) = app.checked(sessions).flatten() else {
                // Keys typed ahead were meant for the marks.
                return app.held.clear();
            };
            let marked = format!("Marked {}", format::count(sessions.len(), "session"));
            let loose = app.list.hits.len().saturating_sub(sessions.len());
            if sessions.is_empty() {
                app.held.clear();
            }
            sessions.into_iter().for_each(|session| app.marks.insert(session));
            match loose {
                0 => app.say(Tone::Plain, marked),
                _ => app.say(
                    Tone::Warning,
                    format!("{marked}; left out {loose} that match only loosely or in part"),
                ),
            }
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
        let stage = move |library: &Library| {
            let changes = targets.sessions.iter().map(|it| Change::new(it, action.clone()));
            library.stage(changes.collect(), targets.selection)
        };
        self.edit_plan(stage, move |app, staged| {
            app.staged(staged);
            then(app);
        });
    }

    fn staged(&mut self, Staged { changes, spared }: Staged) {
        let explain =
            |(change, why): &(Change, _)| format!("{}: {why}", text::quoted(&change.label));
        self.spared = spared.iter().map(explain).collect();
        let staged = match &changes[..] {
            [] => "Staged nothing".to_owned(),
            _ => format!("Staged {}", tally(&changes)),
        };
        let [review, messages] = [Command::Review, Command::Messages].map(|c| self.keymap.label(c));
        match &self.spared[..] {
            [] => self.say(Tone::Plain, format!("{staged}. Press {review} to review and commit")),
            [only] => self.say(Tone::Warning, format!("{staged}. Spared {only}")),
            all @ [first, ..] => self.say(
                Tone::Warning,
                format!("{staged}. Spared {} ({messages} lists them), first {first}", all.len()),
            ),
        }
    }

    pub(super) fn unstage(&mut self) {
        let row = self.plan.current().filter(|_| self.focus == Pane::Plan && self.marks.is_empty());
        let row = row.cloned();
        let keys: HashSet<Key> = self.targets().sessions.iter().map(|s| s.key.clone()).collect();
        self.marks.clear();
        let which = move |change: &Change| match &row {
            Some(row) => row == change,
            None => keys.contains(&change.key),
        };
        self.edit_plan(
            |library| library.unstage(which),
            |app, dropped| match &dropped[..] {
                [] => app.say(Tone::Warning, "Nothing is staged for that"),
                _ => app.say(Tone::Plain, format!("Unstaged {}", tally(&dropped))),
            },
        );
    }
}
