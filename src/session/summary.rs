//! A session's goal and outcome, in its own words.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::{Message, Role, Transcript, text, words};

const COLUMNS: usize = 160;
/// Only this much of a message is looked at.
const MESSAGE_BYTES: usize = 16 * 1024;

/// Openings that carry no request.
const GREETINGS: [&str; 14] = [
    "hi",
    "hello",
    "hey",
    "yo",
    "hi there",
    "hello there",
    "hey there",
    "good morning",
    "test",
    "are you there",
    "hallo",
    "hola",
    "你 好",
    "こ ん に ち は",
];

/// Closings that say nothing of how things ended.
const COURTESIES: [&str; 7] = [
    "you're welcome",
    "you are welcome",
    "glad ",
    "happy to help",
    "no problem",
    "any time",
    "不客气",
];

/// Labels that announce a decision when a colon follows.
const LABELS: [&str; 14] = [
    "decision",
    "final decision",
    "decided",
    "agreed",
    "conclusion",
    "verdict",
    "resolution",
    "entscheidung",
    "décision",
    "decisión",
    "决定",
    "结论",
    "決定",
    "結論",
];

const DECIDING: [&str; 20] = [
    "we decided",
    "i decided",
    "we've decided",
    "we have decided",
    "i've decided",
    "we agreed",
    "let's go with",
    "we'll go with",
    "we will go with",
    "i'll go with",
    "we're going with",
    "we are going with",
    "settled on",
    "the decision is",
    "我们决定",
    "最终决定",
    "就这么定",
    "决定采用",
    "决定用",
    "に決めました",
];

/// Most messages hold no decision, and this test is far cheaper than splitting them.
static ANY_CUE: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let cues =
        LABELS.iter().chain(&DECIDING).flat_map(|cue| [cue.to_string(), cue.replace('\'', "’")]);
    AhoCorasick::builder().ascii_case_insensitive(true).build(cues).ok()
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The opening request.
    pub goal: Option<String>,
    /// The last decision, else how the session closed.
    pub outcome: Option<String>,
}

impl Summary {
    pub fn of(transcript: &Transcript) -> Self {
        let mut draft = SummaryDraft::default();
        draft.add(&transcript.messages);
        draft.finish()
    }

    pub fn goal(transcript: &Transcript) -> Option<String> {
        let mut draft = SummaryDraft::default();
        draft.add_prompts(&transcript.messages);
        draft.finish().goal
    }

    /// The decisions that a message states, at most one for each line.
    pub fn decisions(message: &str) -> Vec<String> {
        if !ANY_CUE.as_ref().is_none_or(|cues| cues.is_match(head(message))) {
            return Vec::new();
        }
        let lines = prose(message);
        (0..lines.len()).filter_map(|at| decision_in(&lines[at], lines.get(at + 1))).collect()
    }
}

/// A summary of the messages so far, to which later ones can be added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SummaryDraft {
    request: Option<String>,
    /// The first prompt and the last reply, for want of better.
    greeting: Option<String>,
    courtesy: Option<String>,
    decision: Option<String>,
    closing: Option<String>,
}

impl SummaryDraft {
    pub fn add(&mut self, messages: &[Message]) {
        self.add_prompts(messages);
        let brief = |line: String| text::excerpt(&line, COLUMNS);
        self.decision = last_decision(messages).map(brief).or(self.decision.take());
        if self.decision.is_some() {
            return;
        }
        let mut replies = messages.iter().rev().filter(|m| m.role == Role::Assistant);
        match replies.clone().find(|reply| !is_courtesy(reply)) {
            Some(reply) => self.closing = Some(brief(closing(reply))),
            None => self.courtesy = replies.next().map(closing).map(brief).or(self.courtesy.take()),
        }
    }

    fn add_prompts(&mut self, messages: &[Message]) {
        if self.request.is_some() {
            return;
        }
        let mut prompts = messages.iter().filter(|m| m.role == Role::User);
        let is_request =
            |m: &&Message| m.text.len() > 40 || !GREETINGS.contains(&words::fold(&m.text).as_str());
        let brief = |prompt: &Message| text::excerpt(&prompt.text, COLUMNS);
        self.request = prompts.clone().find(is_request).map(brief);
        if self.request.is_none() && self.greeting.is_none() {
            self.greeting = prompts.next().map(brief);
        }
    }

    pub fn finish(self) -> Summary {
        let outcome = self.decision.or(self.closing).or(self.courtesy);
        Summary { goal: self.request.or(self.greeting), outcome }
    }
}

fn last_decision(messages: &[Message]) -> Option<String> {
    messages.iter().rev().find_map(|message| Summary::decisions(&message.text).pop())
}

fn decision_in(line: &str, next: Option<&String>) -> Option<String> {
    let is_label = |text: &str| LABELS.contains(&text.trim().to_lowercase().as_str());
    if is_label(line.trim_end_matches([':', '：'])) {
        return next.cloned();
    }
    sentences(line).into_iter().rev().find_map(|(start, sentence)| {
        let labelled = sentence.split_once([':', '：']).is_some_and(|(label, _)| is_label(label));
        let lower = sentence.to_lowercase().replace('’', "'");
        let stated = DECIDING.iter().any(|cue| lower.contains(cue));
        ((labelled || stated) && !sentence.ends_with(['?', '？'])).then(|| line[start..].to_owned())
    })
}

fn is_courtesy(reply: &Message) -> bool {
    reply.text.len() < 80 && COURTESIES.iter().any(|c| reply.text.to_lowercase().starts_with(c))
}

fn closing(reply: &Message) -> String {
    let lines = prose(&reply.text);
    if lines.is_empty() { head(&reply.text).to_owned() } else { lines.join(" ") }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(MESSAGE_BYTES)]
}

/// The lines outside code blocks, less Markdown's line markers and bold.
fn prose(text: &str) -> Vec<String> {
    let mut in_code = false;
    let outside_code = |line: &&str| {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        !in_code && !is_fence
    };
    let unmarked = |line: &str| match line.split_once(' ') {
        Some((marker, rest)) if marker.chars().all(|c| "#>-*".contains(c)) => {
            rest.replace("**", "")
        }
        _ => line.replace("**", ""),
    };
    head(text)
        .lines()
        .map(str::trim)
        .filter(outside_code)
        .filter(|l| !l.is_empty())
        .map(unmarked)
        .collect()
}

/// Each sentence of a line, with the byte at which it starts.
fn sentences(line: &str) -> Vec<(usize, &str)> {
    line.split_sentence_bound_indices().map(|(start, sentence)| (start, sentence.trim())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(turns: &[&str]) -> Summary {
        let roles = [Role::User, Role::Assistant].into_iter().cycle();
        let message = |(text, role): (&&str, _)| Message {
            role,
            text: (*text).into(),
            time: None,
            active: true,
        };
        Summary::of(&Transcript {
            messages: turns.iter().zip(roles).map(message).collect(),
            ..Default::default()
        })
    }

    #[test]
    fn the_goal_is_the_first_request_after_a_greeting() {
        assert_eq!(summary(&["Hi!", "Hello.", "Fix the\nbuild"]).goal.unwrap(), "Fix the build");
        assert_eq!(summary(&["hi"]), Summary { goal: Some("hi".into()), outcome: None });
    }

    #[test]
    fn the_outcome_is_the_last_decision() {
        let turns = [
            "Price?",
            "Decision: 20.",
            "More?",
            "Fine. **Decision:** 24 a seat.",
            "Have we decided?",
            "Yes.",
        ];
        assert_eq!(summary(&turns).outcome.unwrap(), "Decision: 24 a seat.");
    }

    #[test]
    fn without_a_decision_it_is_the_last_reply_of_substance() {
        let turns =
            ["Why?", "## Cause\nThe disk was full.\n```\ndf\n```", "thanks", "You're welcome!"];
        assert_eq!(summary(&turns).outcome.unwrap(), "Cause The disk was full.");
    }
}
