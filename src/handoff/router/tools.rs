//! Entries from tool calls: files written, commits, test runs and to-do lists.

use std::collections::BTreeMap;

use serde_json::Value;

use super::paths::Paths;
use super::todos::Todos;
use super::{Entry, Section, shell};
use crate::handoff::{Export, secrets};
use crate::session::{Role, ToolCall, text};

/// The words of a writing tool's name, and the arguments that only such a tool has.
const WRITING_NAMES: [&str; 7] = ["write", "edit", "patch", "replace", "create", "save", "append"];
const WRITING_ARGUMENTS: [&str; 6] =
    ["content", "contents", "file_text", "new_string", "newString", "edits"];
const FAILURES: [&str; 7] = [
    "error",
    "<tool_use_error>",
    "failed",
    "apply_patch verification failed",
    "patch rejected",
    "the user doesn't want",
    "the user rejected",
];

pub fn entries(export: &Export<'_>, paths: &mut Paths<'_>) -> Vec<Entry> {
    let mut found = Vec::new();
    let mut todos = Todos::default();
    // Only the last word on each file and each test command counts.
    let (mut files, mut tests) = (BTreeMap::new(), BTreeMap::new());
    for call in &export.transcript.tool_calls {
        let Some(number) = reporting_message(export, call) else { continue };
        todos.read(call, number);
        // A program's source is no shell command: its `>` compares.
        let command = call.command.as_deref().filter(|_| call.arguments["code"].is_null());
        let command = command.unwrap_or_default();
        let effects = shell::effects(command);
        if !effects.commits
            && effects.tests.is_none()
            && effects.written.is_empty()
            && !writes(call)
        {
            continue;
        }
        let (output, has_failed) = outcome(&call.output);
        if !has_failed {
            let written = call.paths.iter().map(String::as_str).chain(patched(command));
            let written = written.filter(|_| writes(call));
            for path in written.chain(effects.written.iter().map(String::as_str)) {
                let folder =
                    call.arguments["workdir"].as_str().filter(|_| !path.starts_with(['/', '~']));
                let path = folder.map_or_else(|| path.into(), |folder| format!("{folder}/{path}"));
                files.insert(paths.resolve(&path).ok_or(path), number);
            }
        }
        if effects.commits {
            let made = output.lines().filter_map(commit);
            found.extend(made.map(|text| Entry::new(Section::Checkpoints, text, number, 8)));
        }
        if let Some((command, verdict)) = effects.tests.zip(verdict(&output)) {
            let text = format!("`{}`: {}", brief(&command), brief(verdict));
            tests.insert(command, Entry::new(Section::Checkpoints, text, number, 7));
        }
    }
    for (path, number) in files {
        let text = match path {
            Ok(path) => {
                paths.note_written(&path);
                paths.describe(&path)
            }
            Err(path) => format!("`{}` (unchecked: the session's folder is unknown)", brief(&path)),
        };
        found.push(Entry::new(Section::Deliverables, secrets::mask(&text).0, number, 7));
    }
    found.into_iter().chain(tests.into_values()).chain(todos.entries()).collect()
}

/// A call is not in the transcript, so it is cited by the reply after it, or else the message before.
fn reporting_message(export: &Export<'_>, call: &ToolCall) -> Option<usize> {
    let messages = &export.messages;
    let next = messages.partition_point(|numbered| numbered.number <= call.position);
    let before = export.transcript.messages.get(call.position.saturating_sub(1))?;
    if export.shaping.active_only && !before.active {
        return None;
    }
    let reply = messages.get(next).filter(|numbered| numbered.message.role == Role::Assistant);
    reply.or_else(|| messages.get(next.saturating_sub(1))).map(|numbered| numbered.number)
}

fn writes(call: &ToolCall) -> bool {
    let name = call.name.to_lowercase();
    match call.command.as_deref() {
        Some("view") => false,
        Some(command) if command.contains("*** Begin Patch") => true,
        _ => {
            WRITING_NAMES.iter().any(|word| name.contains(word))
                || WRITING_ARGUMENTS.iter().any(|argument| !call.arguments[argument].is_null())
        }
    }
}

/// The files of a patch that was given to a shell.
fn patched(command: &str) -> impl Iterator<Item = &str> {
    let marks = ["*** Add File: ", "*** Update File: ", "*** Move to: "];
    command.lines().filter_map(move |line| marks.iter().find_map(|mark| line.strip_prefix(mark)))
}

/// What a call printed, and whether it says that it failed.
fn outcome(output: &str) -> (String, bool) {
    if let Ok(reply @ Value::Object(_)) = serde_json::from_str(output) {
        let codes = [&reply["exit_code"], &reply["metadata"]["exit_code"]];
        let has_failed = reply["success"] == false
            || reply["error"].as_str().is_some_and(|error| !error.is_empty())
            || codes.iter().any(|code| code.as_i64().is_some_and(|code| code != 0));
        return (text::strings_in(&reply).join("\n"), has_failed);
    }
    let opening = output[..output.floor_char_boundary(200)].trim_start().to_lowercase();
    let has_failed = FAILURES.iter().any(|sign| opening.starts_with(sign))
        || ["exited with code ", "exit code: ", "exit code "].iter().any(|label| {
            opening
                .split(label)
                .nth(1)
                .is_some_and(|code| code.starts_with(|c| ('1'..='9').contains(&c)))
        });
    (output.into(), has_failed)
}

/// From Git's "[main 4be91c2] Subject".
fn commit(line: &str) -> Option<String> {
    let (place, subject) =
        line.trim_start_matches("Output: ").strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = place.rsplit_once(' ')?;
    let is_hash = hash.len() >= 7 && hash.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| format!("Commit {hash}: {}", brief(subject)))
}

/// The line in which a test run sums up. Of several, the last that reports a failure wins.
fn verdict(output: &str) -> Option<&str> {
    let lines = output.lines().rev().take(400).map(|line| line.trim_matches(['=', ' ', '\t']));
    let summaries = lines.filter_map(|line| {
        let lower = line.to_lowercase();
        let words: Vec<_> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let count = |names: &[&str]| -> Option<u32> {
            let at = words.iter().rposition(|word| names.contains(word))?;
            let beside = if lower.contains(&format!("{}: ", words[at])) {
                at + 1
            } else {
                at.checked_sub(1)?
            };
            let number = |at: usize| words.get(at)?.parse().ok();
            number(beside).or_else(|| number(beside.checked_sub(1)?))
        };
        let (passed, failed) =
            (count(&["passed", "passing"]), count(&["failed", "failing", "failures"]));
        let is_bare = ["OK", "PASS", "FAIL"].contains(&line)
            || ["ok  ", "FAIL\t", "FAILED (", "BUILD "].iter().any(|start| line.starts_with(start));
        let has_failed = failed.is_some_and(|n| n > 0) || (is_bare && line.contains("FAIL"));
        (is_bare || passed.or(failed).is_some()).then_some(((has_failed, passed), line))
    });
    summaries.min_by_key(|&(rank, _)| std::cmp::Reverse(rank)).map(|(_, line)| line)
}

fn brief(said: &str) -> String {
    text::excerpt(&secrets::mask(said).0, 100)
}
