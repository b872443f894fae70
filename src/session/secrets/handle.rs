//! How the plan and the journal name a secret without holding it. They store these as JSON.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// The rule of a text that the user gave.
pub const GIVEN: &str = "text";

#[derive(Clone, Serialize, Deserialize)]
pub struct Handle {
    pub rule: String,
    /// A keyed hash of the secret.
    pub id: String,
    /// How to find again a secret that no rule knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clue: Option<Clue>,
    /// The secret itself, once it has been found in its session. It is never saved or compared.
    #[serde(skip)]
    pub value: Option<String>,
}

/// The length of a secret as it is stored, and a keyed rolling hash of those bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clue {
    pub length: usize,
    pub hash: u32,
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Handle {}

impl Hash for Handle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.rule, self.id)
    }
}

/// The secrets that have been found.
pub fn values(handles: &[Handle]) -> impl Iterator<Item = &str> {
    handles.iter().filter_map(|handle| handle.value.as_deref())
}
