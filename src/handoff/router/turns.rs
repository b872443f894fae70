//! A conversation as turns: what the user said, and all that the agent said and did in return.

use std::collections::HashMap;

use super::documents::Plan;
use super::quoting::{self, Said, gist};
use crate::handoff::Export;
use crate::session::prose::{self, LineKind, vocabulary};
use crate::session::{CallStatus, Fact, Role, ToolCall, ToolKind, text};

/// In columns, as is the next: the room for a request, and for one that is all pasted.
pub const REQUEST: usize = 450;
const PASTED: usize = 160;
/// In columns. A request this short that only made the agent run commands is a chore.
const CHORE: usize = 45;
/// In bytes. A longer reply has content, whatever it answers and however it ends.
const SHORT_REPLY: usize = 300;
/// In bytes. A shorter remark between tool calls only says what the agent is about to do.
const FINDING: usize = 400;

#[derive(Default)]
pub struct Turn<'a> {
    pub prompt: Option<Said<'a>>,
    /// The prompt less pasted output, and masked.
    pub own_words: String,
    pub replies: Vec<Said<'a>>,
    pub calls: Vec<&'a ToolCall>,
    /// The reply that ended the turn. There is none if the agent went on to work after its last.
    pub closing: Option<Said<'a>>,
    /// The prompt came while the agent was at work.
    pub interrupts: bool,
    /// The prompt holds the answers to a call's questions.
    pub answers_call: bool,
    /// The call just before the prompt, if the user did not allow it.
    pub refused: Option<&'a ToolCall>,
}

pub fn of<'a>(export: &Export<'a>) -> Vec<Turn<'a>> {
    // A repeated reply is not in the transcript's file, so it is cited where it was first said.
    let mut exported = export.messages.iter().peekable();
    let mut first_said = HashMap::new();
    let mut calls = export.transcript.tool_calls.iter().peekable();
    let mut turns: Vec<Turn<'a>> = Vec::new();
    for (position, message) in (1..).zip(&export.transcript.messages) {
        let following =
            Vec::from_iter(std::iter::from_fn(|| calls.next_if(|call| call.position <= position)));
        if !export.keeps_what_follows(position) {
            continue;
        }
        let text = message.text.as_str();
        let first = *first_said.entry((message.role, text)).or_insert(position);
        let is_exported = exported.next_if(|next| next.number == position).is_some();
        let said = Said { number: if is_exported { position } else { first }, text };
        if message.role == Role::User || turns.is_empty() {
            let calls = turns.last().map_or(&[][..], |before| &before.calls);
            let is_refusal =
                |it: &&ToolCall| it.position + 1 == position && it.status == CallStatus::Refused;
            let refused = calls.iter().copied().rfind(is_refusal);
            let interrupts =
                !calls.is_empty() && turns.last().is_some_and(|it| it.closing.is_none());
            let just_before = calls.iter().filter(|call| call.position + 1 == position);
            let answers_call = just_before
                .flat_map(|call| &call.facts)
                .any(|it| matches!(it, Fact::Answer { .. }));
            turns.push(Turn { interrupts, answers_call, refused, ..Turn::default() });
        }
        let Some(turn) = turns.last_mut() else { continue };
        if message.role == Role::User {
            turn.prompt = Some(said);
            turn.own_words = prose::own_words(&quoting::masked(text));
        } else {
            turn.replies.push(said);
            // An agent may tick off its list after its report.
            let is_work =
                |call: &ToolCall| call.position == position && call.kind != ToolKind::Todos;
            let goes_on = following.iter().copied().any(is_work);
            let is_step = !turn.calls.is_empty() && announces_work(text);
            turn.closing = (!goes_on && !is_step).then_some(said);
        }
        turn.calls.extend(following);
    }
    turns
}

/// Such as "Now let me commit:", when the agent was stopped before its call.
fn announces_work(reply: &str) -> bool {
    let last = || prose::lines(reply).last().and_then(|line| prose::sentences(line.text).last());
    reply.len() < SHORT_REPLY
        && (reply.trim_end().ends_with([':', '：']) || last().is_some_and(vocabulary::announces))
}

impl<'a> Turn<'a> {
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.calls.iter().flat_map(|call| &call.facts)
    }

    /// The user's words, or what they pasted if they added none.
    pub fn request(&self) -> String {
        self.request_within(REQUEST)
    }

    pub fn request_within(&self, columns: usize) -> String {
        let prompt = quoting::masked(self.prompt.map_or("", |prompt| prompt.text));
        let (task, own) = (prose::request(&prompt), &self.own_words);
        match Plan::pasted_in(&prompt) {
            Some(plan) => format!("“{}”", plan.title()),
            None if own.is_empty() => format!("pasted “{}”", text::excerpt(&task, PASTED)),
            None if task.is_empty() => format!("“{}”", gist(&prose::without_input(own), PASTED)),
            None => format!("“{}”", gist(&task, columns)),
        }
    }

    pub fn has_changed_files(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Changed(_)))
    }

    pub fn has_committed(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Commit(_)))
    }

    pub fn is_unanswered(&self) -> bool {
        self.replies.is_empty() && self.calls.is_empty()
    }

    /// Such as "commit this" or "run the tests", which says no more than its checkpoint does.
    pub fn is_chore(&self) -> bool {
        let has_tested = || self.facts().any(|fact| matches!(fact, Fact::Tests { .. }));
        self.is_short()
            && match self.has_changed_files() {
                // A hook may ask for a small change first.
                true => self.has_committed() && self.is_vague() && !prose::is_bare(&self.own_words),
                false => self.has_committed() || (has_tested() && self.has_slight_reply()),
            }
    }

    fn has_slight_reply(&self) -> bool {
        self.closing.is_none_or(|reply| reply.text.len() < SHORT_REPLY)
    }

    pub fn is_short(&self) -> bool {
        self.prompt.is_some_and(|prompt| text::width(prompt.text.trim()) <= CHORE)
    }

    /// The prompt is short, and could be said in any session.
    pub fn is_vague(&self) -> bool {
        self.is_short() && self.prompt.is_some_and(|it| vocabulary::substance(it.text) == 0)
    }

    /// Such as "wait, I must pull first": it stops the work, and gets only a short reply.
    pub fn is_pause(&self) -> bool {
        self.interrupts
            && self.calls.is_empty()
            && self.closing.is_some()
            && self.has_slight_reply()
    }

    /// The user's words end with a question.
    pub fn asks(&self) -> bool {
        self.own_words.ends_with(['?', '？'])
    }

    /// The last long remark of a turn that has no closing reply.
    pub fn finding(&self) -> Option<Said<'a>> {
        let finding = self.replies.iter().rfind(|reply| reply.text.len() >= FINDING);
        finding.copied().filter(|_| self.closing.is_none())
    }

    pub fn is_farewell(&self) -> bool {
        match (self.prompt, &self.replies[..], &self.calls[..]) {
            (Some(prompt), [reply], []) => prose::is_farewell(prompt.text, reply.text),
            _ => false,
        }
    }

    /// A greeting, thanks or a farewell, with nothing of substance in return.
    pub fn is_small_talk(&self) -> bool {
        let prompt = self.prompt.map_or("", |prompt| prompt.text);
        let is_short = self.replies.iter().all(|reply| reply.text.len() < SHORT_REPLY);
        if !self.calls.is_empty() || !is_short || !prose::is_bare(prompt) {
            return false;
        }
        let is_empty = |reply: &Said<'_>| quoting::reply(reply.text, SHORT_REPLY).is_empty();
        let may_be_yes =
            self.prompt.is_none() || (prose::is_assent(prompt) && !prose::is_closing(prompt));
        !may_be_yes || (!self.replies.is_empty() && self.replies.iter().all(is_empty))
    }

    /// The question with which the agent ended the turn, masked.
    pub fn closing_question(&self) -> Option<String> {
        let reply = quoting::masked(self.closing?.text);
        let lines: Vec<_> = prose::lines(&reply).collect();
        // The options may follow the question.
        let mut from_end = lines.iter().rev();
        let is_question = |it: &&str| it.trim_end_matches('*').ends_with(['?', '？']);
        let line = from_end
            .find(|line| !matches!(line.kind, LineKind::Item(_)) || is_question(&line.text))?;
        let question = prose::sentences(line.text).find(is_question)?;
        let is_prose = matches!(line.kind, LineKind::Plain | LineKind::Item(_));
        let asked = prose::plain(&line.text[line.text.find(question).unwrap_or(0)..]);
        // "Anything else?" asks for nothing.
        let is_specific =
            !prose::is_bare(&asked) && !asked.to_lowercase().contains("anything else");
        (is_prose && is_specific).then_some(asked)
    }
}
