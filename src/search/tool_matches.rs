//! Matches outside a session's own messages: in tool calls, sub-agents and branches.

use super::Query;
use super::highlight::unescaped;
use crate::session::{Event, Extras, Role, ToolCall, Transcript, text};

/// A text to show beside the messages, because it matches or its branch was asked for.
pub struct ToolMatch {
    pub origin: Origin,
    pub is_in_branch: bool,
    /// How many messages came before it.
    pub position: usize,
    /// The index of the session's own tool call that it is from.
    pub call: Option<usize>,
    pub text: String,
}

pub enum Origin {
    /// With the tool's name.
    Tool(String),
    SubAgent,
    /// A message of a branch.
    Speaker(Role),
}

impl Query {
    /// Those that hold a match, in order, and every message of a branch if `with_branches`. Without
    /// `in:all`, they are searched only if no message matches.
    pub fn tool_matches(&self, transcript: &Transcript, with_branches: bool) -> Vec<ToolMatch> {
        let is_sought =
            self.has_words() && (self.is_deep() || self.best_message(transcript).is_none());
        let branches = with_branches || (is_sought && self.is_deep());
        let extras = Extras { tools: is_sought, branches };
        let mut tool_matches = Vec::new();
        for (position, event) in transcript.timeline(extras) {
            let call = if let Event::Call(number, _) = event { Some(number - 1) } else { None };
            visit(event, false, extras, &mut |origin, is_in_branch, text| {
                let is_asked_for = with_branches && matches!(origin, Origin::Speaker(_));
                if is_asked_for || !self.highlights(text).is_empty() {
                    tool_matches.push(ToolMatch {
                        origin,
                        is_in_branch,
                        position,
                        call,
                        text: text.into(),
                    });
                }
            });
        }
        tool_matches
    }
}

fn visit(
    event: Event<'_>,
    is_in_branch: bool,
    extras: Extras,
    each: &mut dyn FnMut(Origin, bool, &str),
) {
    match event {
        Event::Message(..) if !is_in_branch => {}
        Event::Message(_, message) => each(Origin::Speaker(message.role), true, &message.text),
        Event::Call(_, call) => {
            for text in [request(call).into(), unescaped(&call.output)] {
                each(Origin::Tool(call.name.clone()), is_in_branch, &text);
            }
        }
        Event::SubAgent(sub_agent) => {
            for text in sub_agent.transcript.texts() {
                each(Origin::SubAgent, is_in_branch, &unescaped(text));
            }
        }
        Event::Branch(_, branch) => {
            for (_, event) in branch.transcript.timeline(extras) {
                visit(event, true, extras, each);
            }
        }
    }
}

fn request(call: &ToolCall) -> String {
    let mut parts = text::strings_in(&call.arguments);
    if parts.is_empty() {
        parts.extend(call.command.iter().chain(&call.paths).map(String::as_str));
    }
    parts.join("\n")
}
