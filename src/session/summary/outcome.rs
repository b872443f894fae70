//! Finds how a session ended: its last report, a decision just before that, or how far unfinished
//! work had got.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{COLUMNS, Quote, decision, gist};
use crate::session::prose::{self, vocabulary};
use crate::session::{CallStatus, Fact, History, Role, ToolKind, Transcript, label, text};

const MESSAGE_BYTES: usize = 4 * 1024;
/// A decision or a commit is part of the outcome if at most this many messages follow it.
const NEAR: usize = 4;
/// In bytes. A report no longer than this may not say what it is about.
const TERSE: usize = 48;
const FILES_NAMED: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutcomeDraft {
    messages: usize,
    /// The last two messages. What the last one is depends on whether a tool call follows.
    tail: Vec<Turn<String>>,
    replies: Replies,
    decision: Option<Quote>,
    /// The last prompt with content since that decision, which may have taken it back.
    sequel: Option<Quote>,
    /// The user answered a question, approved a plan or took up an offer.
    has_agreed: bool,
    /// The last commit's subject, and the number of the message before it.
    commit: Option<Quote>,
    /// The last plan's heading, likewise. It is empty if it is not known.
    plan: Option<Quote>,
    /// The names of the files last changed, likewise. The newest is last.
    changed: Vec<Quote>,
    /// If the last work was a command that succeeded, the number of the message before it.
    succeeded: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Turn<T> {
    is_prompt: bool,
    text: T,
    /// The agent went on to use a tool.
    precedes_work: bool,
}

/// The last of each kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Replies {
    report: Option<Quote>,
    /// A remark between tool calls, if it is later than the report.
    step: Option<Quote>,
    /// The same, of those that say more than "Now the tests:".
    finding: Option<Quote>,
    /// A reply with no content, if there is no other.
    bare: Option<Quote>,
}

impl OutcomeDraft {
    pub fn add(&mut self, part: &Transcript) {
        let before = self.messages;
        let tail = std::mem::take(&mut self.tail);
        let added = part.messages.iter().map(|message| Turn {
            is_prompt: message.role == Role::User,
            text: match message.role {
                Role::User => &message.text,
                Role::Assistant => History::last_words(&message.text),
            },
            precedes_work: false,
        });
        let mut turns: Vec<Turn<&str>> = tail.iter().map(Turn::borrowed).chain(added).collect();
        let first = before + 1 - tail.len();
        for call in &part.tool_calls {
            let number = before + call.position;
            let turn = number.checked_sub(first).and_then(|at| turns.get_mut(at));
            if let Some(turn) = turn.filter(|_| is_work(call.kind)) {
                turn.precedes_work = true;
            }
            if is_work(call.kind) {
                let ran = call.kind == ToolKind::Shell && call.status == CallStatus::Succeeded;
                self.succeeded = ran.then_some(number);
            }
            self.has_agreed |= matches!(call.kind, ToolKind::Plan | ToolKind::Question)
                && call.status == CallStatus::Succeeded;
            call.facts.iter().for_each(|fact| self.note(number, fact));
        }
        let decided = (tail.len()..turns.len())
            .rev()
            .find_map(|at| Some(Quote { number: first + at, text: decided(&turns, at)? }));
        self.decision = decided.or(self.decision.take());
        let unread = tail.len().saturating_sub(1)..turns.len().saturating_sub(1);
        self.sequel = self.sequel_in(&turns, first, unread.clone());
        if !self.has_decision() {
            self.has_agreed = (tail.len()..turns.len()).any(|at| agrees(&turns, at));
        }
        self.replies.read(&turns, first, unread);
        self.tail = turns[turns.len().saturating_sub(2)..].iter().map(Turn::kept).collect();
        self.messages = before + part.messages.len();
    }

    fn note(&mut self, number: usize, fact: &Fact) {
        match fact {
            Fact::Commit(commit) => {
                self.commit = Some(Quote { number, text: commit.subject.clone() });
            }
            Fact::Answer { .. } => self.has_agreed = true,
            Fact::Plan { text, .. } => {
                let text = prose::heading(text).unwrap_or_default().into();
                self.plan = Some(Quote { number, text });
            }
            Fact::Changed(path) if label::is_plan_file(path) => {
                self.plan = Some(Quote { number, text: String::new() });
            }
            Fact::Changed(path) => {
                let name = text::file_name(path);
                self.changed.retain(|file| file.text != name);
                self.changed.push(Quote { number, text: name.into() });
                self.changed.drain(..self.changed.len().saturating_sub(FILES_NAMED + 1));
            }
            _ => {}
        }
    }

    pub fn has_decision(&self) -> bool {
        self.decision.is_some() || self.has_agreed
    }

    /// Each prompt is judged once the turn after it is among the `unread`, or there is none.
    fn sequel_in(&self, turns: &[Turn<&str>], first: usize, unread: Range<usize>) -> Option<Quote> {
        let decided = self.decision.as_ref()?.number;
        let prompts = unread.rev().filter_map(|next| next.checked_sub(1));
        let found = prompts.take_while(|at| first + at > decided).find(|&at| {
            turns[at].is_prompt && !prose::is_bare(turns[at].text) && !takes_leave(turns, at + 1)
        });
        let quote = |at: usize| Quote {
            number: first + at,
            text: prose::head(turns[at].start(), COLUMNS * 2).into(),
        };
        found.map(quote).or_else(|| self.sequel.clone().filter(|it| it.number > decided))
    }

    pub fn finish(&self) -> Option<Quote> {
        let mut replies = self.replies.clone();
        let turns: Vec<Turn<&str>> = self.tail.iter().map(Turn::borrowed).collect();
        let last = turns.len().saturating_sub(1)..turns.len();
        let first = self.messages + 1 - turns.len();
        let sequel = self.sequel_in(&turns, first, last.start..last.end + 1);
        replies.read(&turns, first, last);
        let Replies { report, step, finding, bare } = replies;

        let reported = report.as_ref().map_or(0, |report| report.number);
        let end = step.as_ref().map_or(reported, |step| step.number);
        let last_change = self.changed.last().map(|file| file.number);
        let stands = |it: &&Quote| it.number + NEAR > end && last_change < Some(it.number);
        if let Some(decision) = self.decision.as_ref().filter(stands) {
            let Some(sequel) = sequel else { return Some(decision.clone()) };
            // No reply says what came of it, so the decision is shown with what may overturn it.
            if sequel.number > end {
                let decision = text::excerpt(&decision.text, COLUMNS / 2);
                let text = format!("{decision} · Then the user said: {}", sequel.text);
                return Some(Quote { text, ..sequel });
            }
        }
        // An approved plan is often carried out in a new session.
        let is_last = |it: &&Quote| it.number >= end.max(1) && last_change < Some(it.number);
        if let Some(plan) = self.plan.as_ref().filter(is_last) {
            let about = finding.or(report).map(|it| it.text).unwrap_or_default();
            let text = match plan.text.as_str() {
                "" => format!("Wrote a plan. {about}"),
                heading => format!("Proposed \"{heading}\". {about}"),
            };
            return Some(Quote { number: plan.number, text });
        }
        let commit = self.commit.as_ref().filter(|it| !it.text.is_empty());
        let commit = commit.filter(|it| it.number + NEAR >= end && last_change <= Some(it.number));
        let has_worked_since = last_change.is_some_and(|number| number > reported);
        match (report, step, commit) {
            (_, Some(step), Some(commit)) if commit.number >= reported => {
                Some(Quote { text: format!("Committed \"{}\".", commit.text), ..step })
            }
            (None, Some(step), _) => Some(self.unreported(step, finding, 0)),
            (_, Some(step), _) if has_worked_since => {
                Some(self.unreported(step, finding, reported))
            }
            (Some(report), _, Some(commit)) => Some(with_subject(report, commit)),
            (Some(report), ..) => Some(self.with_files(report)),
            (None, ..) => bare.map(|bare| self.with_files(bare)),
        }
    }

    /// "Changed a.rs, b.rs. ", of the files changed since that message.
    fn changes(&self, since: usize) -> Option<String> {
        let changed = self.changed.iter().rev().filter(|file| file.number >= since);
        let mut names: Vec<&str> = changed.map(|file| file.text.as_str()).collect();
        if let Some(more) = names.get_mut(FILES_NAMED) {
            *more = "and more";
        }
        (!names.is_empty()).then(|| format!("Changed {}. ", names.join(", ")))
    }

    /// "That is done." does not say what.
    fn with_files(&self, report: Quote) -> Quote {
        let names_one = || self.changed.iter().any(|file| report.text.contains(&file.text));
        if report.text.len() > TERSE || names_one() {
            return report;
        }
        let changes = self.changes(report.number.saturating_sub(NEAR)).unwrap_or_default();
        Quote { text: changes + &report.text, ..report }
    }

    fn unreported(&self, step: Quote, finding: Option<Quote>, since: usize) -> Quote {
        let changes = self.changes(since);
        let (state, said) = match changes.is_some()
            && self.succeeded == Some(self.messages)
            && step.number == self.messages
        {
            true => ("Last command succeeded", step),
            false => ("Mid-task", finding.unwrap_or(step)),
        };
        Quote { text: format!("{}{state}: {}", changes.unwrap_or_default(), said.text), ..said }
    }
}

/// "Committed as 1a2b3c4. Two files are still untracked." does not say what was done.
fn with_subject(report: Quote, commit: &Quote) -> Quote {
    let said = prose::sentences(&report.text).filter(|it| !gist::is_housekeeping(it));
    let said = said.collect::<Vec<_>>().join(" ");
    let is_receipt = prose::after(&said, "committed").is_some();
    let lacks_subject = said.len() < COLUMNS || is_receipt || commit.number >= report.number;
    let text = match said.as_str() {
        "" => format!("Committed \"{}\".", commit.text),
        _ if lacks_subject && !said.contains(&commit.text) => {
            format!("\"{}\": {said}", commit.text)
        }
        _ => said,
    };
    Quote { text, ..report }
}

fn is_work(kind: ToolKind) -> bool {
    !matches!(kind, ToolKind::Todos | ToolKind::Plan | ToolKind::Question | ToolKind::Other)
}

impl Turn<String> {
    fn borrowed(&self) -> Turn<&str> {
        Turn { is_prompt: self.is_prompt, text: &self.text, precedes_work: self.precedes_work }
    }
}

impl<'a> Turn<&'a str> {
    fn start(&self) -> &'a str {
        prose::head(self.text, MESSAGE_BYTES).trim()
    }

    fn kept(&self) -> Turn<String> {
        let text = self.start().into();
        Turn { is_prompt: self.is_prompt, text, precedes_work: self.precedes_work }
    }
}

fn decided(turns: &[Turn<&str>], at: usize) -> Option<String> {
    let turn = turns[at];
    let offer = turns[..at].last().filter(|offer| turn.is_prompt && !offer.is_prompt);
    let chosen = offer.and_then(|offer| prose::chosen(offer.start(), turn.text));
    let stated = || decision::stated(turn.text).pop();
    chosen.map(|option| format!("Chose: {option}")).or_else(stated)
}

fn agrees(turns: &[Turn<&str>], at: usize) -> bool {
    let answer = turns[at].text;
    let offer = turns[..at].last().filter(|offer| !offer.is_prompt);
    turns[at].is_prompt
        && (prose::pasted_plan(answer).is_some()
            || offer.is_some_and(|offer| prose::takes_up(offer.start(), answer.trim())))
}

/// Whether this turn is the reply of a farewell.
fn takes_leave(turns: &[Turn<&str>], at: usize) -> bool {
    let reply = turns.get(at).filter(|it| !it.is_prompt && !it.precedes_work);
    let prompt = turns[..at].last().filter(|it| it.is_prompt);
    prompt
        .zip(reply)
        .is_some_and(|(prompt, reply)| prose::is_farewell(prompt.start(), reply.start()))
}

impl Replies {
    /// Reads back from the end of `unread` as far as a report. The first turn has the number `first`.
    fn read(&mut self, turns: &[Turn<&str>], first: usize, unread: Range<usize>) {
        let mut found = Self::default();
        for at in unread.rev().filter(|&at| !turns[at].is_prompt) {
            let reply = turns[at].start();
            let quote = |text| Quote { number: first + at, text };
            if gist::is_notice(reply) {
                continue;
            }
            if gist::is_step(reply, turns[at].precedes_work) {
                if found.finding.is_none() {
                    let step = gist::of(reply).map(quote);
                    found.finding = step.clone().filter(|it| vocabulary::substance(&it.text) > 4);
                    found.step = found.step.or(step);
                }
                continue;
            }
            let prompt = turns[..at].last().filter(|it| it.is_prompt && reply.len() < gist::SHORT);
            let is_pleasantry =
                prompt.is_some_and(|it| prose::is_closing(it.start())) || takes_leave(turns, at);
            match gist::of(reply).filter(|_| !is_pleasantry) {
                Some(report) => {
                    *self = Self { report: Some(quote(report)), bare: None, ..found };
                    return;
                }
                None => found.bare = found.bare.or_else(|| Some(quote(reply.into()))),
            }
        }
        self.step = found.step.or(self.step.take());
        self.finding = found.finding.or(self.finding.take());
        self.bare = found.bare.or(self.bare.take());
    }
}
