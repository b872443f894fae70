//! Reads what was said. A rollout holds each message up to three times, and only one stream counts:
//! the events that the screen showed.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::lines::{self, Line, Next};
use super::listing::Family;
use super::rollout::{Form, Meta, Name};
use crate::session::text::strings_in;
use crate::session::{Depth, Dropped, Message, Result, Role, SubAgent, ToolCall, Transcript};
use crate::store::attachments;
use crate::store::files::{self, Text};

/// How the blocks begin that Codex adds as if the user had said them.
const INJECTED: [&str; 4] =
    ["<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>"];
/// An editor puts its own context before this.
const REQUEST: &str = "## My request for Codex:";

/// A place between two records, at which a fork can begin.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// A position in [`History::files`].
    pub file: usize,
    pub offset: u64,
    /// That of the record after it.
    pub ordinal: u64,
}

/// One thread's history, across the files that hold it.
pub struct History {
    pub transcript: Transcript,
    /// Oldest first.
    pub files: Vec<Name>,
    /// For each message, the place after it, or after its turn if it is the last of that.
    pub cuts: Vec<Cut>,
    pub end: Cut,
    /// Whether the file in which it begins is missing.
    pub is_broken: bool,
    depth: Depth,
    /// The calls that await their output.
    calls: HashMap<String, usize>,
    /// Whether the last message's turn is still going, and whether the model's copy is yet to come.
    in_turn: bool,
    awaits_copy: bool,
}

/// The fields that matter of an event, an item within one, or what the model saw.
#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    #[serde(borrow)]
    item: Option<&'a RawValue>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow, alias = "input", alias = "action")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    #[serde(borrow)]
    images: Option<&'a RawValue>,
    #[serde(borrow)]
    local_images: Option<&'a RawValue>,
    #[serde(default)]
    role: Value,
    #[serde(default)]
    name: Value,
    #[serde(default)]
    call_id: Value,
    #[serde(default)]
    num_turns: Value,
}

pub fn read(home: &Path, family: &Family, depth: Depth) -> Result<Transcript> {
    let mut transcript = History::of(home, family, depth)?.transcript;
    transcript.bytes = family.files().map(|file| file.state.bytes).sum();
    for files in family.threads.iter().skip(1).filter(|_| depth == Depth::Everything) {
        // What a sub-agent inherits is its owner's, and has been read.
        let own = Family { threads: vec![files.clone()], inherited: Vec::new() };
        let mut history = History::of(home, &own, depth)?;
        if history.is_broken {
            history.transcript.warnings.remove(0);
        }
        let sub_agent = |id| SubAgent { id, call: None, transcript: history.transcript };
        transcript.sub_agents.extend(own.thread_ids().pop().map(sub_agent));
    }
    Ok(transcript)
}

impl History {
    pub fn of(home: &Path, family: &Family, depth: Depth) -> Result<Self> {
        let mut history = Self {
            transcript: Transcript::default(),
            files: Vec::new(),
            cuts: Vec::new(),
            end: Cut::default(),
            is_broken: false,
            depth,
            calls: HashMap::new(),
            in_turn: false,
            awaits_copy: false,
        };
        let mut chain: Vec<(&Name, Form, u64)> = Vec::new();
        let mut next = family.current().map(|file| (&file.name, file.meta.clone(), u64::MAX));
        while let Some((name, meta, limit)) = next.take() {
            chain.push((name, meta.form, limit));
            let Some(base) = meta.base else { break };
            let is_new = chain.iter().all(|(name, ..)| name.rollout() != base.rollout);
            let mut names = family.files().map(|file| &file.name).chain(&family.inherited);
            match names.find(|name| is_new && name.rollout() == base.rollout) {
                Some(name) => next = Some((name, Meta::read(home, name)?, base.end_byte_offset)),
                None => {
                    history.is_broken = true;
                    history.transcript.warnings.push(format!(
                        "its earlier messages are in the rollout {}, which is missing",
                        base.rollout
                    ));
                }
            }
        }
        let mut skipped = 0;
        for (name, form, limit) in chain.into_iter().rev() {
            let path = home.join(name.path());
            let file = lines::open(&path).map_err(|cause| files::unreadable(&path, &cause))?;
            history.end = Cut { file: history.files.len(), ..Cut::default() };
            history.files.push(name.clone());
            // What was read before a compressed file broke off is still shown.
            skipped += lines::read(file.take(limit), |line| history.line(line, form)).unwrap_or(1);
        }
        // With not one whole line, it must not pass for an empty session.
        let has_bytes = family.current().is_some_and(|file| file.state.bytes > 0);
        let is_garbled = has_bytes && history.end.offset == 0 && history.cuts.is_empty();
        files::count_unreadable(&mut history.transcript, skipped.max(is_garbled.into()));
        Ok(history)
    }

    fn line(&mut self, line: &Line<'_>, form: Form) -> Next {
        if line.end > self.end.offset {
            self.end.offset = line.end;
            self.end.ordinal = line.ordinal.map_or(0, |ordinal| ordinal.saturating_add(1));
        }
        let record = |json| serde_json::from_str::<Record<'_>>(json).ok();
        let understood = match (&*line.kind, line.payload) {
            ("event_msg", Some(event)) => {
                record(event.get()).and_then(|e| self.event(&e, line, form))
            }
            ("response_item", Some(item)) => record(item.get()).map(|item| self.item(&item)),
            ("compacted", _) => {
                self.transcript.count_dropped(Dropped::Summary);
                self.transcript.messages.iter_mut().for_each(|message| message.active = false);
                Some(())
            }
            ("message", None) => record(line.text).and_then(|item| self.bare_message(&item, line)),
            (_, None) => record(line.text).map(|item| self.item(&item)),
            _ => Some(()),
        };
        understood.map_or(Next::Unreadable, |()| Next::GoOn)
    }

    fn event(&mut self, event: &Record<'_>, line: &Line<'_>, form: Form) -> Option<()> {
        match (&*event.kind, form == Form::Paginated) {
            ("user_message", false) => {
                let lists = [event.images, event.local_images].map(parse::<Vec<IgnoredAny>>);
                self.transcript.count_attachments(lists.iter().flatten().map(Vec::len).sum());
                self.say(Role::User, parse(event.message)?, line);
            }
            ("agent_message", false) => self.say(Role::Assistant, parse(event.message)?, line),
            ("item_completed", true) => {
                let item: Record<'_> = parse(event.item)?;
                match &*item.kind {
                    "UserMessage" => {
                        self.note_attachments(item.content);
                        self.say(Role::User, parts(item.content)?.join("\n"), line);
                    }
                    "AgentMessage" => {
                        self.say(Role::Assistant, parts(item.content)?.concat(), line)
                    }
                    _ => {}
                }
            }
            ("task_complete" | "turn_aborted", _) => {
                if std::mem::take(&mut self.in_turn) {
                    self.move_last_cut();
                }
                self.awaits_copy = false;
            }
            ("thread_rolled_back", _) => self.roll_back(event.num_turns.as_u64()?),
            _ => {}
        }
        Some(())
    }

    fn bare_message(&mut self, item: &Record<'_>, line: &Line<'_>) -> Option<()> {
        let mut texts = parts(item.content)?;
        self.note_attachments(item.content);
        let is_user = item.role == "user";
        texts.retain(|text| {
            !is_user || !INJECTED.iter().any(|start| text.trim_start().starts_with(start))
        });
        match item.role.as_str() {
            Some("user") if !texts.is_empty() => self.say(Role::User, texts.join("\n"), line),
            Some("assistant") => self.say(Role::Assistant, texts.concat(), line),
            _ => self.transcript.count_dropped(Dropped::Injected),
        }
        Some(())
    }

    /// What the model saw. Only its tool traffic is not among the events.
    fn item(&mut self, item: &Record<'_>) {
        match &*item.kind {
            "message" if item.role == "developer" => {
                self.transcript.count_dropped(Dropped::Injected)
            }
            "message" if item.role == "assistant" && std::mem::take(&mut self.awaits_copy) => {
                self.move_last_cut();
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.transcript.count_dropped(Dropped::Tool);
                let arguments = match parse(item.arguments).unwrap_or_default() {
                    Value::String(text) => serde_json::from_str(&text)
                        .unwrap_or_else(|_| serde_json::json!({"input": text})),
                    other => other,
                };
                let (name, calls) =
                    (item.name.as_str().unwrap_or("shell"), &mut self.transcript.tool_calls);
                if let Some(id) = item.call_id.as_str().filter(|_| self.depth == Depth::Everything)
                {
                    self.calls.insert(id.into(), calls.len());
                }
                let call = crate::store::tools::start(
                    name,
                    Default::default(),
                    arguments,
                    None,
                    self.depth,
                );
                calls.push(ToolCall { position: self.transcript.messages.len(), ..call });
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.transcript.count_dropped(Dropped::Tool);
                self.note_attachments(item.output);
                let at = item.call_id.as_str().and_then(|id| self.calls.remove(id));
                if let Some(call) = at.and_then(|at| self.transcript.tool_calls.get_mut(at)) {
                    let whole = || strings_in(&parse(item.output).unwrap_or_default()).join("\n");
                    call.output = parts(item.output).map_or_else(whole, |parts| parts.join("\n"));
                }
            }
            _ => {}
        }
    }

    fn note_attachments(&mut self, parts: Option<&RawValue>) {
        self.transcript.count_attachments(parts.map_or(0, |parts| attachments::count(parts.get())));
    }

    fn say(&mut self, role: Role, mut text: String, line: &Line<'_>) {
        if role == Role::User
            && text.starts_with("# ")
            && let Some((_, request)) = text.split_once(REQUEST)
        {
            text = request.trim_start().into();
        }
        if text.trim().is_empty() {
            // A prompt may be a picture alone, and a rollback counts it as a turn.
            if role == Role::Assistant {
                return self.transcript.count_dropped(Dropped::Blank);
            }
            text = attachments::PLACEHOLDER.into();
        }
        self.transcript.messages.push(Message { role, text, time: line.time(), active: true });
        self.cuts.push(self.end);
        (self.in_turn, self.awaits_copy) = (true, role == Role::Assistant);
    }

    fn move_last_cut(&mut self) {
        if let Some(cut) = self.cuts.last_mut() {
            *cut = self.end;
        }
    }

    fn roll_back(&mut self, mut turns: u64) {
        while turns > 0
            && let Some(message) = self.transcript.messages.pop()
        {
            turns -= u64::from(message.role == Role::User);
            self.transcript.count_dropped(Dropped::Undone);
        }
        let standing = self.transcript.messages.len();
        self.transcript.tool_calls.retain(|call| call.position <= standing);
        self.cuts.truncate(standing);
        self.calls.clear();
        (self.in_turn, self.awaits_copy) = (false, false);
    }
}

fn parse<'a, T: Deserialize<'a>>(json: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(json?.get()).ok()
}

/// The texts among a list of parts.
fn parts(content: Option<&RawValue>) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Part {
        text: Option<String>,
    }
    Some(parse::<Vec<Part>>(content)?.into_iter().filter_map(|part| part.text).collect())
}
