//! An export as JSON lines: one for the session, then one for each message, and for each
//! tool call, sub-agent and branch that was asked for.

use serde_json::{Value, json};

use super::export::{Export, Item};
use super::json;
use crate::session::{Time, text};

pub const MESSAGE_START: &str = r#"{"type":"message","#;

pub fn render(export: &Export<'_>) -> String {
    let session = export.session;
    let reference = session.key.to_string();
    let (first, last) = export.span();
    let gaps = export.gaps();
    let extras = export.shaping.extras;
    let mut header = json!({
        "type": "session",
        "ref": reference,
        "id": session.id,
        "agent": session.key.store.agent(),
        "source": Some(&session.source).filter(|source| !source.is_empty()),
        "title": session.title.as_ref().map(|_| &export.title),
        "model": session.model,
        "cwd": session.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
        "from": first.rfc3339(),
        "to": last.rfc3339(),
        "messages": export.messages.len(),
        "method": export.method(),
        "dropped": export.dropped.iter().copied().collect::<Value>(),
        "max_chars": export.shaping.max_chars,
        "cut": export.cut(),
        "masked": export.shaping.redact.then_some(export.masked),
        "complete": gaps.is_empty(),
        "warnings": gaps,
    });
    if extras.tools {
        header = json::joined(header, json::work(&export.shaped.work()));
    }
    let lines = export.items().map(|item| {
        let (kind, form) = match item {
            Item::Message(numbered) => (
                "message",
                json!({
                    "number": numbered.number,
                    "role": numbered.message.role.name(),
                    "text": numbered.text,
                    "time": numbered.message.time.map(Time::rfc3339),
                    "active": numbered.message.active,
                    "cut": numbered.is_cut,
                }),
            ),
            Item::Call(number, call) => ("tool_call", json::call(number, call)),
            Item::SubAgent(sub_agent) => ("sub_agent", json::sub_agent(sub_agent, extras)),
            Item::Branch(number, branch) => ("branch", json::branch(number, branch, extras)),
        };
        json::joined(json!({ "type": kind, "ref": reference }), form)
    });
    let mut page = String::new();
    for line in [header].into_iter().chain(lines) {
        let line = serde_json::to_string(&line).unwrap_or_default();
        page.extend([&text::inert_json(&line), "\n"]);
    }
    page
}
