//! Tells what the user typed from what Codex and its editors put around it.

use serde_json::Value;

use crate::session::text::one_or_many;
use crate::session::{Message, Role};

/// The blocks that Codex adds as if the user had said them.
const INJECTED: [&str; 4] =
    ["environment_context", "user_instructions", "turn_aborted", "subagent_notification"];
/// An editor or the app puts its own context before one of these.
const REQUESTS: [&str; 2] = ["## My request for Codex:", "\n## My request:"];
const CONTEXTS: [&str; 2] = ["# ", "<in-app-browser-context"];

pub fn is_injected(text: &str) -> bool {
    INJECTED.iter().any(|tag| inside(text, tag).is_some())
}

/// The earliest releases have no events, and need not close a block.
pub fn opens_injected(text: &str) -> bool {
    let text = text.trim_start();
    let tag = text.strip_prefix('<').and_then(|rest| Some(rest.split_once('>')?.0));
    tag.is_some_and(|tag| INJECTED.contains(&tag)) || text.starts_with("# AGENTS.md instructions")
}

pub fn without_context(text: String) -> String {
    let has_context = CONTEXTS.iter().any(|start| text.trim_start().starts_with(start));
    let request = REQUESTS.iter().filter(|_| has_context).find_map(|mark| text.split_once(mark));
    request.map(|(_, request)| request.trim_start().into()).unwrap_or(text)
}

/// Whether some of this message would be taken for Codex's own words, if a rollout held it.
pub fn is_mistaken(Message { role, text, .. }: &Message) -> bool {
    *role == Role::User
        && (opens_injected(text)
            || inside(text, "user_shell_command").is_some()
            || answers(text).is_some()
            || without_context(text.clone()) != *text)
}

/// The questions and answers in a reply to `request_user_input_async`.
pub fn answers(text: &str) -> Option<Vec<(String, String)>> {
    let replies: Value =
        serde_json::from_str(inside(text, "send_user_message_question_reply")?).ok()?;
    let pair = |it: &Value| Some((it["question"].as_str()?.into(), it["answer"].as_str()?.into()));
    one_or_many(&replies).iter().map(pair).collect()
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let text = text.trim().strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
    text.strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")
}
