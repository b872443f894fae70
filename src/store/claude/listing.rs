//! Lists the sessions, reading the files that have changed.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::facts::{ARCHIVE_FILE, Facts, TITLE_FILE};
use super::inventory::{Inventory, Place, sub_agent_id};
use super::layout::Files;
use super::locator::{file_in, file_of, projects_of};
use super::sweep::Sweep;
use super::{HISTORY, PROJECTS, parts, record};
use crate::session::{
    Depth, Error, ErrorKind, Fingerprint, Key, Order, Result, Session, SessionId, TitleOrigin,
    Transcript,
};
use crate::store::capture::Capture;
use crate::store::files::{
    self, Capturer, FileState, Progress, Purpose, Root, SharedIds, SubAgentFile,
};
use crate::store::{Cursor, Known, ReadOn, Reader, Scan, drift, reach};
use crate::threads;

/// A smaller file is read again whole, which costs less than carrying its progress in the catalog.
const READ_ON_BYTES: u64 = 128 * 1024;
/// The files to read are shared among threads in this many lots at most.
const MOST_LOTS: usize = 512;

pub fn require_reach(root: &Root, session: &Session) -> Result<()> {
    reach::require_files(&root.path, projects_of(session).map(|at| file_in(at, &session.id)))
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

fn transcript(file: &Path, neighbours: &[SessionId], depth: Depth) -> Result<Transcript> {
    super::transcript::read(file, sub_agents(file, neighbours), depth)
}

/// What a scan and a visit both go by.
struct Setting<'a> {
    root: &'a Root,
    sweep: Sweep,
    shared: SharedIds<'a>,
}

/// What the names and times of a session's files tell.
struct Found<'a> {
    setting: &'a Setting<'a>,
    id: &'a SessionId,
    /// The file to read, and then its copies.
    places: &'a [Place],
    subs: Vec<SubAgentFile>,
    stamp: Fingerprint,
}

impl<'a> Setting<'a> {
    fn of(root: &'a Root, purpose: Purpose) -> Result<Self> {
        Ok(Self { root, sweep: Sweep::of(root), shared: SharedIds::load(root, purpose)? })
    }

    /// The sessions in the files of one id. `known` is the one last listed under the plain id.
    fn sessions(
        &self,
        id: &SessionId,
        places: &mut [Place],
        known: Option<&Session>,
    ) -> Result<Vec<Session>> {
        let newness = |place: &Place| (place.state.modified, place.state.bytes);
        places.order_by(|a, b| (newness(b), &a.project).cmp(&(newness(a), &b.project)));
        let paths: Vec<_> = places.iter().map(|place| file_in(&place.project, id)).collect();
        let read = |at: usize| {
            transcript(&self.root.path.join(&paths[at]), &places[at].neighbours, Depth::Everything)
        };
        let parts = self.shared.divide(id, &paths, known.map(file_of).as_deref(), read)?;
        let mut sessions = Vec::new();
        for part in parts {
            let own: Vec<Place> = part.files.iter().map(|&at| places[at].clone()).collect();
            let Some(found) = Found::at(self, id, &own) else { continue };
            let mut session = found.read(known)?;
            (session.key.id, session.shares_id) = (part.key, part.shares_id);
            sessions.push(session);
        }
        Ok(sessions)
    }

    /// A digest of all the files of an id, in any order.
    fn digest(&self, id: &SessionId, places: &[Place]) -> Fingerprint {
        let each = places.chunks(1).filter_map(|place| Found::at(self, id, place));
        Fingerprint(each.fold(0, |sum, found| sum.wrapping_add(found.digest().0)))
    }
}

/// The digests of the `count` sessions of one id. Each depends on `all` its files, since a change to
/// one can part it from its copy.
fn digests(
    all: Fingerprint,
    count: usize,
    keys: Option<Fingerprint>,
) -> impl Iterator<Item = Fingerprint> {
    (0..count).map(move |at| keys.map_or(all, |keys| Fingerprint::of(&(all, keys, at, count))))
}

impl<'a> Found<'a> {
    fn at(setting: &'a Setting<'a>, id: &'a SessionId, places: &'a [Place]) -> Option<Self> {
        let place = places.first()?;
        let file = || setting.root.path.join(file_in(&place.project, id));
        let side = place.has_side_folder.then(|| file().with_extension(""));
        let has_more = side.is_some() || !place.neighbours.is_empty();
        let subs = if has_more { sub_agents(&file(), &place.neighbours) } else { Vec::new() };
        let marks = [TITLE_FILE, ARCHIVE_FILE]
            .map(|name| FileState::at(&side.as_ref()?.join(name)).ok().flatten());
        let states = places.iter().map(|place| place.state).chain(subs.iter().map(|sub| sub.state));
        let stamp =
            states.fold(Fingerprint::of(&marks), |stamp, state| Fingerprint::of(&(stamp, state)));
        Some(Self { setting, id, places, subs, stamp })
    }

    fn digest(&self) -> Fingerprint {
        let own = Fingerprint::of(&(self.id, self.stamp, &self.setting.sweep));
        let own = self.subs.iter().fold(own, |digest, sub| Fingerprint::of(&(digest, &sub.id)));
        self.places.iter().fold(own, |digest, place| Fingerprint::of(&(digest, &place.project)))
    }

    /// Reads on from where `known` stopped, if it can.
    fn read(self, known: Option<&Session>) -> Result<Session> {
        let Self { setting: Setting { root, sweep, .. }, id, places, subs, stamp } = self;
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
            expires_at: sweep.expiry(place.state.modified, &facts),
            source,
            cwd: facts.cwd().map(Into::into),
            started_at: facts.started_at.unwrap_or(last_active),
            last_active,
            archived: side.is_some_and(|side| facts.is_archived(&side)),
            hidden: !facts.has_conversation,
            tokens: facts.tokens.total(),
            cached_tokens: facts.cached_tokens.total(),
            cost: facts.cost,
            branch: facts.branch,
            model: facts.model,
            parent: facts.parent,
            stamp,
            locator,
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
        let mut by_id: HashMap<&SessionId, Vec<&Session>> = HashMap::default();
        known.sessions().iter().for_each(|it| by_id.entry(&it.id).or_default().push(it));
        by_id
    });
    let setting = Setting::of(root, Purpose::Scan)?;
    let recognise = |id: &SessionId, place: &Place| {
        let digest = Found::at(&setting, id, std::slice::from_ref(place))?.digest();
        (known.has(digest) && !setting.shared.has(id)).then_some(digest)
    };
    let Inventory { unchanged, mut places, failures, strays, newest } =
        Inventory::of(root, &|sub| owners.get(sub).map(|&id| id.clone()), &recognise)?;
    let look = |mut scan: Scan, &mut (id, ref mut places): &mut (&SessionId, &mut Vec<Place>)| {
        let (all, keys) = (setting.digest(id, places), setting.shared.stamp(id));
        let is_known = |&count: &usize| digests(all, count, keys).all(|it| known.has(it));
        if let Some(count) = (1..=places.len()).find(is_known) {
            scan.unchanged.extend(digests(all, count, keys));
            return scan;
        }
        let last = || by_id.get(id).into_iter().flatten().copied();
        let needs_last = places.len() > 1 || places[0].state.bytes >= READ_ON_BYTES;
        let plain = needs_last.then(|| last().find(|session| session.key.id == *id)).flatten();
        match setting.sessions(id, places, plain) {
            Ok(sessions) => {
                // Keys that were given out just now have no stamp yet, so the next scan looks again.
                let keys = keys.or((sessions.len() > 1).then(Fingerprint::default));
                let digests = digests(all, sessions.len(), keys);
                let numbered = sessions.into_iter().zip(digests);
                scan.sessions
                    .extend(numbered.map(|(session, digest)| Session { digest, ..session }));
            }
            Err(error) if error.kind == ErrorKind::NotFound && places.len() == 1 => {}
            // What cannot be read just now has not gone.
            Err(error) => {
                scan.unchanged.extend(last().map(|session| session.digest));
                scan.warnings.push(error.to_string());
            }
        }
        scan
    };
    let warnings = failures.iter().map(|(_, error)| error.to_string()).collect();
    let mut scan = Scan { unchanged, warnings, ..Scan::default() };
    let mut all: Vec<_> = places.iter_mut().collect();
    let lot = 1 + all.len() / MOST_LOTS;
    let look_at_all = |lot: &mut [_]| lot.iter_mut().fold(Scan::default(), look);
    for part in threads::map(all.chunks_mut(lot), 1, look_at_all) {
        scan.sessions.extend(part.sessions);
        scan.unchanged.extend(part.unchanged);
        scan.warnings.extend(part.warnings);
    }
    if failures.is_empty() {
        let (now, (modified, file)) = (root.environment.now(), newest.unwrap_or_default());
        let [log, projects] = [HISTORY, PROJECTS].map(|name| root.path.join(name));
        scan.warnings.extend(drift::in_file(&file, modified, &record::TYPES, now));
        scan.warnings.extend(drift::in_prompts(&log, modified, &[&projects], now));
    } else {
        keep_out_of_reach(root, known, &failures, &mut scan);
    }
    let is_said = |record: &Value| {
        (record["type"] == "user" || record["type"] == "assistant") && record["isSidechain"] != true
    };
    scan.warnings.extend(strays.iter().filter_map(|path| files::stray(path, is_said)));
    scan.warnings.extend(files::passed_over(&root.path.join("settings.json")));
    scan.warnings.order();
    Ok(scan)
}

/// A session whose file is out of reach stays as it was last listed, even if a copy of it is not.
fn keep_out_of_reach(
    root: &Root,
    known: &dyn Known,
    failures: &[(PathBuf, Error)],
    scan: &mut Scan,
) {
    let failed: HashSet<&Path> = failures.iter().map(|(path, _)| &**path).collect();
    let is_out_of_reach = |session: &Session| {
        root.path.join(file_of(session)).ancestors().take(2).any(|path| failed.contains(path))
    };
    let kept: Vec<_> = known.sessions().iter().filter(|session| is_out_of_reach(session)).collect();
    let keys: HashSet<&Key> = kept.iter().map(|session| &session.key).collect();
    scan.sessions.retain(|session| !keys.contains(&session.key));
    scan.unchanged.extend(kept.iter().map(|session| session.digest));
}

pub struct Visit<'a> {
    root: &'a Root,
    /// Not needed for reading a transcript.
    setting: OnceCell<Result<Setting<'a>>>,
    /// Taken once, and only for a session that is not where it was last listed.
    inventory: OnceCell<Result<Inventory>>,
    capturer: Capturer<'a, Files<'a>>,
}

impl<'a> Visit<'a> {
    pub fn new(root: &'a Root) -> Self {
        let capturer = Capturer::new(&root.path, Files::new(root));
        Self { root, setting: OnceCell::new(), inventory: OnceCell::new(), capturer }
    }

    fn inventory(&self) -> Result<&Inventory> {
        let inventory =
            self.inventory.get_or_init(|| Inventory::of(self.root, &|_| None, &|_, _| None));
        inventory.as_ref().map_err(Clone::clone)
    }

    /// The place as it is now, if the file is still there.
    fn revisit(&self, id: &SessionId, project: &str, subs: &[SessionId]) -> Result<Option<Place>> {
        let file = self.root.path.join(file_in(project, id));
        let state = FileState::at(&file).map_err(|cause| files::unreadable(&file, &cause))?;
        let has_side_folder = file.with_extension("").exists();
        let (project, neighbours) = (project.into(), subs.into());
        Ok(state.map(|state| Place { project, state, has_side_folder, neighbours }))
    }

    fn setting(&self) -> Result<&Setting<'a>> {
        self.setting
            .get_or_init(|| Setting::of(self.root, Purpose::Visit))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn find(&self, key: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let setting = self.setting()?;
        let (id, mut places) = (&setting.shared.id_of(key), Vec::new());
        if let Some(known) = known {
            for project in projects_of(known) {
                places.extend(self.revisit(id, project, &known.sub_agents)?);
            }
        }
        if places.is_empty() || setting.shared.has(id) {
            places.clear();
            for place in self.inventory()?.places.get(id).into_iter().flatten() {
                places.extend(self.revisit(id, &place.project, &place.neighbours)?);
            }
        }
        match setting.sessions(id, &mut places, None) {
            Err(error) if error.kind == ErrorKind::NotFound && places.len() == 1 => Ok(None),
            read => Ok(read?.into_iter().find(|session| session.key.id == *key)),
        }
    }
}

impl Reader for Visit<'_> {
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        match self.find(id, known)? {
            None => {
                let id = self.setting()?.shared.id_of(id);
                self.inventory()?.failure_for(&id).cloned().map_or(Ok(None), Err)
            }
            found => Ok(found),
        }
    }

    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        self.find(id, None)
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        let file = self.root.path.join(file_of(session));
        match session.sub_agents.is_empty() {
            true => super::transcript::read(&file, Vec::new(), depth),
            false => transcript(&file, &session.sub_agents, depth),
        }
    }

    fn capture(&mut self, session: &Session) -> Result<Capture> {
        self.capturer.capture(session)
    }

    fn read_on(&mut self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        let file = self.root.path.join(file_of(session));
        let mut read = parts::read(&file, cursor)?;
        if let ReadOn::Part(part) = &mut read
            && part.next.is_none()
            && !session.sub_agents.is_empty()
        {
            let subs = sub_agents(&file, &session.sub_agents);
            part.transcript.bytes += subs.iter().map(|sub| sub.state.bytes).sum::<u64>();
        }
        Ok(read)
    }
}
