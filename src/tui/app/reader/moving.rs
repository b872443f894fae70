//! Moving from item to item, and opening one.

use ratatui::layout::Position;

use super::Reader;
use crate::session::{Depth, Fact, Role, ToolKind};
use crate::tui::app::{App, Tone};
use crate::tui::keys::Command;
use crate::tui::layout::{Conversation, Direction, Document, Motion, Part};

/// What a step stops at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Item,
    Prompt,
    /// A sub-agent too.
    Call,
    Edit,
    Test,
    SubAgent,
}

impl Stop {
    fn is_at(self, conversation: &Conversation, part: Part) -> bool {
        let transcript = &conversation.passages.transcript;
        match (self, part) {
            (Self::Item, _) | (Self::Call, Part::Call(_) | Part::SubAgent(_)) => true,
            (Self::Prompt, Part::Message(at)) => transcript.messages[at].role == Role::User,
            (Self::Edit, Part::Call(at)) => transcript.tool_calls[at].kind == ToolKind::Edit,
            (Self::Test, Part::Call(at)) => {
                transcript.tool_calls[at].facts.iter().any(|it| matches!(it, Fact::Tests { .. }))
            }
            (Self::SubAgent, part) => matches!(part, Part::SubAgent(_)),
            (Self::Prompt | Self::Call | Self::Edit | Self::Test, _) => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Item => "message or tool call",
            Self::Prompt => "prompt",
            Self::Call => "tool call",
            Self::Edit => "edit",
            Self::Test => "run of tests",
            Self::SubAgent => "sub-agent",
        }
    }
}

impl Reader {
    /// Where scrolling can go no further, the choice goes on.
    pub fn go(&mut self, motion: Motion) {
        let Some(pager) = &mut self.pager else { return };
        let stuck = match motion {
            Motion::Rows(1) if pager.is_at_end() => Some(Direction::Forward),
            Motion::Rows(-1) if pager.is_at_start() => Some(Direction::Backward),
            _ => None,
        };
        match stuck {
            Some(direction) => _ = self.step(Stop::Item, direction),
            None if matches!(motion, Motion::Bottom) => pager.go_to_last(),
            None => pager.go(motion),
        }
    }

    fn next(&self, stop: Stop, direction: Direction) -> Option<usize> {
        let (conversation, chosen) = self.chosen()?;
        let fits = |&(block, part): &(usize, Part)| {
            stop.is_at(conversation, part) && !conversation.is_hidden(block)
        };
        let passages = &conversation.passages;
        let found = match direction {
            Direction::Forward => passages.items(chosen + 1..conversation.blocks()).find(fits),
            Direction::Backward => passages.items(0..chosen).rfind(fits),
        };
        found.map(|(block, _)| block)
    }

    fn step(&mut self, stop: Stop, direction: Direction) -> Option<()> {
        let (block, pager) = (self.next(stop, direction)?, self.pager.as_mut()?);
        match stop {
            Stop::Prompt => pager.jump(block),
            Stop::Item | Stop::Call | Stop::Edit | Stop::Test | Stop::SubAgent => {
                pager.show(pager.document().passages.item(block))
            }
        }
        Some(())
    }
}

impl App {
    pub(in crate::tui::app) fn step(&mut self, stop: Stop, direction: Direction) {
        let Some(reader) = self.reader().filter(|reader| reader.pager.is_some()) else { return };
        // Only the tools' output tells of these.
        if matches!(stop, Stop::Test | Stop::SubAgent) && reader.depth == Depth::Said {
            self.say(Tone::Plain, "Reading the tools' output first; press it again");
            return self.ask_for_output();
        }
        if reader.step(stop, direction).is_none() {
            let side = if direction == Direction::Forward { "later" } else { "earlier" };
            self.say(Tone::Plain, format!("There is no {side} {}", stop.name()));
        }
    }

    /// On a message, it is the next call in view that opens.
    pub(in crate::tui::app) fn open_chosen(&mut self) {
        let Some(reader) = self.reader() else { return };
        let Some((conversation, chosen)) = reader.chosen() else { return };
        let is_call = Stop::Call.is_at(conversation, conversation.passages.part(chosen));
        let is_in_view = |block: &usize| reader.drawn.iter().any(|(drawn, _)| drawn == block);
        let next = || reader.next(Stop::Call, Direction::Forward).filter(is_in_view);
        match is_call.then_some(chosen).or_else(next) {
            Some(block) => self.toggle_call(block),
            None => {
                let key = self.keymap.label(Command::NextCall);
                self.say(Tone::Plain, format!("No tool call is in view; {key} goes to the next"));
            }
        }
    }

    pub(in crate::tui::app) fn click_in_reader(&mut self, at: Position) {
        let Some(Reader { pager: Some(pager), drawn, .. }) = self.reader() else { return };
        let Some(&(block, _)) = drawn.iter().find(|(_, row)| row.contains(at)) else { return };
        let conversation = pager.document();
        // The transcript may have changed since it was drawn.
        match (block < conversation.blocks()).then(|| conversation.passages.part(block)) {
            Some(Part::Call(_) | Part::SubAgent(_)) => self.toggle_call(block),
            Some(_) => pager.choose(block),
            None => {}
        }
    }

    fn toggle_call(&mut self, block: usize) {
        let Some(pager) = self.reader_pager() else { return };
        let passages = &pager.document().passages;
        let (part, blocks) = (passages.part(block), passages.item(block));
        if let Part::SubAgent(at) = part {
            pager.show(blocks);
            return self.enter_sub_agent(at);
        }
        pager.edit(|it| it.set_open(block, !it.is_open(block)));
        pager.show(blocks);
        self.ask_for_output();
        self.find_again();
    }
}
