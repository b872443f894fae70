//! Reads a tool call, which Gemini CLI records together with its result.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::steps::Call;
use crate::session::text::{one_or_many, strings_in};
use crate::session::{CallStatus, Depth, Time, ToolCall, ToolKind};
use crate::store::tools::{self, diff};

const REFUSALS: [&str; 3] = ["User denied", "User cancelled operation", "User did not allow"];

fn kind(name: &str) -> ToolKind {
    match name {
        "read_file" | "read_many_files" | "web_fetch" | "read_mcp_resource" => ToolKind::Read,
        "write_file" | "replace" => ToolKind::Edit,
        "run_shell_command" => ToolKind::Shell,
        "glob" | "grep_search" | "search_file_content" | "list_directory" | "google_web_search" => {
            ToolKind::Search
        }
        "invoke_agent"
        | "delegate_to_agent"
        | "codebase_investigator"
        | "generalist"
        | "cli_help" => ToolKind::Delegate,
        "write_todos" => ToolKind::Todos,
        "exit_plan_mode" => ToolKind::Plan,
        "ask_user" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

/// The call, and what the user typed in reply to it.
pub fn read(stored: &Call<'_>, time: Option<Time>, depth: Depth) -> (ToolCall, Option<String>) {
    let name = stored.name.as_deref().unwrap_or_default();
    let kind = if stored.agent_id.is_string() { ToolKind::Delegate } else { kind(name) };
    let arguments = match parse(stored.args) {
        Value::String(text) => tools::parse_arguments(&text),
        arguments => arguments,
    };
    let questions = arguments["questions"].clone();
    let time = stored.timestamp.as_str().and_then(Time::parse_rfc3339).or(time);
    let mut call = tools::start(name, kind, arguments, time, depth);
    let mut status = match stored.status.as_str() {
        Some("error" | "cancelled") => CallStatus::Failed,
        Some("success") => CallStatus::Succeeded,
        _ if stored.result.is_some() => CallStatus::Succeeded,
        _ => return (call, None),
    };
    let tells_more = matches!(kind, ToolKind::Shell | ToolKind::Plan | ToolKind::Question);
    let is_needed = depth == Depth::Everything || tells_more || status == CallStatus::Failed;
    let result = output(stored.result.filter(|_| is_needed));
    let (mut printed, mut reply) = (without_warning(&result), None);
    let first = printed.lines().next().unwrap_or_default();
    match kind {
        _ if stored.status == "cancelled" && REFUSALS.iter().any(|it| first.contains(it)) => {
            status = CallStatus::Refused;
        }
        _ if status == CallStatus::Failed => {}
        ToolKind::Shell => (status, printed) = tools::command_result(printed),
        ToolKind::Plan
            if first.starts_with("Plan rejected") || first.starts_with("User cancel") =>
        {
            status = CallStatus::Refused;
            let words = printed.strip_prefix("Plan rejected. User feedback: ");
            let end = "\n\nThe plan is stored at: ";
            reply = words.map(|all| all.rsplit_once(end).map_or(all, |(words, _)| words).into());
        }
        ToolKind::Question => reply = tools::answered(&mut call, answers(&questions, printed)),
        ToolKind::Edit if depth == Depth::Everything => {
            call.diff = recorded_diff(&call, stored.result_display).or(call.diff);
        }
        _ => {}
    }
    tools::finish(&mut call, status, depth, || printed.into());
    (call, reply)
}

/// A command that the user ran with `!`, from the note that tells the model of it.
pub fn user_shell(note: &str, time: Option<Time>, depth: Depth) -> Option<ToolCall> {
    let note = note.strip_prefix(super::said::USER_SHELL)?;
    let (command, result) =
        note.split_once("\n```\n\nThis produced the following result:\n```\n")?;
    let mut call =
        tools::start("user_shell", ToolKind::Shell, json!({"command": command}), time, depth);
    let faults = ["Command exited with code", "Command terminated by", "Command was cancelled"];
    let status = CallStatus::of(!faults.iter().any(|start| result.starts_with(start)));
    tools::finish(&mut call, status, depth, || result.trim_end_matches("\n```").into());
    Some(call)
}

fn parse(json: Option<&RawValue>) -> Value {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

fn output(result: Option<&RawValue>) -> String {
    let result = parse(result);
    let texts = one_or_many(&result).iter().flat_map(|part| match part {
        Value::String(text) => vec![text.as_str()],
        _ => [&part["text"], &part["functionResponse"]["response"]].map(strings_in).concat(),
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Without the tags that tell the model not to trust it.
fn without_warning(output: &str) -> &str {
    let opened = output.strip_prefix("<untrusted_context").and_then(|rest| rest.split_once(">\n"));
    opened.and_then(|(_, rest)| rest.strip_suffix("\n</untrusted_context>")).unwrap_or(output)
}

/// The answers are keyed by their question's position.
fn answers(questions: &Value, output: &str) -> Vec<(String, String)> {
    let reply = tools::parse_arguments(output);
    let answer = |(at, asked): (usize, &Value)| {
        let answer = reply["answers"][at.to_string()].as_str()?;
        Some((asked["question"].as_str().unwrap_or_default().into(), answer.into()))
    };
    questions.as_array().into_iter().flatten().enumerate().filter_map(answer).collect()
}

fn recorded_diff(call: &ToolCall, display: Option<&RawValue>) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Shown {
        file_diff: String,
    }
    let (Shown { file_diff }, path) =
        (serde_json::from_str(display?.get()).ok()?, call.paths.first()?);
    file_diff.contains("@@").then(|| diff::of_hunks(path, path, &file_diff))
}
