//! Takes what was really said out of the text of one message row.

use std::borrow::Cow;

use serde_json::Value;

use crate::session::{History, Message, Role};
use crate::store::attachments;

const SUMMARIES: [&str; 2] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:"];
const SUMMARY_END: &str =
    "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---";
const PRIOR: &str = "[PRIOR CONTEXT — for reference only; not a new message]";
const PRIOR_END: &str = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]";
const NOTES: [&str; 8] = [
    "[Triggering message id: ",
    CLOSER_LOOK,
    "[You can examine it with vision_analyze",
    "[Voice input — respond",
    "[Note: model was just switched",
    "[System note:",
    "[USER INITIATED SKILLS RELOAD:",
    "[IMPORTANT: You are running as a scheduled cron job.",
];
/// Notes that quote another message, whose brackets need not match.
const REPLIES: [&str; 2] = ["[Replying to: \"", "[Replying to your previous message: \""];
/// Notes that stand for a file that the user sent.
const ATTACHMENTS: [&str; 8] = [
    "[The user sent an image",
    "[The user attached an image",
    "[The user sent a document: ",
    "[The user sent a text document: ",
    "[The user sent an audio file attachment: ",
    "[The user sent a video attachment: ",
    "[The user sent a voice message: ",
    "[User sent an image: ",
];
/// Ends an image's description, which may hold anything.
const CLOSER_LOOK: &str = "[If you need a closer look, use vision_analyze";
const INJECTIONS: [&str; 9] = [
    "[/loop wakeup #",
    "[Heartbeat — recurring instruction",
    "[System: ",
    "[IMPORTANT: Background process ",
    "[IMPORTANT: MCP servers ",
    "[ASYNC DELEGATION ",
    "[Continuing toward ",
    "You've reached the maximum number of tool-calling iterations allowed. Please provide",
    TASK_LIST,
];
const TASK_LIST: &str = "[Your active task list was preserved";
pub const OUT_OF_BAND: &str = "[OUT-OF-BAND USER MESSAGE";
const OUT_OF_BAND_END: &str = "[/OUT-OF-BAND USER MESSAGE]";

/// Compaction in mid-turn says the request again after this note.
const RESTATED: &str = "[STILL IN PROGRESS";
/// What Hermes adds after the words for each `@file` and the like.
const FOOTERS: [&str; 2] = ["\n\n--- Context Warnings ---\n", "\n\n--- Attached Context ---\n"];
const IMAGE_HINTS: [&str; 2] = ["[Image attached at: ", "[Image attached: "];

const STRUCTURED: &str = "\0json:";
/// Stands for a message that is a picture and nothing else.
const IMAGE: &str = "[image]";

/// The text of structured content, which is a NUL, `json:` and JSON. Other content is itself.
pub fn decode(content: &str) -> Cow<'_, str> {
    let Some(value) =
        content.strip_prefix(STRUCTURED).and_then(|json| serde_json::from_str(json).ok())
    else {
        return Cow::Borrowed(content);
    };
    let text = texts(&value).join("\n");
    if text.is_empty() && content.contains("image") { IMAGE.into() } else { text.into() }
}

pub fn count_attachments(content: &str) -> usize {
    content.strip_prefix(STRUCTURED).map_or(0, attachments::count)
}

/// A reply that exists only in the provider's replay data.
pub fn decode_items(items: &str) -> String {
    serde_json::from_str(items).map(|items| texts(&items).join("\n")).unwrap_or_default()
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(parts) => parts.iter().flat_map(texts).collect(),
        Value::Object(part) => ["text", "content", "text_summary"]
            .iter()
            .find_map(|name| part.get(*name))
            .map(texts)
            .unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// If this is a compaction summary, the real message that was merged into it, which may be empty.
pub fn beside_summary(text: &str, flagged: bool) -> Option<&str> {
    let start = text.trim_start();
    if let Some((real, _)) = start.strip_prefix(PRIOR).and_then(|rest| rest.split_once(PRIOR_END)) {
        return Some(real.trim());
    }
    (flagged || SUMMARIES.iter().any(|prefix| start.starts_with(prefix)))
        .then(|| text.split_once(SUMMARY_END).map_or("", |(_, real)| real.trim_start()))
}

/// The summary in a row that has one, without the line of instructions that opens it.
pub fn summary(text: &str) -> &str {
    let text = text.split_once(PRIOR_END).map_or(text, |(_, rest)| rest);
    let text = text.split_once(SUMMARY_END).map_or(text, |(summary, _)| summary).trim();
    let [current, legacy] = SUMMARIES;
    match text.strip_prefix(current) {
        Some(rest) => rest.split_once('\n').or_else(|| rest.split_once(']')).unwrap_or_default().1,
        None => text.strip_prefix(legacy).unwrap_or(text),
    }
}

/// A background review, which Hermes drops along with the reply to it.
pub fn is_review(text: &str) -> bool {
    let request = text.trim_start().strip_prefix("Review the conversation above and ");
    request.is_some_and(|rest| {
        ["update the skill library", "consider saving to memory"]
            .iter()
            .any(|s| rest.starts_with(s))
    })
}

/// The user's words that were sent mid-turn. Hermes puts them at the very end of a row, on lines
/// of their own; anywhere else the marker is only something that a tool read.
pub fn out_of_band(text: &str) -> Vec<&str> {
    let (mut said, mut rest) = (Vec::new(), text);
    while let Some((before, wrapped)) =
        rest.trim_end().strip_suffix(OUT_OF_BAND_END).and_then(|rest| rest.rsplit_once(OUT_OF_BAND))
        && (before.is_empty() || before.ends_with('\n'))
        && let Some((_, words)) = wrapped.split_once("]\n")
    {
        said.insert(0, words.trim());
        rest = before;
    }
    said
}

/// What the user typed in a user row. `None` if all of it was injected.
pub fn typed(text: &str) -> Option<String> {
    if History::is_quote(text) {
        return Some(text.into());
    }
    let whole = without_memory(text);
    let mut text = after_notes(&whole);
    let start = text.trim_start();
    if start.is_empty() && notes(&whole).any(|rest| starts_with_any(rest, &ATTACHMENTS)) {
        return Some(attachments::PLACEHOLDER.into());
    }
    if starts_with_any(start, &INJECTIONS) {
        return None;
    }
    if start.starts_with(OUT_OF_BAND) && text.trim_end().ends_with(OUT_OF_BAND_END) {
        return Some(out_of_band(start).join("\n"));
    }
    if let Some(invocation) = start.strip_prefix("[IMPORTANT: The user has invoked the \"") {
        return Some(skill_invocation(invocation));
    }
    if let Some(command) = templated_command(start) {
        return Some(command);
    }
    let first_line = start.lines().next().unwrap_or_default();
    if first_line.starts_with("[IMPORTANT: The \"")
        && first_line.contains("\" skill is auto-loaded.")
    {
        text = text.rsplit_once("using the absolute path.")?.1.trim_start();
        while text.starts_with("[Skill ") || text.starts_with("[This skill") {
            let lists_files = text.starts_with("[This skill has supporting files:]");
            text = after_bracket(text)?;
            if let Some((_, advice)) =
                text.split_once("Load any of these with skill_view(").filter(|_| lists_files)
            {
                text = advice.split_once('\n')?.1.trim_start();
            }
        }
    }
    if let Some((_, message)) = text.split_once("\n\n[New message]\n") {
        text = message;
    }
    if let Some((message, _)) = text.split_once(&format!("\n\n{TASK_LIST}")) {
        text = message;
    }
    for footer in FOOTERS {
        text = text.split_once(footer).map_or(text, |(words, _)| words);
    }
    text = without_image_hints(text);
    (!text.trim().is_empty()).then(|| text.to_owned())
}

/// The request that follows, if this is compaction saying it again.
pub fn restated(text: &str) -> Option<&str> {
    text.trim_start().starts_with(RESTATED).then(|| after_bracket(text))?
}

/// `/plan`, `/learn` and `/init` are stored as long templates, with the user's words inside.
fn templated_command(text: &str) -> Option<String> {
    let between = |start: &str, end: &str| {
        let (_, rest) = text.split_once(start)?;
        Some(rest.rsplit_once(end).map_or(rest, |(words, _)| words))
    };
    let (command, words) = if text.starts_with("[/plan — plan mode]") {
        ("/plan", between("\nTask to plan:\n", "\nWrite the plan for an implementer"))
    } else if text.starts_with("[/learn] ") {
        let words = between("\nTHE REQUEST:\n", "\n\nThe request is open-ended");
        ("/learn", words.filter(|it| !it.starts_with("the workflow we just went through in this")))
    } else if text.starts_with("[/init] ") {
        let notes = text.rsplit_once("\nUSER NOTES — ").and_then(|(_, it)| it.split_once(":\n"));
        ("/init", notes.map(|(_, words)| words))
    } else {
        return None;
    };
    Some(format!("{command} {}", words.unwrap_or_default().trim()).trim_end().into())
}

/// A line for each picture ends the message, and then one that stands for its data.
fn without_image_hints(text: &str) -> &str {
    let is_hint = |line: &str| IMAGE_HINTS.iter().any(|hint| line.starts_with(hint));
    let is_added = |line: &str| (is_hint(line) && line.ends_with(']')) || line == "[screenshot]";
    match text.rsplit_once("\n\n") {
        Some((words, end)) if is_hint(end) && end.lines().all(is_added) => words,
        _ => text,
    }
}

fn after_notes(text: &str) -> &str {
    notes(text).last().unwrap_or(text)
}

/// The text, and what is left of it after each note that it begins with.
fn notes(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |text| {
        let text = text.trim_start();
        if starts_with_any(text, &REPLIES) {
            let rest = text.split_once("\"]\n\n").map(|(_, rest)| rest.trim_start());
            return rest.or_else(|| after_bracket(text));
        }
        let is_attachment = starts_with_any(text, &ATTACHMENTS);
        let hint = is_attachment.then(|| text.find(&format!("]\n{CLOSER_LOOK}"))).flatten();
        let is_note = is_attachment || starts_with_any(text, &NOTES);
        hint.map(|end| &text[end + 2..]).or_else(|| is_note.then(|| after_bracket(text))?)
    })
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// What follows a note in square brackets, which may hold brackets of its own.
fn after_bracket(text: &str) -> Option<&str> {
    let mut depth = 0;
    let closes = |&(_, c): &(usize, char)| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ']' && depth == 0
    };
    let end = text.char_indices().find(closes).map(|(at, _)| at).or_else(|| text.find(']'))?;
    Some(text[end + 1..].trim_start())
}

fn skill_invocation(invocation: &str) -> String {
    let (name, rest) = invocation.split_once('"').unwrap_or((invocation, ""));
    let (instruction, end) = if rest.starts_with(" skill bundle,") {
        (rest.split_once("User instruction: "), "[Loaded as part of the ")
    } else {
        (rest.rsplit_once("alongside the skill invocation: "), "[Runtime note:")
    };
    let name = name.trim_start_matches('/');
    match instruction.and_then(|(_, typed)| after_notes(typed).split(end).next()).map(str::trim) {
        Some(typed) if !typed.is_empty() => format!("/{name} — {typed}"),
        _ => format!("/{name}"),
    }
}

/// Whether some of this message would be taken for Hermes's own words, if a row held it.
pub fn is_mistaken(Message { role, text, .. }: &Message) -> bool {
    let is_read_whole = match role {
        Role::User => {
            typed(text).as_ref() == Some(text) && restated(text).is_none() && !is_review(text)
        }
        Role::Assistant => without_memory(text) == **text,
    };
    !is_read_whole || beside_summary(text, false).is_some()
}

pub fn without_memory(text: &str) -> Cow<'_, str> {
    if History::is_quote(text) {
        return text.into();
    }
    let mut kept = String::new();
    let mut rest = text;
    // In backticks the tag is being talked about.
    while let Some((before, inside)) =
        rest.split_once("<memory-context>").filter(|(before, _)| !before.ends_with('`'))
    {
        let Some((_, after)) = inside.split_once("</memory-context>") else { break };
        kept.push_str(before);
        rest = after;
    }
    if rest.len() == text.len() { text.into() } else { (kept + rest).trim().to_owned().into() }
}
