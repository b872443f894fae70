//! The session under the cursor, read from its store.

use std::sync::Arc;

use super::{App, Pane};
use crate::library::{Library, Query};
use crate::session::{Depth, Error, Key, Progress, Result, Session, Summary, Transcript, Work};
use crate::tui::jobs::Lane;
use crate::tui::layout::{Conversation, Finder, Motion, Pager, Passages};

pub struct Preview {
    key: Key,
    query: Arc<Query>,
    /// Absent for a row of the plan whose session is not in the library.
    pub session: Option<Arc<Session>>,
    /// Absent until the store has answered.
    pub content: Option<Result<Content>>,
    /// Whether the content is of the session as it now is.
    is_fresh: bool,
}

pub struct Content {
    pub summary: Summary,
    pub work: Work,
    /// What the session that it was forked or handed off from is called.
    pub parent: Option<String>,
    pub pager: Pager<Conversation>,
    opened_for: Arc<Query>,
}

impl Preview {
    pub(super) fn go(&mut self, motion: Motion) {
        if let Some(Ok(content)) = &mut self.content {
            content.pager.go(motion);
        }
    }

    /// The transcript, if it is fresh and was read as deeply as `query` needs.
    fn transcript_for(&self, query: &Query) -> Option<Arc<Transcript>> {
        let content = self.content.as_ref()?.as_ref().ok().filter(|_| self.is_fresh)?;
        let transcript = &content.pager.document().passages.transcript;
        // Which part of a very long session is shown depends on the query.
        let is_whole = transcript.earlier_messages == 0 && transcript.warnings.is_empty();
        (content.opened_for.is_deep() == query.is_deep() && is_whole)
            .then(|| Arc::clone(transcript))
    }
}

/// `known` saves reading the store again, and then there is no summary.
pub(super) fn read_passages(
    library: &Library,
    session: &Session,
    query: &Query,
    known: Option<Arc<Transcript>>,
    progress: &Progress,
) -> Result<(Arc<Passages>, Option<Summary>)> {
    let (transcript, summary) = match known {
        Some(known) => (known, None),
        None if query.is_deep() => {
            let transcript = library.transcript(session, Depth::Everything)?;
            let summary = Summary::of(&transcript);
            (Arc::new(transcript), Some(summary))
        }
        None => {
            let (transcript, summary) = library.transcript_to_show(session, query, progress)?;
            (Arc::new(transcript), Some(summary))
        }
    };
    Ok((Arc::new(Passages::of(transcript, query)), summary))
}

impl App {
    /// The session that a key acts on when nothing is marked.
    pub(super) fn current(&self) -> Option<Arc<Session>> {
        match self.focus {
            Pane::Plan => self.plan.current()?.session.clone(),
            Pane::List | Pane::Preview => self.list.current().cloned(),
        }
    }

    pub(super) fn previewed_transcript(&self, key: &Key) -> Option<Arc<Transcript>> {
        self.preview
            .as_ref()
            .filter(|preview| preview.key == *key)?
            .transcript_for(&self.list.query)
    }

    pub(super) fn load_preview(&mut self) {
        let listed = self.current();
        let key = match self.focus {
            Pane::Plan => self.plan.current().map(|row| &row.change.key),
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
        let (session, known) = (preview.session.clone(), preview.transcript_for(&query));
        let shown = preview.content.as_ref().and_then(|content| content.as_ref().ok());
        let keeps_place = shown.is_some_and(|content| Arc::ptr_eq(&content.opened_for, &query));
        let work = move |library: &Library, progress: &_| {
            let session = session.ok_or_else(|| Error::not_found("it is not in the library"))?;
            let (passages, summary) = read_passages(library, &session, &query, known, progress)?;
            let best = if keeps_place { None } else { passages.best(&query) };
            let (work, parent) = (passages.transcript.work(), library.parent_label(&session));
            Ok(Read { passages, summary, work, parent, best })
        };
        self.jobs.run(Lane::Preview, work, Self::show_preview);
    }

    fn show_preview(&mut self, read: Result<Read>) {
        let Some(preview) = &mut self.preview else { return };
        let old = preview.content.take().and_then(Result::ok);
        preview.is_fresh = true;
        preview.content = Some(read.map(|Read { passages, summary, work, parent, best }| {
            let summary =
                summary.or_else(|| Some(old.as_ref()?.summary.clone())).unwrap_or_default();
            let pager = match old.filter(|old| Arc::ptr_eq(&old.opened_for, &preview.query)) {
                // A session that grows does not lose the reader's place.
                Some(Content { mut pager, .. }) => {
                    pager.show_passages(passages);
                    pager
                }
                None => {
                    let (finder, theme) = (Finder::words(&preview.query), self.theme);
                    let folder = preview.session.as_ref().and_then(|it| it.cwd.clone());
                    Pager::new(Conversation::compact(passages, finder, folder, theme)).at(best)
                }
            };
            Content { summary, work, parent, pager, opened_for: Arc::clone(&preview.query) }
        }));
    }
}

struct Read {
    passages: Arc<Passages>,
    summary: Option<Summary>,
    work: Work,
    parent: Option<String>,
    best: Option<(usize, usize)>,
}
