//! A transcript as a document.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::passages::{Passage, Source};
use super::{Document, Passages, Rich, TextRow, markdown};
use crate::library::Query;
use crate::library::browsing::Origin;
use crate::session::{Role, format, text};
use crate::tui::theme::Theme;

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
        // Only replies are written as Markdown.
        let is_reply =
            matches!(self.passages.source(passage), Source::Said(it) if it.role == Role::Assistant);
        let rows = match passage.fence {
            _ if self.manner == Manner::AsWritten || !is_reply => Vec::new(),
            Some(fence) => markdown::rows(&format!("{fence}\n{text}"), width, &self.finder, theme),
            None => markdown::rows(text, width, &self.finder, theme),
        };
        // Some text, such as an empty code block, is nothing at all as Markdown.
        if !rows.is_empty() {
            return rows;
        }
        let text = Rich::new(text, theme.plain);
        text.highlight(|text| self.finder.ranges(text), theme.matched).wrap(width)
    }
}

fn speaker(role: Role) -> &'static str {
    if role == Role::User { "you" } else { "agent" }
}

impl Document for Conversation {
    fn blocks(&self) -> usize {
        self.passages.passages.len()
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

impl Conversation {
    fn rows(&self, block: usize, passage: &Passage, width: usize) -> Vec<TextRow> {
        let theme = &self.theme;
        let (name, style, about) = match self.passages.source(passage) {
            Source::Said(message) => {
                let time = message.time.map(format::moment).unwrap_or_default();
                let compacted = if message.active { "" } else { " · compacted" };
                (speaker(message.role), theme.role(message.role), format!("{time}{compacted}"))
            }
            Source::Aside(aside) => {
                let matched = |by: &str| format!("{} · shown for its match", text::excerpt(by, 40));
                let (name, about) = match &aside.origin {
                    Origin::Tool(name) => ("tool", matched(name)),
                    Origin::SubAgent => ("sub", matched("a sub-agent")),
                    Origin::Speaker(role) => (speaker(*role), "rewound or left behind".into()),
                };
                let place = if aside.is_in_branch { "in a branch · " } else { "" };
                (name, theme.warning, format!("{place}{about}"))
            }
        };
        let speaker = Rich::new(&format!("{name:6}"), style);
        let is_first = passage.range.start == 0;

        // The text is always indented, so that it cannot pass for a speaker's line.
        let is_in_branch =
            matches!(self.passages.source(passage), Source::Aside(it) if it.is_in_branch);
        let is_compact = self.manner == Manner::Compact && !is_in_branch;
        let margin = Rich::new(if is_compact { "      " } else { "  " }, theme.plain);
        let mut rows = self.body(passage, width.saturating_sub(margin.width()));
        TextRow::indent(
            &mut rows,
            if is_compact && is_first { &speaker } else { &margin },
            &margin,
        );
        if is_first && !is_compact {
            let line = speaker.and(&about, theme.dim).line();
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
    fn code_stays_code_from_one_passage_to_the_next() {
        let divided = passages(&format!("```\n{}```", "# not a *heading*\n".repeat(2_000)));
        let conversation = Conversation {
            passages: Arc::new(divided),
            finder: Finder::Nothing,
            manner: Manner::Full,
            theme: Theme::PLAIN,
        };
        assert_eq!(conversation.lay_out(1, 40)[0].line.to_string().trim(), "# not a *heading*");
    }
}
