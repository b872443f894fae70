//! The one line that the plan takes while it is empty.

use ratatui::layout::Rect;

use super::{Canvas, Corner};
use crate::tui::app::App;
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

pub fn is_shown(app: &App) -> bool {
    app.plan.rows.is_empty() && app.picking.is_none()
}

/// In a short window, `area` is the lower border of the panes above.
pub fn draw(app: &App, area: Rect, canvas: &mut Canvas) {
    if !app.areas.is_short {
        canvas.rule(area, &app.theme);
    }
    canvas.label(area, Corner::BottomLeft, &words(app));
}

/// How to stage, in the longest form that fits.
pub fn words(app: &App) -> Rich {
    if !is_shown(app) {
        return Rich::default();
    }
    let theme = &app.theme;
    let staging = [Command::Rename, Command::Archive, Command::Delete];
    let keys = staging.map(|command| app.keymap.label(command)).join(" ");
    let form = |state: &str, does: &str| {
        Rich::new("Plan", theme.plain)
            .and(state, theme.dim)
            .and(&keys, theme.accent)
            .and(does, theme.dim)
    };
    let longer = [
        " stage a rename, an archive or a delete here. Nothing changes until you commit",
        " stage changes here. Nothing changes until you commit",
        " stage changes here",
    ];
    let room = usize::from(app.areas.search.width).saturating_sub(4);
    let longer = longer.into_iter().map(|does| form(" · empty · ", does));
    let fitting = longer.into_iter().find(|it| !app.areas.is_short && it.width() <= room);
    fitting.unwrap_or_else(|| form(" · ", " stage"))
}
