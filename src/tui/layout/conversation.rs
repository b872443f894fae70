//! A transcript as a document.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::{Document, Rich, TextRow, markdown};
use crate::library::Query;
use crate::session::{Message, Role, Transcript, format};
use crate::tui::theme::Theme;

/// A longer message is laid out in several passages, so that none takes long. Nothing is left out.
const PASSAGE_BYTES: usize = 16 * 1024;

/// What to highlight.
#[derive(Clone)]
pub enum Finder {
    Nothing,
    Words(Arc<Query>),
    Text(Regex),
}

impl Finder {
    pub fn words(query: &Arc<Query>) -> Self {
        if query.has_words() { Self::Words(Arc::clone(query)) } else { Self::Nothing }
    }

    /// The text itself, in any case.
    pub fn text(text: &str) -> Self {
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        pattern.ok().filter(|_| !text.is_empty()).map_or(Self::Nothing, Self::Text)
    }

    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Words(query) => query.highlights(text),
            Self::Text(pattern) => pattern.find_iter(text).map(|found| found.range()).collect(),
        }
    }
}

/// A transcript, divided for layout.
pub struct Passages {
    pub transcript: Transcript,
    passages: Vec<Passage>,
}

struct Passage {
    message: usize,
    range: Range<usize>,
    /// The fence of the code block that it starts within.
    fence: Option<&'static str>,
}

impl Passages {
    pub fn of(transcript: Transcript) -> Self {
        let mut passages = Vec::new();
        for (message, Message { text, .. }) in transcript.messages.iter().enumerate() {
            let (mut start, mut fence) = (0, None);
            loop {
                let end = start + passage_length(&text[start..]);
                passages.push(Passage { message, range: start..end, fence });
                if end == text.len() {
                    break;
                }
                fence = text[start..end].lines().fold(fence, fence_after);
                start = end;
            }
        }
        Self { transcript, passages }
    }

    pub fn message_at(&self, block: usize) -> Option<usize> {
        self.passages.get(block).map(|passage| passage.message)
    }

    /// The passages that hold a match.
    pub fn matching(&self, finder: &Finder) -> impl Iterator<Item = usize> {
        (0..self.passages.len()).filter(|&block| self.has_match(block, finder))
    }

    /// The passage of the query's best match.
    pub fn best(&self, query: &Arc<Query>) -> Option<usize> {
        let (message, finder) = (query.best_message(&self.transcript)?, Finder::words(query));
        let first = self.passages.partition_point(|passage| passage.message < message);
        let mut own = (first..).take_while(|&block| self.message_at(block) == Some(message));
        Some(own.find(|&block| self.has_match(block, &finder)).unwrap_or(first))
    }

    fn has_match(&self, block: usize, finder: &Finder) -> bool {
        !finder.ranges(self.text(&self.passages[block])).is_empty()
    }

    fn text(&self, passage: &Passage) -> &str {
        &self.transcript.messages[passage.message].text[passage.range.clone()]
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

fn fence_after(open: Option<&'static str>, line: &str) -> Option<&'static str> {
    let fence = ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence));
    match open {
        None => fence,
        Some(_) => open.filter(|_| fence != open),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// The speaker stands beside the text.
    Compact,
    /// The speaker and the time stand above it.
    Full,
    /// As `Full`, without reading the text as Markdown.
    AsWritten,
}

#[derive(Clone)]
pub struct Conversation {
    pub passages: Arc<Passages>,
    pub finder: Finder,
    pub manner: Manner,
    pub theme: Theme,
}

impl Conversation {
    fn body(&self, passage: &Passage, width: usize) -> Vec<TextRow> {
        let (text, theme) = (self.passages.text(passage), &self.theme);
        let rows = match passage.fence {
            _ if self.manner == Manner::AsWritten => Vec::new(),
            Some(fence) => markdown::rows(&format!("{fence}\n{text}"), width, &self.finder, theme),
            None => markdown::rows(text, width, &self.finder, theme),
        };
        // Some text, such as a lone link definition, is nothing at all as Markdown.
        if !rows.is_empty() {
            return rows;
        }
        let text = Rich::new(text, theme.plain);
        text.highlight(|text| self.finder.ranges(text), theme.matched).wrap(width)
    }
}

impl Document for Conversation {
    fn blocks(&self) -> usize {
        self.passages.passages.len()
    }

    fn lay_out(&self, block: usize, width: usize) -> Vec<TextRow> {
        let (passage, theme) = (&self.passages.passages[block], &self.theme);
        let message = &self.passages.transcript.messages[passage.message];
        let name = if message.role == Role::User { "you" } else { "agent" };
        let speaker = Rich::new(&format!("{name:6}"), theme.role(message.role));
        let is_first = passage.range.start == 0;

        // The text is always indented, so that it cannot pass for a speaker's line.
        let is_compact = self.manner == Manner::Compact;
        let margin = Rich::new(if is_compact { "      " } else { "  " }, theme.plain);
        let mut rows = self.body(passage, width.saturating_sub(margin.width()));
        TextRow::indent(
            &mut rows,
            if is_compact && is_first { &speaker } else { &margin },
            &margin,
        );
        if is_first && !is_compact {
            let time = message.time.map(format::moment).unwrap_or_default();
            let compacted = if message.active { "" } else { " · compacted" };
            let line = speaker.and(&format!("{time}{compacted}"), theme.dim).line();
            rows.insert(0, TextRow { line, has_match: false });
        }
        if is_first && block > 0 {
            rows.insert(0, TextRow::default());
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passages(text: &str) -> Passages {
        let message = Message { role: Role::User, text: text.into(), time: None, active: true };
        Passages::of(Transcript { messages: vec![message], ..Transcript::default() })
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
    fn code_stays_code_from_one_passage_to_the_next() {
        let divided = passages(&format!("```\n{}```", "# not a *heading*\n".repeat(2_000)));
        let conversation = Conversation {
            passages: Arc::new(divided),
            finder: Finder::Nothing,
            manner: Manner::Full,
            theme: Theme::new(true),
        };
        assert_eq!(conversation.lay_out(1, 40)[0].line.to_string().trim(), "# not a *heading*");
    }
}
