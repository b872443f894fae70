//! Reads single sessions as they now are.

use std::path::PathBuf;

use super::layout::Files;
use super::listing::{self, Log, Survey};
use super::{Logs, file_of, tree};
use crate::session::{Depth, Result, Session, SessionId, Transcript};
use crate::store::capture::Capture;
use crate::store::files::{Capturer, Purpose, SharedIds};
use crate::store::{Cursor, ReadOn, Reader};

pub struct Visit<'a> {
    store: &'a Logs,
    /// Made only for a session that is not where it was last listed.
    survey: Option<Survey>,
    capturer: Capturer<'a, Files<'a>>,
}

impl<'a> Visit<'a> {
    pub fn new(store: &'a Logs) -> Self {
        Self { store, survey: None, capturer: Capturer::new(&store.root.path, Files(store)) }
    }

    /// The logs with this id that the survey saw, or `None` if one of them has since gone.
    fn surveyed(&mut self, id: &SessionId) -> Result<Option<Vec<Log>>> {
        let (store, is_fresh) = (self.store, self.survey.is_none());
        let survey = self.survey.take().map_or_else(|| listing::survey(store), Ok)?;
        let may_be_its = |path: &&PathBuf| store.format.id_in(path).is_none_or(|it| it == *id);
        let mut logs = Vec::new();
        for path in survey.paths.iter().filter(may_be_its) {
            match Log::at(store, path)? {
                Some(log) if log.id(store).is_none() => logs.extend(log.read(store, None)?),
                Some(log) => logs.push(log),
                None if is_fresh => {}
                None => return Ok(None),
            }
        }
        self.survey = Some(survey);
        logs.retain(|log| log.id(store).as_ref() == Some(id));
        Ok(Some(logs))
    }

    fn find(&mut self, key: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let (store, listed) = (self.store, known.map(listing::logs_of).unwrap_or_default());
        let shared = SharedIds::load(&store.root, Purpose::Visit)?;
        let id = shared.id_of(key);
        let still_there = listed.iter().map(|log| Log::at(store, &log.path));
        let mut logs = still_there.collect::<Result<Option<Vec<_>>>>()?;
        logs.take_if(|logs| logs.is_empty() || shared.has(&id));
        let logs = loop {
            match logs {
                Some(logs) => break logs,
                None => logs = self.surveyed(&id)?,
            }
        };
        let sessions = listing::sessions_in(store, &shared, &id, logs, known.as_slice())?;
        Ok(sessions.into_iter().find(|session| session.key.id == *key))
    }
}

impl Reader for Visit<'_> {
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let found = self.find(id, known)?;
        match self.survey.iter().flat_map(|survey| &survey.unreadable).next() {
            Some((_, error)) if found.is_none() => Err(error.clone()),
            _ => Ok(found),
        }
    }

    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        self.find(id, None)
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        tree::of_session(self.store, &file_of(session), &session.id, depth)
    }

    fn read_on(&mut self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        let (Logs { root, format }, log) = (self.store, file_of(session));
        let mut read = tree::part(&**format, &root.path.join(&log), cursor)?;
        if let ReadOn::Part(part) = &mut read
            && part.next.is_none()
        {
            let subs = format.sub_agents(root, &log, &session.id);
            part.transcript.bytes += subs.iter().map(|sub| sub.state.bytes).sum::<u64>();
        }
        Ok(read)
    }

    fn capture(&mut self, session: &Session) -> Result<Capture> {
        self.capturer.capture(session)
    }
}
