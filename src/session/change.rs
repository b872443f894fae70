//! One intended operation on one session. The plan and the journal store these as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Key, Session, SessionId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    pub key: Key,
    #[serde(flatten)]
    pub action: Action,
    /// The session's current id, title and label when the change was made, for showing it.
    pub id: SessionId,
    pub title: Option<String>,
    pub label: String,
    pub reason: Option<String>,
    pub author: Author,
    /// The session that makes this one redundant.
    pub keeper: Option<Key>,
    /// The keeper's current id, for showing it.
    #[serde(default)]
    pub keeper_id: Option<SessionId>,
    /// Go ahead although the session is perhaps open.
    pub force: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Without a title, the session becomes untitled.
    Rename {
        new_title: Option<String>,
    },
    Archive,
    Unarchive,
    Delete,
    /// Out of the trash, under another title if one is given.
    Restore {
        new_title: Option<String>,
    },
    Pin,
    Unpin,
    Tag {
        name: String,
    },
    Untag {
        name: String,
    },
    /// Make an empty titled session. The change's key is the new session's.
    Park {
        model: Option<String>,
        provider: Option<String>,
        cwd: Option<std::path::PathBuf>,
    },
    /// Make a session from the history of another. The change's key is the new session's.
    Fork {
        from: Key,
        at: Option<usize>,
        focus: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    User,
    Tidy,
    /// An agent, by the name that it gave.
    Agent(String),
}

impl Change {
    /// The user's own change, with no reason given.
    pub fn new(session: &Session, action: Action) -> Self {
        Self {
            key: session.key.clone(),
            action,
            id: session.id.clone(),
            title: session.title.clone(),
            label: session.label().to_owned(),
            reason: None,
            author: Author::User,
            keeper: None,
            keeper_id: None,
            force: false,
        }
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        let mut back = Self {
            reason: None,
            keeper: None,
            keeper_id: None,
            author: Author::User,
            ..self.clone()
        };
        back.action = match &self.action {
            Action::Rename { .. } => Action::Rename { new_title: self.title.clone() },
            Action::Archive => Action::Unarchive,
            Action::Unarchive => Action::Archive,
            Action::Delete => Action::Restore { new_title: None },
            Action::Restore { .. } | Action::Park { .. } | Action::Fork { .. } => Action::Delete,
            Action::Pin => Action::Unpin,
            Action::Unpin => Action::Pin,
            Action::Tag { name } => Action::Untag { name: name.clone() },
            Action::Untag { name } => Action::Tag { name: name.clone() },
        };
        if let Some(title) = self.action.new_title() {
            title.clone_into(&mut back.label);
        }
        if self.action.new_title().is_some() || matches!(self.action, Action::Rename { .. }) {
            back.title = self.action.new_title().map(str::to_owned);
        }
        back
    }
}

impl Action {
    pub fn name(&self) -> &'static str {
        self.verb().0
    }

    /// The verb as a report uses it: "archived".
    pub fn past(&self) -> &'static str {
        self.verb().1
    }

    fn verb(&self) -> (&'static str, &'static str) {
        match self {
            Self::Rename { .. } => ("rename", "renamed"),
            Self::Archive => ("archive", "archived"),
            Self::Unarchive => ("unarchive", "unarchived"),
            Self::Delete => ("delete", "deleted"),
            Self::Restore { .. } => ("restore", "restored"),
            Self::Pin => ("pin", "pinned"),
            Self::Unpin => ("unpin", "unpinned"),
            Self::Tag { .. } => ("tag", "tagged"),
            Self::Untag { .. } => ("untag", "untagged"),
            Self::Park { .. } => ("park", "parked"),
            Self::Fork { .. } => ("fork", "forked"),
        }
    }

    /// What to say of a session that is already as this would leave it.
    pub fn already(&self) -> String {
        match self {
            Self::Rename { .. } => "it already has that title".into(),
            Self::Unarchive => "it is not archived".into(),
            Self::Unpin => "it is not pinned".into(),
            Self::Tag { .. } => "it already has that tag".into(),
            Self::Untag { .. } => "it does not have that tag".into(),
            _ => format!("it is already {}", self.past()),
        }
    }

    pub fn new_title(&self) -> Option<&str> {
        match self {
            Self::Rename { new_title } | Self::Restore { new_title } => new_title.as_deref(),
            _ => None,
        }
    }

    pub fn tag(&self) -> Option<&str> {
        match self {
            Self::Tag { name } | Self::Untag { name } => Some(name),
            _ => None,
        }
    }

    /// What a table shows beside the verb: the new title or the tag.
    pub fn argument(&self) -> Option<String> {
        match self {
            Self::Rename { new_title: None } => Some("→ untitled".into()),
            _ => (self.new_title().map(|title| format!("→ {title}")))
                .or_else(|| self.tag().map(|name| format!("#{name}"))),
        }
    }

    /// The prompt that ends a fork with this focus.
    pub fn brief(focus: &str) -> String {
        format!("From here on, focus on this: {focus}")
    }

    /// Whether it makes a new session.
    pub fn creates(&self) -> bool {
        matches!(self, Self::Park { .. } | Self::Fork { .. })
    }

    /// Its place within a commit. Deletes free titles, and need unpins first.
    pub fn order(&self) -> u8 {
        match self {
            Self::Unpin => 0,
            Self::Delete => 1,
            Self::Restore { .. } => 2,
            Self::Rename { .. } => 3,
            _ => 4,
        }
    }

    /// Whether staging this takes the place of `staged` on the same session.
    pub fn replaces(&self, staged: &Self) -> bool {
        match (self, staged) {
            (Self::Delete, Self::Unpin) | (Self::Unpin, Self::Delete) => false,
            (Self::Delete, _) | (_, Self::Delete) => true,
            (Self::Archive | Self::Unarchive, Self::Archive | Self::Unarchive)
            | (Self::Pin | Self::Unpin, Self::Pin | Self::Unpin) => true,
            _ if self.tag().is_some() => self.tag() == staged.tag(),
            _ => self.name() == staged.name(),
        }
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::User => "you",
            Self::Tidy => "tidy",
            Self::Agent(name) => name,
        })
    }
}
