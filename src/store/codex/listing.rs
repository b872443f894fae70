//! Makes sessions of rollouts: a thread's files, with those of the sub-agents below it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::index::Index;
use super::rollout::{self, Name, Rollout};
use super::state::{self, Row, StateDatabase};
use super::{ARCHIVE, Codex, SESSIONS, lines};
use crate::session::{Fingerprint, Key, Order, Repository, Result, Session, SessionId};
use crate::store::files::passed_over;
use crate::store::{Scan, drift, reach, sqlite};
use crate::threads;

/// A session's files. It is kept in the session's locator.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Family {
    /// The session's own thread and then its sub-agents, each with its current file first.
    pub threads: Vec<Vec<Rollout>>,
    /// Other threads' files, in which its history begins.
    pub inherited: Vec<Name>,
}

/// How to find what belongs to a thread, whether all files have been read or only a few.
pub trait Lookup {
    fn files(&self, thread: &str) -> Result<Vec<Rollout>>;
    fn children(&self, files: &[Rollout]) -> Result<Vec<SessionId>>;
    /// The rollout with this id, and the id of the one that it is based on.
    fn rollout(&self, id: &str) -> Result<Option<(Name, Option<String>)>>;
    /// The rollout that the thread's row names.
    fn named(&self, thread: &SessionId) -> Result<Option<Name>>;
}

impl Family {
    pub fn of(session: &Session) -> Option<Self> {
        serde_json::from_str(&session.locator).ok()
    }

    pub fn gather(lookup: &impl Lookup, thread: &SessionId) -> Result<Self> {
        let (mut family, mut seen) = (Self::default(), HashSet::new());
        let mut waiting = vec![thread.clone()];
        while let Some(thread) = waiting.pop() {
            let mut files = lookup.files(thread.as_str())?;
            if files.is_empty() || !seen.insert(thread.clone()) {
                continue;
            }
            let named = if files.len() > 1 { lookup.named(&thread)? } else { None };
            files.order_by_key(|Rollout { name, .. }| {
                let is_named =
                    named.as_ref().is_some_and(|named| named.rollout() == name.rollout());
                let newness =
                    (is_named, name.rollout() != name.thread(), name.rollout().to_owned());
                (std::cmp::Reverse(newness), name.rank())
            });
            let mut children = lookup.children(&files)?;
            children.order_by(|a, b| b.cmp(a));
            waiting.extend(children);
            family.threads.push(files);
        }
        let mut next = family.current().and_then(|file| Some(file.meta.base.clone()?.rollout));
        let mut seen = HashSet::new();
        while let Some(id) = next.take().filter(|id| seen.insert(id.clone())) {
            if let Some((name, base)) = lookup.rollout(&id)? {
                family.inherited.extend((name.thread() != thread.as_str()).then_some(name));
                next = base;
            }
        }
        Ok(family)
    }

    pub fn current(&self) -> Option<&Rollout> {
        self.threads.first()?.first()
    }

    pub fn files(&self) -> impl Iterator<Item = &Rollout> {
        self.threads.iter().flatten()
    }

    pub fn thread_ids(&self) -> Vec<SessionId> {
        self.threads.iter().filter_map(|files| Some(files.first()?.name.thread().into())).collect()
    }

    pub fn session(&self, store: &Codex, row: Option<&Row>, index: &Index) -> Option<Session> {
        let (own, Rollout { name, meta, model, .. }) = (self.threads.first()?, self.current()?);
        let id = SessionId::from(name.thread());
        let source = meta.source.as_deref().unwrap_or("cli");
        let is_stray = meta.owner.is_some() || source == "subagent";
        let last_active = self.files().map(|file| file.last_active).max()?;
        let states: Vec<_> = self.files().map(|file| (file.name.rollout(), file.state)).collect();
        let inherited: Vec<_> = self.inherited.iter().map(Name::rollout).collect();
        let counted = own.iter().find_map(|file| file.tokens);
        let (tokens, cached_tokens) = counted.unwrap_or((row.map_or(0, |row| row.tokens), 0));
        Some(Session {
            title: row.and_then(|row| row.title.as_deref()).or(index.name(&id)).map(Into::into),
            sub_agents: self.thread_ids().split_off(1),
            parent: own.iter().find_map(|file| file.meta.forked_from.clone()),
            source: source.into(),
            model: row.and_then(|row| row.model.as_deref()).or(model.as_deref()).map(Into::into),
            branch: row
                .and_then(|row| row.branch.as_deref())
                .or(meta.branch.as_deref())
                .map(Into::into),
            repository: meta.remote.clone().map(Repository::Remote),
            cwd: row.and_then(|row| row.cwd.clone()).or_else(|| meta.cwd.clone()),
            started_at: own
                .iter()
                .filter_map(|file| file.meta.started_at)
                .min()
                .unwrap_or(last_active),
            last_active,
            archived: name.is_archived(),
            pinned: row.is_some_and(|row| row.pinned),
            hidden: is_stray,
            hidden_by_source: is_stray,
            tokens,
            cached_tokens,
            stamp: Fingerprint::of(&(states, inherited)),
            locator: serde_json::to_string(self).ok()?,
            key: Key { store: store.id.clone(), id: id.clone() },
            id,
            ..Session::default()
        })
    }
}

/// Every rollout of a home.
struct Everything<'a> {
    threads: BTreeMap<&'a str, Vec<&'a Rollout>>,
    children: HashMap<&'a str, Vec<SessionId>>,
    rollouts: HashMap<&'a str, &'a Rollout>,
    rows: &'a HashMap<SessionId, Row>,
}

impl Lookup for Everything<'_> {
    fn files(&self, thread: &str) -> Result<Vec<Rollout>> {
        Ok(self.threads.get(thread).into_iter().flatten().map(|&file| file.clone()).collect())
    }

    fn children(&self, files: &[Rollout]) -> Result<Vec<SessionId>> {
        Ok(files
            .first()
            .and_then(|file| self.children.get(file.name.thread()))
            .cloned()
            .unwrap_or_default())
    }

    fn rollout(&self, id: &str) -> Result<Option<(Name, Option<String>)>> {
        let base = |file: &Rollout| file.meta.base.clone().map(|base| base.rollout);
        Ok(self.rollouts.get(id).map(|file| (file.name.clone(), base(file))))
    }

    fn named(&self, thread: &SessionId) -> Result<Option<Name>> {
        Ok(self.rows.get(thread).and_then(|row| Name::parse(row.path.to_str()?)))
    }
}

pub fn scan(store: &Codex, known: &[Arc<Session>]) -> Result<Scan> {
    let (mut files, mut warnings) = read_all(store, known)?;
    files.order_by_key(|file| file.name.rank());
    if warnings.is_empty() {
        warnings.extend(unread_writes(store, &files));
    }
    // The text is in the files, so without names it can still be listed.
    let rows = StateDatabase::open(store, sqlite::open_to_read)
        .and_then(|state| state.map_or(Ok(HashMap::new()), |state| state.rows(store)));
    let index = Index::read(&store.home);
    warnings.extend(
        [rows.as_ref().err(), index.as_ref().err()].into_iter().flatten().map(ToString::to_string),
    );
    warnings.extend(passed_over(&store.home.join(super::CONFIG)));
    let (rows, index) = (rows.unwrap_or_default(), index.unwrap_or_default());

    let (threads, children, rollouts) = Default::default();
    let mut all = Everything { threads, children, rollouts, rows: &rows };
    for file in &files {
        all.threads.entry(file.name.thread()).or_default().push(file);
        let read = all.rollouts.entry(file.name.rollout()).or_insert(file);
        let is_plain = |file: &Rollout| !lines::is_compressed(file.name.path());
        if file.last_active > read.last_active
            || (is_plain(file) && is_plain(read) && file.state.bytes > read.state.bytes)
        {
            let [more, less] = [file, read].map(|file| store.home.join(file.name.path()));
            let (more, less) = (more.display(), less.display());
            warnings.push(format!("{more} is not read, and holds more than its copy {less}"));
        }
    }
    let mut roots = Vec::new();
    for (&thread, files) in &all.threads {
        let owner = files.iter().find_map(|file| file.meta.owner.as_ref().map(SessionId::as_str));
        match owner.filter(|&owner| owner != thread && all.threads.contains_key(owner)) {
            Some(owner) => all.children.entry(owner).or_default().push(thread.into()),
            None => roots.push(SessionId::from(thread)),
        }
    }
    let session =
        |id: &SessionId| Family::gather(&all, id).ok()?.session(store, rows.get(id), &index);
    let sessions = threads::flat_map(&roots, 256, session);
    Ok(Scan { sessions, warnings, ..Scan::default() })
}

fn unread_writes(store: &Codex, files: &[Rollout]) -> Option<String> {
    let (now, newest) = (store.environment.now(), files.iter().max_by_key(|it| it.state.modified));
    let modified = newest.map(|file| file.state.modified).unwrap_or_default();
    let plain = newest.map(|file| file.name.path()).filter(|path| !lines::is_compressed(path));
    let [log, open, archived] = ["history.jsonl", SESSIONS, ARCHIVE].map(|it| store.home.join(it));
    plain
        .and_then(|path| drift::in_file(&store.home.join(path), modified, &lines::TYPES, now))
        .or_else(|| drift::in_prompts(&log, modified, &[&open, &archived], now))
}

/// Opens only the files that have changed since `known` was listed.
fn read_all(store: &Codex, known: &[Arc<Session>]) -> Result<(Vec<Rollout>, Vec<String>)> {
    let rollout::Walk { names, mut warnings, closed_folder } = rollout::walk(&store.home)?;
    let families = threads::flat_map(known, 256, |session| Family::of(session));
    let known: HashMap<&Name, &Rollout> =
        families.iter().flat_map(Family::files).map(|file| (&file.name, file)).collect();
    let needs_model = state::newest(&store.databases, state::STATE).is_none();
    let read = |name: &Name| {
        let Some(state) = rollout::state(&store.home, name)? else { return Ok(None) };
        match known.get(name).filter(|file| file.state == state) {
            Some(&file) => Ok(Some(file.clone())),
            None => Rollout::read(&store.home, name, state, needs_model).map(Some),
        }
    };
    let mut files = Vec::new();
    let read: Vec<Result<_>> = threads::map(&names, 64, read);
    // What cannot be read just now has not gone.
    for (name, read) in names.iter().zip(read) {
        match read {
            Ok(file) => files.extend(file),
            Err(error) => {
                files.extend(known.get(name).map(|&file| file.clone()));
                warnings.push(error.to_string());
            }
        }
    }
    if closed_folder.is_some() {
        let is_out_of_reach = |file: &&Rollout| {
            names.binary_search(&file.name).is_err()
                && reach::require_files(&store.home, [file.name.path()]).is_err()
        };
        files.extend(families.iter().flat_map(Family::files).filter(is_out_of_reach).cloned());
    }
    Ok((files, warnings))
}
