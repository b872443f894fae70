//! The one reader of Hermes's `config.yaml`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{DATABASE, yaml};
use crate::disk;
use crate::store::{rows, sqlite};

pub fn path(home: &Path) -> PathBuf {
    home.join("config.yaml")
}

/// The settings in force. Like Hermes, it takes the defaults for a broken file. Parsing is slow,
/// so a file without the word `wanted` is passed over. With `""`, none is.
pub fn read(home: &Path, wanted: &str) -> Value {
    let text = text_in(home).and_then(Result::ok).filter(|text| text.contains(wanted));
    text.and_then(|text| parse(&path(home), &text).ok()).unwrap_or_default()
}

/// Why Hermes ignores the file, if it does.
pub fn fault(home: &Path) -> Option<String> {
    let cause = text_in(home)?.and_then(|text| parse(&path(home), &text)).err()?;
    Some(format!("config.yaml cannot be parsed: {cause}"))
}

/// One byte that is not UTF-8, even in a comment, breaks the file for Hermes.
fn text_in(home: &Path) -> Option<Result<String, String>> {
    let text = String::from_utf8(disk::read(&path(home)).ok()?);
    let text = text.map(|text| text.trim_start_matches('\u{feff}').to_owned());
    Some(text.map_err(|_| "it is not UTF-8 text".into()))
}

/// Of a key that is given twice, Hermes 0.19 takes the last. Hermes 0.22 rejects the whole file.
pub fn parse(file: &Path, text: &str) -> Result<Value, String> {
    let settings = yaml::parse(text)?;
    match yaml::repeated_key(text) {
        Some(cause) if is_strict(disk::folder_of(file)) => Err(cause),
        _ => Ok(settings),
    }
}

/// Whether the store is as new as Hermes 0.22's.
fn is_strict(home: &Path) -> bool {
    let columns = sqlite::open_to_read(&home.join(DATABASE))
        .and_then(|connection| rows::columns(&connection, "messages"));
    columns.is_ok_and(|columns| columns.iter().any(|name| name == "message_uid"))
}
