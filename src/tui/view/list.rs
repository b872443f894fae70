//! The list of sessions.

use std::mem;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Border, Canvas, cursor_style, header, take_top};
use crate::library::columns::Figure;
use crate::library::{Hit, Match, Sort};
use crate::session::{Action, Liveness, Session, Time, format, text};
use crate::tui::app::{App, Line, Pane, job_name};
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

/// The cursor, the mark, the staged changes and a space.
const GUTTER: usize = 5;
/// A column is left out rather than leave the title less than this.
const TITLE_WIDTH: usize = 28;
/// The project's column is widened only if the title keeps this much.
const ROOMY_TITLE_WIDTH: usize = 36;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Agent,
    Where { width: usize },
    Figure(Figure),
}

impl Column {
    const NARROW_WHERE: Self = Self::Where { width: 12 };

    /// Those that fit, in the order shown.
    fn fitting(app: &App, width: usize) -> Vec<Self> {
        let [amount, time] = Figure::shown(app.list.sort).map(Self::Figure);
        let mut columns = vec![Self::Agent, Self::NARROW_WHERE, amount, time];
        columns.retain(|&column| column != Self::Agent || app.about.has_several_agents);
        let extra = title_width(&columns, width).saturating_sub(ROOMY_TITLE_WIDTH).min(10);
        let messages = (app.list.sort != Sort::Messages).then_some(Self::Figure(Figure::Messages));
        for spare in [Self::NARROW_WHERE].into_iter().chain(messages) {
            if title_width(&columns, width) < TITLE_WIDTH {
                columns.retain(|&column| column != spare);
            }
        }
        for column in &mut columns {
            if let Self::Where { width } = column {
                *width += extra;
            }
        }
        columns
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Agent => "Agent",
            Self::Where { .. } => "Where",
            Self::Figure(figure) => figure.heading(),
        }
    }

    fn width(self) -> usize {
        match self {
            Self::Where { width } => width,
            Self::Agent | Self::Figure(Figure::Size) => 8,
            Self::Figure(Figure::Messages) => 5,
            Self::Figure(Figure::Active) => 6,
            Self::Figure(Figure::Cost | Figure::Started) => 7,
        }
    }

    fn value(self, session: &Session, now: Time) -> String {
        match self {
            Self::Agent => session.key.store.agent().to_owned(),
            Self::Where { width } => text::clip_path(session.whereabouts(), width),
            Self::Figure(figure) => figure.of(session, now).unwrap_or_default(),
        }
    }

    fn cell(self, value: &str) -> String {
        let width = self.width();
        match self {
            Self::Agent | Self::Where { .. } => format!(" {}", text::cell(value, width)),
            Self::Figure(_) => format!(" {:>width$}", text::clip(value, width)),
        }
    }
}

fn title_width(columns: &[Column], width: usize) -> usize {
    width.saturating_sub(GUTTER + columns.iter().map(|column| column.width() + 1).sum::<usize>())
}

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let (theme, has_focus) = (app.theme, app.focus == Pane::List);
    let order = (app.list.sort != Sort::default()).then(|| format!("by {}", app.list.sort.name()));
    let title: Vec<String> =
        [Some("Sessions".to_owned()), app.marks.count(), order].into_iter().flatten().collect();
    let title = title.join(" · ");
    let note = header::out_of_view(app).filter(|_| app.areas.search.width < header::ROOMY);
    let border = Border { title: &title, note: &note.unwrap_or_default(), has_focus };
    let mut area = canvas.border(app.areas.list, border, &theme);
    if app.list.hits.is_empty() {
        return canvas.paragraph(&mut area, &why_empty(app), u16::MAX);
    }

    let (width, now) = (usize::from(area.width), app.jobs.library.now());
    let columns = Column::fitting(app, width);
    let title_width = title_width(&columns, width);
    let mut headings = format!("{:GUTTER$}{}", "", text::cell("Title", title_width));
    headings.extend(columns.iter().map(|column| column.cell(column.heading())));
    canvas.line(take_top(&mut area, 1), &Rich::new(&headings, theme.dim));

    let mut cursor = mem::take(&mut app.list.cursor);
    let (hits, lines) = (&app.list.hits, &app.list.groups.lines);
    let height_of = |at: usize| 1 + u16::from(app.has_snippet_row(&hits[lines[at].first()]));
    for (index, mut place) in cursor.arrange(area, lines.len(), height_of) {
        let (line, is_current) = (&lines[index], index == cursor.index);
        let hit = &hits[line.first()];
        let mut row = gutter(app, line, is_current);
        row.append(&match line {
            Line::Single(_) => title_cell(app, hit, title_width, now),
            Line::Member(_) => {
                let mut cell = Rich::new("│ ", theme.dim);
                cell.append(&title_cell(app, hit, title_width.saturating_sub(2), now));
                cell
            }
            Line::Group(group) => {
                let heading = format!("{} {}", group.heading(), job_name(hit.session.label()));
                Rich::new(&text::cell(&heading, title_width), theme.strong)
            }
        });
        for &column in &columns {
            let value = match (column, line.group()) {
                (Column::Figure(figure), Some(_)) if figure.is_amount() => String::new(),
                _ => column.value(&hit.session, now),
            };
            row.push(&column.cell(&value), theme.dim);
        }
        let first = take_top(&mut place, 1);
        canvas.line(first, &highlighted(app, row, GUTTER..GUTTER + title_width));
        if is_current {
            canvas.style(first, cursor_style(has_focus, &theme));
        }
        draw_snippet(app, &hit.session, place, canvas);
    }
    app.list.cursor = cursor;
}

/// Highlights the query's words within the given columns of a row.
fn highlighted(app: &App, row: Rich, columns: std::ops::Range<usize>) -> Rich {
    let find = |row: &str| {
        let mut found = app.list.query.highlights(row);
        found.retain(|range| columns.contains(&text::width(&row[..range.start])));
        found
    };
    row.highlight(find, app.theme.matched)
}

fn draw_snippet(app: &App, session: &Session, area: Rect, canvas: &mut Canvas) {
    let (Some(snippet), width) = (app.list.snippet(session), usize::from(area.width)) else {
        return;
    };
    let room = width.saturating_sub(GUTTER + 1);
    // The match is brought into view, with a little of what leads up to it.
    let found = app.list.query.highlights(snippet).first().cloned().unwrap_or_default();
    let snippet = match text::width(&snippet[..found.end]) < room {
        true => snippet.to_owned(),
        false => format!(
            "…{}",
            &snippet[snippet.ceil_char_boundary(found.start.saturating_sub(room / 3))..]
        ),
    };
    let row =
        Rich::new(&format!("{:GUTTER$} {}", "", text::excerpt(&snippet, room)), app.theme.dim);
    canvas.line(area, &highlighted(app, row, 0..width));
}

/// A group shows a mark or a letter if all its runs have it, and a hollow mark or `~` if some do.
fn gutter(app: &App, line: &Line, is_current: bool) -> Rich {
    let theme = &app.theme;
    let keys = || line.members().iter().map(|&at| &app.list.hits[at].session.key);
    let mut gutter = Rich::new(if is_current { "▸" } else { " " }, theme.accent);
    let mark = match keys().filter(|key| app.marks.contains(key)).count() {
        0 => " ",
        marked if marked == line.members().len() => "●",
        _ => "○",
    };
    gutter.push(mark, theme.accent);
    let staged = keys().find(|key| app.plan.actions_on(key).next().is_some());
    let actions = || staged.into_iter().flat_map(|key| app.plan.actions_on(key));
    for action in actions().take(2) {
        gutter.push(letter(action), theme.action(action).patch(theme.strong));
        if !keys().all(|key| app.plan.actions_on(key).eq(actions())) {
            gutter.push("~", theme.action(action));
            break;
        }
    }
    let padding = " ".repeat(GUTTER - gutter.width());
    gutter.and(&padding, theme.plain)
}

fn letter(action: &Action) -> &'static str {
    match action {
        Action::Rename { .. } => "R",
        Action::Archive => "A",
        Action::Unarchive => "a",
        Action::Delete => "D",
        Action::Restore { .. } => "d",
        Action::Pin => "P",
        Action::Unpin => "p",
        Action::Tag { .. } => "T",
        Action::Untag { .. } => "t",
        Action::Park { .. } | Action::Fork { .. } => "+",
        Action::Unknown { .. } => "?",
    }
}

/// Exactly `width` wide: the title, then as many badges as half the room holds.
fn title_cell(app: &App, Hit { session, matched, .. }: &Hit, width: usize, now: Time) -> Rich {
    let theme = &app.theme;
    let label = text::excerpt(session.label(), width);
    let room = (width / 2).max(width.saturating_sub(text::width(&label)));
    let fuzzy = matched.and_then(Match::how).map(|how| (format!("[{}]", how.badge()), theme.dim));
    let mut shown = Rich::default();
    for (badge, style) in fuzzy.into_iter().chain(badges(app, session, now)) {
        let left = room.saturating_sub(shown.width() + 1);
        if left > 0 {
            shown.push(&format!(" {}", text::clip(&badge, left)), style);
        }
    }
    let label = text::clip(&label, width.saturating_sub(shown.width()));
    let mut cell = Rich::new(&label, if session.title.is_some() { theme.plain } else { theme.dim });
    cell.append(&shown);
    let padding = " ".repeat(width.saturating_sub(cell.width()));
    cell.and(&padding, theme.plain)
}

/// The session's states and tags, in words.
pub fn badges(app: &App, session: &Session, now: Time) -> Vec<(String, Style)> {
    let theme = &app.theme;
    let liveness = session.liveness(now);
    let foreign = app.about.other_profile(&session.key);
    let expires = format!("expires {}", format::age(now, session.expires_at.unwrap_or(now)));
    let states = [
        (app.about.own_session.as_ref() == Some(&session.key), "this pane", theme.accent),
        (matches!(liveness, Liveness::Firm(_)), "live", theme.good),
        (matches!(liveness, Liveness::Guess(_)), "live?", theme.good),
        (session.is_expiring(now), expires.as_str(), theme.danger),
        (session.pinned, "pinned", theme.accent),
        (session.archived, "archived", theme.warning),
        (session.hidden, "hidden", theme.dim),
        (session.is_parked(), "parked", theme.dim),
        (foreign.is_some(), foreign.unwrap_or_default(), theme.warning),
    ];
    let states = states.into_iter().filter(|(holds, ..)| *holds);
    let states = states.map(|(_, name, style)| (format!("[{}]", text::excerpt(name, 20)), style));
    let tags =
        session.tags.iter().map(|tag| (format!("#{}", text::excerpt(tag, 30)), theme.accent));
    states.chain(tags).collect()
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
        _ if header::partial_index(app).is_some() => Rich::new("No matches so far.", theme.strong),
        _ => Rich::new("No matches.", theme.strong),
    };
    let out = &totals.out_of_view;
    let [key, trash] = [Command::Clear, Command::Trash].map(|it| app.keymap.label(it));
    let advice = [
        (
            out.archived + out.hidden > 0,
            "Add is:any to see archived and hidden sessions.".to_owned(),
        ),
        (out.other_profiles > 0, "Add profile:* to see other profiles.".to_owned()),
        (out.trash > 0, format!("Press {trash} to see the matches in the trash.")),
        (!list.text.is_empty(), format!("Press {key} to clear the search.")),
    ];
    let advice = advice.into_iter().filter(|(applies, _)| *applies).map(|(_, advice)| advice);
    for line in totals.notes.iter().cloned().chain(advice) {
        why.push(&format!("\n{line}"), theme.plain);
    }
    why
}
