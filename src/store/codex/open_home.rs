//! An open connection to one Codex home, for the length of one operation. It lists the folders
//! once, and opens only the files that it must.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use rusqlite::Connection;

use super::Codex;
use super::derived::Derived;
use super::index::Index;
use super::listing::{Family, Lookup};
use super::rollout::{self, Meta, Name, Rollout};
use super::state::{Row, StateDatabase};
use crate::session::{DAY, Error, Order, Result, SessionId, Time};
use crate::store::sqlite;
use crate::threads;

pub struct OpenHome<'a> {
    pub store: &'a Codex,
    open: fn(&Path) -> Result<Connection>,
    names: OnceCell<Result<Names>>,
    state: OnceCell<Result<Option<StateDatabase>>>,
    index: OnceCell<Result<Index>>,
    derived: OnceCell<Vec<Derived>>,
}

struct Names {
    /// Oldest first.
    entries: Vec<RolloutFile>,
    /// By the id of a thread or a rollout, its entries.
    by_id: HashMap<String, Vec<usize>>,
    /// Why there may be more.
    closed_folder: Option<Error>,
}

struct RolloutFile {
    name: Name,
    time: Time,
    meta: OnceLock<Result<Option<Meta>>>,
}

impl RolloutFile {
    fn meta(&self, store: &Codex) -> Result<Option<&Meta>> {
        let read = || {
            let state = rollout::state(&store.home, &self.name)?;
            state.map(|_| Meta::read(&store.home, &self.name)).transpose()
        };
        self.meta.get_or_init(read).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }
}

fn once<T>(cell: &OnceCell<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}

impl<'a> OpenHome<'a> {
    pub fn new(store: &'a Codex) -> Self {
        let (names, state, index, derived) = Default::default();
        Self { store, open: sqlite::open_to_read, names, state, index, derived }
    }

    pub fn for_writer(store: &'a Codex) -> Self {
        Self { open: sqlite::open_for_writer, ..Self::new(store) }
    }

    pub fn state(&self) -> Result<Option<&StateDatabase>> {
        once(&self.state, || StateDatabase::open(self.store, self.open)).map(Option::as_ref)
    }

    pub fn index(&self) -> Result<&Index> {
        once(&self.index, || Index::read(&self.store.home))
    }

    /// Those that can be opened. A damaged one is no reason not to keep a thread.
    pub fn derived(&self) -> &[Derived] {
        self.derived
            .get_or_init(|| Derived::all(self.store, self.open).into_iter().flatten().collect())
    }

    pub fn row(&self, thread: &SessionId) -> Result<Option<Row>> {
        self.state()?.map_or(Ok(None), |state| state.row(self.store, thread))
    }

    fn names(&self) -> Result<&Names> {
        once(&self.names, || {
            let walk = rollout::walk(&self.store.home)?;
            let entry = |name: Name| RolloutFile {
                time: name.time().unwrap_or_default(),
                name,
                meta: OnceLock::new(),
            };
            let mut entries: Vec<RolloutFile> = walk.names.into_iter().map(entry).collect();
            entries.order_by_key(|entry| (entry.time, entry.name.rank()));
            let mut by_id: HashMap<String, Vec<usize>> = HashMap::new();
            for (at, RolloutFile { name, .. }) in entries.iter().enumerate() {
                by_id.entry(name.thread().into()).or_default().push(at);
                if name.rollout() != name.thread() {
                    by_id.entry(name.rollout().into()).or_default().push(at);
                }
            }
            Ok(Names { entries, by_id, closed_folder: walk.closed_folder })
        })
    }

    /// Fails if a folder of rollouts could not be listed.
    pub fn require_all_folders(&self) -> Result<()> {
        self.names()?.closed_folder.clone().map_or(Ok(()), Err)
    }

    fn entries(&self, id: &str) -> Result<impl Iterator<Item = &RolloutFile>> {
        let names = self.names()?;
        Ok(names.by_id.get(id).into_iter().flatten().map(|&at| &names.entries[at]))
    }

    /// The files of the thread or the rollout with this id.
    pub fn names_of(&self, id: &str) -> Result<Vec<&Name>> {
        Ok(self.entries(id)?.map(|entry| &entry.name).collect())
    }

    /// The files begun in this span. A name has local time, so a day is added on each side.
    fn begun(&self, from: Time, to: Time) -> Result<&[RolloutFile]> {
        let entries = &self.names()?.entries;
        let start = entries.partition_point(|entry| entry.time < from.minus(DAY));
        let end = entries.partition_point(|entry| entry.time <= to.plus(DAY));
        Ok(entries.get(start..end).unwrap_or_default())
    }

    /// By rollout id, the other files whose history begins in it. It reads the start of every file
    /// begun since `since`, and fails if one is out of reach, as that one might be such a file.
    pub fn dependents(&self, since: Time) -> Result<HashMap<&str, Vec<&Name>>> {
        self.require_all_folders()?;
        let (entries, store) = (self.begun(since, Time(i64::MAX))?, self.store);
        let metas = threads::map(entries, 1, |entry| entry.meta(store));
        let mut dependents: HashMap<&str, Vec<&Name>> = HashMap::new();
        for (entry, meta) in entries.iter().zip(metas) {
            // A file that opens and cannot be decoded is of no use to Codex either.
            let opens = || File::open(store.home.join(entry.name.path())).is_ok();
            let meta = meta.or_else(|error| if opens() { Ok(None) } else { Err(error) })?;
            if let Some(base) = meta.and_then(|meta| meta.base.as_ref()) {
                dependents.entry(&base.rollout).or_default().push(&entry.name);
            }
        }
        Ok(dependents)
    }

    /// `None` also for a sub-agent whose session is there.
    pub fn family(&self, thread: &SessionId) -> Result<Option<Family>> {
        let family = Family::gather(self, thread)?;
        let Some(own) = family.threads.first() else { return Ok(None) };
        let owner =
            own.iter().find_map(|file| file.meta.owner.as_ref()).filter(|&owner| owner != thread);
        let is_owned = owner
            .map_or(Ok(false), |owner| self.files(owner.as_str()).map(|files| !files.is_empty()))?;
        Ok((!is_owned).then_some(family))
    }
}

impl Lookup for OpenHome<'_> {
    fn files(&self, thread: &str) -> Result<Vec<Rollout>> {
        let (home, mut files) = (&self.store.home, Vec::new());
        for name in self.names_of(thread)?.into_iter().filter(|name| name.thread() == thread) {
            if let Some(state) = rollout::state(home, name)? {
                files.push(Rollout::read(home, name, state, !matches!(self.state(), Ok(Some(_))))?);
            }
        }
        Ok(files)
    }

    /// A sub-agent is begun while its owner is at work.
    fn children(&self, files: &[Rollout]) -> Result<Vec<SessionId>> {
        let from = files.iter().filter_map(|file| file.name.time()).min().unwrap_or_default();
        let to = files.iter().map(|file| file.last_active).max().unwrap_or_default();
        let (thread, store) = (files.first().map(|file| file.name.thread()), self.store);
        let child = |entry: &RolloutFile| {
            let owner = entry.meta(store).ok().flatten().and_then(|meta| meta.owner.as_ref());
            (owner.map(SessionId::as_str) == thread).then(|| entry.name.thread().into())
        };
        Ok(threads::flat_map(self.begun(from, to.max(from))?, 64, child))
    }

    fn rollout(&self, id: &str) -> Result<Option<(Name, Option<String>)>> {
        let readable =
            self.entries(id)?.filter(|entry| entry.name.rollout() == id).find_map(|entry| {
                let base = entry.meta(self.store).ok()??.base.clone();
                Some((entry.name.clone(), base.map(|base| base.rollout)))
            });
        Ok(readable)
    }

    fn named(&self, thread: &SessionId) -> Result<Option<Name>> {
        Ok(self.row(thread).unwrap_or_default().and_then(|row| Name::parse(row.path.to_str()?)))
    }
}
