//! The plan pane: the changes that wait to be committed.

use super::{Border, Canvas, cursor_style};
use crate::session::text;
use crate::tui::app::{App, Line, Pane, job_name};
use crate::tui::layout::Rich;

/// The cursor and the longest verb.
const LEAD: usize = 12;

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let (plan, theme, has_focus) = (&mut app.plan, &app.theme, app.focus == Pane::Plan);
    let (title, lines) = (format!("Plan · {}", plan.tally), &plan.groups.lines);
    let note = match lines.len().saturating_sub(app.areas.plan.height.saturating_sub(2).into()) {
        0 => String::new(),
        _ if has_focus => format!("{} of {}", plan.cursor.index + 1, lines.len()),
        unseen => format!("{unseen} more"),
    };
    let area =
        canvas.border(app.areas.plan, Border { title: &title, note: &note, has_focus }, theme);

    let shown = plan.cursor.arrange(area, lines.len(), |_| 1);
    let room = usize::from(area.width).saturating_sub(LEAD);
    let label = |line: &Line| {
        let staged = &plan.rows[line.first()];
        let profile = app.about.other_profile(&staged.change.key);
        let profile = profile.map(|name| format!("[{name}] ")).unwrap_or_default();
        match line {
            Line::Single(_) => format!("{profile}{}", staged.label()),
            Line::Member(_) => format!("│ {profile}{}", staged.label()),
            Line::Group(it) => format!("{} {profile}{}", it.heading(), job_name(staged.label())),
        }
    };
    let labels = shown.iter().map(|&(index, _)| text::excerpt(&label(&lines[index]), room / 2));
    let label_width = labels.map(|label| text::width(&label)).max().unwrap_or_default();
    for (index, place) in shown {
        let (line, is_current) = (&lines[index], has_focus && index == plan.cursor.index);
        let change = &plan.rows[line.first()].change;
        let mut row = Rich::new(if is_current { "▸" } else { " " }, theme.accent);
        row.push(if app.marks.contains(&change.key) { "●" } else { " " }, theme.accent);
        row.push(&format!("{:10}", change.action.name()), theme.action(&change.action));
        let notes = [(change.action.argument(), theme.strong), (plan.motive(line), theme.dim)];
        let has_notes = notes.iter().any(|(note, _)| note.is_some());
        row.push(
            &text::cell(&label(line), if has_notes { label_width } else { room }),
            if line.group().is_some() { theme.strong } else { theme.plain },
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
