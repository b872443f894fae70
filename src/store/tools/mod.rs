//! Makes typed tool calls. A store names each tool's kind and says how the call ended; what the
//! agents' tools have in common is read here.

pub mod diff;
mod git;
mod plans;
mod reports;
mod shell;
mod test_runs;
mod todos;

use serde_json::Value;

pub use self::reports::command_result;
use crate::session::text::strings_in;
use crate::session::{CallStatus, Depth, Fact, Time, ToolCall, ToolKind, Transcript};

const COMMANDS: [&str; 3] = ["command", "cmd", "code"];
const PATHS: [&str; 8] = [
    "path",
    "paths",
    "file",
    "file_path",
    "filePath",
    "filename",
    "notebook_path",
    "absolute_path",
];
const PATCHES: [&str; 3] = ["patch", "patchText", "input"];
const FOLDERS: [&str; 3] = ["workdir", "dir_path", "directory"];

/// Arguments that were stored as text: the JSON in it, or else the text itself.
pub fn parse_arguments(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// A call that has no result yet, and no place among the messages. Until [`finish`] it holds the
/// files that it would change as facts, so every call that has a result must be finished, and
/// [`close`] must see those that may have none.
pub fn start(
    name: &str,
    kind: ToolKind,
    arguments: Value,
    time: Option<Time>,
    depth: Depth,
) -> ToolCall {
    let under = |names: &[&str]| -> Vec<&str> {
        names.iter().flat_map(|name| strings_in(&arguments[name])).collect()
    };
    let command = match &under(&COMMANDS)[..] {
        [] => None,
        [_shell, "-c" | "-lc", script] => Some((*script).to_owned()),
        words => Some(words.join(" ")).filter(|command| !command.is_empty()),
    };
    let given = under(&PATCHES).into_iter().chain(arguments.as_str());
    let in_shell = command.as_deref().filter(|_| kind == ToolKind::Shell);
    let patch =
        given.chain(in_shell.filter(|it| shell::applies_patch(it))).find(|it| diff::is_patch(it));
    let mut paths: Vec<String> = under(&PATHS).into_iter().map(Into::into).collect();
    paths.extend(patch.into_iter().flat_map(diff::patched_files).map(Into::into));

    let mut changed =
        if kind == ToolKind::Edit || patch.is_some() { paths.clone() } else { Vec::new() };
    changed.extend(in_shell.into_iter().flat_map(shell::written_files));
    let folder = under(&FOLDERS).first().copied().unwrap_or_default();
    let facts = changed.iter().map(|path| Fact::Changed(shell::within(folder, path))).collect();

    let mut call = ToolCall { name: name.into(), kind, time, facts, ..ToolCall::default() };
    if depth == Depth::Everything {
        call.diff = match (patch, kind) {
            (Some(patch), _) => Some(diff::of_patch(patch)),
            (None, ToolKind::Edit) => diff::of_arguments(paths.first(), &arguments),
            (None, _) => None,
        };
        call.arguments = arguments;
    } else if kind == ToolKind::Plan {
        call.facts.extend(plans::heading_alone(&arguments));
    }
    ToolCall { command, paths, ..call }
}

/// Whether [`finish`] would learn something from this call's output.
pub fn needs_output(call: &ToolCall, depth: Depth) -> bool {
    depth == Depth::Everything
        || (call.kind == ToolKind::Shell && call.command.as_deref().is_some_and(git::may_commit))
}

/// Gives a call its result. `output` is only asked for if something is to be learnt from it.
pub fn finish(
    call: &mut ToolCall,
    status: CallStatus,
    depth: Depth,
    output: impl FnOnce() -> String,
) {
    set_status(call, status, depth);
    if needs_output(call, depth) {
        take_output(call, depth, output());
    }
}

fn set_status(call: &mut ToolCall, status: CallStatus, depth: Depth) {
    call.status = status;
    if status != CallStatus::Succeeded {
        call.facts.retain(|fact| !matches!(fact, Fact::Changed(_)));
    }
    for fact in call.facts.iter_mut().filter(|_| depth == Depth::Said) {
        if let Fact::Plan { is_approved, .. } = fact {
            *is_approved = status == CallStatus::Succeeded;
        }
    }
}

fn take_output(call: &mut ToolCall, depth: Depth, output: String) {
    let status = call.status;
    let has_run = call.kind == ToolKind::Shell && status != CallStatus::Refused;
    let command = call.command.as_deref().filter(|_| has_run).unwrap_or_default();
    call.facts.extend(git::commits(command, status, &output).into_iter().map(Fact::Commit));
    if depth == Depth::Everything {
        call.facts.extend(test_runs::fact(command, &output));
        let folder = FOLDERS.iter().find_map(|name| call.arguments[name].as_str()).unwrap_or("");
        call.facts.extend(git::branch(command, folder, &output));
        if status == CallStatus::Succeeded {
            let mut removed = shell::removed_files(command);
            removed.extend(call.diff.iter().flat_map(|diff| diff::deleted_files(diff)));
            call.facts.extend(removed.iter().map(|it| Fact::Removed(shell::within(folder, it))));
        }
        call.output = output;
    }
}

/// The last step in reading a conversation's calls. One that has no result is not known to have
/// changed anything, and those that keep a to-do list learn how it stood.
pub fn close(calls: &mut [ToolCall]) {
    todos::follow(calls);
    plans::follow(calls);
    let unfinished = calls.iter_mut().filter(|call| call.status == CallStatus::NoResult);
    unfinished.for_each(|call| call.facts.retain(|fact| !matches!(fact, Fact::Changed(_))));
}

/// Makes a branch of what follows the first `standing` messages, and closes its calls.
pub fn rewind(transcript: &mut Transcript, standing: usize) {
    let before = transcript.branches.len();
    transcript.rewind(standing);
    transcript.branches[before..].iter_mut().for_each(|it| close(&mut it.transcript.tool_calls));
}

/// Notes the answers to a call's questions, and returns them as the text of the user's message.
/// Each question is quoted, as those words are the agent's.
pub fn answered(call: &mut ToolCall, answers: Vec<(String, String)>) -> Option<String> {
    let mut exchanges = Vec::new();
    for (question, answer) in answers.into_iter().filter(|(_, it)| !it.trim().is_empty()) {
        let quoted: String = question.lines().map(|line| format!("> {line}\n")).collect();
        exchanges.push(format!("{quoted}\n{answer}").trim_start_matches('\n').to_owned());
        call.facts.push(Fact::Answer { question, answer });
    }
    (!exchanges.is_empty()).then(|| exchanges.join("\n\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn facts(kind: ToolKind, arguments: Value, status: CallStatus) -> Vec<Fact> {
        let mut calls = [start("tool", kind, arguments, None, Depth::Said)];
        if status != CallStatus::NoResult {
            finish(&mut calls[0], status, Depth::Said, || panic!("no output is needed"));
        }
        close(&mut calls);
        calls[0].facts.clone()
    }

    #[test]
    fn only_an_edit_that_succeeded_changed_a_file() {
        let edit = || json!({"file_path": "a.rs", "new_string": "x"});
        let changed = [Fact::Changed("a.rs".into())];
        assert_eq!(facts(ToolKind::Edit, edit(), CallStatus::Succeeded), changed);
        assert_eq!(facts(ToolKind::Read, edit(), CallStatus::Succeeded), []);
        for status in [CallStatus::Failed, CallStatus::Refused, CallStatus::NoResult] {
            assert_eq!(facts(ToolKind::Edit, edit(), status), []);
        }
    }

    #[test]
    fn a_patch_counts_if_it_was_applied_and_not_if_it_was_only_mentioned() {
        let run = |script: String| {
            let arguments = json!({"command": ["bash", "-lc", script], "workdir": "/app"});
            facts(ToolKind::Shell, arguments, CallStatus::Succeeded)
        };
        let patch = "<<'EOF'\n*** Begin Patch\n*** Add File: b.rs\n+x\n*** End Patch\nEOF";
        assert_eq!(run(format!("apply_patch {patch}")), [Fact::Changed("/app/b.rs".into())]);
        assert_eq!(run(format!("wc {patch}")), []);
    }
}
