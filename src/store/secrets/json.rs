//! Turns the places of secrets into edits that leave an agent's JSON records sound.

use std::collections::HashMap;
use std::ops::Range;

use memchr::{memchr, memrchr};
use serde_json::value::RawValue;

use crate::session::secrets::MASK;
use crate::session::{Error, Order, Result};

/// The members and columns by which an agent finds and sorts its records.
const STRUCTURE: &[&str] = &[
    "type",
    "subtype",
    "role",
    "status",
    "source",
    "model",
    "timestamp",
    "cwd",
    "directory",
    "rollout_path",
    "id",
    "uuid",
    "parentUuid",
    "leafUuid",
    "sessionId",
    "session_id",
    "thread_id",
    "turn_id",
    "message_id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
];
/// What model providers call reasoning that they sign.
const REASONING: [&str; 3] = [r#""thinking""#, r#""reasoning""#, r#""reasoning.text""#];
const DEEPEST: usize = 64;

pub type Edit = (Range<usize>, Vec<u8>);
type Members<'a> = HashMap<String, &'a RawValue>;

#[derive(Default)]
pub struct Editor {
    pub keeps_offsets: bool,
    /// How many secrets have been replaced, and how many blocks of reasoning have lost a signature.
    pub replaced: usize,
    pub unsigned: usize,
}

pub fn require_free_text(name: &str) -> Result<()> {
    if STRUCTURE.contains(&name) {
        Err(part_of_the_structure(&format!("its agent's `{name}`")))
    } else {
        Ok(())
    }
}

pub fn part_of_the_structure(what: &str) -> Error {
    Error::refused(format!(
        "a secret is also part of {what}, without which the session may not open"
    ))
    .hint("give a longer text, or choose the other secrets with --id")
}

/// The JSON record that holds the byte at `at`: the whole document, else its line.
fn record_at<'a>(
    bytes: &'a [u8],
    document: Option<&'a RawValue>,
    at: usize,
) -> (Option<&'a RawValue>, usize) {
    if document.is_some() {
        return (document, bytes.len());
    }
    let start = memrchr(b'\n', &bytes[..at]).map_or(0, |it| it + 1);
    let end = memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |it| at + it);
    (parse(&bytes[start..end]), end)
}

fn parse(bytes: &[u8]) -> Option<&RawValue> {
    matches!(bytes.trim_ascii_start().first()?, b'{' | b'[')
        .then(|| serde_json::from_slice(bytes).ok())?
}

fn span(bytes: &[u8], value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - bytes.as_ptr().addr();
    start..start + value.get().len()
}

fn members(value: &RawValue) -> Option<Members<'_>> {
    value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok())?
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

/// The hits, which are in order, that lie wholly within `range`.
fn within<'h>(hits: &'h [Range<usize>], range: &Range<usize>) -> &'h [Range<usize>] {
    let hits = &hits[hits.partition_point(|hit| hit.start < range.start)..];
    &hits[..hits.partition_point(|hit| hit.end <= range.end)]
}

/// For each of these rising offsets, the text of `member` in the outermost object around it that
/// has one.
pub fn owners(bytes: &[u8], offsets: &[usize], member: &str) -> Vec<Option<String>> {
    fn collect(
        bytes: &[u8],
        value: &RawValue,
        member: &str,
        depth: usize,
        all: &mut Vec<(Range<usize>, String)>,
    ) {
        let members = members(value).unwrap_or_default();
        if let Some(owner) = members.get(member).and_then(|it| serde_json::from_str(it.get()).ok())
        {
            return all.push((span(bytes, value), owner));
        }
        let inner = members.into_values().chain(items(value).unwrap_or_default());
        inner.filter(|_| depth < DEEPEST).for_each(|it| collect(bytes, it, member, depth + 1, all));
    }
    let (document, mut owned, mut read_to) = (parse(bytes), Vec::new(), 0);
    let owner = |&at: &usize| {
        if at >= read_to {
            let record;
            (record, read_to) = record_at(bytes, document, at);
            owned.clear();
            record.into_iter().for_each(|record| collect(bytes, record, member, 0, &mut owned));
        }
        owned.iter().find(|(range, _)| range.contains(&at)).map(|(_, owner)| owner.clone())
    };
    offsets.iter().map(owner).collect()
}

/// Whether its provider would refuse it, were a byte of it changed.
fn is_signed(members: &Members<'_>) -> bool {
    members.get("type").is_some_and(|kind| REASONING.contains(&kind.get()))
        && members.iter().any(|(name, value)| holds_signature(name, value))
}

fn holds_signature(name: &str, value: &RawValue) -> bool {
    (name == "signature" && value.get().starts_with('"') && value.get().len() > 2)
        || (value.get().starts_with('{') && value.get().contains(r#""signature":"#))
}

impl Editor {
    /// The edits that take `hits`, which are in order, out of a file's lines or a cell.
    pub fn edits(&mut self, bytes: &[u8], mut hits: &[Range<usize>]) -> Result<Vec<Edit>> {
        let (document, mut edits) = (hits.first().and_then(|_| parse(bytes)), Vec::new());
        while let Some(first) = hits.first() {
            let (record, end) = record_at(bytes, document, first.start);
            let own;
            (own, hits) = hits.split_at(hits.partition_point(|hit| hit.start <= end));
            let Some(record) = record else {
                edits.extend(own.iter().map(|hit| self.marker(hit)));
                continue;
            };
            let mut made = Vec::new();
            self.edit(bytes, ("", record), own, 0, &mut made)?;
            made.order_by_key(|(range, _)| range.start);
            require_json(bytes, span(bytes, record), &made)?;
            edits.extend(made);
        }
        Ok(edits)
    }

    /// The same for bytes that are not text, none of which may move.
    pub fn edits_in_place(&mut self, hits: &[Range<usize>]) -> Vec<Edit> {
        self.replaced += hits.len();
        hits.iter().map(|hit| (hit.clone(), marker_as_long_as(hit).into())).collect()
    }

    fn edit(
        &mut self,
        bytes: &[u8],
        (name, value): (&str, &RawValue),
        hits: &[Range<usize>],
        depth: usize,
        edits: &mut Vec<Edit>,
    ) -> Result<()> {
        let range = span(bytes, value);
        let hits = within(hits, &range);
        if hits.is_empty() {
            return Ok(());
        }
        if let Some(members) = members(value).filter(|_| depth < DEEPEST) {
            let loses_signature = is_signed(&members);
            self.unsigned += usize::from(loses_signature);
            for (name, value) in &members {
                if loses_signature && holds_signature(name, value) {
                    let empty = if name == "signature" { r#""""# } else { "{}" };
                    edits.push(self.padded(span(bytes, value), empty));
                } else {
                    self.edit(bytes, (name, value), hits, depth + 1, edits)?;
                }
            }
            let is_in_value = |hit: &Range<usize>| {
                members
                    .values()
                    .map(|it| span(bytes, it))
                    .any(|it| it.start <= hit.start && hit.end <= it.end)
            };
            for hit in hits.iter().filter(|hit| !is_in_value(hit)) {
                // A tool's input may have a key for a name. An agent's own names are words.
                if !bytes[hit.clone()].iter().any(u8::is_ascii_digit) {
                    return Err(part_of_the_structure("the names in its agent's records"));
                }
                edits.push(self.marker(hit));
            }
        } else if let Some(items) = items(value).filter(|_| depth < DEEPEST) {
            let is_dropped = |item: &&RawValue| {
                !within(hits, &span(bytes, item)).is_empty()
                    && members(item).is_some_and(|it| is_signed(&it))
            };
            let last_kept = items.iter().rposition(|item| !is_dropped(item));
            for (at, item) in items.iter().enumerate() {
                if !is_dropped(item) {
                    self.edit(bytes, ("", item), hits, depth + 1, edits)?;
                    continue;
                }
                let own = span(bytes, item);
                self.replaced += within(hits, &own).len();
                self.unsigned += 1;
                // With the comma after it or, at the end, the one before.
                let gone = match at {
                    _ if Some(at) < last_kept => own.start..span(bytes, items[at + 1]).start,
                    0 => own,
                    _ => span(bytes, items[at - 1]).end..own.end,
                };
                edits.push(self.padded(gone, ""));
            }
        } else if value.get().starts_with(['"', '{', '[']) {
            require_free_text(name)?;
            edits.extend(hits.iter().map(|hit| self.marker(hit)));
        } else if hits == std::slice::from_ref(&range) {
            // A number that is the secret, and not one that has its digits by chance.
            require_free_text(name)?;
            let (_, marker) = self.marker(&(range.start + 1..range.end - 1));
            edits.push((range, [b"\"", &marker[..], b"\""].concat()));
        }
        Ok(())
    }

    fn marker(&mut self, hit: &Range<usize>) -> Edit {
        self.replaced += 1;
        let marker = if self.keeps_offsets { marker_as_long_as(hit) } else { MASK.into() };
        (hit.clone(), marker.into())
    }

    fn padded(&self, range: Range<usize>, new: &str) -> Edit {
        let spaces = if self.keeps_offsets { range.len() - new.len() } else { 0 };
        (range, (new.to_owned() + &" ".repeat(spaces)).into())
    }
}

fn marker_as_long_as(hit: &Range<usize>) -> String {
    let start = if hit.len() < MASK.len() { "" } else { MASK };
    format!("{start:*<0$}", hit.len())
}

fn require_json(bytes: &[u8], record: Range<usize>, edits: &[Edit]) -> Result<()> {
    let (mut edited, mut from) = (Vec::with_capacity(record.len()), record.start);
    for (range, new) in edits {
        edited.extend_from_slice(bytes.get(from..range.start).unwrap_or_default());
        edited.extend_from_slice(new);
        from = range.end;
    }
    edited.extend_from_slice(&bytes[from..record.end]);
    parse(&edited)
        .map(drop)
        .ok_or_else(|| part_of_the_structure("the syntax of its agent's records"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::secrets::Redactor;

    fn redacted(text: &str, secret: &str, keeps_offsets: bool) -> Result<String> {
        let hits = Redactor::new([secret])?.find(text.as_bytes());
        let edits = Editor { keeps_offsets, ..Editor::default() }.edits(text.as_bytes(), &hits)?;
        let mut text = text.to_owned();
        for (range, new) in edits.into_iter().rev() {
            text.replace_range(range, str::from_utf8(&new).unwrap());
        }
        Ok(text)
    }

    #[test]
    fn signed_reasoning_is_dropped_or_loses_its_signature() {
        let signed = r#"{"type":"thinking","thinking":"use plum4tree","signature":"c2ln"}"#;
        for (before, after) in [
            ("[S]", "[]"),
            ("[S,S]", "[]"),
            ("[S, 1,S,2, S,S]", "[1,2]"),
            (
                r#"[{"type":"thinking","thinking":"plum4tree"}]"#,
                r#"[{"type":"thinking","thinking":"[REDACTED]"}]"#,
            ),
            (
                r#"{"type":"reasoning","text":"plum4tree","metadata":{"maker":{"signature":"c2ln"}}}"#,
                r#"{"type":"reasoning","text":"[REDACTED]","metadata":{}}"#,
            ),
        ] {
            let before = before.replace('S', signed);
            assert_eq!(redacted(&before, "plum4tree", false).unwrap(), after);
            assert_eq!(redacted(&before, "plum4tree", true).unwrap().len(), before.len());
        }
    }

    #[test]
    fn the_structure_of_a_record_is_never_replaced() {
        let record =
            r#"{"role":"assistant","messages":["a\nectarine9"],"at":1234567890,"pin":23456789}"#;
        for text in ["assistant", "messages", "nectarine9", r#"assistant","messages"#] {
            assert!(redacted(record, text, false).is_err(), "{text}");
        }
        let expected = record.replace(":23456789", r#":"[REDACTED]""#);
        assert_eq!(redacted(record, "23456789", false).unwrap(), expected);
    }
}
