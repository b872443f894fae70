//! Reads the text in which a search matched. Of a long session that is one part, found by the index.

use super::Library;
use super::reading::unreadable;
use crate::catalog::PartPlace;
use crate::search::{Hit, Query};
use crate::session::{Depth, Error, Result, Session, Transcript};
use crate::store::{Cursor, ReadOn};
use crate::threads;

/// How many hits a thread reads each time it opens the stores.
const BATCH: usize = 5;
/// Below this size, reading the whole session is quicker than finding the part that matched.
const PARTED_BYTES: u64 = 512 << 10;
/// A decision, or a passage that is close in meaning, may be far from the best words. Up to this
/// size all is read to find it.
const WHOLE_BYTES: u64 = 16 << 20;

impl Library {
    /// For each hit, one line around the match, if its text has one.
    pub fn snippets(&self, hits: &[&Hit], query: &Query) -> Vec<Option<String>> {
        let read = self.read_matches(hits, query, |transcript| query.snippet(transcript));
        read.into_iter().map(|snippet| snippet.ok().flatten()).collect()
    }

    /// What `take` makes of the text in which each hit matched.
    pub fn read_matches<T: Send>(
        &self,
        hits: &[&Hit],
        query: &Query,
        take: impl Fn(&Transcript) -> T + Sync,
    ) -> Vec<Result<T>> {
        let depth = if query.is_deep() { Depth::Everything } else { Depth::Said };
        let read = |hits: &[&Hit]| {
            let part = |hit: &&Hit| self.matching_part(&hit.session, hit.chunk, query);
            let mut taken: Vec<_> =
                hits.iter().map(part).map(|it| it.map(|it| Ok(take(&it)))).collect();
            let whole: Vec<usize> = (0..hits.len()).filter(|&at| taken[at].is_none()).collect();
            let sessions: Vec<&Session> = whole.iter().map(|&at| &*hits[at].session).collect();
            let _ = self.each_transcript(&sessions, depth, |at, transcript| {
                taken[whole[at]] = Some(transcript.map(|transcript| take(&transcript)));
                Ok(())
            });
            let gone = || Err(Error::not_found("its store is not in the library"));
            taken.into_iter().map(move |taken| taken.unwrap_or_else(gone))
        };
        threads::flat_map(hits.chunks(BATCH), 1, read)
    }

    /// `None` if the session is to be read whole. That also reports whatever went wrong here.
    pub(super) fn matching_part(
        &self,
        session: &Session,
        chunk: Option<usize>,
        query: &Query,
    ) -> Option<Transcript> {
        let bytes = session.measure.as_ref()?.bytes;
        let may_be_anywhere = query.asks_for_a_decision() || query.has_close_passages();
        if query.is_deep() || (may_be_anywhere && bytes < WHOLE_BYTES) {
            return None;
        }
        (bytes >= PARTED_BYTES).then_some(())?;
        let (_, number) = self.view().ok()?.get(&session.key)?;
        self.catalog.has_parts(number).ok()?.then_some(())?;
        let chunk = match chunk {
            Some(chunk) => chunk,
            None => self.catalog.fullest_chunk(number, &query.phrases()).ok()?.unwrap_or(0),
        };
        let PartPlace { from, end, messages_before } =
            self.catalog.part_with(number, chunk).ok()?;
        let cursor = Cursor { from: from.as_ref(), past: end.unwrap_or_default() };
        match self.read_on(session, cursor).ok()? {
            ReadOn::Part(part) => {
                Some(Transcript { earlier_messages: messages_before, ..part.transcript })
            }
            ReadOn::NeedsEarlier { .. } | ReadOn::Changed => None,
        }
    }

    pub(super) fn read_on(&self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        let store = self.store(&session.key.store)?;
        let read = store.reader().and_then(|mut reader| reader.read_on(session, cursor));
        read.map_err(|cause| unreadable(store, cause))
    }
}
