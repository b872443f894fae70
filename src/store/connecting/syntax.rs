//! The agents' configuration files. They may hold keys, so no error quotes a line of one.

use std::io::Write;
use std::path::Path;

use serde_json::Value;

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
pub fn source(file: &Path) -> Result<String> {
    match crate::disk::read(file) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(Error::file("read", file, &cause)),
        Ok(bytes) => String::from_utf8(bytes).map_err(|_| unparsed(file, "it is not UTF-8 text")),
    }
}

impl Syntax {
    pub fn read(self, file: &Path) -> Result<Value> {
        self.parse(file, &source(file)?)
    }

    pub fn parse(self, file: &Path, source: &str) -> Result<Value> {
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
pub fn strict(source: &str) -> String {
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

pub fn without_comments(source: &str) -> String {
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

/// Without nulls, and the lists and tables that hold nothing else.
pub fn without_empty_parts(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => {
            let items: Vec<_> = items.into_iter().filter_map(without_empty_parts).collect();
            (!items.is_empty()).then(|| items.into())
        }
        Value::Object(members) => {
            let member = |(key, value)| Some((key, without_empty_parts(value)?));
            let members: serde_json::Map<_, _> = members.into_iter().filter_map(member).collect();
            (!members.is_empty()).then(|| members.into())
        }
        other => Some(other),
    }
}

pub fn line_ending(source: &str) -> &'static str {
    if source.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Replaces the file whole or not at all. A link stays a link, and the mode stays.
pub fn save(file: &Path, text: &str) -> Result<()> {
    if file.symlink_metadata().is_err() {
        return disk::create(file, text.as_bytes());
    }
    if file.exists() && !(file.is_file() && disk::is_writable(file)) {
        return Err(Error::file("write", file, &std::io::ErrorKind::PermissionDenied.into()));
    }
    overwrite(file, text)
}

/// The same for a file that exists, even a read-only one.
pub fn overwrite(file: &Path, text: &str) -> Result<()> {
    let failed = |cause| Error::file("write", file, &cause);
    let real = file.canonicalize().map_err(failed)?;
    let permissions = real.metadata().map_err(failed)?.permissions();
    disk::replace_with(&real, |draft| {
        draft.write_all(text.as_bytes())?;
        draft.set_permissions(permissions)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_byte_keeps_its_place(source in r#"[{}\[\],:"\\/* \néx]{0,30}"#) {
            prop_assert_eq!(strict(&source).len(), source.len());
        }
    }
}
