//! Replays a session's log, keeping the turns that compaction takes from the model.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::steps::{self, Call, Record, Step};
use crate::session::text::strings_in;
use crate::session::{Depth, Dropped, Message, Result, Role, ToolCall, Transcript};
use crate::store::attachments;
use crate::store::files::{self, Content, Keep};

/// How text starts that Gemini CLI wrote in the user's name.
const INJECTED: [&str; 4] = [
    "<session_context>",
    "<hook_context>",
    "System: Potential loop detected",
    "System: Please continue.",
];
/// The only mark of a compaction: the reply that Gemini CLI puts after the summary.
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<Value>,
    function_call: Option<IgnoredAny>,
    function_response: Option<IgnoredAny>,
}

struct Entry {
    id: String,
    /// The step that first wrote it, counting from 1.
    step: usize,
    said: Result<Message, Dropped>,
    calls: Vec<ToolCall>,
    attachments: usize,
    /// The entry that a compaction copied this one from.
    original: Option<usize>,
    in_context: bool,
}

#[derive(Default)]
pub struct Replay {
    entries: Vec<Entry>,
    positions: HashMap<String, usize>,
    steps: usize,
    /// How many entries there were after the last step that was not a message.
    settled: usize,
    transcript: Transcript,
}

impl Replay {
    pub fn read(path: &Path, depth: Depth) -> Result<Self> {
        let mut replay = Self::default();
        let failed = |cause| files::unreadable(path, &cause);
        let skipped = steps::read(path, Keep::Text, |step, _| replay.take(&step, depth));
        files::count_unreadable(&mut replay.transcript, skipped.map_err(failed)?);
        replay.transcript.bytes = path.metadata().map_err(failed)?.len();
        Ok(replay)
    }

    fn take(&mut self, step: &Step<'_>, depth: Depth) {
        self.steps += 1;
        match *step {
            Step::Message(message) => return self.add(message, depth),
            Step::Set(_) => {}
            Step::Reset => self.cut(0, Dropped::Replayed),
            Step::Rewind(id) => {
                self.cut(self.positions.get(id).copied().unwrap_or(0), Dropped::Undone);
            }
            Step::Patch(removed) => self.remove(&removed.iter().map(|id| &**id).collect()),
        }
        self.settled = self.entries.len();
    }

    fn add(&mut self, message: &Record<'_>, depth: Depth) {
        let id = message.id.as_deref().unwrap_or_default();
        let calls =
            message.tool_calls.iter().flatten().map(|call| tool_call(call, depth)).collect();
        let mut said = said(message);
        // A record that is no message repeats what its call's result has.
        let results = message.tool_calls.iter().flatten().filter_map(|call| call.result);
        let holders = results.chain(message.content.filter(|_| said.is_ok()));
        let attachments = holders.map(|json| attachments::count(json.get())).sum();
        let known = self.positions.get(id).copied();
        if let Some(entry) = known.map(|at| &mut self.entries[at]) {
            if !matches!(entry.said, Err(Dropped::Summary | Dropped::Replayed)) {
                (entry.said, entry.calls, entry.attachments) = (said, calls, attachments);
            }
            return;
        }
        if said.as_ref().is_ok_and(|s| s.role == Role::Assistant && s.text == ACKNOWLEDGEMENT)
            && let Some(summary) = self.entries.last_mut()
        {
            (summary.said, said) = (Err(Dropped::Summary), Err(Dropped::Summary));
        }
        self.positions.insert(id.into(), self.entries.len());
        let step = self.steps;
        self.entries.push(Entry {
            id: id.into(),
            step,
            said,
            calls,
            attachments,
            original: None,
            in_context: true,
        });
    }

    fn cut(&mut self, from: usize, why: Dropped) {
        for entry in self.entries.split_off(from) {
            self.positions.remove(&entry.id);
            match entry.said {
                Ok(said) if why == Dropped::Undone => self.transcript.drop_undone(said),
                said => self.transcript.count_dropped(said.err().unwrap_or(why)),
            }
            if let Some(original) = entry.original.and_then(|at| self.entries.get_mut(at)) {
                let said = std::mem::replace(&mut original.said, Err(why));
                let undone = said.ok().filter(|_| why == Dropped::Undone);
                undone.into_iter().for_each(|said| self.transcript.drop_undone(said));
                original.calls.clear();
            }
        }
    }

    /// Messages written just before a patch, where they repeat removed ones, are their copies.
    fn remove(&mut self, removed: &HashSet<&str>) {
        let mut gone = Vec::new();
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if removed.contains(entry.id.as_str()) {
                entry.in_context = false;
                gone.push(entry.original.unwrap_or(at));
            }
        }
        let is_compaction = |entry: &Entry| entry.said == Err(Dropped::Summary);
        let compaction = self.entries[self.settled..].iter().rposition(is_compaction);
        let first_copy = self.settled + compaction.map_or(0, |at| at + 1);
        for at in (first_copy..self.entries.len()).rev() {
            let Entry { said: Ok(copy), in_context: true, .. } = &self.entries[at] else {
                continue;
            };
            let is_same = |&other: &usize| {
                let other = self.entries[other].said.as_ref();
                other.is_ok_and(|other| (other.role, &other.text) == (copy.role, &copy.text))
            };
            let original = gone.iter().rposition(is_same).map(|found| gone.remove(found));
            if original.is_some() || (compaction.is_some() && !gone.is_empty()) {
                (self.entries[at].said, self.entries[at].original) =
                    (Err(Dropped::Replayed), original);
            }
        }
    }

    /// The step that wrote each message of the transcript.
    pub fn message_steps(&self) -> Vec<usize> {
        self.entries.iter().filter(|entry| entry.said.is_ok()).map(|entry| entry.step).collect()
    }

    pub fn into_transcript(self) -> Transcript {
        let in_context = self.entries.iter().filter(|entry| entry.in_context);
        let copied: HashSet<usize> = in_context.filter_map(|entry| entry.original).collect();
        let mut transcript = self.transcript;
        for (at, entry) in self.entries.into_iter().enumerate() {
            let active = entry.in_context || copied.contains(&at);
            if entry.said != Err(Dropped::Replayed) {
                transcript.count_attachments(entry.attachments);
            }
            match entry.said {
                Ok(message) => transcript.messages.push(Message { active, ..message }),
                Err(kind) => transcript.count_dropped(kind),
            }
            let position = transcript.messages.len();
            let calls = entry.calls.into_iter().map(|call| ToolCall { position, ..call });
            transcript.tool_calls.extend(calls);
        }
        transcript
    }
}

/// The message, or why the record is none.
pub fn said(record: &Record<'_>) -> Result<Message, Dropped> {
    let role = match record.speaker.as_deref() {
        Some("user") => Role::User,
        Some("gemini") => Role::Assistant,
        _ => return Err(Dropped::Injected),
    };
    let mut otherwise = if record.tool_calls.is_some() { Dropped::Tool } else { Dropped::Blank };
    let mut text = String::new();
    for part in record.display_content.or(record.content).map_or(Ok(Vec::new()), parts)? {
        let is_injected = |text: &str| INJECTED.iter().any(|s| text.trim_start().starts_with(s));
        match part.text {
            _ if part.thought.is_some_and(|thought| thought != false) => {}
            Some(part) if role == Role::User && is_injected(&part) => otherwise = Dropped::Injected,
            Some(part) => text += &part,
            None if part.function_call.or(part.function_response).is_some() => {
                otherwise = Dropped::Tool;
            }
            None => {}
        }
    }
    if text.trim().is_empty() {
        let is_attachment = |content: &RawValue| attachments::count(content.get()) > 0;
        if otherwise != Dropped::Blank || !record.content.is_some_and(is_attachment) {
            return Err(otherwise);
        }
        text = attachments::PLACEHOLDER.into();
    }
    Ok(Message { role, text, time: steps::time(record.timestamp.as_ref()), active: true })
}

fn parts(content: &RawValue) -> Result<Vec<Part>, Dropped> {
    let plain = |text| Part {
        text: Some(text),
        thought: None,
        function_call: None,
        function_response: None,
    };
    match serde_json::from_str(content.get()) {
        Ok(Content::Plain(text)) => Ok(vec![plain(text)]),
        Ok(Content::Parts(parts)) => Ok(parts),
        Err(_) => Ok(vec![serde_json::from_str(content.get()).or(Err(Dropped::Unreadable))?]),
    }
}

fn tool_call(call: &Call<'_>, depth: Depth) -> ToolCall {
    let result = call.result.filter(|_| depth == Depth::Everything);
    let result: Value = result.and_then(|r| serde_json::from_str(r.get()).ok()).unwrap_or_default();
    let parts = result.as_array().map_or(std::slice::from_ref(&result), Vec::as_slice);
    let texts = parts.iter().flat_map(|part| match part {
        Value::String(text) => vec![text.as_str()],
        _ => [&part["text"], &part["functionResponse"]["response"]].map(strings_in).concat(),
    });
    let output = texts.collect::<Vec<_>>().join("\n");
    ToolCall { output, ..files::tool_call(call.name.as_deref(), call.args, depth) }
}
