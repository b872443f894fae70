//! Picks the part of a request that best reads as its task.

use std::ops::Range;

use super::phrasing::{
    ASKING, CONDITIONS, FAULTS, LEAD_INS, LIMITING, LOOKING, PARTICLES, PLANS, POINTING, PREPARING,
    RESTATING,
};
use super::sentence::{Fit, Headline, Sentence};
use super::unspaced::{self, is_unspaced};
use super::{COLUMNS, credentials};
use crate::session::prose::{self, LineKind, vocabulary};
use crate::session::words;

const SENTENCES: usize = 8;
/// What a score gains from no, one, two and more telling words.
const SUBSTANCE: [i32; 4] = [-4, 1, 4, 6];
/// What it gains from asking for something.
const ASKS: i32 = 3;
/// What it gains from reporting a fault.
const FAULT: i32 = 1;
/// What it loses for each task before it. Background costs half of that, and a preamble nothing.
const LATE: i32 = 2;

/// From a plan's heading or a commit's subject, which need only be made to fit.
pub fn of_title(title: &str) -> Option<Headline> {
    let title = prose::plain(title);
    let named = title.split_once([':', '：']).filter(|(kind, _)| PLANS.has(&words::fold(kind)));
    let title = named.map_or(title.as_str(), |(_, name)| name);
    if is_unspaced(title) {
        return unspaced::headline(title);
    }
    let sentence = Sentence::new(title);
    let length = sentence.length();
    let start = sentence.phrase(&PLANS, 0).filter(|&words| words > 1 && words < length);
    let is_suffix = |at: &usize| sentence.phrase(&PLANS, *at) == Some(length - at);
    let end = (2..length.saturating_sub(1)).find(is_suffix).unwrap_or(length);
    sentence.fitted(start.unwrap_or(0)..end, COLUMNS)
}

/// From the start of an agent's first reply, if that is a heading or says the task back.
pub fn of_reply(reply: &str) -> Option<Headline> {
    let line = prose::lines(reply).next()?;
    if line.kind == LineKind::Heading {
        return of_title(&credentials::removed(line.text, 300));
    }
    let said = prose::sentences(line.text).find(|it| !prose::is_bare(it));
    let said = said.filter(|it| vocabulary::opens_with(&RESTATING, it))?;
    let said = prose::plain(&credentials::removed(said, 300));
    // The agent points at what it was shown, but goes on to name it.
    let sentence = Sentence::new(&said.replace(" these ", " the ").replace(" this ", " the "));
    let start = sentence.phrase(&RESTATING, 0)?;
    let is_task = sentence.phrase(&PREPARING, start).is_none();
    sentence.fitted(start..sentence.length(), COLUMNS).filter(|_| is_task)
}

/// From an early sentence that asks for something, says what, and fits.
pub fn of_request(request: &str) -> Option<Headline> {
    let request = &unwrapped(request);
    let lines = prose::lines(request).filter(|line| line.kind != LineKind::Row);
    let sentences = lines.flat_map(|line| prose::sentences(line.text).map(move |it| (line, it)));
    let (mut best, mut lateness) = (None::<(i32, Headline)>, 0);
    for (line, typed) in sentences.take(SENTENCES) {
        if best.as_ref().is_some_and(|(score, _)| *score >= SUBSTANCE[3] + ASKS - lateness) {
            break;
        }
        let candidates = candidates(before_shell(typed));
        let delay = |(_, it): &(i32, Headline)| match it.is_task {
            true if it.substance > 0 => LATE,
            false if it.substance > 1 && !it.points => LATE / 2,
            true | false => 0,
        };
        let delay = candidates.iter().map(delay).max().unwrap_or(0);
        let is_detail = line.kind != LineKind::Plain && best.is_some();
        for (bonus, headline) in candidates {
            let score = score(&headline, bonus) - lateness - LATE * i32::from(is_detail);
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, headline));
            }
        }
        // All that came before an announcement led up to what it announces.
        let announces =
            typed.ends_with([':', '：']) && best.as_ref().is_none_or(|it| !it.1.is_task);
        lateness = if announces { 0 } else { lateness + delay };
    }
    // Nothing but lead-ins, as in "hi".
    best.map(|(_, headline)| headline).or_else(|| of_title(request.lines().next()?))
}

/// With the lines joined that were only broken to fit a window.
fn unwrapped(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let is_open =
            line.len() > COLUMNS && line.ends_with(|c: char| c.is_alphanumeric() || c == ',');
        let goes_on = |next: &&str| {
            let next = prose::Line::of(next);
            next.kind == LineKind::Plain
                && !next.text.is_empty()
                && !next.text.starts_with(char::is_uppercase)
        };
        joined
            .extend([line, if is_open && lines.peek().is_some_and(goes_on) { " " } else { "\n" }]);
    }
    joined
}

/// Without a terminal's prompt and command that were pasted at the end of a sentence.
fn before_shell(typed: &str) -> &str {
    let host = || {
        let (before, _) = typed.split_once(" % ").or_else(|| typed.split_once("$ "))?;
        let at = before.rfind('@').filter(|&at| !before[..at].ends_with(' '))?;
        before[..at].rfind(' ')
    };
    &typed[..typed.find(" ❯ ").or_else(host).unwrap_or(typed.len())]
}

fn score(headline: &Headline, bonus: i32) -> i32 {
    let cut = i32::from(headline.fit == Fit::Word);
    let points = i32::from(headline.points) * if bonus > 0 { 1 } else { 2 };
    SUBSTANCE[headline.substance.min(3)] + bonus - cut - points
}

/// Whether a sentence is put as a request or a question.
pub fn asks(typed: &str) -> bool {
    let sentence = Sentence::new(typed);
    typed.ends_with(['?', '？']) || starts(&sentence).iter().any(|(_, bonus)| *bonus == ASKS)
}

/// The sentence from each place where its task may start, with what that adds to its score.
fn candidates(typed: &str) -> Vec<(i32, Headline)> {
    if is_unspaced(typed) {
        return Vec::from_iter(unspaced::headline(typed).map(|headline| (0, headline)));
    }
    let sentence = Sentence::new(typed);
    let starts = starts(&sentence);
    // The question mark belongs to the words that ask.
    let is_question = typed.ends_with('?') && starts[1..].iter().all(|(_, bonus)| *bonus != ASKS);
    let candidate = |(start, bonus)| {
        let mut headline = sentence.fitted(start..sentence.length(), COLUMNS)?;
        let bonus = match bonus {
            0 if is_question => ASKS,
            0 if names_fault(&sentence, start..start + headline.text.split(' ').count()) => FAULT,
            _ => bonus,
        };
        headline.is_task = bonus > 0;
        if start == 0 && headline.fit == Fit::Whole && typed.ends_with('?') {
            headline.text.push('?');
        }
        // "Mend it" leans on an earlier sentence, which says what.
        Some((if sentence.has_pronoun(start) { bonus.min(FAULT) } else { bonus }, headline))
    };
    starts.into_iter().filter_map(candidate).collect()
}

fn names_fault(sentence: &Sentence, mut words: Range<usize>) -> bool {
    words.any(|at| sentence.phrase(&FAULTS, at).is_some())
}

/// Where the main clause starts, after one such as "when the kiln is hot,", if both would not fit.
fn after_condition(sentence: &Sentence, start: usize) -> Option<usize> {
    sentence.phrase(&CONDITIONS, start)?;
    let comma =
        (start..sentence.length().saturating_sub(4)).find(|&at| sentence.pauses_after(at))?;
    let whole = sentence.fitted(start..sentence.length(), COLUMNS)?;
    let reaches = Sentence::new(&whole.text).folded().any(|it| it == sentence.word(comma + 2));
    let main = sentence.fitted(comma + 1..sentence.length(), COLUMNS)?;
    (whole.fit != Fit::Whole && !reaches && main.substance > 2).then_some(comma + 1)
}

/// After the lead-ins at its start, and wherever else it asks for something.
fn starts(sentence: &Sentence) -> Vec<(usize, i32)> {
    // "In src/kiln.rs, the timer drifts" is about the timer.
    let place = (1..sentence.length().min(4)).find(|&at| sentence.pauses_after(at));
    let place = place.filter(|&at| sentence.word(0) == "in" && at + 4 < sentence.length());
    let mut first = after_lead_ins(sentence, place.map_or(0, |at| at + 1));
    if let Some(main) = after_condition(sentence, first.0) {
        first = after_lead_ins(sentence, main);
    }
    let mut starts = vec![first];
    for at in 1..sentence.length() {
        let Some(&(start, bonus)) = starts.last().filter(|(start, _)| at > *start) else {
            continue;
        };
        let is_joined = ["and", "but"].contains(&sentence.word(at - 1));
        // "Open it up and mend the timer", "We moved the kiln and the timer fails"
        let led_up = is_joined
            && ((sentence.has_pronoun(start)
                && sentence.phrase(&PARTICLES, start + 2).is_some()
                && sentence.orders(at))
                || (bonus == 0
                    && ["the", "a", "my", "our", "some", "all", "now"]
                        .contains(&sentence.word(at))
                    && !names_fault(sentence, start..at)
                    && names_fault(sentence, at..sentence.length())));
        // "tmux: move this pane" starts with its subject.
        let is_new_clause = (at > 2 && sentence.pauses_after(at - 1)) || (is_joined && bonus < 0);
        if led_up {
            starts.pop();
        }
        if led_up
            || sentence.phrase(&ASKING, at).is_some()
            || (is_new_clause && sentence.orders(at))
        {
            starts.push(after_lead_ins(sentence, at));
        }
    }
    starts
}

fn after_lead_ins(sentence: &Sentence, mut at: usize) -> (usize, i32) {
    let (mut asks, mut looks) = (false, false);
    loop {
        let [asking, looking, other] =
            [&ASKING, &LOOKING, &LEAD_INS].map(|it| sentence.phrase(it, at));
        // "Read" is a lead-in only in "read this" and "read kiln.rs".
        let is_shown = || sentence.phrase(&POINTING, at + 1).is_some() || sentence.is_file(at + 1);
        let looking = looking.filter(|&words| words > 1 || is_shown());
        // A role is the task only for want of any other.
        let looking =
            looking.or_else(|| sentence.phrase(&vocabulary::ROLES, at).filter(|_| at == 0));
        let Some(words) = asking.max(looking).max(other) else { break };
        (asks, looks) = (asks || asking.is_some(), looks || looking.is_some());
        at += words;
    }
    let bonus = if sentence.phrase(&LIMITING, at).is_some() {
        -ASKS
    } else if looks {
        -2
    } else {
        ASKS * i32::from(asks || sentence.orders(at))
    };
    (at, bonus)
}
