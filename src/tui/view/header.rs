//! The search box, and what its border tells: the counts, the agents and what will soon expire.

use ratatui::layout::{Margin, Rect};

use super::{Border, Canvas, Corner, TRIM, list};
use crate::library::OutOfView;
use crate::session::{format, text};
use crate::tui::app::{App, split_agent};
use crate::tui::jobs::{Lane, Step};
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

const TITLE: &str = "Search";
/// The longest that fits is shown.
const EXAMPLES: [&str; 4] = [
    "anything that was said, a question, or a filter such as newer:2w",
    "anything that was said, a question, or a filter",
    "anything that was said",
    "words",
];

/// The room inside is left to `fill`, since in a short window the panes draw over the lower border.
pub fn frame(app: &App, canvas: &mut Canvas) {
    let border = Border { title: TITLE, note: "", has_focus: app.is_searching() };
    canvas.border(app.areas.search, border, &app.theme);
}

pub fn fill(app: &mut App, canvas: &mut Canvas) {
    let (area, width) = (app.areas.search, usize::from(app.areas.search.width));
    canvas.label(area, Corner::TopRight, &status(app, width.saturating_sub(TITLE.len() + TRIM)));

    let mut field = area.inner(Margin::new(2, 1));
    let is_joined = app.areas.is_short;
    let (edge, taken) = match is_joined {
        true => (app.areas.list, text::width(&list::title(app))),
        false => (area, 0),
    };
    let tabs = tabs(app, usize::from(edge.width).saturating_sub(taken + TRIM));
    let mut line = Rich::default();
    tabs.iter().for_each(|(tab, _)| line.append(tab));
    let corner = if is_joined { Corner::TopRight } else { Corner::BottomLeft };
    let mut place = canvas.label(edge, corner, &line);
    app.agents.tabs.clear();
    for (tab, name) in tabs {
        let width = columns(&tab).min(place.width);
        app.agents.tabs.push((Rect { width, ..place }, name));
        (place.x, place.width) = (place.x + width, place.width - width);
    }

    if is_joined {
        let warning = expiry(app, usize::from(field.width / 2));
        field.width -= columns(&warning);
        canvas.line(Rect { x: field.right(), width: columns(&warning), ..field }, &warning);
        field.width = field.width.saturating_sub(1);
    } else {
        let warning = expiry(app, width.saturating_sub(line.width() + TRIM));
        canvas.label(area, Corner::BottomRight, &warning);
    }
    draw_field(app, field, canvas);
}

fn columns(text: &Rich) -> u16 {
    u16::try_from(text.width()).unwrap_or(u16::MAX)
}

fn draw_field(app: &App, mut area: Rect, canvas: &mut Canvas) {
    canvas.line(area, &Rich::new("›", app.theme.key));
    let indent = area.width.min(2);
    (area.x, area.width) = (area.x + indent, area.width - indent);
    let (theme, width) = (&app.theme, usize::from(area.width));
    let prompt = app.prompt.as_ref().filter(|_| app.is_searching());
    if app.list.text.is_empty() {
        let lead = match prompt {
            Some(_) => Rich::new("Type ", theme.dim),
            None => Rich::new("Press ", theme.dim)
                .and(&app.keymap.label(Command::Search), theme.key)
                .and(" and type ", theme.dim),
        };
        let example = EXAMPLES.into_iter().find(|it| lead.width() + it.len() <= width);
        canvas.line(area, &lead.and(example.unwrap_or_default(), theme.dim));
    }
    match prompt {
        Some(prompt) => canvas.field(area, Rich::default(), &prompt.field, theme),
        None => canvas.line(area, &Rich::new(&text::excerpt(&app.list.text, width), theme.strong)),
    }
}

/// One for all and one for each agent. Short of room, those with the fewest matches go first.
fn tabs(app: &App, room: usize) -> Vec<(Rich, Option<&'static str>)> {
    let (theme, agents, (chosen, _)) = (&app.theme, &app.agents, split_agent(&app.list.text));
    let each = agents.names.iter().zip(&agents.counts).map(|(&name, &count)| (Some(name), count));
    let all = (None, agents.counts.iter().sum());
    let mut shown: Vec<_> = [all].into_iter().chain(each).collect();
    if shown.len() == 1 {
        return Vec::new();
    }
    let tab = |(at, &(name, count)): (usize, &(Option<&'static str>, usize))| {
        let colour = name.map_or(theme.plain, |name| theme.agent(name));
        let words = name.unwrap_or("All");
        let tab = Rich::new(if at > 0 { " · " } else { "" }, theme.dim);
        let tab = match name == chosen {
            true => tab.and(&format!(" {words} {count} "), colour.patch(theme.chosen)),
            false if count == 0 => tab.and(&format!("{words} 0"), theme.dim),
            false => tab.and(words, colour).and(&format!(" {count}"), theme.plain),
        };
        (tab, name)
    };
    loop {
        let tabs: Vec<_> = shown.iter().enumerate().map(tab).collect();
        if tabs.iter().map(|(tab, _)| tab.width()).sum::<usize>() <= room {
            return tabs;
        }
        let spare = (1..shown.len()).rev().filter(|&at| shown[at].0 != chosen);
        match spare.min_by_key(|&at| shown[at].1) {
            Some(at) => drop(shown.remove(at)),
            None => return Vec::new(),
        }
    }
}

/// The one warning of the week's expiries, in the longest form that fits.
fn expiry(app: &App, room: usize) -> Rich {
    let (theme, count) = (&app.theme, app.expiring.len());
    if count == 0 || app.picking.is_some() || app.jobs.is_pending(Lane::Sync) {
        return Rich::default();
    }
    let (verb, them) = if count == 1 { ("expires", "it") } else { ("expire", "them") };
    let warnings = [
        format!("{} {verb} within 7 days", format::count(count, "session")),
        format!("{count} {verb} soon"),
        format!("{count} {verb}"),
    ];
    let (command, does) = match app.is_keeping_staged() {
        true => (Command::Review, " reviews the pins".to_owned()),
        false if app.vault.is_on => (Command::KeepExpiring, format!(" pins {them}")),
        false => (Command::KeepExpiring, format!(" keeps {them}")),
    };
    // While typing, the key would be a letter of the search.
    let key = app.working_key(command);
    let remedy = Rich::new(" · ", theme.dim).and(&key, theme.key).and(&does, theme.plain);
    let is_vault = command == Command::KeepExpiring && !app.vault.is_on;
    let fuller = is_vault.then(|| remedy.clone().and(" in the vault", theme.plain));
    let remedies = fuller.into_iter().chain([remedy]).filter(|_| !key.is_empty());
    let forms = remedies.chain([Rich::default()]).flat_map(|remedy| {
        warnings.iter().map(move |warning| {
            let mut form = Rich::new(warning, theme.warning);
            form.append(&remedy);
            form
        })
    });
    forms.into_iter().find(|form| form.width() <= room).unwrap_or_default()
}

/// As many parts as fit, the last ones dropped first. That it is the demo is never dropped.
fn status(app: &App, room: usize) -> Rich {
    let theme = &app.theme;
    let count = match (&app.list.totals, &app.list.error) {
        (_, Some(_)) if app.is_within_filter() => None,
        (_, Some(_)) => Some(("search failed".to_owned(), theme.danger)),
        (Some(totals), _) if app.about.is_checked || totals.in_scope > 0 => {
            Some((format!("{} of {}", app.list.hits.len(), totals.in_scope), theme.strong))
        }
        _ => None,
    };
    let doing = |lane, verb| app.jobs.step(lane).map(|step| format!("{verb} {}", percent(step)));
    let activity = doing(Lane::Search, "searching")
        .or_else(|| (!app.about.is_checked).then(|| "checking…".to_owned()))
        .or_else(|| doing(Lane::Index, "indexing"))
        .or_else(|| doing(Lane::Sync, "vault"))
        .or_else(|| doing(Lane::Refine, "refining"))
        .or_else(|| doing(Lane::Embed, "embedding"));
    // The tabs name the agents, but not their profiles and added homes.
    let is_tab = |store: &str| app.agents.are_several() && app.agents.names.contains(&store);
    let stores: Vec<_> = app.about.label.split_whitespace().filter(|it| !is_tab(it)).collect();
    let parts = [
        count,
        activity.map(|activity| (activity, theme.warning)),
        out_of_view(app).map(|counts| (counts, theme.plain)),
        (!stores.is_empty()).then(|| (text::excerpt(&stores.join(" "), 40), theme.dim)),
    ];
    let badge = match app.about.is_demo {
        true => Rich::new(" ", theme.plain).and(" DEMO ", theme.badge),
        false => Rich::default(),
    };
    let mut status = Rich::default();
    for (part, style) in parts.into_iter().flatten() {
        let gap = if status.width() > 0 { " · " } else { "" };
        let longer = status.clone().and(gap, theme.dim).and(&part, style);
        if longer.width() + badge.width() <= room {
            status = longer;
        }
    }
    status.append(&badge);
    status
}

pub fn percent(step: &Step) -> String {
    format!("{}%", step.done.min(step.total) * 100 / step.total.max(1))
}

/// "1 more archived · 2 in the trash".
fn out_of_view(app: &App) -> Option<String> {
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
