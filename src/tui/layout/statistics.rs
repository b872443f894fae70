//! Where the sessions, the space and the money go.

use super::chart::Chart;
use super::{Rich, Sheet};
use crate::library::tidying::{Stats, StatsTable, Totals};
use crate::session::format;
use crate::tui::theme::Theme;

pub fn sheet(stats: &Stats, tidy_key: &str, theme: Theme) -> Sheet {
    let (mut sheet, total) = (Sheet::new(theme), stats.total);
    if total.sessions == 0 {
        let advice = "No session matches strictly. Use whole words, or clear the search.";
        sheet.paragraph(Rich::new(advice, theme.plain));
        return sheet;
    }
    let rest = format!(" {}", stats.overview());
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
    for sentence in stats.savings() {
        sheet.paragraph(Rich::new(&sentence, theme.plain));
    }
    for warning in &stats.warnings {
        sheet.paragraph(Rich::new(&format!("Warning: {warning}"), theme.warning));
    }

    sheet.heading(&format!("Sessions by the {} they were last active", stats.period.name()));
    sheet.chart(Chart(
        stats.activity.iter().map(|(day, count)| (day.to_string(), *count)).collect(),
    ));

    for StatsTable { heading, rows, more } in stats.tables() {
        add_table(&mut sheet, (heading, StatsTable::FIGURES), rows);
        if more > 0 {
            sheet.paragraph(Rich::new(&format!("and {more} more"), theme.dim));
        }
    }
    sheet.gap();
    stats.footnotes().for_each(|note| sheet.paragraph(Rich::new(note, theme.dim)));
    let largest = stats.largest.iter().map(|session| {
        let Totals { messages, bytes, .. } = Totals::of([session]);
        (session.label().to_owned(), [messages.to_string(), format::size(bytes)])
    });
    add_table(&mut sheet, ("Largest", ["Msgs", "Size"]), largest.collect());
    add_table(&mut sheet, ("On disk", ["Size"]), stats.disk.rows());
    sheet
}

/// A name, and numbers that are set flush right.
fn add_table<const N: usize>(
    sheet: &mut Sheet,
    (name, headings): (&str, [&str; N]),
    mut rows: Vec<(String, [String; N])>,
) {
    rows.insert(0, (name.to_owned(), headings.map(str::to_owned)));
    let widest =
        |at: usize| rows.iter().map(|(_, cells)| cells[at].len()).max().unwrap_or_default();
    let row = |(name, cells): &(String, [String; N])| {
        let cells = cells.iter().enumerate().map(|(at, cell)| format!("  {cell:>0$}", widest(at)));
        (name.clone(), cells.collect())
    };
    sheet.gap();
    sheet.table(rows.iter().map(row).collect());
}
