//! Going back into a session, and making new ones.

use std::sync::Arc;

use super::prompt::Purpose;
use super::{App, Exit, Tone};
use crate::create::{self, Fork, Park};
use crate::library::{Launch, Library, Made};
use crate::session::{Author, Progress, Result, Session, text};
use crate::tmux;
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;

impl App {
    /// The session under the cursor, for what cannot be done to a group.
    pub(super) fn single(&mut self) -> Option<Arc<Session>> {
        if self.current_group().is_none() {
            return self.current();
        }
        let key = self.keymap.label(Command::Expand);
        self.say(
            Tone::Warning,
            format!("This is a group: press {key}, and choose one of its runs"),
        );
        None
    }

    /// The session that is being read, else the one under the cursor.
    pub(super) fn session_in_hand(&mut self) -> Option<Arc<Session>> {
        self.reader().map(|reader| Arc::clone(&reader.session)).or_else(|| self.single())
    }

    pub(super) fn resume(&mut self) {
        if self.current_group().is_some() {
            return self.toggle_group();
        }
        self.current().into_iter().for_each(|session| self.go_into(session, Self::start_here));
    }

    pub(super) fn start_here(&mut self, session: Arc<Session>) {
        if session.vaulted.is_some() {
            self.say(Tone::Plain, "Restoring it from the vault…");
        }
        self.jobs.run(
            Lane::Change,
            move |library, _| library.launch(&session, &[]),
            |app, launch| {
                if let Some(launch) = app.checked(launch) {
                    app.leave(Exit::Resume(launch));
                }
            },
        );
    }

    pub(super) fn open_window(&mut self) {
        self.single().into_iter().for_each(|session| self.go_into(session, Self::start_in_window));
    }

    fn start_in_window(&mut self, session: Arc<Session>) {
        let opened = format!("Resumed {} in a new tmux window", text::quoted(session.label()));
        self.jobs.run(
            Lane::Change,
            move |library, _| library.open_window(&session, &[]),
            |app, notes| {
                if let Some(notes) = app.checked(notes) {
                    app.say_with_notes(opened, &notes);
                }
            },
        );
    }

    pub(super) fn request(&mut self, request: String) {
        let asked = "Asked. What it proposes appears in the plan".to_owned();
        self.start_agent(asked, move |library| library.connections().ask(&request, None));
    }

    /// Inside tmux the agent opens beside the screen; elsewhere it takes the terminal.
    pub(super) fn start_agent(
        &mut self,
        outcome: String,
        launch: impl FnOnce(&Library) -> Result<Launch> + Send + 'static,
    ) {
        let work = move |library: &Library| {
            let (launch, is_beside) = (launch(library)?, tmux::is_inside(library.environment()));
            is_beside.then(|| library.connections().open_pane(&launch)).transpose()?;
            Ok((launch, is_beside))
        };
        self.edit_plan(work, |app, (launch, is_beside)| {
            app.prompt = None;
            if !is_beside {
                return app.leave(Exit::Resume(launch));
            }
            app.say_with_notes(outcome, &launch.notes);
        });
    }

    pub(super) fn find_own_session(&mut self) {
        self.jobs.run(
            Lane::Change,
            |library, _| library.terminal_session().ok().flatten(),
            |app, session| app.about.own_session = session.map(|session| session.key.clone()),
        );
    }

    pub(super) fn ask_fork(&mut self) {
        if let Some(session) = self.single() {
            self.ask(Purpose::Fork(session, None), "");
        }
    }

    /// It starts with the ticket keys that the session mentions.
    pub(super) fn ask_split(&mut self) {
        let Some(session) = self.single() else { return };
        let work =
            move |library: &Library, _: &_| Ok((create::tickets(library, &session)?, session));
        self.start_task("Reading", work, |app, (tickets, session)| {
            app.ask(Purpose::Split(session), &tickets.join("; "));
        });
    }

    pub(super) fn split(&mut self, original: Arc<Session>, typed: &str) {
        let items = typed.split([';', '；']).filter(|item| !item.trim().is_empty());
        let items: Vec<String> = items.map(Into::into).collect();
        self.edit_plan(
            move |library| create::split(library, &original, &items, None, &Author::User),
            |app, staged| {
                app.prompt = None;
                app.staged(staged, None);
            },
        );
    }

    /// On the agent's configured model. Checking that would call the provider, so it is left to
    /// the command line.
    pub(super) fn park(&mut self, title: String) {
        let park = Park { title, unverified: true, ..Park::default() };
        self.make("Parked", move |library| {
            create::park(library, &park, &Author::User, &Progress::default())
        });
    }

    pub(super) fn fork(
        &mut self,
        original: Arc<Session>,
        title: Option<String>,
        at: Option<usize>,
    ) {
        let fork = Fork { title, at, ..Fork::default() };
        self.make("Made the fork", move |library| {
            create::fork(library, &original, &fork, &Author::User)
        });
    }

    fn make(
        &mut self,
        done: &'static str,
        make: impl FnOnce(&Library) -> Result<Made> + Send + 'static,
    ) {
        self.edit_plan(make, move |app, made| app.show_made(done, made));
    }

    pub(super) fn show_made(&mut self, done: &str, Made { session, commit, detail, notes }: Made) {
        let (name, undo) = (text::quoted(session.label()), self.keymap.label(Command::Undo));
        let agent = session.key.store.agent();
        let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
        let outcome = match commit {
            Some(_) => format!("{done} {name} in {agent}{detail}; {undo} undoes it"),
            None => format!("{name} is already in {agent}"),
        };
        self.prompt = None;
        self.screens.clear();
        self.say_with_notes(outcome, &notes);
        self.go_to(session.key.clone());
    }

    pub(super) fn say_with_notes(&mut self, outcome: String, notes: &[String]) {
        match notes {
            [] => self.say(Tone::Plain, outcome),
            _ => self.say(Tone::Warning, format!("{outcome}. Note: {}", notes.join("; "))),
        }
    }
}
