//! What each of Pi's records says.

use serde_json::{Value, json};

use super::Pi;
use crate::session::{CallStatus, Dropped, Role, TitleOrigin, ToolKind};
use crate::store::attachments;
use crate::store::files::{Count, RecordTypes};
use crate::store::logs::{Format, Item, Outcome, string};

pub const TYPES: RecordTypes = RecordTypes {
    of: RecordTypes::member_type,
    said: "message",
    others: "session session_info model_change thinking_level_change usage compaction \
        context_edit branch_summary custom custom_message label",
};

/// Named as the provider of replies that were carried over from another agent.
pub const CARRIER: &str = "librarian";

/// How a prompt starts that holds the text of a skill.
pub const SKILL: &str = "<skill name=\"";

pub fn read(mut record: Value) -> Vec<Item> {
    let mut items = Vec::from_iter(usage(&record["usage"]));
    match &*string(&mut record["type"]) {
        "session" => {
            let original = record["parentSession"].as_str().map(|path| path.replace('\\', "/"));
            items.extend(original.and_then(|path| Pi.id_in(path.as_ref())).map(Item::Parent));
            items.extend(record["id"].as_str().map(|id| Item::Id(id.into())));
            items.push(Item::Version(record["version"].as_u64().unwrap_or(1)));
            items.push(Item::Folder(string(&mut record["cwd"]).into()));
        }
        "session_info" => items.push(Item::Title(string(&mut record["name"]), TitleOrigin::User)),
        "model_change" => items.extend(record["modelId"].as_str().map(|it| Item::Model(it.into()))),
        "compaction" => items.push(Item::Compaction {
            summary: string(&mut record["summary"]),
            first_kept: record["firstKeptEntryId"].as_str().map(Into::into),
        }),
        "branch_summary" => items.push(Item::Dropped(Dropped::Summary)),
        "custom_message" => items.push(Item::Dropped(Dropped::Injected)),
        "message" if record["message"].is_object() => message(record["message"].take(), &mut items),
        "message" => items.push(Item::Dropped(Dropped::Unreadable)),
        _ => {}
    }
    items
}

fn usage(usage: &Value) -> Option<Item> {
    let count = |name: &str| Count::from(usage[name].clone()).0;
    usage.is_object().then(|| Item::Usage {
        fresh: ["input", "output", "cacheWrite"]
            .map(count)
            .into_iter()
            .fold(0, u64::saturating_add),
        cached: count("cacheRead"),
        // A model with no known price is recorded as free.
        cost: usage["cost"]["total"].as_f64().filter(|&cost| cost > 0.0),
    })
}

fn message(mut message: Value, items: &mut Vec<Item>) {
    items.extend(usage(&message["usage"]));
    let blocks = match message["content"].take() {
        Value::Array(blocks) => blocks,
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        Value::Null => Vec::new(),
        _ => return items.push(Item::Dropped(Dropped::Unreadable)),
    };
    let (mut texts, mut calls, mut images) = (Vec::new(), Vec::new(), 0);
    for mut block in blocks {
        match block["type"].as_str().unwrap_or_default() {
            "text" => texts.push(string(&mut block["text"])),
            "toolCall" => calls.push(call(block)),
            "thinking" => items.push(Item::Reasoning),
            "image" => images += 1,
            _ => {}
        }
    }
    items.extend((0..images).map(|_| Item::Dropped(Dropped::Attachment)));
    let text = texts.join("\n\n");
    match &*string(&mut message["role"]) {
        "user" if text.trim().is_empty() && images > 0 => {
            items.push(Item::Said(Role::User, attachments::PLACEHOLDER.into()));
        }
        "user" => items.push(Item::Said(Role::User, as_typed(text))),
        "assistant" => {
            let model = message["model"].as_str().filter(|_| message["provider"] != CARRIER);
            items.extend(model.map(|model| Item::Model(model.into())));
            if calls.is_empty() || !text.trim().is_empty() {
                items.push(Item::Said(Role::Assistant, text));
            }
            items.extend(calls);
        }
        "toolResult" => items.push(Item::Outcome(Outcome {
            call: string(&mut message["toolCallId"]),
            status: CallStatus::of(message["isError"] != true),
            output: text,
            hunks: message["details"]["patch"].as_str().map(Into::into),
            answers: Vec::new(),
        })),
        // A command that the user ran with `!`.
        "bashExecution" => {
            let (id, name) = (String::new(), "user_shell".into());
            let arguments = json!({"command": message["command"]});
            let status = CallStatus::of(message["exitCode"] == 0 && message["cancelled"] != true);
            let output = string(&mut message["output"]);
            items.push(Item::Call { id, name, kind: ToolKind::Shell, arguments });
            items.push(Item::Outcome(Outcome { status, output, ..Outcome::default() }));
        }
        "" => items.push(Item::Dropped(Dropped::Unreadable)),
        // The system prompt, and whatever extensions add.
        _ => items.push(Item::Dropped(Dropped::Injected)),
    }
}

fn call(mut block: Value) -> Item {
    let name = string(&mut block["name"]);
    let kind = match &*name {
        "read" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "bash" | "powershell" => ToolKind::Shell,
        "codemode" => ToolKind::Program,
        "grep" | "find" | "ls" => ToolKind::Search,
        // An extension that Pi ships as an example.
        "subagent" => ToolKind::Delegate,
        _ => ToolKind::Other,
    };
    Item::Call { id: string(&mut block["id"]), name, kind, arguments: block["arguments"].take() }
}

/// `/skill:NAME WORDS` is stored with the skill's whole text in place of the command.
fn as_typed(text: String) -> String {
    let typed = || {
        let (name, rest) = text.strip_prefix(SKILL)?.split_once("\" location=\"")?;
        let (_, words) = rest.split_once("\n</skill>")?;
        Some(format!("/skill:{name} {}", words.trim()).trim_end().to_owned())
    };
    typed().unwrap_or(text)
}
