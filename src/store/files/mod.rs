//! What the stores that are folders of files have in common.

mod append;
mod bundle;
mod capture;
mod companion;
mod joining;
mod json;
mod layout;
mod lines;
mod long_strings;
mod moving;
mod part;
mod progress;
mod record;
mod record_types;
mod rewrite;
mod root;
mod row_changes;
mod separators;
mod shared_database;
mod shared_ids;
mod splice;
mod sub_agents;
mod unread;
mod writer;

use std::fs::{DirEntry, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::append::{append, append_lines};
pub use self::bundle::Bundle;
pub use self::capture::{Capturer, as_deleted, kept_bundle, lay_out_deleted};
pub use self::companion::{Companion, cannot_edit};
pub use self::json::{Content, Count, Text, read_json};
pub use self::layout::{Draft, FindOriginal, Layout, State};
pub use self::lines::{Keep, Next, Reading, mend, read_lines, read_records};
pub use self::moving::{Moving, copy_memory, left_behind};
pub use self::part::PartOfFile;
pub use self::progress::{Progress, Tally};
pub use self::record_types::RecordTypes;
pub use self::rewrite::{discard_rewrite, rewrite};
pub use self::root::{Root, examine_access, is_json};
pub use self::shared_database::SharedDatabase;
pub use self::shared_ids::{
    Part, Purpose, SharedIds, accept_guesses, guessed_ids, refile_shared_ids,
};
pub use self::sub_agents::{SubAgentFile, add_sub_agents};
pub use self::unread::{examine_long_lines, stray};
pub use self::writer::FileWriter;
use super::reach::{self, is_absent};
use crate::disk;
use crate::session::{Dropped, Error, Message, Result, Time, Transcript, format, text};

pub const GAP: &str = "a record is missing, so the file's order was followed past the gap";

/// As much of a file's metadata as tells that it has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileState {
    pub bytes: u64,
    pub modified: Time,
}

impl FileState {
    pub fn of(found: &Metadata) -> Self {
        let micros =
            found.mtime().saturating_mul(1_000_000).saturating_add(found.mtime_nsec() / 1000);
        Self { bytes: found.len(), modified: Time(micros) }
    }

    /// Links are followed. Anything but a plain file is `None`, as opening a pipe would hang.
    /// What cannot be reached is an error.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.metadata() {
            Ok(found) => Ok(found.is_file().then(|| Self::of(&found))),
            Err(cause) if is_absent(&cause) => reach::check(path).map(|()| None),
            Err(cause) => Err(cause),
        }
    }

    /// The same, but cheaper for a file that is no link.
    pub fn of_entry(entry: &DirEntry) -> io::Result<Option<Self>> {
        match entry.metadata() {
            Ok(found) if found.is_file() => Ok(Some(Self::of(&found))),
            _ => Self::at(&entry.path()),
        }
    }
}

/// What a folder holds, by name. One that is not there holds nothing.
pub fn entries(folder: &Path) -> io::Result<Vec<(String, DirEntry)>> {
    let named = |entry: DirEntry| Some((entry.file_name().into_string().ok()?, entry));
    match folder.read_dir() {
        Ok(entries) => entries.filter_map(|entry| entry.map(named).transpose()).collect(),
        Err(cause) if is_absent(&cause) => reach::check(folder).map(|()| Vec::new()),
        Err(cause) => Err(cause),
    }
}

/// Whether this is an id in its usual form, which is also safe in a path.
pub fn is_uuid(id: &str) -> bool {
    id.len() == 36 && uuid::Uuid::try_parse(id).is_ok()
}

/// A file that could not be read, or that has gone.
pub fn unreadable(path: &Path, cause: &io::Error) -> Error {
    match is_absent(cause).then(|| reach::check(path)) {
        Some(Ok(())) => Error::not_found(format!("{} is no longer there", path.display())),
        Some(Err(cause)) => Error::file("read", path, &cause),
        None => Error::file("read", path, cause),
    }
}

/// A warning if this small file is there and cannot be read, as what it sets is then not known.
pub fn passed_over(path: &Path) -> Option<String> {
    let cause = disk::open_plain(path).err().filter(|cause| !is_absent(cause))?;
    Some(Error::file("read", path, &cause).to_string())
}

/// A JSON file in which an agent says what it has open. It is null only if there is no such file.
pub fn read_sign(path: &Path) -> Result<serde_json::Value> {
    let parsed = disk::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    match parsed {
        Err(cause) if is_absent(&cause) => reach::check(path).map(|()| serde_json::Value::Null),
        parsed => parsed,
    }
    .map_err(|cause| Error::file("read", path, &cause))
}

/// Counts lines that are no records, and says that the transcript may lack something.
pub fn count_unreadable(transcript: &mut Transcript, lines: usize) {
    if lines > 0 {
        *transcript.dropped.entry(Dropped::Unreadable).or_default() += lines;
        transcript.warnings.push(format!("{} could not be read", format::count(lines, "line")));
    }
}

/// Says so if only the start of a message was read.
pub fn count_cut_messages(transcript: &mut Transcript) {
    let is_cut = |it: &&Message| it.text.len() > 1 << 20 && it.text.contains(Message::CUT);
    for _ in 0..transcript.messages.iter().filter(is_cut).count() {
        transcript.count_dropped(Dropped::Unreadable);
        transcript.warnings.push(format!(
            "a message is over the limit of {} MB, and only its start was read",
            Message::LONGEST_BYTES >> 20
        ));
    }
}

/// Counts the damaged lines, and names each record that was passed over for its length.
pub fn count_unread(transcript: &mut Transcript, reading: &Reading) {
    count_unreadable(transcript, reading.skipped - reading.too_long.len());
    for end in &reading.too_long {
        transcript.count_dropped(Dropped::Unreadable);
        transcript.warnings.push(format!(
            "the record that ends at byte {end} is over the limit of {} MB, and was not read",
            lines::LONGEST_BYTES >> 20
        ));
    }
}

/// These agents set no limit, but no picker could show more.
const LONGEST_TITLE: usize = 200;

/// A title on one line, for an agent that takes any.
pub fn clean_title(title: &str) -> Result<String> {
    let title = text::one_line(&title.replace(|c: char| c.is_control() && !c.is_whitespace(), ""));
    match title.chars().count() {
        0 => Err(Error::refused("a title cannot be empty")),
        1..=LONGEST_TITLE => Ok(title),
        length => Err(Error::refused(format!(
            "that title has {length} characters, and the most is {LONGEST_TITLE}"
        ))
        .hint("shorten it")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_is_one_line_of_a_length_that_can_be_shown() {
        assert_eq!(super::clean_title(" a\x1b\n b ").unwrap(), "a b");
        assert!(super::clean_title(&"界".repeat(200)).is_ok());
        assert!(super::clean_title(&"a".repeat(201)).is_err());
    }
}
