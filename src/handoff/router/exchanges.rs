//! The exchanges in which the user chose something: a prompt with the offer, the question or the
//! call that it answers. Which option won is left to the reader.

use super::documents::Plan;
use super::quoting::{self, Said, brief};
use super::turns::{REQUEST, Turn};
use super::{Entry, Section, Weight, cite};
use crate::session::prose::{self, Line, LineKind, vocabulary};
use crate::session::{CallStatus, Fact, ToolCall, ToolKind, text, words};

/// In columns, as are the next.
const OFFER: usize = 800;
/// The longest answer to a question, and to a list of options that ends in none.
const ANSWER: usize = 160;
const PICK: usize = 40;

#[derive(Clone)]
pub enum Exchange {
    /// It quotes the reply that closed the turn before.
    Offer(Entry),
    /// The user answered a call's questions, or did not allow it.
    Call(Vec<Entry>),
}

/// The exchange that the prompt of this turn completes.
pub fn ending_at(turns: &[Turn<'_>], at: usize) -> Option<Exchange> {
    let (before, turn) = (&turns[at.checked_sub(1)?], &turns[at]);
    let prompt = turn.prompt.filter(|prompt| Plan::pasted_in(prompt.text).is_none())?;
    let entry = |section, text| Entry::new(section, text, prompt.number, Weight::Essential);
    let just_before = before.calls.iter().filter(|call| call.position + 1 == prompt.number);
    let answers = just_before.flat_map(|call| &call.facts).filter_map(|fact| match fact {
        Fact::Answer { question, answer } => {
            let (question, answer) = (brief(question, REQUEST), brief(answer, REQUEST));
            Some(entry(Section::Decisions, format!("Asked: “{question}” Answer: “{answer}”")))
        }
        _ => None,
    });
    let answers: Vec<_> = answers.collect();
    if !answers.is_empty() {
        return Some(Exchange::Call(answers));
    }
    if let Some(call) = turn.refused {
        let found = if is_rule(turns, at) {
            entry(Section::Rules, user_said(turn))
        } else if (turn.is_chore() || turn.is_vague()) && stays_unrun(turns, at) {
            // Such as a slow test, stopped in order to commit.
            entry(
                Section::Checkpoints,
                format!("Not allowed, and not run since: {}", refused(call)),
            )
        } else if call.kind == ToolKind::Plan && redirects(turn) {
            entry(Section::Decisions, user_said(turn))
        } else {
            return None;
        };
        return Some(Exchange::Call(vec![found]));
    }
    let offer = before.closing.filter(|offer| is_answered_by(before, *offer, turn))?;
    let quoted = Some(quoting::reply(offer.text, OFFER)).filter(|quoted| !quoted.is_empty())?;
    let mut text = format!("Offer: “{quoted}” {} Answer: {}", cite(offer.number), turn.request());
    let picked = prose::chosen(&quoting::masked(offer.text), &turn.own_words);
    text.extend(picked.map(|option| format!(", which names “{}”", text::excerpt(&option, ANSWER))));
    Some(Exchange::Offer(entry(Section::Decisions, text)))
}

/// The prompt, with the call that it stopped. Why the user stopped it is for their words to say.
pub fn user_said(turn: &Turn<'_>) -> String {
    match turn.refused {
        Some(call) => {
            format!("The user did not allow {}, and said: {}", refused(call), turn.request())
        }
        None => format!("User: {}", turn.request()),
    }
}

/// The user stopped a command with a short statement, the agent worked on, and it never ran that
/// command again: so the words held for the rest of the session.
pub fn is_rule(turns: &[Turn<'_>], at: usize) -> bool {
    let turn = &turns[at];
    turn.refused.is_some()
        && redirects(turn)
        && !turn.has_committed()
        && text::width(&turn.own_words) <= ANSWER
        && stays_unrun(turns, at)
}

/// The user said something that is no question, and the agent went to work on it.
fn redirects(turn: &Turn<'_>) -> bool {
    let words = &turn.own_words;
    turn.calls.iter().any(|call| call.status == CallStatus::Succeeded)
        && !turn.is_chore()
        && !turn.is_vague()
        && !words.is_empty()
        && !prose::is_bare(words)
        && !words.contains(['?', '？'])
}

/// Whether the prompt stopped a shell command that no later call ran.
fn stays_unrun(turns: &[Turn<'_>], at: usize) -> bool {
    let call = turns[at].refused.filter(|call| call.kind == ToolKind::Shell);
    let Some(command) = call.and_then(|call| call.command.as_deref()) else { return false };
    // Where its output goes makes it no other command.
    let core = command.split(['|', '>']).next().unwrap_or(command).trim_end_matches(" 2").trim();
    let later = turns[at..].iter().flat_map(|turn| &turn.calls);
    let mut run = later.filter(|call| call.status != CallStatus::Refused);
    !run.any(|call| call.command.as_deref().is_some_and(|it| contains_words(it, core)))
}

/// "pnpm install" does not contain "npm install".
fn contains_words(text: &str, words: &str) -> bool {
    text.match_indices(words).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}

/// Whether a reply asked or offered something, and the next prompt is a short answer to it.
fn is_answered_by(before: &Turn<'_>, offer: Said<'_>, turn: &Turn<'_>) -> bool {
    let answer = &turn.own_words;
    let width = text::width(answer);
    if answer.is_empty() || width > ANSWER || turn.asks() || turn.is_chore() {
        return false;
    }
    // After a report of work, "good" is praise, and its list is no list of options.
    let is_report = before.has_changed_files() || before.has_committed();
    let folded = words::fold(answer);
    let names = |option: &Line<'_>| {
        let text = words::fold(option.text);
        let mut telling = folded.split(' ').filter(|word| !vocabulary::is_minor(word));
        telling.all(|word| text.split(' ').any(|it| it == word))
            || (quoting::is_numbered(option) && folded.contains(|c: char| c.is_ascii_digit()))
    };
    let mut options = prose::lines(offer.text).filter(|it| it.kind != LineKind::Plain);
    if prose::chosen(offer.text, answer).is_some()
        || (!is_report && width <= PICK && options.any(|it| names(&it)))
    {
        return true;
    }
    match before.closing_question() {
        Some(question) => {
            let opening = answer.split([',', '.', '!', '，', '。']).next().unwrap_or(answer);
            let only_asks = prose::plain(offer.text.trim()) == question && before.calls.is_empty();
            only_asks
                || prose::is_assent(opening)
                || !folded.contains(' ')
                || (!answer.contains(['?', '？']) && vocabulary::shared(answer, &question) > 0)
        }
        // After a pause, a bare yes only lets the agent go on.
        None => {
            prose::is_assent(answer) && !before.is_pause() && (!is_report || !turn.calls.is_empty())
        }
    }
}

fn refused(call: &ToolCall) -> String {
    let plan = call.facts.iter().find_map(|fact| match fact {
        Fact::Plan { text, .. } => Some(Plan::new(text).title()),
        _ => None,
    });
    match (plan, &call.command, call.paths.first()) {
        (Some(title), ..) => format!("the call that proposed “{title}”"),
        (_, Some(command), _) => format!("`{}`", brief(command, 120)),
        (.., Some(path)) if call.kind == ToolKind::Edit => {
            format!("an edit of `{}`", brief(path, 200))
        }
        _ if call.kind == ToolKind::Question => "a question".into(),
        _ => format!("a call of {}", brief(&call.name, 40)),
    }
}
