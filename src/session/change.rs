//! One intended operation on one session. The plan and the journal store these as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CopyId, Error, Key, Kind, Result, Session, SessionId, StoreId, text};

/// Names a row of one plan. It stays when the row is amended, and is not given out again.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct RowId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    /// Absent until it is staged, and for a change that goes round the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<RowId>,
    pub key: Key,
    #[serde(flatten)]
    pub action: Action,
    /// The copy that a restore brings back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyId>,
    /// The session's current id, title and label when the change was made, for showing it.
    pub id: SessionId,
    pub title: Option<String>,
    pub label: String,
    /// Which of its rules led a tidy to propose it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub author: Author,
    /// The session that makes this one redundant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeper: Option<Key>,
    /// The keeper's current id, for showing it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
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
    /// One that a later release wrote. It is shown by name, and never carried out or undone.
    #[serde(untagged)]
    Unknown {
        action: String,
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
            row: None,
            kind: None,
            key: session.key.clone(),
            copy: session.copy,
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

    /// Has it name `new` wherever it names `old`.
    pub fn refile(&mut self, old: &StoreId, new: &StoreId) {
        let original =
            if let Action::Fork { from, .. } = &mut self.action { Some(from) } else { None };
        for key in [Some(&mut self.key), self.keeper.as_mut(), original].into_iter().flatten() {
            if key.store == *old {
                key.store = new.clone();
            }
        }
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        let mut back = Self {
            copy: None,
            row: None,
            kind: None,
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
            Action::Unknown { .. } => self.action.clone(),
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
    pub fn name(&self) -> &str {
        self.verb().0
    }

    /// The verb as a report uses it: "archived".
    pub fn past(&self) -> &str {
        self.verb().1
    }

    fn verb(&self) -> (&str, &str) {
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
            Self::Unknown { action } => (action, action),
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
            Self::Archive
            | Self::Delete
            | Self::Restore { .. }
            | Self::Pin
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Unknown { .. } => format!("it is already {}", self.past()),
        }
    }

    pub fn new_title(&self) -> Option<&str> {
        let (Self::Rename { new_title } | Self::Restore { new_title }) = self else { return None };
        new_title.as_deref()
    }

    pub fn tag(&self) -> Option<&str> {
        let (Self::Tag { name } | Self::Untag { name }) = self else { return None };
        Some(name)
    }

    /// What a table shows beside the verb: the new title or the tag.
    pub fn argument(&self) -> Option<String> {
        if *self == (Self::Rename { new_title: None }) {
            return Some("→ untitled".into());
        }
        let title = self.new_title().map(|title| format!("→ {title}"));
        title.or_else(|| self.tag().map(|name| format!("#{name}")))
    }

    /// The prompt that ends a fork with this focus.
    pub fn brief(focus: &str) -> String {
        format!("From here on, focus on this: {focus}")
    }

    /// Whether it makes a new session.
    pub fn creates(&self) -> bool {
        matches!(self, Self::Park { .. } | Self::Fork { .. })
    }

    /// Whether it puts a session into the store, new or from the trash.
    pub fn adds_session(&self) -> bool {
        self.creates() || matches!(self, Self::Restore { .. })
    }

    pub fn require_known(&self) -> Result<()> {
        let Self::Unknown { action } = self else { return Ok(()) };
        let message = format!("{} is a later release's change", text::quoted(action));
        Err(Error::refused(message).hint("upgrade librarian"))
    }

    /// Its place within a commit. Deletes free titles, and need unpins first.
    pub fn order(&self) -> u8 {
        match self {
            Self::Unpin => 0,
            Self::Delete => 1,
            Self::Restore { .. } => 2,
            Self::Rename { .. } => 3,
            Self::Archive
            | Self::Unarchive
            | Self::Pin
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Unknown { .. } => 4,
        }
    }

    /// Whether staging this takes the place of `staged` on the same session.
    pub fn replaces(&self, staged: &Self) -> bool {
        let is_delete = *staged == Self::Delete;
        match self {
            // Tags go into the trash with their session.
            Self::Delete => *staged != Self::Unpin && staged.tag().is_none(),
            Self::Unpin => matches!(staged, Self::Pin | Self::Unpin),
            Self::Pin => is_delete || matches!(staged, Self::Pin | Self::Unpin),
            Self::Archive | Self::Unarchive => {
                is_delete || matches!(staged, Self::Archive | Self::Unarchive)
            }
            Self::Tag { .. } | Self::Untag { .. } => is_delete || self.tag() == staged.tag(),
            Self::Rename { .. }
            | Self::Restore { .. }
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Unknown { .. } => is_delete || self.name() == staged.name(),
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
