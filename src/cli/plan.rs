//! `plan`: the staged changes, and second thoughts about them.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, Subcommand};
use crossterm::style::{ContentStyle, Stylize};
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGQUIT};

use super::changes::{self, Runs};
use super::tidy::one_of;
use super::{Context, Exit, commit, stage};
use crate::editor;
use crate::library::tidying::Side;
use crate::library::{Among, ChangeFilter, Edited, Force, Purpose, Selector, Status, json};
use crate::session::{Change, Error, Key, Kind, Result, format, text};

#[derive(Args)]
pub struct Arguments {
    /// Only the changes with all these words in their title, action, reason or status
    words: Vec<String>,
    #[command(subcommand)]
    command: Option<Command>,
    /// Give each run of a scheduled job a row of its own
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Edit the plan as text in $VISUAL or $EDITOR. Saving stages, and commits nothing
    Edit {
        /// Add a line for each session that matches strictly, to retitle it or give it a verb
        query: Vec<String>,
    },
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
    /// Keep this duplicate instead of the one that tidy chose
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

pub fn run(context: &Context, Arguments { words, command, all }: Arguments) -> Result<Exit> {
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
    let runs = if all { Runs::Each } else { Runs::Grouped };
    match command {
        None if words.is_empty() => {}
        None => return filter(context, &words, runs),
        Some(Command::Edit { query }) => return edit(context, &query.join(" ")),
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
    commit::print_plan(context, &library.dry_run(Force::No)?.rows, runs);
    Ok(Exit::Done)
}

fn filter(context: &Context, words: &[String], runs: Runs) -> Result<Exit> {
    let Context { library, console } = context;
    let mut rows = library.dry_run(Force::No)?.rows;
    let (all, filter) = (rows.len(), ChangeFilter::new(&words.join(" ")));
    rows.retain(|row| filter.matches_row(row));
    if rows.is_empty() {
        refuse_misspelt_command(words)?;
    }
    if !rows.is_empty() || console.json {
        commit::print_plan(context, &rows, runs);
    }
    console.note(format!("That is {} of the plan's {}.", rows.len(), format::count(all, "change")));
    Ok(Exit::Done)
}

/// A script that says `plan claer` must not go on as if the plan had been cleared.
fn refuse_misspelt_command(words: &[String]) -> Result<()> {
    let Some(typed) = words.first() else { return Ok(()) };
    let commands = Command::augment_subcommands(clap::Command::new("plan"));
    let mut names = commands.get_subcommands().map(clap::Command::get_name);
    match names.find(|name| strsim::damerau_levenshtein(name, typed) <= 1) {
        Some(name) => Err(Error::usage(format!("no change has the word {}", text::quoted(typed)))
            .hint(format!("did you mean `librarian plan {name}`?"))),
        None => Ok(()),
    }
}

fn edit(context: &Context, query: &str) -> Result<Exit> {
    let Context { library, console } = context;
    context.refresh()?;
    let mut matches = Vec::new();
    if !query.trim().is_empty() {
        let selector = Selector::Matching(query.into());
        let selected = library.select(&selector, Purpose::Change, &console.progress())?;
        selected.warnings.iter().for_each(|warning| console.warn(warning));
        matches = selected.sessions;
        if matches.is_empty() {
            console.note("no session matches");
        }
    }
    let edited = if matches.is_empty() && library.plan()?.is_empty() {
        console.note("The plan is empty. `librarian plan edit QUERY` adds a line for each match.");
        Edited::default()
    } else {
        // Ctrl-C reaches us too, but is the editor's while it runs.
        let is_ours = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGQUIT] {
            let _ = signal_hook::flag::register_conditional_default(signal, is_ours.clone());
        }
        library.edit_plan_text(&matches, |file| {
            is_ours.store(false, Ordering::SeqCst);
            let ran = editor::run(library.environment(), file);
            is_ours.store(true, Ordering::SeqCst);
            ran
        })?
    };
    let staged = &edited.staged;
    if console.json {
        console.document(&json!({
            "changes": json::rows(&library.dry_run(Force::No)?.rows),
            "spared": json::spared(&staged.spared),
            "staged": staged.changes.len(),
            "unstaged": edited.unstaged.len(),
        }));
    } else if !staged.changes.is_empty() {
        changes::print(context, &library.staged_rows(staged)?, Runs::Grouped);
    }
    stage::print_spared(context, &staged.spared);
    console.advise(&match staged.plan.as_str() {
        "" => format!("{}.", edited.summary()),
        plan => format!(
            "{}. The plan holds {plan}: `librarian commit` shows the dry run and asks.",
            edited.summary()
        ),
    });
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
