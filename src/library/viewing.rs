//! The transcript that the screen shows. A long one is read on as it grows, and only its end is held.

use std::collections::VecDeque;

use super::{Library, locked};
use crate::search::Query;
use crate::session::{Key, Progress, Result, Session, Summary, SummaryDraft, Transcript, format};
use crate::store::{Cursor, Part, PartReader};

/// Of text. The parts before that are left out.
const HELD_BYTES: usize = 24 << 20;

/// The long session that was last shown.
#[derive(Default)]
pub(super) struct Viewed {
    key: Key,
    reader: PartReader<Passed>,
    /// The last of the parts that have been read, each with what came before it and its weight.
    parts: VecDeque<(Passed, Box<Part>, usize)>,
}

#[derive(Clone, Default)]
struct Passed {
    parts: usize,
    messages: usize,
    summary: SummaryDraft,
}

impl Library {
    /// What was said, with the summary of all of it. If that is more than is held, and the query's
    /// match is in what is left out, it is the part with the match.
    pub fn transcript_to_show(
        &self,
        session: &Session,
        query: &Query,
        progress: &Progress,
    ) -> Result<(Transcript, Summary)> {
        let mut last = locked(&self.viewed);
        let own = last.take_if(|last| last.key == session.key);
        let mut viewed =
            own.unwrap_or_else(|| Viewed { key: session.key.clone(), ..Viewed::default() });
        let read = viewed.read_on(self, session, progress);
        if viewed.reader.checkpoints.is_empty() {
            let summary = read?;
            let only = viewed.parts.pop_back().map(|(_, part, _)| part.transcript);
            return Ok((only.unwrap_or_default(), summary));
        }
        let viewed = last.insert(viewed);
        let (summary, mut shown) = (read?, viewed.joined());
        drop(last);
        if shown.earlier_messages > 0 && query.has_words() {
            let matched = self.matching_part(session, None, query);
            if let Some(part) = matched.filter(|it| it.earlier_messages < shown.earlier_messages) {
                shown = part;
                shown.warnings.insert(0, "only the part with the match is shown, as the session is very long; `librarian show` prints all".into());
                return Ok((shown, summary));
            }
        }
        if shown.earlier_messages > 0 {
            let earlier = format::count(shown.earlier_messages, "earlier message");
            let warning =
                format!("too long to hold: {earlier} left out; `librarian show` prints all");
            shown.warnings.insert(0, warning);
        }
        Ok((shown, summary))
    }
}

impl Viewed {
    fn read_on(
        &mut self,
        library: &Library,
        session: &Session,
        progress: &Progress,
    ) -> Result<Summary> {
        let read = |cursor: Cursor<'_>| library.read_on(session, cursor);
        let passed = self.reader.read_to_end(read, progress, |passed, part| {
            while self.parts.pop_back_if(|(before, ..)| before.parts >= passed.parts).is_some() {}
            let before = passed.clone();
            passed.parts += 1;
            passed.messages += part.transcript.messages.len();
            passed.summary.add(&part.transcript);
            // An empty text takes room too.
            let weight = part.transcript.texts().iter().map(|text| text.len() + 64).sum();
            self.parts.push_back((before, part, weight));
            let mut held: usize = self.parts.iter().map(|(.., weight)| weight).sum();
            while held > HELD_BYTES && self.parts.len() > 2 {
                held -= self.parts.pop_front().map_or(0, |(.., weight)| weight);
            }
        })?;
        Ok(passed.summary.finish())
    }

    fn joined(&self) -> Transcript {
        let earlier_messages = self.parts.front().map_or(0, |(before, ..)| before.messages);
        let compaction = self.parts.iter().rposition(|(_, part, _)| part.compacts).unwrap_or(0);
        let mut whole = Transcript { earlier_messages, ..Transcript::default() };
        for (at, (_, part, _)) in self.parts.iter().enumerate() {
            let mut part = part.transcript.clone();
            part.messages.iter_mut().for_each(|message| message.active &= at >= compaction);
            whole = whole.followed_by(part);
        }
        whole
    }
}

#[cfg(test)]
mod tests;
