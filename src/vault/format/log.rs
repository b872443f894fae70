//! A machine's log: which copies it has made, and which it has withdrawn. Each line has its own
//! checksum, so that damage costs only that line. Never rename a field.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Hash;
use crate::disk;
use crate::session::{Error, Fingerprint, Lineage, Result, Session, SessionId, StoreId, Time};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Copy {
        #[serde(flatten)]
        copy: Copy,
        /// The session as it was listed, so that a list need not unpack it.
        listing: Box<Session>,
    },
    Withdrawal(Withdrawal),
}

/// One copy of one session. Of a lineage, the whole copy with the highest number counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copy {
    /// Rises with each line of its machine's log.
    pub number: i64,
    pub lineage: Lineage,
    pub store: StoreId,
    /// The id in the session's key.
    pub id: SessionId,
    pub manifest: Hash,
    /// The same for any two copies with the same files and rows of history.
    pub history: Hash,
    /// Its first file, from the store's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// The session's size in its store.
    pub bytes: u64,
    pub last_active: Time,
    /// Tells its machine whether the session has changed since.
    pub state: Fingerprint,
    /// What its machine is called in the vault, and by its system.
    pub machine: String,
    pub host: String,
    /// Only the same writer may add to its lineage.
    pub writer: Hash,
    /// Its user's home folder.
    pub home: PathBuf,
    /// It was made while the vault was off, for a pin.
    pub for_pin: bool,
}

/// Of a lineage's withdrawals in one log, the one with the highest number counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawal {
    pub number: i64,
    pub lineage: Lineage,
    /// A copy with later activity is not withdrawn.
    pub until: Time,
    pub state: WithdrawalState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WithdrawalState {
    /// Its session is in that machine's trash.
    Deleted,
    /// That was undone.
    Restored,
    /// For good. Its machine removes its bytes.
    Erased,
}

impl Line {
    /// With its line feed.
    pub fn encode(&self) -> Result<String> {
        let json = serde_json::to_string(self).map_err(|cause| Error::failed(cause.to_string()))?;
        Ok(format!("{} {json}\n", Hash::of(json.as_bytes())))
    }

    /// `None` if it is damaged.
    pub fn decode(text: &str) -> Option<Self> {
        let (checksum, json) = text.trim_end().split_once(' ')?;
        let is_sound = Hash::parse(checksum)? == Hash::of(json.as_bytes());
        serde_json::from_str(json).ok().filter(|_| is_sound)
    }
}

/// The lines of one file of a log.
pub fn read_log(path: &Path) -> Result<Vec<String>> {
    let bytes = disk::read(path).map_err(|cause| Error::file("read", path, &cause))?;
    Ok(String::from_utf8_lossy(&bytes).lines().map(Into::into).collect())
}
