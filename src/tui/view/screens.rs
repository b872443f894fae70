//! The screens that cover the panes: the reader, a dry run, and pages.

use ratatui::layout::{Margin, Rect};

use super::{Border, Canvas, header, height, take_bottom, take_top};
use crate::session::{Environment, format, text};
use crate::tui::app::{App, Reader, Review, Screen, Subject};
use crate::tui::jobs::{Lane, Step};
use crate::tui::keys::{Command, Keymap};
use crate::tui::layout::{Document, Pager, Rich, Sheet};
use crate::tui::theme::Theme;

/// Longer lines are hard to read.
const READING_WIDTH: u16 = 110;
/// A dry run in less room than this has not been seen.
const LEGIBLE_WIDTH: u16 = 20;

/// What every screen needs of the app.
struct Setting<'a> {
    theme: &'a Theme,
    keymap: &'a Keymap,
    environment: &'a Environment,
    is_demo: bool,
    commit_step: Option<&'a Step>,
}

pub fn draw(app: &mut App, area: Rect, canvas: &mut Canvas) {
    let setting = Setting {
        theme: &app.theme,
        keymap: &app.keymap,
        environment: app.jobs.library.environment(),
        is_demo: app.about.is_demo,
        commit_step: app.jobs.step(Lane::Change),
    };
    match app.screens.last_mut() {
        Some(Screen::Reader(reader)) => setting.reader(reader, area, canvas),
        Some(Screen::Review(review)) => setting.review(review, area, canvas),
        Some(Screen::Page(page)) => setting.sheet(&page.title, &mut page.pager, area, canvas),
        Some(Screen::Menu(_)) | None => {}
    }
}

pub fn labelled(title: &str, is_demo: bool) -> String {
    format!("{}{title}", if is_demo { "DEMO · " } else { "" })
}

/// The room inside a border.
fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

impl Setting<'_> {
    fn border(&self, title: &str, note: &str, area: Rect, canvas: &mut Canvas) {
        let title = labelled(title, self.is_demo);
        canvas.border(area, Border { title: &title, note, has_focus: true }, self.theme);
    }

    fn sheet(&self, title: &str, pager: &mut Pager<Sheet>, area: Rect, canvas: &mut Canvas) {
        let room = inside(area);
        let window = pager.window(room.width.into(), room.height.into());
        self.border(title, if window.more_below { "↓ more" } else { "" }, area, canvas);
        canvas.rows(room, &window.rows);
    }

    fn reader(&self, reader: &mut Reader, area: Rect, canvas: &mut Canvas) {
        let (theme, title) = (self.theme, text::excerpt(reader.session.label(), 200));
        let mut room = inside(area);
        let Some(pager) = &mut reader.pager else {
            self.border(&title, "", area, canvas);
            return canvas.line(room, &Rich::new("Reading…", theme.dim));
        };
        if let Some(warning) = pager.document().passages.transcript.all_warnings().next() {
            canvas.paragraph(
                &mut room,
                &Rich::new(&format!("Warning: {warning}"), theme.warning),
                2,
            );
        }
        if pager.document().blocks() == 0 {
            canvas.line(room, &Rich::new("Nothing was said in this session.", theme.dim));
        }
        let window = pager.window(room.width.min(READING_WIDTH).into(), room.height.into());

        let passages = &pager.document().passages;
        let found = reader.sought.as_ref().map(|(typed, blocks)| {
            let mut messages: Vec<_> = blocks.iter().map(|&at| passages.message_at(at)).collect();
            messages.dedup();
            let typed = text::excerpt(typed, 16);
            match messages.len() {
                0 => format!("\"{typed}\" not found"),
                count => format!("\"{typed}\" in {}", format::count(count, "message")),
            }
        });
        let earlier = passages.transcript.earlier_messages;
        let total = earlier + passages.transcript.messages.len();
        let place =
            passages.message_at(pager.block()).map(|at| format!("{} of {total}", earlier + at + 1));
        let end = (!window.more_below).then(|| "end".to_owned());
        let note: Vec<String> = [found, place, end].into_iter().flatten().collect();
        self.border(&title, &note.join(" · "), area, canvas);
        canvas.rows(room, &window.rows);
        if let Some(row) = window.current.and_then(|row| room.rows().nth(row)) {
            canvas.line(Rect { x: row.x - 1, width: 1, ..row }, &Rich::new("▸", theme.accent));
        }
    }

    fn review(&self, review: &mut Review, mut area: Rect, canvas: &mut Canvas) {
        let width = usize::from(area.width.saturating_sub(2));
        let rows: Vec<_> =
            self.question(review, width).iter().flat_map(|it| it.wrap(width)).collect();
        let below = take_bottom(&mut area, height(&rows));
        canvas.rows(below.inner(Margin::new(1, 0)), &rows);
        let title = match review.subject {
            _ if review.is_committing() => "Committing",
            Subject::Plan => "Dry run · nothing has changed yet",
            Subject::Undo { .. } => "Undo · nothing has changed yet",
        };
        self.sheet(title, &mut review.pager, area, canvas);
        let mut room = inside(area);
        if review.is_loading() {
            canvas
                .line(take_top(&mut room, 1), &Rich::new("Checking each change…", self.theme.dim));
        } else if room.height > 0 && room.width >= LEGIBLE_WIDTH {
            review.note_drawn();
        }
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
        let choices = [
            (
                offer.deletes_content,
                Command::ArchiveInstead,
                "archive instead of deleting real content",
            ),
            (offer.deletes_content, Command::ToggleBackup, &backup),
            (offer.has_live_guess, Command::Force, "force the deletes that only seem to be live"),
            (offer.blocked > 0, Command::DropBlocked, "unstage what is blocked"),
        ];
        let key =
            |command| Rich::new(&self.keymap.label(command), theme.accent.patch(theme.strong));
        let mut lines: Vec<Rich> =
            (choices.into_iter().filter(|(applies, ..)| *applies && is_plan))
                .map(|(_, command, words)| {
                    key(command)
                        .and("  ", theme.plain)
                        .and(&text::excerpt(words, width.saturating_sub(3)), theme.plain)
                })
                .collect();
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
