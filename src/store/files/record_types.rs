//! The types of record that an agent's files are known to hold.

use std::cmp::Reverse;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{FileState, Keep, read_lines};
use crate::session::Order;
use crate::store::Finding;
use crate::store::unknown::{Unknown, is_among};
use crate::{disk, threads};

/// A new release shows in the newest files, and reading them all would take long.
const EXAMINED_FILES: usize = 100;
const EXAMINED_BYTES: u64 = 8 * 1024 * 1024;

/// Each list is of names, split at spaces.
pub struct RecordTypes {
    /// The type of the record on a line, if it is one.
    pub of: fn(&str) -> Option<String>,
    /// Those that we read messages from.
    pub said: &'static str,
    pub others: &'static str,
}

impl RecordTypes {
    /// For records that have their type in the member `type`.
    pub fn member_type(line: &str) -> Option<String> {
        #[derive(serde::Deserialize)]
        struct Typed {
            r#type: String,
        }
        serde_json::from_str::<Typed>(line).ok().map(|record| record.r#type)
    }

    pub fn is_said(&self, kind: &str) -> bool {
        is_among(kind, self.said)
    }

    pub fn is_known(&self, kind: &str) -> bool {
        self.is_said(kind) || is_among(kind, self.others)
    }

    /// For `doctor`: the unknown types in the newest files below `folder` that `is_session` takes.
    pub fn examine(&self, folder: &Path, is_session: fn(&str) -> bool) -> Option<Finding> {
        let found = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten();
        let sessions = found.filter(|entry| entry.file_name().to_str().is_some_and(is_session));
        self.examine_files(sessions.map(walkdir::DirEntry::into_path))
    }

    /// The same for the newest of these.
    pub fn examine_files(&self, files: impl Iterator<Item = PathBuf>) -> Option<Finding> {
        let mut files: Vec<_> =
            files.filter_map(|file| Some((FileState::at(&file).ok()??, file))).collect();
        files.order_by_key(|(state, _)| Reverse(state.modified));
        let is_sample = files.len() > EXAMINED_FILES;
        files.truncate(EXAMINED_FILES);
        let unknown_in = |(_, path): &(FileState, PathBuf)| {
            let mut kinds = Vec::new();
            // A file that cannot be read is reported by the listing.
            let _ = disk::open_plain(path).and_then(|file| {
                read_lines(file.take(EXAMINED_BYTES), Keep::Text, |line| {
                    kinds.extend((self.of)(line).filter(|kind| !self.is_known(kind)));
                    true
                })
            });
            kinds
        };
        let mut unknown = Unknown::default();
        for kind in threads::flat_map(&files, 1, unknown_in) {
            unknown.note(&kind, 1, "");
        }
        let mut finding = unknown.finding("record type")?;
        if is_sample {
            finding.text += &format!(", in its newest {EXAMINED_FILES} files");
        }
        Some(finding)
    }
}
