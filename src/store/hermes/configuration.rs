//! The one reader of Hermes's `config.yaml`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::DATABASE;
use crate::disk;
use crate::store::{rows, sqlite};

pub fn path(home: &Path) -> PathBuf {
    home.join("config.yaml")
}

/// The settings in force. Like Hermes, it takes the defaults for a broken file. Parsing is slow,
/// so a file without the word `wanted` is passed over.
pub fn read(home: &Path, wanted: &str) -> Value {
    let text = disk::read_text(&path(home)).filter(|text| text.contains(wanted));
    text.and_then(|text| parse(&path(home), &text).ok()).unwrap_or_default()
}

/// Why Hermes ignores the file, if it does.
pub fn fault(home: &Path) -> Option<String> {
    let cause = parse(&path(home), &disk::read_text(&path(home))?).err()?;
    Some(format!("config.yaml cannot be parsed: {cause}"))
}

/// Of a key that is given twice, Hermes 0.19 takes the last. Hermes 0.22 rejects the whole file.
pub fn parse(file: &Path, text: &str) -> Result<Value, String> {
    let parse = |duplicate_keys: DuplicateKeyPolicy| {
        let options = serde_saphyr::options! {
            duplicate_keys: duplicate_keys,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            with_snippet: false,
        };
        // The parser's own message may quote the file, which holds API keys.
        serde_saphyr::from_str_with_options::<Value>(text, options).map_err(|cause| {
            cause.location().map_or(String::new(), |at| format!(" at line {}", at.line()))
        })
    };
    parse(DuplicateKeyPolicy::Error).or_else(|place| match parse(DuplicateKeyPolicy::LastWins) {
        Ok(_) if is_strict(disk::folder_of(file)) => Err(format!("a key is repeated{place}")),
        lenient => lenient.map_err(|place| format!("it is not valid YAML{place}")),
    })
}

/// Whether the store is as new as Hermes 0.22's.
fn is_strict(home: &Path) -> bool {
    let columns = sqlite::open_to_read(&home.join(DATABASE))
        .and_then(|connection| rows::columns(&connection, "messages"));
    columns.is_ok_and(|columns| columns.iter().any(|name| name == "message_uid"))
}
