//! `mcp`, `connect` and `ask`.

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Context, Exit, browse};
use crate::assist;
use crate::connect::Parts;
use crate::library::Library;
use crate::session::Result;
use crate::tmux;

#[derive(Subcommand)]
pub enum Command {
    /// Put a request in plain language to your connected agent, which proposes and never commits
    Ask(Ask),
    /// Set up an agent to search and stage for you, and to report which session it has open
    Connect(Connect),
    /// Run the MCP server, through which an agent searches and stages
    Mcp {
        /// Mark the agent's changes with this name; else with the one that it gives
        #[arg(long)]
        name: Option<String>,
    },
}

#[derive(Args)]
pub struct Connect {
    #[arg(value_parser = agents())]
    agent: String,
    /// Take them away again
    #[arg(long)]
    remove: bool,
    /// Leave out the hook, which tells librarian what runs in each terminal, or take it out
    #[arg(long, conflicts_with = "remove")]
    no_hook: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show what would be done
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

#[derive(Args)]
pub struct Ask {
    #[arg(required = true)]
    request: Vec<String>,
    /// The agent to ask; else the first that is connected
    #[arg(long, value_name = "NAME", value_parser = agents())]
    agent: Option<String>,
    /// Inside tmux too, run the agent here, and not in a pane beside the screen
    #[arg(long)]
    here: bool,
    /// Print the command, and do not run it
    #[arg(long)]
    print: bool,
}

fn agents() -> PossibleValuesParser {
    PossibleValuesParser::new(Library::agents())
}

pub fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Ask(arguments) => ask(context, &arguments),
        Command::Connect(arguments) => connect(context, &arguments),
        Command::Mcp { name } => {
            crate::system::give_back_large_blocks();
            assist::serve(context.library.reopened()?, name)
        }
    }
    .map(|()| Exit::Done)
}

fn connect(context: &Context, arguments: &Connect) -> Result<()> {
    let Connect { agent, remove, no_hook, yes, dry_run } = arguments;
    let Context { library, console } = context;
    let connecting = library.connections().connecting(
        agent,
        match (remove, no_hook) {
            (true, _) => Parts::None,
            (false, true) => Parts::AllButHook,
            (false, false) => Parts::All,
        },
    )?;
    let (title, steps) = (connecting.title, &connecting.steps);
    connecting.notes.iter().for_each(|note| console.note(note));
    let show = |line: String| if console.json { console.note(line) } else { console.line(line) };
    if steps.is_empty() {
        show(format!(
            "{title} is {}.",
            if *remove { "not connected" } else { "already connected" }
        ));
    } else {
        show(format!("To {} {title}:", if *remove { "disconnect" } else { "connect" }));
        steps.iter().for_each(|step| show(format!("  {step}")));
    }
    let applies = !steps.is_empty() && !dry_run;
    if applies {
        if !yes {
            console.confirm("Go ahead?", "add --yes")?;
        }
        connecting.apply()?;
        show(match remove {
            true => format!("{title} is disconnected."),
            false => format!(
                "{title} is connected, from its next start. Try: librarian ask what did I work on last week"
            ),
        });
    } else if !steps.is_empty() {
        show("Nothing has changed yet.".into());
    }
    if console.json {
        console.document(&json!({ "agent": agent, "steps": steps, "applied": applies }));
    }
    Ok(())
}

fn ask(context: &Context, Ask { request, agent, here, print }: &Ask) -> Result<()> {
    let Context { library, console } = context;
    let launch = library.connections().ask(&request.join(" "), agent.as_deref())?;
    if !print && !here && tmux::is_inside(library.environment()) && super::console::is_interactive()
    {
        launch.notes.iter().for_each(|note| console.note(note));
        library.connections().open_pane(&launch)?;
        return browse::run(context, &[], false).map(drop);
    }
    if !print {
        return Err(browse::become_agent(context, &launch));
    }
    launch.notes.iter().for_each(|note| console.note(note));
    if console.json {
        console.document(&json!({ "argv": launch.argv }));
    } else {
        console.line(launch.line());
    }
    Ok(())
}
