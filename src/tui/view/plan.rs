//! The plan pane: the changes that wait to be committed.

use super::{Border, Canvas, cursor_style};
use crate::session::text;
use crate::tui::app::{App, Pane};
use crate::tui::layout::{Rich, Sheet};

/// The cursor and the longest verb.
const LEAD: usize = 12;

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let (plan, theme, has_focus) = (&mut app.plan, &app.theme, app.focus == Pane::Plan);
    let title = format!("Plan · {}", plan.tally);
    let note =
        match plan.changes.len().saturating_sub(app.areas.plan.height.saturating_sub(2).into()) {
            0 => String::new(),
            _ if has_focus => format!("{} of {}", plan.cursor.index + 1, plan.changes.len()),
            unseen => format!("{unseen} more"),
        };
    let area =
        canvas.border(app.areas.plan, Border { title: &title, note: &note, has_focus }, theme);

    let shown = plan.cursor.arrange(area, plan.changes.len(), |_| 1);
    let room = usize::from(area.width).saturating_sub(LEAD);
    let labels =
        shown.iter().map(|&(index, _)| text::excerpt(&plan.changes[index].label, room / 2));
    let label_width = labels.map(|label| text::width(&label)).max().unwrap_or_default();
    for (index, place) in shown {
        let (change, is_current) = (&plan.changes[index], has_focus && index == plan.cursor.index);
        let mut row = Rich::new(if is_current { "▸ " } else { "  " }, theme.accent);
        row.push(&format!("{:10}", change.action.name()), theme.action(&change.action));
        let notes = [(change.action.argument(), theme.strong), (Sheet::motive(change), theme.dim)];
        let has_notes = notes.iter().any(|(note, _)| note.is_some());
        row.push(
            &text::cell(&change.label, if has_notes { label_width } else { room }),
            theme.plain,
        );
        for (note, style) in notes {
            let left = usize::from(area.width).saturating_sub(row.width() + 2);
            note.inspect(|note| row.push(&format!("  {}", text::excerpt(note, left)), style));
        }
        canvas.line(place, &row);
        if is_current {
            canvas.style(place, cursor_style(has_focus, theme));
        }
    }
}
