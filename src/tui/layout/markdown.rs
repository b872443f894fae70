//! Lays Markdown out as rows. Where a sign may be part of what was said, it is kept.

use std::mem;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::{Finder, Highlighter, Rich, TextRow, table};
use crate::session::text;
use crate::tui::theme::Theme;

pub fn rows(
    source: &str,
    width: usize,
    finder: &Finder,
    highlighter: &Highlighter,
    theme: &Theme,
) -> Vec<TextRow> {
    let mut writer = Writer {
        source,
        read: 0,
        skipped: 0,
        width,
        finder,
        highlighter,
        code: None,
        theme,
        rows: Vec::new(),
        text: Rich::default(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: 0,
        links: Vec::new(),
        table: Vec::new(),
        wants_gap: false,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        writer.event(event, range);
    }
    writer.write_definitions(source.len());
    writer.flush();
    writer.rows
}

/// The language and the text of each code block.
pub fn code_blocks(source: &str) -> Vec<(String, String)> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(source) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                open = Some((language(&kind), String::new()))
            }
            (Event::Text(text), Some((_, code))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The fence of the code block that goes on after `text`, given that of the one which it starts in.
pub fn fence_left_open(before: Option<&str>, text: &str) -> Option<Box<str>> {
    if !text.contains("```") && !text.contains("~~~") {
        return before.map(Into::into);
    }
    let source = format!("{}\n{text}", before.unwrap_or_default());
    // The range of a closed block stops short of its last line break.
    let (_, open) = Parser::new(&source).into_offset_iter().find(|(event, range)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
            && range.end == source.len()
    })?;
    // The rest of a block that is indented further reads as code by itself.
    let is_shallow = source[..open.start].rsplit('\n').next()?.len() < 4;
    source[open].lines().next().filter(|_| is_shallow).map(Into::into)
}

fn language(kind: &CodeBlockKind) -> String {
    match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default().into(),
        CodeBlockKind::Indented => String::new(),
    }
}

struct Writer<'a> {
    source: &'a str,
    /// How much of the source has been dealt with.
    read: usize,
    /// How many tags are open within text that was shown as written.
    skipped: usize,
    width: usize,
    finder: &'a Finder,
    highlighter: &'a Highlighter,
    /// The code block in hand: its language, and its text so far.
    code: Option<(String, String)>,
    theme: &'a Theme,
    rows: Vec<TextRow>,
    /// The paragraph or table cell in hand.
    text: Rich,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// How many lists are open.
    lists: usize,
    links: Vec<String>,
    table: Vec<Vec<Rich>>,
    wants_gap: bool,
}

/// What stands left of a quotation, a list item or code.
struct Margin {
    bullet: Option<String>,
    rest: String,
}

impl Writer<'_> {
    fn event(&mut self, event: Event, range: Range<usize>) {
        let (source, theme) = (self.source, self.theme);
        if self.skipped > 0 {
            match event {
                Event::Start(_) => self.skipped += 1,
                Event::End(_) => self.skipped -= 1,
                _ => {}
            }
            return;
        }
        if let (Some((_, code)), Event::Text(text)) = (&mut self.code, &event) {
            self.read = range.end;
            return code.push_str(text);
        }
        let written = &source[range.clone()];
        let reached = if matches!(event, Event::End(_)) { range.end } else { range.start };
        let passed = source.get(self.read..reached).unwrap_or_default();
        match event {
            Event::End(TagEnd::Link | TagEnd::Image) => {}
            // The parser drops the cells that the heading has no column for.
            Event::End(TagEnd::TableRow) => {
                let surplus = passed.trim().trim_matches('|').trim();
                if let Some(row) = self.table.last_mut().filter(|_| !surplus.is_empty()) {
                    row.push(Rich::new(surplus, theme.plain));
                }
            }
            _ => self.write_definitions(reached),
        }
        let end = if matches!(event, Event::Start(_)) { range.start } else { range.end };
        self.read = self.read.max(end);
        match event {
            Event::Start(tag) if self.is_literal(&tag, &range) => {
                self.push(written, theme.plain);
                (self.read, self.skipped) = (range.end, 1);
            }
            Event::Start(tag) => self.open(tag, written),
            Event::End(tag) => self.close(tag),
            Event::Text(_) if written.starts_with('&') => self.push(written, theme.plain),
            Event::Text(text) if passed.ends_with('\\') => {
                self.push(&format!("\\{text}"), theme.plain)
            }
            Event::HardBreak if written.starts_with('\\') => self.push("\\\n", theme.plain),
            Event::Code(code) => self.push(&code, theme.code),
            // What looks like HTML in a conversation is nearly always meant to be read.
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.push(&text, theme.plain),
            Event::SoftBreak | Event::HardBreak => self.push("\n", theme.plain),
            Event::TaskListMarker(done) => self.push(if done { "[x] " } else { "[ ] " }, theme.dim),
            Event::Rule => {
                self.flush();
                self.push(&"─".repeat(self.width / 2), theme.dim);
                self.end_block();
            }
        }
    }

    /// Whether what reads as markup is more likely a name, a sum, a pattern or code.
    fn is_literal(&self, tag: &Tag, range: &Range<usize>) -> bool {
        let written = &self.source[range.clone()];
        // Chinese and Japanese have no spaces, so their emphasis is always within a run of letters.
        let joins = |beside: Option<char>, signs: &str| {
            beside.is_some_and(|c| {
                signs.contains(c) || (c.is_alphanumeric() && text::width(&c.to_string()) < 2)
            })
        };
        let is_joined_before = joins(self.source[..range.start].chars().next_back(), "/\\_.)]=");
        match tag {
            Tag::Emphasis | Tag::Strong => {
                is_joined_before
                    || joins(self.source[range.end..].chars().next(), "\\_")
                    || written.starts_with('_')
                    || written.trim_start_matches('*').starts_with(['/', '.'])
                        && written.trim_end_matches('*').ends_with(['/', '.'])
            }
            Tag::Link { link_type, title, .. } | Tag::Image { link_type, title, .. } => {
                is_joined_before || *link_type != LinkType::Inline || !title.is_empty()
            }
            _ => false,
        }
    }

    /// The parser passes over lines such as `[name]: address` in silence.
    fn write_definitions(&mut self, until: usize) {
        let passed = self.source.get(self.read..until).unwrap_or_default();
        if let Some(start) = passed.find('[').filter(|&at| passed[at..].contains("]:")) {
            self.flush();
            self.push(passed[start..].trim_end(), self.theme.plain);
            self.end_block();
        }
    }

    fn open(&mut self, tag: Tag, written: &str) {
        let theme = self.theme;
        match tag {
            Tag::Emphasis => self.styles.push(theme.emphasis),
            Tag::Strong => self.styles.push(theme.strong),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.styles.push(theme.link);
                self.links.push(dest_url.into_string());
            }
            Tag::Heading { level, .. } => {
                self.flush();
                self.styles.push(theme.heading);
                self.push(&format!("{} ", "#".repeat(level as usize)), theme.dim);
            }
            Tag::BlockQuote(_) => self.open_margin(None, "│ "),
            Tag::CodeBlock(kind) => {
                self.open_margin(None, "  ");
                self.code = Some((language(&kind), String::new()));
            }
            Tag::List(_) => {
                self.flush();
                self.lists += 1;
            }
            Tag::Item => {
                // Beside a `+`, a `-` is a line of a diff.
                let bullet = match written.split_whitespace().next().unwrap_or_default() {
                    "-" if self.source.contains("\n+ ") => "- ".to_owned(),
                    "-" | "*" => "• ".to_owned(),
                    own => format!("{own} "),
                };
                let rest = " ".repeat(bullet.chars().count());
                self.open_margin(Some(bullet), &rest);
            }
            Tag::TableHead => {
                self.styles.push(theme.strong);
                self.table.push(Vec::new());
            }
            Tag::TableRow => self.table.push(Vec::new()),
            _ => self.flush(),
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                if let Some(url) = self.links.pop().filter(|url| !self.text.text().ends_with(url)) {
                    self.push(&format!(" ({url})"), self.theme.dim);
                }
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) => {
                self.end_block();
                self.margins.pop();
            }
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.text.append(&self.highlighter.code(&language, &code, self.theme));
                self.end_block();
                self.margins.pop();
            }
            TagEnd::Item => {
                // A bullet with no text, as in the reply "1.", is still something that was said.
                if self.margins.last().is_some_and(|margin| margin.bullet.is_some()) {
                    self.push(" ", self.theme.plain);
                }
                self.flush();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists -= 1;
                self.wants_gap |= self.lists == 0;
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(mem::take(&mut self.text));
                }
            }
            TagEnd::TableRow => {}
            TagEnd::Table => self.write_table(),
            _ => self.end_block(),
        }
    }

    fn write_table(&mut self) {
        let room =
            self.width.saturating_sub(self.margins.iter().map(|m| text::width(&m.rest)).sum());
        for line in table::lines(&mem::take(&mut self.table), room, self.theme.dim) {
            self.text = line;
            self.flush();
        }
        self.wants_gap = true;
    }

    fn push(&mut self, text: &str, style: Style) {
        let around = self.styles.iter().fold(self.theme.plain, |all, style| all.patch(*style));
        self.text.push(text, around.patch(style));
    }

    fn open_margin(&mut self, bullet: Option<String>, rest: &str) {
        self.flush();
        self.margins.push(Margin { bullet, rest: rest.to_owned() });
    }

    fn end_block(&mut self) {
        self.flush();
        self.wants_gap = true;
    }

    fn flush(&mut self) {
        let text = mem::take(&mut self.text);
        if text.text().is_empty() {
            return;
        }
        if mem::take(&mut self.wants_gap) && !self.rows.is_empty() {
            self.rows.push(TextRow::default());
        }
        // Only the innermost margins are shown once nesting would squeeze the text out.
        let hidden = self.margins.len().saturating_sub(self.width / 6);
        let (mut first, mut rest) = (Rich::default(), Rich::default());
        for margin in &mut self.margins[hidden..] {
            first
                .push(&margin.bullet.take().unwrap_or_else(|| margin.rest.clone()), self.theme.dim);
            rest.push(&margin.rest, self.theme.dim);
        }
        let text = text.highlight(|text| self.finder.ranges(text), self.theme.matched);
        let mut rows = text.wrap(self.width.saturating_sub(rest.width()));
        TextRow::indent(&mut rows, &first, &rest);
        self.rows.extend(rows);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laid_out(source: &str) -> String {
        let rows = rows(source, 30, &Finder::Nothing, &Highlighter::default(), &Theme::PLAIN);
        rows.iter().map(|row| format!("{}\n", row.line.to_string().trim_end())).collect()
    }

    #[test]
    fn lays_out_each_kind_of_block() {
        insta::assert_snapshot!(laid_out(
            "## Plan\nUse **bold** and `Vec<T>`, see [docs](https://example.com).\n\n\
             1. first, which is long enough to wrap\n   - [x] inner\n2. second\n\n> quoted\n\n\
             ```sh\nmake\n\tindented\n```\n| Tier | Price |\n|-|-|\n| 团队版 | 24 |\n\n<b>raw</b>"
        ));
    }

    #[test]
    fn an_entity_cannot_smuggle_an_escape_in() {
        assert_eq!(laid_out("&#27;[2J"), "&#27;[2J\n");
    }

    #[test]
    fn signs_that_were_said_are_kept() {
        for said in [
            "Edit __init__.py, then 2*3*4.",
            r"Path C:\Users\_me, \\host\*",
            "make \\\nall",
            "1. a\n1. b\n7. c",
            "3) a\n9) b",
            "[ref]: http://a\n\nSee [it][ref].\n\n[ref]: http://b",
            "src/*/lib/*/mod.rs",
            "calls[0](x) &amp; ~~not~~",
        ] {
            assert_eq!(laid_out(said).trim_end(), said);
        }
        assert_eq!(laid_out("- old\n+ new"), "- old\n\n+ new\n");
        assert_eq!(laid_out("**A**, (*b*) 这是**重点**吗"), "A, (b) 这是重点吗\n");
    }

    #[test]
    fn a_wide_table_wraps_within_its_columns_and_loses_no_cell() {
        assert_eq!(
            laid_out("|Plan|Notes|\n|-|-|\n|Team|for more than five seats, billed yearly|"),
            "Plan │ Notes\nTeam │ for more than five\n     │ seats, billed yearly\n"
        );
        assert_eq!(laid_out("|a|\n|-|\n|b|surplus|"), "a\nb │ surplus\n");
    }

    #[test]
    fn a_bare_number_is_not_lost_as_an_empty_list() {
        assert_eq!(laid_out("2."), "2.\n");
    }
}
