//! What each of Copilot CLI's events says.

use std::path::PathBuf;

use serde_json::Value;

use crate::session::{CallStatus, Dropped, Role, SessionId, ToolKind};
use crate::store::attachments;
use crate::store::files::{self, Count, RecordTypes};
use crate::store::logs::{Item, Outcome, string};

/// Types in these families hold nothing that was said, and most releases add some.
const BOOKKEEPING: [&str; 10] = [
    "session",
    "model",
    "hook",
    "permission",
    "skill",
    "subagent",
    "mcp",
    "external_tool",
    "tool_search",
    "human_response",
];

pub const TYPES: RecordTypes = RecordTypes {
    of: |line| {
        let kind = RecordTypes::member_type(line)?;
        let family = kind.split_once('.').filter(|(family, _)| BOOKKEEPING.contains(family));
        Some(if family.is_some() { "bookkeeping".into() } else { kind })
    },
    said: "user.message assistant.message",
    others: "bookkeeping abort system.message system.notification assistant.turn_start \
        assistant.turn_end assistant.reasoning assistant.fusion_phase_completed \
        assistant.fusion_phase_failed tool.user_requested tool.execution_start \
        tool.execution_complete",
};

/// How the note begins that a fork has of its original.
pub const FORKED_FROM: &str = "Forked from ";

pub fn read(mut event: Value) -> Vec<Item> {
    let (kind, mut data) = (string(&mut event["type"]), event["data"].take());
    if !data.is_object() {
        return Vec::from_iter(TYPES.is_said(&kind).then_some(Item::Dropped(Dropped::Unreadable)));
    }
    // Earlier releases know a sub-agent only by the call that started it.
    let agent = event["agentId"].as_str().or(data["parentToolCallId"].as_str());
    let agent = agent.map(SessionId::from);
    if kind == "subagent.started" {
        let call = string(&mut data["toolCallId"]);
        return vec![Item::Delegated { agent: agent.unwrap_or(call.as_str().into()), call }];
    }
    let mut items = Vec::new();
    match &*kind {
        "session.start" | "session.resume" => {
            let id = data["sessionId"].as_str().map(SessionId::from);
            items.extend(id.filter(SessionId::is_file_safe).map(Item::Id));
            items.extend(
                context(&data["context"], Item::Folder).chain(model(&data["selectedModel"])),
            );
        }
        "session.context_changed" => items.extend(context(&data, Item::Moved)),
        "session.model_change" => items.extend(model(&data["newModel"])),
        "session.usage_record" => items.push(usage(&data["usage"])),
        "session.info" if data["infoType"] == "fork" => items.extend(original(&data["message"])),
        "session.compaction_complete" if data["success"] == true => {
            let summary = string(&mut data["summaryContent"]);
            items.push(Item::Compaction { summary, first_kept: None });
        }
        "session.context_cleared" => {
            items.push(Item::Compaction { summary: String::new(), first_kept: None });
        }
        "system.message" | "system.notification" => items.push(Item::Dropped(Dropped::Injected)),
        "user.message" | "assistant.message" if !data["content"].is_string() => {
            items.push(Item::Dropped(Dropped::Unreadable));
        }
        "user.message" if agent.is_none() && !is_typed(&data) => {
            items.push(Item::Dropped(Dropped::Injected));
        }
        "user.message" => prompt(data, &mut items),
        "assistant.message" => reply(data, &mut items),
        // A command that the user ran with `!`.
        "tool.user_requested" => items.push(call(&mut data, "toolName")),
        "tool.execution_complete" => outcome(data, &mut items),
        // Escape at the question ends the turn, and the call gets no result.
        "permission.completed" if data["result"]["kind"] == "cancelled" => {
            let (call, status) = (string(&mut data["toolCallId"]), CallStatus::Refused);
            items.push(Item::Outcome(Outcome { call, status, ..Outcome::default() }));
        }
        _ => {}
    }
    match agent {
        Some(agent) if !items.is_empty() => {
            [Item::Within(agent)].into_iter().chain(items).collect()
        }
        _ => items,
    }
}

fn context(context: &Value, as_item: fn(PathBuf) -> Item) -> impl Iterator<Item = Item> {
    let folder = context["cwd"].as_str().map(|cwd| as_item(cwd.into()));
    folder.into_iter().chain(context["branch"].as_str().map(|it| Item::GitBranch(it.into())))
}

fn model(name: &Value) -> Option<Item> {
    name.as_str().filter(|name| !name.is_empty()).map(|name| Item::Model(name.into()))
}

/// The input includes what came from the cache. Its `cost` counts requests, and not dollars.
fn usage(usage: &Value) -> Item {
    let [input, output, cached] = ["inputTokens", "outputTokens", "cacheReadTokens"]
        .map(|name| Count::from(usage[name].clone()).0);
    Item::Usage { fresh: input.saturating_sub(cached).saturating_add(output), cached, cost: None }
}

/// The note is prose: `Forked from "NAME" (ID) as "NAME" (ID).`
fn original(note: &Value) -> Option<Item> {
    let mut words = note.as_str()?.strip_prefix(FORKED_FROM)?.split([' ', '(', ')', '.']);
    words.find(|word| files::is_uuid(word)).map(|id| Item::Parent(id.into()))
}

/// Skills, other agents and the autopilot also speak as the user.
fn is_typed(message: &Value) -> bool {
    let source = message["source"].as_str().unwrap_or("user");
    let is_own = ["skill", "agent", "autopilot", "system"].iter().any(|it| source.starts_with(it));
    !is_own && message["isAutopilotContinuation"] != true
}

fn prompt(mut message: Value, items: &mut Vec<Item>) {
    let attached = message["attachments"].as_array().map_or(0, Vec::len);
    items.extend((0..attached).map(|_| Item::Dropped(Dropped::Attachment)));
    let text = string(&mut message["content"]);
    let is_bare = attached > 0 && text.trim().is_empty();
    items
        .push(Item::Said(Role::User, if is_bare { attachments::PLACEHOLDER.into() } else { text }));
}

fn reply(mut message: Value, items: &mut Vec<Item>) {
    items.extend(model(&message["model"]));
    let has_reasoned =
        message["reasoningText"].is_string() || message["reasoningOpaque"].is_string();
    items.extend(has_reasoned.then_some(Item::Reasoning));
    let text = string(&mut message["content"]);
    let requests = message["toolRequests"].as_array_mut().into_iter().flatten();
    let calls: Vec<_> = requests.filter(|it| it.is_object()).map(|it| call(it, "name")).collect();
    if calls.is_empty() || !text.trim().is_empty() {
        items.push(Item::Said(Role::Assistant, text));
    }
    items.extend(calls);
}

fn call(request: &mut Value, name_member: &str) -> Item {
    let (name, mut arguments) = (string(&mut request[name_member]), request["arguments"].take());
    let kind = match &*name {
        "view" | "web_fetch" | "show_file" => ToolKind::Read,
        "str_replace_editor" if arguments["command"] == "view" => ToolKind::Read,
        "create" | "edit" | "apply_patch" | "str_replace_editor" => ToolKind::Edit,
        "bash" | "powershell" | "local_shell" => ToolKind::Shell,
        "grep" | "rg" | "glob" | "web_search" => ToolKind::Search,
        "task" => ToolKind::Delegate,
        "exit_plan_mode" => ToolKind::Plan,
        "ask_user" => ToolKind::Question,
        _ => ToolKind::Other,
    };
    if let Some(members) = arguments.as_object_mut().filter(|_| kind == ToolKind::Plan) {
        let plan = members.remove("summary");
        members.extend(plan.map(|plan| ("plan".into(), plan)));
    }
    Item::Call { id: string(&mut request["toolCallId"]), name, kind, arguments }
}

/// With the words that the user typed in place of a yes.
fn outcome(mut data: Value, items: &mut Vec<Item>) {
    let text = |outer: &str, name: &str| data[outer][name].as_str().unwrap_or_default();
    let (shown, error) = (text("result", "detailedContent"), text("error", "message"));
    let (mut output, mut feedback) = (text("result", "content"), None);
    let mut status = CallStatus::of(data["success"] == true);
    if status == CallStatus::Failed {
        output = if error.is_empty() { output } else { error };
        if ["denied", "rejected"].contains(&text("error", "code")) {
            status = CallStatus::Refused;
            feedback = error.split_once("User feedback: ").map(|(_, words)| words);
        }
    } else if let Some((printed, code)) = exit_of(output) {
        (output, status) = (printed, CallStatus::of(code == "0"));
    } else if data["shellExecution"]["exitCode"].as_i64().is_some_and(|code| code != 0) {
        status = CallStatus::Failed;
    } else if output.starts_with("Plan not approved") && !shown.contains("diff --git") {
        status = CallStatus::Refused;
        let words = output.split_once("User feedback:\n\n").map(|(_, rest)| rest);
        let end = "\n\nPlease update the plan";
        feedback = words.map(|all| all.rsplit_once(end).map_or(all, |(words, _)| words));
    }
    let answer =
        ["User responded:", "User selected:"].iter().find_map(|it| output.strip_prefix(it));
    let answers = Vec::from_iter(answer.map(|answer| (String::new(), answer.trim().into())));
    // Viewing a file records a diff too.
    let is_one_edit = data["fileEdits"].as_array().is_some_and(|edits| edits.len() == 1);
    let (hunks, output) = (is_one_edit.then(|| shown.into()), output.into());
    let feedback = feedback.map(|words| Item::Said(Role::User, words.into()));
    let call = string(&mut data["toolCallId"]);
    items.push(Item::Outcome(Outcome { call, status, output, hunks, answers }));
    items.extend(feedback);
}

/// What a command printed, and the exit code on the line after that. To Copilot CLI, a command that
/// fails is still a call that succeeded.
fn exit_of(output: &str) -> Option<(&str, &str)> {
    let (printed, last) = output.rsplit_once('\n').unwrap_or(("", output));
    let (_, code) = last.strip_prefix('<')?.strip_suffix('>')?.rsplit_once(" with exit code ")?;
    Some((printed, code))
}
