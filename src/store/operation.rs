//! What a store can be asked to do. No `match` on these types has a wildcard arm, so a new action
//! does not compile until every store has answered for it.

use std::path::Path;

use super::Refusal;
use crate::session::{Action, Change, Error, History, Result, Session, SessionId};

#[derive(Clone, Copy)]
pub enum Operation<'a> {
    /// Without a title, the session becomes untitled.
    Rename {
        session: &'a Session,
        title: Option<&'a str>,
    },
    Set {
        session: &'a Session,
        flag: Flag,
        on: bool,
    },
    Delete {
        session: &'a Session,
    },
    /// `present` is the session that has the id now, if one does.
    Restore {
        title: Option<&'a str>,
        present: Option<&'a Session>,
    },
    Create {
        creation: Creation<'a>,
        present: Option<&'a Session>,
    },
}

/// A state that some agents keep. For the others, the journal keeps a mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Archived,
    Pinned,
}

#[derive(Clone, Copy)]
pub enum Creation<'a> {
    Park {
        model: Option<&'a str>,
        provider: Option<&'a str>,
        cwd: Option<&'a Path>,
    },
    /// The original is in the same store.
    Fork {
        from: &'a SessionId,
        at: Option<usize>,
        focus: Option<&'a str>,
    },
    /// A fork of another agent's session.
    Carry(&'a History),
}

impl<'a> Operation<'a> {
    /// `present` is the change's session as the store has it.
    pub fn of(change: &'a Change, present: Option<&'a Session>) -> Result<Self> {
        let session = || present.ok_or(Refusal::Gone);
        let set = |flag, on| Ok(Self::Set { session: session()?, flag, on });
        let create = |creation| Ok(Self::Create { creation, present });
        match &change.action {
            Action::Rename { new_title } => {
                Ok(Self::Rename { session: session()?, title: new_title.as_deref() })
            }
            Action::Archive => set(Flag::Archived, true),
            Action::Unarchive => set(Flag::Archived, false),
            Action::Pin => set(Flag::Pinned, true),
            Action::Unpin => set(Flag::Pinned, false),
            Action::Delete | Action::Offload => Ok(Self::Delete { session: session()? }),
            Action::Restore { new_title } => {
                Ok(Self::Restore { title: new_title.as_deref(), present })
            }
            Action::Park { model, provider, cwd } => create(Creation::Park {
                model: model.as_deref(),
                provider: provider.as_deref(),
                cwd: cwd.as_deref(),
            }),
            Action::Fork { from, .. } if from.store != change.key.store => {
                Err(Error::refused("a fork stays in the store of its original"))
            }
            Action::Fork { from, at, focus } => {
                create(Creation::Fork { from: &from.id, at: *at, focus: focus.as_deref() })
            }
            Action::Carry { history: Some(history), .. } => create(Creation::Carry(history)),
            Action::Carry { history: None, .. } => {
                Err(Error::refused("a fork into another agent cannot be staged")
                    .hint("drop this row, and run `librarian fork REF --to AGENT`"))
            }
            Action::Tag { .. }
            | Action::Untag { .. }
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. }
            | Action::Unknown { .. } => {
                Err(Error::refused(format!("no store can {}", change.action.name())))
            }
        }
    }
}

/// What the dry run says of a restore that is not as it was, and of undoing that.
pub mod notes {
    use crate::session::SessionId;

    pub const JOINS: &str = "its id is in use again, so its messages join those that are there";
    pub const SPLITS: &str = "only what the restore brought back leaves the store";
    pub const RENEWED: &str = "it gets today's date, or its agent would delete it for being old";

    pub fn beside(id: &SessionId) -> String {
        format!("its id is in use again, so it comes back as a session of its own, {id}")
    }
}

impl Flag {
    /// For a store that is asked to set a flag which it has said that it does not hold.
    pub fn not_held(self) -> Error {
        Error::refused(match self {
            Self::Archived => "this agent has no archive",
            Self::Pinned => "this agent has no pins",
        })
    }
}
