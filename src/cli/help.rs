//! Groups the commands by task in `librarian --help`, which clap lists in one run.

use std::ffi::OsString;
use std::fmt::Write;

use clap::builder::StyledStr;
use clap::error::ErrorKind;
use clap::{Command, CommandFactory, Parser};

use super::args::Arguments;

const GROUPS: [(&str, &str); 8] = [
    ("Find and read", "browse list show pick stats meaning"),
    ("Continue", "resume reopen fork split park handoff export"),
    ("Stage a change", "rename archive unarchive delete pin unpin tag untag move tidy"),
    ("Commit and undo", "plan commit log undo trash"),
    ("Keep sessions, and free disk", "vault offload restore compact"),
    ("Remove secrets", "secrets redact"),
    ("Work with your agent", "connect ask mcp hook"),
    ("Set up", "doctor config attach completions man"),
];

/// Exits with the help or the error, if that is what the arguments call for.
pub fn parse(arguments: Vec<OsString>) -> Arguments {
    Arguments::try_parse_from(&arguments).unwrap_or_else(|error| {
        // The groups are laid out only when they are wanted, as every start would pay for them.
        let wants_help = error.kind() == ErrorKind::DisplayHelp;
        let grouped = wants_help.then(|| grouped().try_get_matches_from(arguments).err());
        grouped.flatten().unwrap_or(error).exit()
    })
}

fn grouped() -> Command {
    let (root, mut template) = (Arguments::command(), StyledStr::new());
    let style = *root.get_styles().get_header();
    template.push_str("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let commands = names.split(' ').filter_map(|name| root.find_subcommand(name).cloned());
        let commands = commands.enumerate().map(|(at, command)| command.display_order(at));
        let group = Command::new(heading).subcommands(commands).disable_help_subcommand(true);
        let list = group.help_template("{subcommands}").render_help();
        let _ = write!(template, "\n{style}{heading}:{style:#}\n{}", list.ansi());
    }
    let _ = write!(template, "\n{style}Options:{style:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let root = Arguments::command();
        let shown = root.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands = Vec::from_iter(shown.map(Command::get_name));
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        commands.sort();
        grouped.sort();
        assert_eq!(grouped, commands);
    }
}
