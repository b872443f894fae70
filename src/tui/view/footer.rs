//! The bottom lines: messages, the question being asked, and the keys that matter now.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::{Canvas, PREVIEW_BESIDE, header, height, take_bottom};
use crate::session::{Action, text};
use crate::tui::app::{App, Field, Kind, Pane, Prompt, Purpose, Screen, Subject, Tone};
use crate::tui::jobs::Lane;
use crate::tui::keys::{self, Command, Scope};
use crate::tui::layout::Rich;

const NOTICE_ROWS: u16 = 3;

/// A command, its words, and its rank: the higher, the sooner it is dropped to make room.
type Hint = (Command, &'static str, u8);

/// Takes the rows that it uses from the bottom of `area`.
pub fn draw(app: &App, area: &mut Rect, canvas: &mut Canvas) {
    let theme = &app.theme;
    canvas.line(take_bottom(area, 1), &hint_line(app, area.width.into()));
    if let Some(prompt) = app.prompt.as_ref().filter(|_| app.scope() == Scope::Field)
        && !matches!(prompt.purpose, Purpose::Search | Purpose::Palette | Purpose::SearchTrash)
    {
        let label =
            Rich::new(&format!(" {}  ", prompt.purpose.label()), theme.accent.patch(theme.strong));
        canvas.field(take_bottom(area, 1), label, &prompt.field, theme);
    }
    let width = usize::from(area.width.saturating_sub(2));
    if app.is_searching() && app.screens.is_empty() {
        canvas.line(take_bottom(area, 1), &completions(app, width));
    }
    for (message, style) in messages(app, width) {
        let message = text::excerpt(&message, width * usize::from(NOTICE_ROWS));
        let rows = Rich::new(&message, style).wrap(width);
        let place = take_bottom(area, height(&rows).min(NOTICE_ROWS));
        canvas.rows(place.inner(Margin::new(1, 0)), &rows);
    }
}

/// As many as fit, with the chosen one among them. The row stays when empty, so that nothing jumps.
fn completions(app: &App, width: usize) -> Rich {
    let (theme, all, chosen) = (&app.theme, &app.assistance.completions, app.assistance.chosen);
    let shown = |at: usize| text::excerpt(&all[at], 40);
    let mut used = 0;
    let fitting = (0..=chosen.unwrap_or_default()).rev().take(all.len()).take_while(|&at| {
        used += text::width(&shown(at)) + 2;
        used <= width
    });
    let mut line = Rich::new(" ", theme.plain);
    for at in fitting.last().unwrap_or_default()..all.len() {
        if line.width() + text::width(&shown(at)) > width {
            return line.and("…", theme.dim);
        }
        line.push(&shown(at), if chosen == Some(at) { theme.cursor } else { theme.dim });
        line.push("  ", theme.plain);
    }
    line
}

/// From the bottom up.
fn messages(app: &App, width: usize) -> Vec<(String, Style)> {
    let theme = &app.theme;
    let mut messages = Vec::new();
    messages.extend(app.notice.as_ref().map(|notice| match notice.tone {
        Tone::Plain => (notice.text.clone(), theme.plain),
        Tone::Warning => (notice.text.clone(), theme.warning),
        Tone::Error => (format!("✗ {}", notice.text), theme.danger),
    }));
    if !app.screens.is_empty() {
        return messages;
    }
    if let Some(doing) = app.task() {
        let done = app.jobs.step(Lane::Task).map(header::percent).unwrap_or_default();
        let key = app.keymap.label(Command::Clear);
        messages.push((format!("{doing}… {done} ({key} stops)"), theme.warning));
    }
    let notes = app.list.totals.iter().flat_map(|totals| totals.notes.first().cloned());
    // An empty list shows the notes itself.
    let notes = notes.filter(|_| !app.list.hits.is_empty()).chain(header::partial_index(app));
    messages.extend(notes.map(|note| (text::excerpt(&note, width), theme.warning)));

    let mut warnings = app.unread.iter().chain(&app.plan.error).chain(&app.warnings);
    if let Some(first) = warnings.next() {
        let key = app.keymap.label(Command::Messages);
        let more = match warnings.count() {
            0 => format!(" ({key} to read)"),
            others => format!(" ({key} to read all {})", others + 1),
        };
        let first = text::excerpt(&format!("Warning: {first}"), width.saturating_sub(more.len()));
        messages.push((first + &more, theme.warning));
    }
    messages
}

fn hint_line(app: &App, width: usize) -> Rich {
    let theme = &app.theme;
    let mut hints = hints(app, width);
    hints.retain(|&(command, ..)| !working_key(app, command).is_empty());
    // On a group's row, the staging keys say how much they would take.
    let group = app.current_group().filter(|_| app.scope() == Scope::List && app.marks.is_empty());
    let all = group.map(|group| format!(" all {}", group.members.len())).unwrap_or_default();
    loop {
        let mut line = Rich::new(" ", theme.plain);
        for &(command, words, _) in &hints {
            line.push(&working_key(app, command), theme.accent.patch(theme.strong));
            let stages = matches!(command, Command::Archive | Command::Delete | Command::Unstage);
            line.push(&format!(" {words}{}  ", if stages { &all } else { "" }), theme.plain);
        }
        let least = (0..hints.len()).filter(|&at| hints[at].2 > 0).max_by_key(|&at| hints[at].2);
        match least {
            Some(least) if line.width() > width + 2 => drop(hints.remove(least)),
            _ => return line,
        }
    }
}

/// While typing, a letter is a letter, so the hint gives another of the command's keys.
fn working_key(app: &App, command: Command) -> String {
    let is_typing = app.scope() == Scope::Field;
    let key = app.keymap.keys(command).find(|&key| !(is_typing && Field::takes(key.into())));
    key.map(keys::label).unwrap_or_default()
}

fn hints(app: &App, width: usize) -> Vec<Hint> {
    use Command as C;
    let help = (C::Help, "help", 0);
    let mut hints = match (app.screens.last(), &app.prompt) {
        (Some(Screen::Page(page)), _) if page.scope == Scope::Report => {
            vec![(C::Back, "back", 1), (C::Undo, "undo", 2), (C::Down, "scroll", 3)]
        }
        (Some(Screen::Page(page)), _) if page.copyable.is_some() => {
            vec![(C::Copy, "copy the prompt", 1), (C::Back, "back", 2), (C::Down, "scroll", 3)]
        }
        (Some(Screen::Page(_)), _) => vec![(C::Back, "back", 1), (C::Down, "scroll", 2)],
        (_, Some(Prompt { purpose, .. })) => match purpose {
            Purpose::Search => {
                let mut hints =
                    vec![(C::Accept, "keep", 1), (C::Cancel, "clear", 2), (C::Down, "move", 5)];
                let assistance = &app.assistance;
                hints.extend(assistance.completions.first().map(|_| (C::Complete, "complete", 3)));
                hints.extend(assistance.history.first().map(|_| (C::OlderQuery, "earlier", 4)));
                hints
            }
            Purpose::Palette => {
                vec![(C::Accept, "run", 1), (C::Cancel, "close", 2), (C::Down, "move", 3)]
            }
            Purpose::Find | Purpose::SearchTrash => {
                vec![(C::Accept, "keep", 1), (C::Cancel, "clear", 2)]
            }
            Purpose::Park | Purpose::Fork(_) => {
                vec![(C::Accept, "make it now", 1), (C::Cancel, "cancel", 2)]
            }
            Purpose::Request => {
                vec![(C::Accept, "send to your agent", 1), (C::Cancel, "cancel", 2)]
            }
            _ => vec![(C::Accept, "stage", 1), (C::Cancel, "cancel", 2)],
        },
        (Some(Screen::Menu(menu)), _) if menu.kind == Kind::Log => {
            vec![(C::UndoChosen, "see it, to undo it", 2), (C::Back, "back", 1)]
        }
        (Some(Screen::Menu(_)), _) => vec![
            (C::Restore, "restore", 2),
            (C::Search, "search", 4),
            (C::Review, "review", 3),
            (C::Back, "back", 1),
        ],
        (Some(Screen::Reader(_)), _) => vec![
            (C::Find, "find", 2),
            (C::NextMatch, "next", 3),
            (C::PreviousMatch, "previous", 4),
            (C::ToggleMarkdown, "Markdown on or off", 5),
            (C::ToggleBranches, "branches", 6),
            (C::Back, "back", 1),
        ],
        (Some(Screen::Review(review)), _) if review.is_committing() => vec![(C::Back, "stop", 1)],
        (Some(Screen::Review(review)), _) => {
            let is_ready = review.offer().is_some_and(|offer| offer.ready.is_some());
            let mut hints = Vec::new();
            match review.subject {
                Subject::Plan => hints.extend(is_ready.then_some((C::Commit, "commit", 1))),
                Subject::Undo { older, newer } => {
                    hints.extend(is_ready.then_some((C::Commit, "undo", 1)));
                    hints.extend(older.map(|_| (C::Older, "older", 3)));
                    hints.extend(newer.map(|_| (C::Newer, "newer", 4)));
                }
            }
            hints.extend([(C::Back, "back", 2), (C::Down, "scroll", 5)]);
            hints
        }
        (None, None) => return pane_hints(app, help, width < PREVIEW_BESIDE.into()),
    };
    hints.push(help);
    hints
}

fn pane_hints(app: &App, help: Hint, is_narrow: bool) -> Vec<Hint> {
    use Command as C;
    let has_plan = !app.plan.rows.is_empty();
    let words = if is_narrow { "review" } else { "review and commit" };
    let next_step = if has_plan { (C::Review, words, 1) } else { (C::Tidy, "clean up", 7) };
    let read = (C::Read, "read", if is_narrow { 6 } else { 10 });
    let stage = [(C::Rename, "rename", 6), (C::Archive, "archive", 4), (C::Delete, "delete", 5)];
    let mut hints = match app.focus {
        Pane::Plan => {
            let change = app.plan.current().map(|row| &row.change);
            let mut hints = vec![(C::Unstage, "unstage", 2)];
            hints.extend(
                change
                    .and_then(|it| it.reason.as_ref())
                    .map(|_| (C::UnstageReason, "all like it", 6)),
            );
            hints.extend(
                change.filter(|it| it.action == Action::Delete).map(|_| (C::Archive, "archive", 5)),
            );
            hints.extend(app.compared.as_ref().map(|_| (C::Swap, "swap", 3)));
            hints.push(match app.current_group() {
                Some(_) => (C::Expand, "runs", 3),
                None => (C::Read, if app.compared.is_some() { "compare" } else { "read" }, 6),
            });
            hints.push((C::NextPane, "list", 4));
            hints
        }
        Pane::Preview => {
            vec![(C::Read, "read", 2), (C::Resume, "resume", 4), (C::NextPane, "next pane", 3)]
        }
        Pane::List if app.marks.is_empty() && app.current_group().is_some() => {
            [&[(C::Search, "search", 6), (C::Expand, "runs", 2)], &stage[1..]].concat()
        }
        Pane::List if app.marks.is_empty() => {
            let find = [(C::Search, "search", 2), (C::Resume, "resume", 3), read];
            [&find[..], &[(C::Mark, "mark", 11)], &stage].concat()
        }
        Pane::List => [&stage[..], &[(C::Tag, "tag", 10), (C::Clear, "unmark", 2)]].concat(),
    };
    hints.extend((has_plan && app.focus == Pane::List).then_some((C::Unstage, "unstage", 7)));
    hints.extend([
        next_step,
        (C::Undo, "undo", 9),
        (C::Palette, "more", 7),
        help,
        (C::Quit, "quit", 7),
    ]);
    hints
}
