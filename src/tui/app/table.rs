//! The rows of a dry run as a table: in groups, the blocked ones first, and perhaps filtered.

use super::cursor::Cursor;
use crate::library::{ChangeFilter, ChangeGroup, Row, Status};

#[derive(Default)]
pub struct Table {
    pub filter: String,
    /// With only the members that pass the filter, each an index into the dry run's rows.
    pub groups: Vec<ChangeGroup>,
    /// How many of the first groups are of blocked rows.
    pub blocked_groups: usize,
    /// Of each line: its group, and its row.
    pub lines: Vec<(usize, usize)>,
    pub cursor: Cursor,
}

impl Table {
    pub(super) fn arrange(&mut self, rows: &[Row]) {
        let filter = ChangeFilter::new(&self.filter);
        let shown = (0..rows.len()).filter(|&at| filter.matches_row(&rows[at]));
        // So that one blocked row among a thousand is seen.
        let (ready, blocked) = shown.partition(|&at| rows[at].status == Status::Ready);
        let grouped = |places: Vec<usize>| {
            let mut groups = ChangeGroup::all(places.iter().map(|&at| &rows[at].change));
            groups.iter_mut().flat_map(|it| &mut it.members).for_each(|at| *at = places[*at]);
            groups
        };
        self.groups = grouped(blocked);
        self.blocked_groups = self.groups.len();
        self.groups.extend(grouped(ready));
        let groups = self.groups.iter().enumerate();
        self.lines =
            groups.flat_map(|(group, it)| it.members.iter().map(move |&at| (group, at))).collect();
        self.cursor.follow(None, self.lines.len());
    }

    /// The row under the cursor, and its group.
    pub fn chosen(&self) -> Option<(usize, &ChangeGroup)> {
        self.lines.get(self.cursor.index).map(|&(group, row)| (row, &self.groups[group]))
    }
}
