//! What the tool calls prove, and which message to cite for it.

use crate::handoff::Export;
use crate::session::{Fact, Role, ToolCall};

/// A fact, with the message that cites it.
pub struct Evidence<'a> {
    pub fact: &'a Fact,
    pub number: usize,
    pub call: &'a ToolCall,
}

/// In order. A sub-agent's changes and commits count as those of the call that started it.
pub fn gather<'a>(export: &Export<'a>) -> Vec<Evidence<'a>> {
    let (transcript, mut found) = (export.transcript, Vec::new());
    for (at, call) in transcript.tool_calls.iter().enumerate() {
        let Some(number) = reporting_message(export, call.position) else { continue };
        let started = transcript.sub_agents.iter().filter(|sub| sub.call == Some(at));
        let delegated = started.flat_map(|sub| &sub.transcript.tool_calls).flat_map(|it| &it.facts);
        let lasting = delegated
            .filter(|fact| matches!(fact, Fact::Changed(_) | Fact::Removed(_) | Fact::Commit(_)));
        let facts = call.facts.iter().chain(lasting);
        found.extend(facts.map(|fact| Evidence { fact, number, call }));
    }
    found
}

/// What came after `position` messages is cited by the reply after it, or else the message before.
pub fn reporting_message(export: &Export<'_>, position: usize) -> Option<usize> {
    let messages = &export.messages;
    let next = messages.partition_point(|numbered| numbered.number <= position);
    if !export.keeps_what_follows(position) {
        return None;
    }
    let reply = messages.get(next).filter(|numbered| numbered.message.role == Role::Assistant);
    reply.or_else(|| messages.get(next.saturating_sub(1))).map(|numbered| numbered.number)
}
