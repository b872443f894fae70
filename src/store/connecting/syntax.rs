//! The agents' configuration files. They may hold keys, so no error quotes a line of one.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::disk;
use crate::session::{Error, Result, text};

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    /// With comments and trailing commas.
    LooseJson,
    Toml,
    /// The agent's own reader, given the file and its text.
    Own(fn(&Path, &str) -> Result<Value, String>),
}

pub fn unparsed(file: &Path, cause: &str) -> Error {
    let cause = text::excerpt(cause, 200);
    Error::refused(format!("{} cannot be parsed, so it is left alone: {cause}", file.display()))
        .hint("mend it, and try again")
}

/// A file that is not there is empty.
fn source(file: &Path) -> Result<String> {
    match crate::disk::read(file) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(Error::file("read", file, &cause)),
        Ok(bytes) => String::from_utf8(bytes).map_err(|_| unparsed(file, "it is not UTF-8 text")),
    }
}

impl Syntax {
    pub fn read(self, file: &Path) -> Result<Value> {
        let source = source(file)?;
        let source = source.trim_start_matches('\u{feff}');
        let json = |source: &str| match source.trim() {
            "" => Ok(Value::Null),
            _ => serde_json::from_str(source).map_err(|cause| cause.to_string()),
        };
        let parsed = match self {
            Self::Json => json(source),
            Self::LooseJson => json(&strict(source)),
            Self::Toml => toml::from_str(source).map_err(|cause| {
                let before = source.bytes().take(cause.span().map_or(0, |span| span.start));
                let line = before.filter(|&byte| byte == b'\n').count() + 1;
                format!("{} at line {line}", cause.message())
            }),
            Self::Own(parse) => parse(file, source),
        };
        match parsed.map_err(|cause| unparsed(file, &cause))? {
            settings @ (Value::Object(_) | Value::Null) => Ok(settings),
            _ => Err(unparsed(file, "it is not a table of settings")),
        }
    }
}

/// Loose JSON with what JSON forbids turned into spaces, so that every byte keeps its place.
fn strict(source: &str) -> String {
    let mut plain = without_comments(source).into_bytes();
    let (mut comma, mut at) = (None, 0);
    while let Some(&byte) = plain.get(at) {
        match byte {
            b'}' | b']' => comma.take().into_iter().for_each(|comma: usize| plain[comma] = b' '),
            b',' => comma = Some(at),
            _ if byte.is_ascii_whitespace() => {}
            _ => comma = None,
        }
        at += if byte == b'"' { string_length(&plain[at..]) } else { 1 };
    }
    String::from_utf8_lossy(&plain).into_owned()
}

fn without_comments(source: &str) -> String {
    let (mut plain, mut rest) = (String::new(), source);
    while let Some(first) = rest.chars().next() {
        let blank = match first {
            '\u{feff}' => Some(first.len_utf8()),
            _ if rest.starts_with("//") => Some(rest.find('\n').unwrap_or(rest.len())),
            _ => rest.strip_prefix("/*").and_then(|inside| inside.find("*/")).map(|end| end + 4),
        };
        let token = || if first == '"' { string_length(rest.as_bytes()) } else { first.len_utf8() };
        let (part, after) = rest.split_at(blank.unwrap_or_else(token));
        match blank {
            Some(_) => {
                plain.extend(part.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }))
            }
            None => plain.push_str(part),
        }
        rest = after;
    }
    plain
}

/// Of the string that `json` starts with, in bytes and with its quotation marks.
fn string_length(json: &[u8]) -> usize {
    let mut is_escaped = true;
    let is_end = |&byte: &u8| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    json.iter().position(is_end).map_or(json.len(), |end| end + 1)
}

/// Takes one member out of a table in a file of loose JSON, and leaves every other byte.
pub fn remove(file: &Path, table: &str, name: &str) -> Result<()> {
    let Some(edited) = without(&source(file)?, table, name) else { return Ok(()) };
    let failed = |cause| Error::file("write", file, &cause);
    let real = file.canonicalize().map_err(failed)?;
    let permissions = real.metadata().map_err(failed)?.permissions();
    if !disk::is_writable(&real) {
        return Err(failed(std::io::ErrorKind::PermissionDenied.into()));
    }
    disk::replace(&real, edited.as_bytes())?;
    std::fs::set_permissions(&real, permissions).map_err(failed)
}

fn without(source: &str, table: &str, name: &str) -> Option<String> {
    fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
        let members: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
        Some(members.get(name)?.get())
    }
    let (plain, with_commas) = (strict(source), without_comments(source));
    let value = table.split('.').chain([name]).try_fold(plain.as_str(), member)?;
    let value_start = value.as_ptr().addr() - plain.as_ptr().addr();
    let key_end = plain[..value_start].rfind('"')?;
    let (key_start, end) = (plain[..key_end].rfind('"')?, value_start + value.len());
    let next = with_commas.len() - with_commas[end..].trim_start().len();
    let previous = with_commas[..key_start].trim_end().len().checked_sub(1)?;
    let comma = [next, previous].into_iter().find(|&at| with_commas[at..].starts_with(','));
    // The line break before it stays if it ends a comment.
    let bare = source[..key_start].trim_end().len();
    let gone = if bare == previous + 1 { bare } else { key_start }..end;
    let kept = source.char_indices().filter(|(at, _)| !gone.contains(at) && Some(*at) != comma);
    Some(kept.map(|(_, character)| character).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_member_goes_with_one_comma_and_no_comment() {
        let cases = [
            (r#"{"t": {"x": {}}}"#, r#"{"t": {}}"#),
            (r#"{"t": {"x": 1, "a": "//\"é,]"}}"#, r#"{"t": { "a": "//\"é,]"}}"#),
            ("{\"x\": 0, \"t\": {\"a\": 1,\n  \"x\": [1,]\n}}", "{\"x\": 0, \"t\": {\"a\": 1\n}}"),
            ("{\"t\": {\"a\": 1, // é\n\"x\": 2 /* b */,}}", "{\"t\": {\"a\": 1, // é\n /* b */}}"),
        ];
        for (before, after) in cases {
            assert_eq!(without(before, "t", "x").unwrap(), after);
        }
    }

    proptest! {
        #[test]
        fn every_byte_keeps_its_place(source in r#"[{}\[\],:"\\/* \néx]{0,30}"#) {
            prop_assert_eq!(strict(&source).len(), source.len());
        }
    }
}
