//! Finds the sessions' files, by their names and times.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::PROJECTS;
use crate::session::{Error, Fingerprint, Result, SessionId, Time};
use crate::store::files::{self, FileState, Keep, Root};
use crate::threads;

/// How far into an old sub-agent's file its owner is named, at most.
const OWNER_BYTES: u64 = 4 * 1024 * 1024;
/// One project can hold most of the library, so its files are shared out in lots of this many.
const LOT: usize = 256;

/// A session's file in one project folder.
#[derive(Clone)]
pub struct Place {
    pub project: Arc<str>,
    pub state: FileState,
    pub has_side_folder: bool,
    /// The sub-agents whose files lie beside its own, as older releases put them.
    pub neighbours: Vec<SessionId>,
}

/// The places of each id. A project that was moved by copying leaves two.
pub type Places = HashMap<SessionId, Vec<Place>>;

/// The session that a sub-agent was last listed with.
type OwnerOf<'a> = dyn Fn(&SessionId) -> Option<SessionId> + Sync + 'a;

/// The digest of a session that is known to be just this, in this one place.
type Recognise<'a> = dyn Fn(&SessionId, &Place) -> Option<Fingerprint> + Sync + 'a;

/// The files in the project folders, known by their names and times alone.
#[derive(Default)]
pub struct Inventory {
    /// The digests of the sessions that were recognised.
    pub unchanged: Vec<Fingerprint>,
    /// Of the others.
    pub places: Places,
    /// The folders and files that could not be looked at.
    pub failures: Vec<(PathBuf, Error)>,
    /// Files of JSON lines whose names are not Claude Code's.
    pub strays: Vec<PathBuf>,
    /// The session's file that was written last.
    pub newest: Option<(Time, PathBuf)>,
}

impl Inventory {
    pub fn of(root: &Root, owner_of: &OwnerOf<'_>, recognise: &Recognise<'_>) -> Result<Self> {
        let folder = root.path.join(PROJECTS);
        let sift = |found: Vec<(SessionId, Place)>| {
            let digests = threads::map(&found, LOT, |(id, place)| recognise(id, place));
            let (mut known, mut others) = (Vec::with_capacity(found.len()), Vec::new());
            for ((id, place), digest) in found.into_iter().zip(digests) {
                match digest {
                    Some(digest) => known.push((Fingerprint::of(&id), digest)),
                    None => others.push((id, place)),
                }
            }
            (known, others)
        };
        let look = |name: String| {
            let mut odd = Self::default();
            let found = look_in(&folder, &name, owner_of, &mut odd).map(Vec::from_iter);
            (name, found.map(sift), odd)
        };
        let looks = threads::map(root.subfolders(PROJECTS)?, 1, look);
        let (mut inventory, mut recognised) = (Self::default(), Vec::new());
        for (name, sifted, odd) in looks {
            inventory.failures.extend(odd.failures);
            inventory.strays.extend(odd.strays);
            inventory.newest = inventory.newest.max(odd.newest);
            match sifted {
                Ok((known, others)) => {
                    recognised.extend(known);
                    for (id, place) in others {
                        inventory
                            .places
                            .entry(id)
                            .or_insert_with(|| Vec::with_capacity(1))
                            .push(place);
                    }
                }
                Err(cause) => inventory.failures.push(failure(folder.join(&name), &cause)),
            }
        }
        // A session that has just got a second place needs its first one too.
        let others: HashSet<Fingerprint> = inventory.places.keys().map(Fingerprint::of).collect();
        if recognised.iter().any(|(id, _)| others.contains(id)) {
            return Self::of(root, owner_of, &|_, _| None);
        }
        inventory.unchanged = recognised.into_iter().map(|(_, digest)| digest).collect();
        Ok(inventory)
    }

    /// Why a session with this id may have been missed.
    pub fn failure_for(&self, id: &SessionId) -> Option<&Error> {
        let is_anothers = |path: &Path| {
            path.extension().is_some_and(|it| it == "jsonl")
                && path.file_stem().is_some_and(|stem| stem != id.as_str())
        };
        self.failures.iter().find(|(path, _)| !is_anothers(path)).map(|(_, error)| error)
    }
}

fn failure(path: PathBuf, cause: &io::Error) -> (PathBuf, Error) {
    let error = Error::file("read", &path, cause);
    (path, error)
}

fn look_in(
    projects: &Path,
    project: &str,
    owner_of: &OwnerOf<'_>,
    odd: &mut Inventory,
) -> io::Result<HashMap<SessionId, Place>> {
    let entries = files::entries(&projects.join(project))?;
    odd.strays.extend(project.ends_with(".jsonl").then(|| projects.join(project)));
    let is_id = |stem: &&str| files::is_uuid(stem);
    let states = threads::flat_map(&entries, LOT, |(name, entry)| {
        let id = name.strip_suffix(".jsonl").filter(is_id)?;
        Some((id, entry, FileState::of_entry(entry)))
    });
    let times = states
        .iter()
        .filter_map(|(_, entry, state)| Some(((*state.as_ref().ok()?)?.modified, entry)));
    odd.newest = times.max_by_key(|&(time, _)| time).map(|(time, entry)| (time, entry.path()));
    let (mut places, project) = (HashMap::default(), Arc::<str>::from(project));
    places.reserve(states.len());
    for (id, entry, state) in states {
        match state {
            Ok(state) => places.extend(state.map(|state| {
                let (project, neighbours) = (project.clone(), Vec::new());
                (SessionId::from(id), Place { project, state, has_side_folder: false, neighbours })
            })),
            Err(cause) => odd.failures.push(failure(entry.path(), &cause)),
        }
    }
    for (name, entry) in &entries {
        if let Some(sub) = sub_agent_id(name) {
            let owner = owner_of(&sub).or_else(|| owner(&entry.path()));
            if let Some(place) = owner.and_then(|owner| places.get_mut(&owner)) {
                place.neighbours.push(sub);
            }
        } else if name.len() == 36
            && let Some(place) = places.get_mut(&name.into())
        {
            place.has_side_folder = true;
        } else if let Some(owner) = earlier_transcript_of(name) {
            odd.strays.extend((!places.contains_key(&owner)).then(|| entry.path()));
        } else if name.strip_suffix(".jsonl").is_some_and(|stem| !is_id(&stem)) {
            odd.strays.push(entry.path());
        }
    }
    Ok(places)
}

/// The session whose earlier transcript Claude Code has set aside under this name.
pub fn earlier_transcript_of(file_name: &str) -> Option<SessionId> {
    let (id, rest) = file_name.split_at_checked(36)?;
    let is_earlier = rest.starts_with(".jsonl.superseded-")
        || (rest.starts_with(".orphaned-") && rest.ends_with(".jsonl"));
    (is_earlier && files::is_uuid(id)).then(|| id.into())
}

pub fn sub_agent_id(file_name: &str) -> Option<SessionId> {
    file_name.strip_suffix(".jsonl").filter(|stem| stem.starts_with("agent-")).map(Into::into)
}

fn owner(file: &Path) -> Option<SessionId> {
    #[derive(Deserialize)]
    struct Owned {
        #[serde(rename = "sessionId")]
        owner: Option<SessionId>,
    }
    FileState::at(file).ok()??;
    let mut owner = None;
    let visit = |line: &str| {
        owner = owner.take().or_else(|| serde_json::from_str::<Owned>(line).ok()?.owner);
        true
    };
    files::read_lines(File::open(file).ok()?.take(OWNER_BYTES), Keep::Text, visit).ok()?;
    owner
}
