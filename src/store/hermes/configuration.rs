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
    let mut settings = parse_with(file, text, false)?;
    // Our parser also takes `y` and `n` for booleans. To PyYAML they are text.
    let mut words = text.split(|c: char| c.is_whitespace() || ",[]{}".contains(c));
    if words.any(|word| ["y", "Y", "n", "N"].contains(&word)) {
        restore_letters(&mut settings, &parse_with(file, text, true)?);
    }
    Ok(settings)
}

fn restore_letters(value: &mut Value, spelled: &Value) {
    match value {
        Value::Bool(_) if spelled.as_str().is_some_and(|word| word.len() == 1) => {
            value.clone_from(spelled);
        }
        Value::Object(map) => {
            map.iter_mut().for_each(|(key, it)| restore_letters(it, &spelled[key]))
        }
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(at, it)| restore_letters(it, &spelled[at]));
        }
        _ => {}
    }
}

fn parse_with(file: &Path, text: &str, strict_booleans: bool) -> Result<Value, String> {
    let parse = |duplicate_keys: DuplicateKeyPolicy| {
        let options = serde_saphyr::options! {
            duplicate_keys: duplicate_keys,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            strict_booleans: strict_booleans,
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
