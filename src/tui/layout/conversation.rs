//! A transcript as a document.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::style::Style;

use super::passages::{ItemId, Passage};
use super::{Document, Finder, Highlighter, Pager, Part, Passages, Rich, TextRow, markdown};
use crate::library::browsing::Origin;
use crate::session::{Fact, Role, format, text};
use crate::tui::theme::Theme;

/// Of the longest speaker's name, and a space.
const SPEAKER_WIDTH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// The speaker stands beside the text.
    Compact,
    /// The speaker and the time stand above it.
    Full,
    /// As `Full`, without reading the text as Markdown.
    AsWritten,
}

/// Which tool calls have a line. One that is open always has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    All,
    /// Those that changed a file or made a commit.
    Lasting,
    None,
}

#[derive(Clone)]
pub struct Conversation {
    pub passages: Arc<Passages>,
    pub finder: Finder,
    pub manner: Manner,
    pub calls: Calls,
    /// The calls that the user has opened, or has closed although they match the search.
    toggled: HashSet<ItemId>,
    /// Paths within it are shown without it.
    pub folder: Option<PathBuf>,
    pub highlighter: Highlighter,
    pub theme: Theme,
}

impl Conversation {
    /// As the preview shows it.
    pub fn compact(
        passages: Arc<Passages>,
        finder: Finder,
        folder: Option<PathBuf>,
        theme: Theme,
    ) -> Self {
        Self {
            passages,
            finder,
            manner: Manner::Compact,
            calls: Calls::Lasting,
            toggled: HashSet::new(),
            folder,
            highlighter: Highlighter::default(),
            theme,
        }
    }

    /// As the reader shows it.
    pub fn in_full(self) -> Self {
        let highlighter = Highlighter::for_theme(&self.theme);
        Self { manner: Manner::Full, calls: Calls::All, highlighter, ..self }
    }

    pub fn is_open(&self, block: usize) -> bool {
        let item = &self.passages.passages[block].item;
        self.passages.matched_calls.contains(item) != self.toggled.contains(item)
    }

    /// Opens or closes the call that a block is part of.
    pub fn set_open(&mut self, block: usize, is_open: bool) {
        let item = self.passages.passages[block].item;
        if self.is_open(block) != is_open && !self.toggled.remove(&item) {
            self.toggled.insert(item);
        }
    }

    /// The blocks in sight that hold a match.
    pub fn matching(&self) -> impl Iterator<Item = usize> {
        let blocks = if matches!(self.finder, Finder::Nothing) { 0 } else { self.blocks() };
        let shown = (0..blocks).filter(|&block| !self.is_hidden(block));
        shown.filter(|&block| self.passages.has_match(block, &self.finder))
    }

    pub(super) fn highlighted(&self, text: Rich) -> Rich {
        text.highlight(|text| self.finder.ranges(text), self.theme.matched)
    }

    pub(super) fn markdown(&self, source: &str, width: usize) -> Vec<TextRow> {
        markdown::rows(source, width, &self.finder, &self.highlighter, &self.theme)
    }

    fn number_width(&self) -> usize {
        let transcript = &self.passages.transcript;
        (transcript.earlier_messages + transcript.messages.len()).to_string().len()
    }

    /// Columns before a call's line. It is never as far in as what was said.
    fn call_margin(&self) -> usize {
        if self.manner == Manner::Compact { self.number_width() + 1 } else { 0 }
    }

    fn body(&self, passage: &Passage, width: usize) -> Vec<TextRow> {
        let text = self.passages.text(passage);
        let is_markdown =
            self.manner != Manner::AsWritten && matches!(passage.part, Part::Message(_));
        let rows = match &passage.fence {
            _ if !is_markdown => Vec::new(),
            Some(fence) => self.markdown(&format!("{fence}\n{text}"), width),
            None => self.markdown(text, width),
        };
        // Some text, such as an empty code block, is nothing at all as Markdown.
        if !rows.is_empty() {
            return rows;
        }
        self.highlighted(Rich::new(text, self.theme.plain)).wrap(width)
    }

    fn rows(&self, block: usize, passage: &Passage, width: usize) -> Vec<TextRow> {
        let (theme, passages) = (&self.theme, &self.passages);
        let (transcript, room) = (&passages.transcript, width.saturating_sub(self.call_margin()));
        let mut rows = match passage.part {
            Part::Message(at) => {
                let message = &transcript.messages[at];
                let time = message.time.map(format::moment).unwrap_or_default();
                let compacted = if message.active { "" } else { " · compacted" };
                let number = (transcript.earlier_messages + at + 1).to_string();
                let speaker = self.speaker(&number, name(message.role), theme.role(message.role));
                return self.said(block, passage, speaker, &format!("{time}{compacted}"), width);
            }
            Part::ToolMatch(at) => {
                let tool_match = &passages.tool_matches[at];
                let matched = |by: &str| format!("{} · shown for its match", text::excerpt(by, 40));
                let (name, about) = match &tool_match.origin {
                    Origin::Tool(name) => ("tool", matched(name)),
                    Origin::SubAgent => ("sub", matched("a sub-agent")),
                    Origin::Speaker(role) => (name(*role), "rewound or left behind".into()),
                };
                let place = if tool_match.is_in_branch { "in a branch · " } else { "" };
                let speaker = self.speaker("", name, theme.warning);
                return self.said(block, passage, speaker, &format!("{place}{about}"), width);
            }
            Part::Call(at) => self.call(&transcript.tool_calls[at], self.is_open(block), room),
            Part::Diff(at) => self.diff(&transcript.tool_calls[at], passages.text(passage), room),
            Part::Output(at) => {
                self.output(&transcript.tool_calls[at], passages.text(passage), room)
            }
            Part::SubAgent(at) => self.sub_agent(&transcript.sub_agents[at], room),
        };
        let margin = Rich::new(&" ".repeat(self.call_margin()), theme.plain);
        TextRow::indent(&mut rows, &margin, &margin);
        // What the agent did is set apart from what the user said.
        let before = block.checked_sub(1).map(|before| passages.part(before));
        if matches!(before, Some(Part::Message(at)) if transcript.messages[at].role == Role::User) {
            rows.insert(0, TextRow::default());
        }
        rows
    }

    fn speaker(&self, number: &str, name: &str, style: Style) -> Rich {
        let number = match self.manner {
            Manner::Compact => format!("{number:>width$} ", width = self.number_width()),
            Manner::Full | Manner::AsWritten if number.is_empty() => String::new(),
            Manner::Full | Manner::AsWritten => format!("{number} "),
        };
        Rich::new(&number, self.theme.dim).and(&format!("{name:SPEAKER_WIDTH$}"), style)
    }

    /// The text is always indented, so that it cannot pass for a speaker's line or for a call.
    fn said(
        &self,
        block: usize,
        passage: &Passage,
        speaker: Rich,
        about: &str,
        width: usize,
    ) -> Vec<TextRow> {
        let is_first = passage.range.start == 0;
        let is_compact = self.manner == Manner::Compact && !self.passages.is_in_branch(passage);
        let margin = if is_compact { speaker.width() } else { 2 };
        let margin = Rich::new(&" ".repeat(margin), self.theme.plain);
        let mut rows = self.body(passage, width.saturating_sub(margin.width()));
        let lead = if is_compact && is_first { &speaker } else { &margin };
        TextRow::indent(&mut rows, lead, &margin);
        if is_first && !is_compact {
            rows.insert(0, speaker.and(about, self.theme.dim).first_row());
        }
        if is_first && block > 0 {
            rows.insert(0, TextRow::default());
        }
        rows
    }
}

impl Pager<Conversation> {
    /// Shows a newer or a deeper reading of the same session, and keeps the place.
    pub fn show_passages(&mut self, passages: Arc<Passages>) {
        let conversation = Conversation { passages, ..self.document().clone() };
        self.replace(conversation, |old, new, block| {
            new.passages.counterpart(&old.passages, block)
        });
    }
}

fn name(role: Role) -> &'static str {
    if role == Role::User { "you" } else { "agent" }
}

impl Document for Conversation {
    fn blocks(&self) -> usize {
        self.passages.passages.len()
    }

    fn is_hidden(&self, block: usize) -> bool {
        let is_lasting = |fact: &Fact| matches!(fact, Fact::Changed(_) | Fact::Commit(_));
        match (self.passages.part(block), self.calls) {
            (Part::Message(_) | Part::ToolMatch(_), _) => false,
            (Part::Call(_) | Part::SubAgent(_), Calls::All) => false,
            (Part::Call(at), Calls::Lasting) if !self.is_open(block) => {
                !self.passages.transcript.tool_calls[at].facts.iter().any(is_lasting)
            }
            (Part::Call(_) | Part::Diff(_) | Part::Output(_) | Part::SubAgent(_), _) => {
                !self.is_open(block)
            }
        }
    }

    fn row_of(&self, block: usize, byte: usize, width: usize) -> usize {
        let whole = &self.passages.passages[block];
        let text = self.passages.text(whole);
        let end = whole.range.start + text.ceil_char_boundary(byte + 1);
        let mut before = whole.clone();
        before.range.end = end;
        self.rows(block, &before, width).len().saturating_sub(1)
    }

    fn lay_out(&self, block: usize, width: usize) -> Vec<TextRow> {
        self.rows(block, &self.passages.passages[block], width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::Query;
    use crate::session::{Message, Transcript};
    use crate::tui::layout::passages::PASSAGE_BYTES;

    fn passages(text: &str) -> Passages {
        let message =
            Message { role: Role::Assistant, text: text.into(), time: None, active: true };
        let transcript = Transcript { messages: vec![message], ..Transcript::default() };
        Passages::of(Arc::new(transcript), &Query::default())
    }

    #[test]
    fn a_huge_message_is_divided_and_nothing_is_lost() {
        for text in ["桂".repeat(100_000), "a line of text\n".repeat(20_000) + "needle"] {
            let divided = passages(&text);
            assert!(divided.passages.iter().all(|passage| passage.range.len() <= PASSAGE_BYTES));
            assert_eq!(divided.passages.iter().map(|p| divided.text(p)).collect::<String>(), text);
        }
    }

    #[test]
    fn prose_stays_prose_from_one_passage_to_the_next() {
        for opening in ["```\nls\n```", "    f(x)\n    ~~~~\n    ~~~", "- ```sh\n  ls\n  ```"] {
            let divided = passages(&format!("{opening}\n\n{}", "some **prose**\n\n".repeat(2_000)));
            let conversation =
                Conversation::compact(Arc::new(divided), Finder::Nothing, None, Theme::PLAIN);
            assert_eq!(conversation.lay_out(1, 40)[0].line.to_string().trim(), "some prose");
        }
    }

    #[test]
    fn code_stays_code_from_one_passage_to_the_next() {
        // A shorter or labelled fence closes nothing, and code within a line opens nothing.
        for opening in ["```", "```md\n```rust", "````md\n```", "```inline``` code\n\n```"] {
            let divided = passages(&format!("{opening}\n{}", "# not a *heading*\n".repeat(2_000)));
            let conversation =
                Conversation::compact(Arc::new(divided), Finder::Nothing, None, Theme::PLAIN);
            assert_eq!(conversation.lay_out(1, 40)[0].line.to_string().trim(), "# not a *heading*");
        }
    }
}
