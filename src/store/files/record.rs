//! The undo record of a change to a session's files. It is stored by position.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Bundle;
use super::joining::Join;
use crate::session::SessionId;

#[derive(Serialize, Deserialize)]
pub enum Head {
    Title {
        id: SessionId,
        file: PathBuf,
        before: Option<String>,
        after: Option<String>,
    },
    Archive {
        file: PathBuf,
        archived: bool,
    },
    /// An outdated copy has more than the dry run showed. It serves as a safety copy all the same.
    Remove {
        id: SessionId,
        bundle: Bundle,
        is_outdated: bool,
    },
    Put(Bundle),
    /// A restore into the files of a session whose id is in use.
    Join(Join),
    /// Takes a join back.
    Split(SessionId, Join),
    /// A restore under this new id.
    PutBeside(SessionId, Bundle),
    /// Stands for a delete, so that another machine's copy can be restored. It is never applied.
    Kept(Bundle),
}

pub const VERSION: u32 = 3;
