//! Qwen Code's tool calls and their results.

use serde_json::Value;

use crate::session::text::strings_in;
use crate::session::{CallStatus, ToolKind};
use crate::store::logs::{Item, Outcome};
use crate::store::tools;

/// What the first line of an error holds if the user or a rule forbade the call.
const REFUSALS: [&str; 3] =
    ["User did not allow", "was canceled by the user", "that permission was declined"];

fn kind(name: &str) -> ToolKind {
    match name {
        "read_file" | "read_many_files" | "web_fetch" | "read_mcp_resource" => ToolKind::Read,
        "write_file" | "edit" | "replace" | "notebook_edit" => ToolKind::Edit,
        "run_shell_command" | "monitor" => ToolKind::Shell,
        "glob" | "grep_search" | "search_file_content" | "list_directory" | "web_search" => {
            ToolKind::Search
        }
        "agent" | "task" => ToolKind::Delegate,
        "todo_write" | "task_create" | "task_update" => ToolKind::Todos,
        "exit_plan_mode" => ToolKind::Plan,
        "ask_user_question" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

/// The earliest calls have no id, and go by their tool's name.
fn id_of(part: &Value) -> Option<String> {
    part["id"].as_str().or(part["name"].as_str()).map(Into::into)
}

pub fn call(called: &Value) -> Option<Item> {
    let (name, arguments) = match (called["name"].as_str()?, &called["args"]) {
        // A tool that the model had to search for is called through this one.
        ("tool_call", outer) if outer["name"].is_string() => {
            (outer["name"].as_str()?, &outer["arguments"])
        }
        direct => direct,
    };
    let (id, kind, arguments) = (id_of(called)?, kind(name), arguments.clone());
    Some(Item::Call { id, name: name.into(), kind, arguments })
}

pub fn results(record: &Value, parts: &[Value]) -> Vec<Item> {
    let mut items = Vec::new();
    for result in parts.iter().map(|part| &part["functionResponse"]) {
        let Some(call) = id_of(result) else { continue };
        // One record may hold several results, and has details of only one.
        let is_its = |it: &&Value| parts.len() == 1 || it["callId"] == call;
        let details = record.get("toolCallResult").filter(is_its).unwrap_or(&Value::Null);
        if let Some(name) = details["resultDisplay"]["subagentName"].as_str() {
            let is_odd = |it: char| !it.is_ascii_alphanumeric() && it != '-';
            let agent = format!("agent-{name}-{call}").replace(is_odd, "_").into();
            items.push(Item::Delegated { call: call.clone(), agent });
        }
        items.push(Item::Outcome(outcome(call, result, details)));
    }
    items
}

fn outcome(call: String, result: &Value, details: &Value) -> Outcome {
    let (response, shown) = (&result["response"], &details["resultDisplay"]);
    let has_failed = !response["error"].is_null()
        || ["error", "cancelled"].iter().any(|status| details["status"] == *status);
    let text = strings_in(response).join("\n");
    let first = text.lines().next().unwrap_or_default();
    let (status, output) = match kind(result["name"].as_str().unwrap_or_default()) {
        _ if has_failed
            && !first.starts_with("Command: ")
            && REFUSALS.iter().any(|words| first.contains(words)) =>
        {
            (CallStatus::Refused, text.as_str())
        }
        ToolKind::Shell if has_failed => (CallStatus::Failed, tools::command_result(&text).1),
        _ if has_failed => (CallStatus::Failed, text.as_str()),
        ToolKind::Shell if first.starts_with("Background ") => {
            (CallStatus::NoResult, text.as_str())
        }
        ToolKind::Shell => tools::command_result(&text),
        ToolKind::Plan if !first.contains("approved.") || first.contains("not approved") => {
            (CallStatus::Refused, text.as_str())
        }
        ToolKind::Question if first.starts_with("User declined") => {
            (CallStatus::Refused, text.as_str())
        }
        _ => (CallStatus::Succeeded, text.as_str()),
    };
    let answer =
        |it: &Value| Some((it["question"].as_str()?.into(), it["answer"].as_str()?.into()));
    Outcome {
        call,
        status,
        output: output.into(),
        hunks: shown["fileDiff"].as_str().map(Into::into),
        answers: shown["answers"].as_array().into_iter().flatten().filter_map(answer).collect(),
    }
}
