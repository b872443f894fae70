//! The bottom lines: messages, the question being asked, and the keys that matter now.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::{Canvas, PREVIEW_BESIDE, SHORT, header, height, list, take_bottom};
use crate::session::{Action, Session, text};
use crate::tui::app::{App, Kind, Pane, Picking, Prompt, Purpose, Reader, Screen, Subject, Tone};
use crate::tui::jobs::Lane;
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::Rich;

const NOTICE_ROWS: u16 = 3;
/// Below this width the staging keys share one hint.
const TERSE: usize = 90;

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
        let hidden = matches!(prompt.purpose, Purpose::Redact(_)).then(|| prompt.field.hidden());
        canvas.field(take_bottom(area, 1), label, hidden.as_ref().unwrap_or(&prompt.field), theme);
    }
    let width = usize::from(area.width.saturating_sub(2));
    // The row stays when it is empty, so that nothing jumps, unless rows are scarce.
    let keeps_row = app.picking.is_none() && canvas.buffer.area.height >= SHORT;
    let has_completions = keeps_row || !app.assistance.completions.is_empty();
    if app.is_searching() && app.screens.is_empty() && has_completions {
        canvas.line(take_bottom(area, 1), &completions(app, width));
    }
    for (message, style) in messages(app, width) {
        let message = text::excerpt(&message, width * usize::from(NOTICE_ROWS));
        let rows = Rich::new(&message, style).wrap(width);
        let place = take_bottom(area, height(&rows).min(NOTICE_ROWS));
        canvas.rows(place.inner(Margin::new(1, 0)), &rows);
    }
}

/// As many as fit, with the chosen one among them.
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
    if let Some(doing) = app.task() {
        let done = app.jobs.step(Lane::Task).map(header::percent).unwrap_or_default();
        let key = app.keymap.label(Command::Clear);
        messages.push((format!("{doing}… {done} ({key} stops)"), theme.warning));
    }
    if app.is_compacting() {
        messages.push(("Compacting…".into(), theme.warning));
    }
    if !app.screens.is_empty() {
        return messages;
    }
    let notes = app.list.totals.iter().flat_map(|totals| totals.notes.first().cloned());
    // An empty list shows the notes itself.
    let notes = notes.filter(|_| !app.list.hits.is_empty()).chain(list::partial_index(app));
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
    hints.retain(|&(command, ..)| !app.working_key(command).is_empty());
    // On a group's row, the staging keys say how much they would take.
    let group = app.current_group().filter(|_| app.scope() == Scope::List && app.marks.is_empty());
    let all = group.map(|group| format!(" all {}", group.members.len())).unwrap_or_default();
    let is_on_list = app.scope() == Scope::List && app.focus == Pane::List;
    // "r a d stage", where there is no room for "stage: r rename  a archive  d delete".
    let is_terse = width < TERSE && group.is_none();
    loop {
        let mut line = Rich::new(" ", theme.plain);
        let is_staging = |at: usize| {
            let command = hints.get(at).map(|hint| hint.0).filter(|_| is_on_list);
            matches!(command, Some(Command::Rename | Command::Archive | Command::Delete))
        };
        for (at, &(command, words, _)) in hints.iter().enumerate() {
            if is_staging(at) && width >= TERSE && !is_staging(at.wrapping_sub(1)) {
                line.push("stage: ", theme.dim);
            }
            line.push(&app.working_key(command), theme.key);
            if is_staging(at) && is_terse {
                line.push(if is_staging(at + 1) { " " } else { " stage  " }, theme.plain);
                continue;
            }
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

fn hints(app: &App, width: usize) -> Vec<Hint> {
    use Command as C;
    let help = (C::Help, "help", 0);
    let mut hints = match (app.screens.last(), &app.prompt) {
        (Some(Screen::Page(page)), _) if page.scope == Scope::Report => {
            vec![(C::Back, "back", 1), (C::Undo, "undo", 2), (C::Down, "scroll", 3)]
        }
        (Some(Screen::Page(page)), _) if page.scope == Scope::Compact => {
            match app.is_compacting() {
                true => vec![(C::Back, "stop", 1)],
                false => {
                    vec![(C::Commit, "compact", 1), (C::Back, "back", 2), (C::Down, "scroll", 3)]
                }
            }
        }
        (Some(Screen::Page(page)), _) if page.copyable.is_some() => {
            let start = (C::StartAgent, "start an agent", 2);
            vec![
                (C::Copy, "copy the prompt", 1),
                start,
                (C::Back, "back", 2),
                (C::Down, "scroll", 3),
            ]
        }
        (Some(Screen::Page(_)), _) => vec![(C::Back, "back", 1), (C::Down, "scroll", 2)],
        _ if app.picking.is_some() => {
            let mut hints = match app.picking {
                Some(Picking::OneOf { .. }) => vec![(C::Accept, "resume", 1)],
                _ => vec![(C::Accept, "choose", 1), (C::Complete, "mark", 3)],
            };
            hints.extend([(C::Down, "move", 4), (C::Cancel, "leave", 2)]);
            hints
        }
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
            Purpose::Find | Purpose::SearchTrash | Purpose::FilterPlan | Purpose::FilterReview => {
                vec![(C::Accept, "keep", 1), (C::Cancel, "clear", 2)]
            }
            Purpose::Export(_) => vec![(C::Accept, "export", 1), (C::Cancel, "cancel", 2)],
            Purpose::Park | Purpose::Fork(..) => {
                vec![(C::Accept, "make it now", 1), (C::Cancel, "cancel", 2)]
            }
            Purpose::VaultFolder => {
                vec![(C::Accept, "turn it on there", 1), (C::Cancel, "cancel", 2)]
            }
            Purpose::Request => {
                vec![(C::Accept, "send to your agent", 1), (C::Cancel, "cancel", 2)]
            }
            _ => vec![(C::Accept, "stage", 1), (C::Cancel, "cancel", 2)],
        },
        (Some(Screen::Menu(menu)), _) if menu.kind == Kind::Log => {
            vec![(C::UndoChosen, "see it, to undo it", 2), (C::Back, "back", 1)]
        }
        (Some(Screen::Menu(menu)), _) if menu.kind == Kind::Choices => {
            vec![(C::Choose, "choose", 1), (C::Down, "move", 3), (C::Back, "back", 2)]
        }
        (Some(Screen::Menu(_)), _) => vec![
            (C::Restore, "restore", 2),
            (C::Search, "search", 4),
            (C::Review, "review", 3),
            (C::Back, "back", 1),
        ],
        (Some(Screen::Reader(reader)), _) => reader_hints(reader),
        (Some(Screen::Review(review)), _) if review.is_committing() => vec![(C::Back, "stop", 1)],
        (Some(Screen::Review(review)), _) => {
            let is_ready = review.offer().is_some_and(|offer| offer.ready.is_some());
            let mut hints = Vec::new();
            match review.subject {
                Subject::Plan => {
                    hints.extend(is_ready.then_some((C::Commit, "commit", 1)));
                    let chosen = review.table.chosen().and_then(|(at, _)| review.rows().get(at));
                    let drops = [(C::DropRow, "unstage", 6), (C::DropGroup, "unstage group", 4)];
                    hints.extend(drops.into_iter().filter(|_| chosen.is_some()));
                    let delete = chosen.filter(|row| row.change.action == Action::Delete);
                    hints.extend(delete.map(|_| (C::SoftenGroup, "archive group", 5)));
                }
                Subject::Undo { older, newer } => {
                    hints.extend(is_ready.then_some((C::Commit, "undo", 1)));
                    hints.extend(older.map(|_| (C::Older, "older", 3)));
                    hints.extend(newer.map(|_| (C::Newer, "newer", 4)));
                }
            }
            hints.extend((review.rows().len() > 1).then_some((C::FilterReview, "filter", 3)));
            hints.extend([(C::Back, "back", 2), (C::Down, "move", 7)]);
            hints
        }
        (None, None) => return pane_hints(app, help, width < PREVIEW_BESIDE.into()),
    };
    hints.push(help);
    hints
}

fn reader_hints(reader: &Reader) -> Vec<Hint> {
    use Command as C;
    let transcript = reader.pager.as_ref().map(|pager| &pager.document().passages.transcript);
    let mut hints = vec![(C::Find, "find", 4)];
    hints.extend(reader.sought.as_ref().map(|_| (C::NextMatch, "next", 2)));
    if transcript.is_some_and(|it| !it.tool_calls.is_empty()) {
        let files = (C::Files, "files", 5);
        hints.extend([(C::NextCall, "next call", 3), (C::OpenCall, "open", 3), files]);
    }
    hints.extend([
        (C::NextItem, "step", 6),
        (C::NextPrompt, "next prompt", 7),
        (C::CopyMenu, "copy", 6),
    ]);
    hints.extend(reader.within.is_empty().then_some((C::ForkHere, "fork here", 8)));
    let has_branches = transcript.is_some_and(|it| !it.branches.is_empty());
    hints.extend(has_branches.then_some((C::ToggleBranches, "branches", 6)));
    hints.extend([(C::Palette, "more", 7), (C::Back, "back", 1)]);
    hints
}

fn pane_hints(app: &App, help: Hint, is_narrow: bool) -> Vec<Hint> {
    use Command as C;
    let has_plan = !app.plan.rows.is_empty();
    let words = if is_narrow { "review" } else { "review and commit" };
    let next_step = if has_plan { (C::Review, words, 1) } else { (C::Tidy, "clean up", 7) };
    let has_pane = |session: &Session| session.open_in.as_ref().is_some_and(|it| it.pane.is_some());
    let resume = match app.list.current() {
        Some(session) if has_pane(session) => "go to it",
        Some(session) if session.vaulted.is_some() && !is_narrow => "restore and resume",
        _ => "resume",
    };
    let read = (C::Read, "read", if is_narrow { 6 } else { 10 });
    let stage = [(C::Rename, "rename", 4), (C::Archive, "archive", 3), (C::Delete, "delete", 3)];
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
            hints.extend([(C::EditPlan, "edit", 6), (C::FilterPlan, "filter", 8)]);
            hints.push((C::NextPane, "list", 4));
            hints
        }
        Pane::Preview => {
            vec![(C::Read, "read", 2), (C::Resume, resume, 4), (C::NextPane, "next pane", 3)]
        }
        Pane::List if app.marks.is_empty() && app.current_group().is_some() => {
            [&[(C::Search, "search", 6), (C::Expand, "runs", 2)], &stage[1..]].concat()
        }
        Pane::List if app.marks.is_empty() => {
            let find = [(C::Search, "search", 2), (C::Resume, resume, 5), read];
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
