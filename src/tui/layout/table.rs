//! Lines a table's columns up.

use ratatui::style::Style;

use super::Rich;

const DIVIDER: &str = " │ ";
const DIVIDER_WIDTH: usize = 3;
/// A column is not squeezed to less.
const NARROWEST: usize = 8;

/// Long cells wrap within their columns. With too many columns for that, a row is left as one line.
pub fn lines(table: &[Vec<Rich>], room: usize, divider: Style) -> Vec<Rich> {
    let widths = column_widths(table, room);
    let mut lines = Vec::new();
    for row in table {
        let wrapped = |(column, cell): (usize, &Rich)| match &widths {
            Some(widths) => (cell.pieces(widths[column].max(1)), widths[column]),
            None => (vec![cell.clone()], 0),
        };
        let cells: Vec<_> = row.iter().enumerate().map(wrapped).collect();
        for at in 0..cells.iter().map(|(pieces, _)| pieces.len()).max().unwrap_or_default() {
            let mut line = Rich::default();
            for (column, (pieces, width)) in cells.iter().enumerate() {
                let piece = pieces.get(at).cloned().unwrap_or_default();
                line.append(&piece);
                if column + 1 < cells.len() {
                    let padding = " ".repeat(width.saturating_sub(piece.width()));
                    line.push(&format!("{padding}{DIVIDER}"), divider);
                }
            }
            lines.push(line);
        }
    }
    lines
}

/// The widest columns give way first.
fn column_widths(table: &[Vec<Rich>], room: usize) -> Option<Vec<usize>> {
    let widest = |column| table.iter().filter_map(|row| row.get(column)).map(Rich::width).max();
    let wanted: Vec<usize> = (0..).map_while(|column: usize| widest(column)).collect();
    let capped = |most: usize| wanted.iter().map(move |&width| width.min(most));
    let fits = |&most: &usize| {
        capped(most).map(|width| width + DIVIDER_WIDTH).sum::<usize>() <= room + DIVIDER_WIDTH
    };
    (NARROWEST..=room).rev().find(fits).map(|most| capped(most).collect())
}
