//! A document of paragraphs and changes: a dry run, a report, the help.

use super::chart::Chart;
use super::{Document, Rich, TextRow};
use crate::library::{Row, Status};
use crate::session::{Author, Change, text};
use crate::tui::theme::Theme;

/// Enough to know a session by, when all it has is its first prompt.
const LABEL_WIDTH: usize = 100;
/// The least and the most room for the names in a table.
const NAME_WIDTH: (usize, usize) = (8, 50);

#[derive(Clone)]
pub struct Sheet {
    items: Vec<Item>,
    theme: Theme,
}

#[derive(Clone)]
enum Item {
    Text { lead: Rich, text: Rich },
    Change(Box<Row>),
    Table(Vec<(String, String)>),
    Chart(Chart),
}

impl Sheet {
    pub fn new(theme: Theme) -> Self {
        Self { items: Vec::new(), theme }
    }

    pub fn paragraph(&mut self, text: Rich) {
        self.entry(Rich::default(), text);
    }

    /// Text that wraps beside its lead.
    pub fn entry(&mut self, lead: Rich, text: Rich) {
        self.items.push(Item::Text { lead, text });
    }

    pub fn gap(&mut self) {
        if !self.items.is_empty() {
            self.paragraph(Rich::default());
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.paragraph(Rich::new(text, self.theme.heading));
    }

    /// Each row is a name, and figures that are lined up already. The first has the headings.
    pub fn table(&mut self, rows: Vec<(String, String)>) {
        self.items.push(Item::Table(rows));
    }

    pub fn chart(&mut self, chart: Chart) {
        self.items.push(Item::Chart(chart));
    }

    pub fn changes<'a>(&mut self, rows: impl IntoIterator<Item = &'a Row>) {
        self.items.extend(rows.into_iter().map(|row| Item::Change(Box::new(row.clone()))));
    }

    /// Why a change was staged and by whom, if there is anything to say.
    pub fn motive(change: &Change) -> Option<String> {
        let author = (change.author != Author::User).then(|| format!("by {}", change.author));
        match (author, &change.reason) {
            (Some(author), Some(reason)) => Some(format!("{author}: {reason}")),
            (author, reason) => author.or_else(|| reason.clone()),
        }
    }

    /// The names are cut short, so that no figure is.
    fn table_lines(&self, rows: &[(String, String)], width: usize) -> Vec<Rich> {
        let figures = rows.first().map_or(0, |(_, figures)| text::width(figures));
        let widest = rows.iter().map(|(name, _)| text::width(name)).max().unwrap_or_default();
        let room = widest.min(width.saturating_sub(figures).clamp(NAME_WIDTH.0, NAME_WIDTH.1));
        let line = |(at, (name, figures)): (usize, &(String, String))| {
            let style = if at == 0 { self.theme.heading } else { self.theme.plain };
            Rich::new(&text::cell(&text::clip_path(name, room), room), style).and(figures, style)
        };
        rows.iter().enumerate().map(line).collect()
    }

    fn change(&self, Row { change, status, detail }: &Row, width: usize) -> Vec<TextRow> {
        let theme = &self.theme;
        let (status_style, detail_style) = match status {
            Status::Ready | Status::Applied => (theme.good, theme.dim),
            Status::Blocked | Status::Failed | Status::Pending => {
                (theme.danger.patch(theme.strong), theme.danger)
            }
        };
        let lead = match status {
            Status::Applied => Rich::new(&format!("{:11}", change.action.past()), theme.good),
            _ => Rich::new(&format!("{:8}", status.name()), status_style)
                .and(&format!("{:10}", change.action.name()), theme.action(&change.action)),
        };
        let mut body = Rich::new(&text::excerpt(&change.label, LABEL_WIDTH), theme.plain);
        if let Some(argument) = change.action.argument() {
            body.push(&format!(" {}", text::excerpt(&argument, 400)), theme.strong);
        }
        // Untitled sessions, and duplicates, can look alike. A short detail shares the row.
        let (id, mut detail) = (text::excerpt(change.id.as_str(), 40), detail.as_str());
        let room = width.saturating_sub(lead.width() + body.width());
        let both = format!("{}  {id}", text::excerpt(detail, width));
        let is_aside = matches!(status, Status::Ready | Status::Applied);
        let right = if is_aside && text::width(&both) + 2 <= room {
            detail = "";
            &both
        } else {
            &id
        };
        let gap = room.checked_sub(text::width(right)).filter(|&gap| gap >= 2);
        if let Some(gap) = gap {
            body.push(&format!("{:gap$}{right}", ""), theme.dim);
        }
        let mut rows = body.hang(&lead, width);
        let margin = Rich::new(&" ".repeat(lead.width().min(width / 6)), theme.plain);
        let motive = Self::motive(change).unwrap_or_default();
        let mut first = Rich::new(if gap.is_none() { &id } else { "" }, theme.dim);
        first.push(if gap.is_none() && !detail.is_empty() { " · " } else { "" }, theme.dim);
        first.push(&text::excerpt(detail, 2_000), detail_style);
        for note in [first, Rich::new(&text::excerpt(&motive, 2_000), theme.dim)] {
            if !note.text().is_empty() {
                rows.extend(note.hang(&margin, width));
            }
        }
        rows
    }
}

impl Document for Sheet {
    fn blocks(&self) -> usize {
        self.items.len()
    }

    fn lay_out(&self, block: usize, width: usize) -> Vec<TextRow> {
        let wrapped = |lines: Vec<Rich>| lines.iter().flat_map(|line| line.wrap(width)).collect();
        match &self.items[block] {
            Item::Text { lead, text } => text.hang(lead, width),
            Item::Change(row) => self.change(row, width),
            Item::Table(rows) => wrapped(self.table_lines(rows, width)),
            Item::Chart(chart) => wrapped(chart.lines(width, &self.theme)),
        }
    }
}
