//! Drives the app on a real library, with its workers, and reads the screen.

mod behaviour;
mod finding;
mod jobs;
mod listing;
mod moving;
mod odd_input;
mod panics;
mod picking;
mod reading;
mod screens;
mod settings;
mod tables;
mod tidying;
mod vault;
mod working;

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use tempfile::TempDir;

use super::app::{App, Opening};
use super::events::{Event, Input};
use super::view::Painter;
use crate::fixture::Hermes;
use crate::library::{Changed, Library, Options};
use crate::session::{Environment, Time, text};

const NOW: f64 = 1_785_000_000.0;
const WIDE: (u16, u16) = (120, 26);
const NARROW: (u16, u16) = (60, 15);
const BROWSING: Opening = Opening::Browse { query: "", is_typing: false };

struct Scene {
    hermes: Hermes,
    folder: TempDir,
}

impl Scene {
    fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        Self { hermes: Hermes::create(&folder.path().join(".hermes")).at(NOW), folder }
    }

    /// From the newest: a live session, three on pricing, one in Chinese and an archived one.
    fn usual() -> Self {
        let scene = Self::empty();
        let session = |id| scene.hermes.session(id);
        session("live")
            .title("Redis debug")
            .chat(&["Why does redis time out?", "The pool is too small."])
            .seconds_old(120);
        let answer = "## Options\n\n- **20** a seat undercuts everyone\n- `24` keeps the margin\n\nEither works.";
        session("price")
            .title("Q3 pricing")
            .chat(&[
                "What should Q3 pricing be for teams?",
                answer,
                "Check the margin again.",
                "Decision: 24 a seat, from 1 July.",
            ])
            .days_old(3);
        session("retro")
            .title("Q3 pricing retro")
            .chat(&["How did the launch go?", "Churn fell."])
            .days_old(20);
        session("draft")
            .chat(&["Draft the email about the new pricing", "Dear customer, hello."])
            .days_old(50);
        session("trip").title("桂林 trip 🎒").chat(&["我们下个月去桂林旅游", "好的"]).days_old(100);
        session("old")
            .title("Old pricing notes")
            .chat(&["Notes", "Noted."])
            .days_old(300)
            .archived();
        scene
    }

    /// Adds five runs of one scheduled job, older than the Redis session and newer than the rest.
    fn with_runs(self) -> Self {
        for run in 1..=5 {
            self.hermes
                .session(&format!("cron_a1b2c3d4e5f6_2026072{run}_070000"))
                .source("cron")
                .title(&format!("Morning digest · Jul 2{run} 07:00"))
                .chat(&["Write the digest", &format!("There are {run} new issues.")])
                .seconds_old(86_400 - run * 60);
        }
        self
    }

    /// Adds two exact copies of the retro, and one conversation that is nearly another.
    fn with_duplicates(self) -> Self {
        for id in ["copy1", "copy2"] {
            self.hermes.session(id).chat(&["How did the launch go?", "Churn fell."]).days_old(21);
        }
        let ask =
            "Write the announcement of the new team plan for our newsletter, and keep it short";
        let reply = |verb| {
            format!(
                "From Monday the team plan costs 24 a seat. It {verb} shared workspaces, single \
                 sign-on and an audit log. Present customers keep their price for twelve months, and \
                 nobody has to do anything. Write to support if you have a question about your bill."
            )
        };
        self.hermes.session("near").chat(&[ask, &reply("brings")]).days_old(9);
        self.hermes.session("final").title("Announcement").chat(&[ask, &reply("adds")]).days_old(8);
        self
    }

    fn configure(&self, toml: &str) {
        std::fs::create_dir_all(self.home().join("config")).unwrap();
        std::fs::write(self.environment().config_file(), toml).unwrap();
    }

    fn home(&self) -> &Path {
        self.folder.path()
    }

    fn environment(&self) -> Environment {
        Environment::scratch(self.home(), Time::from_seconds(NOW).unwrap())
    }

    /// Another librarian on the same home.
    fn library(&self) -> Library {
        Library::open(self.environment(), Options::default()).unwrap()
    }

    fn open(&self, size: (u16, u16)) -> Driver {
        let mut driver = Driver::start(self.library(), size);
        driver.settle();
        driver
    }
}

struct Driver {
    app: App,
    events: Receiver<Event>,
    terminal: TestBackend,
    painter: Painter,
}

impl Driver {
    fn start(library: Library, size: (u16, u16)) -> Self {
        Self::start_as(library, BROWSING, size)
    }

    fn start_as(library: Library, opening: Opening, (width, height): (u16, u16)) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            app: App::start(library, opening, sender).unwrap(),
            events,
            terminal: TestBackend::new(width, height),
            painter: Painter::default(),
        }
    }

    fn paint(&mut self) {
        self.painter.paint(&mut self.terminal, &mut self.app).unwrap();
    }

    /// Draws and takes replies until no work is left.
    fn settle(&mut self) -> &mut Self {
        loop {
            self.paint();
            if self.app.jobs.is_idle() {
                return self;
            }
            self.app.handle(self.events.recv_timeout(Duration::from_secs(60)).unwrap());
        }
    }

    fn input(&mut self, event: event::Event) -> &mut Self {
        self.app.handle(Event::Input(Input { event, at: Instant::now() }));
        self
    }

    /// Sends keys, named and separated by spaces, faster than any reply or frame.
    fn type_ahead(&mut self, keys: &str) -> &mut Self {
        for key in keys.split_whitespace() {
            self.input(event::Event::Key(crokey::parse(key).unwrap().into()));
        }
        self
    }

    /// Presses each key once the screen has settled from the one before.
    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split_whitespace() {
            self.type_ahead(key).settle();
        }
        self
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.input(event::Event::Paste(text.into())).settle()
    }

    fn search(&mut self, query: &str) -> &mut Self {
        self.press("/ ctrl-u").paste(query).press("enter")
    }

    fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        let mouse = MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE };
        self.input(event::Event::Mouse(mouse)).settle()
    }

    fn look(&mut self) -> &mut Self {
        self.app.handle(Event::Look(Changed::Library));
        self.settle()
    }

    fn resize(&mut self, (width, height): (u16, u16)) -> &mut Self {
        self.terminal.resize(width, height);
        self.settle()
    }

    fn buffer(&self) -> &Buffer {
        self.terminal.buffer()
    }

    fn screen(&self) -> String {
        let (buffer, mut screen) = (self.buffer(), String::new());
        for y in 0..buffer.area.height {
            let mut line = String::new();
            while let Some(cell) = buffer.cell((u16::try_from(text::width(&line)).unwrap(), y)) {
                line.push_str(cell.symbol());
            }
            screen += &format!("{}\n", line.trim_end());
        }
        screen
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.screen().contains(text), "no {text:?} in\n{}", self.screen());
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.screen().contains(text), "{text:?} in\n{}", self.screen());
        self
    }

    /// The text that is highlighted as a match.
    fn highlighted(&self) -> String {
        let style = self.app.theme.matched.add_modifier;
        let cells = self.buffer().content.iter().filter(|cell| cell.modifier.contains(style));
        cells.map(|cell| cell.symbol().trim()).collect()
    }

    fn current(&self) -> &str {
        self.app.list.current().unwrap().id.as_str()
    }

    /// Each staged change as its action and id, sorted.
    fn plan(&self) -> Vec<String> {
        let changes = self.app.jobs.library.plan().unwrap();
        let mut plan: Vec<_> =
            changes.iter().map(|c| format!("{} {}", c.action.name(), c.id)).collect();
        plan.sort();
        plan
    }
}
