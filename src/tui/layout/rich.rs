//! Styled text that is safe to draw, and its wrapping.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::session::text;

const TAB: &str = "    ";

/// Only inert text can get in.
#[derive(Clone, Default)]
pub struct Rich {
    text: String,
    /// Where each style ends.
    runs: Vec<(usize, Style)>,
    matches: Vec<Range<usize>>,
    match_style: Style,
}

/// One row of the screen.
#[derive(Clone, Default)]
pub struct TextRow {
    pub line: Line<'static>,
    pub has_match: bool,
}

impl Rich {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().and(text, style)
    }

    #[must_use]
    pub fn and(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.text.push_str(&text::inert(text).replace('\t', TAB));
        self.runs.push((self.text.len(), style));
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.text.len();
        self.text.push_str(&other.text);
        self.runs.extend(other.runs.iter().map(|&(end, style)| (start + end, style)));
    }

    /// `find` gives sorted byte ranges of the text.
    #[must_use]
    pub fn highlight(mut self, find: impl FnOnce(&str) -> Vec<Range<usize>>, style: Style) -> Self {
        (self.matches, self.match_style) = (find(&self.text), style);
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn width(&self) -> usize {
        text::width(&self.text)
    }

    /// The first line, unwrapped.
    pub fn line(&self) -> Line<'static> {
        self.first_row().line
    }

    pub fn first_row(&self) -> TextRow {
        self.row(0..self.text.find('\n').unwrap_or(self.text.len()))
    }

    /// Breaks after spaces and wide characters where it can, and never within a character.
    pub fn wrap(&self, width: usize) -> Vec<TextRow> {
        self.breaks(width).into_iter().map(|range| self.row(range)).collect()
    }

    /// As `wrap`, for text that is still to be put together with other text.
    pub fn pieces(&self, width: usize) -> Vec<Self> {
        let piece = |Range { start, end }| {
            let text = self.text[start..end].trim_end().to_owned();
            let runs = self.runs.iter().filter(|(until, _)| *until > start);
            let runs = runs.map(|&(until, style)| ((until - start).min(text.len()), style));
            Self { runs: runs.collect(), text, ..Self::default() }
        };
        self.breaks(width).into_iter().map(piece).collect()
    }

    fn breaks(&self, width: usize) -> Vec<Range<usize>> {
        let mut rows = Vec::new();
        let (mut start, mut used) = (0, 0);
        // The last place where the row may end, and its width up to there.
        let mut gap = None;
        for (at, grapheme) in self.text.grapheme_indices(true) {
            let (end, columns) = (at + grapheme.len(), grapheme.width());
            if grapheme == "\n" || (grapheme == " " && used >= width) {
                rows.push(start..at);
                (start, used, gap) = (end, 0, None);
                continue;
            }
            while used + columns > width && used > 0 {
                let (cut, before) = gap.take().filter(|_| columns < 2).unwrap_or((at, used));
                rows.push(start..cut);
                (start, used) = (cut, used - before);
            }
            used += columns;
            if grapheme == " " || columns > 1 {
                gap = Some((end, used));
            }
        }
        if start < self.text.len() || rows.is_empty() {
            rows.push(start..self.text.len());
        }
        rows
    }

    /// Wraps beside `lead`, which only the first row shows.
    pub fn hang(&self, lead: &Self, width: usize) -> Vec<TextRow> {
        let mut rows = self.wrap(width.saturating_sub(lead.width()));
        TextRow::indent(&mut rows, lead, &Self::new(&" ".repeat(lead.width()), Style::new()));
        rows
    }

    fn row(&self, range: Range<usize>) -> TextRow {
        let mut row = TextRow::default();
        let mut spans: Vec<Span<'static>> = Vec::new();
        for (offset, grapheme) in self.text[range.clone()].grapheme_indices(true) {
            let at = range.start + offset;
            let run = self.runs.partition_point(|&(end, _)| end <= at);
            let mut style = self.runs.get(run).map(|&(_, style)| style).unwrap_or_default();
            let next_match = self.matches.get(self.matches.partition_point(|m| m.end <= at));
            if next_match.is_some_and(|found| found.start < at + grapheme.len()) {
                style = style.patch(self.match_style);
                row.has_match = true;
            }
            match spans.last_mut() {
                Some(span) if span.style == style => span.content.to_mut().push_str(grapheme),
                _ => spans.push(Span::styled(grapheme.to_owned(), style)),
            }
        }
        row.line = spans.into();
        row
    }
}

impl TextRow {
    pub fn indent(rows: &mut [Self], first: &Rich, rest: &Rich) {
        let (first, rest) = (first.line(), rest.line());
        for (index, row) in rows.iter_mut().enumerate() {
            let lead = if index == 0 { &first } else { &rest };
            row.line.spans.splice(..0, lead.spans.iter().cloned());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        let rows = Rich::new(text, Style::new()).wrap(width);
        rows.iter().map(|row| row.line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn breaks_between_words_and_between_wide_characters() {
        assert_eq!(wrapped("one two three\n\nfour", 7), ["one two", "three", "", "four"]);
        assert_eq!(wrapped("a 我们去桂林", 7), ["a 我们", "去桂林"]);
        assert_eq!(wrapped("abcdefgh", 3), ["abc", "def", "gh"]);
    }

    proptest! {
        #[test]
        fn wrapping_loses_nothing_and_fits(text in "[a-c 桂é👍\n]{0,80}", width in 2..20usize) {
            let rows = wrapped(&text, width);
            prop_assert!(rows.iter().all(|row| text::width(row) <= width));
            let ink = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(ink(&rows.concat()), ink(&text));
        }
    }
}
