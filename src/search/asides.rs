//! Matches that lie outside what was said: in tool calls, their output, and sub-agents.

use super::Query;
use super::highlight::unescaped;
use crate::session::{ToolCall, Transcript, text};

/// A text that holds a match and is not one of the messages.
pub struct Aside {
    /// The tool's name. Without one, it is a sub-agent's text.
    pub tool: Option<String>,
    /// How many messages came before it.
    pub position: usize,
    pub text: String,
}

impl Query {
    /// In order. Without `in:all`, there are none unless they alone explain the match.
    pub fn asides(&self, transcript: &Transcript) -> Vec<Aside> {
        if !self.has_words() || (!self.is_deep() && self.best_message(transcript).is_some()) {
            return Vec::new();
        }
        let calls = transcript.tool_calls.iter().flat_map(|call| {
            [request(call), unescaped(&call.output).into_owned()].map(|text| Aside {
                tool: Some(call.name.clone()),
                position: call.position,
                text,
            })
        });
        let delegated = transcript.sub_agents.iter().flat_map(|sub| sub.transcript.texts());
        let delegated = delegated.map(|text| Aside {
            tool: None,
            position: transcript.messages.len(),
            text: unescaped(text).into_owned(),
        });
        calls.chain(delegated).filter(|aside| !self.highlights(&aside.text).is_empty()).collect()
    }
}

fn request(call: &ToolCall) -> String {
    let mut parts = text::strings_in(&call.arguments);
    if parts.is_empty() {
        parts.extend(call.command.iter().chain(&call.paths).map(String::as_str));
    }
    parts.join("\n")
}
