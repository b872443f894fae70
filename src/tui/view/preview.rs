//! The preview: a session's link, goal and outcome, and its transcript.

use ratatui::layout::Margin;

use super::{Border, Canvas, height, list, take_top};
use crate::session::{Session, format, text};
use crate::tui::app::{App, COMPARISON, Pane};
use crate::tui::keys::Command;
use crate::tui::layout::{Document, Rich};

/// From this height there is room for the session's particulars, and a second row of summary.
const TALL: u16 = 18;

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
    let mut area = canvas.border(app.areas.preview, border, &theme);
    let (width, is_tall) = (usize::from(area.width), area.height >= TALL);
    if area.is_empty() {
        return;
    }
    if let Some(session) = &session {
        let link = text::excerpt(&session.key.to_string(), 200);
        canvas.paragraph(&mut area, &Rich::new(&link, theme.accent), 2);
        if is_tall {
            canvas.paragraph(&mut area, &particulars(app, session), 2);
            if let Some(parent) = session.parent_ref() {
                let line = format!("from {}", text::excerpt(&parent, 200));
                canvas.paragraph(&mut area, &Rich::new(&line, theme.dim), 2);
            }
        }
        if let Some(expiry) = expiry(app, session, is_tall) {
            canvas.paragraph(&mut area, &expiry, 2);
        }
    }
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
    let most = if is_tall { 2 } else { 1 };
    for (label, line) in
        [("Goal     ", &content.summary.goal), ("Outcome  ", &content.summary.outcome)]
    {
        let Some(line) = line else { continue };
        let (label, room) = (Rich::new(label, theme.strong), width.saturating_sub(label.len()));
        // Wrapping wastes a little of each row, so the text is shortened until it fits.
        let laid_out = (room..=room * most).rev().map(|columns| {
            let line = Rich::new(&text::excerpt(line, columns), theme.plain);
            line.highlight(|line| conversation.finder.ranges(line), theme.matched)
                .hang(&label, width)
        });
        let rows = laid_out.into_iter().find(|rows| rows.len() <= most).unwrap_or_default();
        canvas.rows(take_top(&mut area, height(&rows)), &rows);
    }
    if let Some(warning) = conversation.passages.transcript.all_warnings().next() {
        canvas.paragraph(&mut area, &Rich::new(&format!("Warning: {warning}"), theme.warning), 2);
    }
    canvas.line(take_top(&mut area, 1), &Rich::new(&"─".repeat(width), theme.dim));
    if conversation.blocks() == 0 {
        return canvas.line(area, &Rich::new("Nothing was said in this session.", theme.dim));
    }
    canvas.rows(area, &content.pager.window(width, area.height.into()).rows);
}

fn particulars(app: &App, session: &Session) -> Rich {
    let mut line = Rich::default();
    for (badge, style) in list::badges(app, session, app.jobs.library.now()) {
        line.push(&format!("{badge} "), style);
    }
    let facts = [
        session.project.as_ref().map(|project| project.name.to_string()),
        session.branch.as_ref().map(ToString::to_string),
        Some(session.source.to_string()).filter(|source| !source.is_empty()),
        session.model.as_ref().map(ToString::to_string),
        session.measure.as_ref().map(|measure| format::size(measure.bytes)),
        session.cwd.as_ref().map(|cwd| app.jobs.library.environment().abbreviate(cwd)),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    line.and(&text::excerpt(&facts.join(" · "), 400), app.theme.dim)
}

/// A distant one is mentioned only where there is room.
fn expiry(app: &App, session: &Session, is_tall: bool) -> Option<Rich> {
    let now = app.jobs.library.now();
    let is_soon = session.is_expiring(now);
    let when = match session.expires_at.filter(|_| is_soon || is_tall)? {
        at if at <= now => "at any time".to_owned(),
        at => format!("from {}", format::moment(at)),
    };
    let remedy = match session.pinned {
        true => "the pin keeps a copy".to_owned(),
        false => format!("a pin ({}) keeps it", app.keymap.label(Command::Pin)),
    };
    let style = if is_soon { app.theme.danger } else { app.theme.dim };
    Some(Rich::new(&format!("Its agent may delete it {when}; {remedy}"), style))
}
