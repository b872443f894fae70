//! Lines of changes under the headings of their groups, for the plan and for a dry run.

use ratatui::layout::Rect;

use super::{Canvas, take_top};
use crate::session::text;
use crate::tui::app::Cursor;
use crate::tui::layout::{ChangeLine, Columns, Rich};
use crate::tui::theme::Theme;

/// The cursor and a mark.
const LEAD: usize = 2;

/// Where headings would only double the lines there are none, and each change gives its whole reason.
pub fn has_headings(changes: usize, groups: usize) -> bool {
    changes >= 4 && changes > groups
}

pub trait Lines {
    fn len(&self) -> usize;
    /// The number of the line's group, if groups have headings.
    fn group(&self, line: usize) -> Option<usize>;
    fn heading(&self, group: usize) -> Rich;
    fn line(&self, line: usize) -> ChangeLine;

    fn is_marked(&self, _line: usize) -> bool {
        false
    }
}

/// The heading of the first line in view stays at the top.
pub fn draw(
    lines: &impl Lines,
    (cursor, has_focus): (&mut Cursor, bool),
    mut area: Rect,
    theme: &Theme,
    canvas: &mut Canvas,
) {
    let has_headings = lines.len() > 0 && lines.group(0).is_some() && area.height > 1;
    let top = take_top(&mut area, has_headings.into());
    let starts_group =
        |line: usize| has_headings && line > 0 && lines.group(line) != lines.group(line - 1);
    let shown = cursor.arrange(area, lines.len(), |line| 1 + u16::from(starts_group(line)));
    let changes: Vec<ChangeLine> = shown.iter().map(|&(line, _)| lines.line(line)).collect();
    let columns = Columns::fitting(&changes, usize::from(area.width).saturating_sub(LEAD));
    let heading = |line: usize| lines.group(line).map(|it| lines.heading(it)).unwrap_or_default();
    // Unless that line has its heading above it already.
    if let Some(&(first, _)) = shown.first().filter(|(it, at)| !starts_group(*it) || at.height < 2)
    {
        canvas.line(top, &heading(first));
    }
    for ((line, mut place), change) in shown.into_iter().zip(&changes) {
        let is_current = has_focus && line == cursor.index;
        if starts_group(line) && (place.height > 1 || !is_current) {
            canvas.line(take_top(&mut place, 1), &heading(line));
        }
        let mut row = Rich::new(if is_current { "▸" } else { " " }, theme.accent);
        row.push(if lines.is_marked(line) { "●" } else { " " }, theme.accent);
        row.append(&columns.line(change, theme));
        canvas.line(place, &row);
        if is_current {
            canvas.style(place, theme.cursor);
        }
    }
}

/// For the border: the filter, and the cursor's place.
pub fn note(filter: &str, cursor: Option<&Cursor>, lines: usize) -> String {
    let place = cursor.filter(|_| lines > 1).map(|it| format!("{} of {lines}", it.index + 1));
    let filter = match (text::excerpt(filter, 20), lines) {
        (none, _) if none.is_empty() => None,
        (filter, 0) => Some(format!("none has \"{filter}\"")),
        (filter, _) => Some(format!("only \"{filter}\"")),
    };
    filter.into_iter().chain(place).collect::<Vec<_>>().join(" · ")
}
