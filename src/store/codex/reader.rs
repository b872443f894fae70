//! Reads single sessions and their transcripts.

use std::path::Path;

use super::listing::Family;
use super::open_home::OpenHome;
use super::{capture, parts, transcript};
use crate::session::{Depth, ErrorKind, Result, Session, SessionId, Transcript};
use crate::store::capture::Capture;
use crate::store::{Cursor, ReadOn, Reader};

impl Reader for OpenHome<'_> {
    fn session(&mut self, id: &SessionId, _known: Option<&Session>) -> Result<Option<Session>> {
        match self.session_in_reach(id)? {
            None => self.require_all_folders().map(|()| None),
            found => Ok(found),
        }
    }

    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        let Some(family) = self.family(id)? else { return Ok(None) };
        Ok(family.session(self.store, self.row(id)?.as_ref(), self.index()?))
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        self.read(session, |home, family| transcript::read(home, family, depth))
    }

    fn capture(&mut self, session: &Session) -> Result<Capture> {
        capture::capture(self, session)
    }

    fn read_on(&mut self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        self.read(session, |home, family| parts::read(home, family, cursor))
    }
}

impl OpenHome<'_> {
    fn read<T>(&self, session: &Session, read: impl Fn(&Path, &Family) -> Result<T>) -> Result<T> {
        let read = |family: &Family| read(&self.store.home, family);
        match Family::of(session).as_ref().map(read) {
            Some(Err(error)) if error.kind == ErrorKind::NotFound => {
                // Codex has archived or compressed a file since it was listed.
                read(&self.family(&session.id)?.ok_or(error)?)
            }
            Some(read) => read,
            None => read(&self.family(&session.id)?.unwrap_or_default()),
        }
    }
}
