//! Lists the sessions, reading the files that have changed.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use rayon::prelude::*;

use super::PROJECTS;
use super::facts::{ARCHIVE_FILE, Facts, TITLE_FILE};
use super::survey::{Place, Places, Survey, sub_agent_id};
use super::sweep::Sweep;
use super::transcript::Tree;
use crate::session::{
    Depth, ErrorKind, Key, Result, Session, SessionId, Stamp, TitleOrigin, Transcript,
};
use crate::store::files::{self, FileState, Progress, Root, SubAgentFile};
use crate::store::{Known, Reader, Scan};

/// A smaller file is read again whole, which costs less than carrying its progress in the catalog.
const READ_ON_BYTES: u64 = 128 * 1024;

/// A session's locator is the project folders that have its file, the newest first, each followed
/// by a slash; then a NUL and the progress of reading it, if that is kept.
pub fn projects_of(session: &Session) -> impl Iterator<Item = &str> {
    let places = session.locator.split('\0').next().unwrap_or_default();
    places.split_terminator('/')
}

/// From the store's folder. The side folder is the same without the extension.
pub fn file_in(project: &str, id: &SessionId) -> PathBuf {
    Path::new(PROJECTS).join(project).join(format!("{id}.jsonl"))
}

pub fn file_of(session: &Session) -> PathBuf {
    file_in(projects_of(session).next().unwrap_or_default(), &session.id)
}

/// The sub-agents of the session in `file`: those in its side folder, and those of `neighbours`
/// that lie beside it.
fn sub_agents(file: &Path, neighbours: &[SessionId]) -> Vec<SubAgentFile> {
    let inside = walkdir::WalkDir::new(file.with_extension("").join("subagents")).into_iter();
    let beside = neighbours.iter().map(|id| file.with_file_name(format!("{id}.jsonl")));
    let inside =
        inside.flatten().filter(|e| e.file_name().to_str().and_then(sub_agent_id).is_some());
    SubAgentFile::among(inside.map(walkdir::DirEntry::into_path).chain(beside))
}

/// What the names and times of a session's files tell.
struct Found<'a> {
    root: &'a Root,
    sweep: &'a Sweep,
    id: &'a SessionId,
    /// The newest first, and at least one.
    places: &'a [Place],
    subs: Vec<SubAgentFile>,
    stamp: Stamp,
}

impl<'a> Found<'a> {
    fn at(
        root: &'a Root,
        sweep: &'a Sweep,
        id: &'a SessionId,
        places: &'a mut [Place],
    ) -> Option<Self> {
        places.sort_by_key(|place| std::cmp::Reverse((place.state.modified, place.state.bytes)));
        let place = places.first()?;
        let file = || root.path.join(file_in(&place.project, id));
        let side = place.has_side_folder.then(|| file().with_extension(""));
        let has_more = side.is_some() || !place.neighbours.is_empty();
        let subs = if has_more { sub_agents(&file(), &place.neighbours) } else { Vec::new() };
        let marks = [TITLE_FILE, ARCHIVE_FILE]
            .map(|name| FileState::at(&side.as_ref()?.join(name)).ok().flatten());
        let states = places.iter().map(|place| place.state).chain(subs.iter().map(|sub| sub.state));
        let stamp = states.fold(Stamp::of(&marks), |stamp, state| Stamp::of(&(stamp, state)));
        Some(Self { root, sweep, id, places, subs, stamp })
    }

    fn digest(&self) -> Stamp {
        let own = Stamp::of(&(self.id, self.stamp, self.sweep));
        let own = self.subs.iter().fold(own, |digest, sub| Stamp::of(&(digest, &sub.id)));
        self.places.iter().fold(own, |digest, place| Stamp::of(&(digest, &place.project)))
    }

    /// Reads on from where `known` stopped, if it can.
    fn read(self, known: Option<&Session>) -> Result<Session> {
        let (digest, Self { root, sweep, id, places, subs, stamp }) = (self.digest(), self);
        let place = &places[0];
        let file = root.path.join(file_in(&place.project, id));
        let side = place.has_side_folder.then(|| file.with_extension(""));
        let projects = || places.iter().map(|place| &*place.project);
        let known = known.filter(|known| projects_of(known).eq(projects()));
        let earlier = known.and_then(|s| serde_json::from_str(s.locator.split_once('\0')?.1).ok());
        let progress: Progress<Facts> = Facts::read(&file, earlier.unwrap_or_default())?;
        let mut locator: String = projects().flat_map(|project| [project, "/"]).collect();
        if place.state.bytes >= READ_ON_BYTES {
            locator =
                format!("{locator}\0{}", serde_json::to_string(&progress).unwrap_or_default());
        }
        let facts = progress.facts;
        let (title, title_origin) =
            match (facts.given_title(side.as_deref()), facts.automatic_title()) {
                (Some(title), _) => (Some(title), TitleOrigin::User),
                (None, Some(title)) => (Some(title), TitleOrigin::Automatic),
                (None, None) => (None, TitleOrigin::Unknown),
            };
        let source = facts.source.clone().unwrap_or("cli".into());
        let last_active = facts.last_active.or(facts.started_at).unwrap_or(place.state.modified);
        Ok(Session {
            key: Key { store: root.id.clone(), id: id.clone() },
            id: id.clone(),
            title,
            title_origin,
            sub_agents: subs.into_iter().map(|sub| sub.id).collect(),
            expires_at: sweep.expiry(place.state.modified, &source),
            source,
            cwd: facts.cwd().map(Into::into),
            started_at: facts.started_at.unwrap_or(last_active),
            last_active,
            archived: side.is_some_and(|side| facts.is_archived(&side)),
            hidden: !facts.has_conversation,
            tokens: facts.tokens.total(),
            cost: facts.cost,
            model: facts.model,
            parent: facts.parent,
            stamp,
            locator,
            digest,
            ..Session::default()
        })
    }
}

pub fn scan(root: &Root, known: &dyn Known) -> Result<Scan> {
    // These need the last listing itself, which a scan that finds no change does without.
    let owners = LazyLock::new(|| {
        let subs =
            known.sessions().iter().flat_map(|s| s.sub_agents.iter().map(|sub| (sub, &s.id)));
        subs.collect::<HashMap<_, _>>()
    });
    let by_id = LazyLock::new(|| {
        known.sessions().iter().map(|session| (&session.id, &**session)).collect::<HashMap<_, _>>()
    });
    let sweep = Sweep::of(root);
    let recognise = |id: &SessionId, place: &mut Place| {
        let digest = Found::at(root, &sweep, id, std::slice::from_mut(place))?.digest();
        known.has(digest).then_some(digest)
    };
    let Survey { unchanged, mut places, warnings, unreadable_projects } =
        Survey::of(root, &|sub| owners.get(sub).map(|&id| id.clone()), &recognise)?;
    let look = |mut scan: Scan, (id, places): (&SessionId, &mut Vec<Place>)| {
        let Some(found) = Found::at(root, &sweep, id, places) else { return scan };
        if known.has(found.digest()) {
            scan.unchanged.push(found.digest());
            return scan;
        }
        let last = || by_id.get(id).copied();
        let is_long = found.places[0].state.bytes >= READ_ON_BYTES;
        match found.read(is_long.then(last).flatten()) {
            Ok(session) => scan.sessions.push(session),
            Err(error) if error.kind == ErrorKind::NotFound => {}
            // What cannot be read just now has not gone.
            Err(error) => {
                scan.unchanged.extend(last().map(|session| session.digest));
                scan.warnings.push(error.to_string());
            }
        }
        scan
    };
    let mut scan = Scan { unchanged, warnings, ..Scan::default() };
    let all: Vec<_> = places.iter_mut().collect();
    for part in all.into_par_iter().fold(Scan::default, look).collect::<Vec<_>>() {
        scan.sessions.extend(part.sessions);
        scan.unchanged.extend(part.unchanged);
        scan.warnings.extend(part.warnings);
    }
    for project in &unreadable_projects {
        let is_there = |session: &&Arc<Session>| {
            projects_of(session).next() == Some(project) && !places.contains_key(&session.id)
        };
        scan.unchanged.extend(known.sessions().iter().filter(is_there).map(|it| it.digest));
    }
    scan.warnings.sort();
    Ok(scan)
}

pub struct Visit<'a> {
    root: &'a Root,
    sweep: Sweep,
    /// Surveyed once, and only for a session that is not where it was last listed.
    places: OnceCell<Result<Places>>,
}

impl<'a> Visit<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, sweep: Sweep::of(root), places: OnceCell::new() }
    }

    /// The place as it is now, if the file is still there.
    fn revisit(&self, id: &SessionId, project: &str, subs: &[SessionId]) -> Option<Place> {
        let file = self.root.path.join(file_in(project, id));
        let state = FileState::at(&file).ok()??;
        let has_side_folder = file.with_extension("").exists();
        Some(Place { project: project.into(), state, has_side_folder, neighbours: subs.into() })
    }
}

impl Reader for Visit<'_> {
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let mut places: Vec<Place> = (known.iter())
            .flat_map(|s| projects_of(s).filter_map(|at| self.revisit(id, at, &s.sub_agents)))
            .collect();
        if places.is_empty() {
            let all = self
                .places
                .get_or_init(|| Ok(Survey::of(self.root, &|_| None, &|_, _| None)?.places));
            let surveyed = all.as_ref().map_err(Clone::clone)?.get(id).into_iter().flatten();
            places.extend(surveyed.filter_map(|p| self.revisit(id, &p.project, &p.neighbours)));
        }
        match Found::at(self.root, &self.sweep, id, &mut places).map(|it| it.read(None)).transpose()
        {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            described => described,
        }
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        let file = self.root.path.join(file_of(session));
        let has_more = !session.sub_agents.is_empty();
        let subs = if has_more { sub_agents(&file, &session.sub_agents) } else { Vec::new() };
        files::transcript(&file, subs, depth, |path| Ok(Tree::read(path, depth)?.into_transcript()))
    }
}
