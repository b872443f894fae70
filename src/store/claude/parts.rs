//! Reads a session's file a part at a time.

use std::path::Path;

use super::transcript;
use super::tree::{Leaf, Tree};
use crate::session::{Depth, Result};
use crate::store::files::{self, Next, PartOfFile};
use crate::store::{Cursor, ReadOn};

pub fn read(path: &Path, cursor: Cursor<'_>) -> Result<ReadOn> {
    let read = || {
        let Some((file, after)) = PartOfFile::open::<Leaf>(path, cursor)? else {
            return Ok(ReadOn::Changed);
        };
        let (mut tree, mut leaf) = (Tree::new(Depth::Said, after), None);
        let reading = file.read(|line, end| {
            if !tree.add_line(line, end) {
                return Next::Unreadable;
            }
            leaf = tree.leaf().filter(|_| file.may_end_at(end));
            let is_done = leaf.is_some() || (after.is_some() && tree.reaches_back);
            if is_done { Next::Stop } else { Next::GoOn }
        })?;
        if after.is_some() && tree.reaches_back {
            return Ok(file.needs_earlier(&reading));
        }
        let (leaf, compacts) = (leaf.and(tree.leaf()), transcript::has_compaction(&tree));
        let (transcript, _) = transcript::assemble(&mut tree, &reading, Depth::Said);
        file.into_part(transcript, compacts, &reading, leaf)
    };
    read().map_err(|cause| files::unreadable(path, &cause))
}
