//! `reopen`.

use clap::Args;
use serde_json::json;

use super::{Context, Exit};
use crate::reopen::{self, Interrupted};
use crate::session::{Result, format, text};

const LABEL_WIDTH: usize = 60;

#[derive(Args)]
pub struct Arguments {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only list them, each with its command
    #[arg(long, conflicts_with = "yes", alias = "dry-run")]
    print: bool,
}

pub fn run(context: &Context, &Arguments { yes, print }: &Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    context.refresh()?;
    let all = reopen::interrupted(library)?;
    let show = |line: String| if console.json { console.note(line) } else { console.line(line) };
    let count = all.iter().filter(|it| it.running.is_none()).count();
    if !all.is_empty() {
        show("Open when tmux or the machine stopped:".into());
    }
    let command = |it: &Interrupted| library.resume_command(&it.session, &[]).map(|it| it.line());
    for it in &all {
        show(format!("  {}", describe(context, it)));
        if print && it.running.is_none() {
            show(format!("    {}", command(it).unwrap_or_else(|error| error.message)));
        }
    }
    let opens = count > 0 && !print;
    if count == 0 {
        show("There is nothing to reopen.".into());
    } else if opens {
        reopen::require_windows(library)?;
        if !yes {
            console
                .confirm(&format!("Reopen {}?", format::count(count, "session")), "add --yes")?;
        }
    }
    let stopped = all.iter().filter(|it| it.running.is_none());
    let outcomes = if opens { reopen::open_all(library, stopped)? } else { Vec::new() };
    let mut outcomes = outcomes.into_iter();
    let (mut rows, mut reopened) = (Vec::new(), 0);
    for it in &all {
        let label = text::quoted(it.session.label());
        let (status, detail) = match &it.running {
            Some(sign) => ("running", Some(sign.clone())),
            None => match outcomes.next() {
                None => ("listed", None),
                Some(Ok(notes)) => {
                    notes.iter().for_each(|note| console.note(format!("{label}: {note}")));
                    reopened += 1;
                    ("reopened", None)
                }
                Some(Err(error)) => {
                    console.warn(&format!("{label} was not reopened: {error}"));
                    ("failed", Some(error.message))
                }
            },
        };
        let Interrupted { session, seen, .. } = it;
        rows.push(json!({
            "id": session.id.as_str(), "ref": session.key.to_string(),
            "agent": session.key.store.agent(), "label": session.label(),
            "cwd": session.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
            "seen_at": seen.rfc3339(), "command": command(it).ok(),
            "status": status, "detail": detail,
        }));
    }
    if opens {
        show(format!("Reopened {}.", format::count(reopened, "session")));
    }
    if console.json {
        console.document(&json!({ "sessions": rows }));
    }
    Ok(if opens && reopened < count { Exit::Incomplete } else { Exit::Done })
}

fn describe(Context { library, .. }: &Context, it: &Interrupted) -> String {
    let session = &it.session;
    let folder =
        session.cwd.iter().map(|cwd| format!(" in {}", library.environment().abbreviate(cwd)));
    let state = match &it.running {
        Some(sign) => format!("skipped, as it is running: {sign}"),
        None => format!("seen {}", format::ago(it.seen, library.now())),
    };
    let (label, store) = (text::excerpt(session.label(), LABEL_WIDTH), &session.key.store);
    text::one_line(&format!("{label} ({store}{}; {state})", folder.collect::<String>()))
}
