//! `config`, `completions` and `man`.

mod completions;
mod manual;
mod settings;

use clap::Subcommand;

use super::{Context, Exit};
use crate::library::{Query, Sort};
use crate::session::{Error, Result, text};

#[derive(Subcommand)]
pub enum Command {
    /// Print where the configuration is, and the settings in force
    Config,
    /// Print a shell's completion script
    Completions { shell: completions::Shell },
    /// Print the man page
    Man,
    /// Print every session's title, for the completion scripts
    #[command(hide = true)]
    Titles,
}

pub fn run(context: &Context, command: Command) -> Result<Exit> {
    let Context { library, console } = context;
    match command {
        Command::Config => settings::print(context)?,
        Command::Completions { shell } => console.line(completions::script(shell).trim_end()),
        Command::Man => console
            .line(manual::page().map_err(|cause| Error::failed(cause.to_string()))?.trim_end()),
        Command::Titles => {
            library.refresh()?;
            let found = library.find(
                &Query::default().including_archived(),
                Sort::Active,
                &console.progress(),
            )?;
            found
                .hits
                .iter()
                .filter_map(|hit| hit.session.title.as_deref())
                .for_each(|title| console.line(text::one_line(title)));
        }
    }
    Ok(Exit::Done)
}
