//! A place in a list of rows, and the part of the list that is in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::tui::layout::Motion;

#[derive(Default)]
pub struct Cursor {
    pub index: usize,
    first: usize,
    /// The rows last drawn, and where.
    shown: Vec<(usize, Rect)>,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = self.shown.len().max(1).cast_signed();
        let index = match motion {
            Motion::Rows(rows) => self.index.saturating_add_signed(rows),
            Motion::Pages(pages) => self.index.saturating_add_signed(pages * page),
            Motion::Top => 0,
            Motion::Bottom => length,
        };
        self.index = index.min(length.saturating_sub(1));
    }

    /// The list has changed, and the cursor's row is now at `found`, if anywhere.
    pub fn follow(&mut self, found: Option<usize>, length: usize) {
        let index = found.unwrap_or(self.index).min(length.saturating_sub(1));
        // The row stays where it is on the screen, unless that would hide new rows at the top.
        if self.first > 0 {
            self.first = (self.first + index).saturating_sub(self.index);
        }
        self.index = index;
    }

    /// Scrolls to keep the cursor in `area`, and gives each visible row its place.
    pub fn arrange(
        &mut self,
        area: Rect,
        length: usize,
        height_of: impl Fn(usize) -> u16,
    ) -> Vec<(usize, Rect)> {
        let first_when_last = |last: usize| {
            let mut used = height_of(last);
            let fitting = (0..last).rev().take_while(|&index| {
                used = used.saturating_add(height_of(index));
                used <= area.height
            });
            last - fitting.count()
        };
        self.shown.clear();
        if let Some(last) = length.checked_sub(1) {
            self.index = self.index.min(last);
            let latest = self.index.min(first_when_last(last));
            self.first = self.first.max(first_when_last(self.index)).min(latest);
            let mut y = area.y;
            for index in (self.first..length).take(area.height.into()) {
                let height = height_of(index).min(area.bottom() - y);
                if height > 0 {
                    self.shown.push((index, Rect { y, height, ..area }));
                    y += height;
                }
            }
        }
        self.shown.clone()
    }

    pub fn visible(&self) -> Range<usize> {
        self.first..self.first + self.shown.len()
    }

    pub fn click(&mut self, at: Position) {
        if let Some((index, _)) = self.shown.iter().find(|(_, area)| area.contains(at)) {
            self.index = *index;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_long_list_is_measured_only_around_the_cursor() {
        let (mut cursor, measured) = (Cursor::default(), Cell::new(0));
        cursor.go(Motion::Rows(50_000), 100_000);
        let shown = cursor.arrange(Rect::new(0, 0, 60, 10), 100_000, |_| {
            measured.update(|count| count + 1);
            2
        });
        assert_eq!(shown.last(), Some(&(50_000, Rect::new(0, 8, 60, 2))));
        assert_eq!(cursor.visible(), 49_996..50_001);
        assert!(measured.get() < 30);
    }
}
