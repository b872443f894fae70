//! What was said in a session, and what its tools did.

use std::collections::BTreeMap;

use super::{SessionId, Time, ToolCall, Work};

/// How much of a session to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Messages, and the paths and commands of tool calls.
    Said,
    /// Also tool arguments, tool output, sub-agents and the summaries of compactions.
    Everything,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// How many messages come before these, if this is only a part of a long session.
    pub earlier_messages: usize,
    pub messages: Vec<Message>,
    pub tool_calls: Vec<ToolCall>,
    pub sub_agents: Vec<SubAgent>,
    /// Empty unless read at [`Depth::Everything`].
    pub compactions: Vec<Compaction>,
    /// How many stored records of each kind are not among the messages.
    pub dropped: BTreeMap<Dropped, usize>,
    /// How often the model's reasoning is recorded. Zero unless read at [`Depth::Everything`].
    pub reasonings: usize,
    /// What was rewound or left behind, and the store still has.
    pub branches: Vec<Branch>,
    /// The size of the session's records in the store.
    pub bytes: u64,
    /// Why a message may be missing.
    pub warnings: Vec<String>,
    /// Why a tool call or its output is missing, though no message is.
    pub tool_warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

/// What the agent wrote down when it compacted its context. It is no message, and is not searched.
#[derive(Clone, Debug, PartialEq)]
pub struct Compaction {
    /// How many messages came before it.
    pub position: usize,
    /// Without the instructions that the agent puts around it.
    pub summary: String,
}

/// A stretch of conversation that does not lead to the session's end.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// How many messages of the conversation that stands came before it.
    pub position: usize,
    /// Its messages and tool calls, which count their positions from its own start.
    pub transcript: Transcript,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SubAgent {
    pub id: SessionId,
    /// The call that started it, as an index into its owner's tool calls.
    pub call: Option<usize>,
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
        later.branches.iter_mut().for_each(|branch| branch.position += self.messages.len());
        later.compactions.iter_mut().for_each(|it| it.position += self.messages.len());
        let calls = later.sub_agents.iter_mut().filter_map(|sub| sub.call.as_mut());
        calls.for_each(|call| *call += self.tool_calls.len());
        self.messages.extend(later.messages);
        self.tool_calls.extend(later.tool_calls);
        self.sub_agents.extend(later.sub_agents);
        self.compactions.extend(later.compactions);
        for (kind, count) in later.dropped {
            *self.dropped.entry(kind).or_default() += count;
        }
        self.branches.extend(later.branches);
        self.reasonings += later.reasonings;
        self.bytes += later.bytes;
        self.warnings.extend(later.warnings);
        self.tool_warnings.extend(later.tool_warnings);
        self
    }

    /// Puts a call after the messages so far, and returns its index.
    pub fn add_call(&mut self, call: ToolCall) -> usize {
        self.tool_calls.push(ToolCall { position: self.messages.len(), ..call });
        self.tool_calls.len() - 1
    }

    /// Puts a compaction's summary after the messages so far, unless it is blank.
    pub fn add_compaction(&mut self, summary: &str) {
        let (position, summary) = (self.messages.len(), summary.trim());
        if !summary.is_empty() {
            self.compactions.push(Compaction { position, summary: summary.into() });
        }
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(&self.tool_warnings)
    }

    pub fn count_dropped(&mut self, kind: Dropped) {
        *self.dropped.entry(kind).or_default() += 1;
    }

    /// Makes a branch of all that follows the first `standing` messages, but for the tool calls
    /// that came before the next message.
    pub fn rewind(&mut self, standing: usize) {
        let messages = self.messages.split_off(standing.min(self.messages.len()));
        let kept = self.tool_calls.partition_point(|call| call.position <= standing);
        let mut tool_calls = self.tool_calls.split_off(kept);
        tool_calls.iter_mut().for_each(|call| call.position -= standing);
        self.compactions.retain(|compaction| compaction.position <= standing);
        self.branches.iter_mut().for_each(|it| it.position = it.position.min(standing));
        self.add_branch(Self { messages, tool_calls, ..Self::default() });
    }

    /// Keeps what was said and done after the last message so far, and then undone.
    pub fn add_branch(&mut self, transcript: Self) {
        self.add_branch_at(self.messages.len(), transcript);
    }

    pub fn add_branch_at(&mut self, position: usize, transcript: Self) {
        if !transcript.messages.is_empty() {
            *self.dropped.entry(Dropped::Undone).or_default() += transcript.messages.len();
            self.branches.push(Branch { position, transcript });
        }
    }

    /// Adds one undone message to the branch that leaves here.
    pub fn drop_undone(&mut self, message: Message) {
        match self.branches.last_mut().filter(|last| last.position == self.messages.len()) {
            Some(branch) => {
                branch.transcript.messages.push(message);
                self.count_dropped(Dropped::Undone);
            }
            None => self.add_branch(Self { messages: vec![message], ..Self::default() }),
        }
    }

    /// The commits and changed files of its calls, its branches' and those of the sub-agents that
    /// were read. A rewind takes back neither.
    pub fn work(&self) -> Work {
        let mut work = Work::default();
        self.add_work_to(&mut work);
        work
    }

    pub fn add_work_to(&self, work: &mut Work) {
        work.add(&self.tool_calls);
        self.nested().for_each(|transcript| transcript.add_work_to(work));
    }

    fn nested(&self) -> impl Iterator<Item = &Self> {
        let delegated = self.sub_agents.iter().map(|sub| &sub.transcript);
        delegated.chain(self.branches.iter().map(|branch| &branch.transcript))
    }

    pub fn count_attachments(&mut self, count: usize) {
        (0..count).for_each(|_| self.count_dropped(Dropped::Attachment));
    }

    /// Whether some record could not be read, of its own or of a sub-agent that was asked for.
    pub fn is_partial(&self) -> bool {
        self.dropped.contains_key(&Dropped::Unreadable)
            || self.sub_agents.iter().any(|sub| sub.transcript.is_partial())
    }

    /// Every text that was read: messages first, then tool traffic, sub-agents and branches.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts: Vec<&str> = self.messages.iter().map(|m| m.text.as_str()).collect();
        texts.extend(self.tool_calls.iter().flat_map(ToolCall::texts));
        texts.extend(self.nested().flat_map(Self::texts));
        texts
    }
}

impl Message {
    /// Of a longer message, the index and the screen take only the start.
    pub const LONGEST_BYTES: usize = 8 << 20;
    /// Ends a text of which only the start was read.
    pub const CUT: &str = " [cut at 8 MB]";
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
