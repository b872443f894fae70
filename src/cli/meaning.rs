//! `meaning`: the model that finds sessions by what they mean.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Context, Exit};
use crate::library::embedding::{self, Coverage, FILES, LICENCE, MODEL_NAME, Source};
use crate::session::{Result, format};

#[derive(Args)]
#[command(after_help = "Alone, it says whether it is on, and how much is embedded.\n\
                        The model runs on this machine, and no text leaves it.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Fetch the model
    On {
        /// Take its files from this folder, with no network
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Remove the model and its vectors
    Off,
    /// Embed every session now, newest first. If it is stopped, it carries on next time
    Fill,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let mut warnings = Vec::new();
    match arguments.command {
        None => {}
        Some(Command::On { .. }) if library.meaning().verify().is_ok() => {}
        Some(Command::On { from }) => install(context, from)?,
        Some(Command::Off) => library.remove_model()?,
        Some(Command::Fill) => {
            warnings = library.embed_all(&console.progress())?;
        }
    }
    warnings.iter().for_each(|warning| console.warn(warning));
    report(context)?;
    Ok(if warnings.is_empty() { Exit::Done } else { Exit::Incomplete })
}

fn install(Context { library, console }: &Context, from: Option<PathBuf>) -> Result<()> {
    let environment = library.environment();
    let source = match from {
        Some(folder) => Source::Folder(environment.expand(folder)),
        None => Source::Address(embedding::address(environment)),
    };
    if let Source::Address(address) = &source {
        let size = format::size(FILES.iter().map(|file| file.bytes as u64).sum());
        console.note(format!("Fetching the model {MODEL_NAME} ({size}, {LICENCE}) from"));
        FILES.iter().for_each(|file| console.note(format!("  {address}/{}", file.path)));
        console.note(format!("into {}", environment.abbreviate(&library.meaning().folder)));
    }
    library.meaning().install(&source, &console.progress())
}

fn report(context: &Context) -> Result<()> {
    let Context { library, console } = context;
    let coverage = || {
        library.meaning().verify()?;
        context.refresh()?;
        library.coverage()
    };
    let coverage = library.meaning().is_on().then(coverage).transpose()?;
    if console.json {
        console.document(&json!({
            "on": coverage.is_some(),
            "model": MODEL_NAME,
            "folder": library.meaning().folder.to_string_lossy(),
            "sessions": coverage.as_ref().map(|it| it.sessions),
            "embedded": coverage.as_ref().map(|it| it.embedded),
            "vector_bytes": coverage.as_ref().map(|it| it.bytes),
        }));
    } else if let Some(coverage @ Coverage { sessions, embedded, .. }) = &coverage {
        console.line(format!("Search by meaning is on: {coverage}."));
        if embedded < sessions {
            console
                .line("The rest follow while the screen is open, or by `librarian meaning fill`.");
        }
    } else {
        console.line("Search by meaning is off. `librarian meaning on` fetches its model.");
    }
    Ok(())
}
