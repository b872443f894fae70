//! A sentence as the words of a title, and where it can be cut to fit.

use std::ops::Range;

use super::phrasing::{
    CLAUSES, CONDITIONS, FILLER, LEAD_INS, LIMITING, OBJECTS, PADDING, PARTICLES, POINTING,
    PREPOSITIONS, TASKS,
};
use crate::session::prose::vocabulary::{self, Phrases};
use crate::session::{text, words};

const WORDS: usize = 60;
/// More telling words than this are not worth a worse cut.
const ENOUGH: usize = 6;
/// Columns beyond the usual, for a title that then ends better.
pub const LEEWAY: usize = 6;

/// Where a sentence was cut to fit, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Whole,
    Clause,
    Phrase,
    Word,
}

pub struct Headline {
    pub text: String,
    /// How many of its words tell one task from another.
    pub substance: usize,
    pub fit: Fit,
    /// It says "this" of something that it does not name.
    pub points: bool,
    /// It asks for something or reports a fault, where another only gives background.
    pub is_task: bool,
}

struct Word {
    /// With the comma or colon that follows it.
    shown: String,
    /// Within the sentence's folded text.
    folded: Range<usize>,
    /// A bracket or a quotation is still open after it.
    is_open: bool,
    is_code: bool,
    /// It stands in brackets.
    is_aside: bool,
}

pub struct Sentence {
    words: Vec<Word>,
    folded: String,
}

impl Sentence {
    pub fn new(typed: &str) -> Self {
        let (mut words, mut folded) = (Vec::<Word>::new(), String::with_capacity(typed.len() + 8));
        let (mut brackets, mut in_quotes, mut in_code) = (0_usize, false, false);
        let mut in_aside = false;
        for typed in typed.split_whitespace().take(WORDS) {
            let was_in_code = in_code;
            let is_aside = in_aside || typed.starts_with('(');
            in_aside = is_aside && !typed.contains(')');
            for c in typed.chars() {
                match c {
                    '(' | '“' => brackets += 1,
                    ')' | '”' => brackets = brackets.saturating_sub(1),
                    '"' => in_quotes = !in_quotes,
                    '`' => in_code = !in_code,
                    _ => {}
                }
            }
            // A shell would run what is between backticks, so a command gets quotation marks.
            let tick = if in_code == was_in_code { "" } else { "'" };
            let mut shown = text::inert(typed).into_owned();
            if shown.contains(['`', '*']) {
                shown = shown.replace("**", "").replace('`', tick);
            }
            // With no `#`, a title cannot capture another's name: Hermes reads "NAME #…" as NAME's sequel.
            let shown =
                shown.trim_start_matches(['#', '@']).trim_end_matches(['.', '?', '!', '…', '\\']);
            let start = folded.len();
            words::fold_into(shown, &mut folded);
            let is_open = brackets > 0 || in_quotes || in_code;
            if folded.len() > start {
                let (folded, is_code) = (start..folded.len() - 1, typed.starts_with('`'));
                words.push(Word { shown: shown.into(), folded, is_open, is_code, is_aside });
            } else if let Some(last) = words.last_mut().filter(|last| !last.pauses()) {
                last.is_open = is_open;
                match shown {
                    "-" | "--" | "–" | "—" => last.shown += " -",
                    "+" | "&" | "/" | "->" | "→" | "=" => last.shown.extend([" ", shown]),
                    _ => {}
                }
            }
        }
        folded.pop();
        Self { words, folded }
    }

    pub fn length(&self) -> usize {
        self.words.len()
    }

    /// Its words, folded.
    pub fn folded(&self) -> impl Iterator<Item = &str> {
        (0..self.length()).map(|at| self.word(at))
    }

    /// Folded.
    pub fn word(&self, at: usize) -> &str {
        &self.folded[self.words[at].folded.clone()]
    }

    /// Whether "it" or "them" follows this word.
    pub fn has_pronoun(&self, verb: usize) -> bool {
        verb + 1 < self.length() && ["it", "them"].contains(&self.word(verb + 1))
    }

    pub fn is_file(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| file_named(&word.shown).is_some())
    }

    pub fn pauses_after(&self, at: usize) -> bool {
        self.words[at].pauses()
    }

    /// How many words the phrase takes that starts at this one.
    pub fn phrase(&self, phrases: &Phrases, at: usize) -> Option<usize> {
        let start = self.words.get(at)?.folded.start;
        let end = start + phrases.opens(&self.folded[start..])?;
        Some(self.words[at..].iter().position(|word| word.folded.end == end)? + 1)
    }

    /// Whether an order starts at this word: a known verb, or any word that stands as one does in
    /// "trim the lid" and "hand over the keys".
    pub fn orders(&self, at: usize) -> bool {
        if self.phrase(&TASKS, at).is_some() {
            return true;
        }
        let object = at + 1 + self.phrase(&PARTICLES, at + 1).unwrap_or(0);
        if self.phrase(&OBJECTS, object).is_none() || self.pauses_after(at) {
            return false;
        }
        let word = self.word(at);
        let is_other = [&CLAUSES, &PREPOSITIONS, &LEAD_INS, &LIMITING, &OBJECTS, &CONDITIONS];
        // "Use the linter to …" gives the means, and the task follows.
        word != "use"
            && word.bytes().all(|b| b.is_ascii_lowercase())
            && !["ing", "ed", "s", "ly"].iter().any(|ending| word.ends_with(ending))
            && !vocabulary::is_minor(word)
            && !is_other.iter().any(|list| list.has(word))
            && (at == 0 || !["i", "we", "i ve", "we ve", "have"].contains(&self.word(at - 1)))
    }

    /// As many of these words as fit, ending where a thought does.
    pub fn fitted(&self, mut range: Range<usize>, columns: usize) -> Option<Headline> {
        if range.len() > 1 && ["please", "thanks"].contains(&self.word(range.end - 1)) {
            range.end -= 1;
        }
        // What a colon led to is left behind, and so is the word that led to it.
        if range.len() > 2
            && PREPOSITIONS.has(self.word(range.end - 1))
            && self.pauses_after(range.end - 1)
        {
            range.end -= 1;
        }
        let is_order = self.orders(range.start);
        let all = if is_order { self.without(&FILLER, range.clone()) } else { range.collect() };
        let mut lean;
        // Each way of cutting is worth so many words less. The padding stays if that costs nothing.
        let worth = |(fit, kept): &(Fit, &[usize])| {
            let length: usize = kept.iter().map(|&at| self.words[at].shown.len() + 1).sum();
            let is_stump = *fit != Fit::Whole
                && length * 5 < columns * 3
                && !kept.last().is_some_and(|&at| self.words[at].pauses());
            let is_clipped = !all.starts_with(kept);
            let splits_phrase =
                *fit == Fit::Word && kept.last().is_some_and(|&at| self.continues(at + 1));
            // A cut between any two words reads no worse for the padding that went before it.
            let is_rough = is_clipped && *fit != Fit::Word;
            let cost = [0, 1, 2, 4][*fit as usize]
                + 2 * (usize::from(is_stump) + usize::from(is_rough))
                + 4 * usize::from(splits_phrase);
            (
                self.substance(kept).min(ENOUGH) + 10 - cost,
                !is_clipped,
                std::cmp::Reverse(*fit),
                kept.len(),
            )
        };
        let mut cuts = self.cuts(&all, columns);
        if cuts.last().is_none_or(|(fit, _)| *fit != Fit::Whole) {
            lean = self.without(&PADDING, *all.first()?..*all.last()? + 1);
            lean.retain(|at| all.contains(at) && (!self.words[*at].is_aside || *at == all[0]));
            cuts.extend(self.cuts(&lean, columns));
        }
        let start = (Fit::Word, &all[..all.len().min(3)]);
        let (fit, kept) = cuts.into_iter().max_by_key(worth).unwrap_or(start);
        let points = (is_order && self.has_pronoun(*kept.first()?))
            || kept.iter().any(|&at| POINTING.has(self.word(at)));
        let text = text::clip(&self.joined(kept)?, columns + LEEWAY).into_owned();
        Some(Headline { text, substance: self.substance(kept), fit, points, is_task: is_order })
    }

    fn without(&self, padding: &Phrases, Range { start: mut at, end }: Range<usize>) -> Vec<usize> {
        let mut lean = Vec::new();
        while at < end {
            // "Plan A" keeps its letter.
            let word = &self.words[at];
            let may_go = word.shown.starts_with(char::is_lowercase) && !word.is_open;
            // "Write me a poem" is as well without its "me".
            let is_for_me = self.word(at) == "me" && self.phrase(&OBJECTS, at + 1).is_some();
            let length = self.phrase(padding, at).or(is_for_me.then_some(1)).filter(|_| may_go);
            let length = length.filter(|length| !self.words[at + length - 1].pauses());
            lean.extend(length.is_none().then_some(at));
            at += length.unwrap_or(1);
        }
        lean
    }

    /// Whether this word may be more of a name, as "review" is in "code review", or start the
    /// object of a verb.
    fn continues(&self, at: usize) -> bool {
        let is_name = |word: &str| !vocabulary::is_minor(word) && !word.ends_with("ed");
        at < self.length() && (is_name(self.word(at)) || OBJECTS.has(self.word(at)))
    }

    fn is_telling(&self, at: usize) -> bool {
        !self.words[at].is_aside && self.word(at).split(' ').any(vocabulary::is_telling)
    }

    fn substance(&self, words: &[usize]) -> usize {
        words.iter().filter(|&&at| self.is_telling(at)).count()
    }

    /// All the words if they fit, else the longest start of them that ends in each way.
    fn cuts<'a>(&self, words: &'a [usize], columns: usize) -> Vec<(Fit, &'a [usize])> {
        let mut used = 0;
        let widths: Vec<usize> = (words.iter())
            .map(|&at| {
                used += text::width(&self.words[at].shown) + 1;
                used - 1
            })
            .take_while(|&width| width <= columns + LEEWAY)
            .collect();
        if widths.len() == words.len() {
            return vec![(Fit::Whole, words)];
        }
        let mut cuts: Vec<(Fit, &[usize])> = Vec::new();
        // Telling words so far, and since a clause began.
        let (mut substance, mut in_clause) = (0, 0);
        let mut last_resort = None;
        for (end, width) in (1..).zip(widths) {
            let (last, next) = (words[end - 1], words[end]);
            let is_telling = usize::from(self.is_telling(last));
            (substance, in_clause) = (substance + is_telling, in_clause + is_telling);
            if is_telling == 1 && width <= columns {
                last_resort = Some((Fit::Word, &words[..end]));
            }
            let Some(fit) = self.cut_between(last, next) else { continue };
            let is_complete = substance >= 2 && (in_clause >= 2 || self.words[last].pauses());
            if is_complete && (fit != Fit::Word || width <= columns) && !self.dangles(last, fit) {
                cuts.retain(|(other, _)| *other != fit);
                cuts.push((fit, &words[..end]));
            }
            in_clause = if fit == Fit::Clause { 0 } else { in_clause };
        }
        if cuts.is_empty() { Vec::from_iter(last_resort) } else { cuts }
    }

    fn cut_between(&self, last: usize, next: usize) -> Option<Fit> {
        let word = &self.words[last];
        if word.is_open {
            None
        } else if word.shown.ends_with(':') {
            Some(Fit::Phrase)
        } else if self.word(next) == "and"
            && !word.pauses()
            && self.phrase(&TASKS, next + 1).is_none()
        {
            // It may join two things that belong together.
            Some(Fit::Phrase)
        } else if word.pauses()
            || self.words[next].shown.starts_with('(')
            || self.phrase(&CLAUSES, next).is_some()
        {
            Some(Fit::Clause)
        } else if self.phrase(&PREPOSITIONS, next).is_some() {
            Some(Fit::Phrase)
        } else {
            Some(Fit::Word)
        }
    }

    /// Whether a title that ended with this word would leave its reader waiting.
    fn dangles(&self, at: usize, fit: Fit) -> bool {
        let word = self.word(at);
        let needs_more = || {
            vocabulary::is_minor(word)
                || [&CLAUSES, &PREPOSITIONS, &TASKS, &LIMITING].iter().any(|list| list.has(word))
                || self.words[at].shown.ends_with(['/', '>', '→', '='])
                || (fit > Fit::Clause && (word.ends_with("ed") || word.ends_with(" s")))
        };
        !self.words[at].pauses() && needs_more()
    }

    fn joined(&self, words: &[usize]) -> Option<String> {
        let first = &self.words[*words.first()?];
        let shown: Vec<&str> = words.iter().map(|&at| self.words[at].shown.as_str()).collect();
        let line = shown.join(" ");
        let line = line.trim_end_matches([',', ':', ';', ' ', '-']);
        let line = line.strip_suffix(" +").or(line.strip_suffix(" &")).unwrap_or(line);
        // `git:`, `useEffect` and `main.rs` are spelt as they are.
        let is_plain = first.shown.chars().all(|c| c.is_lowercase() || "'’,".contains(c));
        let mut letters = line.chars();
        Some(match letters.next().filter(|_| is_plain && !first.is_code) {
            Some(first) => first.to_uppercase().chain(letters).collect(),
            None => line.into(),
        })
    }
}

impl Word {
    fn pauses(&self) -> bool {
        self.shown.ends_with([',', ':', ';'])
            || [" -", " +", " &"].iter().any(|it| self.shown.ends_with(it))
    }
}

/// The first word that looks like the name of a file.
pub fn file_named(text: &str) -> Option<&str> {
    let words = text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    words.map(text::file_name).find(|word| {
        word.rsplit_once('.').is_some_and(|(name, kind)| {
            name.len() > 1
                && word.is_ascii()
                && (1..=5).contains(&kind.len())
                && kind.bytes().all(|b| b.is_ascii_lowercase())
        })
    })
}
