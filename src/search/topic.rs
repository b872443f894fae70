//! What a sentence or a session is about: the terms that a ranked search counts, and where a text has them.

use std::ops::{ControlFlow, Range};

use compact_str::{CompactString, format_compact};
use foldhash::HashMap;

use super::english;
use super::query_text::{Place, Text};
use crate::catalog::{Phrase, Term};
use crate::session::{Key, Order, Session, Transcript, stems, words};

/// What a part of a typed identifier is worth, and two terms side by side, where a word is worth 1.
const PART: f32 = 0.5;
const PAIR: f32 = 0.2;
/// "Decide" says what kind of passage is wanted, and nothing of its subject.
const DECIDING_WORD: f32 = 0.5;
/// How many of a session's commonest terms are looked up, and how often its title or opening counts.
const COMMONEST: usize = 96;
const TITLE_REPEATS: usize = 3;
/// Particles and question words, which would pair with the character beside them.
const UNSPACED_STOP_WORDS: &str = "的了吗呢吧么们のはをがにでとかた";
const DECIDING: [&str; 9] =
    ["decid", "agre", "settl", "conclud", "conclus", "choos", "chose", "决 定", "決 定"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Topic {
    /// Each once, with its weight.
    pub terms: Vec<(Term, f32)>,
    /// Terms that were typed one after the other, by their positions in `terms`.
    pub pairs: Vec<([usize; 2], f32)>,
    /// The folded words that it was made from.
    pub typed: Vec<String>,
    /// The session that it was taken from, for `like:`.
    pub source: Option<Key>,
}

/// One of a topic's terms in a text.
pub(super) struct Mention {
    pub term: usize,
    /// How many words came before it.
    pub offset: u32,
    pub bytes: Range<usize>,
}

impl Topic {
    pub fn of<'t>(wanted: impl Iterator<Item = &'t Text>) -> Self {
        let (mut topic, mut previous) = (Self::default(), None);
        for text in wanted.filter(|text| text.place == Place::Anywhere) {
            topic.typed.extend(text.words.split(' ').map(String::from));
            for term in terms_of(text) {
                if is_deciding(&term) {
                    topic.add(term, DECIDING_WORD);
                    continue;
                }
                let at = topic.add(term, 1.0);
                let pair = previous.replace(at).filter(|&before| before != at);
                topic.pairs.extend(pair.map(|before| ([before, at], PAIR)));
            }
            for part in stems::identifier_parts(&text.typed) {
                word_term(&text.typed[part].to_ascii_lowercase()).map(|term| topic.add(term, PART));
            }
        }
        topic
    }

    /// Its commonest terms. Of equals, the earliest are taken.
    pub fn of_session(session: &Session, transcript: &Transcript) -> Self {
        let title = std::iter::repeat_n(
            session.made_label().or(session.title.as_deref()).unwrap_or_default(),
            TITLE_REPEATS,
        );
        let folded = words::fold_all(title.chain(transcript.messages.iter().map(|it| &*it.text)));
        let mut all = folded.split_ascii_whitespace().enumerate().peekable();
        let mut counts: HashMap<CompactString, (usize, usize)> = HashMap::default();
        while let Some((at, word)) = all.next() {
            let spelt = match all.peek() {
                Some((_, next)) if is_unspaced(word) && is_unspaced(next) => {
                    format_compact!("{word} {next}")
                }
                _ if word.chars().count() > 2 && word.contains(char::is_alphabetic) => word.into(),
                _ => continue,
            };
            counts.entry(spelt).or_insert((0, at)).0 += 1;
        }
        let mut counted: Vec<_> = counts.into_iter().collect();
        counted.order_by_key(|&(_, (count, first))| (std::cmp::Reverse(count), first));
        let mut topic = Self { source: Some(session.key.clone()), ..Self::default() };
        for (spelt, (count, _)) in counted {
            if topic.terms.len() >= COMMONEST {
                break;
            }
            for term in terms_in(&spelt.split(' ').collect::<Vec<_>>()) {
                topic.add(term, 1.0 + (count as f32).ln());
            }
        }
        topic
    }

    fn add(&mut self, term: Term, weight: f32) -> usize {
        let at = self.terms.iter().position(|(own, _)| *own == term).unwrap_or_else(|| {
            self.terms.push((term, weight));
            self.terms.len() - 1
        });
        self.terms[at].1 = self.terms[at].1.max(weight);
        at
    }

    /// Whether a folded text has the term in the very form that was typed.
    pub fn is_as_typed(&self, term: &Term, folded: &str) -> bool {
        let Term::Stem(stem) = term else { return true };
        let mut words = folded.split_ascii_whitespace();
        words
            .any(|word| self.typed.iter().any(|typed| typed == word) && stems::has_stem(word, stem))
    }

    pub fn asks_for_a_decision(&self) -> bool {
        self.source.is_none() && self.terms.iter().any(|(term, _)| is_deciding(term))
    }

    /// In the order of the text, with the count of its words.
    pub fn mentions(&self, text: &str) -> (Vec<Mention>, u32) {
        // Most texts have none of the terms, and folding tells that far sooner than splitting.
        let folded = words::fold(text);
        if !self.terms.iter().any(|(term, _)| folded.contains(start_of(term))) {
            return (Vec::new(), folded.split_ascii_whitespace().count() as u32);
        }
        let mut all: Vec<(CompactString, Range<usize>)> = Vec::new();
        words::split(text, |word, bytes| {
            all.push((word.into(), bytes));
            ControlFlow::Continue(())
        });
        let (mut mentions, mut parts) =
            (Vec::new(), stems::identifier_parts(text).into_iter().peekable());
        for (at, (_, bytes)) in all.iter().enumerate() {
            let mut note = |term, bytes| mentions.push(Mention { term, offset: at as u32, bytes });
            for (which, (term, _)) in self.terms.iter().enumerate() {
                if let Some(count) =
                    length_at(term, all[at..].iter().map(|(word, _)| word.as_str()))
                {
                    note(which, bytes.start..all[at + count - 1].1.end);
                }
            }
            while let Some(part) = parts.next_if(|part| part.start < bytes.end) {
                let word = text[part.clone()].to_ascii_lowercase();
                let fits =
                    |term: &Term| matches!(term, Term::Stem(stem) if stems::has_stem(&word, stem));
                if let Some(which) = self.terms.iter().position(|(term, _)| fits(term)) {
                    note(which, part);
                }
            }
        }
        (mentions, all.len() as u32)
    }
}

pub(super) fn is_deciding(term: &Term) -> bool {
    let (Term::Stem(words) | Term::Phrase(Phrase { words, .. })) = term;
    DECIDING.contains(&words.as_str())
}

/// What folded text has wherever it has the term.
pub(super) fn start_of(term: &Term) -> &str {
    match term {
        Term::Stem(stem) => stems::start(stem),
        Term::Phrase(phrase) => &phrase.words,
    }
}

/// How many of these folded words the term takes, if they start with it.
pub(super) fn length_at<'a>(
    term: &Term,
    mut words: impl Iterator<Item = &'a str>,
) -> Option<usize> {
    match term {
        Term::Stem(stem) => stems::has_stem(words.next()?, stem).then_some(1),
        Term::Phrase(Phrase { words: wanted, prefix }) => {
            let (mut rest, mut count) = (wanted.as_str(), 0);
            loop {
                let word = words.next()?;
                count += 1;
                if word == rest || (*prefix && word.starts_with(rest)) {
                    return Some(count);
                }
                rest = rest.strip_prefix(word)?.strip_prefix(' ')?;
            }
        }
    }
}

/// Nothing for a stop word or a sign.
pub(super) fn word_term(word: &str) -> Option<Term> {
    let is_sign = word.bytes().all(|byte| byte.is_ascii_punctuation());
    (!is_sign && !english::is_stop_word(word))
        .then(|| stems::stem(word).map_or_else(|| phrase(&[word]), Term::Stem))
}

fn phrase(words: &[&str]) -> Term {
    Term::Phrase(Phrase { words: words.join(" "), prefix: false })
}

fn terms_of(text: &Text) -> Vec<Term> {
    let mut words: Vec<&str> = text.words.split_ascii_whitespace().collect();
    // Signs at the end make another word, as in `c++`, `c#` and `50%`.
    let signs = words.iter().rev().take_while(|word| ["+", "#", "%"].contains(word)).count();
    let signed =
        (signs > 0).then(|| phrase(&words.split_off(words.len().saturating_sub(signs + 1))));
    let mut terms = terms_in(&words);
    terms.extend(signed);
    terms
}

/// Of folded words in a row. In a script without spaces, every two characters are a term.
fn terms_in(words: &[&str]) -> Vec<Term> {
    let mut terms = Vec::new();
    for run in words.chunk_by(|a, b| is_unspaced(a) && is_unspaced(b)) {
        match run {
            [word] if !UNSPACED_STOP_WORDS.contains(word) => terms.extend(word_term(word)),
            _ => {
                let telling =
                    |pair: &&[&str]| !pair.iter().any(|it| UNSPACED_STOP_WORDS.contains(it));
                terms.extend(run.windows(2).filter(telling).map(phrase));
            }
        }
    }
    terms
}

fn is_unspaced(word: &str) -> bool {
    word.starts_with(words::is_unspaced)
}
