//! What each of Qwen Code's records says.

use serde::Deserialize;
use serde_json::Value;

use super::calls;
use crate::session::{Dropped, Role, TitleOrigin};
use crate::store::attachments;
use crate::store::files::RecordTypes;
use crate::store::logs::Item;
use crate::store::unknown::is_among;

pub const TYPES: RecordTypes =
    RecordTypes { of: type_of, said: "user assistant", others: "tool_result system" };

/// The subtypes that Qwen Code passes over when it rebuilds a history.
const OUTSIDE_THE_CHAIN: &str = "session_artifact_event session_artifact_snapshot \
    session_sources_snapshot managed_session_header_v1 managed_session_event_v1 \
    managed_session_commit_v1";
/// Those of the records that it writes in the user's name.
const NOT_TYPED: &str = "notification cron goal_runtime";
pub const REMINDER: &str = "<system-reminder>";
/// How the parts start that it adds to a prompt.
const ADDED: [&str; 2] = [REMINDER, "<qwen:user-prompt-submit-context>"];
const FILES_START: &str = "--- Content from referenced files ---";
const AFTER_SUMMARY: &str = "\n\nResume the prior task using the summary above.";

fn type_of(line: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Record {
        r#type: String,
    }
    serde_json::from_str(line).ok().map(|record: Record| record.r#type)
}

pub fn subtype(record: &Value) -> &str {
    record["subtype"].as_str().unwrap_or_default()
}

/// A record that followed any other would leave Qwen Code with no history before it.
pub fn is_linked(record: &Value) -> bool {
    record["type"].as_str().is_some_and(|kind| TYPES.is_known(kind))
        && !is_among(subtype(record), OUTSIDE_THE_CHAIN)
}

pub fn read(record: Value) -> Vec<Item> {
    let text = |member: &Value| member.as_str().filter(|it| !it.is_empty()).map(String::from);
    let is_system = record["type"] == "system";
    // `/cd` takes a session to another folder, but a title may still be given under the first.
    let folder = if is_system { Item::Folder } else { Item::Moved };
    let mut items = Vec::from_iter(text(&record["cwd"]).map(|cwd| folder(cwd.into())));
    items.extend(text(&record["gitBranch"]).map(Item::GitBranch));
    items.extend(text(&record["model"]).map(Item::Model));
    let parent = text(&record["forkedFrom"]["sessionId"]);
    let parent = parent.or_else(|| text(&record["systemPayload"]["parentSessionId"]));
    items.extend(parent.map(|id| Item::Parent(id.into())));
    items.extend(usage(&record["usageMetadata"]));

    let message = &record["message"];
    match (record["type"].as_str(), message["parts"].as_array()) {
        (Some("system"), _) => items.extend(system(&record)),
        (Some("user"), Some(parts)) => items.push(prompt(&record, parts)),
        (Some("assistant"), Some(parts)) => items.extend(reply(parts)),
        (Some("tool_result"), Some(parts)) => items.extend(calls::results(&record, parts)),
        // A reply of which only the usage is known.
        (Some("assistant"), None) if message.is_null() => items.push(Item::Dropped(Dropped::Blank)),
        (Some("user" | "assistant" | "tool_result"), None) => {
            items.push(Item::Dropped(Dropped::Unreadable));
        }
        _ => {}
    }
    items.extend((0..attachments::within(message)).map(|_| Item::Dropped(Dropped::Attachment)));
    items
}

/// The prompt's count includes what came from a cache.
fn usage(counts: &Value) -> Option<Item> {
    let count = |name| counts[name].as_u64().unwrap_or_default();
    let added = count("promptTokenCount").saturating_add(count("candidatesTokenCount"));
    let (total, cached) = (count("totalTokenCount").max(added), count("cachedContentTokenCount"));
    (total > 0).then_some(Item::Usage { fresh: total.saturating_sub(cached), cached, cost: None })
}

fn texts(parts: &[Value]) -> impl Iterator<Item = &str> {
    parts.iter().filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str())
}

fn prompt(record: &Value, parts: &[Value]) -> Item {
    if is_among(subtype(record), NOT_TYPED) {
        return Item::Dropped(Dropped::Injected);
    }
    let typed = || {
        // It never adds to a prompt without making a part for that, so a lone part was typed.
        let is_added = |text: &str| parts.len() > 1 && ADDED.iter().any(|it| text.starts_with(it));
        let before_files =
            texts(parts).take_while(|it| parts.len() == 1 || it.trim() != FILES_START);
        before_files.filter(|text| !is_added(text.trim_start())).collect()
    };
    let text = record["systemPayload"]["displayText"].as_str().map_or_else(typed, String::from);
    let is_attachment = text.trim().is_empty() && attachments::within(&record["message"]) > 0;
    Item::Said(Role::User, if is_attachment { attachments::PLACEHOLDER.into() } else { text })
}

fn reply(parts: &[Value]) -> Vec<Item> {
    let calls = Vec::from_iter(parts.iter().filter_map(|part| calls::call(&part["functionCall"])));
    let text: String = texts(parts).collect();
    let said = match text.trim().is_empty() && !calls.is_empty() {
        true => Item::Dropped(Dropped::Tool),
        false => Item::Said(Role::Assistant, text),
    };
    let reasoning = parts.iter().any(|part| part["thought"] == true).then_some(Item::Reasoning);
    reasoning.into_iter().chain([said]).chain(calls).collect()
}

fn system(record: &Value) -> Option<Item> {
    let payload = &record["systemPayload"];
    match subtype(record) {
        "custom_title" => {
            let is_automatic = payload["titleSource"] == "auto";
            let origin = if is_automatic { TitleOrigin::Automatic } else { TitleOrigin::User };
            Some(Item::Title(payload["customTitle"].as_str()?.into(), origin))
        }
        "chat_compression" => {
            let history = payload["compressedHistory"].as_array()?;
            let parts = history.iter().filter_map(|turn| turn["parts"].as_array());
            let summary = parts.flat_map(|parts| texts(parts)).find_map(summary);
            // `/compress-fast` makes no summary, and keeps every message.
            Some(summary.map_or(Item::Dropped(Dropped::Replayed), |summary| Item::Compaction {
                summary: summary.into(),
                first_kept: None,
            }))
        }
        "slash_command" if payload["phase"] == "invocation" => {
            Some(Item::Dropped(Dropped::Injected))
        }
        _ => None,
    }
}

fn summary(text: &str) -> Option<&str> {
    let bare = text.rsplit_once(AFTER_SUMMARY).map(|(summary, _)| summary);
    bare.or(text.trim_start().starts_with("<state_snapshot>").then_some(text))
}
