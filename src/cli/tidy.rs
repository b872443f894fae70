//! `tidy` and `stats`.

mod stats;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};

use super::{Context, Exit, interrupt, stage};
use crate::library::delegating::Delegation;
use crate::library::json;
use crate::library::tidying::{Find, Rules, Tidied};
use crate::session::{Error, Result, format};

#[derive(Subcommand)]
pub enum Command {
    /// Stage a cleanup: duplicates, empty, trivial and stale sessions, missing titles, and large ones to offload
    Tidy(Tidy),
    /// Show where the sessions, the space and the money go
    Stats {
        /// Only the sessions that match strictly
        query: Vec<String>,
    },
}

#[derive(Args)]
#[command(
    after_help = "It only proposes: read the rows with `plan`, and apply them with `commit`."
)]
pub struct Tidy {
    /// Only the sessions that match strictly: whole words, nothing fuzzy
    query: Vec<String>,
    /// Look only for these
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = one_of(Find::ALL, Find::name))]
    only: Vec<Find>,
    /// Idle for this many days, a session is stale [default: 60, or as configured]
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    stale_days: Option<u32>,
    /// Of each scheduled job, keep the last N runs and archive the rest
    #[arg(long, value_name = "N")]
    keep_last: Option<usize>,
    /// Have this agent propose the titles. Parts of those sessions go to its model provider
    #[arg(long, value_name = "AGENT")]
    with: Option<String>,
}

/// Parses one of these values by its name.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |typed| all.into_iter().find(|&value| name(value) == typed).ok_or("unknown"))
}

pub fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Tidy(arguments) => tidy(context, arguments),
        Command::Stats { query } => stats::run(context, &query.join(" ")),
    }
}

fn tidy(context: &Context, arguments: Tidy) -> Result<Exit> {
    let Context { library, console } = context;
    let mut rules = Rules::usual(&library.environment().settings);
    if !arguments.only.is_empty() {
        rules.finds = arguments.only;
    }
    if rules.finds == [Find::Large] && !library.is_vault_on() {
        return Err(Error::refused("large sessions are offloaded, and the vault is off")
            .hint("run `librarian vault on` first"));
    }
    rules.stale_days = arguments.stale_days.unwrap_or(rules.stale_days);
    rules.keep_last = arguments.keep_last;
    if let Some(agent) = &arguments.with {
        library.connections().delegate(agent)?;
        if !rules.finds.contains(&Find::Titles) {
            return Err(Error::usage("--with proposes titles, which --only leaves out"));
        }
    }
    context.refresh()?;
    let query = arguments.query.join(" ");
    let mut tidied = library.tidy(&query, &rules, &console.progress())?;
    let delegation = arguments.with.map(|agent| retitle(context, &query, &agent, &mut tidied));
    tidied.warnings.iter().for_each(|warning| console.warn(warning));
    let exit = match delegation.transpose()? {
        Some(delegation) if console.json => {
            console.document(&serde_json::json!({
                "changes": json::rows(&library.staged_rows(&tidied.staged)?),
                "spared": json::spared(&tidied.staged.spared),
                "with": delegation.json(),
            }));
            Exit::Done
        }
        _ => stage::print_staged(context, &tidied.staged)?,
    };
    let examined = format::count(tidied.examined, "session");
    let kinds: Vec<_> = tidied.staged.changes.iter().filter_map(|change| change.kind).collect();
    let counts: Vec<String> = kinds
        .chunk_by(PartialEq::eq)
        .map(|same| format!("{} {}", same[0].name(), same.len()))
        .collect();
    if tidied.examined == 0 {
        console.note("no session matches");
    } else if counts.is_empty() {
        console.note(format!("Nothing new to propose for {examined}."));
    } else if !console.json {
        console.note(format!("Of {examined}, by reason: {}.", counts.join(" · ")));
        console.note("`librarian plan drop --reason KIND` drops rows; `plan soften` turns deletes into archives.");
    }
    Ok(exit)
}

fn retitle(context: &Context, query: &str, agent: &str, tidied: &mut Tidied) -> Result<Delegation> {
    let Context { library, console } = context;
    let request = library.title_request(query, agent, &console.progress())?;
    let nothing = || "No session is left to title, so nothing is sent.".into();
    console.note(request.announcement().unwrap_or_else(nothing));
    let progress = interrupt::cancelling(console.progress());
    let delegation = library.title_through(&request, tidied, &progress)?;
    tidied.warnings.extend(delegation.fallback.clone());
    Ok(delegation)
}
