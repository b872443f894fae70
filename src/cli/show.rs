//! `show`: one session's summary and transcript.

use crossterm::style::{ContentStyle, Stylize};
use serde_json::json;

use super::{Context, Exit, list};
use crate::library::{Library, Named, json};
use crate::session::{
    Depth, Key, Measure, Result, Role, Session, Summary, Transcript, format, text,
};

pub fn run(context: &Context, reference: &str) -> Result<Exit> {
    let Context { library, console } = context;
    context.refresh()?;
    let (mut session, transcript) = read(library, library.name(reference)?)?;
    session.measure = Some(Measure::of(&session, &transcript));
    let summary = Summary::of(&transcript);
    transcript.warnings.iter().for_each(|warning| console.warn(warning));
    if console.json {
        console.document(&json!({
            "session": json::session(&session, &summary, library.now()),
            "messages": transcript.messages.iter().map(json::message).collect::<Vec<_>>(),
            "dropped": json::dropped(&transcript),
        }));
        return Ok(Exit::Done);
    }

    let (plain, bold, dim) =
        (ContentStyle::new(), ContentStyle::new().bold(), ContentStyle::new().dim());
    console.spans(&[(text::one_line(&list::title(&session)), bold)]);
    let dropped = transcript.dropped.iter().map(|(kind, count)| format!("{count} {}", kind.name()));
    let fields = [
        ("Link", session.key.to_string()),
        ("Id", if session.id == session.key.id { String::new() } else { session.id.to_string() }),
        ("State", list::states(&session, library.now()).join(" ")),
        ("Source", session.source.to_string()),
        ("Model", session.model.as_deref().unwrap_or_default().into()),
        ("Folder", session.cwd.as_ref().map(|cwd| cwd.display().to_string()).unwrap_or_default()),
        (
            "Time",
            format!(
                "{} to {}",
                format::moment(session.started_at),
                format::moment(session.last_active)
            ),
        ),
        (
            "Size",
            format!(
                "{}, {}",
                format::count(transcript.messages.len(), "message"),
                format::size(transcript.bytes)
            ),
        ),
        ("Left out", dropped.collect::<Vec<_>>().join(", ")),
        ("Goal", summary.goal.unwrap_or_default()),
        ("Outcome", summary.outcome.unwrap_or_default()),
    ];
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        console.spans(&[(format!("{name:<10}"), dim), (text::one_line(value), plain)]);
    }
    for (number, message) in (1..).zip(&transcript.messages) {
        let who = if message.role == Role::User {
            ("you", bold.cyan())
        } else {
            ("assistant", bold.green())
        };
        let when = message.time.map(format::moment).unwrap_or_default();
        console.line("");
        console.spans(&[(&*format!("[{number}] "), dim), who, (&format!("  {when}"), dim)]);
        console.line(&message.text);
    }
    Ok(Exit::Done)
}

fn read(library: &Library, named: Named) -> Result<(Session, Transcript)> {
    match named {
        Named::Session(session) => {
            Ok(((*session).clone(), library.transcript(&session, Depth::Said)?))
        }
        Named::SubAgent { owner, id } => {
            let mut sub_agents =
                library.transcript(&owner, Depth::Everything)?.sub_agents.into_iter();
            let transcript = sub_agents
                .find(|sub_agent| sub_agent.id == id)
                .map(|found| found.transcript)
                .unwrap_or_default();
            let times = || transcript.messages.iter().filter_map(|message| message.time);
            let session = Session {
                key: Key { store: owner.key.store.clone(), id: id.clone() },
                id,
                source: "subagent".into(),
                started_at: times().min().unwrap_or(owner.started_at),
                last_active: times().max().unwrap_or(owner.started_at),
                hidden: true,
                ..Session::default()
            };
            Ok((session, transcript))
        }
    }
}
