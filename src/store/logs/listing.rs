//! Finds the logs, reads those that have changed, and makes sessions of them.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::{Item, Logs, tree};
use crate::session::{
    Depth, Error, ErrorKind, Fingerprint, Key, Order, Result, Session, SessionId,
};
use crate::store::files::{self, Companion, FileState, Part, Progress, Purpose, SharedIds};
use crate::store::{Known, Scan, drift};
use crate::threads;

/// One log as it was last read. A session's locator is a list of these: the one to read, and then
/// any copies of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Log {
    /// From the store's folder.
    pub path: PathBuf,
    state: FileState,
    /// Of when its inode last changed. A move or a redaction may keep both its size and its time.
    touched: Fingerprint,
    progress: Progress<Facts>,
}

pub fn logs_of(session: &Session) -> Vec<Log> {
    serde_json::from_str(&session.locator).unwrap_or_default()
}

/// The session's log, from the store's folder.
pub fn file_of(session: &Session) -> PathBuf {
    logs_of(session).into_iter().next().unwrap_or_default().path
}

/// The session's log and then its copies.
pub fn files_of(session: &Session) -> Vec<PathBuf> {
    logs_of(session).into_iter().map(|log| log.path).collect()
}

/// The version of the format that the session's log names.
pub fn version_of(session: &Session) -> Option<u64> {
    logs_of(session).first()?.progress.facts.version
}

/// Refuses a log that is empty, or newer than we know.
pub fn require_known_format(store: &Logs, session: &Session) -> Result<()> {
    let log = logs_of(session).into_iter().next().unwrap_or_default();
    if log.state.bytes == 0 {
        return Err(Error::refused("its file is empty").hint("delete it"));
    }
    if log.progress.facts.version.is_some_and(|version| version > store.format.latest_version()) {
        return Err(Error::refused(tree::NEWER).hint("upgrade librarian"));
    }
    Ok(())
}

fn touched(found: Option<Metadata>) -> Fingerprint {
    Fingerprint::of(&found.map(|found| (found.ctime(), found.ctime_nsec())))
}

impl Log {
    /// As it now is, and not yet read. `None` if it has gone.
    pub fn at(store: &Logs, path: &Path) -> Result<Option<Self>> {
        let file = store.root.path.join(path);
        let found = file.metadata().ok().filter(Metadata::is_file);
        let state = match &found {
            Some(found) => Some(FileState::of(found)),
            // This tells a log that has gone from one that is out of reach.
            None => FileState::at(&file).map_err(|cause| files::unreadable(&file, &cause))?,
        };
        let touched = touched(found);
        Ok(state.map(|state| Self { path: path.into(), state, touched, ..Self::default() }))
    }

    /// Reads what is new since `earlier`. `None` if it has gone.
    pub fn read(self, store: &Logs, earlier: Option<&Self>) -> Result<Option<Self>> {
        let earlier = earlier.cloned().unwrap_or_default();
        if (earlier.state, earlier.touched) == (self.state, self.touched) {
            return Ok(Some(earlier));
        }
        match Facts::read_on(&*store.format, &store.root.path.join(&self.path), earlier.progress) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(Self { progress: read?, ..self })),
        }
    }

    /// A log whose name has no id must have been read.
    pub fn id(&self, store: &Logs) -> Option<SessionId> {
        store.format.id_in(&self.path).or_else(|| self.progress.facts.id.clone())
    }
}

/// What the names in the store's folders tell.
#[derive(Default)]
pub struct Survey {
    /// Those that may be logs.
    pub paths: Vec<PathBuf>,
    /// The folders that could not be listed.
    pub unreadable: Vec<(PathBuf, Error)>,
}

pub fn survey(store: &Logs) -> Result<Survey> {
    let mut survey = Survey::default();
    for pattern in store.shape().logs {
        survey.walk(store, Path::new(""), &Vec::from_iter(pattern.split('/')));
    }
    match survey.unreadable.iter().find(|(folder, _)| folder == store.shape().folder) {
        Some((_, error)) => Err(error.clone()),
        None => Ok(survey),
    }
}

impl Survey {
    fn walk(&mut self, store: &Logs, folder: &Path, pattern: &[&str]) {
        let Some((&first, rest)) = pattern.split_first() else {
            return self.paths.push(folder.into());
        };
        let whole = store.root.path.join(folder);
        let names = match first.strip_prefix('*') {
            None => Ok(vec![first.into()]),
            Some("") => store.root.subfolders(&folder.to_string_lossy()),
            Some(ending) => files::entries(&whole)
                .map(|all| {
                    all.into_iter().map(|it| it.0).filter(|it| it.ends_with(ending)).collect()
                })
                .map_err(|cause| files::unreadable(&whole, &cause)),
        };
        match names {
            Ok(names) => names.iter().for_each(|name| self.walk(store, &folder.join(name), rest)),
            Err(error) => self.unreadable.push((folder.into(), error)),
        }
    }
}

/// The last listing, which is loaded only if some log has changed.
struct Earlier<'a> {
    known: &'a dyn Known,
    sessions: OnceCell<HashMap<&'a SessionId, Vec<&'a Session>>>,
    logs: OnceCell<HashMap<PathBuf, (Log, &'a Session)>>,
}

impl<'a> Earlier<'a> {
    fn sessions(&self, id: &SessionId) -> &[&'a Session] {
        let by_id = || {
            let mut by_id = HashMap::<_, Vec<&Session>>::new();
            self.known.sessions().iter().for_each(|it| by_id.entry(&it.id).or_default().push(it));
            by_id
        };
        self.sessions.get_or_init(by_id).get(id).map_or(&[], Vec::as_slice)
    }

    fn logs(&self) -> &HashMap<PathBuf, (Log, &'a Session)> {
        self.logs.get_or_init(|| {
            let all = self.known.sessions().iter().map(|session| &**session);
            let own = |session| logs_of(session).into_iter().map(move |log| (log, session));
            all.flat_map(own).map(|found| (found.0.path.clone(), found)).collect()
        })
    }
}

pub fn scan(store: &Logs, known: &dyn Known) -> Result<Scan> {
    let Survey { paths, mut unreadable } = survey(store)?;
    let earlier = Earlier { known, sessions: OnceCell::new(), logs: OnceCell::new() };
    let look = |path: &PathBuf| match Log::at(store, path)? {
        Some(log) if log.id(store).is_none() => {
            log.read(store, earlier.logs().get(path).map(|(log, _)| log))
        }
        found => Ok(found),
    };
    let (mut scan, mut groups) = (Scan::default(), HashMap::<SessionId, Vec<Log>>::new());
    for path in paths {
        match look(&path).map(|log| log.map(|log| (log.id(store), log))) {
            Ok(Some((Some(id), log))) => groups.entry(id).or_default().push(log),
            Ok(Some((None, log))) => scan.warnings.extend(stray(store, &log)),
            Ok(None) => {}
            Err(error) => unreadable.push((path, error)),
        }
    }
    if let Some(newest) = groups.values().flatten().max_by_key(|log| log.state.modified) {
        let (file, now) = (store.root.path.join(&newest.path), store.root.environment.now());
        let types = &store.shape().types;
        scan.warnings.extend(drift::in_file(&file, newest.state.modified, types, now));
    }
    // What cannot be read just now has not gone.
    for (place, error) in unreadable {
        scan.warnings.push(error.to_string());
        for (_, (_, session)) in earlier.logs().iter().filter(|(it, _)| it.starts_with(&place)) {
            groups.remove(&session.id);
            scan.unchanged.extend(earlier.sessions(&session.id).iter().map(|it| it.digest));
        }
    }

    let (shared, mut changed) = (SharedIds::load(&store.root, Purpose::Scan)?, Vec::new());
    for (id, mut logs) in groups {
        logs.order_by(|a, b| a.path.cmp(&b.path));
        let sources = sources(store, &shared, &id, &logs);
        if !shared.has(&id) && known.has(digest(&id, sources)) {
            scan.unchanged.push(digest(&id, sources));
            continue;
        }
        match earlier.sessions(&id) {
            last @ [first, ..] if first.digest == digest(&first.key.id, sources) => {
                scan.unchanged.extend(last.iter().map(|session| session.digest));
            }
            last => changed.push((id, logs, sources, last)),
        }
    }
    let describe = |(id, logs, sources, last): (SessionId, Vec<Log>, Fingerprint, &[&Session])| {
        let with_digest = |it: Session| Session { digest: digest(&it.key.id, sources), ..it };
        match sessions_in(store, &shared, &id, logs, last) {
            Ok(sessions) => Ok(Vec::from_iter(sessions.into_iter().map(with_digest))),
            Err(error) => Err((error, Vec::from_iter(last.iter().map(|session| session.digest)))),
        }
    };
    for described in threads::map(changed, 1, describe) {
        match described {
            Ok(sessions) => scan.sessions.extend(sessions),
            Err((error, digests)) => {
                scan.warnings.push(error.to_string());
                scan.unchanged.extend(digests);
            }
        }
    }
    scan.warnings.order();
    scan.warnings.dedup();
    Ok(scan)
}

fn stray(store: &Logs, log: &Log) -> Option<String> {
    let is_said = |record: &serde_json::Value| {
        let is_said = |item: &Item| matches!(item, Item::Said(..));
        record.is_object() && store.format.read(record.clone()).iter().any(is_said)
    };
    files::stray(&store.root.path.join(&log.path), is_said)
}

/// A stamp of all that the sessions with this id are listed from.
fn sources(store: &Logs, shared: &SharedIds<'_>, id: &SessionId, logs: &[Log]) -> Fingerprint {
    let one = |log: &Log| {
        let beside =
            |it: &Companion| touched(it.beside(&store.root.path.join(&log.path)).metadata().ok());
        let companion = store.shape().companion.map(beside);
        let subs = store.format.sub_agents(&store.root, &log.path, id);
        let subs = Vec::from_iter(subs.into_iter().map(|sub| (sub.id, sub.state)));
        Fingerprint::of(&(&log.path, log.state, log.touched, companion, subs))
    };
    Fingerprint::of(&(Vec::from_iter(logs.iter().map(one)), shared.stamp(id)))
}

fn digest(key: &SessionId, sources: Fingerprint) -> Fingerprint {
    Fingerprint::of(&(key, sources))
}

/// The sessions that the logs of one id hold. `last` is how they were last listed.
pub fn sessions_in(
    store: &Logs,
    shared: &SharedIds<'_>,
    id: &SessionId,
    logs: Vec<Log>,
    last: &[&Session],
) -> Result<Vec<Session>> {
    let earlier: Vec<Log> = last.iter().flat_map(|session| logs_of(session)).collect();
    let read = |log: Log| {
        let before = earlier.iter().find(|it| it.path == log.path);
        log.read(store, before).transpose()
    };
    let mut logs: Vec<Log> = logs.into_iter().filter_map(read).collect::<Result<_>>()?;
    // Of equals, the one that the agent would open: out of the archive, and under its own name.
    logs.order_by_key(|Log { path, progress, .. }| {
        let (is_archived, is_renamed) =
            (store.format.is_archived(path), store.format.id_in(path).is_none());
        (Reverse(progress.facts.last_active), is_archived, is_renamed, path.clone())
    });
    let paths = Vec::from_iter(logs.iter().map(|log| log.path.clone()));
    let listed = last.iter().find(|session| session.key.id == *id).map(|it| file_of(it));
    let read = |at: usize| tree::of_session(store, &paths[at], id, Depth::Everything);
    let parts = shared.divide(id, &paths, listed.as_deref(), read)?;
    Ok(parts.into_iter().map(|part| session(store, id, &logs, part)).collect())
}

fn session(store: &Logs, id: &SessionId, logs: &[Log], part: Part) -> Session {
    let own = Vec::from_iter(part.files.iter().map(|&at| &logs[at]));
    let (Log { path, state, progress, .. }, format) = (own[0], &*store.format);
    let facts = progress.facts.clone().with_companion(format, &store.root.path.join(path));
    let subs = format.sub_agents(&store.root, path, id);
    let files = Vec::from_iter(own.iter().map(|log| (&log.path, log.state)));
    let last_active = facts.last_active.or(facts.started_at).unwrap_or(state.modified);
    Session {
        key: Key { store: store.root.id.clone(), id: part.key },
        shares_id: part.shares_id,
        id: id.clone(),
        hidden: !facts.has_conversation && facts.title.is_none(),
        title: facts.title,
        title_origin: facts.title_origin,
        stamp: Fingerprint::of(&(files, Vec::from_iter(subs.iter().map(|sub| sub.state)))),
        sub_agents: subs.into_iter().map(|sub| sub.id).collect(),
        parent: facts.parent.filter(|parent| parent != id),
        source: "cli".into(),
        model: facts.model,
        cwd: facts.cwd,
        branch: facts.branch,
        started_at: facts.started_at.unwrap_or(last_active),
        last_active,
        archived: format.is_archived(path),
        tokens: facts.tokens,
        cached_tokens: facts.cached_tokens,
        cost: facts.cost,
        locator: serde_json::to_string(&own).unwrap_or_default(),
        ..Session::default()
    }
}
