//! `stats`, as text and as JSON.

use serde_json::{Value, json};

use crate::cli::console::Console;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, list};
use crate::library::json;
use crate::library::tidying::{Group, Period, Stats, StatsTable, Totals};
use crate::session::{Result, format};

const BAR_COLUMNS: usize = 40;

pub fn run(context: &Context, typed: &str) -> Result<Exit> {
    let Context { library, console } = context;
    let refresh = context.refresh()?;
    let stats = library.stats(typed, &console.progress())?;
    stats.warnings.iter().for_each(|warning| console.warn(warning));
    if console.json {
        console.document(&document(context, &stats, &refresh.warnings)?);
    } else {
        print(context, &stats);
    }
    Ok(if refresh.unreadable { Exit::Unreadable } else { Exit::Done })
}

fn document(context: &Context, stats: &Stats, warnings: &[String]) -> Result<Value> {
    let totals = |sums: Totals| {
        json!({
            "sessions": sums.sessions,
            "messages": sums.messages,
            "bytes": sums.bytes,
            "tokens": sums.tokens,
            "cached_tokens": sums.cached_tokens,
            "cost": sums.cost.unwrap_or_default(),
        })
    };
    let groups = |groups: &[Group]| -> Value {
        let group = |group: &Group| {
            let mut value = totals(group.totals);
            value["name"] = Some(group.name.as_str()).filter(|name| !name.is_empty()).into();
            value
        };
        groups.iter().map(group).collect()
    };
    let largest = context.library.describe(&stats.largest, &context.console.progress())?;
    let largest = largest.iter().map(|found| {
        let mut value = json::session(&found.session, &found.summary, context.library.now());
        value["bytes"] = Totals::of([&found.session]).bytes.into();
        value
    });
    let bars = stats.activity.iter();
    let bars = bars.map(|(start, count)| json!({ "start": start.to_string(), "sessions": count }));
    Ok(json!({
        "total": totals(stats.total),
        "archived": totals(stats.archived),
        "by_agent": groups(&stats.by_agent),
        "by_source": groups(&stats.by_source),
        "by_project": groups(&stats.by_project),
        "by_model": groups(&stats.by_model),
        "by_day": groups(&stats.by_day),
        "period": stats.period.name(),
        "activity": bars.collect::<Value>(),
        "largest": largest.collect::<Value>(),
        "tidy": { "delete": totals(stats.deletable), "archive": totals(stats.archivable) },
        "offload": totals(stats.offloadable),
        "vaulted": totals(stats.vaulted),
        "disk": json::disk_use(&stats.disk),
        "warnings": ([warnings, &stats.warnings].concat()),
    }))
}

fn print(context: &Context, stats: &Stats) {
    let console = &context.console;
    if stats.total.sessions == 0 {
        console.line("0 sessions");
        return print_disk(console, stats);
    }
    console.line(format!(
        "{} {}",
        format::count(stats.total.sessions, "session"),
        stats.overview()
    ));
    stats.tables().into_iter().for_each(|table| print_table(console, table));
    console.line("");
    stats.footnotes().for_each(|note| console.line(note));
    print_activity(console, stats);

    console.line("");
    let mut table = Table::new([
        ("Largest", Fit::Elastic),
        ("Size", Fit::Number),
        ("Active", Fit::Number),
        ("ID", Fit::Whole),
    ]);
    for session in &stats.largest {
        let size = format::size(Totals::of([session]).bytes);
        let age = format::age(session.last_active, context.library.now());
        table.add([list::title(session), size, age, session.id.to_string()], None);
    }
    table.print(console);
    console.line("");
    console.line(match (stats.deletable, stats.archivable) {
        (Totals { sessions: 0, .. }, Totals { sessions: 0, .. }) => {
            "A tidy would delete and archive nothing.".into()
        }
        (deleted, archived) => format!(
            "A tidy would delete {}, freeing {}, and archive {} ({}).",
            format::count(deleted.sessions, "session"),
            format::size(deleted.bytes),
            archived.sessions,
            format::size(archived.bytes),
        ),
    });
    print_disk(console, stats);
}

fn print_disk(console: &Console, stats: &Stats) {
    if stats.disk.total() == 0 {
        return;
    }
    let mut table = Table::new([("On disk", Fit::Elastic), ("Size", Fit::Number)]);
    stats.disk.rows().into_iter().for_each(|(label, [size])| table.add([label, size], None));
    console.line("");
    table.print(console);
    stats.savings().iter().for_each(|sentence| console.paragraph(sentence));
}

fn print_table(console: &Console, StatsTable { heading, rows, more }: StatsTable) {
    let figures = StatsTable::FIGURES.map(|name| (name, Fit::Number));
    let mut table = Table::new([&[(heading, Fit::Elastic)], &figures[..]].concat());
    for (label, figures) in rows {
        table.add([label].into_iter().chain(figures), None);
    }
    console.line("");
    table.print(console);
    if more > 0 {
        console.line(format!("and {more} more (--json has them all)"));
    }
}

fn print_activity(console: &Console, stats: &Stats) {
    let most = stats.activity.iter().map(|&(_, count)| count).max().unwrap_or_default().max(1);
    let room = console.columns.map_or(BAR_COLUMNS, |all| all.saturating_sub(24).min(BAR_COLUMNS));
    let (heading, form) = match stats.period {
        Period::Day => ("Last active", "%a %b %d"),
        Period::Week => ("Week of", "%Y-%m-%d"),
        Period::Month => ("Last active", "%b %Y"),
    };
    let mut table =
        Table::new([(heading, Fit::Whole), ("Sessions", Fit::Number), ("", Fit::Whole)]);
    for &(start, count) in &stats.activity {
        let bar = "█".repeat((count * room).div_ceil(most));
        table.add([start.format(form).to_string(), count.to_string(), bar], None);
    }
    console.line("");
    table.print(console);
}
