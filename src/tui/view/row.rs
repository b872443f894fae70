//! One row of the list: its signs, its label and its columns.

use std::collections::BTreeSet;
use std::ops::Range;

use super::columns::Column;
use crate::library::Match;
use crate::session::{Action, Session, Time, text};
use crate::tui::app::{App, Badge, Line, job_name};
use crate::tui::layout::Rich;

/// The mark, three signs and a space. Staged changes take the signs' places before states do.
pub const GUTTER: usize = 5;
/// Deeper forks are indented no further.
const DEEPEST: usize = 4;

pub struct Rows<'a> {
    app: &'a App,
    now: Time,
    pub columns: Vec<Column>,
    pub label_width: usize,
    /// The states whose signs have been drawn, for the legend.
    pub badges: BTreeSet<Badge>,
}

impl<'a> Rows<'a> {
    pub fn new(app: &'a App, width: usize, now: Time) -> Self {
        let (columns, label_width) = Column::fitting(app, width.saturating_sub(GUTTER));
        Self { app, now, columns, label_width, badges: BTreeSet::new() }
    }

    pub fn row(&mut self, line: &Line) -> Rich {
        let (app, session) = (self.app, &self.app.list.hits[line.first()].session);
        let mut row = self.gutter(line);
        row.append(&self.label(line, session));
        for column in &self.columns {
            row.append(&column.cell(session, line.group().is_some(), self.now, &app.theme));
        }
        highlighted(app, row, GUTTER..GUTTER + self.label_width)
    }

    /// A group shows a mark or a letter if all its runs have it, and a hollow mark or `~` if some do.
    fn gutter(&mut self, line: &Line) -> Rich {
        let (app, theme) = (self.app, &self.app.theme);
        let keys = || line.members().iter().map(|&at| &app.list.hits[at].session.key);
        let mark = match keys().filter(|key| app.marks.contains(key)).count() {
            0 => " ",
            marked if marked == line.members().len() => "●",
            _ => "○",
        };
        let mut gutter = Rich::new(mark, theme.accent);
        let staged = keys().find(|key| app.plan.actions_on(key).next().is_some());
        let actions = || staged.into_iter().flat_map(|key| app.plan.actions_on(key));
        for action in actions().take(2) {
            let is_of_all = keys().all(|key| app.plan.actions_on(key).eq(actions()));
            gutter.push(letter(action), theme.action(action).patch(theme.strong));
            if !is_of_all {
                gutter.push("~", theme.action(action));
                break;
            }
        }

        let hit = &app.list.hits[line.first()];
        let loose = hit.matched.and_then(Match::how).map(|how| Badge::Loose(how.badge()));
        let own = line.group().is_none().then(|| app.badges(&hit.session, self.now));
        let room = (GUTTER - 1).saturating_sub(gutter.width());
        let badges: Vec<_> =
            loose.into_iter().chain(own.into_iter().flatten()).take(room).collect();
        gutter.push(&" ".repeat(room - badges.len()), theme.plain);
        badges.iter().rev().for_each(|badge| gutter.push(badge.sign(), badge.style(theme)));
        self.badges.extend(badges);
        gutter.and(" ", theme.plain)
    }

    /// The pane of a live session, and what its agent is doing, as far as half the column holds them.
    /// For one that only the vault has, its machine.
    fn whereabouts(&self, session: &Session) -> Rich {
        let (theme, mut all) = (&self.app.theme, Rich::default());
        if let Some(vaulted) = &session.vaulted {
            let machine = text::excerpt(&vaulted.machine, self.label_width / 3);
            return all.and(&format!(" ⌂{machine}"), theme.dim);
        }
        let Some(open_in) = &session.open_in else { return all };
        let pane = open_in.pane.as_ref().map(|pane| (text::excerpt(&pane.name, 20), theme.good));
        let activity = open_in.activity.map(|it| (it.name().into(), theme.activity(it)));
        for (words, style) in pane.into_iter().chain(activity) {
            if (all.width() + text::width(&words)) * 2 < self.label_width {
                all.push(&format!(" {words}"), style);
            }
        }
        all
    }

    /// Exactly as wide as its column. Tags get what the label leaves.
    fn label(&self, line: &Line, session: &Session) -> Rich {
        let (app, theme, width) = (self.app, &self.app.theme, self.label_width);
        let depth = app.list.nestings.get(line.first()).map_or(0, |it| it.depth.min(DEEPEST));
        let lead = match line {
            Line::Group(group) => {
                let heading = format!("{} {}", group.heading(), job_name(session.label()));
                return Rich::new(&text::cell(&heading, width), theme.strong);
            }
            Line::Member(_) => "│ ".to_owned(),
            Line::Single(_) if depth > 0 => format!("{}└ ", "  ".repeat(depth - 1)),
            Line::Single(_) => String::new(),
        };
        let mut cell = Rich::new(&text::clip(&lead, width), theme.dim);
        let whereabouts = self.whereabouts(session);
        let room = width.saturating_sub(cell.width() + whereabouts.width());
        cell.push(&text::excerpt(session.label(), room), theme.plain);
        cell.append(&whereabouts);
        let profile = app.about.other_profile(&session.key).map(|it| ('@', it, theme.warning));
        let tags = session.tags.iter().map(|tag| ('#', tag.as_str(), theme.accent));
        for (sign, name, style) in profile.into_iter().chain(tags) {
            if let Some(room @ 2..) = width.checked_sub(cell.width() + 2) {
                cell.push(&format!(" {sign}{}", text::excerpt(name, room)), style);
            }
        }
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        cell.and(&padding, theme.plain)
    }
}

/// The second line of a row, which shows its match where no preview does.
pub fn snippet(app: &App, session: &Session, width: usize) -> Rich {
    let Some(snippet) = app.list.snippet(session) else { return Rich::default() };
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
    highlighted(app, row, 0..width)
}

/// Highlights the query's words within the given columns of a row.
fn highlighted(app: &App, row: Rich, columns: Range<usize>) -> Rich {
    let find = |row: &str| {
        let mut found = app.list.query.highlights(row);
        found.retain(|range| columns.contains(&text::width(&row[..range.start])));
        found
    };
    row.highlight(find, app.theme.matched)
}

fn letter(action: &Action) -> &'static str {
    match action {
        Action::Rename { .. } => "R",
        Action::Archive => "A",
        Action::Unarchive => "a",
        Action::Delete => "D",
        Action::Restore { .. } => "d",
        Action::Offload => "O",
        Action::Move { .. } => "M",
        Action::Redact { .. } | Action::Unredact { .. } => "S",
        Action::Pin => "P",
        Action::Unpin => "p",
        Action::Tag { .. } => "T",
        Action::Untag { .. } => "t",
        Action::Park { .. } | Action::Fork { .. } | Action::Carry { .. } => "+",
        Action::Unknown { .. } => "?",
    }
}
