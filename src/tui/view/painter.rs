//! Gets a frame onto the terminal, writing only what has changed.

use ratatui::backend::{Backend, ClearType};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

use super::Canvas;
use crate::session::text;
use crate::tui::app::App;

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
