//! Reading one part of a growing file, from a bookmark that proves the earlier bytes unchanged.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::progress::witness;
use super::{FileState, Keep, Next, Reading, read_records};
use crate::session::{Fingerprint, Transcript};
use crate::store::{Bookmark, Cursor, Part, ReadOn};

/// A part is at least this much of the file, which is about what a new message costs to read.
const PART_BYTES: u64 = 256 * 1024;

#[derive(Serialize, Deserialize)]
struct Place {
    offset: u64,
    witness: Fingerprint,
    /// The file when this was last used. One that has changed without growing was rewritten.
    seen: FileState,
    /// What the store's reader needs to take over.
    state: Vec<u8>,
}

pub struct PartOfFile {
    file: File,
    now: FileState,
    start: Option<Place>,
    least_end: u64,
}

impl PartOfFile {
    /// With the reader's state at the bookmark. `None` if the file has not simply grown since.
    pub fn open<State: DeserializeOwned>(
        path: &Path,
        cursor: Cursor<'_>,
    ) -> io::Result<Option<(Self, Option<State>)>> {
        let mut file = File::open(path)?;
        let now = FileState::of(&file.metadata()?);
        let (mut start, mut state) = (None, None);
        if let Some(bookmark) = cursor.from {
            let Ok(place) = postcard::from_bytes::<Place>(&bookmark.0) else { return Ok(None) };
            let has_grown = now == place.seen || now.bytes > place.seen.bytes;
            state = postcard::from_bytes(&place.state).ok();
            if !has_grown || state.is_none() || witness(&file, place.offset)? != place.witness {
                return Ok(None);
            }
            file.seek(SeekFrom::Start(place.offset))?;
            start = Some(Place { seen: now, ..place });
        }
        let offset = start.as_ref().map_or(0, |place| place.offset);
        let least_end = (offset + PART_BYTES).max(cursor.past.min(now.bytes));
        Ok(Some((Self { file, now, start, least_end }, state)))
    }

    fn offset(&self) -> u64 {
        self.start.as_ref().map_or(0, |place| place.offset)
    }

    pub fn may_end_at(&self, end: u64) -> bool {
        end >= self.least_end
    }

    /// `visit` is given offsets in the whole file.
    pub fn read(&self, mut visit: impl FnMut(&str, u64) -> Next) -> io::Result<Reading> {
        let offset = self.offset();
        let mut reading = read_records(&self.file, Keep::Start, |it, end| visit(it, offset + end))?;
        reading.too_long.iter_mut().for_each(|end| *end += offset);
        Ok(reading)
    }

    /// The last line read bears on what came before the bookmark.
    pub fn needs_earlier(&self, reading: &Reading) -> ReadOn {
        ReadOn::NeedsEarlier { past: self.offset() + reading.consumed }
    }

    /// `state` is the reader's if it stopped where another can take over.
    pub fn into_part(
        self,
        mut transcript: Transcript,
        compacts: bool,
        reading: &Reading,
        state: Option<impl Serialize>,
    ) -> io::Result<ReadOn> {
        super::count_cut_messages(&mut transcript);
        let (offset, seen) = (self.offset() + reading.consumed, self.now);
        let bookmark =
            |place: &Place| postcard::to_stdvec(place).map(Bookmark).map_err(io::Error::other);
        let next = state.map(|state| {
            let state = postcard::to_stdvec(&state).map_err(io::Error::other)?;
            let seen =
                if offset > seen.bytes { FileState::of(&self.file.metadata()?) } else { seen };
            bookmark(&Place { offset, witness: witness(&self.file, offset)?, seen, state })
        });
        let start = self.start.as_ref().map(bookmark).transpose()?;
        Ok(ReadOn::Part(Box::new(Part {
            transcript,
            compacts,
            start,
            next: next.transpose()?,
            end: offset,
        })))
    }
}
