//! Reads a session from its agent's store, or else from its copy in the vault.

use std::cell::RefCell;

use super::Vault;
use super::lineages::hashes_of;
use super::listing::{Unlisted, plain_id};
use super::unpacking::UnpackedCopy;
use crate::session::{Depth, Key, Lineage, Result, Session, SessionId, StoreId, Transcript};
use crate::store::capture::Capture;
use crate::store::{Cursor, ReadOn, Reader, Refusal};

pub struct VaultReader<'a> {
    vault: &'a Vault,
    store: &'a StoreId,
    /// Absent if the agent's store is.
    agent: Option<Box<dyn Reader + 'a>>,
    unlisted: Option<Unlisted>,
    /// The last that was read, as a long one is read in parts.
    unpacked: Option<(Lineage, UnpackedCopy)>,
}

impl<'a> VaultReader<'a> {
    pub fn new(vault: &'a Vault, store: &'a StoreId, agent: Option<Box<dyn Reader + 'a>>) -> Self {
        Self { vault, store, agent, unlisted: None, unpacked: None }
    }

    /// The row with this id, of those that the vault adds to the store's.
    fn vaulted(&mut self, id: &SessionId) -> Result<Option<Session>> {
        if self.vault.fingerprint().ok().flatten().is_none() {
            return Ok(None);
        }
        let vault = self.vault.open()?;
        let unlisted = match &mut self.unlisted {
            Some(unlisted) => unlisted,
            None => self.unlisted.insert(vault.unlisted()?),
        };
        let key = |id: &SessionId| Key { store: self.store.clone(), id: id.clone() };
        let mut rows = vault.listed_for(&key(id), None, unlisted)?;
        if let Some(plain) = plain_id(id).filter(|_| rows.is_empty()) {
            let present = self.agent.as_mut().map(|agent| agent.session_in_reach(&plain));
            let (present, agent) = (present.transpose()?.flatten(), RefCell::new(&mut self.agent));
            let read = || {
                let mut agent = agent.borrow_mut();
                let (agent, session) = agent.as_mut().zip(present.as_ref()).ok_or(Refusal::Gone)?;
                Ok(hashes_of(&agent.transcript(session, Depth::Everything)?))
            };
            let present = present.as_ref().map(|session| (session, &read as _));
            rows = vault.listed_for(&key(&plain), present, unlisted)?;
        }
        Ok(rows.into_iter().find(|row| row.key.id == *id))
    }

    /// Gives `read` the reader that has the session, and the session as that reader lists it.
    fn with<T>(
        &mut self,
        session: &Session,
        read: impl FnOnce(&mut dyn Reader, &Session) -> Result<T>,
    ) -> Result<T> {
        let Some(vaulted) = &session.vaulted else {
            return read(&mut **self.agent.as_mut().ok_or(Refusal::Gone)?, session);
        };
        let copy = match self.unpacked.take().filter(|(lineage, _)| *lineage == vaulted.lineage) {
            Some((_, copy)) => copy,
            None => {
                let vault = self.vault.open()?;
                vault.unpack(&vault.head_named(&session.vault_key(), &vaulted.lineage)?)?
            }
        };
        let (_, copy) = self.unpacked.insert((vaulted.lineage.clone(), copy));
        read(&mut *copy.unpacked.store.reader()?, &copy.unpacked.session)
    }
}

#[deny(clippy::missing_trait_methods)]
impl Reader for VaultReader<'_> {
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let known = known.filter(|known| known.vaulted.is_none());
        let found = self.agent.as_mut().map(|agent| agent.session(id, known)).transpose()?;
        found.flatten().map_or_else(|| self.vaulted(id), |found| Ok(Some(found)))
    }

    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        let found = self.agent.as_mut().map(|agent| agent.session_in_reach(id)).transpose()?;
        found.flatten().map_or_else(|| self.vaulted(id), |found| Ok(Some(found)))
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        self.with(session, |reader, session| reader.transcript(session, depth))
    }

    fn read_on(&mut self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        self.with(session, |reader, session| reader.read_on(session, cursor))
    }

    /// The files of a vaulted session are there only until another is read.
    fn capture(&mut self, session: &Session) -> Result<Capture> {
        self.with(session, |reader, session| reader.capture(session))
    }

    fn taken_with(&mut self, session: &Session) -> Result<Vec<Session>> {
        match session.vaulted {
            Some(_) => Ok(Vec::new()),
            None => self.with(session, |reader, session| reader.taken_with(session)),
        }
    }

    fn transcript_taken(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        match session.vaulted {
            Some(_) => self.transcript(session, depth),
            None => self.with(session, |reader, session| reader.transcript_taken(session, depth)),
        }
    }
}
