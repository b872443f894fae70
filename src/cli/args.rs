//! Every command and flag. Scripts depend on these names.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{
    assist, attach, commit, doctor, handoff, list, log, meaning, plan, reopen, resume, secrets,
    setup, stage, tidy, trash, vault,
};
use crate::session::{Error, Result};

const AFTER_HELP: &str = "\
With no command, librarian opens its terminal UI.

To begin:
  librarian list redis timeout    find by what was said
  librarian resume pricing        go back in, by title
  librarian tidy                  stage a cleanup
  librarian commit                see it, then say yes
  librarian undo                  take it back

A REF is a session's id, a unique start of it, its exact title, or its link.
Changes are staged in a plan; no session changes until you commit, and every commit can be undone.";

#[derive(Parser)]
#[command(name = "librarian", version, about, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The Hermes profile to work in
    #[arg(short, long, global = true, conflicts_with_all = ["demo", "demo_reset"])]
    pub profile: Option<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Use a private plan, as scripts should
    #[arg(long, global = true, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Use a made-up library, kept between runs
    #[arg(long, global = true)]
    pub demo: bool,
    /// Make the demo library anew, and use it
    #[arg(long, global = true)]
    pub demo_reset: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the terminal UI, on a query if one is given
    Browse {
        query: Vec<String>,
        /// Start in the search box, ready to type
        #[arg(long)]
        search: bool,
    },
    /// List sessions, or search them
    #[command(visible_alias = "search", alias = "find")]
    List(list::Arguments),
    /// Print a session's summary and transcript
    Show {
        #[arg(value_name = "REF")]
        reference: String,
        #[command(flatten)]
        extras: super::show::ExtrasArguments,
    },
    /// Stage a new title
    Rename(stage::Rename),
    /// Stage archiving, which hides sessions and keeps them
    Archive(stage::Targets),
    /// Stage bringing archived sessions back into the list
    Unarchive(stage::Targets),
    /// Stage moving sessions to the trash
    Delete(stage::Delete),
    /// Stage a pin, which guards against deleting
    Pin(stage::Targets),
    /// Stage removing a pin
    Unpin(stage::Targets),
    /// Stage adding a tag
    Tag {
        name: String,
        #[command(flatten)]
        targets: stage::Targets,
    },
    /// Stage removing a tag
    Untag {
        name: String,
        #[command(flatten)]
        targets: stage::Targets,
    },
    /// Stage moving the sessions of a folder to its new place
    Move(super::moving::Arguments),
    /// List the keys, tokens and passwords that sessions hold, masked
    Secrets {
        /// Only the sessions that match strictly, or the one with this id
        query: Vec<String>,
    },
    /// Stage replacing secrets by a marker, wherever a session's agent keeps them
    Redact(secrets::Redact),
    /// Show the staged changes, or amend them
    Plan(plan::Arguments),
    /// Show the dry run, ask, and apply the plan
    Commit(commit::Arguments),
    /// List the commits, or show one
    Log(log::Arguments),
    /// Take a commit back
    Undo(commit::Undo),
    /// List deleted sessions, restore them, or forget them for good
    Trash(trash::Arguments),
    /// Back up every session in a folder, the vault, which machines can share
    Vault(vault::Arguments),
    /// Stage moving sessions out of their agent's store and into the vault, still listed
    Offload(stage::Delete),
    /// Stage bringing sessions back from the vault
    Restore(vault::Restore),
    /// Give the free pages of the agents' databases back to the disk
    Compact(commit::Asking),
    /// Reconnect tags, commits and trash to an agent's folder that has moved
    Attach(attach::Arguments),
    /// Search by meaning as well as by words, with a small model that runs here
    Meaning(meaning::Arguments),
    #[command(flatten)]
    Resuming(resume::Command),
    /// Bring back the sessions that were open when tmux or the machine stopped
    Reopen(reopen::Arguments),
    #[command(flatten)]
    Tidying(tidy::Command),
    #[command(flatten)]
    Exporting(handoff::Command),
    #[command(flatten)]
    Assisting(assist::Command),
    /// Note which session an agent has open; `connect` has the agent run this
    Hook { agent: OsString },
    #[command(flatten)]
    Doctor(doctor::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

/// The arguments, with a query's `-word` and `-source:cron` kept from being read as flags. They
/// get a leading space, which a query ignores.
pub fn guard_negations(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    const TAKE_QUERIES: [&str; 10] =
        ["list", "search", "find", "browse", "trash", "tidy", "pick", "stats", "plan", "secrets"];
    let (mut command, mut in_query): (Option<String>, _) = (None, false);
    let mut follows_flag = false;
    let guard = |(at, argument): (usize, OsString)| {
        let text = argument.to_str().unwrap_or_default();
        let is_limit =
            text.strip_prefix("-n").is_some_and(|number| number.parse::<usize>().is_ok());
        let is_negation = in_query
            && text.len() > 2
            && text.starts_with('-')
            && !text.starts_with("--")
            && !is_limit;
        if text == "--"
            || (command.as_deref() == Some("trash") && ["empty", "restore"].contains(&text))
        {
            in_query = false;
        } else if at > 0 && command.is_none() && !follows_flag && !text.starts_with('-') {
            (command, in_query) = (Some(text.into()), TAKE_QUERIES.contains(&text));
        }
        follows_flag = ["-p", "--profile", "--plan"].contains(&text);
        if is_negation { format!(" {text}").into() } else { argument }
    };
    arguments.enumerate().map(guard).collect()
}

/// In a query, `-pwork` could choose the profile "work" or leave out the word "pwork".
pub fn refuse_ambiguous(
    arguments: impl Iterator<Item = OsString>,
    profiles: &[String],
) -> Result<()> {
    let guarded = guard_negations(arguments);
    match profiles.iter().find(|name| guarded.contains(&format!(" -p{name}").into())) {
        Some(name) => Err(Error::usage(format!("`-p{name}` is ambiguous in a query"))
            .hint(format!("write `-p {name}`"))),
        None => Ok(()),
    }
}
