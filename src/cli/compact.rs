//! `compact`: the dry run, the question and the report.

use serde_json::{Value, json};

use super::commit::Asking;
use super::{Context, Exit, interrupt};
use crate::compact::{self, Compaction, summary};
use crate::library::Status;
use crate::session::{Result, format};

pub fn run(context: &Context, asking: &Asking) -> Result<Exit> {
    let Context { library, console } = context;
    let mut rows = compact::dry_run(library);
    let ready = rows.iter().filter(|row| row.status == Status::Ready).count();
    if ready > 0 && !asking.dry_run {
        if !asking.yes {
            // With `--json` the one document is the report.
            let show = |line| if console.json { console.note(line) } else { console.line(line) };
            lines(&rows).into_iter().for_each(show);
            console.advise("No session changes. Do not start these agents until it is done.");
            let question = format!("Compact {}?", format::count(ready, "database"));
            console.confirm(&question, "run `librarian compact --yes`")?;
        }
        rows = compact::run(library, &rows, &interrupt::cancelling(console.progress()))?;
    }
    if console.json {
        console.document(&json!({
            "databases": rows.iter().map(Compaction::json).collect::<Value>(),
            "freed": rows.iter().map(Compaction::freed).sum::<u64>(),
        }));
    } else {
        lines(&rows).into_iter().for_each(|line| console.line(line));
    }
    let is_done = asking.dry_run || rows.iter().all(|row| row.status == Status::Applied);
    Ok(if is_done { Exit::Done } else { Exit::Incomplete })
}

fn lines(rows: &[Compaction]) -> Vec<String> {
    let mut lines = Vec::new();
    for row in rows {
        lines.push(format!("{:8} {}", row.status.name(), row.describe()));
        lines.extend((!row.detail.is_empty()).then(|| format!("{:8} {}", "", row.detail)));
    }
    lines.push(summary(rows));
    lines
}
