//! Pairs tool calls with their results, and passes over the copies that compaction makes of both.

use std::collections::HashMap;

use serde_json::Value;

use super::outcome;
use crate::session::text::strings_in;
use crate::session::{CallStatus, Depth, Time, ToolCall, ToolKind, Transcript};
use crate::store::tools::{self, diff};

#[derive(Default)]
pub struct Calls {
    pub list: Vec<ToolCall>,
    /// By call id: the place in the list, and whether a result has been read.
    known: HashMap<String, (usize, bool)>,
}

fn kind(name: &str) -> ToolKind {
    match name {
        "read_file" | "web_extract" | "skill_view" => ToolKind::Read,
        "write_file" | "patch" => ToolKind::Edit,
        "terminal" => ToolKind::Shell,
        "execute_code" => ToolKind::Program,
        "search_files" | "web_search" | "session_search" | "x_search" => ToolKind::Search,
        "delegate_task" => ToolKind::Delegate,
        "todo" | "todo_list" => ToolKind::Todos,
        "clarify" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

impl Calls {
    /// `may_repeat` says whether a compaction lies between a position and this one.
    pub fn add(
        &mut self,
        mut stored: Value,
        (position, time): (usize, Option<Time>),
        depth: Depth,
        may_repeat: impl Fn(usize) -> bool,
    ) {
        let id = stored["id"].as_str().unwrap_or_default().to_owned();
        let mut function = stored.get_mut("function").map(Value::take).unwrap_or(stored);
        let arguments = match function.get_mut("arguments").map(Value::take).unwrap_or_default() {
            Value::String(text) => tools::parse_arguments(&text),
            other => other,
        };
        let name = function["name"].as_str().unwrap_or_default();
        let call = ToolCall { position, ..tools::start(name, kind(name), arguments, time, depth) };
        // Some providers number their calls anew in each turn.
        let is_copy = self.known.get(&id).is_some_and(|&(at, _)| {
            let first = &self.list[at];
            (&first.name, &first.command, &first.paths) == (&call.name, &call.command, &call.paths)
                && may_repeat(first.position)
        });
        if !is_copy {
            self.known.insert(id, (self.list.len(), false));
            self.list.push(call);
        }
    }

    /// Gives a call its result, and returns what the user typed in reply to it.
    pub fn end(&mut self, id: &str, result: &str, position: usize, depth: Depth) -> Option<String> {
        let result = outcome::without_warning(result);
        let status = outcome::status(result);
        if !self.known.contains_key(id) {
            if depth == Depth::Everything {
                let output = outcome::printed(result, &outcome::fields(result));
                self.list.push(ToolCall { position, status, output, ..ToolCall::default() });
            }
            return None;
        }
        let (at, has_result) = self.known.get_mut(id)?;
        let call = &mut self.list[*at];
        let has_reply = call.kind == ToolKind::Question || status == CallStatus::Refused;
        let is_needed = has_reply || tools::needs_output(call, depth);
        let fields = if is_needed { outcome::fields(result) } else { Value::Null };
        let answers =
            if call.kind == ToolKind::Question { outcome::answers(&fields) } else { vec![] };
        let answered = if std::mem::replace(has_result, true) {
            // Compaction shortens a copy to a note in brackets.
            if depth == Depth::Everything && !result.starts_with('[') {
                let output = outcome::printed(result, &fields);
                if !call.output.contains(&output) {
                    call.output.extend(["\n", &output]);
                }
            }
            tools::answered(&mut ToolCall::default(), answers)
        } else {
            let recorded = fields["diff"].as_str().filter(|it| it.contains("@@"));
            if let (ToolKind::Edit, Some(recorded), [path]) = (call.kind, recorded, &call.paths[..])
            {
                call.diff = Some(diff::of_hunks(path, path, recorded));
            }
            tools::finish(call, status, depth, || outcome::printed(result, &fields));
            tools::answered(call, answers)
        };
        answered.or_else(|| outcome::refusal(&fields).filter(|_| has_reply).map(Into::into))
    }
}

/// The call that started a sub-agent, whose first message is the goal that the call gave it.
pub fn starter(calls: &[ToolCall], sub_agent: &Transcript) -> Option<usize> {
    let first = sub_agent.messages.first()?;
    let gave_goal = |&at: &usize| {
        calls[at].kind == ToolKind::Delegate
            && strings_in(&calls[at].arguments).iter().any(|text| text.trim() == first.text.trim())
    };
    let distance = |&at: &usize| calls[at].time.zip(first.time).map(|(a, b)| a.0.abs_diff(b.0));
    (0..calls.len()).filter(gave_goal).min_by_key(distance)
}
