//! Entries from tool calls: commits, plans, to-do lists and pinned versions.

use super::documents::Plan;
use super::evidence::{Evidence, reporting_message};
use super::quoting::brief;
use super::turns::Turn;
use super::{Entry, Section, Weight, test_runs};
use crate::handoff::Export;
use crate::session::{CallStatus, Fact, GitCommit, TodoStatus, ToolCall, ToolKind, text};

/// In columns.
const ITEM: usize = 200;
const LIST: usize = 700;

pub fn entries(export: &Export<'_>, evidence: &[Evidence<'_>], turns: &[Turn<'_>]) -> Vec<Entry> {
    let mut found = commits(evidence);
    found.extend(test_runs::entries(evidence));
    found.extend(plans(evidence));
    found.extend(todos(export, turns));
    for call in turns.iter().flat_map(|turn| &turn.calls) {
        let Some(number) = reporting_message(export, call.position) else { continue };
        let entry = |pin| {
            let text = format!("Installed `{}`", brief(pin, ITEM));
            Entry::new(Section::Versions, text, number, Weight::Normal)
        };
        found.extend(pins(call).map(entry));
    }
    found
}

fn commits(evidence: &[Evidence<'_>]) -> Vec<Entry> {
    let (mut found, mut last_subject) = (Vec::new(), None);
    for Evidence { fact, number, call } in evidence {
        let Fact::Commit(GitCommit { hash, subject }) = fact else { continue };
        let amends = call.command.as_deref().is_some_and(|command| command.contains("--amend"));
        if last_subject.replace(subject) == Some(subject) && amends {
            found.pop();
        }
        let hash = hash.as_ref().map(|hash| format!(" {hash}")).unwrap_or_default();
        let text = format!("Commit{hash}: {}", brief(subject, ITEM));
        found.push(Entry::new(Section::Checkpoints, text, *number, Weight::High));
    }
    found
}

/// The last approved plan in full, and the earlier ones by their titles.
fn plans(evidence: &[Evidence<'_>]) -> Vec<Entry> {
    let approved = evidence.iter().rev().filter_map(|evidence| match evidence.fact {
        Fact::Plan { text, is_approved: true } => Some((Plan::new(text), evidence.number)),
        _ => None,
    });
    let mut found = Vec::new();
    for (later, (plan, number)) in approved.enumerate() {
        let quoted = if later == 0 { plan.purpose() } else { plan.title() };
        let text = format!("Approved plan: “{quoted}”");
        found.push(Entry::new(Section::Decisions, text, number, Weight::Essential));
        found.extend(if later == 0 { plan.details(number) } else { Vec::new() });
    }
    found
}

/// Agents forget to tick items off, so the list proves what is left only if no work followed it.
fn todos(export: &Export<'_>, turns: &[Turn<'_>]) -> Vec<Entry> {
    let calls = turns.iter().enumerate().flat_map(|(at, it)| it.calls.iter().map(move |c| (at, c)));
    let mut has_worked_since = false;
    let last = calls.rev().find_map(|(turn, call)| {
        let list = call.facts.iter().find_map(|fact| match fact {
            Fact::Todos(list) => Some((list, turn, call.position)),
            _ => None,
        });
        let only_looks = matches!(call.kind, ToolKind::Read | ToolKind::Search | ToolKind::Todos);
        has_worked_since |= !only_looks;
        list
    });
    let Some((list, turn, position)) = last else { return Vec::new() };
    let Some(number) = reporting_message(export, position) else { return Vec::new() };
    let is_current = turn + 1 == turns.len() && !has_worked_since;
    let (mut found, mut done, mut unticked) = (Vec::new(), Vec::new(), Vec::new());
    for todo in list {
        let wording = brief(&todo.text, ITEM);
        let entry = |section, label| {
            Entry::new(section, format!("{label}: {wording}"), number, Weight::Essential)
        };
        match todo.status {
            TodoStatus::Cancelled => {}
            TodoStatus::Done => done.push(wording),
            _ if !is_current => unticked.push(wording),
            TodoStatus::InProgress => found.push(entry(Section::Progress, "In progress").next()),
            TodoStatus::Pending => found.push(entry(Section::Open, "To do")),
            TodoStatus::Blocked => found.push(entry(Section::Open, "Blocked")),
        }
    }
    // A list that is all done says no more than the report after it.
    if found.is_empty()
        && unticked.is_empty()
        && turns[turn..].iter().any(|it| it.closing.is_some())
    {
        return found;
    }
    let stale = "Not ticked off the to-do list, though the session went on and may have done them";
    let lists = [(Section::Checkpoints, "Done", done), (Section::Progress, stale, unticked)];
    for (section, label, items) in lists.into_iter().filter(|(.., items)| !items.is_empty()) {
        let text = format!("{label}: {}", text::excerpt(&items.join("; "), LIST));
        found.push(Entry::new(section, text, number, Weight::Normal));
    }
    found
}

/// The `name==1.2` and `name@1.2` of a command that installed packages.
fn pins(call: &ToolCall) -> impl Iterator<Item = &str> {
    let has_run = call.kind == ToolKind::Shell && call.status == CallStatus::Succeeded;
    let line = call.command.as_deref().filter(|_| has_run).and_then(|it| it.lines().next());
    let steps = line.unwrap_or_default().split(['&', ';', '|']);
    let is_verb = |word: &&str| ["install", "i", "add", "get"].contains(word);
    let packages = steps.flat_map(move |it| it.split_whitespace().skip_while(move |w| !is_verb(w)));
    packages.map(|word| word.trim_matches(['"', '\''])).filter(|word| {
        let version = word.split_once("==").or_else(|| word.rsplit_once('@')).unwrap_or_default().1;
        let is_number = version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        is_number && !word.contains(':')
    })
}
