//! Splits bytes into their long JSON strings, the text, and all the rest, the frame.
//!
//! A fork repeats its original's text inside lines that differ in an id or a time, so no stretch
//! of the two files is the same. Their texts are, and are stored once. Any bytes can be split.

use std::io::{self, BufRead, Read, Write};

use memchr::memmem::Finder;

/// Shorter strings, such as ids, stay in the frame.
const SHORTEST_TEXT: usize = 48;
/// A mark in the frame is two of these, around a length of text, `ID`, or nothing for itself.
const MARK: u8 = 0;
const ID: &[u8] = b"=";
/// A shorter id would save nothing.
const SHORTEST_ID: usize = 8;

pub struct Splitter<'a> {
    id: Option<Finder<'a>>,
}

impl<'a> Splitter<'a> {
    pub fn new(id: &'a str) -> Self {
        let is_worth_it = id.len() >= SHORTEST_ID && !id.as_bytes().contains(&MARK);
        Self { id: is_worth_it.then(|| Finder::new(id)) }
    }

    /// Adds to `frame`, and gives `text` each long string. It works best on whole lines.
    pub fn split<'b>(&self, bytes: &'b [u8], frame: &mut Vec<u8>, mut text: impl FnMut(&'b [u8])) {
        let (mut copied, mut opened) = (0, None);
        for at in memchr::memchr2_iter(b'"', b'\n', bytes) {
            let escapes = || bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
            opened = match (bytes[at], opened) {
                (b'\n', _) => None,
                (_, None) => Some(at + 1),
                (_, Some(start)) if escapes() % 2 == 1 => Some(start),
                (_, Some(start)) if at - start < SHORTEST_TEXT => None,
                (_, Some(start)) => {
                    self.add_to_frame(&bytes[copied..start], frame);
                    mark((at - start).to_string().as_bytes(), frame);
                    text(&bytes[start..at]);
                    copied = at;
                    None
                }
            };
        }
        self.add_to_frame(&bytes[copied..], frame);
    }

    fn add_to_frame(&self, mut rest: &[u8], frame: &mut Vec<u8>) {
        let add = |bytes: &[u8], frame: &mut Vec<u8>| {
            let mut copied = 0;
            for at in memchr::memchr_iter(MARK, bytes) {
                frame.extend_from_slice(&bytes[copied..at]);
                mark(b"", frame);
                copied = at + 1;
            }
            frame.extend_from_slice(&bytes[copied..]);
        };
        while let Some((id, at)) = self.id.as_ref().and_then(|id| Some((id, id.find(rest)?))) {
            add(&rest[..at], frame);
            mark(ID, frame);
            rest = &rest[at + id.needle().len()..];
        }
        add(rest, frame);
    }
}

fn mark(inside: &[u8], frame: &mut Vec<u8>) {
    frame.push(MARK);
    frame.extend_from_slice(inside);
    frame.push(MARK);
}

/// Writes the bytes that were split.
pub fn join(
    id: &str,
    frame: &mut impl BufRead,
    text: &mut impl Read,
    out: &mut impl Write,
) -> io::Result<()> {
    const LONGEST_MARK: u64 = 21;
    let mut inside = Vec::new();
    loop {
        let plain = frame.fill_buf()?;
        if plain.is_empty() {
            return Ok(());
        }
        let found = memchr::memchr(MARK, plain);
        let length = found.unwrap_or(plain.len());
        out.write_all(&plain[..length])?;
        frame.consume(length + usize::from(found.is_some()));
        if found.is_none() {
            continue;
        }
        inside.clear();
        frame.by_ref().take(LONGEST_MARK).read_until(MARK, &mut inside)?;
        let is_whole = match inside.strip_suffix(&[MARK]) {
            Some([]) => out.write_all(&[MARK]).map(|()| true)?,
            Some(ID) => out.write_all(id.as_bytes()).map(|()| true)?,
            digits => match digits.and_then(|it| str::from_utf8(it).ok()?.parse().ok()) {
                Some(length) => io::copy(&mut text.by_ref().take(length), out)? == length,
                None => false,
            },
        };
        if !is_whole {
            return Err(io::Error::other("its frame does not fit its text"));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(id: &str, pieces: &[&[u8]]) -> (Vec<u8>, Vec<u8>) {
        let (mut frame, mut text) = (Vec::new(), Vec::new());
        for piece in pieces {
            Splitter::new(id).split(piece, &mut frame, |string| text.extend_from_slice(string));
        }
        (frame, text)
    }

    #[test]
    fn a_fork_that_differs_only_in_its_id_splits_alike() {
        let said = r#"a long message with a \"quotation\", and a backslash at its end \\"#;
        let line = |id| format!("{{\"session\":\"{id}\",\"text\":\"{said}\"}}\n");
        let [one, two] = ["session-one", "session-two"].map(|id| split(id, &[line(id).as_bytes()]));
        assert_eq!(one, two);
        assert_eq!(one.1, said.as_bytes());
    }

    proptest! {
        #[test]
        fn any_bytes_come_back_wherever_they_are_cut(
            text in r#"(\x00|"|\\|\n|=|7|session-one|x{50}|\PC){0,60}"#,
            cut in any::<prop::sample::Index>(),
        ) {
            let (start, end) = text.as_bytes().split_at(cut.index(text.len() + 1));
            let (frame, strings) = split("session-one", &[start, end]);
            let mut joined = Vec::new();
            join("session-one", &mut &frame[..], &mut &strings[..], &mut joined).unwrap();
            prop_assert_eq!(joined, text.as_bytes());
        }
    }
}
