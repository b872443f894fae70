//! Names what holds a conversation and is not read.

use std::path::Path;

use serde_json::Value;

use super::lines::LONGEST_BYTES;
use super::{FileState, Keep, is_json, mend, read_lines};
use crate::disk;
use crate::store::Finding;

/// A larger file is taken to hold a conversation, so that no listing has to read it.
const PROBED_BYTES: u64 = 1024 * 1024;

/// A warning if this file, whose name is no session's, may hold a record that `is_said`.
pub fn stray(path: &Path, is_said: impl Fn(&Value) -> bool) -> Option<String> {
    let state = FileState::at(path).ok()??;
    let is_said = |bytes: &[u8]| serde_json::from_str(&mend(bytes)).is_ok_and(|it| is_said(&it));
    let says_something =
        |bytes: Vec<u8>| bytes.split(|&b| b == b'\n').any(is_said) || is_said(&bytes);
    let is_opaque = state.bytes > PROBED_BYTES || !is_json(path);
    (is_opaque || disk::read(path).map_or(true, says_something)).then(|| {
        format!(
            "{} is not listed or searched, as its name is no session's; rename it or move it away",
            path.display()
        )
    })
}

/// For `doctor`: each file below this folder that has a line too long to read.
pub fn examine_long_lines(folder: &Path) -> Vec<Finding> {
    let has_one = |file: &walkdir::DirEntry| {
        let read = || read_lines(disk::open_plain(file.path())?, Keep::Text, |_| true);
        is_json(file.path())
            && file.metadata().is_ok_and(|found| found.len() > LONGEST_BYTES as u64)
            && read().is_ok_and(|reading| !reading.too_long.is_empty())
    };
    let finding = |file: walkdir::DirEntry| Finding {
        topic: "records",
        text: format!(
            "{} has a line of over {} MB, which is not shown or searched",
            file.path().display(),
            LONGEST_BYTES >> 20
        ),
        advice: Some("search that file with another tool".into()),
    };
    let files = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten();
    files.filter(has_one).map(finding).collect()
}
