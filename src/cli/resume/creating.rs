//! `park`, `fork` and `split`.

use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::{document, mention};
use crate::cli::{Context, Exit, browse, console, interrupt, stage};
use crate::create::{self, Proposal};
use crate::library::Made;
use crate::session::{Author, Error, Progress, Result, Session, text};

#[derive(Args)]
pub struct Park {
    /// The title, exactly. A session that has it is reused
    #[arg(required = true)]
    title: Vec<String>,
    /// The agent to park it with; else the first that has a store
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model to resume it on; else the agent's default
    #[arg(short, long)]
    model: Option<String>,
    /// The provider of that model; else the agent's default
    #[arg(long)]
    provider: Option<String>,
    /// Run one turn, with no tools, in which the model answers PARKED
    #[arg(long)]
    ack: bool,
    /// Do not check the model against the provider's list
    #[arg(long)]
    no_verify: bool,
}

#[derive(Args)]
pub struct Original {
    #[arg(value_name = "REF")]
    reference: String,
    /// Carry the history up to this message, as `show` numbers them
    #[arg(long, value_name = "N")]
    at: Option<usize>,
}

#[derive(Args)]
pub struct Fork {
    #[command(flatten)]
    original: Original,
    /// Make it a session of this agent, or of one store, such as claude@work
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,
    /// The fork's title; else the original's, with "(fork)" unless it goes to another agent
    #[arg(long)]
    title: Option<String>,
    /// What the fork is for. It becomes the last prompt
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,
    /// Only show what would be carried, and what would not
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct Split {
    #[command(flatten)]
    original: Original,
    /// Each becomes a fork's title and brief
    #[arg(value_name = "ITEM", required_unless_present = "tickets")]
    items: Vec<String>,
    /// One fork for each ticket key, such as ENG-142, that the session mentions
    #[arg(long)]
    tickets: bool,
}

impl Original {
    fn session(&self, context: &Context) -> Result<Arc<Session>> {
        let Context { library, console } = context;
        context.refresh()?;
        library.select_one(&self.reference, &console.progress())
    }
}

pub fn park(context: &Context, arguments: Park) -> Result<Exit> {
    let Park { title, agent, model, provider, ack, no_verify } = arguments;
    let title = title.join(" ");
    let park =
        create::Park { title, agent, model, provider, unverified: no_verify, acknowledge: ack };
    let progress =
        if ack { interrupt::cancelling(Progress::default()) } else { Progress::default() };
    let made = create::park(&context.library, &park, &Author::User, &progress)?;
    let (id, model) = (&made.session.id, made.session.model.as_deref().unwrap_or("default"));
    report(context, &made, &format!("SESSION_ID={id} MODEL={model} STATUS=parked"))
}

pub fn fork(context: &Context, Fork { original, to, title, focus, dry_run }: Fork) -> Result<Exit> {
    let Context { library, console } = context;
    let fork = create::Fork { title, at: original.at, focus, to };
    let original = original.session(context)?;
    if dry_run {
        return show_proposal(
            context,
            &create::propose_fork(library, &original, &fork, &Author::User)?,
        );
    }
    let made = create::fork(library, &original, &fork, &Author::User)?;
    let session = &made.session;
    report(context, &made, &session.key.to_string())?;
    let place = fork.to.iter().map(|_| format!(" in {}", create::store_name(&session.key.store)));
    let detail = if made.detail.is_empty() { String::new() } else { format!(": {}", made.detail) };
    console.advise(&format!(
        "Made {}{}{detail}.",
        text::quoted(session.label()),
        String::from_iter(place)
    ));
    if let Some(commit) = made.commit.filter(|_| !console.json) {
        let id = &session.id;
        console.note(format!(
            "To go on: librarian resume {id}. To take it back: librarian undo {commit}"
        ));
    }
    if fork.to.is_some() && !console.json && console::is_interactive() && library.can_start(session)
    {
        let question = format!("Start {} on it now? [y/N]", create::store_name(&session.key.store));
        if matches!(console.ask(&question).as_deref(), Some("y" | "yes")) {
            return Err(browse::become_agent(
                context,
                &library.launch(&create::unused(session), &[])?,
            ));
        }
    }
    Ok(Exit::Done)
}

fn show_proposal(Context { console, .. }: &Context, proposal: &Proposal) -> Result<Exit> {
    proposal.notes.iter().for_each(|note| console.note(note));
    if console.json {
        console.document(&proposal.json());
    } else {
        console.paragraph(&format!("Would make {}. Nothing has changed yet.", proposal.summary()));
    }
    Ok(Exit::Done)
}

pub fn split(context: &Context, Split { original, mut items, tickets }: Split) -> Result<Exit> {
    let session = original.session(context)?;
    if tickets {
        items.extend(create::tickets(&context.library, &session)?);
    }
    if items.is_empty() {
        return Err(Error::not_found(format!("{} mentions no ticket key", mention(&session)))
            .hint("name the items: librarian split REF ITEM…"));
    }
    stage::print_staged(
        context,
        &create::split(&context.library, &session, &items, original.at, &Author::User)?,
    )
}

fn report(context: &Context, made: &Made, line: &str) -> Result<Exit> {
    made.notes.iter().for_each(|note| context.console.note(note));
    if context.console.json {
        let (session, Made { detail, notes, .. }) =
            (document(context, made.session.clone())?, made);
        context.console.document(&json!({ "session": session, "detail": detail, "notes": notes }));
    } else {
        context.console.line(line);
    }
    Ok(Exit::Done)
}
