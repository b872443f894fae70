//! `secrets` and `redact`.

use std::io::{self, IsTerminal, Read};

use clap::Args;
use crossterm::style::{ContentStyle, Stylize};
use rustix::termios::{self, LocalModes, OptionalActions};
use serde_json::json;

use super::stage::{self, Chosen, Manner};
use super::table::{Fit, Table};
use super::{Context, Exit, changes};
use crate::library::{Choice, Purpose, Secrets};
use crate::session::{Change, Error, Result, format};

const LONGEST_TEXT: u64 = 64 * 1024;

#[derive(Args)]
pub struct Redact {
    #[command(flatten)]
    chosen: Chosen,
    /// Only the secrets of this rule, as `secrets` names it; may be repeated
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',')]
    rules: Vec<String>,
    /// Only the secret with this id, as `secrets` shows it; may be repeated
    #[arg(long = "id", value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// Also a secret that no rule knows, read from standard input. With `--rule text`, only that
    #[arg(long, value_name = "-", allow_hyphen_values = true)]
    text: Option<String>,
    /// Why, for the plan and the log
    #[arg(long)]
    reason: Option<String>,
    /// Include sessions that may be open: recently active, or their agent is running
    #[arg(long)]
    force: bool,
}

pub fn list(context: &Context, query: &[String]) -> Result<Exit> {
    let Context { library, console } = context;
    let refresh = context.refresh()?;
    let secrets = library.secrets(&query.join(" "), &console.progress())?;
    let warnings = secrets.warnings();
    warnings.iter().for_each(|warning| console.warn(warning));
    if console.json {
        let unscanned: Vec<_> =
            secrets.unscanned.iter().map(|(it, _)| it.key.to_string()).collect();
        console.document(&json!({
            "secrets": secrets.forms(),
            "scanned": secrets.scanned,
            "unscanned": unscanned,
            "warnings": ([refresh.warnings, warnings].concat()),
        }));
    } else {
        print(context, &secrets);
    }
    Ok(if refresh.unreadable || refresh.unreadable_elsewhere || !secrets.unscanned.is_empty() {
        Exit::Unreadable
    } else {
        Exit::Done
    })
}

fn print(context: &Context, secrets: &Secrets) {
    let (console, distinct) = (&context.console, secrets.distinct());
    let mut table = Table::new([("", Fit::Label), ("", Fit::Whole), ("", Fit::Elastic)]);
    let named: Vec<_> =
        distinct.iter().flatten().map(|(it, _)| (&it.session.key, &it.session.id)).collect();
    let mut ids = changes::ids(console, &named).into_iter();
    for holders in &distinct {
        for (at, (holder, found)) in holders.iter().enumerate() {
            if at == 0 {
                table.section(
                    format!("{}  {}  {}", found.id, found.rule, found.masked),
                    ContentStyle::new().bold(),
                );
            }
            table.add(
                [holder.label.clone(), ids.next().unwrap_or_default(), found.places.join(", ")],
                None,
            );
        }
    }
    table.print(console);
    let scanned = format::count(secrets.scanned, "session");
    if distinct.is_empty() {
        return console.line(format!("The rules found no secret in {scanned}."));
    }
    console.line(format!(
        "{} in {} of {scanned}.",
        format::count(distinct.len(), "secret"),
        secrets.holders.len()
    ));
    console.advise("Rotate them first. `librarian redact REF` then stages taking them out of a session, and `librarian redact --where has:secret` out of all in this profile.");
}

pub fn redact(
    context: &Context,
    Redact { chosen, rules, ids, text, reason, force }: Redact,
) -> Result<Exit> {
    let Context { library, console } = context;
    let mut choice = Choice::new(rules, ids)?;
    match text.as_deref() {
        Some("-") => choice = choice.with_text(&read_text(context)?)?,
        Some(_) => {
            return Err(Error::usage(
                "--text takes only `-`, as other programs and your shell's history see arguments",
            )
            .hint("write `--text -`, and type or pipe the secret"));
        }
        None => {}
    }
    let selected = chosen.select(context, Purpose::Redact)?;
    let made = library.redactions(
        (&selected.sessions, selected.selection),
        &choice,
        &console.progress(),
    )?;
    made.warnings.iter().for_each(|warning| console.warn(warning));
    let changes = made.changes.into_iter().map(|change| Change { force, ..change }).collect();
    stage::submit(context, changes, selected.selection, &Manner { reason, now: false })
}

/// All of a pipe, or one line typed at a terminal, which does not show it.
fn read_text(context: &Context) -> Result<String> {
    let (stdin, mut text) = (io::stdin(), String::new());
    let read = match termios::tcgetattr(&stdin).ok().filter(|_| stdin.is_terminal()) {
        Some(usual) => {
            let mut quiet = usual.clone();
            quiet.local_modes.remove(LocalModes::ECHO);
            let _ = termios::tcsetattr(&stdin, OptionalActions::Now, &quiet);
            context.console.note("Type or paste the secret, which is not shown, and press Enter.");
            let read = stdin.read_line(&mut text);
            // Further lines of a paste must not reach the shell.
            let _ = termios::tcsetattr(&stdin, OptionalActions::Flush, &usual);
            read
        }
        None => stdin.take(LONGEST_TEXT + 1).read_to_string(&mut text),
    };
    match read {
        Ok(length) if length as u64 <= LONGEST_TEXT => Ok(text),
        Ok(_) => {
            Err(Error::refused("the text is too long to be a secret").hint("give just the secret"))
        }
        Err(cause) => {
            Err(Error::usage(format!("cannot read the text: {cause}")).hint("give it as UTF-8"))
        }
    }
}
