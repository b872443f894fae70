//! The search, and the sessions that it found.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use super::App;
use super::cursor::Cursor;
use crate::library::{Hit, Library, Match, OutOfView, Query, Results, Sort};
use crate::session::{Error, Key, Progress, Result, Session, Stamp};
use crate::tui::jobs::Lane;
use crate::tui::layout::Motion;

#[derive(Default)]
pub struct List {
    /// As typed.
    pub text: String,
    /// What the hits answer, which may lag behind the text.
    pub query: Arc<Query>,
    pub hits: Vec<Hit>,
    /// Absent until a search has been answered.
    pub totals: Option<Totals>,
    pub error: Option<Error>,
    pub cursor: Cursor,
    snippets: HashMap<Key, (Stamp, Option<String>)>,
    /// Why the rows on screen are about to be replaced, if they are.
    awaited: Option<Awaited>,
    /// The library changed while a search was running.
    is_outdated: bool,
}

pub struct Totals {
    pub in_scope: usize,
    pub out_of_view: OutOfView,
    pub unindexed: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaited {
    NewQuery,
    SameQuery,
}

impl List {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn current(&self) -> Option<&Arc<Session>> {
        self.hits.get(self.cursor.index).map(|hit| &hit.session)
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

    fn show(&mut self, answer: Result<(Query, Results)>) {
        let is_new = self.awaited.take() == Some(Awaited::NewQuery);
        let (query, Results { hits, in_scope, out_of_view, unindexed, notes, corrected }) =
            match answer {
                Ok(answer) => answer,
                Err(error) => {
                    (self.hits, self.totals, self.error) = (Vec::new(), None, Some(error));
                    return;
                }
            };
        // Clearing the search keeps the session that it led to.
        let kept = self.current().filter(|_| !is_new || self.text.is_empty());
        let found = kept.and_then(|kept| hits.iter().position(|hit| hit.session.key == kept.key));
        self.cursor.follow(found.or(is_new.then_some(0)), hits.len());
        let query = corrected.unwrap_or(query);
        if is_new || self.totals.is_none() || query.words() != self.query.words() {
            self.query = Arc::new(query);
            self.snippets.clear();
        }
        self.totals = Some(Totals { in_scope, out_of_view, unindexed, notes });
        (self.hits, self.error) = (hits, None);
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
        self.list.awaited = Some(Awaited::NewQuery);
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
        self.list.await_rows();
        self.request_search_then(|app| app.list.cursor.go(Motion::Top, app.list.hits.len()));
    }

    pub(super) fn is_awaiting_rows(&self) -> bool {
        self.list.awaited.is_some() || (!self.about.is_checked && self.list.hits.is_empty())
    }

    fn request_search(&mut self) {
        self.request_search_then(|_| {});
    }

    fn request_search_then(&mut self, then: fn(&mut Self)) {
        let text = self.list.text.clone();
        let work = move |library: &Library, progress: &Progress| {
            let query = Query::parse(&text, library.environment())?;
            let results = library.search(&query, Sort::default(), progress)?;
            Ok((query, results))
        };
        self.list.is_outdated = false;
        self.jobs.run(Lane::Search, work, move |app, answer| {
            app.list.show(answer);
            app.marks.renew(&app.list.hits);
            then(app);
            if mem::take(&mut app.list.is_outdated) {
                app.search_again();
            }
        });
    }

    /// Whether the hit's row has a second line, which stands in for a hidden preview.
    pub fn has_snippet_row(&self, hit: &Hit) -> bool {
        self.areas.preview.is_empty() && matches!(hit.matched, Some(Match::Content))
    }

    /// One at a time, from the top, so that a huge session holds up only the rows below it.
    pub(super) fn load_snippets(&mut self) {
        let list = &self.list;
        let is_missing = |hit: &&Hit| {
            let known = list.snippets.get(&hit.session.key);
            self.has_snippet_row(hit) && known.is_none_or(|(stamp, _)| *stamp != hit.session.stamp)
        };
        let missing = list.cursor.visible().filter_map(|at| list.hits.get(at)).find(is_missing);
        let Some(hit) = missing.filter(|_| !self.jobs.is_pending(Lane::Snippets)) else { return };
        let (session, query) = (Arc::clone(&hit.session), Arc::clone(&list.query));
        self.jobs.run(
            Lane::Snippets,
            move |library, _| (library.snippet(&session, &query), session, query),
            |app, (snippet, session, query)| {
                if Arc::ptr_eq(&query, &app.list.query) {
                    app.list.snippets.insert(session.key.clone(), (session.stamp, snippet));
                }
            },
        );
    }
}
