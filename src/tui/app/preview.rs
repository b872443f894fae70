//! The session under the cursor, read from its store.

use std::sync::Arc;

use super::{App, Pane};
use crate::library::{Library, Query};
use crate::session::{Depth, Error, Key, Result, Session, Summary};
use crate::tui::jobs::Lane;
use crate::tui::layout::{Conversation, Finder, Manner, Motion, Pager, Passages};

pub struct Preview {
    key: Key,
    query: Arc<Query>,
    /// Absent for a row of the plan until the library has been asked.
    pub session: Option<Arc<Session>>,
    /// Absent until the store has answered.
    pub content: Option<Result<Content>>,
    /// Whether the content is of the session as it now is.
    is_fresh: bool,
}

pub struct Content {
    pub summary: Summary,
    pub pager: Pager<Conversation>,
    opened_for: Arc<Query>,
}

impl Preview {
    pub(super) fn go(&mut self, motion: Motion) {
        if let Some(Ok(content)) = &mut self.content {
            content.pager.go(motion);
        }
    }

    fn passages(&self) -> Option<Arc<Passages>> {
        let content = self.content.as_ref()?.as_ref().ok().filter(|_| self.is_fresh)?;
        Some(Arc::clone(&content.pager.document().passages))
    }
}

/// `known` saves reading the store again.
pub(super) fn read_passages(
    library: &Library,
    session: &Session,
    known: Option<Arc<Passages>>,
) -> Result<Arc<Passages>> {
    let read = || Ok(Arc::new(Passages::of(library.transcript(session, Depth::Said)?)));
    known.map_or_else(read, Ok)
}

impl App {
    /// The session that a key acts on when nothing is marked.
    pub(super) fn current(&self) -> Option<Arc<Session>> {
        match self.focus {
            Pane::Plan => self.preview.as_ref()?.session.clone(),
            Pane::List | Pane::Preview => self.list.current().cloned(),
        }
    }

    pub(super) fn previewed_passages(&self, key: &Key) -> Option<Arc<Passages>> {
        self.preview.as_ref().filter(|preview| preview.key == *key)?.passages()
    }

    pub(super) fn load_preview(&mut self) {
        let listed = self.list.current().filter(|_| self.focus != Pane::Plan).cloned();
        let key = match self.focus {
            Pane::Plan => self.plan.current().map(|change| &change.key),
            Pane::List if self.areas.preview.is_empty() => None,
            Pane::List | Pane::Preview => listed.as_ref().map(|session| &session.key),
        };
        let Some(key) = key.cloned() else {
            self.jobs.cancel(Lane::Preview);
            self.preview = None;
            return;
        };
        let query = Arc::clone(&self.list.query);
        let preview = match &mut self.preview {
            Some(preview) if preview.key == key => {
                let stamp = |session: &Option<Arc<Session>>| session.as_ref().map(|s| s.stamp);
                let has_grown = listed.is_some() && stamp(&listed) != stamp(&preview.session);
                preview.session = listed.or(preview.session.take());
                if !has_grown && Arc::ptr_eq(&preview.query, &query) {
                    return;
                }
                preview.query = Arc::clone(&query);
                preview.is_fresh &= !has_grown;
                preview
            }
            other => other.insert(Preview {
                key: key.clone(),
                query: Arc::clone(&query),
                session: listed,
                content: None,
                is_fresh: false,
            }),
        };
        let (session, known) = (preview.session.clone(), preview.passages());
        let work = move |library: &Library, _: &_| {
            let session = session.map_or_else(|| library.session(&key), |known| Ok(Some(known)))?;
            let session = session.ok_or_else(|| Error::not_found("it is not in the library"))?;
            let read = read_passages(library, &session, known).map(|passages| Read {
                summary: Summary::of(&passages.transcript),
                best: passages.best(&query),
                passages,
            });
            Ok((session, read))
        };
        self.jobs.run(Lane::Preview, work, Self::show_preview);
    }

    fn show_preview(&mut self, answer: Result<(Arc<Session>, Result<Read>)>) {
        let Some(preview) = &mut self.preview else { return };
        let read = answer.and_then(|(session, read)| {
            preview.session.get_or_insert(session);
            read
        });
        let old = preview.content.take().and_then(Result::ok);
        preview.is_fresh = true;
        preview.content = Some(read.map(|Read { passages, summary, best }| {
            let pager = match old.filter(|old| Arc::ptr_eq(&old.opened_for, &preview.query)) {
                // A session that grows does not lose the reader's place.
                Some(Content { mut pager, .. }) => {
                    pager.edit(|conversation| conversation.passages = passages);
                    pager
                }
                None => {
                    let (finder, theme) = (Finder::words(&preview.query), self.theme);
                    Pager::new(Conversation { passages, finder, manner: Manner::Compact, theme })
                        .at(best)
                }
            };
            Content { summary, pager, opened_for: Arc::clone(&preview.query) }
        }));
    }
}

struct Read {
    passages: Arc<Passages>,
    summary: Summary,
    best: Option<usize>,
}
