//! Draws the state. The only thing written back is where things landed.

mod footer;
mod header;
mod list;
mod menu;
mod painter;
mod plan;
mod preview;
mod screens;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Padding, Widget};

pub use self::painter::Painter;
use super::app::{App, Areas, Field, Pane, Screen};
use super::layout::{Rich, TextRow};
use super::theme::Theme;
use crate::session::text;

/// From this width the preview stands beside the list; else from this height, below it.
const PREVIEW_BESIDE: u16 = 100;
const PREVIEW_BELOW: u16 = 32;

/// One frame.
#[derive(PartialEq)]
struct Canvas {
    buffer: Buffer,
    cursor: Option<Position>,
}

fn draw(app: &mut App, canvas: &mut Canvas) {
    let mut body = canvas.buffer.area;
    footer::draw(app, &mut body, canvas);
    match app.screens.last() {
        Some(Screen::Menu(_)) => return menu::draw(app, body, canvas),
        Some(_) => return screens::draw(app, body, canvas),
        None => {}
    }
    app.areas = arrange(app, body, canvas.buffer.area.height);
    header::draw(app, canvas);
    list::draw(app, canvas);
    preview::draw(app, canvas);
    plan::draw(app, canvas);
}

fn arrange(app: &App, mut body: Rect, screen_height: u16) -> Areas {
    let search = take_top(&mut body, 1);
    let most = if app.focus == Pane::Plan { body.height / 2 } else { body.height / 4 + 1 };
    let plan = match u16::try_from(app.plan.groups.lines.len()).unwrap_or(u16::MAX) {
        0 => Rect::ZERO,
        changes => take_bottom(&mut body, changes.saturating_add(2).min(most.max(3))),
    };
    let [list, preview] = if body.width >= PREVIEW_BESIDE {
        Layout::horizontal([Constraint::Fill(11), Constraint::Fill(9)]).areas(body)
    } else if screen_height >= PREVIEW_BELOW {
        Layout::vertical([Constraint::Fill(1); 2]).areas(body)
    } else if app.focus == Pane::Preview || app.compared.is_some() {
        [Rect::ZERO, body]
    } else {
        [body, Rect::ZERO]
    };
    Areas { search, list, preview, plan }
}

fn take_top(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect { height: rows.min(area.height), ..*area };
    (area.y, area.height) = (top.bottom(), area.height - top.height);
    top
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// A border with its labels. The one with focus is heavier as well as coloured.
struct Border<'a> {
    title: &'a str,
    note: &'a str,
    has_focus: bool,
}

impl Canvas {
    /// Gives the room inside.
    fn border(
        &mut self,
        area: Rect,
        Border { title, note, has_focus }: Border,
        theme: &Theme,
    ) -> Rect {
        let label = |label: &str, style| match text::excerpt(
            label,
            usize::from(area.width.saturating_sub(4)),
        ) {
            label if label.is_empty() => Line::default(),
            label => Line::styled(format!(" {label} "), theme.plain.not_dim().patch(style)),
        };
        let block = Block::bordered()
            .border_type(if has_focus { BorderType::Thick } else { BorderType::Plain })
            .border_style(if has_focus { theme.accent } else { theme.dim })
            .title_top(label(title, theme.strong))
            .title_bottom(label(note, theme.plain).right_aligned())
            .padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, &mut self.buffer);
        inner
    }

    /// Cut off at the area's edge.
    fn line(&mut self, area: Rect, text: &Rich) {
        text.line().render(area, &mut self.buffer);
    }

    fn rows(&mut self, area: Rect, rows: &[TextRow]) {
        for (row, area) in rows.iter().zip(area.rows()) {
            (&row.line).render(area, &mut self.buffer);
        }
    }

    /// Draws wrapped text at the top of `area`, in at most `most` rows, and takes them from it.
    fn paragraph(&mut self, area: &mut Rect, text: &Rich, most: u16) {
        let rows = text.wrap(area.width.into());
        self.rows(take_top(area, height(&rows).min(most)), &rows);
    }

    fn style(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    /// A label, then the text being typed, with the terminal's cursor in it.
    fn field(&mut self, area: Rect, label: Rich, field: &Field, theme: &Theme) {
        let (shown, column) = field.window(usize::from(area.width).saturating_sub(label.width()));
        let column = u16::try_from(label.width() + column).unwrap_or(u16::MAX);
        let cursor = Position::new(area.x.saturating_add(column), area.y);
        self.cursor = area.contains(cursor).then_some(cursor);
        self.line(area, &label.and(&shown, theme.plain));
    }
}

fn height(rows: &[TextRow]) -> u16 {
    u16::try_from(rows.len()).unwrap_or(u16::MAX)
}

/// The cursor's row in a list: reversed in the pane that has focus, else bold.
fn cursor_style(has_focus: bool, theme: &Theme) -> Style {
    if has_focus { theme.cursor } else { theme.strong }
}
