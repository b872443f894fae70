//! The pane that lists the sessions.

use std::collections::BTreeSet;
use std::mem;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::row::{self, GUTTER, Rows};
use super::sections::Section;
use super::{Border, Canvas, Corner, TRIM, cursor_style, empty_plan, take_top};
use crate::library::Sort;
use crate::session::{format, text};
use crate::tui::app::{App, Arrangement, Badge, Pane, Picking};
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

/// Headings stand a little to the left of the labels.
const HEADING_INDENT: usize = 1;

pub fn title(app: &App) -> String {
    let listed = || format::count(app.list.hits.len(), "session");
    let name = match &app.picking {
        Some(_) if app.list.totals.is_none() => "Sessions".to_owned(),
        Some(Picking::OneOf { about, .. }) => format!("{} {about}", listed()),
        Some(Picking::Several { .. }) => listed(),
        None => "Sessions".to_owned(),
    };
    let order = (app.list.sort != Sort::default()).then(|| format!("by {}", app.list.sort.name()));
    let arrangement = match app.list.arrangement {
        Arrangement::Flat => None,
        Arrangement::Families => Some("forks under parents".to_owned()),
        Arrangement::Projects => Some("by project".to_owned()),
    };
    let parts = [Some(name), app.marks.count(), arrangement, order];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let (frame, title) = (app.areas.list, title(app));
    let has_focus = app.focus == Pane::List && !app.is_searching();
    let mut area = canvas.border(frame, Border { title: &title, note: "", has_focus }, &app.theme);
    if app.list.hits.is_empty() {
        return canvas.paragraph(&mut area, &why_empty(app), u16::MAX);
    }
    let room = usize::from(frame.width).saturating_sub(TRIM);
    if !app.areas.is_short {
        canvas.label(
            frame,
            Corner::TopRight,
            &views(app, room.saturating_sub(text::width(&title))),
        );
    }
    let badges = draw_rows(app, area, canvas);
    let taken = if app.areas.is_short { empty_plan::words(app).width() } else { 0 };
    canvas.label(frame, Corner::BottomRight, &legend(app, &badges, room.saturating_sub(taken)));
}

/// Gives the states whose signs were drawn.
fn draw_rows(app: &mut App, mut area: Rect, canvas: &mut Canvas) -> BTreeSet<Badge> {
    let mut cursor = mem::take(&mut app.list.cursor);
    let (theme, width, now) = (&app.theme, usize::from(area.width), app.jobs.library.now());
    let (hits, lines) = (&app.list.hits, &app.list.groups.lines);
    let mut rows = Rows::new(app, width, now);

    // A short window has no room for headings, unless they were asked for.
    let is_asked = app.list.arrangement == Arrangement::Projects;
    let has_headings = area.height > 2 && (is_asked || !app.areas.is_short);
    let today = now.local().date_naive();
    let opened = |line| has_headings.then(|| Section::opened_by(app, line, today)).flatten();
    let heading = |section: Option<Section>, width: usize| {
        let mut heading = Rich::new(&" ".repeat(HEADING_INDENT), theme.plain);
        let room = width.saturating_sub(HEADING_INDENT);
        section.inspect(|section| heading.append(&section.heading(app, today, room)));
        heading
    };
    let top = take_top(&mut area, has_headings.into());
    let height_of = |at: usize| {
        1 + u16::from(opened(at).is_some())
            + u16::from(app.has_snippet_row(&hits[lines[at].first()]))
    };
    for (index, mut place) in cursor.arrange(area, lines.len(), height_of) {
        if let Some(section) = opened(index) {
            // A heading with no room for a row below it is left out.
            if place.height < 2 {
                continue;
            }
            canvas.line(take_top(&mut place, 1), &heading(Some(section), width));
        }
        let first = take_top(&mut place, 1);
        canvas.line(first, &rows.row(&lines[index]));
        if index == cursor.index && !first.is_empty() {
            // The cursor stands in the border's padding.
            let bar = Rect { x: first.x - 1, width: first.width + 2, ..first };
            canvas.line(bar, &Rich::new("▸", theme.accent));
            canvas.style(bar, cursor_style(app.focus == Pane::List, theme));
        }
        canvas.line(place, &row::snippet(app, &hits[lines[index].first()].session, width));
    }

    // The top line names the columns, and keeps the heading that has scrolled away.
    let first = cursor.visible().start;
    let above = Section::of(app, first - usize::from(opened(first).is_some()), today);
    let mut names = match above {
        None => Rich::new(&format!("{:GUTTER$}Title", ""), theme.dim),
        above => heading(above, GUTTER + rows.label_width),
    };
    names.push(&" ".repeat((GUTTER + rows.label_width).saturating_sub(names.width())), theme.dim);
    rows.columns.iter().for_each(|column| names.push(&column.heading(), theme.dim));
    canvas.line(top, &names);
    let badges = rows.badges;
    app.list.cursor = cursor;
    badges
}

/// The keys that change how the sessions are listed, as many as fit.
fn views(app: &App, room: usize) -> Rich {
    let agents = app.agents.are_several().then_some((Command::NextAgent, "agent"));
    let others =
        [(Command::Sort, "sort"), (Command::ByProject, "projects"), (Command::Families, "forks")];
    let hints = agents.into_iter().chain(others).filter_map(|(command, words)| {
        let key = Some(app.working_key(command)).filter(|key| !key.is_empty())?;
        Some(Rich::new(&key, app.theme.accent).and(&format!(" {words}"), app.theme.dim))
    });
    fitting(hints, room)
}

/// What the signs in view mean.
fn legend(app: &App, badges: &BTreeSet<Badge>, room: usize) -> Rich {
    let entry = |badge: &Badge| {
        let sign = Rich::new(badge.sign(), badge.style(&app.theme));
        sign.and(&format!(" {}", badge.name()), app.theme.dim)
    };
    fitting(badges.iter().map(entry), room)
}

fn fitting(parts: impl Iterator<Item = Rich>, room: usize) -> Rich {
    let mut line = Rich::default();
    for part in parts {
        let gap = if line.width() > 0 { "  " } else { "" };
        if line.width() + gap.len() + part.width() > room {
            break;
        }
        line.push(gap, Style::new());
        line.append(&part);
    }
    line
}

fn why_empty(app: &App) -> Rich {
    let (list, theme) = (&app.list, &app.theme);
    if let Some(error) = &list.error {
        if app.is_within_filter() {
            let key = app.keymap.label(Command::Complete);
            return Rich::new(
                &format!("Finish the filter, or press {key} to complete it."),
                theme.dim,
            );
        }
        let message = Rich::new("Cannot search: ", theme.danger.patch(theme.strong));
        let hint = error.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
        return message.and(&error.message, theme.danger).and(&hint, theme.plain);
    }
    let Some(totals) = list.totals.as_ref().filter(|_| app.about.is_checked) else {
        return Rich::new("Reading the library…", theme.dim);
    };
    let mut why = match &app.warnings[..] {
        [warning, ..] if totals.in_scope == 0 => {
            return Rich::new("No sessions could be read.\n", theme.strong)
                .and(warning, theme.danger);
        }
        _ if list.text.trim().is_empty() => Rich::new("No sessions here yet.", theme.strong).and(
            "\nThey appear as you talk to your agent. `librarian doctor` shows where it looked.",
            theme.plain,
        ),
        _ if partial_index(app).is_some() => Rich::new("No matches so far.", theme.strong),
        _ => Rich::new("No matches.", theme.strong),
    };
    let out = &totals.out_of_view;
    let [key, trash] = [Command::Clear, Command::Trash].map(|it| app.keymap.label(it));
    let has_keys = app.picking.is_none();
    let advice = [
        (
            out.archived + out.hidden > 0,
            "Add is:any to see archived and hidden sessions.".to_owned(),
        ),
        (out.other_profiles > 0, "Add profile:* to see other profiles.".to_owned()),
        (out.trash > 0 && has_keys, format!("Press {trash} to see the matches in the trash.")),
        (!list.text.is_empty() && has_keys, format!("Press {key} to clear the search.")),
    ];
    let advice = advice.into_iter().filter(|(applies, _)| *applies).map(|(_, advice)| advice);
    for line in totals.notes.iter().cloned().chain(advice) {
        why.push(&format!("\n{line}"), theme.plain);
    }
    why
}

/// Says that a search for words has not seen every transcript yet.
pub fn partial_index(app: &App) -> Option<String> {
    let unindexed = app.list.totals.as_ref()?.unindexed;
    (unindexed > 0 && app.list.query.has_words()).then(|| {
        format!("Partial results: {} still to be indexed", format::count(unindexed, "transcript"))
    })
}
