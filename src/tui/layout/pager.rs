//! Scrolls through a document of any length, laying out only the blocks in view.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::TextRow;

/// Blocks kept laid out; a few screenfuls.
const CACHED_BLOCKS: usize = 256;
/// Rows shown above a match.
const CONTEXT: usize = 3;

pub trait Document {
    fn blocks(&self) -> usize;
    fn lay_out(&self, block: usize, width: usize) -> Vec<TextRow>;

    /// A hidden block keeps its number, and has no rows.
    fn is_hidden(&self, _block: usize) -> bool {
        false
    }

    /// About the row of a block in which this byte of its text is.
    fn row_of(&self, _block: usize, _byte: usize, _width: usize) -> usize {
        0
    }
}

#[derive(Clone, Copy)]
pub enum Motion {
    Rows(isize),
    Pages(isize),
    Top,
    Bottom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: usize,
    row: usize,
}

pub struct Pager<D> {
    document: D,
    top: Place,
    /// The match or the block that was last gone to.
    current: Option<Place>,
    /// A block to open at, once the size is known.
    opening: Option<usize>,
    /// The best match: a block, and a byte of it.
    best: Option<(usize, usize)>,
    width: usize,
    height: usize,
    cache: HashMap<usize, Rc<[TextRow]>>,
}

/// What a pager shows.
#[derive(Default)]
pub struct Window {
    pub rows: Vec<TextRow>,
    /// The block of each row.
    pub blocks: Vec<usize>,
    /// Which of the rows holds the current match.
    pub current: Option<usize>,
    pub more_below: bool,
}

impl<D: Document> Pager<D> {
    pub fn new(document: D) -> Self {
        let (top, cache) = (Place::default(), HashMap::new());
        Self {
            document,
            top,
            current: None,
            opening: None,
            best: None,
            width: 80,
            height: 20,
            cache,
        }
    }

    /// Opens at a block, on the match that is nearest to a byte of it.
    #[must_use]
    pub fn at(mut self, best: Option<(usize, usize)>) -> Self {
        (self.opening, self.best) = (best.map(|(block, _)| block), best);
        self
    }

    pub fn document(&self) -> &D {
        &self.document
    }

    /// Changes the document and keeps the place.
    pub fn edit(&mut self, change: impl FnOnce(&mut D)) {
        change(&mut self.document);
        self.cache.clear();
        self.current = self.current.filter(|it| self.is_shown(it.block));
    }

    /// Shows another reading of the same text. `counterpart` gives the new block for an old one.
    pub fn replace(&mut self, document: D, counterpart: impl Fn(&D, &D, usize) -> usize) {
        let old = std::mem::replace(&mut self.document, document);
        let moved = |block| counterpart(&old, &self.document, block);
        let place = |place: Place| Place { block: moved(place.block), ..place };
        (self.top, self.current) = (place(self.top), self.current.map(place));
        self.opening = self.opening.map(moved);
        self.best = self.best.map(|(block, byte)| (moved(block), byte));
        self.edit(|_| {});
    }

    /// Goes to the first of these blocks, and scrolls no more than it takes to show them.
    pub fn show(&mut self, blocks: Range<usize>) {
        self.open();
        let Some(last) = blocks.clone().rfind(|&block| self.is_shown(block)) else { return };
        let (start, end) = (Place { block: blocks.start, row: 0 }, self.end_of(last));
        let span = self.height.saturating_sub(1).cast_signed();
        self.top = self.top.max(self.moved(end, -span)).min(start);
        self.current = Some(start);
        self.settle();
    }

    /// Goes to a block, and puts it at the top.
    pub fn jump(&mut self, block: usize) {
        self.opening = None;
        self.top = Place { block, row: 0 };
        self.current = self.matches(block).first().copied();
        self.settle();
    }

    /// Scrolls to the end, and goes to the last block.
    pub fn go_to_last(&mut self) {
        self.go(Motion::Bottom);
        self.current = self.shown_before(usize::MAX).map(|block| Place { block, row: 0 });
    }

    /// Goes to a block that is in view.
    pub fn choose(&mut self, block: usize) {
        self.current = Some(Place { block, row: 0 });
    }

    /// The next search starts from the top of the window.
    pub fn forget_match(&mut self) {
        self.current = None;
    }

    /// The block that was last gone to, else the one at the top.
    pub fn block(&self) -> usize {
        self.opening.unwrap_or(self.current.unwrap_or(self.top).block)
    }

    pub fn is_on_match(&mut self) -> bool {
        self.open();
        let Some(Place { block, row }) = self.current else { return false };
        self.rows(block).get(row).is_some_and(|row| row.has_match)
    }

    pub fn is_at_start(&mut self) -> bool {
        self.before(self.top).is_none()
    }

    pub fn is_at_end(&mut self) -> bool {
        let bottom = self.moved(self.top, self.height.saturating_sub(1).cast_signed());
        self.after(bottom).is_none()
    }

    pub fn go(&mut self, motion: Motion) {
        self.open();
        self.current = None;
        let page = self.height.saturating_sub(1).max(1).cast_signed();
        self.top = match motion {
            Motion::Rows(rows) => self.moved(self.top, rows),
            Motion::Pages(pages) => self.moved(self.top, pages * page),
            Motion::Top => Place::default(),
            Motion::Bottom => Place { block: usize::MAX, row: usize::MAX },
        };
        self.settle();
    }

    /// Goes to the next match, around the end if need be. `blocks` are those with one, in order.
    pub fn seek(&mut self, blocks: &[usize], direction: Direction) {
        self.open();
        let (from, on_match) = (self.current.unwrap_or(self.top), self.current.is_some());
        let here = if blocks.contains(&from.block) { self.matches(from.block) } else { Vec::new() };
        let found = match direction {
            Direction::Forward => {
                let later = blocks.iter().find(|&&block| block > from.block).or(blocks.first());
                (here.into_iter().find(|&place| place > from || (place == from && !on_match)))
                    .or_else(|| self.matches(*later?).first().copied())
            }
            Direction::Backward => {
                let earlier = blocks.iter().rfind(|&&block| block < from.block).or(blocks.last());
                (here.into_iter().rfind(|&place| place < from))
                    .or_else(|| self.matches(*earlier?).last().copied())
            }
        };
        if let Some(place) = found {
            self.reveal(place);
        }
    }

    pub fn window(&mut self, width: usize, height: usize) -> Window {
        if width != self.width {
            // Rows mean nothing at another width, so the match is looked for again.
            self.opening = self.opening.or(self.current.map(|place| place.block));
            self.edit(|_| {});
        }
        (self.width, self.height) = (width, height);
        self.open();
        self.settle();
        let mut window = Window::default();
        let mut next = Some(self.top).filter(|top| self.is_shown(top.block));
        while let Some(place) = next.filter(|_| window.rows.len() < height) {
            if self.current == Some(place) {
                window.current = Some(window.rows.len());
            }
            window.rows.push(self.rows(place.block)[place.row].clone());
            window.blocks.push(place.block);
            next = self.after(place);
        }
        window.more_below = next.is_some();
        window
    }

    fn open(&mut self) {
        if let Some(block) = self.opening.take().filter(|&block| self.is_shown(block)) {
            let best = self.best.filter(|(own, _)| *own == block);
            let row = best.map_or(0, |(_, byte)| self.document.row_of(block, byte, self.width));
            let nearest = self.matches(block).into_iter().min_by_key(|it| it.row.abs_diff(row));
            self.reveal(nearest.unwrap_or_default());
        }
    }

    /// Where a block has matches. If layout hid them all, its start stands in.
    fn matches(&mut self, block: usize) -> Vec<Place> {
        let rows = self.rows(block);
        let found = (0..rows.len()).filter(|&row| rows[row].has_match);
        let places: Vec<Place> = found.map(|row| Place { block, row }).collect();
        let start = rows.iter().position(|row| !row.line.spans.is_empty()).unwrap_or_default();
        if places.is_empty() { vec![Place { block, row: start }] } else { places }
    }

    fn reveal(&mut self, place: Place) {
        self.current = Some(place);
        self.top = self.moved(place, -CONTEXT.min(self.height / 3).cast_signed());
        self.settle();
    }

    /// Brings the top back within the document, leaving no empty rows that could be filled.
    fn settle(&mut self) {
        let from = self.top.block;
        let Some(block) = self.shown_from(from).or_else(|| self.shown_before(from)) else { return };
        let top =
            if block > from { Place { block, row: 0 } } else { self.top.min(self.end_of(block)) };
        let span = self.height.saturating_sub(1).cast_signed();
        let bottom = self.moved(top, span);
        self.top = self.moved(bottom, -span);
    }

    fn moved(&mut self, mut place: Place, rows: isize) -> Place {
        for _ in 0..rows.unsigned_abs() {
            let next = if rows > 0 { self.after(place) } else { self.before(place) };
            let Some(next) = next else { break };
            place = next;
        }
        place
    }

    fn after(&mut self, Place { block, row }: Place) -> Option<Place> {
        if self.is_shown(block) && row + 1 < self.rows(block).len() {
            return Some(Place { block, row: row + 1 });
        }
        Some(Place { block: self.shown_from(block.checked_add(1)?)?, row: 0 })
    }

    fn before(&mut self, Place { block, row }: Place) -> Option<Place> {
        if row > 0 {
            return Some(Place { block, row: row - 1 });
        }
        self.shown_before(block).map(|block| self.end_of(block))
    }

    fn end_of(&mut self, block: usize) -> Place {
        Place { block, row: self.rows(block).len() - 1 }
    }

    fn is_shown(&self, block: usize) -> bool {
        block < self.document.blocks() && !self.document.is_hidden(block)
    }

    fn shown_from(&self, block: usize) -> Option<usize> {
        (block..self.document.blocks()).find(|&block| self.is_shown(block))
    }

    fn shown_before(&self, block: usize) -> Option<usize> {
        (0..block.min(self.document.blocks())).rfind(|&block| self.is_shown(block))
    }

    /// Never empty.
    fn rows(&mut self, block: usize) -> Rc<[TextRow]> {
        if self.cache.len() > CACHED_BLOCKS + self.height {
            self.cache.clear();
        }
        let rows = self.cache.entry(block).or_insert_with(|| {
            let mut rows = self.document.lay_out(block, self.width);
            rows.resize_with(rows.len().max(1), TextRow::default);
            rows.into()
        });
        Rc::clone(rows)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Blocks of three rows, of which the middle one matches.
    struct Numbered {
        laid_out: Cell<usize>,
    }

    impl Document for Numbered {
        fn blocks(&self) -> usize {
            20_000
        }

        fn lay_out(&self, block: usize, _: usize) -> Vec<TextRow> {
            self.laid_out.update(|count| count + 1);
            let row = |row| TextRow { line: format!("{block}.{row}").into(), has_match: row == 1 };
            (0..3).map(row).collect()
        }
    }

    fn pager() -> Pager<Numbered> {
        Pager::new(Numbered { laid_out: Cell::new(0) })
    }

    #[test]
    fn lays_out_only_what_is_in_view() {
        let mut pager = pager();
        pager.window(40, 4);
        pager.go(Motion::Bottom);
        pager.go(Motion::Rows(5));
        let window = pager.window(40, 4);
        let shown: Vec<String> = window.rows.iter().map(|row| row.line.to_string()).collect();
        assert_eq!(shown, ["19998.2", "19999.0", "19999.1", "19999.2"]);
        assert!(!window.more_below);
        assert_eq!(pager.document().laid_out.get(), 4);
    }

    #[test]
    fn seeking_goes_around_both_ends() {
        let mut pager = pager();
        let mut seek = |direction| {
            pager.seek(&[7, 19_999], direction);
            let window = pager.window(40, 9);
            window.rows[window.current.unwrap()].line.to_string()
        };
        assert_eq!(seek(Direction::Forward), "7.1");
        assert_eq!(seek(Direction::Forward), "19999.1");
        assert_eq!(seek(Direction::Forward), "7.1");
        assert_eq!(seek(Direction::Backward), "19999.1");
    }
}
