//! A session's records form a tree. The conversation is the path to the last of them.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use serde_json::Value;
use serde_json::value::RawValue;

use super::record::{self, Block, Blocks, Record, SYNTHETIC};
use crate::session::{Depth, Dropped, Message, Result, Role, Stamp, ToolCall, Transcript};
use crate::store::attachments;
use crate::store::files::{self, Content, Keep};

/// How text starts that Claude Code wrote in the user's name. People type other tags themselves.
const INJECTED: [&str; 17] = [
    "<command-name>",
    "<command-message>",
    "<command-args>",
    "<local-command-stdout>",
    "<local-command-stderr>",
    "<local-command-caveat>",
    "<system-reminder>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<ide_opened_file>",
    "<ide_selection>",
    "<session-start-hook>",
    "<tick>",
    "<goal>",
    "[Request interrupted by user",
];

struct Node {
    /// Ids are kept as digests, which need no allocation.
    id: Stamp,
    parent: Option<Stamp>,
    /// The reply that it is a block of.
    reply: Option<Stamp>,
    is_sidechain: bool,
    /// For a compaction: the first earlier record that the model still sees, if there is one.
    compaction: Option<Option<Stamp>>,
    /// Its message, or why it has none. Bookkeeping is not even counted.
    said: Result<Message, Option<Dropped>>,
    calls: Vec<(Stamp, ToolCall)>,
}

#[derive(Default)]
pub struct Tree {
    /// In the file's order.
    nodes: Vec<Node>,
    positions: HashMap<Stamp, usize>,
    last: Option<usize>,
    skipped: usize,
    outputs: HashMap<Stamp, String>,
    transcript: Transcript,
}

impl Tree {
    pub fn read(path: &Path, depth: Depth) -> Result<Self> {
        let mut tree = Self::default();
        let read = File::open(path).and_then(|file| {
            files::read_lines(file, Keep::Text, |line| {
                record::is_copy(line) || Record::parse(line).map(|r| tree.add(r, depth)).is_some()
            })
        });
        let reading = read.map_err(|cause| files::unreadable(path, &cause))?;
        tree.transcript.bytes = reading.consumed;
        tree.skipped = reading.skipped;
        Ok(tree)
    }

    fn add(&mut self, record: Record<'_, Blocks<'_>>, depth: Depth) {
        if !record.is_turn() {
            return;
        }
        let id = record.uuid.as_deref().map_or_else(|| Stamp::of(&self.nodes.len()), Stamp::of);
        let previous = self.nodes.last().map(|node| node.id).filter(|_| record.uuid.is_none());
        let at = *self.positions.entry(id).or_insert(self.nodes.len());
        let is_sidechain = record.is_sidechain == Some(true);
        // In a sub-agent's own file every record is on a side chain.
        if !is_sidechain || self.last.is_none_or(|last| self.nodes[last].is_sidechain) {
            self.last = Some(at);
        }
        if at < self.nodes.len() {
            return self.transcript.count_dropped(Dropped::Replayed);
        }
        let parent = record.parent_uuid.as_deref().or(record.logical_parent_uuid.as_deref());
        let is_compaction = record.subtype.as_deref() == Some("compact_boundary");
        let mut node = Node {
            id,
            parent: parent.map(Stamp::of).or(previous),
            reply: record.message.as_ref().and_then(|said| said.id.as_deref()).map(Stamp::of),
            is_sidechain,
            compaction: is_compaction.then(|| first_preserved(record.compact_metadata?)),
            said: Err(None),
            calls: Vec::new(),
        };
        node.said = self.message(record, &mut node.calls, depth);
        self.nodes.push(node);
    }

    fn message(
        &mut self,
        record: Record<'_, Blocks<'_>>,
        calls: &mut Vec<(Stamp, ToolCall)>,
        depth: Depth,
    ) -> Result<Message, Option<Dropped>> {
        let time = record.time();
        let model = record.message.as_ref().and_then(|said| said.model.as_deref());
        if record.is_compact_summary == Some(true) {
            return Err(Some(Dropped::Summary));
        } else if [record.is_meta, record.is_api_error_message].contains(&Some(true))
            || model == Some(SYNTHETIC)
        {
            return Err(Some(Dropped::Injected));
        }
        let (role, content) = match (&*record.kind, record.attachment) {
            ("user", _) => (Role::User, record.message.and_then(|said| said.content)),
            ("assistant", _) => (Role::Assistant, record.message.and_then(|said| said.content)),
            // A prompt typed while the agent was busy has no other record.
            (_, Some(queued))
                if &*queued.kind == "queued_command"
                    && queued.command_mode.as_deref() == Some("prompt") =>
            {
                (Role::User, queued.prompt.and_then(|raw| serde_json::from_str(raw.get()).ok()))
            }
            (_, Some(other)) if attachments::is_kind(&other.kind) => {
                return Err(Some(Dropped::Attachment));
            }
            (_, Some(_)) => return Err(Some(Dropped::Injected)),
            _ => return Err(None),
        };
        let (mut texts, mut otherwise, mut has_attachment) = (Vec::new(), Dropped::Blank, false);
        match content.ok_or(Dropped::Unreadable)? {
            Content::Plain(text) => texts.push(text),
            Content::Parts(blocks) => {
                for block in blocks {
                    if &*block.kind == "text" {
                        texts.extend(block.text);
                    } else if attachments::is_kind(&block.kind) {
                        self.transcript.count_dropped(Dropped::Attachment);
                        has_attachment = true;
                    } else if self.note_tool(&block, calls, depth) {
                        otherwise = Dropped::Tool;
                    }
                }
            }
        }
        texts.retain(|text| !text.trim().is_empty());
        if role == Role::User && !texts.is_empty() {
            texts = texts.into_iter().filter_map(typed).collect();
            otherwise = Dropped::Injected;
        }
        if texts.is_empty() && has_attachment && otherwise == Dropped::Blank {
            texts.push(attachments::PLACEHOLDER.into());
        }
        let text = texts.into_iter().reduce(|all, next| all + "\n" + &next).ok_or(otherwise)?;
        Ok(Message { role, text, time, active: true })
    }

    /// Whether the block is tool traffic.
    fn note_tool(
        &mut self,
        block: &Block<'_>,
        calls: &mut Vec<(Stamp, ToolCall)>,
        depth: Depth,
    ) -> bool {
        if block.kind.ends_with("tool_use") {
            let id = Stamp::of(block.id.as_deref().unwrap_or_default());
            calls.push((id, files::tool_call(block.name.as_deref(), block.input, depth)));
        } else if let Some(id) = block.tool_use_id.as_deref() {
            let attached = block.content.map_or(0, |content| attachments::count(content.get()));
            self.transcript.count_attachments(attached);
            let content = block.content.filter(|_| depth == Depth::Everything);
            self.outputs.extend(content.and_then(output).map(|text| (Stamp::of(id), text)));
        } else {
            return false;
        }
        true
    }

    /// The nodes that were not abandoned, in order.
    fn path(&mut self) -> Vec<usize> {
        let (mut chain, mut on_chain) = (Vec::new(), vec![false; self.nodes.len()]);
        let (mut next, mut is_broken) = (self.last, false);
        while let Some(at) = next {
            chain.push(at);
            on_chain[at] = true;
            let node = &self.nodes[at];
            let Some(parent) = node.parent else { break };
            next = self.positions.get(&parent).copied().filter(|&to| !on_chain[to]).or_else(|| {
                let follows =
                    |&to: &usize| !on_chain[to] && self.nodes[to].is_sidechain == node.is_sidechain;
                (0..at).rev().find(follows).inspect(|_| is_broken = true)
            });
        }
        if is_broken {
            let warning = "a record is missing, so the file's order was followed past the gap";
            self.transcript.warnings.push(warning.into());
        }
        let mut ranks = vec![None; self.nodes.len()];
        chain.iter().rev().enumerate().for_each(|(rank, &at)| ranks[at] = Some(rank));
        // Tools that run at once branch off, though nothing was abandoned.
        for (at, node) in self.nodes.iter().enumerate().filter(|&(at, _)| !on_chain[at]) {
            let Some(&parent) = node.parent.and_then(|id| self.positions.get(&id)) else {
                continue;
            };
            let is_sibling = node.reply.is_some() && node.reply == self.nodes[parent].reply;
            let is_result = node.reply.is_none() && node.said == Err(Some(Dropped::Tool));
            ranks[at] = ranks[parent].filter(|_| is_sibling || is_result);
        }
        let mut path: Vec<usize> = (0..ranks.len()).filter(|&at| ranks[at].is_some()).collect();
        path.sort_by_key(|&at| (ranks[at], !on_chain[at]));
        path
    }

    /// The ids of the records on the path, each with whether it is a message.
    pub fn outline(mut self) -> Vec<(Stamp, bool)> {
        self.path().into_iter().map(|at| (self.nodes[at].id, self.nodes[at].said.is_ok())).collect()
    }

    pub fn into_transcript(mut self) -> Transcript {
        let path = self.path();
        let compaction = path.iter().rposition(|&at| self.nodes[at].compaction.is_some());
        let first_active = compaction.map_or(0, |last| {
            let preserved = self.nodes[path[last]].compaction.flatten();
            path.iter().position(|&at| Some(self.nodes[at].id) == preserved).unwrap_or(last)
        });
        let mut transcript = self.transcript;
        let odd = self.nodes.iter_mut().filter(|node| node.said == Err(Some(Dropped::Unreadable)));
        let odd = odd.fold(0, |count, node| {
            node.said = Err(None);
            count + 1
        });
        files::count_unreadable(&mut transcript, self.skipped + odd);
        for (rank, &at) in path.iter().enumerate() {
            let node = &mut self.nodes[at];
            match std::mem::replace(&mut node.said, Err(None)) {
                Ok(said) => {
                    transcript.messages.push(Message { active: rank >= first_active, ..said })
                }
                Err(kind) => kind.into_iter().for_each(|kind| transcript.count_dropped(kind)),
            }
            for (id, call) in node.calls.drain(..) {
                let output = self.outputs.remove(&id).unwrap_or_default();
                let position = transcript.messages.len();
                transcript.tool_calls.push(ToolCall { position, output, ..call });
            }
        }
        for node in self.nodes {
            match node.said {
                Ok(_) if node.is_sidechain => transcript.count_dropped(Dropped::Tool),
                Ok(said) => transcript.drop_undone(said),
                Err(kind) => kind.into_iter().for_each(|kind| transcript.count_dropped(kind)),
            }
        }
        transcript
    }
}

/// What the user typed of this text, if anything.
fn typed(text: String) -> Option<String> {
    let mut rest = text.trim_start();
    while let Some((_, after)) =
        rest.strip_prefix("<system-reminder>").and_then(|r| r.split_once("</system-reminder>"))
    {
        rest = after.trim_start();
    }
    if rest.is_empty() || INJECTED.iter().any(|start| rest.starts_with(start)) {
        return None;
    }
    Some(if rest.len() == text.trim_start().len() { text } else { rest.into() })
}

fn output(content: &RawValue) -> Option<String> {
    Some(match serde_json::from_str::<Blocks<'_>>(content.get()).ok()? {
        Content::Plain(text) => text,
        Content::Parts(blocks) => {
            blocks.into_iter().filter_map(|block| block.text).collect::<Vec<_>>().join("\n")
        }
    })
}

fn first_preserved(metadata: &RawValue) -> Option<Stamp> {
    let metadata: Value = serde_json::from_str(metadata.get()).ok()?;
    metadata["preservedSegment"]["headUuid"].as_str().map(Stamp::of)
}
