//! The words of the screens that are only read: dry runs, the report, messages and the help.

use std::mem;
use std::sync::Arc;

use super::{About, App, Screen, Tone};
use crate::library::{Commit, CommitNumber, DryRun, Report, Row, Status, tally};
use crate::session::{Action, Error, Result, Session, Time, format, text};
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Pager, Rich, Sheet};
use crate::tui::theme::Theme;

pub struct Page {
    pub title: String,
    pub scope: Scope,
    pub pager: Pager<Sheet>,
    pub copyable: Option<String>,
    /// The one that was handed off.
    pub session: Option<Arc<Session>>,
}

impl Page {
    pub(super) fn new(title: &str, sheet: Sheet) -> Self {
        Self {
            title: title.to_owned(),
            scope: Scope::Page,
            pager: Pager::new(sheet),
            copyable: None,
            session: None,
        }
    }
}

pub(super) fn error(error: &Error, theme: Theme) -> Sheet {
    let mut sheet = Sheet::new(theme);
    sheet.paragraph(Rich::new(&error.to_string(), theme.danger));
    sheet
}

pub(super) fn dry_run(dry_run: &DryRun, theme: Theme) -> Vec<Rich> {
    let empty = || Rich::new("The plan is empty. Stage changes from the list.", theme.plain);
    dry_run.rows.is_empty().then(empty).into_iter().collect()
}

pub(super) fn undo(
    commit: Option<&Commit>,
    dry_run: &Result<DryRun>,
    now: Time,
    theme: Theme,
) -> Vec<Rich> {
    let about = commit.map(|commit| {
        let authors: Vec<String> = commit.authors.iter().map(ToString::to_string).collect();
        let mut about = format!(" by {}, {}", authors.join(" and "), format::ago(commit.time, now));
        about.extend(commit.undoes.map(|number| format!(", undid commit {number}")));
        about.extend(commit.undone.then_some(", since undone"));
        let name = Rich::new(&format!("Commit {}", commit.number), theme.strong);
        name.and(&about, theme.plain).and(&format!(": {}", applied(&commit.rows)), theme.plain)
    });
    let verdict = match dry_run {
        Ok(_) => Rich::new("Undoing it would", theme.heading),
        Err(error) => Rich::new(&error.to_string(), theme.warning),
    };
    about.into_iter().chain([verdict]).collect()
}

fn is_applied(row: &Row) -> bool {
    row.status == Status::Applied
}

fn applied(rows: &[Row]) -> String {
    tally(rows.iter().filter(|row| is_applied(row)).map(|row| &row.change))
}

fn summary(report: &Report) -> String {
    if let Some(unfinished) = report.unfinished() {
        return unfinished;
    }
    let done = match report.rows.iter().any(is_applied) {
        true => format!("Applied {}.", applied(&report.rows)),
        false => "Nothing was applied.".to_owned(),
    };
    match report.rows.iter().filter(|row| !is_applied(row)).count() {
        0 => done,
        skipped => format!("{done} Skipped {skipped}."),
    }
}

fn undo_command(number: CommitNumber, about: &About) -> String {
    format!("librarian {}undo {number}", if about.is_demo { "--demo " } else { "" })
}

/// The report in one line, for the shell.
pub(super) fn outcome(report: &Report, about: &About) -> String {
    let undo = report.commit.map(|number| format!(" To undo: {}", undo_command(number, about)));
    format!("{}{}", summary(report), undo.unwrap_or_default())
}

impl App {
    pub(super) fn report(&self, report: &Report, undoes: Option<CommitNumber>) -> Page {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        sheet.paragraph(Rich::new(&summary(report), theme.strong));
        if let Some(number) = report.commit {
            let lead = match undoes {
                Some(_) => "To redo, run ".to_owned(),
                None => {
                    format!("To undo, press {}, or later run ", self.keymap.label(Command::Undo))
                }
            };
            let command = undo_command(number, &self.about);
            sheet.paragraph(Rich::new(&lead, theme.plain).and(&command, theme.code));
        }

        report.advice().into_iter().for_each(|it| sheet.paragraph(Rich::new(it, theme.warning)));
        for warning in &report.warnings {
            sheet.paragraph(Rich::new(&format!("Warning: {warning}"), theme.warning));
        }

        type Group = (&'static str, fn(&Row) -> bool);
        let skipped = if undoes.is_some() { "Skipped" } else { "Skipped, and still in the plan" };
        let groups: [Group; 5] = [
            (skipped, |row| !is_applied(row)),
            ("Deleted, and kept in the trash", |row| row.change.action == Action::Delete),
            ("Offloaded, and listed from the vault", |row| row.change.action == Action::Offload),
            ("Archived, and found by is:archived", |row| row.change.action == Action::Archive),
            ("Changed", |_| true),
        ];
        let mut rest: Vec<&Row> = report.rows.iter().collect();
        for (heading, belongs) in groups {
            let rows: Vec<&Row> = rest.extract_if(.., |row| belongs(row)).collect();
            if !rows.is_empty() {
                sheet.heading(heading);
                sheet.changes(&rows);
            }
        }
        if !report.exported.is_empty() {
            sheet.heading("Saved as Markdown");
        }
        for path in &report.exported {
            sheet.paragraph(Rich::new(&text::one_line(&path.to_string_lossy()), theme.plain));
        }

        let title = match (report.commit, undoes) {
            (None, _) => "Nothing committed".to_owned(),
            (Some(number), None) => format!("Commit {number}"),
            (Some(number), Some(undone)) => format!("Commit {number} · undid commit {undone}"),
        };
        Page { scope: Scope::Report, ..Page::new(&title, sheet) }
    }

    /// The result of a task, in place of a search that was begun meanwhile.
    pub(super) fn show_page(&mut self, page: Page) {
        if self.is_searching() {
            self.prompt = None;
        }
        self.screens.push(Screen::Page(page.into()));
    }

    pub(super) fn show_messages(&mut self) {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        let unread = mem::take(&mut self.unread);
        let groups = [
            ("Spared by the last staging", &self.spared[..]),
            ("Notes", &unread),
            ("The plan", self.plan.error.as_slice()),
            ("Warnings from the stores", &self.warnings),
        ];
        if groups.iter().all(|(_, messages)| messages.is_empty()) {
            return self.say(Tone::Plain, "There are no warnings");
        }
        for (heading, messages) in groups.into_iter().filter(|(_, all)| !all.is_empty()) {
            sheet.heading(heading);
            for message in messages {
                sheet.entry(Rich::new("• ", theme.dim), Rich::new(message, theme.plain));
            }
        }
        self.screens.push(Screen::Page(Page::new("Messages", sheet).into()));
    }
}
