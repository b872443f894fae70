//! Screens of rows to choose from: the palette, the log, the trash, and things to do.

use std::sync::Arc;

use super::cursor::Cursor;
use super::prompt::Purpose;
use super::staging::Targets;
use super::{App, Screen};
use crate::library::{Commit, CommitNumber, Library, Query, Status, Trashed, tally};
use crate::session::secrets::hidden;
use crate::session::{Action, Order, Result, Session, Time, format, text};
use crate::tui::jobs::Lane;
use crate::tui::keys::{Binding, Command, Scope};

pub struct Menu {
    pub kind: Kind,
    /// Of choices.
    pub title: String,
    /// What narrows the entries.
    pub typed: String,
    /// Absent until the library has answered.
    pub entries: Option<Result<Vec<MenuItem>>>,
    /// What stands above the entries.
    pub intro: Vec<String>,
    pub warnings: Vec<String>,
    pub cursor: Cursor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of the screen that it was opened from.
    Palette(Scope),
    Log,
    Trash,
    /// Made whole by whoever offers it.
    Choices,
}

pub struct MenuItem {
    pub lead: String,
    pub text: String,
    pub aside: String,
    pub choice: Choice,
}

#[derive(Clone, PartialEq)]
pub enum Choice {
    Command(Command),
    Commit(CommitNumber),
    Trashed(Arc<Session>),
    Callback(Callback),
}

#[derive(Clone)]
pub struct Callback(Arc<dyn Fn(&mut App) + Send + Sync>);

impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Menu {
    pub fn entries(&self) -> &[MenuItem] {
        self.entries.iter().flatten().next().map_or(&[], Vec::as_slice)
    }

    fn choice(&self) -> Option<Choice> {
        self.entries().get(self.cursor.index).map(|entry| entry.choice.clone())
    }

    /// The cursor stays on its entry.
    fn show(&mut self, entries: Result<Vec<MenuItem>>) {
        let kept = self.choice();
        self.entries = Some(entries);
        let found = self.entries().iter().position(|entry| Some(&entry.choice) == kept.as_ref());
        self.cursor.follow(found, self.entries().len());
    }
}

impl MenuItem {
    /// `chosen` runs once the menu has closed.
    pub(super) fn doing(
        text: &str,
        aside: &str,
        chosen: impl Fn(&mut App) + Send + Sync + 'static,
    ) -> Self {
        let choice = Choice::Callback(Callback(Arc::new(chosen)));
        Self { lead: String::new(), text: text.into(), aside: aside.into(), choice }
    }

    fn of_command(binding: &Binding) -> Self {
        Self {
            lead: binding.labels().into_iter().next().unwrap_or_default(),
            text: binding.description.to_owned(),
            aside: binding.name.to_owned(),
            choice: Choice::Command(binding.command),
        }
    }

    fn of_commit(commit: &Commit, now: Time) -> Self {
        let applied = commit.rows.iter().filter(|row| row.status == Status::Applied);
        let changes = applied.map(|row| &row.change);
        let labels: Vec<_> =
            changes.clone().take(6).map(|it| text::excerpt(&it.shown_label(), 40)).collect();
        let authors: Vec<String> = commit.authors.iter().map(ToString::to_string).collect();
        let mut text = if commit.undone { "[undone] ".to_owned() } else { String::new() };
        text.extend(commit.undoes.map(|number| format!("[undid {number}] ")));
        text += &match labels.is_empty() {
            true => "nothing was applied".to_owned(),
            false => format!("{}: {}", tally(changes), labels.join(", ")),
        };
        Self {
            lead: commit.number.to_string(),
            text,
            aside: format!("{}, {}", authors.join(" and "), format::ago(commit.time, now)),
            choice: Choice::Commit(commit.number),
        }
    }

    fn of_trashed(copy: Trashed, now: Time) -> Self {
        let length = copy.session.messages().map(|count| format::count(count, "message") + ", ");
        let deleted = || format!("deleted {}", format::ago(copy.deleted_at, now));
        Self {
            lead: String::new(),
            text: hidden(copy.session.label()).into(),
            aside: length.unwrap_or_default() + &copy.remark().map_or_else(deleted, Into::into),
            choice: Choice::Trashed(copy.session),
        }
    }
}

/// Lower is better: its name, then words of its description, then its name's letters in order.
fn rank(binding: &Binding, typed: &str) -> Option<u8> {
    let (name, typed) =
        (binding.name.replace('_', " "), typed.trim().to_lowercase().replace('_', " "));
    let all = format!("{name} {}", binding.description.to_lowercase());
    let has_words = |text: &str| {
        typed.split_whitespace().all(|start| text.split(' ').any(|word| word.starts_with(start)))
    };
    let mut letters = name.chars();
    let is_loose = name.chars().next() == typed.chars().next()
        && typed.chars().all(|letter| letters.any(|own| own == letter));
    let tests =
        [name == typed, name.starts_with(&typed), has_words(&name), has_words(&all), is_loose];
    (0..).zip(tests).find_map(|(rank, holds)| holds.then_some(rank))
}

impl App {
    pub(super) fn open_palette(&mut self) {
        let scope = if self.scope() == Scope::List { Scope::Plan } else { self.scope() };
        self.open_menu(Kind::Palette(scope), String::new());
        self.ask(Purpose::Palette, "");
    }

    /// It opens on the search, if that has matches there.
    pub(super) fn open_trash(&mut self) {
        let has_matches = self.list.totals.as_ref().is_some_and(|it| it.out_of_view.trash > 0);
        self.open_menu(
            Kind::Trash,
            if has_matches { self.list.text.clone() } else { String::new() },
        );
    }

    pub(super) fn open_menu(&mut self, kind: Kind, typed: String) {
        self.screens.push(Screen::Menu(Menu {
            kind,
            title: String::new(),
            typed,
            entries: None,
            intro: Vec::new(),
            warnings: Vec::new(),
            cursor: Cursor::default(),
        }));
        self.reload_menu();
    }

    pub(super) fn offer(&mut self, title: &str, entries: Vec<MenuItem>, warnings: Vec<String>) {
        self.prompt = None;
        self.screens.push(Screen::Menu(Menu {
            kind: Kind::Choices,
            title: title.into(),
            typed: String::new(),
            entries: Some(Ok(entries)),
            intro: Vec::new(),
            warnings,
            cursor: Cursor::default(),
        }));
    }

    pub(super) fn choose(&mut self) {
        if let Some(Choice::Callback(Callback(chosen))) = self.menu().and_then(|it| it.choice()) {
            self.screens.pop();
            chosen(self);
        }
    }

    pub(super) fn narrow_menu(&mut self, typed: &str) {
        if let Some(menu) = self.menu().filter(|menu| menu.typed != typed) {
            typed.clone_into(&mut menu.typed);
            menu.cursor = Cursor::default();
            menu.entries.take_if(|_| menu.kind != Kind::Trash);
            self.reload_menu();
        }
    }

    pub(super) fn reload_menu(&mut self) {
        let menu = self.menu().filter(|menu| menu.kind != Kind::Choices);
        let Some((kind, typed)) = menu.map(|it| (it.kind, it.typed.clone())) else { return };
        if let Kind::Palette(scope) = kind {
            let offered = self.keymap.bindings.iter();
            let offered =
                offered.filter(|it| it.is_heard_in(scope) && it.command != Command::Palette);
            let mut ranked: Vec<_> =
                offered.filter_map(|it| Some((rank(it, &typed)?, it))).collect();
            ranked.order_by_key(|(rank, _)| *rank);
            let entries = ranked.into_iter().map(|(_, it)| MenuItem::of_command(it)).collect();
            return self.show_menu(kind, Ok((entries, Vec::new())));
        }
        let work = move |library: &Library, _: &_| {
            let now = library.now();
            if kind == Kind::Log {
                let entries =
                    library.log()?.iter().map(|it| MenuItem::of_commit(it, now)).collect();
                return Ok((entries, Vec::new()));
            }
            let listing = library.trash(&Query::parse(&typed, library.environment())?)?;
            let entries = listing.copies.into_iter().map(|it| MenuItem::of_trashed(it, now));
            Ok((entries.collect(), listing.warnings))
        };
        self.jobs.run(Lane::Menu, work, move |app, answer| app.show_menu(kind, answer));
    }

    fn show_menu(&mut self, kind: Kind, answer: Result<(Vec<MenuItem>, Vec<String>)>) {
        if let Some(menu) = self.menus().find(|menu| menu.kind == kind) {
            menu.warnings = answer.as_ref().map_or(Vec::new(), |(_, warnings)| warnings.clone());
            menu.show(answer.map(|(entries, _)| entries));
        }
    }

    /// Closes the palette, and runs its command as if the key had been pressed.
    pub(super) fn run_chosen(&mut self) {
        let Some(Choice::Command(command)) = self.menu().and_then(|it| it.choice()) else { return };
        self.cancel();
        self.run(command, None);
    }

    pub(super) fn undo_chosen(&mut self) {
        if let Some(Choice::Commit(number)) = self.menu().and_then(|menu| menu.choice()) {
            self.review_undo(Some(number));
        }
    }

    pub(super) fn restore(&mut self) {
        if let Some(session) = self.chosen_in_trash() {
            self.stage(Targets::named([session]), Action::Restore { new_title: None }, |_| {});
        }
    }

    pub(super) fn chosen_in_trash(&mut self) -> Option<Arc<Session>> {
        match self.menu()?.choice()? {
            Choice::Trashed(session) => Some(session),
            _ => None,
        }
    }

    /// The topmost.
    pub(super) fn menu(&mut self) -> Option<&mut Menu> {
        self.menus().next()
    }

    fn menus(&mut self) -> impl Iterator<Item = &mut Menu> {
        self.screens.iter_mut().rev().filter_map(|screen| match screen {
            Screen::Menu(menu) => Some(menu),
            _ => None,
        })
    }
}
