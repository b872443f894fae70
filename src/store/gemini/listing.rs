//! Finds the sessions' files, reads those that have changed, and groups them by session.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::capture::Capturer;
use super::locator::{Chat, chats_of, cwd_of, file_of, is_chat, root_mark};
use super::sweep::Sweep;
use super::transcript::Replay;
use super::{CHATS, PROJECTS, settings_folder, steps};
use crate::session::{
    Depth, Error, Fingerprint, Key, Order, Result, Session, SessionId, Transcript, format,
};
use crate::store::capture::Capture;
use crate::store::files::{self, Part, Purpose, Root, SharedIds, SubAgentFile};
use crate::store::{Finding, Reader, Scan, drift};
use crate::threads;

/// What the sessions of one project folder share.
struct Project {
    cwd: Option<PathBuf>,
    sweep: Sweep,
}

impl Project {
    fn read(root: &Root, name: &str) -> Self {
        let cwd = cwd_of(root, name);
        Self { sweep: Sweep::of(root, cwd.as_deref()), cwd }
    }
}

/// The files in the projects' folders, known by their names alone.
#[derive(Default)]
struct Inventory {
    chats: Vec<Chat>,
    /// The projects that could not be listed.
    unreadable: BTreeMap<String, Error>,
    /// JSON files whose names are not Gemini CLI's.
    strays: Vec<PathBuf>,
}

fn inventory(root: &Root) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    for project in root.subfolders(PROJECTS)? {
        let folder = root.path.join(PROJECTS).join(&project).join(CHATS);
        let entries = files::entries(&folder).unwrap_or_else(|cause| {
            inventory.unreadable.insert(project.clone(), files::unreadable(&folder, &cause));
            Vec::new()
        });
        for (name, entry) in entries {
            if is_chat(&name) {
                inventory.chats.push(Chat { project: project.clone(), name, ..Chat::default() });
            } else if files::is_json(name.as_ref()) {
                inventory.strays.push(entry.path());
            }
        }
    }
    Ok(inventory)
}

pub fn scan(root: &Root, known: &[Arc<Session>]) -> Result<Scan> {
    let earlier = threads::flat_map(known, 1, |session| chats_of(session));
    let by_name: HashMap<_, _> = earlier.iter().map(|c| ((&c.project, &c.name), c)).collect();
    let Inventory { chats: found, unreadable, strays } = inventory(root)?;
    let look = |chat: &Chat| {
        let known = by_name.get(&(&chat.project, &chat.name)).copied();
        match known.unwrap_or(chat).refreshed(root) {
            Ok(Some(chat)) if chat.facts().id.is_none() && chat.state.bytes > 0 => {
                let path = root.path.join(chat.path());
                (None, Some(format!("cannot read {}: it names no session", path.display())))
            }
            Ok(chat) => (chat, None),
            // What cannot be read just now has not gone.
            Err(error) => (known.cloned(), Some(error.to_string())),
        }
    };
    let (chats, warnings): (Vec<_>, Vec<_>) = threads::map(&found, 1, look).into_iter().unzip();
    let warnings = warnings.into_iter().flatten().chain(unreadable.values().map(Error::to_string));
    let mut scan = Scan { warnings: warnings.collect(), ..Scan::default() };
    let is_said = |record: &Value| {
        record["type"] == "user" || record["type"] == "gemini" || record["messages"].is_array()
    };
    scan.warnings.extend(strays.iter().filter_map(|path| files::stray(path, is_said)));
    let projects: BTreeSet<&str> = found.iter().map(|chat| chat.project.as_str()).collect();
    let marks = projects.into_iter().map(|project| root_mark(root, project));
    let settings = marks.chain([settings_folder(root).join("settings.json")]);
    scan.warnings.extend(settings.filter_map(|path| files::passed_over(&path)));

    let mut chats: Vec<Chat> = chats.into_iter().flatten().collect();
    if let Some(newest) = chats.iter().max_by_key(|chat| chat.state.modified) {
        let (file, now) = (root.path.join(newest.path()), root.environment.now());
        scan.warnings.extend(drift::in_file(&file, newest.state.modified, &steps::TYPES, now));
    }
    chats.extend(earlier.iter().filter(|chat| unreadable.contains_key(&chat.project)).cloned());
    let mut by_id = Known::new();
    known.iter().for_each(|session| by_id.entry(&session.id).or_default().push(session));
    for (id, described) in describe(root, &SharedIds::load(root, Purpose::Scan)?, chats, &by_id) {
        let last = by_id.get(&id).map_or(&[][..], Vec::as_slice);
        let sessions = described.unwrap_or_else(|error| {
            scan.unchanged.extend(last.iter().map(|session| session.digest));
            scan.warnings.push(error.to_string());
            Vec::new()
        });
        let state =
            |s: &Session| (s.stamp, s.expires_at, s.cwd.clone(), s.parent.clone(), s.shares_id);
        for session in sessions {
            match last.iter().find(|it| it.key == session.key && state(it) == state(&session)) {
                Some(same) => scan.unchanged.push(same.digest),
                None => scan.sessions.push(session),
            }
        }
    }
    scan.warnings.order();
    Ok(scan)
}

/// The sessions that were last listed, by their agent's id.
type Known<'a> = HashMap<&'a SessionId, Vec<&'a Session>>;

/// The sessions among the files of one id, which come newest first.
fn divide(
    root: &Root,
    shared: &SharedIds<'_>,
    id: &SessionId,
    chats: &[&Chat],
    known: &Known<'_>,
) -> Result<Vec<Part>> {
    let plain = || known.get(id)?.iter().find(|session| session.key.id == *id);
    let listed = plain().filter(|_| chats.len() > 1).map(|it| chats_of(it)).unwrap_or_default();
    // Files that were one session, and have not changed, need not be compared again.
    let position = |old: &Chat| {
        chats.iter().position(|new| (new.path(), new.state) == (old.path(), old.state))
    };
    let files: Vec<usize> = listed.iter().filter_map(position).collect();
    if [files.len(), listed.len()] == [chats.len(); 2] && !shared.has(id) {
        return Ok(vec![Part { key: id.clone(), files, shares_id: false }]);
    }
    let paths: Vec<PathBuf> = chats.iter().map(|chat| chat.path()).collect();
    let read = |at: usize| transcript(&root.path.join(&paths[at]), id, Depth::Everything);
    shared.divide(id, &paths, listed.first().map(Chat::path).as_deref(), read)
}

/// For each id, the sessions that these files hold.
fn describe(
    root: &Root,
    shared: &SharedIds<'_>,
    mut chats: Vec<Chat>,
    known: &Known<'_>,
) -> Vec<(SessionId, Result<Vec<Session>>)> {
    // Of equals, the one in today's layout: a short folder name, and lines.
    chats.order_by_key(|chat| {
        (Reverse(chat.facts().last_updated), chat.project.len(), Reverse(chat.name.clone()))
    });
    let mut projects: HashMap<&str, (Project, usize)> = HashMap::new();
    // Each file with how many of its project's sessions are newer.
    let mut groups: HashMap<&SessionId, Vec<(&Chat, usize)>> = HashMap::new();
    let mut ids = HashMap::new();
    for (chat, id) in chats.iter().filter_map(|chat| Some((chat, chat.facts().id.as_ref()?))) {
        let (_, newer) = projects
            .entry(&chat.project)
            .or_insert_with(|| (Project::read(root, &chat.project), 0));
        groups.entry(id).or_default().push((chat, *newer));
        *newer += usize::from(chat.facts().has_conversation);
        ids.insert(&chat.name, id);
    }
    let session = |id: &SessionId, group: &[(&Chat, usize)], part: Part| {
        let own = |&at: &usize| {
            let is_rival = |(other, (chat, _)): (usize, &(&Chat, usize))| {
                !part.files.contains(&other) && chat.project == group[at].0.project
            };
            Chat { is_crowded: group.iter().enumerate().any(is_rival), ..group[at].0.clone() }
        };
        let (chats, newer) = (Vec::from_iter(part.files.iter().map(own)), group[part.files[0]].1);
        let (facts, (project, _)) = (chats[0].facts(), &projects[chats[0].project.as_str()]);
        let subs = sub_agents(&root.path.join(chats[0].path()), id);
        let files: Vec<_> = chats.iter().map(|chat| (chat.path(), chat.state)).collect();
        let last_active =
            facts.last_message.or(facts.started_at).unwrap_or(chats[0].state.modified);
        Session {
            key: Key { store: root.id.clone(), id: part.key },
            shares_id: part.shares_id,
            id: id.clone(),
            title: facts.title.clone(),
            stamp: Fingerprint::of(&(files, subs.iter().map(|sub| sub.state).collect::<Vec<_>>())),
            sub_agents: subs.into_iter().map(|sub| sub.id).collect(),
            parent: facts.original.as_ref().and_then(|name| ids.get(name)).map(|&id| id.clone()),
            source: "cli".into(),
            model: facts.model.clone(),
            cwd: chats.iter().find_map(|chat| projects[chat.project.as_str()].0.cwd.clone()),
            started_at: facts.started_at.unwrap_or(last_active),
            last_active,
            hidden: facts.is_sub_agent || !facts.has_conversation,
            tokens: facts.tokens.total(),
            cached_tokens: facts.cached_tokens.total(),
            expires_at: project.sweep.expiry(facts, newer),
            locator: serde_json::to_string(&chats).unwrap_or_default(),
            ..Session::default()
        }
    };
    let sessions = |(id, group): (&SessionId, Vec<(&Chat, usize)>)| {
        let chats: Vec<&Chat> = group.iter().map(|&(chat, _)| chat).collect();
        let parts = divide(root, shared, id, &chats, known);
        let all = |parts: Vec<Part>| parts.into_iter().map(|it| session(id, &group, it)).collect();
        (id.clone(), parts.map(all))
    };
    threads::map(groups, 1, sessions)
}

fn transcript(file: &Path, id: &SessionId, depth: Depth) -> Result<Transcript> {
    let read = |path: &Path| Replay::read(path, depth).map(Replay::into_transcript);
    let (mut whole, started) = read(file)?;
    files::add_sub_agents(&mut whole, sub_agents(file, id), depth, |path| Ok(read(path)?.0));
    whole.sub_agents.iter_mut().for_each(|sub| sub.call = started.get(&sub.id).copied());
    Ok(whole)
}

fn sub_agents(file: &Path, id: &SessionId) -> Vec<SubAgentFile> {
    let folder =
        files::is_uuid(id.as_str()).then(|| files::entries(&file.with_file_name(id.as_str())));
    let found = folder.into_iter().flatten().flatten().map(|(_, entry)| entry.path());
    SubAgentFile::among(found.filter(|path| files::is_json(path)))
}

/// For `doctor`: the projects whose sessions cannot be resumed from here.
pub fn examine(root: &Root) -> Option<Finding> {
    let mut projects: Vec<String> =
        inventory(root).ok()?.chats.into_iter().map(|c| c.project).collect();
    projects.dedup();
    let unplaced = projects.iter().filter(|project| cwd_of(root, project).is_none()).count();
    (unplaced > 0).then(|| Finding {
        topic: "format",
        text: format!(
            "an older release did not record the folder of {}",
            format::count(unplaced, "project")
        ),
        advice: Some("start Gemini CLI once in each such folder".into()),
    })
}

pub struct Visit<'a> {
    root: &'a Root,
    /// Taken once, and only for a session that is not where it was last listed.
    inventory: OnceCell<Result<Inventory>>,
    shared: OnceCell<Result<SharedIds<'a>>>,
    capturer: Capturer<'a>,
}

impl<'a> Visit<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self {
            root,
            inventory: OnceCell::new(),
            shared: OnceCell::new(),
            capturer: Capturer::new(root),
        }
    }

    fn inventory(&self) -> Result<&Inventory> {
        self.inventory.get_or_init(|| inventory(self.root)).as_ref().map_err(Clone::clone)
    }

    fn shared(&self) -> Result<&SharedIds<'a>> {
        self.shared
            .get_or_init(|| SharedIds::load(self.root, Purpose::Visit))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn among<'c>(
        &self,
        key: &SessionId,
        chats: impl Iterator<Item = &'c Chat>,
    ) -> Result<Option<Session>> {
        let (shared, id) = (self.shared()?, self.shared()?.id_of(key));
        let chats = chats.filter_map(|chat| chat.refreshed(self.root).transpose());
        let mut chats: Vec<Chat> = chats.collect::<Result<_>>()?;
        chats.retain(|chat| chat.facts().id.as_ref() == Some(&id));
        let described = describe(self.root, shared, chats, &Known::new()).pop();
        let sessions = described.map_or(Ok(Vec::new()), |(_, sessions)| sessions)?;
        Ok(sessions.into_iter().find(|session| session.key.id == *key))
    }
}

impl Reader for Visit<'_> {
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>> {
        let listed = known.map(chats_of).unwrap_or_default();
        // Resuming a session of the older layout moves it to a new file.
        if listed.first().is_some_and(|chat| chat.name.ends_with(".jsonl"))
            && !self.shared()?.has_key(id)
            && let Some(session) = self.among(id, listed.iter())?
        {
            return Ok(Some(session));
        }
        listed.iter().try_for_each(|chat| chat.refreshed(self.root).map(drop))?;
        match self.session_in_reach(id)? {
            None => self.inventory()?.unreadable.values().next().cloned().map_or(Ok(None), Err),
            found => Ok(found),
        }
    }

    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        let all = &self.inventory()?.chats;
        let short: String = id.as_str().chars().take(8).collect();
        // A file that someone has renamed does not say whose it is.
        let is_named = |chat: &&Chat| chat.name.contains(&short);
        let may_be_its = |chat: &&Chat| is_named(chat) || !has_short_id(&chat.name);
        if !self.shared()?.has_key(id)
            && let Some(session) = self.among(id, all.iter().filter(is_named))?
        {
            return Ok(Some(session));
        }
        self.among(id, all.iter().filter(may_be_its))
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        transcript(&self.root.path.join(file_of(session)), &session.id, depth)
    }

    fn capture(&mut self, session: &Session) -> Result<Capture> {
        self.capturer.capture(session)
    }
}

fn has_short_id(name: &str) -> bool {
    let short = name.rsplit(['.', '-']).nth(1).unwrap_or_default();
    short.len() == 8 && short.bytes().all(|byte| byte.is_ascii_hexdigit())
}
