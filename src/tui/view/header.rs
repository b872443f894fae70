//! The top line: the search box, the counts and the library's name.

use ratatui::layout::Rect;

use super::Canvas;
use crate::library::OutOfView;
use crate::session::{format, text};
use crate::tui::app::App;
use crate::tui::jobs::{Lane, Step};
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

/// The least room kept for the search box and its label.
const SEARCH_WIDTH: usize = 24;
/// Below this width, the matches out of view are counted on the list's border instead.
pub const ROOMY: u16 = 120;

pub fn draw(app: &App, canvas: &mut Canvas) {
    let (area, theme) = (app.areas.search, &app.theme);
    let status = status(app, area.width);
    let width = u16::try_from(status.width()).unwrap_or(u16::MAX).min(area.width);
    canvas.line(Rect { x: area.right() - width, width, ..area }, &status);

    let area = Rect { width: area.width - width, ..area };
    let label = |style| Rich::new(" Search  ", style);
    match &app.prompt {
        Some(prompt) if app.is_searching() => {
            canvas.field(area, label(theme.accent.patch(theme.strong)), &prompt.field, theme);
        }
        _ if app.list.text.is_empty() => {
            let hint = format!("press {}", app.keymap.label(Command::Search));
            canvas.line(area, &label(theme.strong).and(&hint, theme.dim));
        }
        _ => {
            let query = text::excerpt(&app.list.text, usize::from(area.width.saturating_sub(9)));
            canvas.line(area, &label(theme.strong).and(&query, theme.plain));
        }
    }
}

/// As many parts as fit, the last ones dropped first. That it is the demo is never dropped.
fn status(app: &App, width: u16) -> Rich {
    let theme = &app.theme;
    let count = match (&app.list.totals, &app.list.error) {
        (_, Some(_)) if app.is_within_filter() => None,
        (_, Some(_)) => Some(("search failed".to_owned(), theme.danger)),
        (Some(totals), _) if app.about.is_checked || totals.in_scope > 0 => {
            Some((format!("{} of {}", app.list.hits.len(), totals.in_scope), theme.plain))
        }
        _ => None,
    };
    let doing = |lane, verb| app.jobs.step(lane).map(|step| format!("{verb} {}", percent(step)));
    let activity = doing(Lane::Search, "searching")
        .or_else(|| (!app.about.is_checked).then(|| "checking…".to_owned()))
        .or_else(|| doing(Lane::Index, "indexing"))
        .or_else(|| doing(Lane::Refine, "refining"))
        .or_else(|| doing(Lane::Embed, "embedding"));
    let parts = [
        count,
        activity.map(|activity| (activity, theme.warning)),
        out_of_view(app).filter(|_| width >= ROOMY).map(|counts| (counts, theme.plain)),
        Some((text::excerpt(&app.about.label, usize::from(width / 4).max(30)), theme.dim)),
    ];
    let badge = match app.about.is_demo {
        true => Rich::new(" ", theme.plain).and(" DEMO ", theme.badge),
        false => Rich::default(),
    };
    let room = usize::from(width).saturating_sub(SEARCH_WIDTH + badge.width());
    let mut status = Rich::new(" ", theme.plain);
    for (index, (part, style)) in parts.into_iter().flatten().enumerate() {
        let longer =
            status.clone().and(if index > 0 { " · " } else { "" }, theme.dim).and(&part, style);
        if longer.width() < room {
            status = longer;
        }
    }
    status.append(&badge);
    status.and(" ", theme.plain)
}

pub fn percent(step: &Step) -> String {
    format!("{}%", step.done.min(step.total) * 100 / step.total.max(1))
}

/// "1 more archived · 2 in the trash".
pub fn out_of_view(app: &App) -> Option<String> {
    let OutOfView { archived, hidden, other_profiles, trash } =
        app.list.totals.as_ref()?.out_of_view;
    let counts = [
        (archived, "archived"),
        (hidden, "hidden"),
        (other_profiles, "in other profiles"),
        (trash, "in the trash"),
    ];
    let parts = counts.iter().filter(|(count, _)| *count > 0).enumerate();
    let parts: Vec<String> = parts
        .map(|(at, (count, place))| {
            format!("{count} {}{place}", if at == 0 { "more " } else { "" })
        })
        .collect();
    (!parts.is_empty()).then(|| parts.join(" · "))
}

/// Says that a search for words has not seen every transcript yet.
pub fn partial_index(app: &App) -> Option<String> {
    let unindexed = app.list.totals.as_ref()?.unindexed;
    (unindexed > 0 && app.list.query.has_words()).then(|| {
        format!("Partial results: {} still to be indexed", format::count(unindexed, "transcript"))
    })
}
