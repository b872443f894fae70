//! Tidying the search, and second thoughts about the rows that it proposes.

use std::collections::HashSet;

use super::taking_back::PlanEdit;
use super::{App, Page, Pane, Screen, Tone, pages};
use crate::library::tidying::{Rules, Tidied};
use crate::library::{Library, tally};
use crate::session::{Action, Change, Error, Key, Progress, format, text};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::{Pager, Sheet, difference, statistics};

/// The duplicate under the plan's cursor, against its keeper.
pub struct Compared {
    pair: [Key; 2],
    is_fresh: bool,
    /// Absent until both have been read.
    pub pager: Option<Pager<Sheet>>,
}

impl Compared {
    pub(super) fn outdate(&mut self) {
        self.is_fresh = false;
    }
}

pub const COMPARISON: &str = "Against its keeper";

impl App {
    pub(super) fn tidy(&mut self) {
        let typed = self.list.text.clone();
        let work = move |library: &Library, progress: &Progress| {
            library.tidy(&typed, &Rules::usual(&library.environment().settings), progress)
        };
        self.start_task("Tidying", work, Self::show_tidied);
    }

    pub(super) fn show_tidied(&mut self, tidied: Tidied) {
        let before = self.plan.rows.iter().map(|row| &row.change);
        self.plan_edits.extend(PlanEdit::of_staged(before, &tidied.staged.changes, &[]));
        self.edit_plan(|_| Ok(tidied), Self::tidied);
    }

    fn tidied(&mut self, Tidied { examined, staged, warnings }: Tidied) {
        self.unread.extend(warnings);
        let examined = format::count(examined, "session");
        if staged.changes.is_empty() && staged.spared.is_empty() {
            return self.say(Tone::Plain, format!("Nothing new to propose for {examined}"));
        }
        let new: HashSet<&Change> = staged.changes.iter().collect();
        let first = self.plan.rows.iter().position(|row| new.contains(&row.change));
        if let Some(line) = first.and_then(|at| self.plan.groups.line_of(at, true)) {
            (self.plan.cursor.index, self.focus) = (line, Pane::Plan);
        }
        self.staged(staged, Some(format!("a tidy of {examined}")));
    }

    pub(super) fn show_stats(&mut self) {
        let (typed, theme) = (self.list.text.trim().to_owned(), self.theme);
        let title = match typed.as_str() {
            "" => "Statistics".to_owned(),
            typed => format!("Statistics of {}", text::quoted(typed)),
        };
        let tidy_key = self.keymap.label(Command::Tidy);
        let work = move |library: &Library, progress: &Progress| {
            let stats = library.stats(&typed, progress)?;
            Ok(statistics::sheet(&stats, &tidy_key, theme))
        };
        self.start_task("Counting", work, move |app, sheet| {
            app.show_page(Page::new(&title, sheet))
        });
    }

    /// The row under the cursor, if the plan has focus.
    fn chosen_change(&mut self) -> Option<Change> {
        let row = self.plan.current().filter(|_| self.focus == Pane::Plan);
        let change = row.map(|row| row.change.clone());
        if change.is_none() {
            let key = self.keymap.label(Command::PreviousPane);
            self.say(Tone::Warning, format!("Choose a row of the plan first; {key} goes there"));
        }
        change
    }

    /// A test for the rows that were staged for the same reason as the chosen one, and that the
    /// filter shows.
    fn same_reason(&mut self) -> Option<impl Fn(&Change) -> bool + Send + use<>> {
        let chosen = self.chosen_change()?;
        let is_alike = |change: &&Change| match (chosen.kind, &chosen.reason) {
            (Some(kind), _) => change.kind == Some(kind),
            (None, Some(_)) => change.reason == chosen.reason,
            (None, None) => change.reason.is_none() && change.action.name() == chosen.action.name(),
        };
        let shown = self.plan.shown().iter().map(|row| &row.change);
        let rows: HashSet<Change> = shown.filter(is_alike).cloned().collect();
        Some(move |change: &Change| rows.contains(change))
    }

    pub(super) fn unstage_reason(&mut self) {
        if let Some(which) = self.same_reason() {
            self.unstage_where(which);
        }
    }

    pub(super) fn archive_reason(&mut self) {
        if let Some(which) = self.same_reason() {
            self.soften(which);
        }
    }

    /// On a delete in the plan, the archive keeps its reason and its keeper.
    pub(super) fn archive(&mut self) {
        let rows = self.plan.chosen().filter(|_| self.focus == Pane::Plan && self.marks.is_empty());
        let deletes = rows.map(|row| &row.change).filter(|it| it.action == Action::Delete);
        match deletes.cloned().collect::<HashSet<_>>() {
            none if none.is_empty() => {
                self.toggle(|s| s.archived, Action::Archive, Action::Unarchive)
            }
            deletes => self.soften(move |change| deletes.contains(change)),
        }
    }

    pub(super) fn soften(&mut self, which: impl Fn(&Change) -> bool + Send + 'static) {
        self.edit_plan(
            |library| library.soften(which),
            |app, archives| match archives.len() {
                0 => app.say(Tone::Warning, "No delete is staged for that reason"),
                count => {
                    let deletes = format::count(count, "delete");
                    app.say(Tone::Plain, format!("Turned {deletes} into {}", tally(&archives)));
                }
            },
        );
    }

    pub(super) fn swap(&mut self) {
        let Some(change) = self.chosen_change() else { return };
        if self.single().is_none() {
            return;
        }
        if change.keeper.is_none() {
            return self.say(Tone::Warning, "This row is not a duplicate, so it has no keeper");
        }
        let (key, kept) = (change.key.clone(), text::excerpt(&change.shown_label(), 24));
        self.edit_plan(
            move |library| library.swap(&key),
            move |app, rows| {
                let at = app
                    .plan
                    .rows
                    .iter()
                    .position(|row| Some(&row.change.key) == change.keeper.as_ref());
                let line = at.and_then(|at| app.plan.groups.line_of(at, false));
                app.plan.cursor.index = line.unwrap_or(app.plan.cursor.index);
                app.say(
                    Tone::Plain,
                    format!("\"{kept}\" is now the keeper. Staged {}", tally(&rows)),
                );
            },
        );
    }

    pub(super) fn load_comparison(&mut self) {
        let is_shown = self.focus == Pane::Plan && self.current_group().is_none();
        let change = self.plan.current().filter(|_| is_shown).map(|row| &row.change);
        let pair = change.and_then(|it| Some([it.key.clone(), it.keeper.clone()?]));
        match &mut self.compared {
            Some(shown) if Some(&shown.pair) == pair.as_ref() => {
                if std::mem::replace(&mut shown.is_fresh, true) {
                    return;
                }
            }
            other => {
                *other = pair.clone().map(|pair| Compared { pair, is_fresh: true, pager: None })
            }
        }
        let (Some(pair), theme) = (pair, self.theme) else {
            return self.jobs.cancel(Lane::Compare);
        };
        let work = move |library: &Library, _: &_| {
            let comparison = library.compare(&pair[0])?;
            let keeper = library
                .session(&pair[1])?
                .ok_or_else(|| Error::not_found("the keeper has gone"))?;
            Ok(difference::sheet(&comparison, &keeper, theme))
        };
        self.jobs.run(Lane::Compare, work, move |app, sheet| {
            if let Some(compared) = &mut app.compared {
                let sheet = sheet.unwrap_or_else(|error| pages::error(&error, theme));
                compared.pager = Some(Pager::new(sheet));
            }
        });
    }

    /// Shows the comparison full screen, if there is one.
    pub(super) fn read_comparison(&mut self) -> bool {
        let pager = self.compared.as_ref().and_then(|compared| compared.pager.as_ref());
        let page = pager.map(|pager| Page::new(COMPARISON, pager.document().clone()));
        page.map(|page| self.screens.push(Screen::Page(page.into()))).is_some()
    }
}
