//! Masks and cuts the tool calls, sub-agents and branches of an export.

use std::num::NonZeroUsize;

use serde_json::Value;

use crate::session::{Extras, Fact, ToolCall, Transcript, secrets};

const CUT: &str = "… [cut here]";

/// How an export departs from the transcript.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shaping {
    pub redact: bool,
    pub active_only: bool,
    pub max_chars: Option<NonZeroUsize>,
    /// Keep a long reply that repeats an earlier one.
    pub repeats: bool,
    pub extras: Extras,
}

pub struct Shaper {
    shaping: Shaping,
    /// How many credentials it has masked.
    pub masked: usize,
    /// How many texts it has cut.
    pub cut: usize,
}

impl Shaping {
    /// Where a text is to be cut, if it is too long.
    pub(super) fn end_of(self, text: &str) -> Option<usize> {
        text.char_indices().nth(self.max_chars?.get()).map(|(end, _)| end)
    }
}

impl Shaper {
    pub fn new(shaping: Shaping) -> Self {
        Self { shaping, masked: 0, cut: 0 }
    }

    /// Shapes all but the transcript's own messages, and removes what was not asked for.
    pub fn shape(&mut self, transcript: &mut Transcript) {
        let Transcript { tool_calls, sub_agents, branches, .. } = transcript;
        if !self.shaping.extras.tools {
            tool_calls.clear();
            sub_agents.clear();
        }
        tool_calls.iter_mut().for_each(|call| self.call(call));
        sub_agents.iter_mut().for_each(|sub_agent| self.nested(&mut sub_agent.transcript));
        // The header names the commits and files of branches that are left out, too.
        let mut uncounted = Self::new(self.shaping);
        let shaper = if self.shaping.extras.branches { self } else { &mut uncounted };
        branches.iter_mut().for_each(|branch| shaper.nested(&mut branch.transcript));
    }

    fn nested(&mut self, transcript: &mut Transcript) {
        transcript.messages.iter_mut().for_each(|message| self.text(&mut message.text));
        self.shape(transcript);
    }

    fn call(&mut self, call: &mut ToolCall) {
        let ToolCall { name, command, paths, facts, arguments, output, diff, .. } = call;
        paths.iter_mut().chain([name]).for_each(|text| self.mask(text));
        command.iter_mut().chain(diff).chain([output]).for_each(|text| self.text(text));
        if self.shaping.redact {
            self.masked += secrets::mask_json(arguments);
        }
        self.cut_strings(arguments);
        for fact in facts {
            match fact {
                Fact::Changed(path) => self.mask(path),
                // Only the router shows these, and it masks what it shows.
                Fact::Removed(_) | Fact::Branch { .. } => {}
                Fact::Commit(commit) => self.mask(&mut commit.subject),
                Fact::Tests { command, summary, .. } => {
                    summary.iter_mut().chain([command]).for_each(|text| self.text(text));
                }
                Fact::Plan { text, .. } => self.text(text),
                Fact::Todos(todos) => todos.iter_mut().for_each(|todo| self.text(&mut todo.text)),
                Fact::Answer { question, answer } => {
                    [question, answer].into_iter().for_each(|text| self.text(text));
                }
            }
        }
    }

    /// Masking comes first, as half a credential would not be recognised.
    fn text(&mut self, text: &mut String) {
        self.mask(text);
        self.shorten(text);
    }

    fn mask(&mut self, text: &mut String) {
        if self.shaping.redact {
            self.masked += secrets::mask_in_place(text);
        }
    }

    fn shorten(&mut self, text: &mut String) {
        if let Some(end) = self.shaping.end_of(text) {
            text.replace_range(end.., CUT);
            self.cut += 1;
        }
    }

    fn cut_strings(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.shorten(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.cut_strings(item)),
            Value::Object(members) => members.values_mut().for_each(|it| self.cut_strings(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}
