//! YAML as Hermes reads it: version 1.1, with Python's integers. Our parser reads version 1.2.

use std::collections::HashSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use unicode_segmentation::UnicodeSegmentation;

use crate::session::secrets;
use crate::session::text::one_or_many;

const MERGE: &str = "<<";

/// Of a key that is given twice, it takes the last.
pub fn parse(text: &str) -> Result<Value, String> {
    // This message of the parser's may quote a value, and the file holds API keys.
    let mut value = Reader::LastKeyWins.read(text).map_err(|cause| {
        let place = cause.location().map(|at| format!(" at line {}", at.line()));
        format!("it is not valid YAML{}", place.unwrap_or_default())
    })?;
    let mut respelled = String::new();
    text.split_word_bounds().for_each(|word| respell(word, &mut respelled));
    apply_yaml_1_1(&mut value, &Reader::LastKeyWins.read(&respelled).unwrap_or_default());
    Ok(value)
}

/// Says which key is given twice, in a text that `parse` accepts.
pub fn repeated_key(text: &str) -> Option<String> {
    let cause = Reader::UniqueKeys.read(text).err()?.to_string();
    Some(secrets::mask(&cause).0.into())
}

/// Writes a boolean or an integer of YAML 1.1 as YAML 1.2 spells it, and any other word as it is.
fn respell(word: &str, text: &mut String) {
    let is_made_of = |digits: &str| word.chars().all(|c| digits.contains(c));
    match word {
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" => *text += "true",
        "no" | "No" | "NO" | "off" | "Off" | "OFF" => *text += "false",
        _ if word.starts_with('0') && is_made_of("01234567_") => {
            text.extend(["0o", &word.replace('_', "")]);
        }
        _ if !word.starts_with('_') && is_made_of("0123456789_") => *text += &word.replace('_', ""),
        _ => *text += word,
    }
}

/// In YAML 1.1 `<<` merges tables, and unquoted words such as `no` and `030` are not text. Our
/// parser does not say what was quoted, but only the unquoted ones change type in `respelled`.
fn apply_yaml_1_1(value: &mut Value, respelled: &Value) {
    match value {
        Value::String(_) if respelled.is_boolean() || respelled.is_number() => {
            value.clone_from(respelled);
        }
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(at, it)| apply_yaml_1_1(it, &respelled[at]));
        }
        Value::Object(table) => {
            table.iter_mut().for_each(|(key, it)| apply_yaml_1_1(it, &respelled[key]));
            let merged = table.shift_remove(MERGE).unwrap_or_default();
            for (key, it) in one_or_many(&merged).iter().filter_map(Value::as_object).flatten() {
                table.entry(key).or_insert_with(|| it.clone());
            }
        }
        _ => {}
    }
}

/// Builds a JSON value. `Value`'s own reader would reject the whole file for one integer of over
/// 64 bits, such as a Google account's id, and would not notice a repeated key.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    LastKeyWins,
    UniqueKeys,
}

impl Reader {
    fn read(self, text: &str) -> yaml_serde::Result<Value> {
        self.deserialize(yaml_serde::Deserializer::from_str(text))
    }
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a setting")
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i128<E>(self, number: i128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_u128<E>(self, number: u128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (mut table, mut seen) = (Map::new(), HashSet::new());
        while let Some((key, value)) = entries.next_entry_seed(self, self)? {
            if self == Self::UniqueKeys && !seen.insert(key.to_string()) {
                return Err(Error::custom(format!("the key {key} is repeated")));
            }
            let key = match key {
                Value::String(text) => text,
                Value::Array(_) | Value::Object(_) => return Err(Error::custom("not a key")),
                Value::Null | Value::Bool(_) | Value::Number(_) => key.to_string(),
            };
            // A second merge adds to the first, and wins where they differ.
            let value = match table.get(MERGE).filter(|_| key == MERGE) {
                Some(first) => [one_or_many(&value), one_or_many(first)].concat().into(),
                None => value,
            };
            table.insert(key, value);
        }
        Ok(table.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_mean_what_they_mean_to_hermes() {
        let text = "a: [no, 'no', On, oN, n, no way, say-yes, {b: off}]\nc: |\n  no\nd: yes # no\n";
        let a = json!([false, "no", true, "oN", "n", "no way", "say-yes", {"b": false}]);
        assert_eq!(parse(text).unwrap(), json!({"a": a, "c": "no\n", "d": true}));
    }

    #[test]
    fn numbers_mean_what_they_mean_to_hermes() {
        let text = "[030, -010, '030', 089, 1_000, 0, 0.5, 1.05, 1.0e-05, 2024-01-02, a 010]";
        let wanted = json!([24, -8, "030", "089", 1000, 0, 0.5, 1.05, 1e-5, "2024-01-02", "a 010"]);
        assert_eq!(parse(text).unwrap(), wanted);
    }

    #[test]
    fn a_number_may_be_longer_than_64_bits() {
        let (first, second) = ("112233445566778899001", "112233445566778899002");
        let text = format!("{first}: [{first}, -{first}]\n{second}: no\n");
        let wanted = json!({first: [first, format!("-{first}")], second: false});
        assert_eq!((parse(&text), repeated_key(&text)), (Ok(wanted), None));
    }

    #[test]
    fn a_repeated_key_is_found_at_any_depth_and_the_last_one_wins() {
        let text = "a:\n  - b: 1\n    b: 2\n";
        assert_eq!(parse(text).unwrap(), json!({"a": [{"b": 2}]}));
        assert!(repeated_key(text).unwrap().contains(r#"the key "b" is repeated at line 2"#));
        assert_eq!(repeated_key("1: a\n'1': b\nc: {1: d}\n"), None);
    }

    #[test]
    fn a_file_with_no_settings_is_valid() {
        for text in ["", "# none\n", "---\n"] {
            assert_eq!((parse(text), repeated_key(text)), (Ok(Value::Null), None));
        }
    }

    #[test]
    fn tables_are_merged_at_any_depth_and_their_own_keys_win() {
        let text = "a: &a {x: no, y: 1}\nb: &b {y: 2, <<: *a}\nc: {<<: [*b, {x: 3, z: 4}]}\n";
        assert_eq!(parse(text).unwrap()["c"], json!({"x": false, "y": 2, "z": 4}));
        let twice = "<<: {x: 1, y: no}\n<<: [{x: 2}, {x: 3}]\n";
        assert_eq!(parse(twice).unwrap(), json!({"x": 2, "y": false}));
    }

    #[test]
    fn brackets_may_close_at_the_margin() {
        assert_eq!(parse("a:\n  b: [\n    1,\n]\n").unwrap(), json!({"a": {"b": [1]}}));
    }

    #[test]
    fn a_file_that_would_never_end_is_refused() {
        let doubling = (1..60).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1));
        let huge = format!("a0: &a0 x\n{}", String::from_iter(doubling));
        for text in [huge, "[".repeat(1000), "- ".repeat(1000), "a: &a [*a]".into()] {
            assert!(parse(&text).unwrap_err().starts_with("it is not valid YAML"));
        }
    }

    #[test]
    fn a_credential_that_is_used_as_a_key_is_masked() {
        let token = ["ghp", "q7Zr2LmX9cVb4NtK8wHs3JdF6gYp1AeU5oRi"].join("_");
        let said = repeated_key(&format!("{token}: {{{token}: 1, {token}: 2}}")).unwrap();
        assert!(said.contains("is repeated") && !said.contains(&token), "{said}");
    }

    #[test]
    fn an_error_quotes_no_value() {
        let error = parse("model: x\napi_key: !!int sk-secret\n").unwrap_err();
        assert_eq!(error, "it is not valid YAML at line 2");
    }
}
