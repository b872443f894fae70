//! Lays Markdown out as rows.

use std::mem;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::{Finder, Rich, TextRow};
use crate::tui::theme::Theme;

pub fn rows(source: &str, width: usize, finder: &Finder, theme: &Theme) -> Vec<TextRow> {
    let mut writer = Writer {
        width,
        finder,
        theme,
        rows: Vec::new(),
        text: Rich::default(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: Vec::new(),
        links: Vec::new(),
        table: Vec::new(),
        wants_gap: false,
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options).for_each(|event| writer.event(event));
    writer.flush();
    writer.rows
}

struct Writer<'a> {
    width: usize,
    finder: &'a Finder,
    theme: &'a Theme,
    rows: Vec<TextRow>,
    /// The paragraph or table cell in hand.
    text: Rich,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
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
    fn event(&mut self, event: Event) {
        let theme = self.theme;
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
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

    fn open(&mut self, tag: Tag) {
        let theme = self.theme;
        match tag {
            Tag::Emphasis => self.styles.push(theme.emphasis),
            Tag::Strong => self.styles.push(theme.strong),
            Tag::Strikethrough => self.styles.push(theme.struck),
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
            Tag::CodeBlock(_) => {
                self.open_margin(None, "  ");
                self.styles.push(theme.code);
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let bullet = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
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
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => {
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
                self.styles.pop();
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
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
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

    /// Columns line up if they fit; otherwise each row wraps as a sentence does.
    fn write_table(&mut self) {
        const DIVIDER: &str = " │ ";
        let table = mem::take(&mut self.table);
        let widest = |column| table.iter().filter_map(|row| row.get(column)).map(Rich::width).max();
        let widths: Vec<usize> = (0..).map_while(|column: usize| widest(column)).collect();
        let fits = widths.iter().map(|width| width + 3).sum::<usize>() <= self.width + 3;
        for row in &table {
            for (column, cell) in row.iter().enumerate() {
                self.text.append(cell);
                if column + 1 < row.len() {
                    let padding = if fits { widths[column] - cell.width() } else { 0 };
                    self.push(&format!("{}{DIVIDER}", " ".repeat(padding)), self.theme.dim);
                }
            }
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
        let rows = rows(source, 30, &Finder::Nothing, &Theme::new(true));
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
        assert_eq!(laid_out("&#27;[2J"), "␛[2J\n");
    }

    #[test]
    fn a_bare_number_is_not_lost_as_an_empty_list() {
        assert_eq!(laid_out("2."), "2.\n");
    }
}
