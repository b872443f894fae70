//! The palette, the log, the trash and other menus.

use std::mem;

use ratatui::layout::Rect;

use super::{Border, Canvas, screens, take_top};
use crate::session::{format, text};
use crate::tui::app::{App, Choice, Kind, Menu, MenuItem, Screen};
use crate::tui::keys::Command;
use crate::tui::layout::Rich;

pub fn draw(app: &mut App, area: Rect, canvas: &mut Canvas) {
    let Some(Screen::Menu(menu)) = app.screens.last_mut() else { return };
    let mut cursor = mem::take(&mut menu.cursor);
    if let Some(Screen::Menu(menu)) = app.screens.last() {
        let area = frame(app, menu, area, canvas);
        let entries = menu.entries();
        let widest =
            |part: fn(&MenuItem) -> &str| entries.iter().map(|it| text::width(part(it))).max();
        let texts = (menu.kind == Kind::Choices).then(|| widest(|it| &it.text)).flatten();
        let widths = [widest(|it| &it.lead), texts].map(Option::unwrap_or_default);
        for (index, place) in cursor.arrange(area, entries.len(), |_| 1) {
            let is_current = index == cursor.index;
            canvas.line(place, &row(app, &entries[index], is_current, widths, place.width.into()));
            if is_current {
                canvas.style(place, app.theme.cursor);
            }
        }
    }
    if let Some(Screen::Menu(menu)) = app.screens.last_mut() {
        menu.cursor = cursor;
    }
}

/// Draws all but the entries, and gives the room for them.
fn frame(app: &App, menu: &Menu, area: Rect, canvas: &mut Canvas) -> Rect {
    let (theme, count) = (&app.theme, menu.entries().len());
    let (title, note) = match menu.kind {
        Kind::Palette(_) => ("Actions".to_owned(), ""),
        Kind::Choices => (menu.title.clone(), ""),
        Kind::Log => (format!("Log · {}", format::count(count, "commit")), ""),
        Kind::Trash => (
            format!("Trash · {}", format::count(count, "session")),
            "kept until `librarian trash empty`",
        ),
    };
    let title = screens::labelled(&title, app.about.is_demo);
    let mut area = canvas.border(area, Border { title: &title, note, has_focus: true }, theme);
    match &app.prompt {
        Some(prompt) => {
            let label = Rich::new(
                &format!("{}  ", prompt.purpose.label()),
                theme.accent.patch(theme.strong),
            );
            canvas.field(take_top(&mut area, 1), label, &prompt.field, theme);
        }
        None if menu.typed.is_empty() => {}
        None => {
            let line = Rich::new("Search  ", theme.strong).and(&menu.typed, theme.plain);
            canvas.line(take_top(&mut area, 1), &line);
        }
    }
    let most = if menu.kind == Kind::Choices { area.height.saturating_sub(2) } else { 3 };
    for line in &menu.intro {
        let most = area.height.saturating_sub(3);
        canvas.paragraph(&mut area, &Rich::new(line, theme.plain), most);
    }
    for warning in menu.warnings.iter().take(2) {
        canvas.paragraph(&mut area, &Rich::new(warning, theme.warning), most);
    }
    if count == 0 {
        canvas.paragraph(&mut area, &why_empty(app, menu), u16::MAX);
    }
    area
}

fn why_empty(app: &App, menu: &Menu) -> Rich {
    let theme = &app.theme;
    let [review, search, back] =
        [Command::Review, Command::Search, Command::Cancel].map(|it| app.keymap.label(it));
    let (what, advice) = match (&menu.entries, menu.kind) {
        (None, _) => return Rich::new("Reading…", theme.dim),
        (Some(Err(error)), _) => return Rich::new(&error.to_string(), theme.danger),
        (_, Kind::Choices) => ("There is nothing to choose from.", String::new()),
        (_, Kind::Palette(_)) => {
            ("No action matches.", format!("Try another word, or press {back}."))
        }
        (_, Kind::Log) => (
            "Nothing has been committed yet.",
            format!(
                "Stage changes in the list, then press {review} there. Each commit can be undone from here."
            ),
        ),
        (_, Kind::Trash) if menu.typed.is_empty() => {
            ("The trash is empty.", "Deleted sessions wait here, and can be restored.".to_owned())
        }
        (_, Kind::Trash) => {
            ("Nothing in the trash matches.", format!("Press {search} to change the search."))
        }
    };
    Rich::new(what, theme.strong).and(&format!("\n{advice}"), theme.plain)
}

fn row(
    app: &App,
    entry: &MenuItem,
    is_current: bool,
    [lead, widest]: [usize; 2],
    width: usize,
) -> Rich {
    let theme = &app.theme;
    let mut row = Rich::new(if is_current { "▸ " } else { "  " }, theme.accent);
    if lead > 0 {
        row.push(&text::cell(&entry.lead, lead + 2), theme.accent);
    }
    if matches!(&entry.choice, Choice::Trashed(it) if app.plan.actions_on(&it.key).next().is_some())
    {
        row.push("[restore staged] ", theme.good);
    }
    let room = width.saturating_sub(row.width());
    // The text comes first in a narrow pane.
    if matches!(entry.choice, Choice::Callback(_)) {
        let left = if entry.aside.is_empty() { room } else { widest.min(room * 2 / 3) };
        let aside = text::excerpt(&entry.aside, room.saturating_sub(left + 2));
        let name = text::cell(&text::clip_path(&entry.text, left), left + 2);
        return row.and(&name, theme.plain).and(&aside, theme.dim);
    }
    let is_crowded = text::width(&entry.aside) * 3 > room
        || (matches!(entry.choice, Choice::Command(_)) && width < 80);
    let aside =
        if is_crowded { String::new() } else { format!("  {}", text::one_line(&entry.aside)) };
    row.push(&text::cell(&entry.text, room.saturating_sub(text::width(&aside))), theme.plain);
    row.and(&aside, theme.dim)
}
