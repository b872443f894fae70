//! Several files under one id: which are copies, and which are sessions of their own.
//!
//! One such session keeps the plain id as its key, and each other gets `ID@1a2b3c`. Nothing in the
//! files says which is which once one has been written to or deleted, so that is recorded in our
//! data folder when they are first seen together.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Root;
use crate::disk;
use crate::session::{
    Dropped, Environment, Error, Fingerprint, Message, Order, Result, SessionId, StoreId,
    Transcript,
};
use crate::store::reach;

const FILE: &str = "shared-ids.json";
const VERSION: u32 = 1;

/// One store's part of the record, as it was when this was made.
pub struct SharedIds<'a> {
    root: &'a Root,
    holders: BTreeMap<SessionId, Vec<Holder>>,
    purpose: Purpose,
}

/// Only a scan knows which file was listed under the plain id, so only a scan may give it out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Scan,
    Visit,
}

/// One session among the files of an id.
pub struct Part {
    pub key: SessionId,
    /// The position of the file to read, and then those of its copies.
    pub files: Vec<usize>,
    /// Another session has the same id.
    pub shares_id: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    version: u32,
    stores: BTreeMap<String, BTreeMap<SessionId, Vec<Holder>>>,
    /// For each store, the ids that were given out without knowing which file had had them.
    #[serde(default)]
    guessed: BTreeMap<String, BTreeSet<SessionId>>,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
struct Holder {
    key: SessionId,
    /// From the store's folder.
    file: PathBuf,
    /// How many messages it had when it was recorded, and their hash, to know it if it moves.
    messages: usize,
    hash: String,
}

/// A file and its copies, and the key that it was recorded under.
struct Group {
    key: Option<SessionId>,
    files: Vec<usize>,
}

impl<'a> SharedIds<'a> {
    pub fn load(root: &'a Root, purpose: Purpose) -> Result<Self> {
        let holders =
            Record::load(&root.environment)?.stores.remove(&root.id.token()).unwrap_or_default();
        Ok(Self { root, holders, purpose })
    }

    /// Whether several sessions have ever had this id.
    pub fn has(&self, id: &SessionId) -> bool {
        self.holders.contains_key(id)
    }

    /// Changes whenever the keys of this id's sessions may have.
    pub fn stamp(&self, id: &SessionId) -> Option<Fingerprint> {
        self.holders.get(id).map(Fingerprint::of)
    }

    /// Whether several sessions have ever had the id in this key.
    pub fn has_key(&self, key: &SessionId) -> bool {
        self.has(&self.id_of(key))
    }

    /// The agent's id for the session with this key.
    pub fn id_of(&self, key: &SessionId) -> SessionId {
        let plain = key.as_str().rsplit_once('@').map(|(id, _)| SessionId::from(id));
        plain.filter(|id| self.has(id)).unwrap_or_else(|| key.clone())
    }

    /// The sessions in these files, which come newest first. The plain id goes to the file that was
    /// `listed` under it, or else to the newest, which is the one that the first release showed.
    /// That is a guess, and [`guessed_ids`] says so.
    pub fn divide(
        &self,
        id: &SessionId,
        files: &[PathBuf],
        listed: Option<&Path>,
        read: impl Fn(usize) -> Result<Transcript>,
    ) -> Result<Vec<Part>> {
        let cells = vec![OnceCell::new(); files.len()];
        let transcript =
            |at: usize| cells[at].get_or_init(|| read(at)).as_ref().map_err(Error::clone);
        let mut holders = self.holders.get(id).cloned().unwrap_or_default();
        let mut groups = group(files, &holders, |a, b| Ok(holds(transcript(a)?, transcript(b)?)))?;
        if holders.is_empty() && groups.len() < 2 {
            let part = |Group { files, .. }| Part { key: id.clone(), files, shares_id: false };
            return Ok(groups.into_iter().map(part).collect());
        }
        if holders.is_empty() && self.purpose == Purpose::Visit {
            return Err(Error::refused("another conversation has appeared under its id")
                .hint("list the sessions to see both, and try again"));
        }
        let is_recorded = |group: &Group| holders.iter().any(|it| it.file == files[group.files[0]]);
        if !groups.iter().all(is_recorded) {
            let is_listed = |&at: &usize| Some(&*files[at]) == listed;
            groups.order_by_key(|group| {
                (!group.files.iter().any(is_listed), !group.files.contains(&0))
            });
            let is_guess = !(0..files.len()).any(|at| is_listed(&at));
            holders = self.record(id, is_guess, |holders| {
                groups.iter().try_for_each(|Group { key, files: own }| {
                    let messages = &transcript(own[0])?.messages;
                    self.assign(id, holders, key.as_ref(), &files[own[0]], messages);
                    Ok(())
                })
            })?;
        }
        let is_there = |holder: &&Holder| reach::may_exist(&self.root.path.join(&holder.file));
        let shares_id = holders.iter().filter(is_there).count() > 1;
        let part = |group: Group| {
            let key = holders.iter().find(|it| it.file == files[group.files[0]])?.key.clone();
            Some(Part { key, files: group.files, shares_id })
        };
        Ok(groups.into_iter().filter_map(part).collect())
    }

    /// Gives the file the `key` of the copy that it has outgrown, that of a holder which has moved
    /// here, or a new one.
    fn assign(
        &self,
        id: &SessionId,
        holders: &mut Vec<Holder>,
        key: Option<&SessionId>,
        file: &Path,
        messages: &[Message],
    ) {
        if holders.iter().any(|holder| holder.file == file) {
            return;
        }
        let has_moved = |holder: &Holder| {
            messages.get(..holder.messages).is_some_and(|start| hash(start) == holder.hash)
                && !reach::may_exist(&self.root.path.join(&holder.file))
        };
        let is_it =
            |holder: &&mut Holder| key.map_or_else(|| has_moved(holder), |key| holder.key == *key);
        if let Some(holder) = holders.iter_mut().find(is_it) {
            holder.file = file.into();
            return;
        }
        let key = if holders.is_empty() {
            id.clone()
        } else {
            // From the file's place, so that a lost record is likely to be made again as it was.
            let mut digest = blake3::hash(file.as_os_str().as_encoded_bytes());
            loop {
                let key = SessionId::from(format!("{id}@{:.6}", digest.to_hex().as_str()));
                if holders.iter().all(|holder| holder.key != key) {
                    break key;
                }
                digest = blake3::hash(digest.as_bytes());
            }
        };
        holders.push(Holder {
            key,
            file: file.into(),
            messages: messages.len(),
            hash: hash(messages),
        });
    }

    /// Changes the holders of an id as they now are on disk, and returns them.
    fn record(
        &self,
        id: &SessionId,
        is_guess: bool,
        change: impl FnOnce(&mut Vec<Holder>) -> Result<()>,
    ) -> Result<Vec<Holder>> {
        Record::edit(&self.root.environment, |record| {
            let store = record.stores.entry(self.root.id.token()).or_default();
            let holders = store.entry(id.clone()).or_default();
            if is_guess && holders.is_empty() {
                record.guessed.entry(self.root.id.token()).or_default().insert(id.clone());
            }
            change(holders).map(|()| holders.clone())
        })
    }
}

/// The ids whose marks may have been made on another of the sessions that now share them.
pub fn guessed_ids(environment: &Environment, store: &StoreId) -> Result<BTreeSet<SessionId>> {
    Ok(Record::load(environment)?.guessed.remove(&store.token()).unwrap_or_default())
}

/// Their marks have been seen to.
pub fn accept_guesses(
    environment: &Environment,
    store: &StoreId,
    ids: &BTreeSet<SessionId>,
) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    Record::edit(environment, |record| {
        record.guessed.entry(store.token()).or_default().retain(|id| !ids.contains(id));
        Ok(())
    })
}

/// Gives `new` the keys that were given out in `old`, as it is taking over that store's marks.
pub fn refile_shared_ids(environment: &Environment, old: &StoreId, new: &StoreId) -> Result<()> {
    if !Record::load(environment)?.stores.contains_key(&old.token()) {
        return Ok(());
    }
    Record::edit(environment, |record| {
        let holders = record.stores.remove(&old.token()).unwrap_or_default();
        record.stores.entry(new.token()).or_default().extend(holders);
        Ok(())
    })
}

impl Record {
    fn edit<T>(
        environment: &Environment,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = environment.data.join(FILE);
        let _alone = disk::lock(&path.with_extension("lock"))?;
        let mut record = Self { version: VERSION, ..Self::load(environment)? };
        let outcome = change(&mut record)?;
        let json = serde_json::to_vec(&record).map_err(|cause| Error::failed(cause.to_string()))?;
        disk::replace(&path, &json).map(|()| outcome)
    }

    fn load(environment: &Environment) -> Result<Self> {
        let path = environment.data.join(FILE);
        let bytes = match disk::read(&path) {
            Err(cause) if reach::is_absent(&cause) => return Ok(Self::default()),
            read => read.map_err(|cause| Error::file("read", &path, &cause))?,
        };
        let record = serde_json::from_slice(&bytes).ok().filter(|it: &Self| it.version <= VERSION);
        record.ok_or_else(|| {
            Error::failed(format!("{} is damaged, or a newer librarian's", path.display()))
                .hint("upgrade, or move it aside and check the marks of sessions that share an id")
        })
    }
}

/// Puts each file with one that `holds` all of it. Recorded sessions stay apart from each other.
fn group(
    files: &[PathBuf],
    holders: &[Holder],
    holds: impl Fn(usize, usize) -> Result<bool>,
) -> Result<Vec<Group>> {
    let alone = |(at, file): (usize, &PathBuf)| {
        let key = holders.iter().find(|holder| holder.file == *file).map(|it| it.key.clone());
        Group { key, files: vec![at] }
    };
    let (mut groups, others): (Vec<_>, Vec<_>) =
        files.iter().enumerate().map(alone).partition(|group| group.key.is_some());
    'others: for mut new in others {
        let at = new.files[0];
        for group in &mut groups {
            if holds(group.files[0], at)? {
                group.files.push(at);
                continue 'others;
            }
        }
        for group in std::mem::take(&mut groups) {
            if (group.key.is_none() || new.key.is_none()) && holds(at, group.files[0])? {
                new.key = new.key.or(group.key);
                new.files.extend(group.files);
            } else {
                groups.push(group);
            }
        }
        groups.push(new);
    }
    Ok(groups)
}

/// Whether all of `part` is at the start of `whole`. What could not be read may be anything.
fn holds(whole: &Transcript, part: &Transcript) -> bool {
    fn starts<T>(whole: &[T], part: &[T], is_same: impl Fn(&T, &T) -> bool) -> bool {
        part.len() <= whole.len() && whole.iter().zip(part).all(|(a, b)| is_same(a, b))
    }
    !part.is_partial()
        && part.dropped.get(&Dropped::Undone) <= whole.dropped.get(&Dropped::Undone)
        && starts(&whole.messages, &part.messages, |a, b| (a.role, &a.text) == (b.role, &b.text))
        && starts(&whole.tool_calls, &part.tool_calls, |a, b| {
            (&a.name, &a.arguments) == (&b.name, &b.arguments) && a.output.starts_with(&b.output)
        })
        && part.sub_agents.iter().all(|b| {
            whole.sub_agents.iter().any(|a| a.id == b.id && holds(&a.transcript, &b.transcript))
        })
}

fn hash(messages: &[Message]) -> String {
    let mut hasher = blake3::Hasher::new();
    messages.iter().for_each(|message| _ = hasher.update(message.text.as_bytes()).update(&[0]));
    format!("{:.16}", hasher.finalize().to_hex().as_str())
}
