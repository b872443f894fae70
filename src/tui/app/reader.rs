//! A whole transcript, full screen, with find.

use std::sync::Arc;

use super::preview::read_passages;
use super::{App, Screen, Tone};
use crate::library::{Library, Query};
use crate::session::{Error, Progress, Session, text};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::{Conversation, Direction, Finder, Manner, Motion, Pager, Passages};

pub struct Reader {
    pub session: Arc<Session>,
    /// Absent until the store has answered.
    pub pager: Option<Pager<Conversation>>,
    /// What is being looked for, and the passages that hold it.
    pub sought: Option<(String, Vec<usize>)>,
    query: Arc<Query>,
    /// The library has changed since the transcript was read.
    is_outdated: bool,
}

impl App {
    /// Opens at the match of the list's search, whose words are then the ones to find.
    pub(super) fn read(&mut self) {
        let Some(session) = self.current().filter(|_| !self.read_comparison()) else { return };
        let known = self.previewed_transcript(&session.key);
        let (query, typed) = (Arc::clone(&self.list.query), self.list.text.clone());
        let reader = Reader {
            session: Arc::clone(&session),
            pager: None,
            sought: None,
            query: Arc::clone(&query),
            is_outdated: false,
        };
        self.jobs.cancel(Lane::Follow);
        self.screens.push(Screen::Reader(reader));
        let work = move |library: &Library, progress: &_| {
            let (passages, _) = read_passages(library, &session, &query, known, progress)?;
            let finder = Finder::words(&query);
            let blocks: Vec<usize> = passages.matching(&finder).collect();
            Ok((passages.best(&query), passages, finder, blocks))
        };
        self.jobs.run(Lane::Reader, work, move |app, answer| {
            let theme = app.theme;
            let Some((best, passages, finder, blocks)) = app.checked(answer) else {
                return app.screens.retain(|screen| !matches!(screen, Screen::Reader(_)));
            };
            if let Some(reader) = app.reader() {
                let conversation = Conversation { passages, finder, manner: Manner::Full, theme };
                reader.pager = Some(Pager::new(conversation).at(best));
                reader.sought = (!blocks.is_empty()).then_some((typed, blocks));
            }
        });
    }

    pub(super) fn outdate_reader(&mut self) {
        if let Some(reader) = self.reader() {
            reader.is_outdated = true;
        }
    }

    /// Takes up what has been said since, keeping the place; at the end, it stays at the end.
    pub(super) fn follow_reader(&mut self) {
        let is_busy = self.jobs.is_pending(Lane::Reader) || self.jobs.is_pending(Lane::Follow);
        let Some(reader) = self.reader().filter(|it| it.is_outdated && !is_busy) else { return };
        let Some(pager) = &reader.pager else { return };
        let (shown, query) = (Arc::clone(&reader.session), Arc::clone(&reader.query));
        let finder = pager.document().finder.clone();
        let has_branches = pager.document().passages.has_branches;
        reader.is_outdated = false;
        let work = move |library: &Library, progress: &_| {
            let Some(session) = library.session(&shown.key)? else {
                return Err(Error::not_found("This session is no longer in the library"));
            };
            let read = || read_passages(library, &session, &query, None, progress).map(|it| it.0);
            let passages = (session.stamp != shown.stamp).then(read).transpose()?;
            let passages = passages.map(|it| match has_branches {
                true => Arc::new(Passages::new(Arc::clone(&it.transcript), &query, true)),
                false => it,
            });
            let grown = passages.map(|it| (it.matching(&finder).collect::<Vec<_>>(), it.clone()));
            Ok((session, grown))
        };
        self.jobs.run(Lane::Follow, work, |app, answer| {
            let Some((now, grown)) = app.checked(answer) else { return };
            let Some(Reader { session, pager: Some(pager), sought, .. }) = app.reader() else {
                return;
            };
            *session = now;
            let Some((blocks, passages)) = grown else { return };
            let was_at_end = pager.is_at_end();
            pager.edit(|conversation| conversation.passages = passages);
            if was_at_end {
                pager.go(Motion::Bottom);
            }
            if let Some((_, found)) = sought {
                *found = blocks;
            }
        });
    }

    pub(super) fn find(&mut self, typed: &str) {
        self.cancel_following();
        let Some(pager) = self.reader_pager() else { return };
        let (passages, typed) = (Arc::clone(&pager.document().passages), typed.to_owned());
        let work = move |_: &Library, progress: &Progress| {
            let finder = Finder::text(&typed);
            let blocks = passages.matching(&finder).take_while(|_| !progress.is_cancelled());
            (blocks.collect::<Vec<_>>(), finder.clone(), typed)
        };
        self.jobs.run(Lane::Reader, work, |app, (blocks, finder, typed)| {
            if let Some(Reader { pager: Some(pager), sought, .. }) = app.reader() {
                pager.edit(|conversation| conversation.finder = finder);
                pager.seek(&blocks, Direction::Forward);
                *sought = (!typed.is_empty()).then_some((typed, blocks));
            }
        });
    }

    pub(super) fn seek(&mut self, direction: Direction) {
        let key = self.keymap.label(Command::Find);
        let Some(Reader { pager: Some(pager), sought, .. }) = self.reader() else { return };
        let complaint = match sought {
            Some((_, blocks)) if !blocks.is_empty() => return pager.seek(blocks, direction),
            Some((typed, _)) => format!("{} is not in this transcript", text::quoted(typed)),
            None => format!("Press {key} to say what to find"),
        };
        self.say(Tone::Warning, complaint);
    }

    pub(super) fn toggle_markdown(&mut self) {
        if let Some(pager) = self.reader_pager() {
            pager.edit(|it| {
                it.manner =
                    if it.manner == Manner::Full { Manner::AsWritten } else { Manner::Full };
            });
        }
    }

    pub(super) fn toggle_branches(&mut self) {
        let Some(Reader { pager: Some(pager), query, .. }) = self.reader() else { return };
        let (shown, query) = (pager.document().clone(), Arc::clone(query));
        let message = shown.passages.message_at(pager.block()).unwrap_or_default();
        if shown.passages.transcript.branches.is_empty() {
            return self.say(Tone::Warning, "This session has no branches");
        }
        self.cancel_following();
        let work = move |_: &Library, _: &Progress| {
            let Passages { transcript, has_branches, .. } = &*shown.passages;
            let passages = Arc::new(Passages::new(Arc::clone(transcript), &query, !has_branches));
            let blocks: Vec<usize> = passages.matching(&shown.finder).collect();
            (passages.landing(message), Conversation { passages, ..shown }, blocks)
        };
        self.jobs.run(Lane::Reader, work, |app, (landing, conversation, blocks)| {
            if let Some(reader) = app.reader() {
                reader.pager = Some(Pager::new(conversation).at(landing.map(|block| (block, 0))));
                if let Some((_, found)) = &mut reader.sought {
                    *found = blocks;
                }
            }
        });
    }

    /// Its answer would be about the passages or the sought text that are being replaced.
    fn cancel_following(&mut self) {
        if self.jobs.is_pending(Lane::Follow) {
            self.jobs.cancel(Lane::Follow);
            self.outdate_reader();
        }
    }

    fn reader(&mut self) -> Option<&mut Reader> {
        self.screens.iter_mut().find_map(|screen| match screen {
            Screen::Reader(reader) => Some(reader),
            _ => None,
        })
    }

    fn reader_pager(&mut self) -> Option<&mut Pager<Conversation>> {
        self.reader()?.pager.as_mut()
    }
}
