//! `plan`: the staged changes, and second thoughts about them.

use std::collections::HashSet;

use clap::{Args, Subcommand};
use crossterm::style::{ContentStyle, Stylize};
use serde_json::{Value, json};

use super::commit::{self, Runs};
use super::tidy::one_of;
use super::{Context, Exit};
use crate::library::tidying::Side;
use crate::library::{Among, Force, Status};
use crate::session::{Change, Key, Kind, Result, format};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Give each run of a scheduled job a row of its own
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Unstage some changes
    #[command(group = clap::ArgGroup::new("which").required(true).multiple(true)
        .args(["references", "reason", "job", "blocked"]))]
    Drop {
        #[command(flatten)]
        rows: Rows,
        /// Unstage the rows that are blocked
        #[arg(long)]
        blocked: bool,
    },
    /// Turn deletes into archives: those named, else all of them
    Soften(Rows),
    /// Keep a duplicate, and put its keeper aside instead
    Swap {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Show a duplicate against its keeper
    Diff {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Unstage everything
    Clear,
}

/// A row must pass every test that is given.
#[derive(Args)]
struct Rows {
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// The rows that a tidy proposed for these reasons
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = one_of(Kind::ALL, Kind::name))]
    reason: Vec<Kind>,
    /// The runs of this scheduled job
    #[arg(long, value_name = "ID")]
    job: Option<String>,
}

impl Rows {
    fn is_narrowed(&self) -> bool {
        !self.references.is_empty() || !self.reason.is_empty() || self.job.is_some()
    }

    fn chosen(&self, context: &Context) -> Result<HashSet<Change>> {
        let plan = context.library.plan()?;
        let among = Among::Changes { rows: &plan.iter().collect::<Vec<_>>(), place: "the plan" };
        let named = |reference: &String| context.library.key_among(reference, among);
        let keys = self.references.iter().map(named).collect::<Result<HashSet<Key>>>()?;
        let jobs = context.library.jobs_of(plan.iter());
        let chosen = plan.into_iter().zip(jobs).filter(|(change, job)| {
            (keys.is_empty() || keys.contains(&change.key))
                && (self.reason.is_empty()
                    || change.kind.is_some_and(|kind| self.reason.contains(&kind)))
                && self.job.as_ref().is_none_or(|id| job.as_ref().is_some_and(|job| job.id == id))
        });
        Ok(chosen.map(|(change, _)| change).collect())
    }
}

pub fn run(context: &Context, Arguments { command, all }: Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let dropped = |changes: Vec<Change>| {
        console.note(format!("dropped {}", format::count(changes.len(), "change")));
    };
    let duplicate = |reference: &str| {
        context.refresh()?;
        let plan = library.plan()?;
        let rows: Vec<_> = plan.iter().collect();
        library.key_among(reference, Among::Changes { rows: &rows, place: "the plan" })
    };
    match command {
        None => {}
        Some(Command::Clear) => dropped(library.unstage(|_| true)?),
        Some(Command::Drop { rows, blocked }) => {
            let mut going = if rows.is_narrowed() { rows.chosen(context)? } else { HashSet::new() };
            if blocked {
                let dry_run = library.dry_run(Force::No)?;
                let stuck = dry_run.staged().filter(|(_, row)| row.status == Status::Blocked);
                going.extend(stuck.map(|(change, _)| change.clone()));
            }
            dropped(library.unstage(|change| going.contains(change))?);
        }
        Some(Command::Soften(rows)) => {
            let chosen = rows.chosen(context)?;
            let softened = library.soften(|change| chosen.contains(change))?;
            console.note(format!(
                "{} will be archived instead of deleted",
                format::count(softened.len(), "session")
            ));
        }
        Some(Command::Swap { reference }) => {
            let key = duplicate(&reference)?;
            library.swap(&key)?;
            console.note(format!("{key} is now the keeper"));
        }
        Some(Command::Diff { reference }) => return diff(context, &duplicate(&reference)?),
    }
    let runs = if all { Runs::Each } else { Runs::Grouped };
    commit::print_plan(context, &library.dry_run(Force::No)?, runs);
    Ok(Exit::Done)
}

fn diff(context: &Context, key: &Key) -> Result<Exit> {
    let Context { library, console } = context;
    let comparison = library.compare(key)?;
    let plain = ContentStyle::new();
    let form = |side| match side {
        Side::Both => ("both", "", "", plain),
        Side::Session => ("session", "[-", "-]", plain.red()),
        Side::Keeper => ("keeper", "{+", "+}", plain.green()),
    };
    if console.json {
        let messages = comparison.messages.iter().map(|(role, pieces)| {
            let pieces =
                pieces.iter().map(|(side, text)| json!({ "in": form(*side).0, "text": text }));
            json!({ "role": role.name(), "pieces": pieces.collect::<Value>() })
        });
        let messages: Value = messages.collect();
        console.document(&json!({ "messages": messages, "tools_differ": comparison.tools_differ }));
        return Ok(Exit::Done);
    }
    for (role, pieces) in &comparison.messages {
        console.spans(&[(role.name(), plain.bold())]);
        let marked = pieces.iter().map(|(side, text)| {
            let (_, open, close, style) = form(*side);
            (format!("{open}{text}{close}"), style)
        });
        console.spans(&marked.collect::<Vec<_>>());
        console.line("");
    }
    console.note("[-only in this session-] {+only in its keeper+}");
    if comparison.tools_differ {
        console.note("Their tool calls, tool results or sub-agents differ too.");
    }
    Ok(Exit::Done)
}
