//! One intended operation on one session. The plan and the journal store these as JSON.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::secrets::{Handle, Redactor, hidden};
use super::{
    CopyId, Error, FromVault, History, Key, Kind, Relocation, Result, Session, SessionId, StoreId,
    Withdrawn, text,
};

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
    /// Present if a restore takes its copy from the vault, and not from the trash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vault: Option<FromVault>,
    /// The vault's copies that it hides while it stands, and that go when the trash is emptied
    /// of it. The commit fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdraws: Vec<Withdrawn>,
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
    /// Out of the trash or the vault, under another title if one is given.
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
        cwd: Option<PathBuf>,
    },
    /// Make a session from the history of another. The change's key is the new session's.
    Fork {
        from: Key,
        at: Option<usize>,
        focus: Option<String>,
    },
    /// Out of its agent's store, once the vault is known to have all of it.
    Offload,
    /// Its folder, which is `from` or below it, is now at `to` or below that.
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Replace secrets by a marker. They are named, and never quoted.
    Redact {
        secrets: Vec<Handle>,
    },
    /// What undoes a redaction. It cannot be staged.
    Unredact {
        secrets: Vec<Handle>,
    },
    /// A fork into another agent. The change's key is the new session's.
    Carry {
        from: Key,
        at: Option<usize>,
        focus: Option<String>,
        /// It is never saved with the change, which therefore cannot be staged.
        #[serde(skip)]
        history: Option<Arc<History>>,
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
            vault: None,
            withdraws: Vec::new(),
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

    /// Its label as it is shown: without what the rules for secrets find.
    pub fn shown_label(&self) -> Cow<'_, str> {
        hidden(&self.label)
    }

    /// Has it name `new` wherever it names `old`.
    pub fn refile(&mut self, old: &StoreId, new: &StoreId) {
        let original =
            if let Action::Fork { from, .. } | Action::Carry { from, .. } = &mut self.action {
                Some(from)
            } else {
                None
            };
        for key in [Some(&mut self.key), self.keeper.as_mut(), original].into_iter().flatten() {
            if key.store == *old {
                key.store = new.clone();
            }
        }
    }

    /// Takes these secrets out of all that it says.
    pub fn hide(&mut self, secrets: &Redactor) {
        let argument = match &mut self.action {
            Action::Rename { new_title } | Action::Restore { new_title } => new_title.as_mut(),
            Action::Fork { focus, .. } | Action::Carry { focus, .. } => focus.as_mut(),
            Action::Tag { name } | Action::Untag { name } => Some(name),
            Action::Archive
            | Action::Unarchive
            | Action::Delete
            | Action::Offload
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. }
            | Action::Pin
            | Action::Unpin
            | Action::Park { .. }
            | Action::Unknown { .. } => None,
        };
        let words = [argument, self.title.as_mut(), self.reason.as_mut(), Some(&mut self.label)];
        words.into_iter().flatten().for_each(|it| secrets.hide_in_place(it));
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        let mut back = Self {
            copy: None,
            withdraws: Vec::new(),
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
            Action::Offload => {
                back.vault.get_or_insert_default();
                Action::Restore { new_title: None }
            }
            Action::Restore { .. } if self.vault.is_some() => Action::Offload,
            Action::Restore { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Carry { .. } => Action::Delete,
            Action::Move { from, to } => Action::Move { from: to.clone(), to: from.clone() },
            Action::Redact { secrets } => Action::Unredact { secrets: secrets.clone() },
            Action::Unredact { secrets } => Action::Redact { secrets: secrets.clone() },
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
            Self::Offload => ("offload", "offloaded"),
            Self::Move { .. } => ("move", "moved"),
            Self::Redact { .. } => ("redact", "redacted"),
            Self::Unredact { .. } => ("unredact", "unredacted"),
            Self::Restore { .. } => ("restore", "restored"),
            Self::Pin => ("pin", "pinned"),
            Self::Unpin => ("unpin", "unpinned"),
            Self::Tag { .. } => ("tag", "tagged"),
            Self::Untag { .. } => ("untag", "untagged"),
            Self::Park { .. } => ("park", "parked"),
            Self::Fork { .. } | Self::Carry { .. } => ("fork", "forked"),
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
            Self::Offload => "it is only in the vault already".into(),
            Self::Archive
            | Self::Delete
            | Self::Move { .. }
            | Self::Redact { .. }
            | Self::Unredact { .. }
            | Self::Restore { .. }
            | Self::Pin
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Carry { .. }
            | Self::Unknown { .. } => format!("it is already {}", self.past()),
        }
    }

    pub fn new_title(&self) -> Option<&str> {
        let (Self::Rename { new_title } | Self::Restore { new_title }) = self else { return None };
        new_title.as_deref()
    }

    /// Keeps only their rules. With our key, even a hash would let a short password be guessed.
    pub fn forget_secrets(&mut self) {
        if let Self::Redact { secrets } | Self::Unredact { secrets } = self {
            secrets.iter_mut().for_each(|it| (it.id, it.clue) = (String::new(), None));
        }
    }

    pub fn is_redaction(&self) -> bool {
        matches!(self, Self::Redact { .. } | Self::Unredact { .. })
    }

    pub fn secrets(&self) -> &[Handle] {
        let (Self::Redact { secrets } | Self::Unredact { secrets }) = self else { return &[] };
        secrets
    }

    pub fn tag(&self) -> Option<&str> {
        let (Self::Tag { name } | Self::Untag { name }) = self else { return None };
        Some(name)
    }

    /// What a table shows beside the verb: the new title, the tag or the new folder.
    pub fn argument(&self) -> Option<String> {
        if let Self::Move { to, .. } = self {
            return Some(format!("→ {}", to.display()));
        }
        if *self == (Self::Rename { new_title: None }) {
            return Some("→ untitled".into());
        }
        if let Self::Redact { secrets } | Self::Unredact { secrets } = self {
            let named = secrets
                .iter()
                .take(3)
                .map(|it| format!("{} {}", it.rule, it.id).trim_end().to_owned());
            let more = (secrets.len() > 3).then(|| format!("{} more", secrets.len() - 3));
            return Some(named.chain(more).collect::<Vec<_>>().join(", "));
        }
        let title = self.new_title().map(|title| format!("→ {}", hidden(title)));
        title.or_else(|| self.tag().map(|name| format!("#{name}")))
    }

    /// The prompt that ends a fork with this focus.
    pub fn brief(focus: &str) -> String {
        format!("From here on, focus on this: {focus}")
    }

    /// Whether it makes a new session.
    pub fn creates(&self) -> bool {
        matches!(self, Self::Park { .. } | Self::Fork { .. } | Self::Carry { .. })
    }

    /// The session that it forks.
    pub fn original(&self) -> Option<&Key> {
        let (Self::Fork { from, .. } | Self::Carry { from, .. }) = self else { return None };
        Some(from)
    }

    /// Whether it takes a session out of its store.
    pub fn removes_session(&self) -> bool {
        matches!(self, Self::Delete | Self::Offload)
    }

    /// Whether it is held back for a session that is open, or may be.
    pub fn needs_closed_session(&self) -> bool {
        self.removes_session() || self.rewrites()
    }

    /// Whether it rewrites what the agent stored.
    pub fn rewrites(&self) -> bool {
        matches!(self, Self::Move { .. } | Self::Redact { .. } | Self::Unredact { .. })
    }

    pub fn relocation(&self) -> Option<Relocation<'_>> {
        let Self::Move { from, to } = self else { return None };
        Some(Relocation { from, to })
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

    /// Its place within a commit. Deletes free titles, and need unpins first. A fork is made from
    /// its original as a redaction and a move leave that.
    pub fn order(&self) -> u8 {
        match self {
            Self::Unpin => 0,
            Self::Delete => 1,
            Self::Restore { .. } => 2,
            Self::Rename { .. } => 3,
            Self::Redact { .. } | Self::Unredact { .. } => 4,
            Self::Move { .. } => 5,
            Self::Archive
            | Self::Unarchive
            | Self::Pin
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Carry { .. }
            | Self::Unknown { .. } => 6,
            Self::Offload => 7,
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
            | Self::Offload
            | Self::Move { .. }
            | Self::Redact { .. }
            | Self::Unredact { .. }
            | Self::Restore { .. }
            | Self::Park { .. }
            | Self::Fork { .. }
            | Self::Carry { .. }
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
