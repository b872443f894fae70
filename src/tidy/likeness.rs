//! Whether one transcript says nothing that another does not, but for wording.

use std::collections::HashSet;
use std::ops::ControlFlow;

use compact_str::CompactString;
use similar::DiffTag;

use super::vocabulary;
use crate::session::prose::vocabulary::is_minor;
use crate::session::{Fingerprint, Role, Time, Transcript, diff, words};

/// The share of its words, in percent, that a session must have in common with its keeper.
const ALIKE: usize = 85;
/// The same for each message, so that a long template cannot outweigh a short answer.
const MESSAGE_ALIKE: usize = 70;
/// More changed words in a row than this are another request, or another answer.
const PROMPT_RUN: usize = 3;
const REPLY_RUN: usize = 8;
/// Replies shorter than this in all, such as "Done.", do not show that the same thing was asked.
const TELLING_REPLY: usize = 20;
/// Fewer words than this turn up in the middle of another session by chance.
const DISTINCTIVE: usize = 12;

/// A transcript as folded words.
pub struct Wording {
    turns: Vec<Turn>,
    tool_calls: HashSet<Fingerprint>,
    /// When the first message was sent.
    pub opened: Option<Time>,
}

struct Turn {
    role: Role,
    exact: Fingerprint,
    words: Vec<CompactString>,
    /// In step with `words`: a number, a name, part of a path, or a negation.
    facts: Vec<bool>,
}

pub struct Likeness {
    pub percent: usize,
    /// How many more messages the keeper has.
    pub further: usize,
}

/// How the messages so far differ from their counterparts.
#[derive(Default)]
struct Edits<'a> {
    changed: usize,
    is_reworded: bool,
    /// Words of substance that the keeper's prompts and replies have others in place of.
    asked: Vec<&'a str>,
    answered: Vec<&'a str>,
}

impl Wording {
    pub fn of(transcript: &Transcript) -> Self {
        let calls = transcript.tool_calls.iter().filter(|call| !call.name.is_empty());
        Self {
            turns: transcript.messages.iter().map(|m| Turn::new(m.role, &m.text)).collect(),
            tool_calls: calls.map(|c| Fingerprint::of(&(&c.name, &c.command, &c.paths))).collect(),
            opened: transcript.messages.first().and_then(|message| message.time),
        }
    }

    pub fn len(&self) -> usize {
        self.turns.iter().map(|turn| turn.words.len()).sum()
    }

    pub fn opens_as(&self, other: &Self) -> bool {
        self.turns.first().map(|turn| turn.exact) == other.turns.first().map(|turn| turn.exact)
    }

    /// How alike they are, if each of these messages has its counterpart in `keeper`, in order.
    pub fn within(&self, keeper: &Self, same_folder: bool) -> Option<Likeness> {
        let (total, mut edits) = (self.len(), Edits::default());
        let reach = if total < DISTINCTIVE { self.turns.len() } else { usize::MAX };
        let mut theirs = keeper.turns.iter().take(reach);
        for turn in &self.turns {
            let found = theirs.find_map(|other| turn.edits(other))?;
            edits.changed += found.changed;
            edits.is_reworded |= found.is_reworded;
            edits.asked.extend(found.asked);
            edits.answered.extend(found.answered);
        }
        let replies = self.turns.iter().filter(|turn| turn.role == Role::Assistant);
        let is_telling = replies.map(|turn| turn.words.len()).sum::<usize>() >= TELLING_REPLY;
        let is_same_work = same_folder && self.tool_calls.is_subset(&keeper.tool_calls);
        // A word that changes in the request and in the answer is what the request was about.
        let is_echoed = edits.asked.iter().any(|word| edits.answered.contains(word));
        let percent = 100 - (edits.changed * 100).div_ceil(total.max(1)).min(100);
        let is_alike = percent >= ALIKE
            && !is_echoed
            && (is_telling || (is_same_work && edits.asked.is_empty()));
        is_alike.then(|| Likeness {
            percent: percent.min(100 - usize::from(edits.is_reworded)),
            further: keeper.turns.len() - self.turns.len(),
        })
    }
}

impl Turn {
    fn new(role: Role, text: &str) -> Self {
        let (mut words, mut facts) = (Vec::new(), Vec::new());
        words::split(text, |word, range| {
            let (before, after) = (&text[..range.start], &text[range.end..]);
            let is_name = text[range].starts_with(char::is_uppercase)
                && word != "i"
                && before
                    .trim_end_matches(' ')
                    .ends_with(|c: char| c.is_alphanumeric() || c == ',');
            let in_path = before.ends_with(['/', '_', '`', '='])
                || after.starts_with(['/', '_', '`', '('])
                || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_lowercase));
            let is_number = word.contains(char::is_numeric);
            facts.push(is_name || in_path || is_number || vocabulary::is_decisive(word));
            words.push(word.into());
            ControlFlow::Continue(())
        });
        Self { role, exact: Fingerprint::of(text), words, facts }
    }

    /// Nothing if the two differ in substance.
    fn edits(&self, other: &Self) -> Option<Edits<'_>> {
        let mut edits = Edits { is_reworded: self.exact != other.exact, ..Edits::default() };
        let (ours, theirs) = (&self.words[..], &other.words[..]);
        if self.role != other.role || (ours.is_empty() && edits.is_reworded) {
            return None;
        } else if ours == theirs {
            return Some(edits);
        }
        let allowed = ours.len() * (100 - MESSAGE_ALIKE) / 100;
        if theirs.len() > ours.len() * 2 || !mostly_among(ours, theirs, allowed) {
            return None;
        }
        let is_prompt = self.role == Role::User;
        let [old, new] = [ours, theirs].map(|it| Vec::from_iter(it.iter().map(|word| &**word)));
        for edit in diff::edits(&old, &new, None) {
            let (tag, gone, come) = edit.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            // A reply that merely goes on holds all of the shorter one.
            if !is_prompt && tag == DiffTag::Insert && gone.start == ours.len() {
                continue;
            }
            let has_fact = self.facts[gone.clone()].contains(&true)
                || other.facts[come.clone()].contains(&true);
            let (gone, come) = (&ours[gone], &theirs[come]);
            let longest = if is_prompt { PROMPT_RUN } else { REPLY_RUN };
            if has_fact || length(gone).max(length(come)) > longest {
                return None;
            }
            if gone.iter().any(|old| come.iter().any(|new| vocabulary::are_rivals(old, new))) {
                return None;
            }
            edits.changed += gone.len().max(come.len());
            let lost = gone
                .iter()
                .map(CompactString::as_str)
                .filter(|word| !is_minor(word) && !come.iter().any(|new| is_respelt(word, new)));
            if is_prompt { &mut edits.asked } else { &mut edits.answered }.extend(lost);
        }
        (edits.changed <= allowed.max(1) && edits.changed < ours.len()).then_some(edits)
    }
}

/// In words, of which two Chinese characters make about one.
fn length(run: &[CompactString]) -> usize {
    let halves = run.iter().map(|word| if word.starts_with(words::is_unspaced) { 1 } else { 2 });
    halves.sum::<usize>().div_ceil(2)
}

fn is_respelt(old: &str, new: &str) -> bool {
    old.len() > 4 && strsim::damerau_levenshtein(old, new) <= 1
}

/// Spares unrelated messages a diff, whose cost grows with the square of their length.
fn mostly_among(ours: &[CompactString], theirs: &[CompactString], allowed: usize) -> bool {
    let start = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
    let (ours, theirs) = (&ours[start..], &theirs[start..]);
    let end = ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
    let ours = &ours[..ours.len() - end];
    if ours.len() <= allowed.min(64) {
        return true;
    }
    // One changed word spoils two pairs.
    let pairs: HashSet<_> = theirs[..theirs.len() - end].windows(2).collect();
    ours.windows(2).filter(|pair| !pairs.contains(pair)).count() <= 2 * allowed.max(1)
}
