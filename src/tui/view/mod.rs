//! Draws the state. The only thing written back is where things landed.

mod columns;
mod empty_plan;
mod footer;
mod header;
mod list;
mod menu;
mod overview;
mod painter;
mod plan;
mod preview;
mod reader;
mod review;
mod row;
mod screens;
mod sections;
mod table;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;

pub use self::painter::Painter;
use self::painter::{Border, Corner, TRIM};
use super::app::{App, Areas, Field, Pane, Screen};
use super::layout::{Rich, TextRow};
use super::theme::Theme;

/// From this width the preview stands beside the list; else from this height, below it.
const PREVIEW_BESIDE: u16 = 100;
const PREVIEW_BELOW: u16 = 36;
/// Beside the list it takes this share, and at least the width of a link with a UUID in it.
const PREVIEW_PERCENT: u16 = 38;
const PREVIEW_WIDTH: u16 = 47;
/// Of the pane with the particulars of the chosen change.
const CHANGE_HEIGHT: u16 = 7;
/// Below this height the boxes share their borders, to leave the list its rows.
const SHORT: u16 = 20;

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
    header::frame(app, canvas);
    list::draw(app, canvas);
    preview::draw(app, canvas);
    if app.areas.is_short && app.areas.folded_list.is_empty() {
        canvas.join_below(app.areas.search);
    }
    header::fill(app, canvas);
    if empty_plan::is_shown(app) {
        empty_plan::draw(app, take_bottom(&mut body, 1), canvas);
    } else if app.picking.is_none() {
        plan::draw(app, canvas);
    }
}

fn arrange(app: &App, mut body: Rect, screen_height: u16) -> Areas {
    let is_short = screen_height < SHORT;
    let search = Rect { height: body.height.min(3), ..body };
    take_top(&mut body, if is_short { 2 } else { 3 });
    take_bottom(&mut body, (empty_plan::is_shown(app) && !is_short).into());
    let wanted = plan::wanted_height(app);
    let is_wide = body.width >= PREVIEW_BESIDE;
    let share =
        u16::try_from(u32::from(body.width) * u32::from(PREVIEW_PERCENT) / 100).unwrap_or_default();
    // A long plan that has focus takes the list's place. A comparison needs some room too.
    if app.focus == Pane::Plan && wanted > body.height / 2 && (is_wide || app.compared.is_none()) {
        let folded_list = take_top(&mut body, (is_short || screen_height >= PREVIEW_BELOW).into());
        let side = Constraint::Length(if is_wide { share } else { 0 });
        let [plan, mut preview] = Layout::horizontal([Constraint::Fill(1), side]).areas(body);
        let change = take_top(&mut preview, CHANGE_HEIGHT);
        return Areas { search, folded_list, preview, plan, change, is_short, ..Areas::default() };
    }
    let most = if app.focus == Pane::Plan { body.height / 2 } else { body.height / 4 + 1 };
    let plan = match app.plan.rows.is_empty() || app.picking.is_some() {
        true => Rect::ZERO,
        false => take_bottom(&mut body, wanted.min(most.max(3))),
    };
    let [list, preview] = if is_wide {
        let width = share.max(PREVIEW_WIDTH);
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(width)]).areas(body)
    } else if screen_height >= PREVIEW_BELOW {
        Layout::vertical([Constraint::Fill(1); 2]).areas(body)
    } else if app.focus == Pane::Preview || app.compared.is_some() {
        [Rect::ZERO, body]
    } else {
        [body, Rect::ZERO]
    };
    Areas { search, list, preview, plan, is_short, ..Areas::default() }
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

impl Canvas {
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

/// The cursor's row in a list: a bar in the pane that has focus, else bold.
fn cursor_style(has_focus: bool, theme: &Theme) -> Style {
    if has_focus { theme.cursor } else { theme.strong }
}
