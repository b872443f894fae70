//! `commit` and `undo`: the dry run, the question and the report.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::changes::{self, Runs};
use super::console::Console;
use super::{Context, Exit};
use crate::library::{Among, CommitNumber, DryRun, Force, Report, Row, Status, json, tally};
use crate::session::secrets::hidden;
use crate::session::{Result, format};

#[derive(Args)]
pub struct Asking {
    /// Only show what would happen
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Args)]
#[command(
    after_help = "--yes is refused unless the plan is as the last `commit --dry-run` showed it."
)]
pub struct Arguments {
    #[command(flatten)]
    asking: Asking,
    /// First save what will be deleted there, as Markdown
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Include sessions that may be open: recently active, or their agent is running
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Undo {
    /// The commit's number; else the newest that is neither an undo nor undone
    #[arg(value_name = "N")]
    number: Option<i64>,
    /// Only the changes to this session; may be repeated
    #[arg(long, value_name = "REF")]
    only: Vec<String>,
    #[command(flatten)]
    asking: Asking,
    /// Include sessions that may be open: recently active, or their agent is running
    #[arg(long)]
    force: bool,
}

pub fn run(context: &Context, arguments: &Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let export = arguments.export.as_deref();
    let force = if arguments.force { Force::Deletes } else { Force::No };
    if arguments.asking.yes {
        return apply(context, &library.remembered(force)?, export);
    }
    let dry_run = library.dry_run(force)?;
    if arguments.asking.dry_run {
        library.remember(&dry_run)?;
    } else if dry_run.ready() == 0 {
        return apply(context, &dry_run, None);
    }
    show_before_asking(context, &dry_run, &arguments.asking);
    if dry_run.deletes_content() && export.is_none() {
        console.advise("Deleted sessions stay in the trash until you empty it. To keep them in the store, `librarian archive` them instead; for a Markdown backup first, commit with `--export DIR`.");
    }
    if dry_run.has_live_guess() {
        console.advise("`librarian commit --force` overrides a guess that a session is live.");
    }
    if arguments.asking.dry_run {
        return Ok(Exit::Done);
    }
    let question = format!("Commit {}?", format::count(dry_run.ready(), "change"));
    console
        .confirm(&question, "run `librarian commit --dry-run`, then `librarian commit --yes`")?;
    apply(context, &dry_run, export)
}

pub fn undo(context: &Context, arguments: &Undo) -> Result<Exit> {
    let Context { library, console } = context;
    let log = if arguments.only.is_empty() { Vec::new() } else { library.log()? };
    let rows: Vec<_> = log.iter().flat_map(|commit| &commit.rows).map(|row| &row.change).collect();
    let among = Among::Changes { rows: &rows, place: "the log" };
    let only = arguments.only.iter().map(|reference| library.key_among(reference, among));
    let only = only.collect::<Result<Vec<_>>>()?;
    let force = if arguments.force { Force::Deletes } else { Force::No };
    let dry_run = library.undo_dry_run(arguments.number.map(CommitNumber), &only, force)?;
    if let Some(commit) = &dry_run.undoes {
        let (by, when) = (super::log::authors(commit), format::ago(commit.time, library.now()));
        console.note(format!(
            "Undoing commit {}, staged by {by} and committed {when}.",
            commit.number
        ));
        if dry_run.has_live_guess() {
            let command = format!("librarian undo {} --force", commit.number);
            console.note(format!("`{command}` overrides a guess that a session is live."));
        }
    }
    // Without a number, emptying the trash after the dry run could change which commit is meant.
    let target =
        dry_run.undoes.as_ref().map(|commit| commit.number).filter(|_| arguments.number.is_none());
    if arguments.asking.dry_run {
        target.map(|number| library.remember_undo(number)).transpose()?;
        print_dry_run(context, &dry_run);
        return Ok(Exit::Done);
    }
    if let Some(number) = target.filter(|_| arguments.asking.yes) {
        library.require_undo_as_shown(number)?;
    }
    if !arguments.asking.yes && dry_run.ready() > 0 {
        show_before_asking(context, &dry_run, &arguments.asking);
        console.confirm(
            &format!("Undo {}?", format::count(dry_run.ready(), "change")),
            "run `librarian undo --yes`",
        )?;
    }
    apply(context, &dry_run, None)
}

/// With `--json` the one document is the report, so the question's table goes beside it.
fn show_before_asking(context: &Context, dry_run: &DryRun, asking: &Asking) {
    if asking.dry_run || !context.console.json {
        return print_dry_run(context, dry_run);
    }
    for Row { change, status, detail } in &dry_run.rows {
        let argument = change.action.argument().unwrap_or_default();
        context.console.note(format!(
            "{} {} {} {argument} {}",
            status.name(),
            change.action.name(),
            change.shown_label(),
            hidden(detail)
        ));
    }
}

pub fn apply(context: &Context, dry_run: &DryRun, export: Option<&Path>) -> Result<Exit> {
    let Context { library, console } = context;
    Ok(conclude(console, &library.commit(dry_run, export, &console.progress())?))
}

pub fn conclude(console: &Console, report: &Report) -> Exit {
    if console.json {
        console.document(&json::report(report));
        report.unfinished().into_iter().for_each(|note| console.warn(&note));
    } else {
        print_report(console, report);
    }
    report.warnings.iter().for_each(|warning| console.warn(warning));
    if report.rows.iter().all(|row| row.status == Status::Applied) {
        Exit::Done
    } else {
        Exit::Incomplete
    }
}

pub fn print_dry_run(context: &Context, dry_run: &DryRun) {
    let runs = if dry_run.undoes.is_some() { Runs::Each } else { Runs::Grouped };
    print_plan(context, &dry_run.rows, runs);
}

pub fn print_plan(context: &Context, rows: &[Row], runs: Runs) {
    let console = &context.console;
    if console.json {
        return console.document(&json!({ "changes": json::rows(rows) }));
    }
    if rows.is_empty() {
        return console.line("The plan is empty.");
    }
    changes::print(context, rows, runs);
    let ready = rows.iter().filter(|row| row.status == Status::Ready).count();
    let (all, blocked) = (tally(rows.iter().map(|row| &row.change)), rows.len() - ready);
    console
        .paragraph(&format!("{all}: {ready} ready, {blocked} blocked. Nothing has changed yet."));
}

fn print_report(console: &Console, report: &Report) {
    if report.rows.is_empty() {
        return console.line("Nothing to commit.");
    }
    changes::print_each(console, &report.rows);
    report.exported.iter().for_each(|path| console.line(format!("exported {}", path.display())));
    let applied = report.rows.iter().filter(|row| row.status == Status::Applied).count();
    let skipped = Some(report.rows.len() - applied)
        .filter(|&skipped| skipped > 0)
        .map(|skipped| format!(", skipped {skipped}"));
    match report.commit.filter(|_| applied > 0) {
        Some(number) => console.line(format!(
            "Commit {number} applied {}{}. To take it back: librarian undo {number}",
            format::count(applied, "change"),
            skipped.unwrap_or_default()
        )),
        None if report.unsettled > 0 => {}
        None => console.line("Nothing was changed."),
    }
    report.advice().into_iter().for_each(|advice| console.paragraph(advice));
    report.unfinished().into_iter().for_each(|note| console.line(note));
}
