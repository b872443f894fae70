//! Aligned text, with columns measured as a terminal draws them.

use crossterm::style::{ContentStyle, Stylize};

use super::console::Console;
use crate::session::text;

const GAP: &str = "  ";
const INDENT: &str = "    ";
/// In a pipe, a longer cell pushes the rest of its own row along, and not that of every row.
const WIDEST_PADDED: usize = 100;
/// More than any reason or note has. Only a title that an agent wrote can be longer.
const LONGEST_CELL: usize = 8000;
const NARROWEST: usize = 16;
/// Optional columns go before a label, or another column, is cut to less than this.
const ROOMY_LABEL: usize = 44;
const ROOMY: usize = 34;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Never cut, as an id must not be. In a very narrow terminal it goes under the row.
    Whole,
    /// Whole, and set to the right.
    Number,
    /// Cut where the terminal is too narrow.
    Elastic,
    /// The same, with a larger share of the room.
    Label,
    /// Never cut: a cell that does not fit goes under its row.
    Spill,
    /// Whole, or left out where the terminal is too narrow. The lowest number goes first.
    Optional(u8),
}

pub struct Table {
    columns: Vec<(&'static str, Fit)>,
    /// Each row's cells, and a note that stands below it.
    rows: Vec<(Vec<String>, Option<String>)>,
    /// Headings, each with the position of the row that it stands above.
    sections: Vec<(usize, String, ContentStyle)>,
    note_style: ContentStyle,
}

impl Table {
    /// If no column has a name, there is no line of names.
    pub fn new(columns: impl Into<Vec<(&'static str, Fit)>>) -> Self {
        let note_style = ContentStyle::new().dim();
        Self { columns: columns.into(), rows: Vec::new(), sections: Vec::new(), note_style }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>, note: Option<String>) {
        let cells = cells.into_iter().map(|cell| text::excerpt(&cell, LONGEST_CELL));
        self.rows.push((cells.collect(), note));
    }

    /// A heading for the rows that are added next, which are then indented.
    pub fn section(&mut self, heading: String, style: ContentStyle) {
        self.sections.push((self.rows.len(), heading, style));
    }

    pub fn style_notes(&mut self, style: ContentStyle) {
        self.note_style = style;
    }

    /// A column with nothing in it is left out. In a pipe, nothing else is, and nothing is cut.
    pub fn print(&self, console: &Console) {
        if self.rows.is_empty() {
            return;
        }
        let margin = if self.sections.is_empty() { "" } else { GAP };
        let is_fitted = console.columns.is_some();
        let widths = self.widths(console.columns.map(|all| all.saturating_sub(margin.len())));
        let is_below = |cell: &str, width: usize, fit: Fit| match fit {
            Fit::Spill => is_fitted && text::width(cell) > width,
            Fit::Optional(_) => false,
            Fit::Whole | Fit::Number | Fit::Elastic | Fit::Label => width == 0,
        };
        let line = |cells: Vec<&str>| {
            let all = cells.into_iter().zip(&widths).zip(&self.columns);
            let cells =
                all.filter(|((_, width), _)| **width > 0).map(|((cell, &width), &(_, fit))| {
                    let cell = if is_below(cell, width, fit) { "" } else { cell };
                    let cell = if is_fitted { text::clip(cell, width) } else { cell.into() };
                    let padding = " ".repeat(width.saturating_sub(text::width(&cell)));
                    if fit == Fit::Number { padding + &cell } else { cell.into_owned() + &padding }
                });
            format!("{margin}{}", cells.collect::<Vec<_>>().join(GAP).trim_end())
        };
        let names: Vec<_> = self.columns.iter().map(|(name, _)| *name).collect();
        if names.iter().any(|name| !name.is_empty()) {
            console.spans(&[(line(names), ContentStyle::new().bold())]);
        }
        let mut sections = self.sections.iter().peekable();
        for (at, (cells, note)) in self.rows.iter().enumerate() {
            while let Some((_, heading, style)) = sections.next_if(|(above, ..)| *above == at) {
                console.folded("", heading, *style);
            }
            console.line(line(cells.iter().map(String::as_str).collect()));
            for ((cell, &width), &(_, fit)) in cells.iter().zip(&widths).zip(&self.columns) {
                if is_below(cell, width, fit) {
                    console.folded(INDENT, cell, ContentStyle::new());
                }
            }
            note.iter().for_each(|note| console.folded(INDENT, note, self.note_style));
        }
    }

    /// A column of no width is left out, or has its cells under the row.
    fn widths(&self, available: Option<usize>) -> Vec<usize> {
        let cells = |at: usize| {
            self.rows.iter().filter_map(move |(cells, _)| cells.get(at)).map(|it| text::width(it))
        };
        let (all, fit) = (0..self.columns.len(), |at: usize| self.columns[at].1);
        let natural = |at: usize| {
            let widest = cells(at).max().filter(|&widest| widest > 0);
            let widest = widest.map_or(0, |widest| widest.max(self.columns[at].0.len()));
            if fit(at).share().is_some() { widest.min(WIDEST_PADDED) } else { widest }
        };
        let natural: Vec<usize> = all.clone().map(natural).collect();
        let Some(available) = available else { return natural };
        let mut widths = natural.clone();
        let overflows = |widths: &[usize], label: usize, other: usize| {
            let cut = all.clone().map(|at| match fit(at) {
                Fit::Label | Fit::Spill => widths[at].min(label),
                Fit::Elastic => widths[at].min(other),
                Fit::Whole | Fit::Number | Fit::Optional(_) => widths[at],
            });
            let total: usize = cut.filter(|&width| width > 0).map(|width| width + GAP.len()).sum();
            total > available + GAP.len()
        };
        while overflows(&widths, ROOMY_LABEL, ROOMY) {
            let optional = all.clone().filter(|&at| widths[at] > 0).filter_map(|at| {
                if let Fit::Optional(turn) = fit(at) { Some((turn, at)) } else { None }
            });
            let Some((_, first)) = optional.min() else { break };
            widths[first] = 0;
        }
        // What cannot be cut, as a rule the id, makes way rather than wrap every row.
        while overflows(&widths, NARROWEST, NARROWEST) {
            let movable = all.clone().filter(|&at| matches!(fit(at), Fit::Whole | Fit::Spill));
            let movable = movable.filter(|&at| widths[at] > 0);
            let Some(widest) = movable.max_by_key(|&at| widths[at]) else { break };
            widths[widest] = 0;
        }
        while overflows(&widths, usize::MAX, usize::MAX) {
            let elastic = all.clone().filter(|&at| widths[at] > NARROWEST);
            let weighed = elastic.filter_map(|at| Some((widths[at] * 30 / fit(at).share()?, at)));
            let Some((_, widest)) = weighed.max() else { break };
            widths[widest] -= 1;
        }
        // The cells that go under their rows need no room beside them.
        for at in all.clone().filter(|&at| fit(at) == Fit::Spill) {
            widths[at] = cells(at).filter(|&width| width <= widths[at]).max().unwrap_or_default();
        }
        for at in all.clone().filter(|&at| matches!(fit(at), Fit::Label | Fit::Elastic)) {
            while widths[at] < natural[at] {
                widths[at] += 1;
                if overflows(&widths, usize::MAX, usize::MAX) {
                    widths[at] -= 1;
                    break;
                }
            }
        }
        widths
    }
}

impl Fit {
    /// Its share of the room among the columns that can be narrowed.
    fn share(self) -> Option<usize> {
        match self {
            Self::Elastic => Some(2),
            Self::Label => Some(3),
            Self::Spill => Some(5),
            Self::Whole | Self::Number | Self::Optional(_) => None,
        }
    }
}
