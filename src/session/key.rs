//! Identities: of a store, of a session, and of a state of either.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Starts the link to a session in a profile: `@session:PROFILE/ID`.
pub const PROFILE_LINK: &str = "@session:";

/// An id as the agent writes it. It can hold anything, so check it before it goes into a path.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(CompactString);

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the id can be part of a file name without leaving its folder.
    pub fn is_file_safe(&self) -> bool {
        !self.0.is_empty() && !self.0.starts_with('.') && !self.0.contains(['/', '\\', '\0'])
    }
}

impl<T: AsRef<str>> From<T> for SessionId {
    fn from(id: T) -> Self {
        Self(id.as_ref().into())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Names a store. Two ids are equal when they have the same agent and place.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoreId(Arc<StoreName>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct StoreName {
    agent: String,
    place: String,
    profile: Option<String>,
    /// The name that the configuration gives to an added home.
    alias: Option<String>,
    /// The path by which it was found, if a link makes that differ from its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<String>,
    /// Its alias only tells it from another store in the agent's own home.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_variant: bool,
}

impl StoreId {
    /// `place` is the store's folder, from `~` where it can be, so that a home can move.
    pub fn new(
        agent: &str,
        place: &str,
        link: Option<&str>,
        profile: Option<&str>,
        alias: Option<&str>,
    ) -> Self {
        Self(Arc::new(StoreName {
            agent: agent.into(),
            place: place.into(),
            profile: profile.map(Into::into),
            alias: alias.map(Into::into),
            link: link.map(Into::into),
            is_variant: false,
        }))
    }

    /// The same store, as one of several in the agent's own home.
    pub fn variant(&self, name: &str) -> Self {
        Self(Arc::new(StoreName {
            alias: Some(name.into()),
            is_variant: true,
            ..(*self.0).clone()
        }))
    }

    /// Whether `AGENT:ID` may name its sessions.
    pub fn is_in_own_home(&self) -> bool {
        self.0.alias.is_none() || self.0.is_variant
    }

    /// The agent's short name, as in `agent:hermes`.
    pub fn agent(&self) -> &str {
        &self.0.agent
    }

    pub fn place(&self) -> &str {
        &self.0.place
    }

    pub fn link(&self) -> Option<&str> {
        self.0.link.as_deref()
    }

    pub fn profile(&self) -> Option<&str> {
        self.0.profile.as_deref()
    }

    pub fn alias(&self) -> Option<&str> {
        self.0.alias.as_deref()
    }

    /// What stands before a session's id in its link.
    pub fn link_prefix(&self) -> String {
        match (self.alias(), self.profile()) {
            (Some(alias), _) => format!("{}@{alias}:", self.agent()),
            (None, Some(profile)) => format!("{PROFILE_LINK}{profile}/"),
            (None, None) => format!("{}:", self.agent()),
        }
    }

    /// The form under which our own databases file the store.
    pub fn token(&self) -> String {
        format!("{}:{}", self.agent(), self.place())
    }
}

impl PartialEq for StoreId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.agent(), self.place()) == (other.agent(), other.place())
    }
}

impl Eq for StoreId {}

impl Hash for StoreId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.agent().hash(state);
    }
}

impl fmt::Display for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.alias(), self.profile()) {
            (Some(alias), _) => write!(f, "{}@{alias}", self.agent()),
            (None, Some(profile)) => write!(f, "{}/{profile}", self.agent()),
            (None, None) => f.write_str(self.agent()),
        }
    }
}

/// A session's lasting identity: its store and its first segment's id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub store: StoreId,
    pub id: SessionId,
}

/// Shows the session's link, which is also its lasting REF.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.store.link_prefix(), self.id)
    }
}

/// Names one copy in the trash, which may hold several of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CopyId(pub i64);

/// A hash of some state. It is compared with an earlier one, to tell whether that has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub i64);

impl Fingerprint {
    pub fn of(state: &(impl Hash + ?Sized)) -> Self {
        // A new release of this hasher may differ. That costs one rereading, or one more dry run.
        Self(foldhash::quality::FixedState::default().hash_one(state).cast_signed())
    }
}
