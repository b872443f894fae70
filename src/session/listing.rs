//! A session as it is listed: everything but its transcript.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::label::{self, Label};
use super::{
    Action, CopyId, DAY, Error, Fingerprint, FolderMap, Key, Measure, MeasureDraft, OpenIn,
    Project, Repository, Result, SessionId, SummaryDraft, Time, Transcript, Vaulted, format,
};

/// Without a firm sign, a session this recently active counts as live.
const RECENT: Duration = Duration::from_secs(600);
/// How long before an agent's own sweep a session counts as expiring.
const EXPIRY_NOTICE: Duration = Duration::from_secs(7 * 86_400);

/// The catalog stores these in a positional format: raise its version when the fields change.
/// The trash stores them as JSON: never rename a field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    #[serde(skip)]
    pub key: Key,
    /// The id that the agent lists and resumes.
    pub id: SessionId,
    pub title: Option<String>,
    pub title_origin: TitleOrigin,
    /// The segments before the current one, oldest first.
    pub earlier: Vec<Segment>,
    pub sub_agents: Vec<SessionId>,
    /// Of a copy in the trash: the segments of the other sessions that went with it.
    pub parts: Vec<Segment>,
    /// The key's id of the session that this one was forked from.
    pub parent: Option<SessionId>,
    pub source: CompactString,
    pub model: Option<CompactString>,
    pub cwd: Option<PathBuf>,
    pub repository: Option<Repository>,
    /// The scheduled job that this is one run of.
    pub job: Option<CompactString>,
    pub started_at: Time,
    pub last_active: Time,
    pub archived: bool,
    pub pinned: bool,
    /// Left out of the agent's own list for a reason other than archiving.
    pub hidden: bool,
    /// Hidden for its source alone, so that asking for that source shows it.
    pub hidden_by_source: bool,
    /// The git branch that it last worked on.
    pub branch: Option<CompactString>,
    /// All that the model read or wrote, but for what it read from a cache.
    pub tokens: u64,
    pub cached_tokens: u64,
    /// In dollars, if the agent recorded it.
    pub cost: Option<f64>,
    /// When the agent's own sweep may delete it.
    pub expires_at: Option<Time>,
    /// Changes whenever the transcript may have.
    pub stamp: Fingerprint,
    /// The store's own note of where the session lies.
    pub locator: String,
    /// Another session in its store has the same id, so only their keys tell them apart.
    pub shares_id: bool,
    /// Present if its agent does not have it, and the vault does.
    pub vaulted: Option<Box<Vaulted>>,

    /// Of its id and what it was listed from, so that a scan can say that it has not changed
    /// without building it. If the store sets none, the catalog does.
    #[serde(skip)]
    pub digest: Fingerprint,

    // The rest is laid over what the store said.
    /// Absent until the transcript has been read.
    #[serde(skip)]
    pub measure: Option<Measure>,
    /// Stands for the label that was made for it, if other sessions have that too.
    #[serde(skip)]
    pub distinct_label: Option<String>,
    /// Absent if it has no folder.
    #[serde(skip)]
    pub project: Option<Arc<Project>>,
    #[serde(skip)]
    pub tags: Vec<String>,
    /// The moves of its folder, oldest first. Only a handoff has them.
    #[serde(skip)]
    pub moves: Vec<FolderMap>,
    /// The REF of its original, if it was forked from another store.
    #[serde(skip)]
    pub carried_from: Option<String>,
    /// Which copy this is, if it is one in the trash.
    #[serde(skip)]
    pub copy: Option<CopyId>,
    /// A firm sign that the session is in use.
    #[serde(skip)]
    pub live_sign: Option<String>,
    /// Where it runs, if that is known. It then has a live sign too.
    #[serde(skip)]
    pub open_in: Option<Arc<OpenIn>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub id: SessionId,
    pub title: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TitleOrigin {
    User,
    Automatic,
    /// The agent does not record who wrote a title.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Liveness {
    Idle,
    /// Perhaps open: recently active, or within reach of a running agent. `--force` overrides it.
    Guess(String),
    Firm(String),
}

impl Measure {
    pub fn of(session: &Session, transcript: &Transcript) -> Self {
        session.measured(transcript.into(), &transcript.into()).0
    }
}

impl Session {
    /// The measure of its transcript as it is now, and the label in that.
    pub fn measured(
        &self,
        draft: MeasureDraft,
        summary: &SummaryDraft,
    ) -> (Measure, Option<Label>) {
        let label = self.needs_label().then(|| summary.label(self.branch.as_deref())).flatten();
        let measure = Measure {
            stamp: self.text_stamp(),
            opening: label.as_ref().map(|label| label.text.clone()),
            has_decision: summary.has_decision(),
            ..draft.finish()
        };
        (measure, label)
    }

    /// What its row is called: its title, else a title made from its request, else its id.
    pub fn label(&self) -> &str {
        self.made_label().or(self.title.as_deref()).unwrap_or(self.id.as_str())
    }

    /// Its label, unless that is its title or its id.
    pub fn made_label(&self) -> Option<&str> {
        let made = self.opening().filter(|_| self.needs_label())?;
        Some(self.distinct_label.as_deref().unwrap_or(made))
    }

    /// Whether it has no title, or only its agent's placeholder.
    pub fn needs_label(&self) -> bool {
        let is_chosen = self.title_origin == TitleOrigin::User;
        self.title.as_deref().is_none_or(|title| !is_chosen && label::is_placeholder(title))
    }

    /// Refuses a session that only the vault has.
    pub fn require_in_store(&self) -> Result<()> {
        let hint = || format!("restore it first, with `librarian restore {}`", self.key);
        let refusal = |_| Err(Error::refused("it is only in the vault").hint(hint()));
        self.vaulted.as_ref().map_or(Ok(()), refusal)
    }

    /// Whether its key is its id with a suffix, as another session had that id first.
    pub fn has_suffixed_key(&self) -> bool {
        let suffix = self.key.id.as_str().strip_prefix(self.id.as_str());
        suffix.is_some_and(|suffix| suffix.starts_with('@'))
    }

    /// The label that was made for it, which other sessions may have too.
    pub fn opening(&self) -> Option<&str> {
        self.measure.as_ref()?.opening.as_deref()
    }

    /// The REF of the session that it was forked or handed off from, which may be gone.
    pub fn parent_ref(&self) -> Option<String> {
        self.forked_from().or_else(|| self.measure.as_ref()?.handed_off_from.clone())
    }

    /// The REF of the session that it was forked from, in its own store or another.
    pub fn forked_from(&self) -> Option<String> {
        let own = self.parent.as_ref().map(|id| format!("{}{id}", self.key.store.link_prefix()));
        own.or_else(|| self.carried_from.clone())
    }

    /// Its project's name, else its source, unless that is only the usual terminal.
    pub fn whereabouts(&self) -> &str {
        match &self.project {
            Some(project) => &project.name,
            None if self.source == "cli" => "",
            None => &self.source,
        }
    }

    pub fn messages(&self) -> Option<usize> {
        self.measure.as_ref().map(|measure| measure.messages)
    }

    /// Whether the catalog holds the transcript as it now is.
    pub fn is_indexed(&self) -> bool {
        self.measure.as_ref().is_some_and(|measure| measure.stamp == self.text_stamp())
    }

    /// The stamp of what the catalog keeps, which includes a label only while it needs one.
    pub fn text_stamp(&self) -> Fingerprint {
        Fingerprint(self.stamp.0 ^ i64::from(self.needs_label()))
    }

    pub fn is_partly_read(&self) -> bool {
        self.measure.as_ref().is_some_and(|measure| measure.is_partial)
    }

    pub fn is_empty(&self) -> bool {
        self.messages() == Some(0) && !self.is_partly_read()
    }

    pub fn is_parked(&self) -> bool {
        self.title.is_some()
            && !self.is_partly_read()
            && self.measure.as_ref().is_some_and(|m| m.messages == 0 || m.only_acknowledged)
    }

    pub fn is_expiring(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|at| at <= now.plus(EXPIRY_NOTICE))
    }

    /// The key that the vault files it under, which is also its key once it is restored.
    pub fn vault_key(&self) -> Key {
        let id = self.vaulted.as_ref().map_or(&self.key.id, |vaulted| &vaulted.key_id);
        Key { store: self.key.store.clone(), id: id.clone() }
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.live_sign.is_some() || self.is_recent(now)
    }

    /// From the listing alone. Before a delete, `Planner::liveness` asks the running agents too.
    pub fn liveness(&self, now: Time) -> Liveness {
        match &self.live_sign {
            Some(sign) => Liveness::Firm(sign.clone()),
            None if self.is_recent(now) => {
                Liveness::Guess(format!("active {}", format::ago(self.last_active, now)))
            }
            None => Liveness::Idle,
        }
    }

    /// A time a little ahead is another machine's clock; one far ahead is no sign of anything.
    fn is_recent(&self, now: Time) -> bool {
        self.vaulted.is_none() && (now.minus(RECENT)..now.plus(DAY)).contains(&self.last_active)
    }

    /// The sign, if any, that names one of its segments or sub-agents.
    pub fn sign_among(&self, signs: &HashMap<SessionId, String>) -> Option<String> {
        self.ids().chain(&self.sub_agents).find_map(|id| signs.get(id)).cloned()
    }

    /// Whether it already is as `action` would leave it.
    pub fn satisfies(&self, action: &Action) -> bool {
        match action {
            Action::Archive | Action::Unarchive => self.archived == (*action == Action::Archive),
            Action::Pin | Action::Unpin => self.pinned == (*action == Action::Pin),
            Action::Tag { name } => self.tags.contains(name),
            Action::Untag { name } => !self.tags.contains(name),
            Action::Rename { new_title } => {
                self.title == *new_title && self.title_origin != TitleOrigin::Automatic
            }
            Action::Offload => self.vaulted.is_some(),
            Action::Delete
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. }
            | Action::Restore { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Carry { .. }
            | Action::Unknown { .. } => false,
        }
    }

    /// The ids of all segments, the current one last.
    pub fn ids(&self) -> impl Iterator<Item = &SessionId> {
        self.earlier.iter().map(|segment| &segment.id).chain([&self.id])
    }

    /// Its own ids, and those of the parts that went to the trash with it.
    pub fn ids_with_parts(&self) -> impl Iterator<Item = &SessionId> {
        self.ids().chain(self.parts.iter().map(|part| &part.id))
    }

    /// The titles of all segments, the current one last.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().filter_map(|s| s.title.as_deref()).chain(self.title.as_deref())
    }
}
