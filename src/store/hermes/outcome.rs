//! Reads a tool's result, which is mostly a JSON object, and may have Hermes's notes after it.

use serde_json::Value;

use crate::session::CallStatus;
use crate::session::text::strings_in;

/// Of a longer result, the status is read from its start and from this many bytes at its end.
const SHORT_BYTES: usize = 2048;
const FAILURES: [&str; 6] = [
    "Error executing tool",
    "[Tool execution cancelled",
    "[Tool execution skipped",
    "{\"error\": \"",
    "{\"success\": false",
    "{\"status\": \"error\"",
];
/// What Hermes says in the place of a user who does not answer.
const SILENCES: [&str; 3] =
    ["The user did not provide a response", "[user did not respond", "[clarify prompt could not"];

/// Without the tags and the paragraph that tell the model not to trust it.
pub fn without_warning(result: &str) -> &str {
    let opened =
        result.strip_prefix("<untrusted_tool_result ").and_then(|it| it.split_once("\n\n"));
    let inside = opened.and_then(|(_, rest)| rest.rsplit_once("\n</untrusted_tool_result>"));
    inside.map_or(result, |(inside, _)| inside)
}

/// Null if the result is no object.
pub fn fields(result: &str) -> Value {
    let mut values = serde_json::Deserializer::from_str(result).into_iter();
    result.starts_with('{').then(|| values.next()?.ok()).flatten().unwrap_or_default()
}

pub fn status(result: &str) -> CallStatus {
    let opens_badly = FAILURES.iter().any(|start| result.starts_with(start));
    if result.len() > SHORT_BYTES {
        // Within a string these quotes would be escaped.
        let end = &result[result.floor_char_boundary(result.len() - SHORT_BYTES)..];
        let code = end.rsplit_once("\"exit_code\": ").filter(|_| result.starts_with("{\"output\""));
        return CallStatus::of(
            !opens_badly && code.is_none_or(|(_, it)| it.starts_with(['0', 'n'])),
        );
    }
    let fields = fields(result);
    let error = fields["error"].as_str().unwrap_or_default();
    let is_denied = ["User denied", "denied by user"].iter().any(|words| error.contains(words));
    if error.starts_with("BLOCKED") && is_denied {
        CallStatus::Refused
    } else if fields["status"] == "pending_approval"
        || fields["output"] == "Background process started"
    {
        CallStatus::NoResult
    } else if let Some(code) = fields["exit_code"].as_i64() {
        CallStatus::of(code == 0)
    } else {
        CallStatus::of(!opens_badly && error.is_empty() && fields["success"] != false)
    }
}

/// What the tool printed. A result with no such member is its own output.
pub fn printed(result: &str, fields: &Value) -> String {
    let own = fields["output"].as_str().or(fields["content"].as_str());
    let error = fields["error"].as_str().filter(|error| !error.is_empty());
    match own.or(error) {
        Some(_) => {
            Vec::from_iter(own.filter(|it| !it.is_empty()).into_iter().chain(error)).join("\n")
        }
        None => result.into(),
    }
}

/// The words with which the user refused a call.
pub fn refusal(fields: &Value) -> Option<&str> {
    let error = fields["error"].as_str()?.strip_prefix("BLOCKED")?;
    let (_, words) = error.split_once(" Reason given by the user: \"")?;
    Some(words.rsplit_once("\". The user has NOT")?.0)
}

/// The questions and answers in a result of `clarify`.
pub fn answers(fields: &Value) -> Vec<(String, String)> {
    let exchange = |it: &Value| {
        let answer = strings_in(&it["user_response"]).join("\n");
        let is_silence = SILENCES.iter().any(|start| answer.starts_with(start));
        (!is_silence).then(|| (it["question"].as_str().unwrap_or_default().into(), answer))
    };
    let all = fields["responses"].as_array().map_or(std::slice::from_ref(fields), |all| all);
    all.iter().filter_map(exchange).collect()
}
