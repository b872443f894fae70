//! The words of the screens that are only read: dry runs, the report, messages and the help.

use std::mem;

use super::{About, App, Screen, Tone};
use crate::library::{Commit, CommitNumber, DryRun, Report, Row, Status, tally};
use crate::session::{Action, Error, Result, Time, format, text};
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Pager, Rich, Sheet};
use crate::tui::theme::Theme;

const HELP: &str = "Help";
/// The width of the help's left column.
const KEYS_WIDTH: usize = 16;

const SIGNS: [(&str, &str); 8] = [
    ("▸  ●", "The cursor; a mark"),
    ("R A D P T", "Staged: rename, archive, delete, pin, tag. A small letter takes one back"),
    ("[this pane]", "The session that was last resumed in this terminal"),
    ("[live] [live?]", "In use; recently active, so perhaps in use"),
    ("+ 30 runs", "A scheduled job's runs. Staging keys act on all of them"),
    ("[expires 3d]", "Its agent will then delete it, unless it is pinned"),
    ("[fuzzy]", "The title matches only loosely"),
    ("#name", "A tag"),
];

const QUERIES: [(&str, &str); 8] = [
    ("redis timeout", "Both words, in the title or the transcript"),
    ("\"a b\"  -word", "A phrase; without a word. a OR b finds either"),
    ("tag:work", "Also agent: source: model: title: dir: file: profile:"),
    ("project:.", "Also branch:main commit:SHA"),
    ("older:60d", "Also newer:2w before:2026-06-01 after: during:2026-03..2026-06"),
    ("messages:<3", "Also cost:>1 tokens:>100k size:>10mb"),
    ("is:archived", "Also pinned parked live empty untitled hidden expiring fork any"),
    ("in:all", "Look in tool output and sub-agents too"),
];

pub struct Page {
    pub title: String,
    pub scope: Scope,
    pub pager: Pager<Sheet>,
    pub copyable: Option<String>,
}

impl Page {
    pub(super) fn new(title: &str, sheet: Sheet) -> Self {
        Self {
            title: title.to_owned(),
            scope: Scope::Page,
            pager: Pager::new(sheet),
            copyable: None,
        }
    }
}

pub(super) fn error(error: &Error, theme: Theme) -> Sheet {
    let mut sheet = Sheet::new(theme);
    sheet.paragraph(Rich::new(&error.to_string(), theme.danger));
    sheet
}

pub(super) fn dry_run(dry_run: &DryRun, theme: Theme) -> Sheet {
    let mut sheet = Sheet::new(theme);
    if dry_run.rows.is_empty() {
        sheet.paragraph(Rich::new("The plan is empty. Stage changes from the list.", theme.plain));
    }
    add_blocked_first(&mut sheet, &dry_run.rows);
    sheet
}

/// So that one blocked row among a thousand is seen.
fn add_blocked_first(sheet: &mut Sheet, rows: &[Row]) {
    sheet.changes(rows.iter().filter(|row| row.status != Status::Ready));
    sheet.changes(rows.iter().filter(|row| row.status == Status::Ready));
}

pub(super) fn undo(
    commit: Option<&Commit>,
    dry_run: &Result<DryRun>,
    now: Time,
    theme: Theme,
) -> Sheet {
    let mut sheet = Sheet::new(theme);
    if let Some(commit) = commit {
        let authors: Vec<String> = commit.authors.iter().map(ToString::to_string).collect();
        let mut about = format!(" by {}, {}", authors.join(" and "), format::ago(commit.time, now));
        about.extend(commit.undoes.map(|number| format!(", undid commit {number}")));
        about.extend(commit.undone.then_some(", since undone"));
        let name = Rich::new(&format!("Commit {}", commit.number), theme.strong);
        sheet.paragraph(
            name.and(&about, theme.plain).and(&format!(": {}", applied(&commit.rows)), theme.plain),
        );
    }
    match dry_run {
        Ok(dry_run) => {
            sheet.heading("Undoing it would");
            add_blocked_first(&mut sheet, &dry_run.rows);
        }
        Err(error) => {
            sheet.gap();
            sheet.paragraph(Rich::new(&error.to_string(), theme.warning));
        }
    }
    sheet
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

        for warning in &report.warnings {
            sheet.paragraph(Rich::new(&format!("Warning: {warning}"), theme.warning));
        }

        type Group = (&'static str, fn(&Row) -> bool);
        let skipped = if undoes.is_some() { "Skipped" } else { "Skipped, and still in the plan" };
        let groups: [Group; 4] = [
            (skipped, |row| !is_applied(row)),
            ("Deleted, and kept in the trash", |row| row.change.action == Action::Delete),
            ("Archived, and found by is:archived", |row| row.change.action == Action::Archive),
            ("Changed", |_| true),
        ];
        let mut rest: Vec<&Row> = report.rows.iter().collect();
        for (heading, belongs) in groups {
            let rows: Vec<&Row> = rest.extract_if(.., |row| belongs(row)).collect();
            if !rows.is_empty() {
                sheet.heading(heading);
                sheet.changes(rows);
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
        self.screens.push(Screen::Page(page));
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
        self.screens.push(Screen::Page(Page::new("Messages", sheet)));
    }

    pub(super) fn toggle_help(&mut self) {
        if matches!(self.screens.last(), Some(Screen::Page(page)) if page.title == HELP) {
            self.screens.pop();
            return;
        }
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        let entry = |sheet: &mut Sheet, left: &str, right: &str| {
            let left = Rich::new(&format!("{left:KEYS_WIDTH$}"), theme.accent);
            sheet.entry(left, Rich::new(right, theme.plain));
        };
        // The keys of the screen that the user came from are listed first.
        let mut bindings: Vec<_> = self.keymap.bindings.iter().collect();
        bindings.sort_by_key(|binding| binding.scopes[0].heading() != self.scope().heading());
        for group in bindings.chunk_by(|a, b| a.scopes[0].heading() == b.scopes[0].heading()) {
            sheet.heading(group[0].scopes[0].heading());
            for binding in group {
                entry(&mut sheet, &binding.labels().join(" "), binding.description);
            }
        }
        for (heading, entries) in [("Signs", &SIGNS[..]), ("Searching", &QUERIES)] {
            sheet.heading(heading);
            entries.iter().for_each(|(left, right)| entry(&mut sheet, left, right));
        }
        let environment = self.jobs.library.environment();
        sheet.heading("Settings");
        entry(&mut sheet, "File", &environment.abbreviate(&environment.config_file()));
        entry(&mut sheet, "Theme", self.theme_name);
        entry(&mut sheet, "Keys", "Set under [keys], by the names that the palette shows");
        self.screens.push(Screen::Page(Page::new(HELP, sheet)));
    }
}
