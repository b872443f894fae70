//! Finds the decisions that a message states outright.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::session::prose::vocabulary::{Phrases, phrases};
use crate::session::prose::{self, Line, LineKind};
use crate::session::words;

/// Only this much of a message is looked at.
const MESSAGE_BYTES: usize = 16 * 1024;

/// These announce a decision when a colon follows.
const LABELS: &str = "decision,final decision,decided,agreed,conclusion,verdict,resolution,\
    entscheidung,décision,decisión,决定,结论,決定,結論";

/// Programs print these too, before a value.
const FIELDS: [&str; 3] = ["conclusion", "verdict", "resolution"];

const DECIDING: &str = "we decided,i decided,we've decided,we have decided,i've decided,we agreed,we chose,agreed then,\
    let's go with,we'll go with,we will go with,we're going with,we are going with,settled on,\
    the decision is,我们决定,最终决定,就这么定,决定采用,决定用,に決めました";

/// After one of these in its sentence, a decision is only supposed.
static CONDITIONS: Phrases =
    phrases!("if, unless, whether, suppose, supposing, assuming, imagine, 如果, 假如, 要是, もし");
/// After one of these in its clause, it has not been made.
static NEGATIONS: Phrases = phrases!("not, t, never, nobody, until, 没, 未");

/// Most messages hold no decision, and this test is far cheaper than splitting them.
static ANY_CUE: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let cues = LABELS.split(',').chain(DECIDING.split(','));
    let cues = cues.flat_map(|cue| [cue.to_string(), cue.replace('\'', "’")]);
    AhoCorasick::builder().ascii_case_insensitive(true).build(cues).ok()
});

/// At most one for each line.
pub fn stated(message: &str) -> Vec<String> {
    let message = prose::head(message, MESSAGE_BYTES);
    if !ANY_CUE.as_ref().is_none_or(|cues| cues.is_match(message)) {
        return Vec::new();
    }
    let lines: Vec<Line<'_>> =
        prose::lines(message).filter(|it| it.kind != LineKind::Row).collect();
    (0..lines.len()).filter_map(|at| stated_in(lines[at].text, lines.get(at + 1))).collect()
}

fn stated_in(line: &str, next: Option<&Line<'_>>) -> Option<String> {
    let line = line.replace("**", "");
    if let Some(label) = label(line.trim_end_matches([':', '：'])) {
        return next.map(|next| next.text.replace("**", "")).filter(|it| is_statement(label, it));
    }
    let decides = |sentence: &&str| {
        let labelled = (sentence.split_once([':', '：']))
            .is_some_and(|(name, rest)| label(name).is_some_and(|it| is_statement(it, rest)));
        let lower = sentence.to_lowercase().replace('’', "'");
        let mut cues = DECIDING.split(',').filter_map(|cue| lower.find(cue));
        (labelled || cues.any(|at| is_asserted(&lower[..at]))) && !sentence.ends_with(['?', '？'])
    };
    let sentence = prose::sentences(&line).filter(decides).last()?;
    Some(line[line.rfind(sentence)?..].to_owned())
}

fn label(text: &str) -> Option<&'static str> {
    let text = text.trim().to_lowercase();
    LABELS.split(',').find(|label| *label == text)
}

/// Whether what follows a label is more than a field's value, as in "Resolution: 1920x1080".
fn is_statement(label: &str, rest: &str) -> bool {
    let folded = words::fold(rest);
    let words = folded.split(' ').filter(|word| word.chars().all(char::is_alphabetic)).count();
    !FIELDS.contains(&label) || words + usize::from(rest.ends_with('.')) > 2
}

/// Whether "we decided" is meant as a fact, after this start of its sentence.
fn is_asserted(before: &str) -> bool {
    let clause = before.rsplit([',', ';', ':', '—', '，']).next().unwrap_or(before);
    !CONDITIONS.occurs_in(&words::fold(before)) && !NEGATIONS.occurs_in(&words::fold(clause))
}
