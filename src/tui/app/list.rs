//! The search, and the sessions that it found.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use super::arranging::{Arrangement, Nesting};
use super::cursor::Cursor;
use super::groups::{self, Groups, Line};
use super::{App, Pane, Tone, agents};
use crate::library::{Hit, Library, Match, OutOfView, Query, Ranking, Results, Sort};
use crate::session::{Error, Fingerprint, Key, Progress, Result, Session};
use crate::tui::events::TYPING_PAUSE;
use crate::tui::jobs::Lane;
use crate::tui::layout::Motion;

#[derive(Default)]
pub struct List {
    /// As typed.
    pub text: String,
    /// What the hits answer, which may lag behind the text.
    pub query: Arc<Query>,
    pub sort: Sort,
    /// How the hits are arranged, and how the next ones will be.
    pub arrangement: Arrangement,
    wanted: Arrangement,
    pub hits: Vec<Hit>,
    /// In step with the hits while forks are under their parents, else empty.
    pub nestings: Vec<Nesting>,
    /// Whether any hit has something to show in the column for projects.
    pub has_whereabouts: bool,
    /// Whether each scheduled run has a row of its own.
    is_unfolded: bool,
    /// The hits as rows, among which the cursor moves.
    pub groups: Groups,
    /// Absent until a search has been answered.
    pub totals: Option<Totals>,
    pub error: Option<Error>,
    pub cursor: Cursor,
    snippets: HashMap<Key, (Fingerprint, Option<String>)>,
    /// Why the rows on screen are about to be replaced, if they are.
    awaited: Option<Awaited>,
    /// The library changed while a search was running.
    is_outdated: bool,
    /// By words while the text is being typed.
    pub(super) ranking: Ranking,
}

pub struct Totals {
    pub in_scope: usize,
    pub out_of_view: OutOfView,
    pub unindexed: usize,
    pub notes: Vec<String>,
}

/// A search's results, and what is worked out from them before they reach the screen's thread.
struct Answer {
    results: Results,
    arrangement: Arrangement,
    nestings: Vec<Nesting>,
    counts: Vec<usize>,
    can_refine: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaited {
    NewQuery,
    SameQuery,
}

impl List {
    pub fn new(text: &str, sort: Sort) -> Self {
        Self { text: text.to_owned(), sort, ..Self::default() }
    }

    pub(super) fn unfolded(self) -> Self {
        Self { is_unfolded: true, ..self }
    }

    /// The same search and order, with nothing found yet.
    pub(super) fn afresh(&self) -> Self {
        Self { wanted: self.wanted, ..Self::new(&self.text, self.sort) }
    }

    pub fn current(&self) -> Option<&Arc<Session>> {
        self.line().map(|line| &self.hits[line.first()].session)
    }

    pub fn line(&self) -> Option<&Line> {
        self.groups.lines.get(self.cursor.index)
    }

    pub(super) fn fold(&mut self) {
        self.has_whereabouts = false;
        self.groups.fold(self.hits.iter().map(|Hit { session, .. }| {
            self.has_whereabouts = self.has_whereabouts || !session.whereabouts().is_empty();
            groups::job_of(session).filter(|_| !self.is_unfolded)
        }));
    }

    pub(super) fn line_of(&self, key: &Key, wants_group: bool) -> Option<usize> {
        self.groups.line_of(self.hits.iter().position(|hit| hit.session.key == *key)?, wants_group)
    }

    pub fn snippet(&self, session: &Session) -> Option<&str> {
        self.snippets.get(&session.key)?.1.as_deref()
    }

    pub fn is_partly_indexed(&self) -> bool {
        self.totals.as_ref().is_some_and(|totals| totals.unindexed > 0)
    }

    pub(super) fn await_rows(&mut self) {
        self.awaited.get_or_insert(Awaited::SameQuery);
    }

    fn show(&mut self, answer: Result<Answer>) {
        let is_new = self.awaited.take() == Some(Awaited::NewQuery);
        let Results { hits, in_scope, out_of_view, unindexed, notes, query, .. } = match answer {
            Ok(answer) => {
                (self.arrangement, self.nestings) = (answer.arrangement, answer.nestings);
                answer.results
            }
            Err(error) => {
                (self.hits, self.totals, self.error) = (Vec::new(), None, Some(error));
                return self.fold();
            }
        };
        // Clearing the search keeps the session that it led to.
        let kept = self.current().filter(|_| !is_new || self.text.is_empty()).cloned();
        let was_on_group = self.line().and_then(Line::group).is_some();
        (self.hits, self.error) = (hits, None);
        self.fold();
        let found = kept.and_then(|kept| self.line_of(&kept.key, was_on_group));
        self.cursor.follow(found.or(is_new.then_some(0)), self.groups.lines.len());
        if is_new || self.totals.is_none() || !query.highlights_as(&self.query) {
            self.query = Arc::new(query);
            self.snippets.clear();
        }
        self.totals = Some(Totals { in_scope, out_of_view, unindexed, notes });
    }
}

impl App {
    pub(super) fn set_query(&mut self, text: &str) {
        if self.list.text != text {
            text.clone_into(&mut self.list.text);
            self.search();
        }
    }

    /// Searches for what the user has just typed, in place of any search under way.
    pub(super) fn search(&mut self) {
        (self.list.awaited, self.list.ranking) = (Some(Awaited::NewQuery), Ranking::Words);
        self.jobs.cancel(Lane::Refine);
        self.request_search();
    }

    /// Repeats the search, keeping the cursor. One that is under way is let finish first.
    pub(super) fn search_again(&mut self) {
        if self.jobs.is_pending(Lane::Search) {
            self.list.is_outdated = true;
        } else if self.exit.is_none() {
            self.request_search();
        }
    }

    /// After the first look at the stores, a cursor that has not moved stays at the top.
    pub(super) fn search_first_rows(&mut self) {
        if self.list.cursor.index > 0 {
            return self.search_again();
        }
        self.search_from_the_top();
    }

    fn search_from_the_top(&mut self) {
        self.list.await_rows();
        self.request_search_then(|app| app.list.cursor.go(Motion::Top, 0));
    }

    /// Puts the cursor on a session that has just been made, giving up a search that hides it.
    pub(super) fn go_to(&mut self, key: Key) {
        self.list.await_rows();
        self.request_search_then(move |app| match app.list.line_of(&key, false) {
            Some(line) => (app.list.cursor.index, app.focus) = (line, Pane::List),
            None if app.list.text.is_empty() => {}
            None => {
                (app.list.text, app.list.awaited) = (String::new(), Some(Awaited::NewQuery));
                app.go_to(key);
            }
        });
    }

    pub(super) fn next_sort(&mut self) {
        // With no words, the best match is the most recently active.
        let is_same = |sort| sort == Sort::Active && !self.list.query.has_words();
        let later = Sort::ALL.into_iter().skip_while(|&sort| sort != self.list.sort).skip(1);
        self.list.sort = later.into_iter().find(|&sort| !is_same(sort)).unwrap_or_default();
        self.search_from_the_top();
    }

    /// Arranges the list so, or as usual if it is so already. The cursor stays on its session.
    pub(super) fn toggle_arrangement(&mut self, arrangement: Arrangement) {
        let is_on = self.list.wanted == arrangement;
        self.list.wanted = if is_on { Arrangement::Flat } else { arrangement };
        self.list.await_rows();
        self.request_search_then(|app| {
            let is_flat = app.list.nestings.iter().all(|nesting| nesting.depth == 0);
            if app.list.arrangement == Arrangement::Families && is_flat {
                app.say(Tone::Plain, "No session here is a fork or a handoff of another");
            }
        });
    }

    /// Puts a filter into the search, where it can be seen and learnt, or takes it out.
    pub(super) fn toggle_filter(&mut self, filter: &str) {
        let mut words: Vec<&str> = self.list.text.split(' ').collect();
        match words.iter().position(|&word| word == filter) {
            Some(at) => drop(words.remove(at)),
            None => words.insert(0, filter),
        }
        let text = words.join(" ");
        self.set_query(text.trim_start());
    }

    /// Searches for sessions about the same thing as the one under the cursor.
    pub(super) fn find_similar(&mut self) {
        let Some(session) = self.current() else { return };
        let reference = session.key.to_string();
        let quote = if reference.contains(char::is_whitespace) { "\"" } else { "" };
        self.focus = Pane::List;
        self.set_query(&format!("like:{quote}{reference}{quote}"));
    }

    pub(super) fn is_awaiting_rows(&self) -> bool {
        self.list.awaited.is_some() || (!self.about.is_checked && self.list.hits.is_empty())
    }

    fn request_search(&mut self) {
        self.request_search_then(|_| {});
    }

    fn request_search_then(&mut self, then: impl FnOnce(&mut Self) + Send + 'static) {
        let (text, sort) = (self.list.text.clone(), self.list.sort);
        let (ranking, arrangement) = (self.list.ranking, self.list.wanted);
        let (source, names, searched) = (self.source(), self.agents.names.clone(), text.clone());
        let work = move |library: &Library, progress: &Progress| {
            let mut results = source.search(library, &text, ranking, sort, progress)?;
            let can_refine = ranking == Ranking::Words && library.can_refine(&results);
            let counts = agents::count(&names, &results.hits);
            let nestings = arrangement.apply(&mut results.hits, sort);
            Ok(Answer { results, arrangement, nestings, counts, can_refine })
        };
        self.list.is_outdated = false;
        self.jobs.cancel(Lane::Count);
        self.jobs.run(Lane::Search, work, move |app, mut answer: Result<Answer>| {
            if let Ok(answer) = &mut answer {
                if answer.can_refine && !app.jobs.is_pending(Lane::Refine) {
                    app.refine();
                }
                app.show_counts(&searched, mem::take(&mut answer.counts));
            }
            app.list.show(answer);
            app.marks.renew(&app.list.hits);
            then(app);
            if mem::take(&mut app.list.is_outdated) {
                app.search_again();
            }
        });
    }

    /// Searches by meaning once typing pauses. The first such search loads the model and embeds
    /// the best matches, so it is run aside, where no key waits for it.
    fn refine(&mut self) {
        let text = self.list.text.clone();
        let ready = move |library: &Library, progress: &Progress| {
            std::thread::sleep(TYPING_PAUSE);
            let query = Query::parse(&text, library.environment()).ok();
            let query = query.filter(|_| !progress.is_cancelled());
            // The search that follows meets any fault again, and shows it.
            let _ = query.map(|query| library.search(&query, Sort::Relevance, progress));
        };
        self.jobs.run(Lane::Refine, ready, |app, ()| {
            app.list.ranking = Ranking::WordsAndMeaning;
            // A session that is being read or acted on stays under the cursor.
            let is_choosing = app.prompt.is_none() || app.is_searching();
            if is_choosing && app.focus == Pane::List && app.screens.is_empty() {
                app.search_first_rows();
            } else {
                app.search_again();
            }
        });
    }

    /// Whether the hit's row has a second line, which stands in for a hidden preview.
    pub fn has_snippet_row(&self, hit: &Hit) -> bool {
        self.areas.preview.is_empty() && hit.matched.is_some_and(Match::needs_snippet)
    }

    /// One at a time, from the top, so that a huge session holds up only the rows below it.
    pub(super) fn load_snippets(&mut self) {
        let list = &self.list;
        let is_missing = |hit: &&Hit| {
            let known = list.snippets.get(&hit.session.key);
            self.has_snippet_row(hit) && known.is_none_or(|(stamp, _)| *stamp != hit.session.stamp)
        };
        let missing = list.cursor.visible().filter_map(|at| list.groups.lines.get(at));
        let missing = missing.map(|line| &list.hits[line.first()]).find(is_missing);
        let Some(hit) = missing.filter(|_| !self.jobs.is_pending(Lane::Snippets)) else { return };
        let (hit, query) = (hit.clone(), Arc::clone(&list.query));
        self.jobs.run(
            Lane::Snippets,
            move |library, _| {
                (library.snippets(&[&hit], &query).pop().flatten(), hit.session, query)
            },
            |app, (snippet, session, query)| {
                if Arc::ptr_eq(&query, &app.list.query) {
                    app.list.snippets.insert(session.key.clone(), (session.stamp, snippet));
                }
            },
        );
    }
}
