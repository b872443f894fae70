//! Completion scripts: clap's own, with session titles added where a command takes a session.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, ValueEnum};

use crate::cli::args::Arguments;

/// Stands for the titles in the script that clap writes for zsh.
const TITLES: &str = "SESSION_TITLES";

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

fn takes_session(command: &Command, argument: &Arg) -> bool {
    let first = argument.get_value_names().and_then(<[_]>::first);
    argument.is_positional()
        && first
            .is_some_and(|name| name == "REF" || (name == "NAME" && command.get_name() == "resume"))
}

pub fn script(shell: Shell) -> String {
    let mut root = Arguments::command();
    let mut names = Vec::new();
    for command in root.get_subcommands_mut() {
        let ids: Vec<_> = command
            .get_arguments()
            .filter(|argument| takes_session(command, argument))
            .map(|argument| argument.get_id().clone())
            .collect();
        if !ids.is_empty() {
            names.push(command.get_name().to_owned());
            names.extend(command.get_short_flag().map(|flag| format!("-{flag}")));
        }
        if matches!(shell, Shell::Zsh) {
            let marked = |argument: Arg| {
                if ids.contains(argument.get_id()) {
                    argument.value_parser(PossibleValuesParser::new([TITLES]))
                } else {
                    argument
                }
            };
            *command = command.clone().mut_args(marked);
        }
    }
    let mut generate = |shell: clap_complete::Shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut root, "librarian", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    };
    match shell {
        Shell::Bash => {
            generate(clap_complete::Shell::Bash)
                + &include_str!("../../../assets/shell/titles.bash")
                    .replace("@COMMANDS@", &names.join(" "))
        }
        Shell::Fish => {
            names.retain(|name| !name.starts_with('-'));
            generate(clap_complete::Shell::Fish)
                + &include_str!("../../../assets/shell/titles.fish")
                    .replace("@COMMANDS@", &names.join(" "))
        }
        Shell::Zsh => {
            let titles = include_str!("../../../assets/shell/titles.zsh");
            let script = generate(clap_complete::Shell::Zsh)
                .replace(&format!("({TITLES})"), "_librarian_titles");
            script.replacen("_librarian() {", &format!("{titles}_librarian() {{"), 1)
        }
    }
}
