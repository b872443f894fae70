//! Keeps the screen in step with the library.

use std::sync::Arc;

use super::{Agents, App, Compared, Pane, Tone};
use crate::library::{Library, Query, Ranking, Refresh};
use crate::session::{Error, Key, Result, Session};
use crate::tui::events::Follower;
use crate::tui::jobs::Lane;

/// What the header says of the library.
pub struct About {
    pub label: String,
    pub profile: Option<String>,
    pub is_demo: bool,
    /// Whether the stores have been asked yet. Until then the list is as the catalog left it.
    pub is_checked: bool,
    /// The session that was last resumed in this terminal.
    pub own_session: Option<Key>,
}

impl About {
    pub(super) fn of(library: &Library) -> Self {
        Self {
            label: library.label(),
            profile: library.profile().map(str::to_owned),
            is_demo: library.is_demo(),
            is_checked: false,
            own_session: None,
        }
    }

    /// The session's profile, unless that is the one in use.
    pub fn other_profile<'a>(&self, key: &'a Key) -> Option<&'a str> {
        key.store.profile().filter(|&name| Some(name) != self.profile.as_deref())
    }
}

impl App {
    /// The first screen comes from the catalog; the stores are asked behind it.
    pub(super) fn open_library(&mut self) {
        if self.has_candidates() {
            return self.load_the_rest();
        }
        let (text, sort) = (self.list.text.clone(), self.list.sort);
        let first_rows = move |library: &Library, _: &_| {
            library.first_rows(&Query::parse(&text, library.environment())?, sort)
        };
        self.list.await_rows();
        self.jobs.run(Lane::Change, first_rows, |app, hits| {
            // Whatever went wrong, the whole search will meet it too, and say so.
            if let Some(hits) = hits.ok().filter(|_| app.list.totals.is_none()) {
                app.list.hits = hits;
                app.list.fold();
            }
            if app.exit.is_none() {
                app.load_the_rest();
            }
        });
    }

    fn load_the_rest(&mut self) {
        self.search();
        self.load_plan();
        self.load_history();
        self.jobs.run(
            Lane::Change,
            |library, _| library.recover(),
            |app, notes| {
                app.unread.extend(notes.unwrap_or_else(|error| vec![error.to_string()]));
                if app.exit.is_none() {
                    let library = Arc::clone(&app.jobs.library);
                    app.follower = Some(Follower::start(library, app.jobs.events.clone()));
                    app.look();
                }
            },
        );
    }

    /// A commit stirs the stores all the time, and is followed by a look of its own.
    pub(super) fn look(&mut self) {
        if !self.is_winding_down() && !self.is_committing() && !self.is_compacting() {
            self.load_plan();
            let work = |library: &Library, _: &_| (library.refresh(), library.expiring());
            self.jobs.run(Lane::Refresh, work, Self::refreshed);
        }
    }

    fn refreshed(&mut self, (refresh, expiring): (Result<Refresh>, Vec<Arc<Session>>)) {
        self.expiring = expiring;
        let changed = refresh.as_ref().is_ok_and(|refresh| refresh.changed);
        self.warnings = refresh.map_or_else(|error| vec![error.to_string()], |it| it.warnings);
        if changed {
            self.reload_what_is_open();
        }
        self.sync_if_due();
        if !self.about.is_checked {
            self.about.is_checked = true;
            self.find_own_session();
            if self.is_searching() && self.picking.is_none() {
                self.load_vocabulary();
            }
            self.search_first_rows();
        } else if changed {
            self.search_again();
        } else if !self.list.is_partly_indexed() {
            return;
        }
        self.index();
    }

    pub(super) fn reload_what_is_open(&mut self) {
        self.load_plan();
        self.outdate_reader();
        self.compared.iter_mut().for_each(Compared::outdate);
        self.reload_menu();
    }

    pub(super) fn index(&mut self) {
        if self.is_winding_down() {
            return;
        }
        self.jobs.run(
            Lane::Index,
            |library, progress| library.index(progress).err().filter(|_| !progress.is_cancelled()),
            |app, error: Option<Error>| {
                let message = error.map(|error| format!("cannot index the transcripts: {error}"));
                if let Some(message) = message.filter(|message| !app.unread.contains(message)) {
                    app.unread.push(message);
                }
                app.search_again();
                app.embed();
            },
        );
    }

    fn embed(&mut self) {
        if self.is_winding_down() {
            return;
        }
        let work = |library: &Library, progress: &_| library.embed_when_idle(progress);
        self.jobs.run(Lane::Embed, work, |app, done| {
            let message = done.err().map(|error| format!("cannot embed the sessions: {error}"));
            app.unread.extend(message.filter(|message| !app.unread.contains(message)));
            if app.list.ranking == Ranking::WordsAndMeaning {
                app.search_again();
            }
        });
    }

    pub(super) fn switch_profile(&mut self) {
        let work = |library: &Library, _: &_| {
            let profiles = library.profiles();
            let at = profiles.iter().position(|name| Some(name.as_str()) == library.profile());
            let next = profiles.get(at.map_or(0, |at| (at + 1) % profiles.len()));
            match next.filter(|name| Some(name.as_str()) != library.profile()) {
                Some(name) => library.with_profile(name),
                None => Err(Error::not_found("There is no other profile")),
            }
        };
        self.list.await_rows();
        self.jobs.run(Lane::Change, work, |app, library| match app.checked(library) {
            Some(library) if app.exit.is_none() => {
                app.use_library(library);
                app.say(Tone::Plain, format!("Switched to {}", app.about.label));
            }
            _ => app.search_again(),
        });
    }

    pub(super) fn use_library(&mut self, library: Library) {
        self.jobs.cancel_reading();
        self.about = About::of(&library);
        (self.agents, self.expiring) = (Agents::of(&library), Vec::new());
        self.jobs.library = Arc::new(library);
        self.list = self.list.afresh();
        (self.preview, self.follower, self.focus) = (None, None, Pane::List);
        self.marks.clear();
        self.warnings.clear();
        self.vault = Default::default();
        self.open_library();
    }
}
