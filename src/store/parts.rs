//! A long transcript is read in parts, so that memory stays bounded and a new message costs only the
//! last part. A store that cannot do that gives the whole as one part.

use serde::{Deserialize, Serialize};

use crate::session::{Error, Progress, Result, Transcript};

/// A place between two parts, which only its store understands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark(#[serde(with = "serde_bytes")] pub(super) Vec<u8>);

#[derive(Clone, Copy, Default)]
pub struct Cursor<'a> {
    /// `None` is the start.
    pub from: Option<&'a Bookmark>,
    /// The part must not end before this, which is an earlier [`Part::end`] or `NeedsEarlier`.
    pub past: u64,
}

pub enum ReadOn {
    Part(Box<Part>),
    /// A record bears on what came before the bookmark, as a rewind does.
    NeedsEarlier {
        past: u64,
    },
    /// What came before the bookmark is no longer as it was read.
    Changed,
}

/// Read at [`crate::session::Depth::Said`].
pub struct Part {
    pub transcript: Transcript,
    /// Whether it takes all earlier parts out of the model's context.
    pub compacts: bool,
    /// The bookmark that it was read from, brought up to date.
    pub start: Option<Bookmark>,
    /// `None` for the last part.
    pub next: Option<Bookmark>,
    /// Where it ends, in the store's own measure.
    pub end: u64,
}

impl ReadOn {
    pub fn whole(transcript: Transcript) -> Self {
        Self::Part(Box::new(Part { transcript, compacts: false, start: None, next: None, end: 0 }))
    }
}

/// Where a part starts, with what its reader had gathered from the parts before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint<State> {
    pub bookmark: Bookmark,
    pub state: State,
}

/// Reads part after part, going back as far as the records require.
#[derive(Clone, Debug, Default)]
pub struct PartReader<State> {
    /// Oldest first. The earliest ones may be left out.
    pub checkpoints: Vec<Checkpoint<State>>,
}

impl<State: Clone + Default> PartReader<State> {
    /// The next part, with the state before it. That is an earlier one if it had to go back, and then
    /// whatever was made of the parts since is void. Call [`Self::pass`] to move on.
    pub fn next(
        &mut self,
        mut read_on: impl FnMut(Cursor<'_>) -> Result<ReadOn>,
    ) -> Result<(State, Box<Part>)> {
        let (mut past, mut steps) = (0, 1);
        loop {
            let from = self.checkpoints.last().map(|last| &last.bookmark);
            match read_on(Cursor { from, past })? {
                ReadOn::Part(mut part) => {
                    let Some(last) = self.checkpoints.last_mut() else {
                        return Ok((State::default(), part));
                    };
                    part.start.take().into_iter().for_each(|fresh| last.bookmark = fresh);
                    return Ok((last.state.clone(), part));
                }
                // Both steps double, so that a file with many gaps is not read again for each.
                ReadOn::NeedsEarlier { past: end } => {
                    self.checkpoints.truncate(self.checkpoints.len().saturating_sub(steps));
                    let is_far = self.checkpoints.is_empty() && steps > 2;
                    past = past.max(if is_far { end.saturating_mul(2) } else { end });
                    steps *= 2;
                }
                ReadOn::Changed => self.checkpoints.clear(),
            }
        }
    }

    /// Has `add` update the state with each remaining part, and returns the state after the last.
    pub fn read_to_end(
        &mut self,
        mut read_on: impl FnMut(Cursor<'_>) -> Result<ReadOn>,
        progress: &Progress,
        mut add: impl FnMut(&mut State, Box<Part>),
    ) -> Result<State> {
        loop {
            let (mut state, part) = self.next(&mut read_on)?;
            let next = part.next.clone();
            add(&mut state, part);
            let Some(bookmark) = next else { return Ok(state) };
            self.pass(bookmark, state);
            if progress.is_cancelled() {
                return Err(Error::failed("the reading was cancelled"));
            }
        }
    }

    /// Notes the state after a part that is not the last.
    pub fn pass(&mut self, bookmark: Bookmark, state: State) {
        self.checkpoints.push(Checkpoint { bookmark, state });
    }
}
