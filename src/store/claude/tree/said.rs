//! What a record of the user's or the assistant's says, and the tool traffic in it.

use serde_json::value::RawValue;

use super::{Node, NodeKind, OTHER_ORIGINS, Tree, Turn, joined, prompt};
use crate::session::{Depth, Dropped, Message, Role, Time};
use crate::store::attachments;
use crate::store::claude::record::{Blocks, SYNTHETIC};
use crate::store::claude::typed::{self, Origin};
use crate::store::files::Content;

/// What a message's blocks hold.
struct Parts {
    /// Known to be the speaker's.
    words: Vec<String>,
    texts: Vec<String>,
    has_attachment: bool,
    /// Why it is dropped if it has no text.
    otherwise: Dropped,
}

impl Tree {
    /// `leads` is whether the record goes on with the conversation, and is no sub-agent's.
    pub(super) fn message(
        &mut self,
        record: Turn<'_>,
        node: &mut Node,
        leads: bool,
    ) -> Result<Message, Option<Dropped>> {
        let time = record.time();
        let model = record.message.as_ref().and_then(|said| said.model.as_deref());
        if record.is_compact_summary == Some(true) {
            let content = record.message.and_then(|said| said.content);
            node.summary = content.filter(|_| self.depth == Depth::Everything).map(summary_in);
            return Err(Some(Dropped::Summary));
        } else if record.is_api_error_message == Some(true)
            || model == Some(SYNTHETIC)
            || OTHER_ORIGINS.iter().any(|kind| record.origin["kind"] == *kind)
        {
            return Err(Some(Dropped::Injected));
        }
        let role = match &*record.kind {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "attachment" => return self.attached_prompt(&record),
            _ => {
                self.command = self.command.take().filter(|_| !record.is_local_command());
                return Err(None);
            }
        };
        if leads && role == Role::Assistant {
            if std::mem::replace(&mut self.reply, node.reply) != node.reply || node.reply.is_none()
            {
                self.calls.stop_waiting();
                self.queue.start_reply();
            }
            self.moved = None;
        }
        let command = self.command.take_if(|_| leads);
        let is_meta = record.is_meta == Some(true);
        let content = record.message.and_then(|said| said.content);
        let content =
            content.ok_or(if is_meta { Dropped::Injected } else { Dropped::Unreadable })?;
        let mut parts = self.parts(content, node, time, record.tool_use_result);
        if role == Role::Assistant {
            parts.words.append(&mut parts.texts);
        }
        let has_text = !parts.texts.is_empty();
        for text in parts.texts {
            match typed::origin(text) {
                Origin::Typed(text) => parts.words.push(text),
                Origin::Command(text) => {
                    node.kind = NodeKind::Incidental;
                    if leads {
                        self.start_turn(&text);
                        self.command = Some((self.nodes.len(), node.parent, prompt(text, time)));
                    }
                }
                Origin::Local => node.kind = NodeKind::Incidental,
                Origin::Injected => {}
            }
        }
        // A template is what the model was sent for a command, and a reply shows that it was sent.
        let was_sent = |(.., said): &(_, _, Message)| match role {
            Role::User => is_meta && node.kind == NodeKind::Turn,
            Role::Assistant => said.text.contains(' '),
        };
        if let Some((at, parent, said)) = command.filter(was_sent) {
            (self.nodes[at].said, self.nodes[at].kind) = (Ok(said), NodeKind::Turn);
            self.hang(at, parent);
            node.is_template = is_meta;
        }
        if is_meta {
            return Err(Some(Dropped::Injected));
        }
        let otherwise = if has_text { Dropped::Injected } else { parts.otherwise };
        if parts.words.is_empty() && parts.has_attachment && otherwise == Dropped::Blank {
            parts.words.push(attachments::PLACEHOLDER.into());
        }
        let text = joined(parts.words).ok_or(otherwise)?;
        if node.kind == NodeKind::Incidental {
            node.kind = NodeKind::Turn;
        }
        if leads && role == Role::User && node.kind == NodeKind::Turn {
            self.start_turn(&text);
        }
        Ok(Message { role, text, time, active: true })
    }

    fn parts(
        &mut self,
        content: Blocks<'_>,
        node: &mut Node,
        time: Option<Time>,
        details: Option<&RawValue>,
    ) -> Parts {
        let (words, texts) = (Vec::new(), Vec::new());
        let mut parts = Parts { words, texts, has_attachment: false, otherwise: Dropped::Blank };
        match content {
            Content::Plain(text) => parts.texts.push(text),
            Content::Parts(blocks) => {
                for block in blocks {
                    if &*block.kind == "text" {
                        parts.texts.extend(block.text);
                    } else if block.kind.ends_with("thinking") {
                        self.transcript.reasonings += usize::from(self.depth == Depth::Everything);
                    } else if attachments::is_kind(&block.kind) {
                        self.transcript.count_dropped(Dropped::Attachment);
                        parts.has_attachment = true;
                    } else if block.kind.ends_with("tool_use") {
                        node.calls.push(self.calls.start(&block, time, self.depth));
                        parts.otherwise = Dropped::Tool;
                    } else if let Some(id) = block.tool_use_id.as_deref() {
                        let attached = block.content.map_or(0, |it| attachments::count(it.get()));
                        self.transcript.count_attachments(attached);
                        let stand_in = self.calls.stand_in(id, time);
                        self.reaches_back |= stand_in.is_some() && !node.is_sidechain;
                        node.calls.extend(stand_in);
                        parts.words.extend(self.calls.finish(id, &block, details, self.depth));
                        node.kind = if node.reply.is_none() { NodeKind::Result } else { node.kind };
                        parts.otherwise = Dropped::Tool;
                    }
                }
            }
        }
        parts.texts.retain(|text| !text.trim().is_empty());
        parts
    }
}

/// The summary, less the model's notes before it and the instructions after it.
fn summary_in(content: Blocks<'_>) -> Box<str> {
    let text = match content {
        Content::Plain(text) => text,
        Content::Parts(blocks) => {
            joined(blocks.into_iter().filter_map(|block| block.text)).unwrap_or_default()
        }
    };
    let start = text.split_once("\nSummary:\n").or_else(|| {
        text.split_once('\n').filter(|_| text.starts_with("This session is being continued"))
    });
    let summary = start.map_or(&*text, |(_, rest)| rest);
    let closings = [
        "\nIf you need specific details from before compaction",
        "\nPlease continue the conversation from where",
        "\nContinue the conversation from where",
    ];
    let end = closings.iter().filter_map(|closing| summary.rfind(closing)).min();
    summary[..end.unwrap_or(summary.len())].into()
}
