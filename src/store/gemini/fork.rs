//! The file of a fork: the original's log under a new header, as Gemini CLI imports one.

use std::io::{self, Write};

use serde_json::json;

use super::facts::{Facts, IMPORTED};
use super::locator;
use super::steps::{self, Step};
use super::transcript::{Cut, Replay};
use crate::session::{Action, Change, Depth, Result, Session, SessionId, Time, format};
use crate::store::files::{Draft, Keep, Root};

pub fn draft(
    root: &Root,
    change: &Change,
    source: &Session,
    at: Option<usize>,
    focus: Option<&str>,
) -> Result<Draft> {
    let (id, now, file) = (&change.key.id, root.environment.now(), locator::file_of(source));
    let path = file.with_file_name(file_name(id, now));
    let (original, now) = (root.path.join(file), now.rfc3339());
    let cuts = Replay::read(&original, Depth::Said)?.cuts();
    let carried = Draft::carried(at, cuts.len())?;
    let whole = Cut { step: usize::MAX, leaves_out_calls: false };
    let cut = if carried < cuts.len() { cuts[carried - 1] } else { whole };

    let header = json!({
        "sessionId": id, "projectHash": Facts::of(&original)?.project_hash, "startTime": now,
        "lastUpdated": now, "kind": "main", "summary": change.title,
    });
    let touch = json!({"$set": {"lastUpdated": now}});
    let message = |kind: &str, content| json!({"id": uuid::Uuid::new_v4().to_string(), "timestamp": now, "type": kind, "content": content});
    let notice = message("info", json!(format!("{IMPORTED}{}", original.display())));
    let brief = focus.map(|focus| message("user", json!([{"text": Action::brief(focus)}])));
    let fill = move |out: &mut dyn Write| {
        let (mut written, mut count) = (writeln!(out, "{header}\n{notice}"), 0);
        steps::read(&original, Keep::All, |step, json| {
            count += 1;
            if count <= cut.step && written.is_ok() {
                written = match step {
                    // These lines also tell a message from a compaction's copy of one.
                    Step::Set(_) => writeln!(out, "{touch}"),
                    Step::Reset => writeln!(out, "{}", json!({"$set": {"messages": []}})),
                    _ if count == cut.step && cut.leaves_out_calls => without_calls(json, out),
                    _ => writeln!(out, "{}", json.replace(['\r', '\n'], "")),
                };
            }
        })?;
        written?;
        brief.map_or(Ok(()), |brief| writeln!(out, "{brief}\n{touch}"))
    };
    Ok(Draft { path, notes: vec![format::count(carried, "message")], fill: Box::new(fill) })
}

pub fn file_name(id: &SessionId, started: Time) -> String {
    format!("session-{}-{id:.8}.jsonl", started.utc().format("%Y-%m-%dT%H-%M"))
}

fn without_calls(message: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut fields: serde_json::Map<_, _> = serde_json::from_str(message)?;
    fields.remove("toolCalls");
    writeln!(out, "{}", json!(fields))
}
