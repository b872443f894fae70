//! `commit` and `undo`: the dry run, the question and the report.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::console::Console;
use super::table::{Fit, Table};
use super::{Context, Exit};
use crate::library::tidying::group_runs;
use crate::library::{Among, CommitNumber, DryRun, Force, Report, Row, Status, json, tally};
use crate::session::{Author, Result, format};

const FEWEST_GROUPED: usize = 3;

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
    /// Delete sessions that are perhaps open: just used, or in a running agent's reach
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
        console.note("Deleted sessions stay in the trash until you empty it. To keep them in the store, `librarian archive` them instead;");
        console.note("for a Markdown backup first, commit with `--export DIR`.");
    }
    if dry_run.has_live_guess() {
        console.note("`librarian commit --force` overrides a guess that a session is live.");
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
    let dry_run = library
        .undo_dry_run(arguments.number.map(CommitNumber), &only.collect::<Result<Vec<_>>>()?)?;
    if let Some(commit) = &dry_run.undoes {
        let (by, when) = (super::log::authors(commit), format::ago(commit.time, library.now()));
        console.note(format!(
            "Undoing commit {}, staged by {by} and committed {when}.",
            commit.number
        ));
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
            "{} {} {} {argument} {detail}",
            status.name(),
            change.action.name(),
            change.label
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

/// How the runs of one scheduled job are shown.
#[derive(Clone, Copy)]
pub enum Runs {
    Grouped,
    Each,
}

pub fn print_dry_run(context: &Context, dry_run: &DryRun) {
    print_plan(context, dry_run, if dry_run.undoes.is_some() { Runs::Each } else { Runs::Grouped });
}

pub fn print_plan(context: &Context, dry_run: &DryRun, runs: Runs) {
    let console = &context.console;
    if console.json {
        return console.document(&json!({ "changes": json::rows(&dry_run.rows) }));
    }
    if dry_run.rows.is_empty() {
        return console.line("The plan is empty.");
    }
    match runs {
        Runs::Grouped => print_grouped(context, &dry_run.rows),
        Runs::Each => print_rows(console, &dry_run.rows),
    }
    let (ready, all) = (dry_run.ready(), tally(dry_run.rows.iter().map(|row| &row.change)));
    console.line(format!(
        "{all}: {ready} ready, {} blocked. Nothing has changed yet.",
        dry_run.rows.len() - ready
    ));
}

/// Ready rows that do one thing, for one reason, to the runs of one job are shown as one.
pub fn print_grouped(context: &Context, rows: &[Row]) {
    if rows.len() < FEWEST_GROUPED {
        return print_rows(&context.console, rows);
    }
    let jobs = context.library.jobs_of(rows.iter().map(|row| &row.change));
    let groups = group_runs(rows.iter().zip(&jobs).map(|(Row { change, status, .. }, job)| {
        let job = job.as_ref().filter(|_| *status == Status::Ready)?;
        let why = change.kind.ok_or(&change.reason);
        Some((job, change.action.name(), change.action.tag(), why, &change.author))
    }));
    let mut shown = Vec::new();
    for group in groups {
        let Some(job) = jobs[group[0]].as_ref().filter(|_| group.len() >= FEWEST_GROUPED) else {
            shown.extend(group.into_iter().map(|at| rows[at].clone()));
            continue;
        };
        let mut row = rows[group[0]].clone();
        row.change.label = format!("{} runs like {}", group.len(), row.change.label);
        row.change.id = format!("job:{}", job.id).into();
        row.detail += if row.detail.is_empty() { "" } else { " · " };
        row.detail += "and so on: `librarian plan --all` lists each";
        shown.push(row);
    }
    print_rows(&context.console, &shown);
}

pub fn print_rows(console: &Console, rows: &[Row]) {
    let mut table = Table::new([
        ("Status", Fit::Whole),
        ("Change", Fit::Whole),
        ("Session", Fit::Elastic),
        ("", Fit::Below),
        ("ID", Fit::Whole),
        ("By", Fit::Whole),
    ]);
    for Row { change, status, detail } in rows {
        let verb =
            if *status == Status::Applied { change.action.past() } else { change.action.name() };
        let by =
            if change.author == Author::User { String::new() } else { change.author.to_string() };
        let label = crate::session::text::excerpt(&change.label, 60);
        let cells = [
            status.name().into(),
            verb.into(),
            label,
            change.action.argument().unwrap_or_default(),
            change.id.to_string(),
            by,
        ];
        let notes: Vec<&str> = change
            .reason
            .as_deref()
            .into_iter()
            .chain([detail.as_str()])
            .filter(|note| !note.is_empty())
            .collect();
        table.add(cells, (!notes.is_empty()).then(|| notes.join(" · ")));
    }
    table.print(console);
}

fn print_report(console: &Console, report: &Report) {
    if report.rows.is_empty() {
        return console.line("Nothing to commit.");
    }
    print_rows(console, &report.rows);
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
    report.unfinished().into_iter().for_each(|note| console.line(note));
}
