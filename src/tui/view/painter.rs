//! Draws the border of a pane, and gets a frame onto the terminal, writing only what has changed.

use ratatui::backend::{Backend, ClearType};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Padding, Widget};

use super::Canvas;
use crate::session::text;
use crate::tui::app::App;
use crate::tui::layout::Rich;
use crate::tui::theme::Theme;

/// What a border needs for its corners, and for the spaces around two labels and between them.
pub(super) const TRIM: usize = 7;

/// A pane's border with its labels. The one with focus is bright and has a bold title, so that it
/// stands out without colour too.
pub(super) struct Border<'a> {
    pub title: &'a str,
    pub note: &'a str,
    pub has_focus: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Corner {
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

impl Canvas {
    /// Gives the room inside.
    pub(super) fn border(&mut self, area: Rect, border: Border, theme: &Theme) -> Rect {
        let Border { title, note, has_focus } = border;
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(Style::reset().patch(if has_focus { theme.accent } else { theme.dim }))
            .padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, &mut self.buffer);
        let fitted = |label| text::excerpt(label, area.width.saturating_sub(4).into());
        let style = if has_focus { theme.focus } else { theme.plain };
        self.label(area, Corner::BottomRight, &Rich::new(&fitted(note), theme.plain));
        self.label(area, Corner::TopLeft, &Rich::new(&fitted(title), style));
        inner
    }

    /// Writes on the border of `frame`, between two spaces, and gives the place of the text.
    pub(super) fn label(&mut self, frame: Rect, corner: Corner, text: &Rich) -> Rect {
        let room = frame.width.saturating_sub(4);
        let width = u16::try_from(text.width()).unwrap_or(room).min(room);
        if width == 0 || frame.is_empty() {
            return Rect::ZERO;
        }
        let (left, right) = (frame.x + 2, frame.right() - 2 - width);
        let (x, y) = match corner {
            Corner::TopLeft => (left, frame.y),
            Corner::TopRight => (right, frame.y),
            Corner::BottomLeft => (left, frame.bottom() - 1),
            Corner::BottomRight => (right, frame.bottom() - 1),
        };
        for x in x - 1..=x + width {
            self.buffer.cell_mut((x, y)).into_iter().for_each(Cell::reset);
        }
        let place = Rect::new(x, y, width, 1);
        self.line(place, text);
        place
    }

    /// All that is drawn of a pane that takes one line.
    pub(super) fn rule(&mut self, area: Rect, theme: &Theme) {
        let rule = format!("╶{}╴", "─".repeat(area.width.saturating_sub(2).into()));
        self.line(area, &Rich::new(&rule, theme.dim));
    }

    /// Mends the corners of `frame`, whose lower border is the upper one of the panes below.
    pub(super) fn join_below(&mut self, frame: Rect) {
        let y = frame.bottom().saturating_sub(1);
        for (x, joint) in [(frame.x, "├"), (frame.right().saturating_sub(1), "┤")] {
            if let Some(cell) = self.buffer.cell_mut((x, y)).filter(|_| !frame.is_empty()) {
                cell.set_symbol(joint);
            }
        }
    }
}

#[derive(Default)]
pub struct Painter {
    last: Option<Canvas>,
}

impl Painter {
    pub fn paint<B: Backend>(&mut self, terminal: &mut B, app: &mut App) -> Result<(), B::Error> {
        let area = Rect::from(terminal.size()?);
        let mut canvas = Canvas { buffer: Buffer::empty(area), cursor: None };
        super::draw(app, &mut canvas);
        app.load_what_is_shown();
        if self.last.as_ref() == Some(&canvas) {
            return Ok(());
        }

        terminal.hide_cursor()?;
        let mut shown = match self.last.take().filter(|last| last.buffer.area == area) {
            Some(last) => last.buffer,
            None => terminal.clear().map(|()| Buffer::empty(area))?,
        };
        let width = usize::from(area.width.max(1));
        let rows = shown.content.chunks_mut(width).zip(canvas.buffer.content.chunks(width));
        for (y, (old, new)) in (0..).zip(rows) {
            if old != new && old.iter().chain(new).any(is_cluster) {
                terminal.set_cursor_position((0, y))?;
                terminal.clear_region(ClearType::CurrentLine)?;
                old.fill(Cell::EMPTY);
            }
        }
        terminal.draw(shown.diff(&canvas.buffer).into_iter())?;
        if let Some(cursor) = canvas.cursor {
            terminal.set_cursor_position(cursor)?;
            terminal.show_cursor()?;
        }
        self.last = Some(canvas);
        terminal.flush()
    }
}

/// Terminals disagree on the width of flags and joined emoji, and patching a row that holds one
/// leaves pieces of it behind, as can covering half a wide character. Such a row is written afresh.
fn is_cluster(cell: &Cell) -> bool {
    cell.symbol().chars().nth(1).is_some() || text::width(cell.symbol()) > 1
}
