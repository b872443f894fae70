//! Reads the transcript, then its tools' output, and reads it again as it grows.

use std::sync::Arc;

use super::{Needle, Reader, Sought};
use crate::library::Library;
use crate::session::{Depth, Error, Result, Session, SessionId, Transcript, format};
use crate::tui::app::preview::read_passages;
use crate::tui::app::{App, Screen, Tone};
use crate::tui::jobs::Lane;
use crate::tui::layout::{Conversation, Finder, Pager, Passages};

/// The tools' output is read whole, each time. Of a session with more records than the first of
/// these it is read only when it is asked for, and with more than the second, never.
const OUTPUT_UNASKED_BYTES: u64 = 16 << 20;
const OUTPUT_MOST_BYTES: u64 = 256 << 20;

impl Reader {
    fn bytes(&self) -> u64 {
        let held = self.pager.as_ref().map(|it| &it.document().passages.transcript);
        let is_whole = held.is_some_and(|it| it.earlier_messages == 0 && it.warnings.is_empty());
        let known = self.session.measure.as_ref().map(|measure| measure.bytes);
        known
            .max(held.filter(|_| is_whole || known.is_some()).map(|it| it.bytes))
            .unwrap_or(u64::MAX)
    }
}

impl App {
    /// Opens at the match of the list's search, whose words are then the ones to find.
    pub(in crate::tui::app) fn read(&mut self) {
        let Some(session) = self.current().filter(|_| !self.read_comparison()) else { return };
        self.read_session(session);
    }

    pub(in crate::tui::app) fn read_session(&mut self, session: Arc<Session>) {
        let known = self.previewed_transcript(&session.key);
        let (query, typed) = (Arc::clone(&self.list.query), self.list.text.clone());
        let depth = if query.is_deep() { Depth::Everything } else { Depth::Said };
        let reader = Reader::new(Arc::clone(&session), Arc::clone(&query), depth);
        self.jobs.cancel(Lane::Follow);
        self.screens.push(Screen::Reader(Box::new(reader)));
        let theme = self.theme;
        let work = move |library: &Library, progress: &_| {
            let (passages, _) = read_passages(library, &session, &query, known, progress)?;
            let (best, finder) = (passages.best(&query), Finder::words(&query));
            let shown =
                Conversation::compact(passages, finder, session.cwd.clone(), theme).in_full();
            Ok((best, shown.matching().collect::<Vec<_>>(), shown))
        };
        self.run_for_reader(Lane::Reader, work, move |app, answer| {
            let Some((best, blocks, conversation)) = app.checked(answer) else {
                return app.screens.retain(|screen| !matches!(screen, Screen::Reader(_)));
            };
            let Some(reader) = app.reader() else { return };
            let has_calls = !conversation.passages.transcript.tool_calls.is_empty();
            reader.pager = Some(Pager::new(conversation).at(best));
            let needle = Needle::Text(typed);
            reader.sought = (!blocks.is_empty()).then_some(Sought { needle, blocks });
            if has_calls && reader.bytes() <= OUTPUT_UNASKED_BYTES {
                reader.wanted_depth = Depth::Everything;
            }
        });
    }

    pub(super) fn ask_for_output(&mut self) {
        let Some(reader) = self.reader().filter(|it| it.depth == Depth::Said) else { return };
        if reader.bytes() <= OUTPUT_MOST_BYTES {
            reader.wanted_depth = Depth::Everything;
        } else {
            let most = format::size(OUTPUT_MOST_BYTES);
            let advice = "`librarian show --tools` prints it";
            self.say(
                Tone::Warning,
                format!("Beyond {most}, the tools' output is not read; {advice}"),
            );
        }
    }

    pub(super) fn enter_sub_agent(&mut self, at: usize) {
        self.cancel_following();
        let Some(outer) = self.reader() else { return };
        let Some(shown) = outer.pager.as_ref().map(|pager| pager.document().clone()) else {
            return;
        };
        let query = Arc::clone(&outer.query);
        let mut reader = Reader::new(Arc::clone(&outer.session), Arc::clone(&query), outer.depth);
        let id = shown.passages.transcript.sub_agents[at].id.clone();
        reader.within = [outer.within.clone(), vec![id]].concat();
        self.screens.push(Screen::Reader(Box::new(reader)));
        let work = move |_: &Library, _: &_| {
            let transcript = shown.passages.transcript.sub_agents[at].transcript.clone();
            let passages = Arc::new(Passages::of(Arc::new(transcript), &query));
            Conversation::compact(passages, shown.finder, shown.folder, shown.theme).in_full()
        };
        self.run_for_reader(Lane::Reader, work, |app, conversation| {
            if let Some(reader) = app.reader() {
                reader.pager = Some(Pager::new(conversation));
            }
        });
    }

    pub(in crate::tui::app) fn outdate_reader(&mut self) {
        self.readers().for_each(|reader| reader.is_outdated = true);
    }

    /// Takes up what has been said since, keeping the place; at the end, it stays at the end.
    pub(in crate::tui::app) fn follow_reader(&mut self) {
        let is_busy = self.jobs.is_pending(Lane::Reader) || self.jobs.is_pending(Lane::Follow);
        let reader = self.reader().filter(|it| !is_busy && (it.is_outdated || it.awaits_output()));
        let Some(reader) = reader else { return };
        let Some(pager) = &reader.pager else { return };
        let (shown, query) = (Arc::clone(&reader.session), Arc::clone(&reader.query));
        let (within, depth) = (reader.within.clone(), reader.wanted_depth);
        let (has_branches, is_deeper) =
            (pager.document().passages.has_branches, reader.awaits_output());
        reader.is_outdated = false;
        let work = move |library: &Library, progress: &_| {
            let Some(session) = library.session(&shown.key)? else {
                return Err(Error::not_found("This session is no longer in the library"));
            };
            let transcript = match depth {
                _ if session.stamp == shown.stamp && !is_deeper => return Ok((session, None)),
                Depth::Said => library.transcript_to_show(&session, &query, progress)?.0,
                Depth::Everything => sub_agent(library.transcript(&session, depth)?, &within)?,
            };
            Ok((session, Some(Passages::new(Arc::new(transcript), &query, has_branches))))
        };
        self.run_for_reader(Lane::Follow, work, move |app, answer| {
            let answer = app.checked(answer);
            let Some(reader) = app.reader() else { return };
            match answer {
                Some((session, passages)) => reader.take_up(session, passages, depth),
                None => return reader.wanted_depth = reader.depth,
            }
            app.find_again();
        });
    }

    /// Its answer would be about the passages that are being replaced.
    pub(super) fn cancel_following(&mut self) {
        if self.jobs.is_pending(Lane::Follow) {
            self.jobs.cancel(Lane::Follow);
            self.outdate_reader();
        }
    }
}

impl Reader {
    fn take_up(&mut self, session: Arc<Session>, passages: Option<Passages>, depth: Depth) {
        let has_grown = std::mem::replace(&mut self.session, session).stamp != self.session.stamp;
        let Some((pager, passages)) = self.pager.as_mut().zip(passages) else { return };
        let (was_at_end, is_deeper) = (pager.is_at_end(), self.depth != depth);
        pager.show_passages(Arc::new(passages));
        self.depth = depth;
        let (conversation, block) = (pager.document(), pager.block());
        let is_chosen = conversation.passages.messages_through(block).is_some();
        if was_at_end && has_grown {
            pager.go_to_last();
        } else if is_deeper && is_chosen && conversation.is_open(block) && !pager.is_on_match() {
            pager.show(pager.document().passages.item(block));
        }
    }
}

fn sub_agent(whole: Transcript, within: &[SessionId]) -> Result<Transcript> {
    within.iter().try_fold(whole, |outer, id| {
        let found = outer.sub_agents.into_iter().find(|it| it.id == *id);
        found.map(|it| it.transcript).ok_or_else(|| Error::not_found("This sub-agent has gone"))
    })
}
