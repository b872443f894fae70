//! Rollout files: where they lie, and what their first and last records say.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lines::{self, Line};
use super::tail::Tail;
use super::{ARCHIVE, SESSIONS};
use crate::session::{Error, Order, Remote, Result, SessionId, Time};
use crate::store::files::{self, FileState};
use crate::store::files::{Keep, Next};
use crate::store::reach;
use crate::threads;

const PREFIX: &str = "rollout-";
const TIME: &str = "%Y-%m-%dT%H-%M-%S";
const TIME_LENGTH: usize = "2026-12-25T06-12-24".len();
/// Years, months and days, and one to spare. It also ends a loop of links.
const DEEPEST: usize = 4;

/// A rollout's path from the home: `…/rollout-TIME-THREAD[_ROLLOUT].jsonl[.zst]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(String);

/// The listing keeps these, so that a file that has not changed is not opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rollout {
    pub name: Name,
    pub state: FileState,
    pub meta: Meta,
    pub last_active: Time,
    /// Fresh tokens and cached ones, those of the history that it is based on included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<(u64, u64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// What a file's first record says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meta {
    pub form: Form,
    pub started_at: Option<Time>,
    pub cwd: Option<PathBuf>,
    pub source: Option<String>,
    pub provider: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<Remote>,
    /// The thread whose sub-agent this is.
    pub owner: Option<SessionId>,
    pub forked_from: Option<SessionId>,
    pub base: Option<Base>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// Items with no envelope, from the earliest releases.
    Bare,
    #[default]
    Legacy,
    Paginated,
}

/// The start of another rollout, which comes before this one in the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    #[serde(rename = "thread_id")]
    pub rollout: String,
    pub end_byte_offset: u64,
}

#[derive(Default)]
pub struct Walk {
    /// Sorted.
    pub names: Vec<Name>,
    pub warnings: Vec<String>,
    /// Set if a folder could not be listed.
    pub closed_folder: Option<Error>,
}

impl Name {
    pub fn parse(path: &str) -> Option<Self> {
        let name = Self(path.into());
        let is_id = |id: &str| uuid::Uuid::try_parse(id).is_ok();
        (name.time_and_ids()?.0.is_ascii() && is_id(name.thread()) && is_id(name.rollout()))
            .then_some(name)
    }

    pub fn new(thread: &SessionId, now: Time) -> Option<Self> {
        let name = format!("{PREFIX}{}-{thread}.jsonl", now.local().format(TIME));
        Some(Self::parse(&name).filter(|name| name.thread() == thread.as_str())?.placed(false))
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// The path by which a row names it, which is the same once it is compressed.
    pub fn plain_path(&self, home: &Path) -> PathBuf {
        home.join(self.0.trim_end_matches(".zst"))
    }

    fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    fn time_and_ids(&self) -> Option<(&str, &str)> {
        let name = self.file_name().strip_prefix(PREFIX)?;
        let stem = name.strip_suffix(".jsonl").or_else(|| name.strip_suffix(".jsonl.zst"))?;
        let (time, ids) = stem.split_at_checked(TIME_LENGTH)?;
        Some((time, ids.strip_prefix('-')?))
    }

    pub fn thread(&self) -> &str {
        self.time_and_ids().and_then(|(_, ids)| ids.split('_').next()).unwrap_or_default()
    }

    /// The thread's id, unless a rewind began this file.
    pub fn rollout(&self) -> &str {
        self.time_and_ids().and_then(|(_, ids)| ids.rsplit('_').next()).unwrap_or_default()
    }

    /// When it was begun, give or take a time zone.
    pub fn time(&self) -> Option<Time> {
        let time = chrono::NaiveDateTime::parse_from_str(self.time_and_ids()?.0, TIME).ok()?;
        Some(Time(time.and_utc().timestamp_micros()))
    }

    pub fn is_archived(&self) -> bool {
        self.0.starts_with(ARCHIVE)
    }

    /// Where Codex puts this file.
    pub fn placed(&self, archived: bool) -> Self {
        let date = self.time_and_ids().and_then(|(time, _)| time.split('T').next());
        let dated = || {
            format!("{SESSIONS}/{}", date.unwrap_or_default().replace('-', "/").replace('.', ""))
        };
        Self(format!("{}/{}", if archived { ARCHIVE.into() } else { dated() }, self.file_name()))
    }

    /// Among copies of one rollout, the lowest counts.
    pub fn rank(&self) -> (bool, bool) {
        (self.is_archived(), lines::is_compressed(self.path()))
    }
}

fn is_said(record: &Value) -> bool {
    ["response_item", "event_msg", "message"].iter().any(|kind| record["type"] == *kind)
}

/// The names of all rollouts. It looks in no file but one whose name is odd.
pub fn walk(home: &Path) -> Result<Walk> {
    let opened = reach::check(home).and_then(|()| home.read_dir());
    opened.map_err(|cause| Error::unreadable(cause.to_string()))?;
    let mut walk = Walk::default();
    let mut waiting = vec![(SESSIONS.to_owned(), 0), (ARCHIVE.to_owned(), 0)];
    while let Some((folder, depth)) = waiting.pop() {
        let path = home.join(&folder);
        let entries = match files::entries(&path) {
            Ok(entries) => entries,
            Err(cause) if folder == SESSIONS => return Err(Error::file("read", &path, &cause)),
            Err(cause) => {
                let error = walk.closed_folder.insert(Error::file("read", &path, &cause));
                walk.warnings.push(error.to_string());
                continue;
            }
        };
        for (name, entry) in entries {
            let relative = format!("{folder}/{name}");
            if let Some(name) = Name::parse(&relative) {
                walk.names.push(name);
            } else if name.starts_with(PREFIX) && name.ends_with(".json") {
                let path = entry.path();
                walk.warnings.push(format!("{} is in too early a form to read", path.display()));
            } else if depth < DEEPEST && is_folder(&entry, home) {
                waiting.push((relative, depth + 1));
            } else if name.ends_with(".jsonl") || name.ends_with(".jsonl.zst") {
                walk.warnings.extend(files::stray(&entry.path(), is_said));
            }
        }
    }
    walk.names.order();
    Ok(walk)
}

/// A link counts if it leads out of the home, or may. Any other shows what is found anyway.
fn is_folder(entry: &std::fs::DirEntry, home: &Path) -> bool {
    let leads_out = || {
        let (target, home) = entry.path().canonicalize().ok().zip(home.canonicalize().ok())?;
        Some(target.is_dir() && !target.starts_with(&home) && !home.starts_with(&target))
    };
    entry
        .file_type()
        .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && leads_out() != Some(false)))
}

/// `None` for what has gone, or is no plain file.
pub fn state(home: &Path, name: &Name) -> Result<Option<FileState>> {
    let path = home.join(name.path());
    FileState::at(&path).map_err(|cause| files::unreadable(&path, &cause))
}

pub fn states(home: &Path, names: &[Name]) -> Vec<Result<Option<FileState>>> {
    threads::map(names, 1024, |name| state(home, name))
}

impl Rollout {
    /// The model costs more reading, and a thread's row has it too.
    pub fn read(home: &Path, name: &Name, state: FileState, needs_model: bool) -> Result<Self> {
        let (meta, path) = (Meta::read(home, name)?, home.join(name.path()));
        let Tail { last_active, tokens, model } = match meta.form {
            Form::Bare => Tail { last_active: Some(state.modified), ..Tail::default() },
            _ => Tail::read(&path, state.bytes, needs_model)
                .map_err(|cause| files::unreadable(&path, &cause))?,
        };
        let last_active = last_active.max(meta.started_at).unwrap_or(state.modified);
        Ok(Self { name: name.clone(), state, meta, last_active, tokens, model })
    }

    pub fn is_bare(&self) -> bool {
        self.meta.form == Form::Bare
    }
}

impl Meta {
    pub fn read(home: &Path, name: &Name) -> Result<Self> {
        let (path, mut meta) = (home.join(name.path()), Self::default());
        let read = lines::open(&path).and_then(|file| {
            lines::read(file, Keep::Start, |line| {
                meta = Self::of(line);
                Next::Stop
            })
        });
        read.map(|_| meta).map_err(|cause| files::unreadable(&path, &cause))
    }

    pub fn of(line: &Line<'_>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Fields {
            timestamp: Value,
            cwd: Value,
            source: Value,
            model_provider: Value,
            history_mode: Value,
            history_base: Value,
            parent_thread_id: Value,
            forked_from_id: Value,
            git: Value,
        }
        let payload = line.payload.filter(|_| &*line.kind == "session_meta");
        let fields = payload.and_then(|payload| serde_json::from_str::<Fields>(payload.get()).ok());
        let form = match &fields {
            Some(fields) if fields.history_mode == "paginated" => Form::Paginated,
            None if line.payload.is_none() => Form::Bare,
            None if line.ordinal.is_some() => Form::Paginated,
            _ => Form::Legacy,
        };
        let fields = fields.unwrap_or_default();
        let spawned_by = &fields.source["subagent"]["thread_spawn"]["parent_thread_id"];
        let source = fields.source.as_object().and_then(|source| source.keys().next().cloned());
        let source = source.or_else(|| fields.source.as_str().map(Into::into));
        // Only a sub-agent's source is an object.
        let parent = fields.parent_thread_id.as_str().filter(|_| fields.source.is_object());
        Self {
            form,
            started_at: fields.timestamp.as_str().and_then(Time::parse_rfc3339).or(line.time()),
            cwd: fields.cwd.as_str().map(Into::into),
            source,
            provider: fields.model_provider.as_str().map(Into::into),
            branch: fields.git["branch"].as_str().map(Into::into),
            remote: fields.git["repository_url"].as_str().and_then(Remote::parse),
            owner: parent.or(spawned_by.as_str()).map(Into::into),
            forked_from: fields.forked_from_id.as_str().map(Into::into),
            base: serde_json::from_value(fields.history_base).ok(),
        }
    }
}
