//! `vault`, and staging what comes back from it.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::stage::{self, Chosen, Manner};
use super::{Context, Exit};
use crate::library::vault::{Synced, Verification, wording};
use crate::library::{Purpose, Selection, json};
use crate::session::{Action, Change, Error, FolderMap, Result, text};

#[derive(Args)]
#[command(after_help = "Alone, it says whether it is on, and what it holds.\n\
                        The vault is private to you, and is not encrypted.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Keep every session from now on
    On {
        /// Its folder: a new one, or a vault that other machines share
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// What this machine is called in it, in place of its host name
        #[arg(long, value_name = "NAME")]
        machine: Option<String>,
    },
    /// Stop keeping sessions. What it holds stays, and stays listed
    Off,
    /// Bring it up to date now
    Sync,
    /// Check every byte, and name the sessions that any damage touches
    Verify,
}

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    chosen: Chosen,
    /// The folder OLD is NEW here. Folders below the other machine's home need none
    #[arg(long, value_name = "OLD=NEW")]
    map: Vec<String>,
    /// Restore under this title, if the old one has been taken
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    manner: Manner,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let synced = match arguments.command {
        None => None,
        Some(Command::On { folder, machine }) => {
            let notes = library.turn_vault_on(folder.as_deref(), machine.as_deref())?;
            notes.iter().for_each(|note| console.warn(note));
            console.advise("The vault is private to you, and is not encrypted. The screen, an agent's hook and `librarian vault sync` bring it up to date.");
            Some(library.sync_vault(&console.progress())?)
        }
        Some(Command::Off) => library.turn_vault_off().map(|()| None)?,
        Some(Command::Sync) => return sync(context),
        Some(Command::Verify) => return verify(context),
    };
    let status = library.vault_status()?;
    status.problem.iter().for_each(|problem| console.warn(&problem.to_string()));
    synced.iter().for_each(|synced| warn_of(context, synced));
    if console.json {
        console.document(&json::vault(&status));
    } else {
        wording::status(&status, library.environment()).iter().for_each(|line| console.line(line));
    }
    Ok(synced.as_ref().map_or(Exit::Done, exit_of))
}

fn exit_of(synced: &Synced) -> Exit {
    if synced.failures.is_empty() { Exit::Done } else { Exit::Incomplete }
}

fn warn_of(context: &Context, synced: &Synced) {
    let failures = synced
        .failures
        .iter()
        .filter(|it| !synced.warnings.iter().any(|said| said.starts_with(*it)));
    synced.warnings.iter().chain(failures).for_each(|warning| context.console.warn(warning));
}

fn sync(context: &Context) -> Result<Exit> {
    let Context { library, console } = context;
    let synced = library.sync_vault(&console.progress())?;
    warn_of(context, &synced);
    let Synced { kept, failures, warnings, .. } = &synced;
    if console.json {
        console.document(&json!({ "kept": kept, "failures": failures, "warnings": warnings }));
    } else {
        console.line(wording::synced(&synced));
    }
    Ok(exit_of(&synced))
}

fn verify(Context { library, console }: &Context) -> Result<Exit> {
    let found = library.verify_vault(&console.progress())?;
    let Verification { files, bytes, sessions, damaged_files, touched, warnings } = &found;
    warnings.iter().for_each(|warning| console.warn(warning));
    if console.json {
        let touched = touched.iter().map(|it| {
            json!({
                "ref": it.reference, "title": it.title, "machine": it.machine,
                "earlier_copy": it.has_earlier,
            })
        });
        console.document(&json!({
            "ok": found.is_sound(), "files": files, "bytes": bytes, "sessions": sessions,
            "damaged_files": damaged_files.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
            "damaged_sessions": touched.collect::<Value>(),
            "warnings": warnings,
        }));
    } else {
        wording::damage(&found).iter().for_each(|line| console.line(line));
        console.line(wording::verified(&found));
        if !found.is_sound() {
            console.advise(wording::AFTER_DAMAGE);
        }
    }
    Ok(if found.is_sound() { Exit::Done } else { Exit::Incomplete })
}

pub fn restore(context: &Context, Restore { chosen, map, title, manner }: Restore) -> Result<Exit> {
    let map = folder_maps(context, &map)?;
    let mut selected = chosen.select(context, Purpose::Unarchive)?;
    if selected.selection == Selection::Bulk {
        selected.sessions.retain(|session| session.vaulted.is_some());
    }
    let retitled =
        |change| Change { action: Action::Restore { new_title: title.clone() }, ..change };
    let changes =
        selected.sessions.iter().map(|it| context.library.restoring(it, &map).map(retitled));
    stage::submit(context, changes.collect::<Result<_>>()?, selected.selection, &manner)
}

pub fn folder_maps(context: &Context, typed: &[String]) -> Result<Vec<FolderMap>> {
    let parse = |typed: &String| {
        let pair = typed.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = pair.ok_or_else(|| {
            Error::usage(format!("{} is not a pair of folders", text::quoted(typed)))
                .hint("write it like --map /srv/work=~/work")
        })?;
        let [from, to] = [old, new].map(|folder| context.library.environment().expand(folder));
        Ok(FolderMap { from, to })
    };
    typed.iter().map(parse).collect()
}
