//! `log`: the commits.

use clap::Args;
use serde_json::json;

use super::table::{Fit, Table};
use super::{Context, Exit, changes};
use crate::library::{Commit, Status, json, tally};
use crate::session::{Error, Result, format, text};

#[derive(Args)]
pub struct Arguments {
    /// Show this commit's changes
    #[arg(value_name = "N")]
    number: Option<i64>,
    /// Show only the newest so many
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

pub fn run(context: &Context, arguments: &Arguments) -> Result<Exit> {
    let console = &context.console;
    let mut log = context.library.log()?;
    if let Some(number) = arguments.number {
        log.retain(|commit| commit.number.0 == number);
        if log.is_empty() {
            return Err(Error::not_found(format!("there is no commit {number}"))
                .hint("`librarian log` lists them"));
        }
    }
    log.truncate(arguments.limit.unwrap_or(usize::MAX));
    if console.json {
        console.document(&json!({ "commits": log.iter().map(json::commit).collect::<Vec<_>>() }));
        return Ok(Exit::Done);
    }
    if log.is_empty() {
        console.line("Nothing has been committed yet.");
    }
    let mut table = Table::new([
        ("Commit", Fit::Number),
        ("When", Fit::Optional(0)),
        ("By", Fit::Elastic),
        ("Applied", Fit::Elastic),
        ("Sessions", Fit::Label),
        ("", Fit::Whole),
    ]);
    for entry in &log {
        let applied =
            || entry.rows.iter().filter(|row| row.status == Status::Applied).map(|row| &row.change);
        let skipped = entry.rows.len() - applied().count();
        let notes = [
            entry.undoes.map(|number| format!("undoes {number}")),
            entry.undone.then(|| "undone".into()),
            (skipped > 0).then(|| format!("{skipped} skipped")),
        ];
        let labels: Vec<_> =
            applied().take(4).map(|change| text::excerpt(&change.shown_label(), 40)).collect();
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        table.add(
            [
                entry.number.to_string(),
                format::moment(entry.time),
                authors(entry),
                tally(applied()),
                labels.join(", "),
                notes.join(", "),
            ],
            None,
        );
    }
    table.print(console);
    if let Some(entry) = log.first().filter(|_| arguments.number.is_some()) {
        console.line("");
        changes::print_each(console, &entry.rows);
    }
    Ok(Exit::Done)
}

pub fn authors(commit: &Commit) -> String {
    commit.authors.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
