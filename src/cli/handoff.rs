//! `export` and `handoff`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::show::ExtrasArguments;
use super::stage::Chosen;
use super::{Context, Exit, browse, interrupt};
use crate::library::exporting::{Format, HandoffOptions, Part, Shaping};
use crate::library::{Purpose, Selected};
use crate::session::{Error, ErrorKind, Progress, Result, format, text};

#[derive(Subcommand)]
pub enum Command {
    /// Write sessions out as Markdown, JSON lines or a web page
    Export(ExportArguments),
    /// Write a session's transcript and summary, and print a prompt for a new session
    Handoff(HandoffArguments),
}

#[derive(Args)]
pub struct HandoffArguments {
    /// The session; this terminal's if left out
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// Make just this part
    #[arg(long, value_enum, value_name = "PART")]
    only: Option<PartName>,
    /// Write here, in place of the archive root or the workspace's handoffs folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Have this agent write the summary, which is called the router. The transcript goes to its model provider
    #[arg(long, value_name = "AGENT")]
    with: Option<String>,
    /// Then start this agent on the prompt
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,
    #[command(flatten)]
    shaping: ShapingArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum PartName {
    Transcript,
    Router,
    Prompt,
}

#[derive(Args)]
pub struct ExportArguments {
    #[command(flatten)]
    chosen: Chosen,
    /// What to write
    #[arg(long, value_enum, default_value = "md")]
    format: FormatName,
    /// Write files in this folder, in place of standard output
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    shaping: ShapingArguments,
}

#[derive(Args)]
struct ShapingArguments {
    /// Mask passwords, keys and tokens in the transcript
    #[arg(long)]
    redact: bool,
    /// Leave out the turns that compaction took from the model's context
    #[arg(long)]
    active_only: bool,
    /// Cut each message, and each text of a tool call, at this many characters
    #[arg(long, value_name = "N")]
    max_chars: Option<NonZeroUsize>,
    #[command(flatten)]
    extras: ExtrasArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    #[value(alias = "markdown")]
    Md,
    Jsonl,
    Html,
}

impl From<&ShapingArguments> for Shaping {
    fn from(
        &ShapingArguments { redact, active_only, max_chars, extras }: &ShapingArguments,
    ) -> Self {
        Self { redact, active_only, max_chars, repeats: false, extras: extras.into() }
    }
}

pub fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Export(arguments) => export(context, &arguments),
        Command::Handoff(arguments) => hand_off(context, arguments),
    }
}

fn hand_off(context: &Context, arguments: HandoffArguments) -> Result<Exit> {
    let Context { library, console } = context;
    let HandoffArguments { reference, only, out, with, to, shaping } = arguments;
    let only = only.map(|part| match part {
        PartName::Transcript => Part::Transcript,
        PartName::Router => Part::Router,
        PartName::Prompt => Part::Prompt,
    });
    if to.is_some() && only.is_some_and(|part| part != Part::Prompt) {
        return Err(Error::usage("--to starts an agent on the prompt, which --only leaves out"));
    }
    context.refresh()?;
    let session = match &reference {
        Some(reference) => library.resolve(reference)?,
        None => library.session_to_hand_off()?,
    };
    if reference.is_none() {
        console.note(format!("this terminal's session is {}", text::quoted(session.label())));
    }
    // An agent that cannot be started is found out before anything is written.
    to.as_ref().map(|agent| library.connections().successor(agent, &session, "")).transpose()?;
    let options = HandoffOptions { only, out, shaping: Shaping::from(&shaping) };
    let (made, delegation) = match &with {
        None => (library.hand_off(&session, &options)?, None),
        Some(agent) => {
            let session = library.select_one(&session.key.to_string(), &console.progress())?;
            let request = library.router_request(&session, &options, agent)?;
            console.note(request.announcement());
            let progress = interrupt::cancelling(console.progress());
            let (made, delegation) = library.hand_off_through(&request, &progress)?;
            drop(progress);
            delegation.fallback.iter().for_each(|why| console.warn(why));
            (made, Some(delegation))
        }
    };

    made.notes.iter().for_each(|note| console.note(note));
    let [transcript, router] = [&made.transcript, &made.router]
        .map(|path| path.as_ref().map(|path| path.to_string_lossy()));
    if console.json {
        let mut document =
            json!({ "transcript": transcript, "router": router, "prompt": made.prompt });
        if let Some(delegation) = delegation {
            document["with"] = delegation.json();
        }
        console.document(&document);
    } else if let Some(prompt) = &made.prompt {
        // Standard output is the prompt alone, so that it can be piped.
        if let Some((transcript, router)) = transcript.zip(router) {
            let length = format::count(made.messages, "message");
            console.note(format!("transcript: {transcript} ({length}, read back and counted)"));
            console.note(format!("router: {router}\n"));
        }
        console.line(prompt);
    } else {
        transcript.into_iter().chain(router).for_each(|path| console.line(path));
    }
    match to.zip(made.prompt) {
        Some((agent, prompt)) => {
            console.finish()?;
            Err(browse::become_agent(
                context,
                &library.connections().successor(&agent, &session, &prompt)?,
            ))
        }
        None => Ok(Exit::Done),
    }
}

fn export(context: &Context, arguments: &ExportArguments) -> Result<Exit> {
    let Context { library, console } = context;
    if console.json && arguments.out.is_none() {
        return Err(Error::usage("--json lists the files that were written, so it needs --out")
            .hint("for the sessions themselves as JSON, use --format jsonl"));
    }
    let Selected { sessions, is_partial, .. } = arguments.chosen.select(context, Purpose::Read)?;
    let sessions: Vec<_> = sessions.iter().map(|session| &**session).collect();
    let format = match arguments.format {
        FormatName::Md => Format::Markdown,
        FormatName::Jsonl => Format::Jsonl,
        FormatName::Html => Format::Html,
    };
    let manner = (format, Shaping::from(&arguments.shaping));
    let exported = match &arguments.out {
        Some(folder) => library.export_to_folder(&sessions, manner, folder, &console.progress())?,
        None => {
            // A bar would be drawn through the text.
            let is_watched = console.columns.is_some();
            let progress = if is_watched { Progress::default() } else { console.progress() };
            library.export_as_text(&sessions, manner, &progress, |part| {
                console.line(part.strip_suffix('\n').unwrap_or(part));
                Ok(())
            })?
        }
    };

    let failures = exported.failures.iter().map(ToString::to_string);
    let warnings: Vec<_> = exported.warnings.iter().cloned().chain(failures).collect();
    warnings.iter().for_each(|warning| console.warn(warning));
    let files: Vec<_> = exported.files.iter().map(|path| path.to_string_lossy()).collect();
    if console.json {
        console.document(&json!({
            "files": files,
            "sessions": exported.sessions,
            "messages": exported.messages,
            "warnings": warnings,
        }));
    } else {
        files.iter().for_each(|path| console.line(path));
    }
    if sessions.is_empty() {
        console.note("no session matches, so nothing was exported");
    } else if !files.is_empty() {
        console.note(format!(
            "exported {} with {}, read back and counted",
            format::count(exported.sessions, "session"),
            format::count(exported.messages, "message")
        ));
    }
    Ok(match exported.failures.first().map(|failure| failure.kind) {
        None if !is_partial => Exit::Done,
        None | Some(ErrorKind::Unreadable) => Exit::Unreadable,
        Some(_) => Exit::Incomplete,
    })
}
