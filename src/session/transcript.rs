//! What was said in a session, and what its tools did.

use std::collections::BTreeMap;

use serde_json::Value;

use super::text::strings_in;
use super::{SessionId, Time};

/// How much of a session to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Messages, and the paths and commands of tool calls.
    Said,
    /// Also tool arguments, tool output and sub-agents.
    Everything,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub messages: Vec<Message>,
    pub tool_calls: Vec<ToolCall>,
    pub sub_agents: Vec<SubAgent>,
    /// How many stored records of each kind are not among the messages.
    pub dropped: BTreeMap<Dropped, usize>,
    /// The text of each message that is dropped as undone.
    pub undone: Vec<String>,
    /// The size of the session's records in the store.
    pub bytes: u64,
    /// Why the transcript may be incomplete.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub text: String,
    pub time: Option<Time>,
    /// Still in the model's context, as opposed to compacted away.
    pub active: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub name: String,
    /// How many messages came before it.
    pub position: usize,
    pub command: Option<String>,
    pub paths: Vec<String>,
    /// Null unless read at [`Depth::Everything`].
    pub arguments: Value,
    /// Empty unless read at [`Depth::Everything`].
    pub output: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SubAgent {
    pub id: SessionId,
    pub transcript: Transcript,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dropped {
    Tool,
    Summary,
    Replayed,
    Undone,
    Injected,
    Blank,
    /// An image or another file, in a message or a tool's output.
    Attachment,
    Unreadable,
}

impl Transcript {
    pub fn followed_by(mut self, mut later: Self) -> Self {
        later.tool_calls.iter_mut().for_each(|call| call.position += self.messages.len());
        self.messages.extend(later.messages);
        self.tool_calls.extend(later.tool_calls);
        self.sub_agents.extend(later.sub_agents);
        for (kind, count) in later.dropped {
            *self.dropped.entry(kind).or_default() += count;
        }
        self.undone.extend(later.undone);
        self.bytes += later.bytes;
        self.warnings.extend(later.warnings);
        self
    }

    pub fn count_dropped(&mut self, kind: Dropped) {
        *self.dropped.entry(kind).or_default() += 1;
    }

    /// Drops a message that was rewound, and that the store still has.
    pub fn drop_undone(&mut self, text: String) {
        self.count_dropped(Dropped::Undone);
        self.undone.push(text);
    }

    pub fn count_attachments(&mut self, count: usize) {
        (0..count).for_each(|_| self.count_dropped(Dropped::Attachment));
    }

    /// Whether some record could not be read, of its own or of a sub-agent that was asked for.
    pub fn is_partial(&self) -> bool {
        self.dropped.contains_key(&Dropped::Unreadable)
            || self.sub_agents.iter().any(|sub| sub.transcript.is_partial())
    }

    /// Whether this is one request for the word `PARKED`, and that reply.
    pub fn is_acknowledgement(&self) -> bool {
        self.tool_calls.is_empty()
            && matches!(&self.messages[..], [ask, reply]
                if ask.role == Role::User && reply.text.trim() == "PARKED")
    }

    /// Every text that was read: messages first, then tool traffic, then sub-agents.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts: Vec<&str> = self.messages.iter().map(|m| m.text.as_str()).collect();
        for call in &self.tool_calls {
            texts.extend(call.command.as_deref());
            texts.extend(call.paths.iter().map(String::as_str));
            texts.extend(strings_in(&call.arguments));
            texts.push(&call.output);
        }
        texts.extend(self.sub_agents.iter().flat_map(|sub| sub.transcript.texts()));
        texts
    }
}

impl ToolCall {
    /// Takes the command and the paths from arguments named as tools commonly name them.
    pub fn new(name: &str, arguments: Value, position: usize, depth: Depth) -> Self {
        const COMMANDS: [&str; 3] = ["command", "cmd", "code"];
        const PATHS: [&str; 8] = [
            "path",
            "paths",
            "file",
            "file_path",
            "filePath",
            "filename",
            "notebook_path",
            "absolute_path",
        ];
        let under = |names: &[&str]| -> Vec<&str> {
            names.iter().flat_map(|name| strings_in(&arguments[name])).collect()
        };
        let command = Some(under(&COMMANDS).join(" ")).filter(|command| !command.is_empty());
        let mut paths = under(&PATHS);
        paths.extend(under(&["patch", "patchText", "input"]).into_iter().flat_map(patched_files));
        let paths = paths.into_iter().map(str::to_owned).collect();
        let arguments = if depth == Depth::Everything { arguments } else { Value::Null };
        Self { name: name.into(), position, command, paths, arguments, output: String::new() }
    }
}

/// The files named in a patch of the `*** Update File:` kind.
fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1))
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl Dropped {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Summary => "summary",
            Self::Replayed => "replayed",
            Self::Undone => "undone",
            Self::Injected => "injected",
            Self::Blank => "blank",
            Self::Attachment => "attachment",
            Self::Unreadable => "unreadable",
        }
    }
}
