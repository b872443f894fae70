//! `read`.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool};
use crate::assist::reply::ROOM;
use crate::library::exporting::outline::Outline;
use crate::library::json;
use crate::session::secrets::{self, Redactor};
use crate::session::{Error, Event, Extras, Message, Result, ToolCall, Transcript, format, text};

/// Read what was said in one session, word for word but for secrets, a page at a time. Messages are numbered from
/// 1. If more follows, `next` holds the arguments that fetch it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The session: its `ref`, id or exact title
    r#ref: String,
    /// The first message to read. A negative number counts from the end: -5 reads the last five
    from: Option<i64>,
    /// At most this many messages
    limit: Option<usize>,
    /// Also the tool calls after each message, with their diffs and output, and sub-agents. They
    /// are long, so narrow it with `from` and `limit`
    #[serde(default)]
    tools: bool,
    /// Also the branches that were rewound or left behind
    #[serde(default)]
    branches: bool,
    /// Rows to pass over, as `next` gives it
    #[serde(default)]
    row: usize,
    /// Characters to pass over in the first message, for going on with a very long one
    #[serde(default)]
    skip: usize,
}

/// A message or a call. Those of sub-agents and branches are rows too, so that any can start a page.
struct Row<'a> {
    /// The index of the message that it is, or is read with.
    message: usize,
    /// The list of the reply that it goes in.
    list: &'static str,
    /// Its number, and the sub-agent or branch that it is in.
    place: Value,
    content: Content<'a>,
}

enum Content<'a> {
    Message(&'a Message),
    Call(usize, &'a ToolCall),
}

impl Tool for Read {
    const NAME: &str = "read";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let extras = Extras { tools: self.tools, branches: self.branches };
        let session = call.session(&self.r#ref)?;
        let mut transcript = call.library.transcript(&session, extras.depth())?;
        call.secrets = secrets::in_transcript(&transcript);
        Redactor::new(call.secrets.iter().map(String::as_str))?.hide_in_transcript(&mut transcript);
        let total = transcript.messages.len();
        let from = self.from.unwrap_or(1);
        let distance = usize::try_from(from.unsigned_abs()).unwrap_or(usize::MAX);
        let first =
            if from < 0 { total.saturating_sub(distance) } else { distance.saturating_sub(1) };
        if first >= total.max(1) {
            return Err(Error::usage(format!("there is no message {from}"))
                .hint(format!("the session has {}", format::count(total, "message"))));
        }
        let end = first.saturating_add(self.limit.unwrap_or(total).max(1));
        call.warn(transcript.all_warnings().cloned());
        let mut reply = json!({
            "session": call.form(session)?,
            "next": null,
            "dropped": json::dropped(&transcript),
        });
        let lists = [
            ("messages", true),
            ("tool_calls", extras.tools),
            ("sub_agents", extras.tools),
            ("branches", extras.branches),
        ];
        lists.iter().filter(|(_, wanted)| *wanted).for_each(|(list, _)| reply[list] = json!([]));

        let rows = rows(&transcript, extras);
        let start_of = |message| rows.partition_point(|row| row.message < message);
        let next = |at: usize, skip: usize| {
            let (message, mut next) = (rows[at].message, json!({}));
            next["from"] = (message + 1).into();
            let numbers = [("row", at - start_of(message)), ("skip", skip)];
            numbers.iter().filter(|(_, n)| *n > 0).for_each(|&(name, n)| next[name] = n.into());
            let flags = [("tools", extras.tools), ("branches", extras.branches)];
            flags.iter().filter(|(_, on)| *on).for_each(|&(name, on)| next[name] = on.into());
            next
        };
        let (start, mut room) = (start_of(first).saturating_add(self.row), ROOM);
        for (at, row) in rows.iter().enumerate().skip(start) {
            let (form, rest) = row.form(if at == start { self.skip } else { 0 }, room);
            if at > start && (rest.is_some() || row.message >= end || row.is_piece(&form)) {
                reply["next"] = next(at, 0);
                break;
            }
            room = room.saturating_sub(form.to_string().len());
            if let Value::Array(list) = &mut reply[row.list] {
                list.push(form);
            }
            if let Some(read) = rest {
                reply["next"] = next(at, read);
                break;
            }
        }
        Ok(reply)
    }
}

fn rows(transcript: &Transcript, extras: Extras) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for (position, event) in transcript.timeline(extras) {
        let (list, message) = match event {
            Event::Message(..) => ("messages", position),
            Event::Call(..) => ("tool_calls", position.saturating_sub(1)),
            Event::SubAgent(_) => ("sub_agents", position.saturating_sub(1)),
            Event::Branch(..) => ("branches", position.saturating_sub(1)),
        };
        let mut add = |place, content| rows.push(Row { message, list, place, content });
        flatten(event, json!({}), extras, &mut add);
    }
    rows
}

fn flatten<'a>(
    event: Event<'a>,
    place: Value,
    extras: Extras,
    add: &mut dyn FnMut(Value, Content<'a>),
) {
    let (within, nested) = match event {
        Event::Message(number, message) => {
            let place = json::joined(json!({ "number": number }), place);
            return add(place, Content::Message(message));
        }
        Event::Call(number, call) => return add(place, Content::Call(number, call)),
        Event::SubAgent(it) => {
            let call = it.call.map(|at| at + 1);
            (json!({ "sub_agent": it.id, "started_by_call": call }), &it.transcript)
        }
        Event::Branch(number, it) => {
            (json!({ "branch": number, "left_after": it.position }), &it.transcript)
        }
    };
    let place = json::joined(place, within);
    for (_, event) in nested.timeline(extras) {
        flatten(event, place.clone(), extras, add);
    }
}

impl Row<'_> {
    fn is_piece(&self, form: &Value) -> bool {
        matches!(self.content, Content::Call(..)) && form.get("text").is_some()
    }

    /// Its form from the character `skip` on and, if not all of that fits, where to go on.
    fn form(&self, skip: usize, room: usize) -> (Value, Option<usize>) {
        let (form, rest) = match self.content {
            Content::Message(message) => {
                let (text, rest) = fitting(&message.text, skip, room);
                (json::message(&Message { text, ..*message }), rest)
            }
            Content::Call(number, call) => {
                let mut form = json::call(number, call);
                let mut rest = None;
                if skip > 0 || form.to_string().len() > room {
                    // Any of its fields may be the long one, so it comes in pieces of one text.
                    let kept = ["number", "kind", "after", "time", "status", "failed"];
                    form = kept.into_iter().map(|name| (name, form[name].take())).collect();
                    form["name"] = text::excerpt(&call.name, 200).into();
                    let (piece, more) = fitting(&as_text(call), skip, room);
                    (form["text"], rest) = (piece.into(), more);
                }
                (form, rest)
            }
        };
        (json::joined(form, self.place.clone()), rest)
    }
}

fn as_text(call: &ToolCall) -> String {
    let outline = Outline::of(call);
    let results = outline.results.iter().map(|(name, value)| format!("\n{name}: {value}"));
    let blocks = outline.details().map(|(block, text)| format!("\n{}:\n{text}", block.name()));
    outline.subject.clone() + &results.chain(blocks).collect::<String>()
}

/// From the character `skip` on, as much as takes `room` bytes in JSON; and where any rest starts.
fn fitting(whole: &str, skip: usize, mut room: usize) -> (String, Option<usize>) {
    let mut text = String::new();
    for (at, character) in whole.chars().enumerate().skip(skip) {
        let size = match character {
            '\n' | '\t' | '"' | '\\' => 2,
            _ if character.is_control() => 6,
            _ => character.len_utf8(),
        };
        let Some(rest) = room.checked_sub(size) else { return (text, Some(at)) };
        room = rest;
        text.push(character);
    }
    (text, None)
}
