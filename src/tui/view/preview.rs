//! The preview: an overview of a session, and its transcript.

use ratatui::layout::Margin;

use super::overview::Overview;
use super::{Border, Canvas, Corner, empty_plan, height, take_top};
use crate::session::text;
use crate::tui::app::{App, COMPARISON, Pane};
use crate::tui::keys::Command;
use crate::tui::layout::{Document, Rich};

/// From this height the overview has room to say more.
const TALL: u16 = 16;

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let theme = app.theme;
    if let Some(compared) = &mut app.compared {
        let area = app.areas.preview;
        let room = area.inner(Margin::new(2, 1));
        let window =
            compared.pager.as_mut().map(|it| it.window(room.width.into(), room.height.into()));
        let more = window.as_ref().filter(|window| window.more_below);
        let note = more.map(|_| format!("{} shows all", app.keymap.label(Command::Read)));
        let border =
            Border { title: COMPARISON, note: &note.unwrap_or_default(), has_focus: false };
        canvas.border(area, border, &theme);
        return match window {
            Some(window) => canvas.rows(room, &window.rows),
            None => canvas.line(room, &Rich::new("Comparing…", theme.dim)),
        };
    }
    let session = app.preview.as_ref().and_then(|preview| preview.session.clone());
    let title = session.as_ref().map_or("Preview", |session| session.label());
    let border = Border { title, note: "", has_focus: app.focus == Pane::Preview };
    let frame = app.areas.preview;
    let mut area = canvas.border(frame, border, &theme);
    let width = usize::from(area.width);
    if area.is_empty() {
        return;
    }
    let is_tall = area.height >= TALL;
    let overview = Overview { app, width, is_tall };
    let mut rows = Vec::new();
    if let Some(session) = &session {
        rows = overview.facts(session);
        // A link is of use only whole.
        let link = Rich::new(&text::excerpt(&session.key.to_string(), 200), theme.dim);
        let shares_border = app.areas.is_short && app.areas.list.is_empty();
        let taken = if shares_border { empty_plan::words(app).width() + 3 } else { 0 };
        if link.width() + taken <= width {
            canvas.label(frame, Corner::BottomRight, &link);
        } else if is_tall {
            rows.extend(link.wrap(width).into_iter().take(2));
        }
    }
    if let Some(Ok(content)) = app.preview.as_ref().and_then(|preview| preview.content.as_ref()) {
        rows.extend(overview.findings(content));
    }
    canvas.rows(take_top(&mut area, height(&rows)), &rows);
    let content = match app.preview.as_mut().map(|preview| &mut preview.content) {
        None => return,
        Some(None) => return canvas.line(area, &Rich::new("Reading…", theme.dim)),
        Some(Some(Err(error))) => {
            let message = Rich::new(&format!("Cannot show this session: {error}"), theme.danger);
            return canvas.paragraph(&mut area, &message, u16::MAX);
        }
        Some(Some(Ok(content))) => content,
    };

    let conversation = content.pager.document();
    if let Some(warning) = conversation.passages.transcript.all_warnings().next() {
        canvas.paragraph(&mut area, &Rich::new(&format!("Warning: {warning}"), theme.warning), 2);
    }
    canvas.line(take_top(&mut area, 1), &Rich::new(&"─".repeat(width), theme.dim));
    if conversation.blocks() == 0 {
        return canvas.line(area, &Rich::new("Nothing was said in this session.", theme.dim));
    }
    canvas.rows(area, &content.pager.window(width, area.height.into()).rows);
}
