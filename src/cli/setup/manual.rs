//! The man page, made from the same definitions as `--help`.

use std::io;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use crate::cli::args::Arguments;

pub fn page() -> io::Result<String> {
    let root = Arguments::command().disable_help_subcommand(true);
    let (man, mut page) = (Man::new(root.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page =
        String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH DESCRIPTION") + ".SH COMMANDS\n";
    add_commands(&root, "librarian", &mut page)?;
    Ok(page + include_str!("../../../assets/manual.roff"))
}

fn add_commands(parent: &Command, path: &str, page: &mut String) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{path} {}", command.get_name());
        let (man, mut part) =
            (Man::new(command.clone().bin_name(&path).disable_help_flag(true)), Vec::new());
        man.render_synopsis_section(&mut part)?;
        man.render_description_section(&mut part)?;
        man.render_options_section(&mut part)?;
        *page += &format!(".SS {path}\n");
        // Each part has a heading of its own, and here they run on under the command's.
        for line in String::from_utf8_lossy(&part)
            .lines()
            .filter(|line| !line.starts_with(".ie") && !line.starts_with(".el"))
        {
            *page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
        add_commands(command, &path, page)?;
    }
    Ok(())
}
