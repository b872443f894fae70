//! Sub-agents that each have a file of their own.

use std::path::{Path, PathBuf};

use super::FileState;
use crate::session::{Depth, Dropped, Order, Result, SessionId, SubAgent, Transcript};

pub struct SubAgentFile {
    pub id: SessionId,
    pub state: FileState,
    pub path: PathBuf,
}

impl SubAgentFile {
    /// Those of these files that exist, in a lasting order. Each is named after its id.
    pub fn among(paths: impl Iterator<Item = PathBuf>) -> Vec<Self> {
        let described = |path: PathBuf| {
            let (id, state) = (path.file_stem()?.to_str()?.into(), FileState::at(&path).ok()??);
            Some(Self { id, state, path })
        };
        let mut found: Vec<Self> = paths.filter_map(described).collect();
        found.order_by(|a, b| a.path.cmp(&b.path));
        found
    }
}

/// Adds their sizes, and at [`Depth::Everything`] their transcripts as `read` makes them.
pub fn add_sub_agents(
    whole: &mut Transcript,
    sub_agents: Vec<SubAgentFile>,
    depth: Depth,
    read: impl Fn(&Path) -> Result<Transcript>,
) {
    for SubAgentFile { id, state, path } in sub_agents {
        whole.bytes += state.bytes;
        match (depth == Depth::Everything).then(|| read(&path)) {
            Some(Ok(transcript)) => whole.sub_agents.push(SubAgent { id, call: None, transcript }),
            Some(Err(error)) => {
                whole.count_dropped(Dropped::Unreadable);
                whole.warnings.push(error.to_string());
            }
            None => {}
        }
    }
}
