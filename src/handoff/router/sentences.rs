//! A conversation as sentences, without its code, quotations, tables or credentials.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use crate::handoff::{Export, secrets};
use crate::session::{Role, Stamp, words};

/// In bytes. Anything longer was pasted, not said.
const LONGEST: usize = 900;
const ABBREVIATIONS: [&str; 8] = ["e.g", "i.e", "vs", "etc", "approx", "Dr", "Mr", "Ms"];
const COMMON: &str = "the and for with that this then them they from into have has had was were are \
    not but you your our its it's i'll we'll let's use using make keep will would should can just \
    also now all any one out there what when which instead than rather actually please okay yes \
    about because since been more some only don going want need";
static COMMON_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split(' ').collect());
const COMMON_CHINESE: &str = "的了是就吧我你们那这也都还和把在不要用改成个一";

pub struct Sentence {
    pub number: usize,
    pub role: Role,
    pub text: String,
    /// Sentences of one line of a message share this.
    pub line: usize,
    /// For an item of a list, the heading or sentence that introduces the list.
    pub lead: Option<String>,
    /// For the first sentence of an item of a numbered list, the item's number.
    pub item: Option<usize>,
    /// Its message follows a tool call, and so is likely to report work.
    pub follows_work: bool,
}

impl Sentence {
    pub fn is_question(&self) -> bool {
        let bare = self.text.trim_end_matches(['。', '.', '!', '！', ')', '"']);
        // People often leave the mark out, and then they put no other.
        let asks = ["which ", "what ", "how ", "why ", "where ", "who ", "suppose "];
        let is_unmarked = self.role == Role::User
            && bare.ends_with(char::is_alphanumeric)
            && bare.len() == self.text.len()
            && asks
                .iter()
                .any(|ask| bare.get(..ask.len()).is_some_and(|s| s.eq_ignore_ascii_case(ask)));
        is_unmarked || bare.ends_with(['?', '？', '吗', '呢'])
    }
}

pub fn of(export: &Export<'_>) -> Vec<Sentence> {
    let calls = &export.transcript.tool_calls;
    let (mut sentences, mut line_count) = (Vec::new(), 0);
    for numbered in &export.messages {
        let (number, role) = (numbered.number, numbered.message.role);
        let follows_work = calls.binary_search_by_key(&(number - 1), |call| call.position).is_ok();
        let (masked, _) = secrets::mask(&numbered.message.text);
        let (mut in_code, mut lead) = (false, None);
        for line in masked.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let is_fence = line.starts_with("```") || line.starts_with("~~~");
            in_code ^= is_fence;
            if in_code || is_fence || line.starts_with(['>', '|']) {
                continue;
            }
            line_count += 1;
            let (marker, line) = unmarked(line);
            let is_heading = marker.starts_with('#')
                || (line.starts_with("**") && line.ends_with("**") && marker.is_empty());
            let line = line.replace("**", "");
            let mut parts = split(&line);
            if is_heading || (marker.is_empty() && line.ends_with([':', '：'])) {
                lead = parts.pop().map(str::to_owned);
                // "It failed because of this:" says something, where "Next steps:" only introduces.
                parts.extend(lead.as_deref().filter(|lead| !is_heading && lead.len() > 40));
            } else if marker.is_empty() {
                lead = None;
            }
            let mut item = marker.trim_end_matches(['.', ')', '、']).parse().ok();
            for text in parts.into_iter().filter(|text| text.len() <= LONGEST) {
                sentences.push(Sentence {
                    number,
                    role,
                    text: text.into(),
                    line: line_count,
                    lead: lead.clone().filter(|_| !marker.is_empty()),
                    item: item.take(),
                    follows_work,
                });
            }
        }
    }
    sentences
}

/// A line's marker as a heading or an item, and the rest.
fn unmarked(line: &str) -> (&str, &str) {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    if (1..3).contains(&digits) && line[digits..].starts_with('、') {
        return line.split_at(digits + '、'.len_utf8());
    }
    match line.split_once(' ') {
        Some((marker, rest))
            if marker.chars().all(|c| "#-*+•".contains(c))
                || ((1..3).contains(&digits) && [".", ")"].contains(&&marker[digits..])) =>
        {
            (marker, rest.trim_start())
        }
        _ => ("", line),
    }
}

/// Unicode's own rule would not split before a small letter, which is how many people type.
fn split(line: &str) -> Vec<&str> {
    let (mut parts, mut start, mut in_code) = (Vec::new(), 0, false);
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        let is_end = match c {
            '`' => {
                in_code = !in_code;
                false
            }
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                line[end..].starts_with(' ')
                    && !ABBREVIATIONS.contains(&line[..at].rsplit([' ', '(']).next().unwrap_or(""))
            }
            _ => false,
        };
        if is_end && !in_code {
            parts.push(line[start..end].trim());
            start = end;
        }
    }
    parts.push(line[start..].trim());
    parts.retain(|part| part.contains(char::is_alphanumeric));
    parts
}

/// What a text is about: its less common words, and its pairs of Chinese characters.
pub struct Topic(Vec<i64>);

impl Topic {
    pub fn of(text: &str) -> Self {
        let (mut terms, mut previous) = (Vec::new(), None);
        words::split(text, |word, place| {
            let character = word.chars().next().filter(|&c| words::is_unspaced(c));
            match character {
                Some(c) if COMMON_CHINESE.contains(c) => previous = None,
                Some(c) => {
                    let before = previous.replace((c, place.end)).filter(|p| p.1 == place.start);
                    terms.extend(before.map(|(before, _)| Stamp::of(&(before, c)).0));
                }
                None if word.len() < 3 && !word.starts_with(|c: char| c.is_ascii_digit()) => {}
                None if COMMON_WORDS.contains(word) => {}
                // The first letters stand in for a stem.
                None => {
                    let stem = word[..word.floor_char_boundary(6)].trim_end_matches('s');
                    terms.push(Stamp::of(stem).0);
                }
            }
            ControlFlow::Continue(())
        });
        terms.sort_unstable();
        terms.dedup();
        Self(terms)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn shared(&self, other: &Self) -> usize {
        self.0.iter().filter(|term| other.0.binary_search(term).is_ok()).count()
    }

    /// Whether `other` has most of this topic's terms.
    pub fn is_within(&self, other: &Self) -> bool {
        let shared = self.shared(other);
        shared >= 2 && shared * 5 >= self.size() * 3
    }
}
