//! Where the work stopped, and what the last turn leaves to be done.

use super::documents::{self, Plan};
use super::quoting::{self, Said, brief};
use super::turns::Turn;
use super::{Entry, Section, Weight, cite, exchanges};
use crate::session::{CallStatus, Fact, Order, ToolCall, ToolKind, prose, text};

/// In columns.
const STOP: usize = 500;

/// The last request with content and how far it got, in order, for the prompt. `turns` holds no
/// small talk, and `task` is the number of the request that the prompt has quoted already.
pub fn stop(turns: &[Turn<'_>], task: Option<usize>) -> Option<String> {
    let (end, stopped) =
        turns.iter().enumerate().rev().find_map(|(at, it)| Some((at, reached(it)?)))?;
    let has_content = |turn: &Turn<'_>| {
        turn.prompt.is_some() && !turn.is_chore() && !prose::is_bare(&turn.request())
    };
    let is_request = |turn: &Turn<'_>| {
        has_content(turn)
            && !turn.is_pause()
            && !turn.answers_call
            && turn.refused.is_none()
            && (!turn.is_vague() || turn.closing.is_some())
    };
    let asked = turns[..=end].iter().rposition(is_request).unwrap_or(0);
    // A full last reply is better than a remark made on the way to it.
    let wants_remark = text::width(&stopped) < STOP / 2 || turns[end].closing.is_none();
    let has_report = |turn: &Turn<'_>| {
        !turn.is_chore()
            && !turn.is_pause()
            && (turn.closing.is_some() || (wants_remark && turn.finding().is_some()))
    };
    let replied = turns[..=end].iter().rposition(has_report).filter(|&at| at >= asked);
    // A question about the work does not say how the work ended.
    let worked = turns[..=end].iter().rposition(|it| it.has_changed_files() && !it.is_chore());
    let added = (asked + 1..=end).rfind(|&at| {
        has_content(&turns[at])
            && !turns[at].answers_call
            && !turns[at].is_vague()
            && !exchanges::is_rule(turns, at)
    });

    let mut lines = Vec::new();
    for (label, at) in [("Last request", Some(asked)), ("The user then said", added)] {
        let turn = at.map(|at| &turns[at]).filter(|it| has_content(it));
        let Some(turn) = turn.filter(|it| at != Some(end) || !it.is_unanswered()) else { continue };
        let number = turn.prompt.map(|prompt| prompt.number).filter(|&it| Some(it) != task);
        lines.extend(number.map(|number| (number, format!("{label}: {}", turn.request()))));
    }
    for (label, at) in
        [("Last report of changes", worked.filter(|&at| at < asked)), ("Reply", replied)]
    {
        let Some(turn) = at.filter(|&at| at < end).map(|at| &turns[at]) else { continue };
        let Some(reply) = turn.closing.or(turn.finding()) else { continue };
        let when = if turn.closing.is_some() { "" } else { ", while at work" };
        let quoted = Some(quoting::reply(reply.text, STOP)).filter(|it| !it.is_empty());
        lines.extend(quoted.map(|it| (reply.number, format!("{label}{when}: “{it}”"))));
    }
    lines.order();
    let lines = lines.into_iter().map(|(number, line)| format!("{line} {}\n", cite(number)));
    Some(lines.chain([stopped]).collect())
}

/// How a turn ended. A bare "Done." says something only if work came before it.
fn reached(turn: &Turn<'_>) -> Option<String> {
    let last = cite(turn.replies.last().or(turn.prompt.as_ref())?.number);
    if turn.is_unanswered() {
        let request = turn.request();
        return Some(format!("Stopped at this, from the user, with no reply: {request} {last}"));
    }
    let Some(reply) = turn.closing else {
        return Some(format!("Stopped at: {} {last}", cut_off(turn, turn.replies.last())));
    };
    let quoted = match quoting::reply(reply.text, STOP) {
        quoted if quoted.is_empty() && turn.calls.is_empty() => return None,
        quoted if quoted.is_empty() => brief(reply.text, STOP),
        quoted => quoted,
    };
    Some(format!("Stopped at: “{quoted}” {last}"))
}

pub fn entries(turns: &[Turn<'_>]) -> Vec<Entry> {
    let Some(turn) = turns.last() else { return Vec::new() };
    let Some(last) = turn.replies.last().or(turn.prompt.as_ref()) else { return Vec::new() };
    let entry = |section, text| Entry::new(section, text, last.number, Weight::Essential);
    let mut found = Vec::new();
    if turn.is_unanswered() {
        let text = format!("Reply to the user's last message: {}", turn.request());
        found.extend((!prose::is_bare(last.text)).then(|| entry(Section::Progress, text).next()));
    } else if turn.closing.is_none() {
        // A long remark has an entry of its own.
        let said = turn
            .replies
            .last()
            .filter(|it| turn.finding().is_none_or(|long| long.number != it.number));
        found.push(entry(Section::Progress, format!("Stopped {}", cut_off(turn, said))));
    }
    found.extend(turn.closing.into_iter().flat_map(documents::left_to_do));
    found.extend(turn.closing_question().map(|question| {
        let text =
            format!("The agent asked, and has no answer: “{}”", text::excerpt(&question, STOP));
        entry(Section::Open, text)
    }));
    let last_call = turn.calls.iter().rfind(|call| call.kind != ToolKind::Todos);
    found.extend(last_call.iter().flat_map(|call| &call.facts).filter_map(|fact| match fact {
        Fact::Plan { text, is_approved: false } => {
            let plan = Plan::new(text).purpose();
            Some(entry(
                Section::Open,
                format!("A plan was proposed, and not approved here: “{plan}”"),
            ))
        }
        _ => None,
    }));
    found
}

/// How far a turn with no closing reply had got.
fn cut_off(turn: &Turn<'_>, last_said: Option<&Said<'_>>) -> String {
    let last_call = turn.calls.iter().rfind(|call| call.kind != ToolKind::Todos);
    let commit = last_call.into_iter().flat_map(|call| &call.facts).find_map(|fact| match fact {
        Fact::Commit(commit) => Some(brief(&commit.subject, STOP)),
        _ => None,
    });
    if let Some(subject) = commit {
        return format!("just after the commit “{subject}”, with no closing reply.");
    }
    let mut text = String::from("mid-turn, with no closing reply.");
    text.extend(last_call.map(|call| format!(" Last call: {}.", describe(call))));
    let said = last_said.map(|reply| quoting::reply(reply.text, STOP / 2));
    text.extend(said.filter(|it| !it.is_empty()).map(|said| format!(" Last said: “{said}”")));
    text
}

fn describe(call: &ToolCall) -> String {
    let first_line = call.command.as_deref().and_then(|command| command.lines().next());
    let subject = first_line.or(call.paths.first().map(String::as_str));
    let subject = subject.map(|it| format!(" `{}`", brief(it, 120))).unwrap_or_default();
    let status = match call.status {
        CallStatus::NoResult => "no result recorded",
        CallStatus::Succeeded => "succeeded",
        CallStatus::Failed => "failed",
        CallStatus::Refused => "not allowed",
    };
    format!("{}{subject} ({status})", brief(&call.name, 40))
}
