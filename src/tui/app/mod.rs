//! The state behind the screen, and how events change it. Nothing here touches the disk.

mod agents;
mod arranging;
mod assistance;
mod badges;
mod compacting;
mod copying;
mod cursor;
mod delegating;
mod dispatch;
mod editing;
mod expiring;
mod exporting;
mod field;
mod follow;
mod forking;
mod groups;
mod handoff;
mod help;
mod jumping;
mod list;
mod menu;
mod moving;
mod pages;
mod picking;
mod plan;
mod preview;
mod prompt;
mod reader;
mod reopening;
mod resuming;
mod review;
mod secrets;
mod staging;
mod table;
mod taking_back;
mod task;
mod tidying;
mod vault;

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use ratatui::layout::Rect;

use self::agents::Agents;
pub use self::agents::split_agent;
pub use self::arranging::{Arrangement, time_of};
use self::assistance::Assistance;
pub use self::badges::Badge;
pub use self::cursor::Cursor;
pub use self::field::Field;
pub use self::follow::About;
pub use self::groups::{Line, job_name};
pub use self::list::List;
pub use self::menu::{Choice, Kind, Menu, MenuItem};
pub use self::pages::Page;
pub use self::picking::Picking;
pub use self::plan::Plan;
pub use self::preview::{Content, Preview};
pub use self::prompt::{Prompt, Purpose};
pub use self::reader::{Needle, Reader, Sought};
pub use self::review::{Review, Subject};
pub use self::staging::Marks;
pub use self::tidying::{COMPARISON, Compared};
use super::Preferences;
use super::events::{Event, Follower, Input};
use super::jobs::{Jobs, Lane};
use super::keys::{Keymap, Scope};
use super::theme::Theme;
use crate::library::{Changed, Launch, Library, Sort};
use crate::session::{Error, Result, Session};

pub struct App {
    pub jobs: Jobs,
    pub keymap: Keymap,
    pub theme: Theme,
    theme_name: &'static str,
    pub about: About,
    pub agents: Agents,
    /// Present if the screen was opened to choose sessions.
    pub picking: Option<Picking>,
    /// What the agents may delete within a week and nothing keeps, whatever the search.
    pub expiring: Vec<Arc<Session>>,
    pub vault: vault::Syncing,
    pub compacting: Option<compacting::Compacting>,
    pub list: List,
    pub marks: Marks,
    pub preview: Option<Preview>,
    pub compared: Option<Compared>,
    pub plan: Plan,
    /// Since the last commit, the newest last.
    plan_edits: Vec<taking_back::PlanEdit>,
    pub focus: Pane,
    /// Where the panes were last drawn.
    pub areas: Areas,
    /// Full screens over the panes, the topmost last.
    pub screens: Vec<Screen>,
    pub prompt: Option<Prompt>,
    pub assistance: Assistance,
    /// The name of the last task.
    doing: &'static str,
    /// Shown until the next key.
    pub notice: Option<Notice>,
    /// What the stores could not read.
    pub warnings: Vec<String>,
    /// What is shown until the user has read it: recovery after a crash, a failed index.
    pub unread: Vec<String>,
    /// Why the last staging passed over some sessions.
    spared: Vec<String>,
    /// Keys that wait for the rows they will act on.
    held: VecDeque<Input>,
    follower: Option<Follower>,
    exit: Option<Exit>,
    farewell: Option<String>,
    clipboard: Option<String>,
    /// The editor is to open, on the plan and these sessions.
    editing: Option<Vec<Arc<Session>>>,
    wants_suspend: bool,
    wants_repaint: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    List,
    Preview,
    Plan,
}

/// A pane that is not shown has an empty area.
#[derive(Clone, Copy, Default)]
pub struct Areas {
    pub search: Rect,
    pub list: Rect,
    /// The one line that is left of the list while a long plan has focus.
    pub folded_list: Rect,
    pub preview: Rect,
    pub plan: Rect,
    /// The particulars of the plan's chosen row, if they stand beside it.
    pub change: Rect,
    /// The window is so short that the search box and the panes share a border.
    pub is_short: bool,
}

/// How the screen opens.
pub enum Opening<'a> {
    /// Where the configuration says, unless a query or typing is asked for.
    Browse {
        query: &'a str,
        is_typing: bool,
    },
    Pick {
        query: &'a str,
        picking: Picking,
    },
}

pub enum Screen {
    Reader(Box<Reader>),
    Review(Box<Review>),
    Page(Box<Page>),
    Menu(Menu),
}

pub struct Notice {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Warning,
    Error,
}

pub enum Exit {
    Quit,
    Resume(Launch),
    Chosen(Vec<Arc<Session>>),
    Signal(i32),
    Failed(Error),
}

impl App {
    pub fn start(library: Library, opening: Opening, events: Sender<Event>) -> Result<Self> {
        let Preferences { keymap, theme: theme_name, sort, start } =
            Preferences::of(library.environment())?;
        let (list, is_typing, picking) = match opening {
            Opening::Browse { query, is_typing } => {
                let usual = &library.environment().settings.query;
                let list = List::new(if query.is_empty() { usual } else { query }, sort);
                (list, is_typing || start == "search", None)
            }
            Opening::Pick { query, picking } => {
                (List::new(query, Sort::default()).unfolded(), true, Some(picking))
            }
        };
        let mut app = Self {
            keymap,
            theme_name,
            theme: Theme::of(library.environment()),
            about: About::of(&library),
            agents: Agents::of(&library),
            picking,
            expiring: Vec::new(),
            vault: vault::Syncing::default(),
            compacting: None,
            jobs: Jobs::new(library, events),
            list,
            marks: Marks::default(),
            preview: None,
            compared: None,
            plan: Plan::default(),
            plan_edits: Vec::new(),
            focus: Pane::List,
            areas: Areas::default(),
            screens: Vec::new(),
            prompt: None,
            assistance: Assistance::default(),
            doing: "",
            notice: None,
            warnings: Vec::new(),
            unread: Vec::new(),
            spared: Vec::new(),
            held: VecDeque::new(),
            follower: None,
            exit: None,
            farewell: None,
            clipboard: None,
            editing: None,
            wants_suspend: false,
            wants_repaint: false,
        };
        if is_typing {
            // What is typed adds to a query that the screen opens with.
            let gap = if app.list.text.is_empty() || app.picking.is_some() { "" } else { " " };
            app.ask(Purpose::Search, &format!("{}{gap}", app.list.text));
        }
        app.open_library();
        Ok(app)
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Input(input) => self.receive(input),
            Event::Progress(lane, step) => {
                self.jobs.note_step(lane, step);
                if lane == Lane::Index {
                    self.search_again();
                }
            }
            Event::Done(done) => {
                if let Some(reply) = self.jobs.finish(done) {
                    reply(self);
                }
            }
            Event::Look(Changed::Plan) => self.load_plan(),
            Event::Look(Changed::Library) => self.look(),
            Event::Repaint => self.wants_repaint = true,
            Event::Signal(signal) => self.leave(Exit::Signal(signal)),
        }
        self.load_what_is_shown();
        self.release_held();
    }

    /// Asks for the preview and the snippets that the panes now need.
    pub fn load_what_is_shown(&mut self) {
        if !self.is_winding_down() {
            self.load_preview();
            self.load_comparison();
            self.load_snippets();
            self.follow_reader();
            self.colour_reader();
        }
    }

    /// Whether the next frame would soon be out of date.
    pub fn expects_reply(&self) -> bool {
        [Lane::Search, Lane::Preview, Lane::Compare, Lane::Reader, Lane::Follow, Lane::Menu]
            .iter()
            .any(|&lane| self.jobs.is_pending(lane))
    }

    pub fn scope(&self) -> Scope {
        match self.screens.last() {
            Some(Screen::Page(page)) => page.scope,
            _ if self.prompt.is_some() => Scope::Field,
            Some(Screen::Reader(_)) => Scope::Reader,
            Some(Screen::Review(review)) => review.scope(),
            Some(Screen::Menu(Menu { kind: Kind::Log, .. })) => Scope::Log,
            Some(Screen::Menu(Menu { kind: Kind::Choices, .. })) => Scope::Choices,
            Some(Screen::Menu(_)) => Scope::Trash,
            None => Scope::List,
        }
    }

    /// Leaves once the changes in hand are safely written.
    pub fn leave(&mut self, exit: Exit) {
        self.exit.get_or_insert(exit);
        self.held.clear();
        self.follower = None;
        self.jobs.cancel_reading();
        self.stop_commit();
        self.stop_compacting();
        if !self.is_committing() && !self.is_compacting() && self.picking.is_none() {
            self.say(Tone::Plain, "Leaving once the plan is saved…");
        }
    }

    pub fn take_exit(&mut self) -> Option<Exit> {
        self.exit.take_if(|_| !self.jobs.is_pending(Lane::Change))
    }

    /// What a commit did, if the user left before its report.
    pub fn farewell(&self) -> Option<&str> {
        self.farewell.as_deref()
    }

    /// A stopped process must hold no lock that an agent, or another librarian, waits for.
    fn suspend(&mut self) {
        self.wants_suspend = true;
        self.jobs.interrupt(Lane::Index);
        self.jobs.cancel(Lane::Embed);
        self.jobs.interrupt(Lane::Sync);
        self.jobs.interrupt(Lane::Task);
        self.say(Tone::Plain, "Suspending once the work in hand is done…");
    }

    pub fn take_suspend(&mut self) -> bool {
        let now = self.wants_suspend && self.jobs.is_idle();
        if now {
            (self.wants_suspend, self.notice) = (false, None);
            let _ = self.jobs.events.send(Event::Look(Changed::Library));
        }
        now
    }

    pub fn take_repaint(&mut self) -> bool {
        mem::take(&mut self.wants_repaint)
    }

    fn is_winding_down(&self) -> bool {
        self.exit.is_some() || self.wants_suspend
    }

    fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.notice = Some(Notice { tone, text: text.into() });
    }

    /// Shows an error, or gives the value.
    fn checked<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.say(Tone::Error, error.to_string())).ok()
    }
}
