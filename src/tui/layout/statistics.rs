//! Where the sessions, the space and the money go.

use super::chart::Chart;
use super::{Rich, Sheet};
use crate::library::tidying::{Stats, Totals};
use crate::session::{format, text};
use crate::tui::theme::Theme;

const TABLE_ROWS: usize = 8;

pub fn sheet(stats: &Stats, tidy_key: &str, theme: Theme) -> Sheet {
    let (mut sheet, total) = (Sheet::new(theme), stats.total);
    if total.sessions == 0 {
        let advice = "No session matches strictly. Use whole words, or clear the search.";
        sheet.paragraph(Rich::new(advice, theme.plain));
        return sheet;
    }
    let [_, size, tokens, cost] = figures(&total);
    let (archived, messages) = (stats.archived.sessions, format::count(total.messages, "message"));
    let rest = format!(" ({archived} archived) · {messages} · {size} · {tokens} tokens · {cost}");
    sheet.paragraph(
        Rich::new(&format::count(total.sessions, "session"), theme.strong).and(&rest, theme.plain),
    );
    let (deleted, put_away) = (stats.deletable, stats.archivable.sessions);
    let tidy = format!(
        "A tidy ({tidy_key}) would delete {}, freeing {}, and archive {put_away}.",
        deleted.sessions,
        format::size(deleted.bytes),
    );
    sheet.paragraph(Rich::new(&tidy, theme.plain));
    for warning in &stats.warnings {
        sheet.paragraph(Rich::new(&format!("Warning: {warning}"), theme.warning));
    }

    sheet.heading(&format!("Sessions by the {} they were last active", stats.period.name()));
    sheet.chart(Chart(
        stats.activity.iter().map(|(day, count)| (day.to_string(), *count)).collect(),
    ));

    let tables =
        [("Agent", &stats.by_agent), ("Source", &stats.by_source), ("Project", &stats.by_project)];
    for (heading, groups) in tables {
        let row = |(name, totals): &(String, Totals)| {
            (if name.is_empty() { "(none)".to_owned() } else { name.clone() }, figures(totals))
        };
        let rows = groups.iter().take(TABLE_ROWS).map(row).collect();
        add_table(&mut sheet, (heading, ["Sessions", "Size", "Tokens", "Cost"]), rows, &theme);
        if let Some(more @ 1..) = groups.len().checked_sub(TABLE_ROWS) {
            sheet.paragraph(Rich::new(&format!("and {more} more"), theme.dim));
        }
    }
    let largest = stats.largest.iter().map(|session| {
        let Totals { messages, bytes, .. } = Totals::of([session]);
        (session.label().to_owned(), [messages.to_string(), format::size(bytes)])
    });
    add_table(&mut sheet, ("Largest", ["Msgs", "Size"]), largest.collect(), &theme);
    sheet
}

fn figures(totals: &Totals) -> [String; 4] {
    let Totals { sessions, bytes, tokens, cost, .. } = totals;
    [sessions.to_string(), format::size(*bytes), thousands(*tokens), format!("${cost:.2}")]
}

/// "5,541,269".
fn thousands(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1_000), number % 1_000),
    }
}

/// A name, and numbers that are set flush right.
fn add_table<const N: usize>(
    sheet: &mut Sheet,
    (name, headings): (&str, [&str; N]),
    mut rows: Vec<(String, [String; N])>,
    theme: &Theme,
) {
    rows.insert(0, (name.to_owned(), headings.map(str::to_owned)));
    let widest =
        |at: usize| rows.iter().map(|(_, cells)| cells[at].len()).max().unwrap_or_default();
    let row = |(index, (name, cells)): (usize, &(String, [String; N]))| {
        let cells = cells.iter().enumerate().map(|(at, cell)| format!("{cell:>0$}", widest(at)));
        let style = if index == 0 { theme.heading } else { theme.plain };
        [text::excerpt(name, 50)].into_iter().chain(cells).map(|it| Rich::new(&it, style)).collect()
    };
    sheet.gap();
    sheet.table(rows.iter().enumerate().map(row).collect());
}
