//! Tells what was said in a record from what Gemini CLI put in it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::steps::{self, Record};
use crate::session::{Dropped, Message, Role};
use crate::store::attachments;
use crate::store::files::Content;

/// How text starts that Gemini CLI wrote in the user's name.
const INJECTED: [&str; 10] = [
    "<session_context>",
    "<hook_context>",
    "System: Potential loop detected",
    "System: Please continue.",
    "[System: You ",
    "Background execution update:\n<background_output>",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "This is the Gemini CLI. We are setting up the context",
    USER_SHELL,
];
pub const USER_SHELL: &str = "I ran the following shell command:\n```sh\n";
/// What stands before words that were typed during a turn.
const STEERING: [&str; 2] =
    ["User steering update:\n<user_input>\n", "User hints:\n<user_input>\n"];
pub const FILES_START: &str = "--- Content from referenced files ---";
const FILES_END: &str = "--- End of content ---";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<Value>,
    function_call: Option<IgnoredAny>,
    function_response: Option<IgnoredAny>,
}

/// The message, or why the record is none.
pub fn said(record: &Record<'_>) -> Result<Message, Dropped> {
    let role = match record.speaker.as_deref() {
        Some("user") => Role::User,
        Some("gemini") => Role::Assistant,
        _ => return Err(Dropped::Injected),
    };
    let mut otherwise = if record.tool_calls.is_some() { Dropped::Tool } else { Dropped::Blank };
    let mut text = String::new();
    for part in record.display_content.or(record.content).map_or(Ok(Vec::new()), parts)? {
        match part.text {
            _ if part.thought.is_some_and(|thought| thought != false) => {}
            Some(part) if role == Role::User && is_injected(&part) => otherwise = Dropped::Injected,
            Some(part) => text += steering(&part).filter(|_| role == Role::User).unwrap_or(&part),
            None if part.function_call.or(part.function_response).is_some() => {
                otherwise = Dropped::Tool;
            }
            None => {}
        }
    }
    if role == Role::User && record.display_content.is_none() {
        text = without_files(text);
    }
    if text.trim().is_empty() {
        let is_attachment = |content: &RawValue| attachments::count(content.get()) > 0;
        if otherwise != Dropped::Blank || !record.content.is_some_and(is_attachment) {
            return Err(otherwise);
        }
        text = attachments::PLACEHOLDER.into();
    }
    Ok(Message { role, text, time: steps::time(record.timestamp.as_ref()), active: true })
}

fn is_injected(text: &str) -> bool {
    INJECTED.iter().any(|start| text.trim_start().starts_with(start))
}

/// Whether a prompt with this text would be read as it is.
pub fn is_plain(text: &str) -> bool {
    !is_injected(text) && steering(text).is_none()
}

fn parts(content: &RawValue) -> Result<Vec<Part>, Dropped> {
    let plain = |text| Part {
        text: Some(text),
        thought: None,
        function_call: None,
        function_response: None,
    };
    match serde_json::from_str(content.get()) {
        Ok(Content::Plain(text)) => Ok(vec![plain(text)]),
        Ok(Content::Parts(parts)) => Ok(parts),
        Err(_) => Ok(vec![serde_json::from_str(content.get()).or(Err(Dropped::Unreadable))?]),
    }
}

/// The text of each part.
pub fn texts(record: &Record<'_>) -> impl Iterator<Item = String> {
    record.content.and_then(|it| parts(it).ok()).into_iter().flatten().filter_map(|part| part.text)
}

fn steering(text: &str) -> Option<&str> {
    let words = STEERING.iter().find_map(|start| text.strip_prefix(start))?;
    Some(words.rsplit_once("\n</user_input>")?.0)
}

/// Without the files that `@file` pasted in. Early releases did not mark their end.
fn without_files(text: String) -> String {
    let Some((before, files)) = text.split_once(FILES_START) else { return text };
    match files.rsplit_once(FILES_END) {
        _ if !files.starts_with('\n') || before.trim().is_empty() => text,
        Some((_, after)) => [before.trim_end(), after.trim_end()].concat(),
        None if files.trim_start().starts_with("Content from ") => before.trim_end().into(),
        None => text,
    }
}
