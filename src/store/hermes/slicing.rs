//! Cuts rows into slices, each small enough to move while Hermes waits for the lock.

use crate::store::rows::SavedRow;

/// Messages of about this many bytes are indexed or unindexed well within one hold of the lock.
pub const SLICE_BYTES: usize = 128 * 1024;
/// What a row costs whatever its size.
pub const ROW_BYTES: usize = 200;

/// Roughly what moving these rows costs, in bytes of text.
pub fn cost(rows: &[SavedRow]) -> usize {
    rows.iter().map(|row| row.bytes() + ROW_BYTES).sum()
}

pub fn slices(mut rest: &[SavedRow]) -> Vec<&[SavedRow]> {
    let mut slices = Vec::new();
    loop {
        let mut bytes = 0;
        let fits = |row: &&SavedRow| {
            let first = bytes == 0;
            bytes += row.bytes() + ROW_BYTES;
            first || bytes <= SLICE_BYTES
        };
        let (slice, after) = rest.split_at(rest.iter().take_while(fits).count());
        slices.push(slice);
        rest = after;
        if rest.is_empty() {
            return slices;
        }
    }
}
