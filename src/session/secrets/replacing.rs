//! Finds known secrets again, in any of the spellings under which they are stored.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::MASK;
use super::cursor::starts_word;
use crate::session::{Error, Order, Result};

/// A shorter text could be part of anything.
pub const SHORTEST_TEXT: usize = 8;
/// A spelling is looked for by this much of its start.
const ANCHOR_BYTES: usize = 16;
/// Titles and previews cut a secret short. This much of one is still replaced.
const SHORTEST_CUT: usize = 20;
const SHORTEST_DECODED: usize = 4;
const ESCAPE_DEPTH: usize = 3;

pub struct Redactor {
    anchors: AhoCorasick,
    /// For each anchor, the spellings that start with it.
    spellings: Vec<Vec<String>>,
}

impl Redactor {
    /// Each line of a secret is looked for alone, as tools put numbers and signs between lines.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut by_anchor = BTreeMap::<_, Vec<_>>::new();
        let lines = secrets.into_iter().flat_map(str::lines).filter(|line| !line.is_empty());
        for spelling in lines.flat_map(spellings) {
            let anchor = spelling.as_bytes()[..spelling.len().min(ANCHOR_BYTES)].to_vec();
            by_anchor.entry(anchor).or_default().push(spelling);
        }
        let anchors = AhoCorasick::new(by_anchor.keys());
        let anchors = anchors.map_err(|cause| Error::failed(cause.to_string()))?;
        Ok(Self { anchors, spellings: by_anchor.into_values().collect() })
    }

    /// Where they are, in order and apart.
    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        super::merged(self.each_alone(bytes))
    }

    /// The same, where they may overlap.
    pub fn each_alone(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for anchor in self.anchors.find_overlapping_iter(bytes) {
            let spellings = self.spellings[anchor.pattern()].iter();
            found.extend(spellings.filter_map(|it| spelt_at(bytes, anchor.start(), it)));
        }
        found.order_by_key(|range| range.start);
        found
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.find(bytes).is_empty()
    }

    pub fn hide<'t>(&self, text: &'t str) -> Cow<'t, str> {
        super::masking::replaced(text, &self.find(text.as_bytes()))
    }

    pub fn hide_in_place(&self, text: &mut String) {
        if let Cow::Owned(hidden) = self.hide(text) {
            *text = hidden;
        }
    }
}

fn spelt_at(bytes: &[u8], start: usize, spelling: &str) -> Option<Range<usize>> {
    let same = bytes[start..].iter().zip(spelling.bytes()).take_while(|(a, b)| *a == b).count();
    let (end, same) =
        (start + spelling.floor_char_boundary(same), spelling.floor_char_boundary(same));
    if same < spelling.len() {
        let signs = ["…", "...", "\"", r"\u2026"];
        let is_cut =
            end == bytes.len() || signs.iter().any(|it| bytes[end..].starts_with(it.as_bytes()));
        return (same >= SHORTEST_CUT && is_cut && !spelling[..same].ends_with('\\'))
            .then_some(start..end);
    }
    // A short password, or one that is a word, may be part of a longer word.
    let is_word = same < ANCHOR_BYTES && spelling.bytes().all(|byte| byte.is_ascii_alphabetic());
    let stands_alone = (starts_word(bytes, start) || bytes[..start].ends_with(b" -p"))
        && !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric);
    (stands_alone || (same >= SHORTEST_TEXT && !is_word)).then_some(start..end)
}

/// As it is, in a URL, out of one and in HTML, and as each kind of writer escapes those for JSON.
fn spellings(secret: &str) -> BTreeSet<String> {
    let in_url = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    let in_html =
        entities.iter().fold(secret.to_owned(), |text, (c, entity)| text.replace(*c, entity));
    let mut all = escaped_spellings(secret);
    all.extend([secret.bytes().map(in_url).collect(), in_html]);
    let decoded = percent_encoding::percent_decode_str(secret).decode_utf8().unwrap_or_default();
    if decoded != secret && decoded.len() >= SHORTEST_DECODED && !decoded.contains(char::is_control)
    {
        all.extend(escaped_spellings(&decoded));
    }
    all
}

/// As it is, and as JSON once or more.
fn escaped_spellings(secret: &str) -> BTreeSet<String> {
    let styles: [fn(char) -> bool; 4] =
        [|_| false, |c| !c.is_ascii(), |c| "<>&".contains(c), |c| c == '/'];
    let mut all = BTreeSet::from([secret.to_owned()]);
    let mut level = all.clone();
    for _ in 0..ESCAPE_DEPTH {
        level = level.iter().flat_map(|text| styles.map(|also| escaped(text, also))).collect();
        all.extend(level.iter().cloned());
    }
    all
}

/// `also` picks the characters that a writer escapes although JSON does not ask it to.
fn escaped(text: &str, also: fn(char) -> bool) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '/' if also(c) => r"\/".into(),
        '\t' => r"\t".into(),
        _ if also(c) || c < ' ' => {
            c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}

/// Whether `redacted` is `text` with markers in the place of some of it.
pub fn is_redaction_of(redacted: &str, text: &str) -> bool {
    let Some((first, others)) = redacted.split_once(MASK) else { return false };
    let mut pieces = Vec::from_iter(others.split(MASK).map(|it| it.trim_start_matches('*')));
    let last = pieces.pop().unwrap_or_default();
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let mut pieces = pieces.into_iter();
    middle.and_then(|rest| pieces.try_fold(rest, |rest, it| Some(rest.split_once(it)?.1))).is_some()
}
