//! The one reader of Hermes's `config.yaml`.

use std::path::{Path, PathBuf};
use std::slice;

use serde_json::Value;
use unicode_segmentation::UnicodeSegmentation;

use super::DATABASE;
use crate::disk;
use crate::store::{rows, sqlite};

pub fn path(home: &Path) -> PathBuf {
    home.join("config.yaml")
}

/// The settings in force. Like Hermes, it takes the defaults for a broken file. Parsing is slow,
/// so a file without the word `wanted` is passed over.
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
    // This message of the parser's may quote a value, and the file holds API keys.
    let mut settings: Value = yaml_serde::from_str(text).map_err(|cause| {
        let place = cause.location().map(|at| format!(" at line {}", at.line()));
        format!("it is not valid YAML{}", place.unwrap_or_default())
    })?;
    // Only the parser's own type refuses a repeated key.
    if let Err(cause) = yaml_serde::from_str::<yaml_serde::Value>(text)
        && is_strict(disk::folder_of(file))
    {
        return Err(format!("a key is repeated ({cause})"));
    }
    let respelled: String = text.split_word_bounds().map(as_boolean).collect();
    apply_yaml_1_1(&mut settings, &yaml_serde::from_str(&respelled).unwrap_or_default());
    Ok(settings)
}

fn as_boolean(word: &str) -> &str {
    match word {
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" => "true",
        "no" | "No" | "NO" | "off" | "Off" | "OFF" => "false",
        _ => word,
    }
}

/// Hermes reads YAML 1.1, where `<<` merges tables and an unquoted `no` is a boolean. Our parser
/// does not say what was quoted, but only the unquoted words are booleans in `respelled`.
fn apply_yaml_1_1(value: &mut Value, respelled: &Value) {
    match value {
        Value::String(_) if respelled.is_boolean() => value.clone_from(respelled),
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(at, it)| apply_yaml_1_1(it, &respelled[at]));
        }
        Value::Object(table) => {
            table.iter_mut().for_each(|(key, it)| apply_yaml_1_1(it, &respelled[key]));
            let merged = table.shift_remove("<<").unwrap_or_default();
            let tables = merged.as_array().map_or(slice::from_ref(&merged), Vec::as_slice);
            for (key, it) in tables.iter().filter_map(Value::as_object).flatten() {
                table.entry(key).or_insert_with(|| it.clone());
            }
        }
        _ => {}
    }
}

/// Whether the store is as new as Hermes 0.22's.
fn is_strict(home: &Path) -> bool {
    let columns = sqlite::open_to_read(&home.join(DATABASE))
        .and_then(|connection| rows::columns(&connection, "messages"));
    columns.is_ok_and(|columns| columns.iter().any(|name| name == "message_uid"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> Result<Value, String> {
        parse(&path(tempfile::tempdir().unwrap().path()), text)
    }

    #[test]
    fn words_mean_what_they_mean_to_hermes() {
        let text = "a: [no, 'no', On, oN, n, no way, say-yes, {b: off}]\nc: |\n  no\nd: yes # no\n";
        let a = json!([false, "no", true, "oN", "n", "no way", "say-yes", {"b": false}]);
        assert_eq!(parsed(text).unwrap(), json!({"a": a, "c": "no\n", "d": true}));
    }

    #[test]
    fn tables_are_merged_at_any_depth_and_their_own_keys_win() {
        let text = "a: &a {x: no, y: 1}\nb: &b {y: 2, <<: *a}\nc: {<<: [*b, {x: 3, z: 4}]}\n";
        assert_eq!(parsed(text).unwrap()["c"], json!({"x": false, "y": 2, "z": 4}));
    }

    #[test]
    fn brackets_may_close_at_the_margin() {
        assert_eq!(parsed("a:\n  b: [\n    1,\n]\n").unwrap(), json!({"a": {"b": [1]}}));
    }

    #[test]
    fn a_file_that_would_never_end_is_refused() {
        let doubling = (1..60).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1));
        let huge = format!("a0: &a0 x\n{}", String::from_iter(doubling));
        for text in [huge, "[".repeat(1000), "- ".repeat(1000), "a: &a [*a]".into()] {
            assert!(parsed(&text).unwrap_err().starts_with("it is not valid YAML"));
        }
    }

    #[test]
    fn an_error_quotes_no_value() {
        let error = parsed("model: x\napi_key: !!int sk-secret\n").unwrap_err();
        assert_eq!(error, "it is not valid YAML at line 2");
    }
}
