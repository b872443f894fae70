//! Help with looking around: completions, earlier queries, and many sessions by key.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Library;
use crate::disk;
pub use crate::search::asides::{Aside, Origin};
pub use crate::search::vocabulary::Vocabulary;
use crate::session::{Error, Key, Result, Session};

const HISTORY_VERSION: u32 = 1;
const QUERIES_KEPT: usize = 200;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct History {
    version: u32,
    /// The newest first.
    queries: Vec<String>,
}

impl Library {
    pub fn sessions<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a Key>,
    ) -> Result<Vec<Option<Arc<Session>>>> {
        let view = self.view()?;
        Ok(keys.into_iter().map(|key| view.get(key).map(|(it, _)| Arc::clone(it))).collect())
    }

    pub fn vocabulary(&self) -> Result<Vocabulary> {
        Ok(Vocabulary::of(&self.view()?.sessions))
    }

    /// The newest first.
    pub fn past_queries(&self) -> Vec<String> {
        self.history().queries
    }

    /// A history that a newer librarian wrote is left as it is.
    pub fn note_query(&self, query: &str) -> Result<()> {
        let History { version, mut queries } = self.history();
        if version > HISTORY_VERSION || queries.first().is_some_and(|newest| newest == query) {
            return Ok(());
        }
        queries.retain(|earlier| earlier != query);
        queries.insert(0, query.to_owned());
        queries.truncate(QUERIES_KEPT);
        let json = serde_json::to_vec(&History { version: HISTORY_VERSION, queries });
        disk::replace(
            &self.history_path(),
            &json.map_err(|cause| Error::failed(cause.to_string()))?,
        )
    }

    /// A missing or damaged one starts afresh.
    fn history(&self) -> History {
        let json = disk::read_text(&self.history_path()).unwrap_or_default();
        serde_json::from_str(&json).unwrap_or_default()
    }

    pub(super) fn history_path(&self) -> PathBuf {
        self.environment.data.join("queries.json")
    }
}
