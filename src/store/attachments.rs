//! Finds images and other files among a message's parts, which agents mark in a few common ways.

use serde_json::Value;

/// Stands for a prompt that is an attachment and nothing else.
pub const PLACEHOLDER: &str = "[attachment]";

/// How the `type` of such a part ends, as in `input_image` and `image_url`.
const ENDINGS: [&str; 5] = ["image", "_url", "file", "document", "audio"];
/// Gemini's parts have no type.
const FIELDS: [&str; 2] = ["inlineData", "fileData"];
/// JSON with none of these has no such part, and need not be parsed.
const SIGNS: [&str; 6] = ["image\"", "_url\"", "file\"", "document\"", "audio\"", "Data\""];

pub fn is_kind(kind: &str) -> bool {
    ENDINGS.iter().any(|ending| kind.ends_with(ending))
}

/// How many there are in this JSON, at any depth.
pub fn count(json: &str) -> usize {
    if json.starts_with('"') || !SIGNS.iter().any(|sign| json.contains(sign)) {
        return 0;
    }
    serde_json::from_str(json).map_or(0, |value| within(&value))
}

/// The same, of JSON that has been parsed.
pub fn within(value: &Value) -> usize {
    match value {
        Value::Array(parts) => parts.iter().map(within).sum(),
        _ if value["type"].as_str().is_some_and(is_kind) => 1,
        _ if FIELDS.iter().any(|&field| value[field].is_object()) => 1,
        Value::Object(fields) => fields.values().map(within).sum(),
        _ => 0,
    }
}
