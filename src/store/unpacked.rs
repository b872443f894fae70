//! A capture that has been laid out in a folder of ours, opened as a store of its agent.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{AGENTS, Agent, Applied, Record, Refusal, Request, Saved, Store, rewriting};
use crate::session::{
    Action, Change, Environment, Error, Home, Result, Session, SessionId, Settings, StoreId,
};

pub struct Unpacked {
    pub store: Arc<dyn Store>,
    /// As that store lists it.
    pub session: Session,
    /// Another machine made it, so the session may have gone on both there and here.
    pub is_foreign: bool,
    agent: &'static Agent,
    /// What its store was opened with. It leads to nothing of the user's.
    pub(super) sealed: Environment,
    pub(super) home: Home,
    /// That of the stores into which it may be restored.
    pub(super) environment: Environment,
}

/// An agent's part in this.
pub struct Unpacking {
    /// The store in a folder of ours, whatever settings a copy may have brought along.
    pub open: fn(&Environment, &Home) -> Result<Arc<dyn Store>>,
    pub own_store: fn(&Environment, &StoreId) -> Option<Arc<dyn Store>>,
    pub as_deleted: fn(&Unpacked, &dyn Store, &Path) -> Result<Record>,
    pub establish: fn(&Unpacked, &dyn Store) -> Result<()>,
    /// For an agent of whose sessions pins used to keep a delete's record.
    pub lay_out_deleted: Option<LayOut>,
}

type LayOut = fn(&Environment, &dyn Store, &Saved, &Session, &Path) -> Result<()>;

fn agent_named(name: &str) -> Result<&'static Agent> {
    AGENTS.iter().find(|agent| agent.name == name).ok_or_else(|| {
        Error::refused(format!("it is a session of {name}, which this release does not know"))
            .hint("upgrade librarian")
    })
}

impl Unpacked {
    /// `id` is the one in the session's key when it was captured. Nothing outside `folder` is
    /// written, now or by any change to this store.
    pub fn open(
        environment: &Environment,
        agent: &str,
        folder: &Path,
        id: &SessionId,
    ) -> Result<Self> {
        let (agent, ours) = (agent_named(agent)?, folder.join(".librarian"));
        let sealed = Environment {
            home: ours.clone(),
            cwd: ours.clone(),
            cache: ours.clone(),
            data: ours.clone(),
            config: ours,
            settings: Settings::default(),
            known_stores: Vec::new(),
            vars: HashMap::new(),
            frozen: environment.frozen,
            is_demo: environment.is_demo,
        };
        // No sweep is expected in a read-only home, so no settings of one are looked for.
        let (name, path) = ("vault".into(), folder.into());
        let home = Home { agent: agent.name.into(), name, path, read_only: true };
        let store = (agent.unpacking.open)(&sealed, &home)?;
        let mut reader = store.reader()?;
        let session = match (reader.session(id, None)?, id.as_str().rsplit_once('@')) {
            // The session that it shared its id with is not here.
            (None, Some((plain, _))) => reader.session(&plain.into(), None)?,
            (found, _) => found,
        };
        drop(reader);
        let session = session.ok_or_else(|| {
            Error::failed(format!("its copy does not hold the session {id}"))
                .hint("check the vault with `librarian vault verify`")
        })?;
        let session = Session { expires_at: None, ..session };
        let environment = environment.clone();
        Ok(Self { store, session, is_foreign: false, agent, sealed, home, environment })
    }

    /// Lays out in `folder` the session that a delete from `store` saved. It was `listed` so.
    pub fn from_deleted(
        environment: &Environment,
        store: &dyn Store,
        saved: &Saved,
        listed: &Session,
        folder: &Path,
    ) -> Result<Self> {
        let agent = agent_named(store.id().agent())?;
        let lay_out = agent.unpacking.lay_out_deleted.ok_or_else(|| {
            Error::refused(format!("no safety copy is kept of a session of {}", agent.title))
        })?;
        lay_out(environment, store, saved, listed, folder)?;
        Self::open(environment, agent.name, folder, &listed.key.id)
    }

    /// Has the session belong to the folder `cwd`, which need not exist.
    pub fn move_to(&mut self, cwd: &Path) -> Result<()> {
        let from = self.session.cwd.clone().ok_or_else(|| {
            Error::refused("its folder was not recorded").hint("restore it, and then move it")
        })?;
        if from == cwd {
            return Ok(());
        }
        let change = Change::new(&self.session, Action::Move { from, to: cwd.into() });
        let request = Request { change: &change, session: Some(&self.session), reverts: None };
        let (mut writer, folder) = (self.store.writer()?, self.sealed.data.join("move"));
        let saved = Saved { record: writer.prepare(&request, &folder)?, folder };
        self.require_inside(&saved)?;
        let Applied { errors, failure } = writer.apply(std::slice::from_ref(&saved));
        failure.or(errors.into_values().next()).map_or(Ok(()), Err)?;
        drop(writer);
        let moved = self.store.reader()?.session(&self.session.key.id, None)?;
        self.session = Session { expires_at: None, ..moved.ok_or(Refusal::Gone)? };
        Ok(())
    }

    /// A copy from another machine may hold links to anywhere.
    fn require_inside(&self, rewrite: &Saved) -> Result<()> {
        let real = |path: &Path| {
            path.ancestors().find(|it| it.symlink_metadata().is_ok())?.canonicalize().ok()
        };
        let (places, own) = (rewriting::places_of(&*self.store, rewrite)?, real(&self.home.path));
        let is_inside =
            |place| real(place).zip(own.as_ref()).is_some_and(|(it, own)| it.starts_with(own));
        if places.iter().all(|place| is_inside(place)) {
            return Ok(());
        }
        Err(Error::refused("its copy has a link that leads out of it")
            .hint("restore it to its own folder, and then move it"))
    }

    /// The record from which a restore brings the session into `target`, with its files in
    /// `folder`: that of a delete which never happened there.
    pub fn as_deleted(&self, target: &dyn Store, folder: &Path) -> Result<Record> {
        self.require_same_agent(target)?;
        (self.agent.unpacking.as_deleted)(self, target, folder)
    }

    /// Makes what is not there of `target`, as an empty store that can take this session. It leaves
    /// alone all that is there, so it can come before any restore.
    pub fn establish(&self, target: &dyn Store) -> Result<()> {
        self.require_same_agent(target)?;
        super::reach::check(target.path())
            .map_err(|cause| Error::file("create", target.path(), &cause))?;
        (self.agent.unpacking.establish)(self, target)
    }

    fn require_same_agent(&self, target: &dyn Store) -> Result<()> {
        if target.id().agent() == self.agent.name {
            return Ok(());
        }
        Err(Error::refused(format!("only {} can take it back", self.agent.title))
            .hint("carry it to another agent with `librarian handoff`"))
    }
}

/// The agent's own store on this machine that answers to `like` on any machine, whether or not it
/// is there. For Hermes that goes by the profile.
pub fn own_store(environment: &Environment, like: &StoreId) -> Option<Arc<dyn Store>> {
    (agent_named(like.agent()).ok()?.unpacking.own_store)(environment, like)
}
