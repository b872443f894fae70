//! `show`: one session's summary and transcript.

mod timeline;

use clap::Args;
use crossterm::style::{ContentStyle, Stylize};
use serde_json::json;

use super::{Context, Exit, list};
use crate::library::exporting::outline;
use crate::library::{Library, Named, json};
use crate::session::{
    Depth, Extras, Key, Measure, Result, Session, Summary, Transcript, format, text,
};

#[derive(Args, Clone, Copy)]
pub struct ExtrasArguments {
    /// With tool calls, their edits and output, and sub-agents
    #[arg(long)]
    tools: bool,
    /// With the branches that were rewound or left behind
    #[arg(long)]
    branches: bool,
}

impl From<ExtrasArguments> for Extras {
    fn from(ExtrasArguments { tools, branches }: ExtrasArguments) -> Self {
        Self { tools, branches }
    }
}

pub fn run(context: &Context, reference: &str, extras: Extras) -> Result<Exit> {
    let Context { library, console } = context;
    context.refresh()?;
    let (mut session, transcript) = read(library, library.name(reference)?, extras.depth())?;
    let mut measure = Measure::of(&session, &transcript);
    // A deeper reading may find more to make a label of, and it must be the list's.
    if session.is_indexed() {
        measure.opening = session.opening().map(Into::into);
    }
    session.measure = Some(measure);
    let summary = Summary::of(&transcript);
    transcript.all_warnings().for_each(|warning| console.warn(warning));
    for sub_agent in &transcript.sub_agents {
        for warning in sub_agent.transcript.all_warnings() {
            console.warn(&format!("in the sub-agent {}, {warning}", sub_agent.id));
        }
    }
    if console.json {
        let about = json!({ "session": json::session(&session, &summary, library.now()) });
        let said = json::joined(about, json::transcript(&transcript, extras));
        console.document(&json::joined(said, json::work(&transcript.work())));
        return Ok(Exit::Done);
    }

    let (plain, bold, dim) =
        (ContentStyle::new(), ContentStyle::new().bold(), ContentStyle::new().dim());
    console.spans(&[(text::one_line(&list::title(&session)), bold)]);
    let dropped = transcript.dropped.iter().filter(|(it, _)| !outline::is_shown(it.name(), extras));
    let dropped = dropped.map(|(kind, count)| format!("{count} {}", kind.name()));
    let fields = [
        ("Link", session.key.to_string()),
        ("Id", if session.id == session.key.id { String::new() } else { session.id.to_string() }),
        ("State", list::states(&session, library.now()).join(" ")),
        ("Parent", session.parent_ref().unwrap_or_default()),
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
    let more = outline::fields(&transcript, extras);
    for (name, value) in fields.iter().chain(&more).filter(|(_, value)| !value.is_empty()) {
        console.spans(&[(format!("{name:<10}"), dim), (text::one_line(value), plain)]);
    }
    timeline::print(console, &transcript, extras);
    if !extras.branches && !transcript.branches.is_empty() {
        let count = format::count(transcript.branches.len(), "branch");
        console.note(format!("not shown: {count}, rewound or left behind; add --branches"));
    }
    Ok(Exit::Done)
}

fn read(library: &Library, named: Named, depth: Depth) -> Result<(Session, Transcript)> {
    match named {
        Named::Session(session) => Ok(((*session).clone(), library.transcript(&session, depth)?)),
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
