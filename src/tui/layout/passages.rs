//! A transcript, divided for layout, with the tool traffic that a search matched.

use std::ops::Range;
use std::sync::Arc;

use super::Finder;
use crate::library::Query;
use crate::library::browsing::Aside;
use crate::session::{Message, Transcript};

/// A longer message is laid out in several passages, so that none takes long. Nothing is left out.
pub(super) const PASSAGE_BYTES: usize = 16 * 1024;

pub struct Passages {
    pub transcript: Arc<Transcript>,
    /// Whether all that was said in branches is among them, and not only what matches.
    pub has_branches: bool,
    asides: Vec<Aside>,
    pub(super) passages: Vec<Passage>,
}

#[derive(Clone)]
pub(super) struct Passage {
    /// The message that it is part of, or that follows its aside.
    message: usize,
    aside: Option<usize>,
    pub range: Range<usize>,
    /// The fence of the code block that it starts within.
    pub fence: Option<&'static str>,
}

pub(super) enum Source<'a> {
    Said(&'a Message),
    Aside(&'a Aside),
}

impl Passages {
    pub fn of(transcript: Arc<Transcript>, query: &Query) -> Self {
        Self::new(transcript, query, false)
    }

    pub fn new(transcript: Arc<Transcript>, query: &Query, has_branches: bool) -> Self {
        let (asides, mut passages) = (query.asides(&transcript, has_branches), Vec::new());
        let beside = asides.iter().enumerate().map(|(at, it)| (it.position, Some(at), &it.text));
        let said = transcript.messages.iter().enumerate().map(|(at, it)| (at, None, &it.text));
        let mut texts: Vec<_> = beside.chain(said).collect();
        texts.sort_by_key(|(message, ..)| *message);
        for (message, aside, text) in texts {
            let (mut start, mut fence) = (0, None);
            loop {
                let end = start + passage_length(&text[start..]);
                passages.push(Passage { message, aside, range: start..end, fence });
                if end == text.len() {
                    break;
                }
                fence = text[start..end].lines().fold(fence, fence_after);
                start = end;
            }
        }
        Self { transcript, has_branches, asides, passages }
    }

    /// Where to go on from a message: the next branch or the last, if they are shown; else itself.
    pub fn landing(&self, message: usize) -> Option<usize> {
        let is_branch = |it: &Passage| it.aside.is_some_and(|at| self.asides[at].is_in_branch);
        let places = self.passages.iter().filter(|it| is_branch(it)).map(|it| it.message);
        let place = places.clone().find(|&place| place >= message).or(places.max());
        match place.filter(|_| self.has_branches) {
            Some(place) => self.passages.iter().position(|it| it.message == place && is_branch(it)),
            None => self.passages.iter().position(|it| it.message >= message),
        }
    }

    pub fn message_at(&self, block: usize) -> Option<usize> {
        let last = self.transcript.messages.len().checked_sub(1)?;
        self.passages.get(block).map(|passage| passage.message.min(last))
    }

    /// The passages that hold a match.
    pub fn matching(&self, finder: &Finder) -> impl Iterator<Item = usize> {
        (0..self.passages.len()).filter(|&block| self.has_match(block, finder))
    }

    /// The passage of the query's best match, and the byte of it at which that starts.
    pub fn best(&self, query: &Arc<Query>) -> Option<(usize, usize)> {
        let mut all = self.passages.iter().enumerate();
        if let Some(spot) = query.best_spot(&self.transcript) {
            let (block, passage) = all.rfind(|(_, it)| {
                it.aside.is_none() && it.message == spot.text && it.range.start <= spot.byte
            })?;
            return Some((block, spot.byte - passage.range.start));
        }
        let mut own = all.filter(|(_, it)| it.aside.is_some()).map(|(block, _)| block);
        let finder = Finder::words(query);
        let block =
            own.clone().find(|&block| self.has_match(block, &finder)).or_else(|| own.next());
        Some((block?, 0))
    }

    fn has_match(&self, block: usize, finder: &Finder) -> bool {
        !finder.ranges(self.text(&self.passages[block])).is_empty()
    }

    pub(super) fn source(&self, passage: &Passage) -> Source<'_> {
        match passage.aside {
            Some(at) => Source::Aside(&self.asides[at]),
            None => Source::Said(&self.transcript.messages[passage.message]),
        }
    }

    pub(super) fn text(&self, passage: &Passage) -> &str {
        let (Source::Said(Message { text, .. }) | Source::Aside(Aside { text, .. })) =
            self.source(passage);
        &text[passage.range.clone()]
    }
}

fn passage_length(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(PASSAGE_BYTES)];
    let gap = most.rfind('\n').or_else(|| most.rfind(' '));
    gap.map_or(most.len(), |gap| gap + 1)
}

fn fence_after(open: Option<&'static str>, line: &str) -> Option<&'static str> {
    let fence = ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence));
    match open {
        None => fence,
        Some(_) => open.filter(|_| fence != open),
    }
}
