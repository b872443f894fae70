//! Reads a tool call, whose state has much the same form in both layouts.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::string;
use crate::session::text::strings_in;
use crate::session::{CallStatus, Depth, SessionId, Time, ToolCall, ToolKind};
use crate::store::tools::{self, diff};

const REFUSALS: [&str; 3] = ["The user rejected", "The user declined", "The user dismissed"];
const FEEDBACK: &str =
    "The user rejected permission to use this specific tool call with the following feedback: ";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State<'a> {
    pub status: Value,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    /// Layout 1 has its output here, and layout 2 in `content`.
    #[serde(borrow)]
    pub output: Option<&'a RawValue>,
    #[serde(borrow)]
    pub content: Option<Vec<Output<'a>>>,
    /// A string in layout 1, and an object in layout 2.
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    pub attachments: Option<&'a RawValue>,
    pub time: Value,
}

#[derive(Deserialize)]
pub struct Output<'a> {
    #[serde(default, rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata<'a> {
    exit: Value,
    status: Value,
    answers: Value,
    #[serde(rename = "sessionId", alias = "sessionID")]
    session: Value,
    #[serde(borrow)]
    diff: Option<&'a RawValue>,
    #[serde(borrow)]
    files: Option<&'a RawValue>,
}

pub struct Call {
    pub call: ToolCall,
    /// What the user typed in reply to it.
    pub reply: Option<String>,
    pub sub_agent: Option<SessionId>,
}

fn kind(name: &str) -> ToolKind {
    match name {
        "read" | "webfetch" => ToolKind::Read,
        "edit" | "multiedit" | "write" | "patch" | "apply_patch" => ToolKind::Edit,
        "bash" | "shell" => ToolKind::Shell,
        "execute" => ToolKind::Program,
        "glob" | "grep" | "list" | "websearch" | "codesearch" => ToolKind::Search,
        "task" | "subagent" => ToolKind::Delegate,
        "todowrite" => ToolKind::Todos,
        "plan_exit" => ToolKind::Plan,
        "question" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

pub fn time(millis: &Value) -> Option<Time> {
    Time::from_seconds(millis.as_f64()? / 1e3)
}

pub fn read(name: &str, state: &State<'_>, begun: Option<Time>, depth: Depth) -> Call {
    let arguments = match parse(state.input) {
        Value::String(text) => tools::parse_arguments(&text),
        arguments => arguments,
    };
    let questions = arguments["questions"].clone();
    let begun = time(&state.time["start"]).or(begun);
    let mut call = tools::start(name, kind(name), arguments, begun, depth);
    let is_telling =
        depth == Depth::Everything || matches!(call.kind, ToolKind::Shell | ToolKind::Question);
    let metadata: Metadata<'_> = parse(state.metadata.filter(|_| is_telling));
    let failure: Value = parse(state.error);
    let error =
        state.error.and_then(string).or_else(|| failure["message"].as_str().map(Into::into));
    let error = error.unwrap_or_default();
    // Layout 2 gives the user's words as the whole message, under the type of a rule's denial.
    let is_feedback = failure["type"] == "permission.rejected"
        && !error.starts_with("Permission denied")
        && !REFUSALS.iter().any(|start| error.starts_with(start));
    let words = error.trim_start_matches("Error: ");
    let feedback = words.strip_prefix(FEEDBACK).or(is_feedback.then_some(&error));
    let status = match state.status.as_str() {
        _ if is_feedback || REFUSALS.iter().any(|it| words.starts_with(it)) => CallStatus::Refused,
        _ if state.error.is_some() => CallStatus::Failed,
        Some("error") => CallStatus::Failed,
        Some("pending" | "streaming" | "running") => CallStatus::NoResult,
        _ if metadata.status == "running" && call.kind == ToolKind::Shell => CallStatus::NoResult,
        _ => CallStatus::of(has_ended_well(state, &metadata)),
    };
    if depth == Depth::Everything && call.kind == ToolKind::Edit {
        call.diff = recorded_diff(&call.paths, &metadata).or(call.diff);
    }
    tools::finish(&mut call, status, depth, || {
        let content = state.content.iter().flatten().filter_map(|output| output.text);
        let texts = state.output.into_iter().chain(content).filter_map(string);
        let texts = texts.chain(Some(error.clone()).filter(|error| !error.is_empty()));
        Vec::from_iter(texts).join("\n")
    });
    let asked = questions.as_array().into_iter().flatten();
    let answers =
        asked.zip(metadata.answers.as_array().into_iter().flatten()).map(|(asked, answer)| {
            (asked["question"].as_str().unwrap_or_default().into(), strings_in(answer).join("\n"))
        });
    let reply = tools::answered(&mut call, answers.collect());
    let reply = reply.or(feedback.filter(|words| !words.trim().is_empty()).map(Into::into));
    Call { call, reply, sub_agent: metadata.session.as_str().map(Into::into) }
}

/// A command that fails is still a call that is completed. One that was stopped has no exit code.
fn has_ended_well(state: &State<'_>, metadata: &Metadata<'_>) -> bool {
    match metadata.exit.as_i64() {
        Some(code) => code == 0,
        None => {
            let has_note = |it: &RawValue| it.get().ends_with("_metadata>\"");
            !state.output.is_some_and(has_note)
                && !["timeout", "killed"].iter().any(|it| metadata.status == *it)
        }
    }
}

fn parse<'a, T: Deserialize<'a> + Default>(json: Option<&'a RawValue>) -> T {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

fn recorded_diff(paths: &[String], metadata: &Metadata<'_>) -> Option<String> {
    let of_file = |file: &Value| {
        let first = |names: [&str; 2]| names.into_iter().find_map(|name| file[name].as_str());
        let (path, hunks) = (first(["filePath", "file"])?, first(["patch", "diff"])?);
        let old = if first(["type", "status"])?.starts_with("add") { "/dev/null" } else { path };
        let is_gone = first(["type", "status"])?.starts_with("delete");
        let new = if is_gone { "/dev/null" } else { file["movePath"].as_str().unwrap_or(path) };
        hunks.contains("@@").then(|| diff::of_hunks(old, new, hunks))
    };
    let files: Vec<Value> = parse(metadata.files);
    match (paths, metadata.diff.and_then(string)) {
        _ if !files.is_empty() => files.iter().map(of_file).collect(),
        ([path], Some(hunks)) if hunks.contains("@@") => Some(diff::of_hunks(path, path, &hunks)),
        _ => None,
    }
}
