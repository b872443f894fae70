//! `doctor`.

use clap::Subcommand;
use crossterm::style::{ContentStyle, Stylize};

use super::console::Console;
use super::{Context, Exit};
use crate::doctor::{self, Finding, Health};
use crate::session::{Result, format, text};

#[derive(Subcommand)]
pub enum Command {
    /// Report what was found, and what is wrong
    #[command(after_help = "It exits with 1 if it finds a problem.")]
    Doctor,
}

pub fn run(context: &Context, Command::Doctor: Command) -> Result<Exit> {
    let health = doctor::examine(&context.library);
    if context.console.json {
        context.console.document(&health.json());
    } else {
        print(&context.console, &health);
    }
    Ok(if health.problems() == 0 { Exit::Done } else { Exit::Incomplete })
}

fn print(console: &Console, health: &Health) {
    let plain = ContentStyle::new();
    let findings = health.sections.iter().flat_map(|section| &section.findings);
    let width = findings.map(|finding| finding.topic.len()).max().unwrap_or_default();
    for section in &health.sections {
        let path = section.path.as_ref().map(|path| format!("  {path}")).unwrap_or_default();
        console.spans(&[(&section.name, plain.bold()), (&path, plain.dim())]);
        for Finding { topic, text, advice } in &section.findings {
            let (sign, style) = if advice.is_some() { ('!', plain.red()) } else { (' ', plain) };
            console.spans(&[
                (format!("{sign} {topic:width$}  "), style),
                (text::one_line(text), plain),
            ]);
            if let Some(advice) = advice {
                console.line(format!("  {:width$}  try: {}", "", text::one_line(advice)));
            }
        }
        console.line("");
    }
    console.line(match health.problems() {
        0 => "No problems were found.".into(),
        problems => format!("Found {}.", format::count(problems, "problem")),
    });
}
