//! Builds the tree that a session's records form.

mod said;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::Calls;
use super::queue::Queue;
use super::record::{self, Blocks, Delegated, Record};
use super::typed::{self, Origin};
use crate::session::{Depth, Dropped, Fingerprint, Message, Role, Time, Transcript};
use crate::store::attachments;
use crate::store::files::Content;

/// Who else may write a record of the user's type.
const OTHER_ORIGINS: [&str; 4] = ["task-notification", "peer", "coordinator", "auto-continuation"];

/// A compaction often names a parent that was never written. One further back in the file than
/// this is not looked for, so that a part of the file can be read without all that came before.
const COMPACTION_REACH_BYTES: u64 = 1 << 20;

type Turn<'a> = Record<'a, Blocks<'a>>;

pub struct Node {
    /// Ids are kept as digests, which need no allocation.
    pub id: Fingerprint,
    pub parent: Option<Fingerprint>,
    pub kind: NodeKind,
    /// Where its line ends.
    end: u64,
    /// The reply that it is a block of.
    pub reply: Option<Fingerprint>,
    pub is_sidechain: bool,
    /// Of the slash command before it, which does not count as said without it.
    pub is_template: bool,
    /// Its message, or why it has none. Bookkeeping is not even counted.
    pub said: Result<Message, Option<Dropped>>,
    /// Of a compaction, if it is read at [`Depth::Everything`].
    pub summary: Option<Box<str>>,
    /// Places in [`Tree::calls`].
    pub calls: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    /// The user's or the assistant's.
    Turn,
    /// Tools that run at once branch off, though nothing was abandoned.
    Result,
    /// Progress, or a command that ran without the model. These often name a stale parent, so they
    /// are hung from the record before them.
    Incidental,
    /// A prompt from the queue, which has no id and which no record follows.
    Queued,
    /// With the first earlier record that the model still sees, if there is one.
    Compaction(Option<Fingerprint>),
    Other,
}

/// The last record of what has been read before.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Leaf {
    id: Fingerprint,
    reply: Option<Fingerprint>,
    end: u64,
}

pub struct Tree {
    /// In the file's order.
    pub nodes: Vec<Node>,
    pub positions: HashMap<Fingerprint, usize>,
    pub last: Option<usize>,
    pub calls: Calls,
    pub queue: Queue,
    /// Prompts that were queued and never sent, each with the node that was then last.
    pub unsent: Vec<(Option<usize>, Vec<Message>)>,
    /// The first and last node of each sub-agent whose records are inside progress records.
    pub relayed: HashMap<String, (usize, usize)>,
    /// Only its counts are filled here.
    pub transcript: Transcript,
    /// Whether a record has named something that is not in the tree.
    pub reaches_back: bool,
    depth: Depth,
    /// Of the line that is being added.
    end: u64,
    reply: Option<Fingerprint>,
    /// A slash command that may prove to be a prompt: its node, its own parent and its words.
    command: Option<(usize, Option<Fingerprint>, Message)>,
    /// A local command that was hung elsewhere than it said, with the parent that it named.
    moved: Option<(usize, Option<Fingerprint>)>,
}

impl Node {
    fn new(id: Fingerprint, parent: Option<Fingerprint>, kind: NodeKind) -> Self {
        let (said, calls) = (Err(None), Vec::new());
        Self {
            id,
            parent,
            kind,
            end: 0,
            reply: None,
            is_sidechain: false,
            is_template: false,
            said,
            summary: None,
            calls,
        }
    }
}

impl Tree {
    pub fn new(depth: Depth, after: Option<Leaf>) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            positions: HashMap::default(),
            last: None,
            calls: Calls::default(),
            queue: Queue::default(),
            unsent: Vec::new(),
            relayed: HashMap::default(),
            transcript: Transcript::default(),
            reaches_back: false,
            depth,
            end: 0,
            reply: None,
            command: None,
            moved: None,
        };
        if let Some(Leaf { id, reply, end }) = after {
            tree.end = end;
            tree.last = Some(tree.push(Node { reply, ..Node::new(id, None, NodeKind::Turn) }));
            tree.reply = reply;
        }
        tree
    }

    /// Where a later reading could take over, if nothing here awaits a later record.
    pub fn leaf(&self) -> Option<Leaf> {
        let node = &self.nodes[self.last?];
        let is_settled = self.queue.is_settled()
            && !self.calls.is_waiting()
            && self.command.is_none()
            && self.moved.is_none();
        let is_turn = matches!(node.kind, NodeKind::Turn | NodeKind::Result) && !node.is_sidechain;
        let reply = if node.kind == NodeKind::Result { self.reply } else { node.reply };
        (is_settled && is_turn).then_some(Leaf { id: node.id, reply, end: node.end })
    }

    /// Whether the line could be read. `end` is where it ends, which names a record that has no id.
    pub fn add_line(&mut self, line: &str, end: u64) -> bool {
        if record::is_copy(line) {
            return true;
        }
        let Some(record) = Turn::parse(line) else { return false };
        self.end = end;
        let unnamed = Fingerprint::of(&(end, line.len()));
        match &*record.kind {
            "queue-operation" => self.add_queue_operation(&record, unnamed),
            // Only this tells a rewind that was followed by a command from a stale parent.
            "last-prompt" if record.explicit == true => {
                if let Some((at, parent)) = self.moved.take() {
                    self.hang(at, parent);
                }
            }
            "attachment" if record.uuid.is_none() => self.add_unlinked_attachment(record, unnamed),
            _ if record.is_turn() => self.add(record, unnamed),
            _ => {}
        }
        true
    }

    fn push(&mut self, node: Node) -> usize {
        self.positions.insert(node.id, self.nodes.len());
        self.nodes.push(Node { end: self.end, ..node });
        self.nodes.len() - 1
    }

    fn last_id(&self) -> Option<Fingerprint> {
        self.last.map(|last| self.nodes[last].id)
    }

    fn hang(&mut self, at: usize, parent: Option<Fingerprint>) {
        let is_known = parent.and_then(|id| self.positions.get(&id)).is_some_and(|&it| it < at);
        self.reaches_back |= !is_known && !self.nodes[at].is_sidechain;
        self.nodes[at].parent = parent;
    }

    fn add(&mut self, record: Turn<'_>, unnamed: Fingerprint) {
        let id = record.uuid.as_deref().map_or(unnamed, Fingerprint::of);
        let is_sidechain = record.is_sidechain == Some(true);
        // In a sub-agent's own file every record is on a side chain.
        let leads = !is_sidechain || self.last.is_none_or(|last| self.nodes[last].is_sidechain);
        if let Some(&at) = self.positions.get(&id) {
            if leads && self.nodes[at].kind != NodeKind::Incidental {
                self.last = Some(at);
            }
            return self.transcript.count_dropped(Dropped::Replayed);
        }
        let stated = record.parent_uuid.as_deref().or(record.logical_parent_uuid.as_deref());
        let mut stated =
            stated.map(Fingerprint::of).or(self.last_id().filter(|_| record.uuid.is_none()));
        let is_progress = &*record.kind == "progress";
        if is_progress && leads && self.depth == Depth::Everything {
            self.add_relayed(&record);
        }
        let mut node = Node { is_sidechain, ..Node::new(id, stated, kind_of(&record)) };
        node.reply =
            record.message.as_ref().and_then(|said| said.id.as_deref()).map(Fingerprint::of);
        node.said = self.message(record, &mut node, leads);
        if let NodeKind::Compaction(preserved) = node.kind {
            let is_near = |at: usize| self.end - self.nodes[at].end < COMPACTION_REACH_BYTES;
            let may_be_earlier = !self.nodes.is_empty() && is_near(0);
            self.reaches_back |=
                may_be_earlier && preserved.is_some_and(|id| !self.positions.contains_key(&id));
            let found = stated.and_then(|id| self.positions.get(&id));
            if leads && stated.is_some() && !found.map_or(may_be_earlier, |&at| is_near(at)) {
                stated = self.last_id();
            }
        }
        let is_moved = node.kind == NodeKind::Incidental && leads && stated != self.last_id();
        let at = self.push(node);
        if is_moved {
            // A second root may be the start of a copy of the whole file.
            self.reaches_back |= stated.is_none();
            self.nodes[at].parent = self.last_id();
            self.moved = if is_progress { self.moved } else { Some((at, stated)) };
        } else {
            self.hang(at, stated);
        }
        self.last = if leads { Some(at) } else { self.last };
    }

    fn start_turn(&mut self, text: &str) {
        if !self.drop_copy_from_queue(text) {
            let overtaken = self.queue.start_turn(text);
            self.unsent.extend((!overtaken.is_empty()).then_some((self.last, overtaken)));
        }
    }

    /// Whether the queue had already given this prompt, which now has a record of its own.
    fn drop_copy_from_queue(&mut self, text: &str) -> bool {
        let copy = self.queue.replace(text);
        copy.inspect(|&at| self.nodes[at].said = Err(None)).is_some()
    }

    /// A prompt that was typed while the agent was busy.
    fn attached_prompt(&mut self, record: &Turn<'_>) -> Result<Message, Option<Dropped>> {
        let attachment = record.attachment.as_ref().ok_or(None)?;
        if attachments::is_kind(&attachment.kind) {
            return Err(Some(Dropped::Attachment));
        }
        let is_prompt = &*attachment.kind == "queued_command"
            && attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
            && attachment.is_meta != true
            && !OTHER_ORIGINS.iter().any(|kind| attachment.origin["kind"] == *kind);
        let raw = attachment.prompt.filter(|_| is_prompt).ok_or(Dropped::Injected)?;
        let images = attachments::count(raw.get());
        self.transcript.count_attachments(images);
        let alone = || (images > 0).then(|| attachments::PLACEHOLDER.into());
        let text = typed_in(raw).or_else(alone).ok_or(Dropped::Injected)?;
        if !self.drop_copy_from_queue(&text) {
            self.queue.attach(&text);
        }
        Ok(prompt(text, record.time()))
    }

    fn add_unlinked_attachment(&mut self, record: Turn<'_>, id: Fingerprint) {
        if let Ok(said) = self.attached_prompt(&record) {
            self.push(Node { said: Ok(said), ..Node::new(id, self.last_id(), NodeKind::Queued) });
        }
    }

    fn add_queue_operation(&mut self, record: &Turn<'_>, id: Fingerprint) {
        let text = record.content.and_then(typed_in);
        match record.operation.as_deref().unwrap_or_default() {
            "enqueue" => {
                text.into_iter().for_each(|it| self.queue.enqueue(prompt(it, record.time())))
            }
            "dequeue" => self.queue.dequeue(),
            // What is removed may be a notification.
            "remove" if text.is_some() || record.content.is_none() => {
                if let Some(said) = self.queue.remove(text.as_deref(), self.nodes.len()) {
                    let node = Node::new(id, self.last_id(), NodeKind::Queued);
                    self.push(Node { said: Ok(said), ..node });
                }
            }
            // The prompts go back into the input box.
            "popAll" => _ = self.queue.abandon(),
            _ => {}
        }
    }

    /// A sub-agent's record that is passed on as progress. Its own file may be gone.
    fn add_relayed(&mut self, progress: &Turn<'_>) {
        let data = progress.data.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let Some(Delegated { agent_id, message }) = data else { return };
        if let Some(call) = progress.parent_tool_use_id.as_deref() {
            self.calls.note_starter(&agent_id, call);
        }
        let Some(record) = Turn::parse(message.get()) else { return };
        let id = Fingerprint::of(&(&agent_id, record.uuid.as_deref(), message.get().len()));
        if self.positions.contains_key(&id) {
            return;
        }
        let (next, counts) = (self.nodes.len(), self.transcript.dropped.clone());
        let (_, last) = self.relayed.entry(agent_id).or_insert((next, next));
        let parent = self.nodes.get(std::mem::replace(last, next)).map(|node| node.id);
        let mut node = Node { is_sidechain: true, ..Node::new(id, parent, NodeKind::Other) };
        // The progress record is what is counted.
        node.said = self.message(record, &mut node, false).map_err(|_| None);
        self.transcript.dropped = counts;
        self.push(node);
    }
}

fn kind_of(record: &Turn<'_>) -> NodeKind {
    match &*record.kind {
        "user" | "assistant" => NodeKind::Turn,
        "progress" => NodeKind::Incidental,
        _ if record.is_local_command() => NodeKind::Incidental,
        _ if record.subtype.as_deref() == Some("compact_boundary") => {
            NodeKind::Compaction(record.compact_metadata.and_then(first_preserved))
        }
        _ => NodeKind::Other,
    }
}

fn prompt(text: String, time: Option<Time>) -> Message {
    Message { role: Role::User, text, time, active: true }
}

fn joined(texts: impl IntoIterator<Item = String>) -> Option<String> {
    texts.into_iter().reduce(|all, next| all + "\n" + &next)
}

/// What was typed of a queued prompt.
fn typed_in(content: &RawValue) -> Option<String> {
    let texts = match serde_json::from_str::<Blocks<'_>>(content.get()).ok()? {
        Content::Plain(text) => vec![text],
        Content::Parts(blocks) => blocks.into_iter().filter_map(|block| block.text).collect(),
    };
    joined(texts.into_iter().filter_map(|text| match typed::origin(text) {
        Origin::Typed(text) => Some(text),
        Origin::Command(_) | Origin::Local | Origin::Injected => None,
    }))
}

fn first_preserved(metadata: &RawValue) -> Option<Fingerprint> {
    let metadata: Value = serde_json::from_str(metadata.get()).ok()?;
    metadata["preservedSegment"]["headUuid"].as_str().map(Fingerprint::of)
}
