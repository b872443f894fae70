//! Reads a file of one JSON record a line, mending what it can and counting what it cannot.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::IgnoredAny;

use super::long_strings::Shortener;

const BUFFER_BYTES: usize = 64 * 1024;
/// From this length on, a line's encoded data is left out.
const LONG_BYTES: usize = 256 * 1024;
/// An unbroken run of base64 that is this long is not prose.
const ENCODED_BYTES: usize = 4096;
/// A line that is still longer than this is skipped.
pub const LONGEST_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Leave out most of any large inline image, so that memory stays bounded.
    Text,
    /// Also leave out all but the start of a very long string.
    Start,
    /// Every byte, for making a copy.
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Lines that were no records. A half-written last line is not among them.
    pub skipped: usize,
    /// Where those of them end that were too long to read.
    pub too_long: Vec<u64>,
    /// How many bytes were dealt with, which is where a later reading can go on.
    pub consumed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    GoOn,
    /// After this line.
    Stop,
    /// The record could not be understood.
    Unreadable,
}

impl Next {
    pub fn if_read(was_read: bool) -> Self {
        if was_read { Self::GoOn } else { Self::Unreadable }
    }
}

/// Shows each line to `visit`, which says whether it could parse it.
pub fn read_lines(
    source: impl Read,
    keep: Keep,
    mut visit: impl FnMut(&str) -> bool,
) -> io::Result<Reading> {
    read_records(source, keep, |line, _| Next::if_read(visit(line)))
}

/// The same, with the offset after each line, and a way to stop.
pub fn read_records(
    mut source: impl Read,
    keep: Keep,
    mut visit: impl FnMut(&str, u64) -> Next,
) -> io::Result<Reading> {
    read_each(&mut source, keep, &mut visit)
}

/// Not generic, so that it is compiled once and not for every reader.
fn read_each(
    source: &mut dyn Read,
    keep: Keep,
    visit: &mut dyn FnMut(&str, u64) -> Next,
) -> io::Result<Reading> {
    let mut was_stopped = false;
    let mut offer = |line: &str, end, was_stopped: &mut bool| {
        offer(line, &mut |record| {
            let next = visit(record, end);
            *was_stopped |= next == Next::Stop;
            next != Next::Unreadable
        })
    };
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let (mut reading, mut position) = (Reading::default(), 0);
    let mut held = Held::default();
    // A run of NUL bytes, with whatever it cut short, counts once.
    let mut in_padding = false;
    loop {
        let buffer = match source.fill_buf() {
            Ok([]) => break,
            Ok(buffer) => buffer,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Err(cause) => return Err(cause),
        };
        let end = memchr::memchr2(b'\n', 0, buffer);
        let used = end.map_or(buffer.len(), |end| end + 1);
        position += used as u64;
        match end {
            None => held.push(buffer, keep),
            Some(end) => {
                let line = held.finish(&buffer[..end], keep);
                reading.too_long.extend(line.is_none().then_some(position));
                let is_whole =
                    line.is_some_and(|line| offer(&mend(line), position, &mut was_stopped));
                let is_padded = buffer[end] == 0;
                let starts_padding = is_padded && !(in_padding && end == 0);
                reading.skipped += usize::from(!is_whole || starts_padding);
                (in_padding, reading.consumed) = (is_padded, position);
                held.clear();
                if was_stopped && !in_padding {
                    return Ok(reading);
                }
            }
        }
        source.consume(used);
    }
    let Some(last) = held.finish(&[], keep).map(mend) else {
        reading.skipped += 1;
        reading.too_long.push(position);
        return Ok(reading);
    };
    if is_json(&last) {
        reading.skipped += usize::from(!offer(&last, position, &mut was_stopped));
        reading.consumed = position;
    }
    Ok(reading)
}

/// The start of a line that is longer than what was left of the buffer.
#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    left_out: usize,
    is_too_long: bool,
    shortener: Shortener,
}

impl Held {
    fn push(&mut self, piece: &[u8], keep: Keep) {
        let is_encoded =
            |bytes: &[u8]| bytes.iter().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(b));
        let length = self.bytes.len();
        if keep != Keep::All && length >= LONG_BYTES {
            if is_encoded(&self.bytes[length - ENCODED_BYTES..]) && is_encoded(piece) {
                self.left_out += piece.len();
                return;
            }
            // Whatever is kept, the same lines are skipped, so messages keep their numbers.
            self.is_too_long |= length + self.shortener.dropped + piece.len() > LONGEST_BYTES;
        }
        if !self.is_too_long {
            if self.left_out > 0 {
                let mark = format!(" [{} encoded bytes left out] ", self.left_out);
                self.bytes.extend(mark.bytes());
                self.left_out = 0;
            }
            self.bytes.extend_from_slice(piece);
            if keep == Keep::Start {
                self.shortener.shorten(&mut self.bytes);
            }
        }
    }

    /// The whole line, unless it is too long.
    fn finish<'a>(&'a mut self, rest: &'a [u8], keep: Keep) -> Option<&'a [u8]> {
        if self.bytes.is_empty() {
            return Some(rest);
        }
        self.push(rest, keep);
        (!self.is_too_long).then_some(&self.bytes)
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(LONG_BYTES);
        self.shortener = Shortener::default();
        (self.left_out, self.is_too_long) = (0, false);
    }
}

/// Whether the whole line was understood. A writer that was cut off leaves no line break, so the
/// next record may be found at the end of the same line.
fn offer(line: &str, visit: &mut impl FnMut(&str) -> bool) -> bool {
    if line.is_empty() || visit(line) {
        return true;
    }
    let Some((before, last)) = split_last_object(line) else { return false };
    let is_whole = is_json(before) && visit(before);
    visit(last) && is_whole
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Splits off the object that ends the line, unless it is a part of what comes before it.
fn split_last_object(line: &str) -> Option<(&str, &str)> {
    let bytes = line.ends_with('}').then_some(line.as_bytes())?;
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|&&b| b == b'\\').count() % 2;
    let (mut depth, mut in_string) = (0, false);
    let start = (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'"' if is_escaped(at) == 0 => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    let (before, last) = line.split_at(start);
    let is_part = ["\":", "[", "},"].iter().any(|end| before.trim_end().ends_with(end));
    (!before.is_empty() && !is_part).then_some((before, last))
}

/// JSON text that a strict parser takes: trimmed, with no byte-order mark, and with a replacement
/// character for each invalid byte and each half of a surrogate pair.
pub fn mend(bytes: &[u8]) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(b"\\u"));
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii();
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
    let mut from = 0;
    while let Some(found) = text.as_bytes().get(from..).and_then(|rest| ESCAPE.find(rest)) {
        let at = from + found;
        let unit =
            |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        let is_escape = text[..at].bytes().rev().take_while(|&b| b == b'\\').count() % 2 == 0;
        from = at + 2;
        match unit(at).filter(|_| is_escape) {
            Some(0xd800..0xdc00) if matches!(unit(at + 6), Some(0xdc00..0xe000)) => from = at + 12,
            Some(0xd800..0xe000) => text.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn read(bytes: &[u8]) -> (Vec<Value>, Reading) {
        let mut records = Vec::new();
        let visit = |line: &str| serde_json::from_str(line).map(|r| records.push(r)).is_ok();
        let reading = read_lines(bytes, Keep::Text, visit).unwrap();
        (records, reading)
    }

    #[test]
    fn odd_bytes_cost_no_record() {
        let (records, reading) =
            read(b"\xef\xbb\xbf[1]\r\n\r\n[\"\xff \\ud83d \\ud83d\\ude00 \\\\ud83d\"]\n[2]");
        assert_eq!(records, [json!([1]), json!(["\u{fffd} \u{fffd} 😀 \\ud83d"]), json!([2])]);
        assert_eq!(reading.skipped, 0);
    }

    #[test]
    fn records_after_damage_are_found_and_the_damage_is_counted() {
        let (records, reading) = read(b"{\"a\":\"cu\0\0\0{\"b\":1}\n{\"c\":\"cu{\"d\":\"}\"}\n");
        assert_eq!(records, [json!({"b": 1}), json!({"d": "}"})]);
        assert_eq!(reading.skipped, 2);
    }

    #[test]
    fn a_half_written_last_line_is_left_for_later() {
        assert_eq!(
            read(b"[1]\n{\"a\":{}"),
            (vec![json!([1])], Reading { consumed: 4, ..Reading::default() })
        );
    }

    #[test]
    fn an_image_is_left_out_and_the_text_around_it_is_whole() {
        let prose = "word ".repeat(200_000);
        let line = json!({"image": "Qk0/".repeat(1_000_000), "text": prose}).to_string();
        let (records, _) = read(line.as_bytes());
        assert_eq!(records[0]["text"], prose);
        assert!(records[0]["image"].as_str().unwrap().len() < 2 * LONG_BYTES);
    }

    proptest! {
        #[test]
        fn nothing_hides_the_next_line(junk in r#"([{}":,\\\x00\né]|\\ud83d|\\u){0,40}"#) {
            let (records, _) = read(format!("{junk}\n[7]\n").as_bytes());
            prop_assert_eq!(records.last(), Some(&json!([7])));
        }
    }
}
