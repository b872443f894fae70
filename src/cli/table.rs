//! Aligned text, with columns measured as a terminal draws them.

use crossterm::style::{ContentStyle, Stylize};

use super::console::Console;
use crate::session::text;

const GAP: &str = "  ";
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
            if let Some(note) = note {
                console
                    .spans(&[(format!("    {}", text::one_line(note)), ContentStyle::new().dim())]);
            }
        }
    }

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
            if *fit == Fit::Elastic { widest.min(WIDEST_UNBOUNDED) } else { widest }
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        let total = |widths: &[usize]| {
            widths.iter().filter(|&&width| width > 0).map(|width| width + GAP.len()).sum::<usize>()
        };
        while available.is_some_and(|available| total(&widths) > available + GAP.len()) {
            let elastic = (0..widths.len())
                .filter(|&at| self.columns[at].1 == Fit::Elastic && widths[at] > NARROWEST);
            let Some(widest) = elastic.max_by_key(|&at| widths[at]) else { break };
            widths[widest] -= 1;
        }
        widths
    }
}
