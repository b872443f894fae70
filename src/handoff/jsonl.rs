//! An export as JSON lines: one for the session, then one for each message.

use serde_json::{Value, json};

use super::export::Export;
use crate::session::{Time, text};

pub const MESSAGE_START: &str = r#"{"type":"message","#;

pub fn render(export: &Export<'_>) -> String {
    let session = export.session;
    let reference = session.key.to_string();
    let (first, last) = export.span();
    let gaps = export.gaps();
    let header = json!({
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
    let messages = export.messages.iter().map(|numbered| {
        json!({
            "type": "message",
            "ref": reference,
            "number": numbered.number,
            "role": numbered.message.role.name(),
            "text": numbered.text,
            "time": numbered.message.time.map(Time::rfc3339),
            "active": numbered.message.active,
            "cut": numbered.is_cut,
        })
    });
    let mut page = String::new();
    for line in [header].into_iter().chain(messages) {
        let line = serde_json::to_string(&line).unwrap_or_default();
        page.extend([&text::inert_json(&line), "\n"]);
    }
    page
}
