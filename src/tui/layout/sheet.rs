//! A document of paragraphs and changes: a report, the help.

use super::chart::Chart;
use super::{ChangeLine, Columns, Document, Rich, TextRow};
use crate::library::{Row, Status};
use crate::session::text;
use crate::tui::theme::Theme;

/// So many changes are laid out together.
const LINED_UP: usize = 200;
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
    Changes(Vec<Row>),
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

    pub fn changes(&mut self, rows: &[&Row]) {
        for rows in rows.chunks(LINED_UP) {
            self.items.push(Item::Changes(rows.iter().map(|&row| row.clone()).collect()));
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

    /// What went wrong is given in full, below its line.
    fn change_lines(&self, rows: &[Row], width: usize) -> Vec<TextRow> {
        let theme = &self.theme;
        let line = |row: &Row| {
            let mut line =
                ChangeLine::of_row(row, row.change.reason.as_deref().unwrap_or(""), theme);
            line.details.retain(|(text, _)| row.status == Status::Applied || *text != row.detail);
            line
        };
        let lines: Vec<_> = rows.iter().map(line).collect();
        let (columns, mut all) = (Columns::fitting(&lines, width), Vec::new());
        for (row, line) in rows.iter().zip(&lines) {
            all.push(columns.line(line, theme).first_row());
            if row.status != Status::Applied {
                let why = format!("{}: {}", row.status.name(), text::excerpt(&row.detail, 2_000));
                all.extend(
                    Rich::new(&why, theme.danger).hang(&Rich::new("  ", theme.plain), width),
                );
            }
        }
        all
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
            Item::Changes(rows) => self.change_lines(rows, width),
            Item::Table(rows) => wrapped(self.table_lines(rows, width)),
            Item::Chart(chart) => wrapped(chart.lines(width, &self.theme)),
        }
    }
}
