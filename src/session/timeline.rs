//! A transcript's messages, tool calls, sub-agents and branches as one sequence.

use super::{Branch, Depth, Message, SubAgent, ToolCall, Transcript};
use crate::session::Order;

/// What is wanted besides the messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// Tool calls and sub-agents.
    pub tools: bool,
    pub branches: bool,
}

/// Messages, calls and branches are each numbered from 1.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Message(usize, &'a Message),
    Call(usize, &'a ToolCall),
    SubAgent(&'a SubAgent),
    Branch(usize, &'a Branch),
}

impl Extras {
    pub fn any(self) -> bool {
        self.tools || self.branches
    }

    pub fn depth(self) -> Depth {
        if self.tools { Depth::Everything } else { Depth::Said }
    }
}

impl Transcript {
    /// Each event, with how many messages came before it. A sub-agent follows the call that started
    /// it, and comes last if that is not known.
    pub fn timeline(&self, extras: Extras) -> Vec<(usize, Event<'_>)> {
        let (mut events, end) = (Vec::new(), self.messages.len());
        let sub_agents = if extras.tools { &self.sub_agents[..] } else { &[] };
        for (at, call) in self.tool_calls.iter().enumerate().filter(|_| extras.tools) {
            let position = call.position.min(end);
            events.push((position, Event::Call(at + 1, call)));
            let started = sub_agents.iter().filter(|sub| sub.call == Some(at));
            events.extend(started.map(|sub| (position, Event::SubAgent(sub))));
        }
        let branches = (1..).zip(&self.branches).filter(|_| extras.branches);
        events.extend(branches.map(|(n, it)| (it.position.min(end), Event::Branch(n, it))));
        let messages = self.messages.iter().enumerate();
        events.extend(messages.map(|(at, message)| (at, Event::Message(at + 1, message))));
        let is_loose = |sub: &&SubAgent| sub.call.is_none_or(|at| at >= self.tool_calls.len());
        events.extend(sub_agents.iter().filter(is_loose).map(|sub| (end, Event::SubAgent(sub))));
        events.order_by_key(|(position, _)| *position);
        events
    }
}
