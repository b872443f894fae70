//! A dry run: the table, the chosen row's particulars, and what a yes would do.

use std::mem;

use ratatui::layout::{Margin, Rect};

use super::screens::{Setting, inside};
use super::table::{self, Lines};
use super::{Border, Canvas, Corner, header, height, take_bottom};
use crate::session::{Action, text};
use crate::tui::app::{Review, Subject};
use crate::tui::keys::Command;
use crate::tui::layout::{ChangeLine, Rich, particulars};
use crate::tui::theme::Theme;

/// A dry run in less room than this has not been seen.
const LEGIBLE_WIDTH: u16 = 20;
/// From this width the particulars stand beside the table, in so many columns.
const BESIDE: (u16, u16) = (150, 44);

/// What the longest title takes of the upper border.
const TITLE_ROOM: usize = 47;

struct Rows<'a> {
    review: &'a Review,
    theme: &'a Theme,
}

impl Lines for Rows<'_> {
    fn len(&self) -> usize {
        // While the plan is checked again, the table is still the old one.
        if self.review.is_loading() { 0 } else { self.review.table.lines.len() }
    }

    fn group(&self, line: usize) -> Option<usize> {
        let has_headings =
            table::has_headings(self.review.rows().len(), self.review.table.groups.len());
        has_headings.then(|| self.review.table.lines[line].0)
    }

    fn heading(&self, group: usize) -> Rich {
        let table = &self.review.table;
        let blocked = if group < table.blocked_groups { "Blocked: " } else { "" };
        Rich::new(blocked, self.theme.danger.patch(self.theme.strong))
            .and(&table.groups[group].heading(), self.theme.heading)
    }

    fn line(&self, line: usize) -> ChangeLine {
        let (group, at) = self.review.table.lines[line];
        let row = &self.review.rows()[at];
        let reason = match self.group(line) {
            Some(_) => self.review.table.groups[group].cells(&row.change).reason,
            None => row.change.reason.clone().unwrap_or_default(),
        };
        ChangeLine::of_row(row, &reason, self.theme)
    }
}

impl Setting<'_> {
    pub(super) fn review(&self, review: &mut Review, mut area: Rect, canvas: &mut Canvas) {
        let (theme, width) = (self.theme, usize::from(area.width.saturating_sub(2)));
        let mut question = self.question(review, width.saturating_sub(2));
        // The first of the alternatives stands on the border, and leaves its row to the table.
        let on_border = (question.len() > 1 && area.width < BESIDE.0).then(|| question.remove(0));
        let rows: Vec<_> = question.iter().flat_map(|it| it.wrap(width)).collect();
        canvas.rows(take_bottom(&mut area, height(&rows)).inner(Margin::new(1, 0)), &rows);
        self.chosen_row(review, &mut area, canvas);

        let title = match review.subject {
            _ if review.is_committing() => "Committing",
            Subject::Plan => "Dry run · nothing has changed yet",
            Subject::Undo { .. } => "Undo · nothing has changed yet",
        };
        let mut room = inside(area);
        let mut cursor = mem::take(&mut review.table.cursor);
        let lines = Rows { review, theme };
        let note = table::note(&review.table.filter, Some(&cursor), lines.len());
        self.border(title, "", area, canvas);
        let is_free = usize::from(area.width) > TITLE_ROOM + text::width(&note);
        let corner = if on_border.is_some() { Corner::TopRight } else { Corner::BottomRight };
        if is_free || on_border.is_none() {
            canvas.label(area, corner, &Rich::new(&note, theme.plain));
        }
        on_border.inspect(|it| _ = canvas.label(area, Corner::BottomLeft, it));
        for paragraph in &review.preamble {
            let most = if lines.len() == 0 { room.height } else { room.height / 3 };
            canvas.paragraph(&mut room, paragraph, most);
        }
        if !review.is_loading() {
            table::draw(&lines, (&mut cursor, true), room, theme, canvas);
        }
        review.table.cursor = cursor;
        if review.is_loading() {
            canvas.line(room, &Rich::new("Checking each change…", theme.dim));
        } else if room.height > 0 && room.width >= LEGIBLE_WIDTH {
            review.note_drawn();
        }
    }

    /// Takes its room from `area`.
    fn chosen_row(&self, review: &Review, area: &mut Rect, canvas: &mut Canvas) {
        let Some(row) = review.table.chosen().and_then(|(at, _)| review.rows().get(at)) else {
            return;
        };
        let text = particulars(&row.change, Some(row), self.theme);
        if area.width >= BESIDE.0 {
            area.width -= BESIDE.1;
            let beside = Rect { x: area.right(), width: BESIDE.1, ..*area };
            let border = Border { title: "This change", note: "", has_focus: false };
            let mut room = canvas.border(beside, border, self.theme);
            return canvas.paragraph(&mut room, &text, u16::MAX);
        }
        // Two rows are kept, so that the table seldom moves.
        let rows = text.wrap(area.width.saturating_sub(2).into());
        let below = take_bottom(area, height(&rows).max(2).min(area.height / 2));
        canvas.rows(below.inner(Margin::new(1, 0)), &rows);
    }

    /// What stands below a dry run: the alternatives on offer, then what a yes would do.
    fn question(&self, review: &Review, width: usize) -> Vec<Rich> {
        let theme = self.theme;
        if review.is_stopping() {
            return vec![Rich::new("Stopping after the change in hand…", theme.warning)];
        }
        if review.is_committing() {
            let done = self.commit_step.map(header::percent).unwrap_or_default();
            return vec![Rich::new(&format!("Committing… {done}"), theme.strong)];
        }
        let Some(offer) = review.offer() else { return Vec::new() };
        let is_plan = matches!(review.subject, Subject::Plan);
        let backup = match &review.backup {
            Some(folder) => format!("[x] back up to {}", self.environment.abbreviate(folder)),
            None => "[ ] back up as Markdown before deleting".to_owned(),
        };
        let mut guarded = review
            .rows()
            .iter()
            .map(|row| &row.change.action)
            .filter(|it| it.needs_closed_session());
        let force = match offer.has_live_guess && guarded.all(|action| *action == Action::Delete) {
            true => "force the deletes that only seem to be live",
            false => "force the changes to sessions that only seem to be live",
        };
        let choices = [
            (
                offer.deletes_content,
                Command::ArchiveInstead,
                "archive instead of deleting real content",
            ),
            (offer.deletes_content, Command::ToggleBackup, &backup),
            (offer.has_live_guess, Command::Force, force),
            (offer.blocked > 0, Command::DropBlocked, "unstage what is blocked"),
        ];
        let key =
            |command| Rich::new(&self.keymap.label(command), theme.accent.patch(theme.strong));
        // As many to a line as fit.
        let mut lines: Vec<Rich> = Vec::new();
        let is_offered = |command| is_plan || command == Command::Force;
        for (_, command, words) in choices.into_iter().filter(|it| it.0 && is_offered(it.1)) {
            let words = format!("  {}", text::excerpt(words, width.saturating_sub(3)));
            let choice = key(command).and(&words, theme.plain);
            match lines.last_mut().filter(|line| line.width() + 4 + choice.width() <= width) {
                Some(line) => {
                    line.push("    ", theme.plain);
                    line.append(&choice);
                }
                None => lines.push(choice),
            }
        }
        let is_filtered = review.table.lines.len() < review.rows().len();
        let unseen = if is_filtered { ", once the filter is off" } else { "" };
        let blocked = match offer.blocked {
            0 => String::new(),
            count => format!(" ({count} blocked)"),
        };
        lines.extend(match &offer.ready {
            Some(ready) => {
                let verb = if is_plan { "commit" } else { "undo it:" };
                Some(
                    key(Command::Commit)
                        .and(&format!("  {verb} {ready}"), theme.strong)
                        .and(unseen, theme.warning)
                        .and(&blocked, theme.danger),
                )
            }
            None if offer.blocked > 0 => {
                Some(Rich::new(&format!("Nothing is ready{blocked}"), theme.danger))
            }
            None => None,
        });
        lines
    }
}
