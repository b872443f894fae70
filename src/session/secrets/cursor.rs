//! Reads bytes as the text that they were before they were escaped as JSON, once or many times,
//! and without a terminal's colours.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    pub fn peek(mut self) -> Option<char> {
        self.next()
    }

    /// Passes over this text, in either case, if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let is_next =
            text.chars().all(|c| ahead.next().is_some_and(|it| it.eq_ignore_ascii_case(&c)));
        *self = if is_next { ahead } else { *self };
        is_next
    }

    pub fn eat_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.eat(text))
    }

    /// Passes over at most so many characters, and says where they are.
    pub fn run(&mut self, most: usize, accepts: impl Fn(char) -> bool) -> Range<usize> {
        self.skip_colours();
        let start = self.at;
        for _ in 0..most {
            let mut ahead = *self;
            if !ahead.next().is_some_and(&accepts) {
                break;
            }
            *self = ahead;
        }
        start..self.at
    }

    /// Passes over a few of these characters, and says whether there were any.
    pub fn eat_among(&mut self, among: &str) -> bool {
        !self.run(16, |c| among.contains(c)).is_empty()
    }

    /// Passes over a quoted text on one line, and says where it is without its quotes.
    pub fn quoted(&mut self, most: usize) -> Option<Range<usize>> {
        let mut ahead = *self;
        ahead.skip_colours();
        let opened_at = ahead.at;
        let quote = ahead.next().filter(|c| "\"'`".contains(*c))?;
        let (start, width) = (ahead.at, ahead.at - opened_at);
        for _ in 0..most {
            let end = ahead.at;
            match ahead.next().filter(|c| !c.is_control())? {
                // A quote with more backslashes is part of the text.
                c if c == quote && (quote != '"' || ahead.at - end == width) => {
                    *self = ahead;
                    return Some(start..end);
                }
                // With fewer, it ends the string that holds this one.
                '"' if quote == '"' && ahead.at - end < width => return None,
                _ => {}
            }
        }
        None
    }

    fn skip_colours(&mut self) {
        while let Some(('\x1b', after)) = character(self.bytes, self.at)
            && let Some(codes) = self.bytes[after..].strip_prefix(b"[")
            && let count = codes.iter().take_while(|b| b.is_ascii_digit() || **b == b';').count()
            && codes.get(count) == Some(&b'm')
        {
            self.at = after + count + 2;
        }
    }
}

impl Iterator for Cursor<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        if matches!(self.bytes.get(self.at)?, b'\\' | b'\x1b') {
            self.skip_colours();
        }
        let found;
        (found, self.at) = character(self.bytes, self.at)?;
        Some(found)
    }
}

/// The character at `at`, and where the next starts.
fn character(bytes: &[u8], at: usize) -> Option<(char, usize)> {
    let first = *bytes.get(at)?;
    if !first.is_ascii() {
        let head = &bytes[at..bytes.len().min(at + 4)];
        let found = head.utf8_chunks().next()?.valid().chars().next();
        return Some(
            found.map_or((char::REPLACEMENT_CHARACTER, at + 1), |c| (c, at + c.len_utf8())),
        );
    }
    if first != b'\\' {
        return Some((first.into(), at + 1));
    }
    let after = at + bytes[at..].iter().take(32).take_while(|&&byte| byte == b'\\').count();
    let escaped = match bytes.get(after) {
        Some(b'n') => Some(('\n', 1)),
        Some(b'r') => Some(('\r', 1)),
        Some(b't') => Some(('\t', 1)),
        Some(&same @ (b'"' | b'/')) => Some((same.into(), 1)),
        Some(b'u') => code_point(&bytes[after + 1..]).map(|c| (c, 5)),
        _ => None,
    };
    Some(escaped.map_or(('\\', after), |(c, length)| (c, after + length)))
}

fn code_point(digits: &[u8]) -> Option<char> {
    let code = u32::from_str_radix(str::from_utf8(digits.get(..4)?).ok()?, 16).ok()?;
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

pub fn unescaped(bytes: &[u8]) -> String {
    Cursor::new(bytes, 0).collect()
}

/// Whether no letter or digit comes before this position, other than the end of an escape.
pub fn starts_word(bytes: &[u8], at: usize) -> bool {
    match &bytes[..at] {
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'%', high, low] if high.is_ascii_digit() && low.is_ascii_hexdigit() => true,
        [before @ .., b'm' | b'K'] => {
            let mut codes = before.iter().rev().take(24);
            codes.find(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
        }
        _ => false,
    }
}

/// Where the run of at most so many accepted bytes starts that ends at `end`.
pub fn run_before(bytes: &[u8], end: usize, most: usize, accepts: impl Fn(u8) -> bool) -> usize {
    let start =
        end - bytes[..end].iter().rev().take(most).take_while(|&&byte| accepts(byte)).count();
    // The letter of `\n` belongs to the escape.
    start
        + usize::from(
            start < end && bytes[..start].ends_with(b"\\") && b"nrt".contains(&bytes[start]),
        )
}
