//! A change on one line, as the plan, a dry run and a report show it.

use ratatui::style::Style;

use super::Rich;
use crate::library::{Row, Status};
use crate::session::secrets::hidden;
use crate::session::{Author, Change, Order, text};
use crate::tui::theme::Theme;

const GAP: &str = "  ";
/// With less room than this, the details are left to the chosen row.
const NARROWEST_DETAIL: usize = 10;

pub struct ChangeLine {
    pub label: String,
    pub action: (String, Style),
    /// The most telling first, as the rest may be cut.
    pub details: Vec<(String, Style)>,
}

/// Widths that line several changes up.
pub struct Columns {
    label: usize,
    action: usize,
    detail: usize,
}

impl ChangeLine {
    /// `reason` is what its heading has not said.
    pub fn new(change: &Change, reason: &str, theme: &Theme) -> Self {
        let author = match &change.author {
            Author::Agent(_) => format!("by {}", change.author),
            Author::User | Author::Tidy => String::new(),
        };
        let (argument, reason) = match change.action.new_title() {
            Some(title) if title == change.label => ("as its title".into(), ""),
            _ => (change.action.argument().unwrap_or_default(), reason),
        };
        let mut details =
            vec![(argument, theme.strong), (author, theme.dim), (hidden(reason).into(), theme.dim)];
        details.retain(|(text, _)| !text.is_empty());
        let action = (change.action.name().into(), theme.action(&change.action));
        Self { label: change.shown_label().into(), action, details }
    }

    pub fn of_row(Row { change, status, detail }: &Row, reason: &str, theme: &Theme) -> Self {
        let mut line = Self::new(change, reason, theme);
        let (at, style) = match status {
            Status::Ready | Status::Applied => {
                (usize::from(change.action.argument().is_some()), theme.plain)
            }
            Status::Blocked | Status::Failed | Status::Pending => (0, theme.danger),
        };
        match status {
            Status::Ready => {}
            Status::Applied => line.action = (change.action.past().into(), theme.good),
            _ => line.action = (format!("✗ {}", line.action.0), theme.danger),
        }
        if !detail.is_empty() {
            line.details.insert(at.min(line.details.len()), (detail.clone(), style));
        }
        line
    }

    fn detail_width(&self) -> usize {
        self.details.iter().map(|(it, _)| text::width(&text::excerpt(it, 200)) + GAP.len()).sum()
    }
}

impl Columns {
    /// The labels have at least half of the room, and all that most details do not need.
    pub fn fitting(lines: &[ChangeLine], width: usize) -> Self {
        let widest = |of: &dyn Fn(&ChangeLine) -> usize| lines.iter().map(of).max().unwrap_or(0);
        let action = widest(&|line| text::width(&line.action.0));
        let room = width.saturating_sub(action + GAP.len());
        let share = match room * 45 / 100 {
            half if half < NARROWEST_DETAIL => 0,
            half => {
                let mut widths: Vec<_> = lines.iter().map(ChangeLine::detail_width).collect();
                widths.retain(|&width| width > 0);
                widths.order();
                half.min(widths.get(widths.len() / 2).copied().unwrap_or_default())
            }
        };
        let label = widest(&|line| text::width(&text::excerpt(&line.label, room - share)));
        Self { label, action, detail: room - label }
    }

    pub fn line(&self, line: &ChangeLine, theme: &Theme) -> Rich {
        let (action, style) = &line.action;
        let mut row = Rich::new(&text::cell(&line.label, self.label), theme.plain)
            .and(&format!("{GAP}{}", text::cell(action, self.action)), *style);
        let mut room = self.detail;
        for (detail, style) in &line.details {
            let Some(left) = room.checked_sub(GAP.len()).filter(|&left| left > 3) else { break };
            let detail = text::excerpt(detail, left);
            room = left - text::width(&detail);
            row.push(&format!("{GAP}{detail}"), *style);
        }
        row
    }
}

/// All that a line may have left out: the whole label, what will happen, why, and to which session.
pub fn particulars(change: &Change, verdict: Option<&Row>, theme: &Theme) -> Rich {
    let whole = |text: &str| text::excerpt(&hidden(text), 2_000);
    let mut all = Rich::new(change.action.name(), theme.action(&change.action));
    all.push(&format!(" {}", text::excerpt(&change.shown_label(), 200)), theme.strong);
    change.action.argument().inspect(|it| all.push(&format!(" {}", whole(it)), theme.strong));
    let mut add = |text: &str, style| {
        if !text.is_empty() {
            all.push(" · ", theme.dim);
            all.push(&whole(text), style);
        }
    };
    match verdict {
        Some(Row { status: Status::Ready | Status::Applied, detail, .. }) => {
            add(detail, theme.plain)
        }
        Some(row) => add(&format!("{}: {}", row.status.name(), row.detail), theme.danger),
        None => {}
    }
    add(change.reason.as_deref().unwrap_or_default(), theme.plain);
    if change.author != Author::User {
        add(&format!("by {}", change.author), theme.dim);
    }
    add(&format!("id {}", change.id), theme.dim);
    all
}
