//! Aligned text, with columns measured as a terminal draws them.

use crossterm::style::{ContentStyle, Stylize};

use super::console::Console;
use crate::session::text;

const GAP: &str = "  ";
const INDENT: &str = "    ";
/// In a pipe, where there is no width to fit.
const WIDEST_UNBOUNDED: usize = 100;
const NARROWEST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Never cut, as an id must not be.
    Whole,
    /// Whole, and set to the right.
    Number,
    /// Cut where the terminal is too narrow.
    Elastic,
    /// Under the row, so that one long cell does not widen every row.
    Below,
}

pub struct Table {
    columns: Vec<(&'static str, Fit)>,
    /// Each row's cells, and a note that stands below it.
    rows: Vec<(Vec<String>, Option<String>)>,
}

impl Table {
    pub fn new(columns: impl Into<Vec<(&'static str, Fit)>>) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>, note: Option<String>) {
        self.rows.push((cells.into_iter().map(|cell| text::excerpt(&cell, 400)).collect(), note));
    }

    /// A column with nothing in it is left out.
    pub fn print(&self, console: &Console) {
        if self.rows.is_empty() {
            return;
        }
        let widths = self.widths(console.columns);
        let line = |cells: Vec<&str>| {
            let shown = cells
                .into_iter()
                .zip(&widths)
                .zip(&self.columns)
                .filter(|((_, width), _)| **width > 0);
            let cells = shown.map(|((cell, &width), (_, fit))| match fit {
                Fit::Number => format!("{cell:>width$}"),
                _ => text::cell(cell, width),
            });
            cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
        };
        console.spans(&[(
            line(self.columns.iter().map(|(name, _)| *name).collect()),
            ContentStyle::new().bold(),
        )]);
        for (cells, note) in &self.rows {
            console.line(line(cells.iter().map(String::as_str).collect()));
            let below = cells.iter().zip(&widths).filter(|(_, width)| **width == 0);
            let below = below.map(|(cell, _)| (cell, ContentStyle::new()));
            for (words, style) in below.chain(note.iter().map(|it| (it, ContentStyle::new().dim())))
            {
                let room = console.columns.map(|columns| columns.saturating_sub(INDENT.len()));
                for part in folded(&text::one_line(words), room.unwrap_or(usize::MAX)) {
                    console.spans(&[(format!("{INDENT}{part}"), style)]);
                }
            }
        }
    }

    /// A column of no width has its cells under the row.
    fn widths(&self, available: Option<usize>) -> Vec<usize> {
        let natural = |(at, (name, fit)): (usize, &(&str, Fit))| {
            let widest = self
                .rows
                .iter()
                .filter_map(|(cells, _)| cells.get(at))
                .map(|cell| text::width(cell))
                .max();
            let widest =
                widest.filter(|&widest| widest > 0).map_or(0, |widest| widest.max(name.len()));
            match fit {
                Fit::Below => 0,
                Fit::Elastic => widest.min(WIDEST_UNBOUNDED),
                Fit::Whole | Fit::Number => widest,
            }
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        let Some(available) = available else { return widths };
        let overflows = |widths: &[usize], cut_to: usize| {
            let cut = widths.iter().zip(&self.columns).map(|(&width, (_, fit))| match fit {
                Fit::Elastic => width.min(cut_to),
                _ => width,
            });
            let total: usize = cut.filter(|&width| width > 0).map(|width| width + GAP.len()).sum();
            total > available + GAP.len()
        };
        // What cannot be cut, as a rule the id, makes way rather than wrap every row.
        while overflows(&widths, NARROWEST) {
            let whole =
                (0..widths.len()).filter(|&at| self.columns[at].1 == Fit::Whole && widths[at] > 0);
            let Some(widest) = whole.max_by_key(|&at| widths[at]) else { break };
            widths[widest] = 0;
        }
        while overflows(&widths, usize::MAX) {
            let elastic = (0..widths.len())
                .filter(|&at| self.columns[at].1 == Fit::Elastic && widths[at] > NARROWEST);
            let Some(widest) = elastic.max_by_key(|&at| widths[at]) else { break };
            widths[widest] -= 1;
        }
        widths
    }
}

/// Broken between words only, so that an id or a path can still be copied.
fn folded(words: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_whitespace() {
        match lines.last_mut() {
            Some(line) if text::width(line) + text::width(word) < room => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}
