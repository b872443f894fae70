//! The filters of a query that test a session's listing.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::values::{self, Commit, Comparison};
use crate::project::{self, Absences};
use crate::session::{Environment, Error, Key, Result, Session, Time};
use crate::store::AGENTS;

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Agent(&'static str),
    /// `None` is every profile.
    Profile(Option<String>),
    Source(String),
    Model(String),
    Tag(String),
    Id(String),
    Job(String),
    /// That folder and below, as typed and with links followed.
    Folder([PathBuf; 2]),
    /// Any folder with these parts in its path.
    FolderNamed(String),
    /// The project with one of these roots.
    Project([PathBuf; 2]),
    /// Any project whose root ends with these parts.
    ProjectNamed(String),
    Branch(String),
    /// Only in the vault, from this machine or with `*` from any.
    Machine(String),
    Commit(Commit),
    ActiveBefore(Time),
    ActiveFrom(Time),
    During(Range<Time>),
    Messages(Comparison),
    Cost(Comparison),
    Tokens(Comparison),
    Size(Comparison),
    Is(SessionState),
    /// Its folder is gone.
    Orphan(Absences),
    /// For each session that has been scanned, whether it has one.
    HasSecret(Arc<HashMap<Key, bool>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionState {
    Archived,
    Pinned,
    Parked,
    Live,
    Empty,
    Untitled,
    Hidden,
    Expiring,
    Fork,
    Vaulted,
    Any,
}

const STATES: [(&str, SessionState); 11] = [
    ("archived", SessionState::Archived),
    ("pinned", SessionState::Pinned),
    ("parked", SessionState::Parked),
    ("live", SessionState::Live),
    ("empty", SessionState::Empty),
    ("untitled", SessionState::Untitled),
    ("hidden", SessionState::Hidden),
    ("expiring", SessionState::Expiring),
    ("fork", SessionState::Fork),
    ("vaulted", SessionState::Vaulted),
    ("any", SessionState::Any),
];

impl Filter {
    pub const NAMES: [&str; 23] = [
        "agent", "profile", "source", "model", "tag", "id", "job", "dir", "older", "newer",
        "before", "after", "during", "messages", "cost", "tokens", "size", "is", "project",
        "branch", "commit", "has", "machine",
    ];

    pub fn parse(name: &str, value: &str, environment: &Environment) -> Result<Self> {
        let lower = value.trim().to_lowercase();
        if lower.is_empty() {
            return Err(Error::usage("it needs a value after the colon")
                .hint("to search for the word itself, put it in quotes"));
        }
        let now = environment.now();
        Ok(match name {
            "agent" => {
                Self::Agent(one_of(&lower, AGENTS.iter().map(|agent| (agent.name, agent.name)))?)
            }
            "profile" => Self::Profile(Some(lower).filter(|name| name != "*")),
            "source" => Self::Source(lower),
            "model" => Self::Model(lower),
            "tag" => Self::Tag(lower.trim_start_matches('#').into()),
            "id" => Self::Id(value.into()),
            "job" => Self::Job(value.into()),
            "dir" if value.starts_with(['/', '~', '.']) => {
                let folder = environment.expand(value);
                Self::Folder([folder.canonicalize().unwrap_or_else(|_| folder.clone()), folder])
            }
            "dir" => Self::FolderNamed(format!("/{}/", lower.trim_end_matches('/'))),
            "project"
                if value.starts_with(['/', '~'])
                    || Path::new(value).starts_with(".")
                    || Path::new(value).starts_with("..") =>
            {
                let folder = environment.expand(value);
                let found = project::look(&folder, &environment.home).repository;
                Self::Project([found.map_or_else(|| folder.clone(), |it| it.root.into()), folder])
            }
            "project" => Self::ProjectNamed(lower.replace('\\', "/").trim_end_matches('/').into()),
            "branch" => Self::Branch(lower),
            "machine" => Self::Machine(lower),
            "commit" => Self::Commit(Commit::parse(&lower)?),
            "older" => Self::ActiveBefore(values::ago(&lower, now)?),
            "newer" => Self::ActiveFrom(values::ago(&lower, now)?),
            "before" => Self::ActiveBefore(values::period(value, now)?.start),
            "after" => Self::ActiveFrom(values::period(value, now)?.start),
            "during" => Self::During(values::span(value, now)?),
            "messages" => Self::Messages(Comparison::parse(&lower, values::COUNTS)?),
            "cost" => Self::Cost(Comparison::parse(&lower.replace('$', ""), &[])?),
            "tokens" => Self::Tokens(Comparison::parse(&lower, values::COUNTS)?),
            "size" => Self::Size(Comparison::parse(&lower, values::SIZES)?),
            "has" => one_of(&lower, [("secret", Self::HasSecret(Arc::default()))].into_iter())?,
            "is" => {
                let states = STATES.into_iter().map(|(name, state)| (name, Self::Is(state)));
                one_of(&lower, states.chain([("orphan", Self::Orphan(Absences::default()))]))?
            }
            _ => return Err(Error::usage(format!("`{name}:` is not a filter"))),
        })
    }

    pub fn needs_measure(&self) -> bool {
        self.counts_messages()
            || matches!(self, Self::Size(_) | Self::Commit(_) | Self::Is(SessionState::Fork))
    }

    pub fn counts_messages(&self) -> bool {
        matches!(self, Self::Messages(_) | Self::Is(SessionState::Parked | SessionState::Empty))
    }

    pub fn needs_marks(&self) -> bool {
        matches!(
            self,
            Self::Tag(_)
                | Self::Is(SessionState::Archived | SessionState::Pinned | SessionState::Fork)
        )
    }

    pub fn holds(&self, session: &Session, now: Time) -> bool {
        let measure = session.measure.as_ref();
        let cwd = session.cwd.as_deref();
        match self {
            Self::Agent(name) => session.key.store.agent() == *name,
            Self::Profile(name) => name.is_none() || session.key.store.profile() == name.as_deref(),
            Self::Source(source) => session.source.eq_ignore_ascii_case(source),
            Self::Model(part) => {
                session.model.as_ref().is_some_and(|model| model.to_lowercase().contains(part))
            }
            Self::Tag(name) => session.tags.iter().any(|tag| tag.to_lowercase() == *name),
            Self::Id(start) => session.ids_with_parts().any(|id| id.as_str().starts_with(start)),
            Self::Job(job) => session.job.as_deref().is_some_and(|own| job == "*" || own == job),
            Self::Folder(forms) => {
                cwd.is_some_and(|cwd| forms.iter().any(|folder| cwd.starts_with(folder)))
            }
            Self::FolderNamed(parts) => {
                cwd.is_some_and(|cwd| format!("{}/", cwd.display()).to_lowercase().contains(parts))
            }
            Self::Project(roots) => session
                .project
                .as_ref()
                .is_some_and(|it| roots.iter().any(|root| root == Path::new(&it.root))),
            Self::ProjectNamed(parts) => {
                session.project.as_ref().is_some_and(|it| it.is_named(parts))
            }
            Self::Branch(name) => {
                session.branch.as_ref().is_some_and(|it| it.to_lowercase() == *name)
            }
            Self::Machine(name) => session
                .vaulted
                .as_ref()
                .is_some_and(|it| name == "*" || it.machine.to_lowercase() == *name),
            Self::Commit(commit) => commit.was_made_by(session),
            Self::ActiveBefore(time) => session.last_active < *time,
            Self::ActiveFrom(time) => session.last_active >= *time,
            Self::During(span) => {
                session.started_at < span.end && session.last_active >= span.start
            }
            Self::Messages(test) => {
                measure.is_some_and(|measure| test.holds(measure.messages as f64))
            }
            Self::Size(test) => measure.is_some_and(|measure| test.holds(measure.bytes as f64)),
            Self::Cost(test) => session.cost.is_some_and(|cost| test.holds(cost)),
            Self::Tokens(test) => test.holds(session.tokens as f64),
            Self::HasSecret(known) => known.get(&session.key) == Some(&true),
            Self::Is(SessionState::Archived) => session.archived,
            Self::Is(SessionState::Pinned) => session.pinned,
            Self::Is(SessionState::Parked) => session.is_parked(),
            Self::Is(SessionState::Live) => session.is_live(now),
            Self::Is(SessionState::Empty) => session.is_empty(),
            Self::Is(SessionState::Untitled) => session.title.is_none(),
            Self::Is(SessionState::Hidden) => session.hidden,
            Self::Is(SessionState::Expiring) => session.is_expiring(now),
            Self::Is(SessionState::Fork) => session.parent_ref().is_some(),
            Self::Is(SessionState::Vaulted) => session.vaulted.is_some(),
            Self::Is(SessionState::Any) => true,
            Self::Orphan(absences) => cwd.is_some_and(|cwd| absences.is_gone(cwd)),
        }
    }
}

fn one_of<T>(value: &str, choices: impl Iterator<Item = (&'static str, T)> + Clone) -> Result<T> {
    let names = || choices.clone().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
    let found = choices.clone().find(|(name, _)| *name == value);
    found.map(|(_, choice)| choice).ok_or_else(|| {
        Error::usage("there is no such value").hint(format!("use one of {}", names()))
    })
}
