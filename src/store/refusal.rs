//! The reasons for blocking a change that all stores share, each in one wording.

use crate::session::secrets::hidden;
use crate::session::{Error, SessionId, text};

pub enum Refusal<'a> {
    Changed,
    /// It can be prepared once the records that were prepared before it have been applied.
    SharesLine,
    Gone,
    OriginalGone,
    NotInTrash,
    CopyMissing,
    /// An undo would delete messages that came after the commit.
    UsedSince,
    /// The restore that is being undone gave the session this new id.
    CameBackAs(&'a SessionId),
    /// An undo would overwrite this newer title.
    RenamedSince(Option<&'a str>),
    /// With the sign that says so.
    Live(&'a str),
    Pinned,
    /// The record has a version that this release does not know.
    Newer,
}

impl From<Refusal<'_>> for Error {
    fn from(refusal: Refusal<'_>) -> Self {
        match refusal {
            Refusal::Changed => Self::refused("it has changed since the dry run"),
            Refusal::SharesLine => {
                Self::refused("another row changes the same line of a file").hint("commit again")
            }
            Refusal::Gone => Self::refused("it is no longer in the store"),
            Refusal::OriginalGone => Self::refused("its original is no longer in the store"),
            Refusal::NotInTrash => Self::refused("it is not in the trash"),
            Refusal::CopyMissing => Self::refused("its copy is missing from the trash folder"),
            Refusal::UsedSince => Self::refused("it has been used since")
                .hint("stage a delete if it should go all the same"),
            Refusal::CameBackAs(id) => {
                Self::refused(format!("it came back as a session of its own, {id}"))
                    .hint("stage a delete of that one")
            }
            Refusal::RenamedSince(title) => {
                let now = title.map_or("untitled".into(), |it| text::quoted(&hidden(it)));
                Self::refused(format!("it has been renamed since, and is now {now}"))
                    .hint("rename it yourself if you want the old title back")
            }
            Refusal::Live(sign) => Self::refused(format!("it is live: {sign}")),
            Refusal::Newer => {
                Self::refused("a newer librarian made this change").hint("upgrade to undo it")
            }
            Refusal::Pinned => Self::refused("it is pinned").hint("unpin it first"),
        }
    }
}
