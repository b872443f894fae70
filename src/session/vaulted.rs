//! How sessions and changes name the vault's copies. The plan and the journal store these as JSON.

use std::fmt;
use std::path::{Path, PathBuf};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Relocation, SessionId, Time};

/// Names a series of one machine's copies of one session, each of which holds all of the last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lineage(pub CompactString);

/// Of a session that is only in the vault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vaulted {
    pub lineage: Lineage,
    /// The name of the machine that made the copy.
    pub machine: String,
    /// The id in its key once it is restored. It is listed under another if that one is in use.
    pub key_id: SessionId,
    /// Its folder as the copy has it, before any mapping.
    pub cwd: Option<PathBuf>,
    /// The copy was made for a pin, while the vault was off.
    pub for_pin: bool,
}

/// Which copy a restore takes from the vault, and where its folder is now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FromVault {
    /// Without one, the copy that is listed under the change's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub map: Vec<FolderMap>,
    /// Of an offload: the session's last activity. An older copy does not undo it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_active: Option<Time>,
}

/// The folder `from`, with all below it, is now at `to`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FolderMap {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// A lineage that a change takes out of view, unless its session has gone on since.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Withdrawn {
    pub lineage: Lineage,
    /// The last activity in its newest copy.
    pub until: Time,
}

impl FolderMap {
    /// Where `path` is now, if it is `from` or below it.
    pub fn apply(&self, path: &Path) -> Option<PathBuf> {
        Relocation { from: &self.from, to: &self.to }.place(path)
    }
}

impl fmt::Display for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
