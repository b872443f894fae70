//! Cuts the very long strings of a line of JSON while the line is still being read.

use crate::session::Message;

/// Follows a line that grows at its end.
#[derive(Default)]
pub struct Shortener {
    /// How much of the line has been looked at.
    seen: usize,
    /// Where the string that is open began.
    start: Option<usize>,
    /// Where that string was cut, if it was.
    cut: Option<usize>,
    pub dropped: usize,
}

impl Shortener {
    pub fn shorten(&mut self, line: &mut Vec<u8>) {
        if line.len() <= Message::LONGEST_BYTES && self.seen == 0 {
            return;
        }
        loop {
            let found = memchr::memchr2(b'"', b'\\', &line[self.seen..]).map(|at| self.seen + at);
            match found {
                // What the backslash escapes is yet to come.
                Some(at) if line[at] == b'\\' && at + 1 == line.len() => self.seen = at,
                Some(at) if line[at] == b'\\' => {
                    self.seen = at + 2;
                    continue;
                }
                Some(at) => self.seen = at,
                None => self.seen = line.len(),
            }
            self.drop_excess(line);
            if line.get(self.seen) != Some(&b'"') {
                return;
            }
            if self.cut.take().is_some() {
                line.splice(self.seen..self.seen, Message::CUT.bytes());
                self.seen += Message::CUT.len();
            }
            self.seen += 1;
            self.start = self.start.is_none().then_some(self.seen);
        }
    }

    fn drop_excess(&mut self, line: &mut Vec<u8>) {
        if self.cut.is_none()
            && let Some(start) = self.start.filter(|it| self.seen - it > Message::LONGEST_BYTES)
        {
            // The end must not fall within an escape, which has six bytes at most.
            let kept = &line[start..start + Message::LONGEST_BYTES];
            let last = memchr::memrchr(b'\\', kept).filter(|at| at + 6 > kept.len());
            let end = last.map_or(kept.len(), |at| {
                let run = kept[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
                at - run % 2
            });
            self.cut = Some(start + end);
        }
        if let Some(cut) = self.cut {
            self.dropped += line.drain(cut..self.seen).len();
            self.seen = cut;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_the_long_string_is_cut_wherever_its_escapes_fall() {
        for (lead, filler) in [(0, "word \"\\\u{1}é plain text "), (1, "abcdefg\n"), (3, "\\")] {
            let long =
                "x".repeat(lead) + &filler.repeat(Message::LONGEST_BYTES / filler.len() + 9999);
            let whole = json!({"before": "a\"", "long": long, "after": "\\z"}).to_string();
            let (mut shortener, mut line) = (Shortener::default(), Vec::new());
            for piece in whole.as_bytes().chunks(4099) {
                line.extend(piece);
                shortener.shorten(&mut line);
            }
            let record: Value = serde_json::from_str(&String::from_utf8_lossy(&line)).unwrap();
            assert_eq!((&record["before"], &record["after"]), (&json!("a\""), &json!("\\z")));
            let kept = record["long"].as_str().unwrap().strip_suffix(Message::CUT).unwrap();
            assert!(kept.len() <= Message::LONGEST_BYTES);
            assert!(long.starts_with(kept.trim_end_matches('\u{fffd}')));
        }
    }
}
