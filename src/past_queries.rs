//! The queries that were typed on the screen, kept so that they can be recalled.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::session::{Environment, Error, Result};

const HISTORY_VERSION: u32 = 1;
const QUERIES_KEPT: usize = 200;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct History {
    version: u32,
    /// The newest first.
    queries: Vec<String>,
}

/// The newest first.
pub fn all(environment: &Environment) -> Vec<String> {
    history(environment).queries
}

/// A history that a newer librarian wrote is left as it is.
pub fn add(environment: &Environment, query: &str) -> Result<()> {
    let History { version, mut queries } = history(environment);
    if version > HISTORY_VERSION || queries.first().is_some_and(|newest| newest == query) {
        return Ok(());
    }
    queries.retain(|earlier| earlier != query);
    queries.insert(0, query.to_owned());
    queries.truncate(QUERIES_KEPT);
    let json = serde_json::to_vec(&History { version: HISTORY_VERSION, queries });
    disk::replace(
        &history_path(environment),
        &json.map_err(|cause| Error::failed(cause.to_string()))?,
    )
}

/// A missing or damaged one starts afresh.
fn history(environment: &Environment) -> History {
    let json = disk::read_text(&history_path(environment)).unwrap_or_default();
    serde_json::from_str(&json).unwrap_or_default()
}

pub fn forget(environment: &Environment) -> Result<()> {
    disk::remove(&history_path(environment))
}

fn history_path(environment: &Environment) -> PathBuf {
    environment.data.join("queries.json")
}
