//! A transcript, divided for layout. A message, a call or a sub-agent is an item, and each of its
//! passages is a block of the document.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::{Finder, markdown};
use crate::library::Query;
use crate::library::browsing::ToolMatch;
use crate::session::{Event, Extras, Order, ToolKind, Transcript, text};

/// A longer text is laid out in several passages, so that none takes long. Nothing is left out.
pub(super) const PASSAGE_BYTES: usize = 16 * 1024;

pub struct Passages {
    pub transcript: Arc<Transcript>,
    /// Whether all that was said in branches is among them, and not only what matches.
    pub has_branches: bool,
    pub(super) tool_matches: Vec<ToolMatch>,
    /// The calls that explain why the search found the session.
    pub(super) matched_calls: HashSet<ItemId>,
    pub(super) passages: Vec<Passage>,
}

#[derive(Clone)]
pub(super) struct Passage {
    pub item: ItemId,
    pub part: Part,
    pub range: Range<usize>,
    /// The line that opened the code block that it starts within.
    pub fence: Option<Box<str>>,
}

/// Names an item in the order of the conversation, however much of that has been read, and how deeply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ItemId {
    messages_before: usize,
    slot: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Slot {
    /// Counted from the message before. A sub-agent has the number of the call before it.
    Tool {
        call: usize,
        sub_agent: usize,
    },
    ToolMatch(usize),
    Message,
}

/// Each holds an index into the transcript's messages, calls or sub-agents, or into `tool_matches`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Message(usize),
    ToolMatch(usize),
    Call(usize),
    Diff(usize),
    Output(usize),
    SubAgent(usize),
}

impl Passages {
    pub fn of(transcript: Arc<Transcript>, query: &Query) -> Self {
        Self::new(transcript, query, false)
    }

    pub fn new(transcript: Arc<Transcript>, query: &Query, has_branches: bool) -> Self {
        let mut tool_matches = query.tool_matches(&transcript, has_branches);
        let matched: HashSet<usize> =
            tool_matches.iter().filter_map(|tool_match| tool_match.call).collect();
        tool_matches.retain(|tool_match| tool_match.call.is_none());
        let id = |position, slot| ItemId {
            messages_before: transcript.earlier_messages + position,
            slot,
        };
        let (mut parts, mut matched_calls) = (Vec::new(), HashSet::new());
        let (mut call, mut sub_agent) = (0, 0);
        for (position, event) in transcript.timeline(Extras { tools: true, branches: false }) {
            match event {
                Event::Message(number, _) => {
                    (call, sub_agent) = (0, 0);
                    parts.push((id(position, Slot::Message), Part::Message(number - 1)));
                }
                Event::Call(number, made) => {
                    (call, sub_agent) = (call + 1, 0);
                    let (item, at) = (id(position, Slot::Tool { call, sub_agent }), number - 1);
                    matched_calls.extend(matched.contains(&at).then_some(item));
                    parts.push((item, Part::Call(at)));
                    parts.extend(made.diff.is_some().then_some((item, Part::Diff(at))));
                    let has_output = !made.output.trim().is_empty();
                    parts.extend(has_output.then_some((item, Part::Output(at))));
                }
                Event::SubAgent(started) => {
                    sub_agent += 1;
                    let at = transcript.sub_agents.element_offset(started);
                    let item = id(position, Slot::Tool { call, sub_agent });
                    parts.extend(at.map(|at| (item, Part::SubAgent(at))));
                }
                Event::Branch(..) => {}
            }
        }
        let beside = tool_matches.iter().enumerate();
        parts.extend(
            beside.map(|(at, it)| (id(it.position, Slot::ToolMatch(at)), Part::ToolMatch(at))),
        );
        parts.order_by_key(|(item, _)| *item);
        let whole =
            Self { transcript, has_branches, tool_matches, matched_calls, passages: Vec::new() };
        let mut passages = Vec::with_capacity(parts.len());
        parts.into_iter().for_each(|(item, part)| whole.divide(item, part, &mut passages));
        Self { passages, ..whole }
    }

    fn divide(&self, item: ItemId, part: Part, passages: &mut Vec<Passage>) {
        let (text, mut start, mut fence) = (self.whole_text(part), 0, None);
        loop {
            let end = start + passage_length(&text[start..]);
            passages.push(Passage { item, part, range: start..end, fence: fence.clone() });
            if end == text.len() {
                return;
            }
            if matches!(part, Part::Message(_)) {
                fence = markdown::fence_left_open(fence.as_deref(), &text[start..end]);
            }
            start = end;
        }
    }

    pub fn part(&self, block: usize) -> Part {
        self.passages[block].part
    }

    /// The blocks of the item that this one is part of.
    pub fn item(&self, block: usize) -> Range<usize> {
        self.blocks_of(self.passages[block].item)
    }

    fn blocks_of(&self, item: ItemId) -> Range<usize> {
        let start = self.passages.partition_point(|it| it.item < item);
        start..self.passages.partition_point(|it| it.item <= item)
    }

    /// The first block of each item that starts among these, with what that is.
    pub fn items(&self, blocks: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Part)> {
        let starts = |&at: &usize| at == 0 || self.passages[at - 1].item != self.passages[at].item;
        blocks.filter(starts).map(|block| (block, self.part(block)))
    }

    /// Where a block of another reading of the same session is here; else what follows it.
    pub fn counterpart(&self, other: &Self, block: usize) -> usize {
        let Some(passage) = other.passages.get(block) else { return 0 };
        let own = self.blocks_of(passage.item);
        let within = (block - other.item(block).start).min(own.len().saturating_sub(1));
        (own.start + within).min(self.passages.len().saturating_sub(1))
    }

    /// The next branch from a block on, else the last.
    pub fn branch_near(&self, block: usize) -> Option<usize> {
        let is_branch = |&at: &usize| self.is_in_branch(&self.passages[at]);
        let found = (block..self.passages.len()).find(is_branch);
        let found = found.or_else(|| (0..block.min(self.passages.len())).rfind(is_branch))?;
        let place = self.passages[found].item.messages_before;
        (0..=found).find(|at| self.passages[*at].item.messages_before == place && is_branch(at))
    }

    /// The number of a block's message, or of the last one before it.
    pub fn messages_through(&self, block: usize) -> Option<usize> {
        let ItemId { messages_before, slot } = self.passages.get(block)?.item;
        Some(messages_before + usize::from(slot == Slot::Message))
    }

    /// The passage of the query's best match, and the byte of it at which that starts.
    pub fn best(&self, query: &Arc<Query>) -> Option<(usize, usize)> {
        let mut all = self.passages.iter().enumerate();
        if let Some(spot) = query.best_spot(&self.transcript) {
            let (block, passage) = all.rfind(|(_, it)| {
                it.part == Part::Message(spot.text) && it.range.start <= spot.byte
            })?;
            return Some((block, spot.byte - passage.range.start));
        }
        let explains = |it: &Passage| {
            matches!(it.part, Part::ToolMatch(_)) || self.matched_calls.contains(&it.item)
        };
        let mut own = all.filter(|(_, it)| explains(it)).map(|(block, _)| block);
        let finder = Finder::words(query);
        let block =
            own.clone().find(|&block| self.has_match(block, &finder)).or_else(|| own.next());
        Some((block?, 0))
    }

    pub(super) fn has_match(&self, block: usize, finder: &Finder) -> bool {
        let (passage, holds) = (&self.passages[block], |text| !finder.ranges(text).is_empty());
        match passage.part {
            Part::Call(at) => {
                let call = &self.transcript.tool_calls[at];
                // A search's words are about the conversation; typed text is whatever is in sight.
                let arguments =
                    text::strings_in(&call.arguments).into_iter().filter(|_| call.diff.is_none());
                let name = if call.kind == ToolKind::Other { &call.name } else { call.kind.name() };
                call.command.iter().chain(&call.paths).any(|text| holds(text))
                    || (matches!(finder, Finder::Text(_)) && arguments.chain([name]).any(holds))
            }
            _ => holds(self.text(passage)),
        }
    }

    pub(super) fn is_in_branch(&self, passage: &Passage) -> bool {
        matches!(passage.part, Part::ToolMatch(at) if self.tool_matches[at].is_in_branch)
    }

    pub(super) fn text(&self, passage: &Passage) -> &str {
        &self.whole_text(passage.part)[passage.range.clone()]
    }

    /// The line of a call or a sub-agent has none.
    pub fn whole_text(&self, part: Part) -> &str {
        let Transcript { messages, tool_calls, .. } = &*self.transcript;
        match part {
            Part::Message(at) => &messages[at].text,
            Part::ToolMatch(at) => &self.tool_matches[at].text,
            Part::Diff(at) => tool_calls[at].diff.as_deref().unwrap_or_default(),
            Part::Output(at) => tool_calls[at].output.trim_end(),
            Part::Call(_) | Part::SubAgent(_) => "",
        }
    }
}

fn passage_length(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(PASSAGE_BYTES)];
    let gap = most.rfind('\n').or_else(|| most.rfind(' '));
    gap.map_or(most.len(), |gap| gap + 1)
}
