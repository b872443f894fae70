//! Entries from the conversation: each request that matters with its report, and what either side
//! calls a decision.

use std::collections::HashSet;

use super::documents::{self, Plan};
use super::exchanges::{self, Exchange};
use super::quoting;
use super::quoting::Said;
use super::turns::{REQUEST, Turn};
use super::{Entry, Section, Weight, cite};
use crate::session::{Summary, prose, text};

/// In columns. The reports share this, each within [`REPORT`].
const REPORTS: usize = 7_000;
const REPORT: (usize, usize) = (300, 1_100);
/// In columns, for what the user said after a decision.
const SEQUEL: usize = 200;
/// A session of more turns than this is long.
const FEW: usize = 5;

/// `task` is the number of the prompt that the router's header quotes.
pub fn entries(turns: &[Turn<'_>], task: Option<usize>) -> Vec<Entry> {
    let share = (REPORTS / turns.len().max(1)).clamp(REPORT.0, REPORT.1);
    let exchanges: Vec<_> = (0..turns.len()).map(|at| exchanges::ending_at(turns, at)).collect();
    let last_change = turns.iter().rposition(Turn::has_changed_files);
    let last_work = turns.iter().rposition(|turn| !turn.is_chore());
    let mut found = Vec::new();
    for (at, turn) in turns.iter().enumerate() {
        let is_last = Some(at) >= last_work;
        let is_task = task.is_some() && task == turn.prompt.map(|prompt| prompt.number);
        let mut request = None;
        if let Some(prompt) = turn.prompt {
            if let Some(plan) = Plan::pasted_in(prompt.text) {
                let quoted = if is_task { plan.title() } else { plan.purpose() };
                let text = format!("Approved plan: “{quoted}”");
                found.push(Entry::new(Section::Decisions, text, prompt.number, Weight::Essential));
                found.extend(plan.details(prompt.number));
            } else {
                found.extend(documents::rules(prompt, &turn.own_words));
                request = Some(prompt).filter(|_| !is_task && exchanges[at].is_none());
            }
        }
        found.extend(stated_decisions(turn));

        let next = turns.get(at + 1);
        let is_offer = matches!(exchanges.get(at + 1), Some(Some(Exchange::Offer(_))));
        let goes_on = next.is_some_and(|it| it.refused.is_some() && !it.is_chore());
        let mut report = report(turn, if is_last { REPORT.1 } else { share })
            .filter(|_| !is_offer && (turn.closing.is_some() || !goes_on));
        match exchanges[at].clone() {
            Some(Exchange::Offer(mut entry)) => {
                // What was agreed may have been given up in the doing.
                if let Some((then, number)) = report.take() {
                    (entry.text, entry.number) = (format!("{} {then}", entry.line()), number);
                }
                found.push(entry);
            }
            Some(Exchange::Call(entries)) => found.extend(entries),
            None => {}
        }

        let is_overtaken = Some(at) < last_change && !is_task;
        let is_long = turns.len() > FEW;
        let is_slight = report.as_ref().is_none_or(|(text, _)| text.len() < REPORT.0);
        if turn.is_chore() && last_work.is_some() {
            // Its reply counts only if it has more to tell than the checkpoint.
            report.take_if(|_| is_slight || next.is_some());
            request.take_if(|_| report.is_none() || turn.is_vague());
        } else if is_overtaken
            && is_long
            && turn.is_short()
            && is_slight
            && (turn.asks() || turn.has_committed())
        {
            (request, report) = (None, None);
        } else if is_overtaken && !turn.has_changed_files() && (is_long || is_slight) {
            // Later work has overtaken the reply. The user's words may still hold.
            request.take_if(|_| turn.asks() && turn.closing.is_some() && !is_offer);
            report = None;
        }
        request.take_if(|_| {
            turn.is_vague() && report.is_none() && (next.is_some() || !turn.is_unanswered())
        });
        found.extend(progress(turn, request, report, is_last));
    }
    found
}

/// The closing reply with its number, or else the last long remark.
fn report(turn: &Turn<'_>, columns: usize) -> Option<(String, usize)> {
    let reply = turn.closing.or(turn.finding())?;
    let speaker = if turn.closing.is_some() { "Agent" } else { "Agent, while at work" };
    let quoted = quoting::reply(reply.text, columns);
    (!quoted.is_empty()).then(|| (format!("{speaker}: “{quoted}”"), reply.number))
}

fn progress(
    turn: &Turn<'_>,
    request: Option<Said<'_>>,
    report: Option<(String, usize)>,
    is_last: bool,
) -> Option<Entry> {
    let request = request.filter(|prompt| !prose::is_assent(prompt.text));
    let request = request.map(|prompt| (exchanges::user_said(turn), prompt.number));
    let (text, number) = match (request, report) {
        (Some((request, asked)), Some((report, number))) => {
            (format!("{request} {} {report}", cite(asked)), number)
        }
        (request, report) => request.or(report)?,
    };
    let weight = if is_last { Weight::Essential } else { Weight::High };
    Some(Entry::new(Section::Progress, text, number, weight))
}

/// What the user calls a decision, and what the agent labels as one in a closing reply.
fn stated_decisions(turn: &Turn<'_>) -> Vec<Entry> {
    let entry = |speaker: &str, said: Said<'_>, decision: &str| {
        let text = format!("{speaker}: “{}”", text::excerpt(decision, REQUEST));
        Entry::new(Section::Decisions, text, said.number, Weight::High)
    };
    let mut found = Vec::new();
    if let Some(prompt) = turn.prompt.filter(|prompt| Plan::pasted_in(prompt.text).is_none()) {
        let stated = Summary::decisions(&prose::request(&turn.own_words));
        found.extend(stated.iter().map(|decision| entry("User", prompt, decision)));
    }
    if let Some(reply) = turn.closing {
        // The agent's "let's go with" is only a proposal.
        let is_labelled = |it: &&String| it.find([':', '：']).is_some_and(|end| end <= 14);
        let stated = Summary::decisions(&quoting::masked(reply.text));
        found.extend(stated.iter().filter(is_labelled).map(|it| entry("Agent", reply, it)));
    }
    found
}

/// Gives each decision what the user said next, as that may take it back. Of the entries from one
/// message, such as a plan and its steps, the first has it.
pub fn add_sequels(found: &mut [Entry], turns: &[Turn<'_>]) {
    let says_something = |turn: &&Turn<'_>| {
        let is_routine = turn.is_chore() && turn.is_vague();
        !is_routine && !prose::is_bare(&turn.own_words)
    };
    let said = turns.iter().filter(says_something).filter_map(|it| Some((it.prompt?.number, it)));
    let said: Vec<_> = said.collect();
    let mut seen = HashSet::new();
    for entry in found.iter_mut().filter(|entry| entry.section == Section::Decisions) {
        let is_first = seen.insert((entry.number, entry.weight as usize));
        seen.insert((entry.number, Weight::High as usize));
        let next = said.iter().find(|(number, _)| is_first && *number > entry.number);
        entry.sequel =
            next.map(|(number, turn)| format!("{} {}", turn.request_within(SEQUEL), cite(*number)));
    }
}
