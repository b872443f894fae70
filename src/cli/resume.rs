//! `resume` and `pick`, and the way to `park`, `fork` and `split`.

mod creating;
mod jumping;

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Context, Exit, browse, console};
use crate::create;
use crate::library::json;
use crate::library::resuming::{Last, Matches, ambiguous};
use crate::session::{Error, Result, Session, text};
use crate::tui::{self, Choice};

#[derive(Subcommand)]
pub enum Command {
    /// Go back into a session: the one named, else this terminal's last
    #[command(short_flag = 'c', long_flag_alias = "continue")]
    Resume(Resume),
    /// Choose sessions as you type, and print their REFs
    Pick { query: Vec<String> },
    /// Reserve a named session for later
    Park(creating::Park),
    /// Copy a session's history into a new one, in its own agent or another
    Fork(creating::Fork),
    /// Stage one fork of a session for each item
    Split(creating::Split),
}

#[derive(Args)]
pub struct Resume {
    /// An id or a title; on a terminal, also something like a title, or what it was about
    #[arg(value_name = "NAME")]
    name: Vec<String>,
    /// Match exactly, and make a session with that title if there is none
    #[arg(long, requires = "name", conflicts_with = "fuzzy")]
    create_if_missing: bool,
    /// The agent to look and create in; else the first that has a store
    #[arg(long, requires = "create_if_missing", value_name = "NAME")]
    agent: Option<String>,
    /// Match fuzzily even without a terminal, or with arguments for the agent
    #[arg(long)]
    fuzzy: bool,
    /// Print the command, and do not run it
    #[arg(long)]
    print: bool,
    /// Resume in a new tmux window
    #[arg(long, conflicts_with = "print")]
    window: bool,
    /// Start the agent even if the session is open elsewhere
    #[arg(long)]
    anyway: bool,
    /// For a session that is only in the vault: the folder OLD is NEW here
    #[arg(long, value_name = "OLD=NEW")]
    map: Vec<String>,
    /// Arguments for the agent
    #[arg(last = true, value_name = "ARGUMENT")]
    extra: Vec<String>,
}

pub fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Resume(arguments) => resume(context, &arguments),
        Command::Pick { query } => pick(context, query.join(" ").trim()),
        Command::Park(arguments) => creating::park(context, arguments),
        Command::Fork(arguments) => creating::fork(context, arguments),
        Command::Split(arguments) => creating::split(context, arguments),
    }
}

fn resume(context: &Context, arguments: &Resume) -> Result<Exit> {
    let Context { library, console } = context;
    let (name, map) =
        (arguments.name.join(" "), super::vault::folder_maps(context, &arguments.map)?);
    let is_by_hand = console::is_interactive() && arguments.extra.is_empty();
    let may_ask = is_by_hand && !arguments.print && !console.json;
    let session = if arguments.name.is_empty() {
        last(context, may_ask)?
    } else if name.trim().is_empty() {
        return Err(Error::usage("the name is empty")
            .hint("leave it out to resume this terminal's last session"));
    } else if arguments.create_if_missing {
        let made = create::find_or_park(library, &name, arguments.agent.as_deref())?;
        made.notes.iter().for_each(|note| console.warn(note));
        if made.commit.is_some() {
            console.note(format!("made {}", mention(&made.session)));
        }
        made.session
    } else {
        named(context, &name, arguments.fuzzy || is_by_hand)?
    };
    let session = match may_ask && !arguments.anyway {
        true => jumping::unless_open(context, session)?,
        false => Some(session),
    };
    let Some(mut session) = session else { return Ok(Exit::Done) };
    if !map.is_empty() && !arguments.print {
        let notes;
        (session, notes) = library.revive(&session, &map)?;
        notes.iter().for_each(|note| console.note(note));
    }
    let session = if may_ask { super::moving::offer(context, session)? } else { session };
    if arguments.window {
        library.open_window(&session, &arguments.extra)?.iter().for_each(|note| console.note(note));
        return Ok(Exit::Done);
    }
    if !arguments.print {
        return Err(browse::become_agent(context, &library.launch(&session, &arguments.extra)?));
    }
    let launch = match session.vaulted {
        Some(_) => library.reviving_command(&session, &map, &arguments.extra)?,
        None => library.resume_command(&session, &arguments.extra)?,
    };
    launch.notes.iter().for_each(|note| console.note(note));
    if console.json {
        console.document(&json!({
            "session": document(context, session)?,
            "argv": launch.argv,
            "cwd": launch.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
            "env": launch.env.iter().cloned().collect::<Value>(),
        }));
    } else {
        console.line(launch.line());
    }
    Ok(Exit::Done)
}

fn named(context: &Context, name: &str, fuzzy: bool) -> Result<Arc<Session>> {
    context.refresh()?;
    let Matches { sessions, is_loose, is_partial } =
        context.library.matching(name, fuzzy, &context.console.progress())?;
    match &sessions[..] {
        [session] if !(is_partial && console::is_interactive()) => {
            if is_loose {
                let how = if is_partial { "partly matched" } else { "matched" };
                context.console.note(format!("{} {how} {}", text::quoted(name), mention(session)));
            }
            Ok(session.clone())
        }
        _ if console::is_interactive() => {
            let choice = Choice::OneOf {
                about: &format!("like {}", text::quoted(name)),
                sessions: &sessions,
            };
            tui::pick(&context.library, &choice)?.pop().ok_or_else(nothing_chosen)
        }
        _ => Err(ambiguous(name, sessions.iter())),
    }
}

fn last(context: &Context, may_ask: bool) -> Result<Arc<Session>> {
    context.refresh()?;
    let unknown = "this terminal has no session";
    let (mut sessions, doubt, which) = match context.library.last()? {
        Last::OfTerminal(session) => return Ok(session),
        Last::PerhapsOfTerminal(sessions) => (
            sessions,
            "this terminal may have gone on to a later session",
            "the last one seen in it",
        ),
        Last::OfFolder(sessions) => (sessions, unknown, "the latest of this folder"),
        Last::Anywhere(session) => (vec![session], unknown, "the latest of any folder"),
    };
    if may_ask && sessions.len() > 1 {
        let choice =
            Choice::OneOf { about: &format!("to choose from, as {doubt}"), sessions: &sessions };
        return tui::pick(&context.library, &choice)?.pop().ok_or_else(nothing_chosen);
    }
    let others = match sessions.len() - 1 {
        0 => String::new(),
        others => format!(", a guess among {}", others + 1),
    };
    let session = sessions.swap_remove(0);
    context.console.note(format!("{doubt}, so this is {which}: {}{others}", mention(&session)));
    Ok(session)
}

fn pick(context: &Context, query: &str) -> Result<Exit> {
    context.refresh()?;
    let chosen = tui::pick(&context.library, &Choice::Several { query })?;
    if chosen.is_empty() {
        return Ok(Exit::Incomplete);
    }
    if context.console.json {
        let sessions = chosen.into_iter().map(|session| document(context, session));
        context.console.document(&json!({ "sessions": sessions.collect::<Result<Vec<_>>>()? }));
    } else {
        chosen.iter().for_each(|session| context.console.line(session.key.to_string()));
    }
    Ok(Exit::Done)
}

fn nothing_chosen() -> Error {
    Error::refused("no session was chosen")
}

fn mention(session: &Session) -> String {
    format!("{} ({})", text::quoted(session.label()), session.id)
}

fn document(context: &Context, session: Arc<Session>) -> Result<Value> {
    let Context { library, console } = context;
    let described = library.describe(&[session], &console.progress())?;
    let form =
        described.first().map(|one| json::session(&one.session, &one.summary, library.now()));
    Ok(form.unwrap_or_default())
}
