//! Keeps the credentials that would be reported from a model and from reports. Code stays as it is.

use std::borrow::Cow;

use serde_json::Value;

use super::{Redactor, credentials, masking};
use crate::session::{Fact, Order, Result, Transcript};

/// A title or a line without its credentials. Call it before the text is cut short.
pub fn hidden(text: &str) -> Cow<'_, str> {
    let found = credentials(text.as_bytes()).into_iter().map(|it| masking::whole(text, it.range));
    masking::replaced(text, &super::merged(found.collect()))
}

/// The credentials in a transcript, with its calls, sub-agents and branches.
pub fn in_transcript(transcript: &Transcript) -> Vec<String> {
    let values = |text: &str| {
        Vec::from_iter(credentials(text.as_bytes()).iter().map(|it| it.value(text.as_bytes())))
    };
    let mut all: Vec<String> = transcript.messages.iter().flat_map(|it| values(&it.text)).collect();
    for call in &transcript.tool_calls {
        let arguments = call.arguments.to_string();
        let texts = [&arguments, &call.output].into_iter().chain(&call.command).chain(&call.diff);
        all.extend(texts.flat_map(|text| values(text)));
    }
    let nested = transcript.sub_agents.iter().map(|it| &it.transcript);
    all.extend(
        nested.chain(transcript.branches.iter().map(|it| &it.transcript)).flat_map(in_transcript),
    );
    all.order();
    all.dedup();
    all
}

impl Redactor {
    /// Before it is cut into pages, as the rules would not know half of a secret.
    pub fn hide_in_transcript(&self, transcript: &mut Transcript) {
        transcript.messages.iter_mut().for_each(|it| self.hide_in_place(&mut it.text));
        for call in &mut transcript.tool_calls {
            self.hide_in_json(&mut call.arguments);
            let facts = call.facts.iter_mut().filter_map(|fact| match fact {
                Fact::Plan { text, .. }
                | Fact::Answer { answer: text, .. }
                | Fact::Tests { command: text, .. } => Some(text),
                _ => None,
            });
            let texts =
                facts.chain([&mut call.output]).chain(&mut call.command).chain(&mut call.diff);
            texts.for_each(|text| self.hide_in_place(text));
        }
        let nested = transcript.sub_agents.iter_mut().map(|it| &mut it.transcript);
        nested
            .chain(transcript.branches.iter_mut().map(|it| &mut it.transcript))
            .for_each(|it| self.hide_in_transcript(it));
    }

    fn hide_in_json(&self, value: &mut Value) {
        each_string(value, &mut |text| self.hide_in_place(text));
    }
}

/// Hides the `known` secrets in every string, and those that the rules find there.
pub fn hide_in_json(value: &mut Value, known: &[String]) -> Result<()> {
    if !known.is_empty() {
        Redactor::new(known.iter().map(String::as_str))?.hide_in_json(value);
    }
    each_string(value, &mut |text| {
        let found: Vec<_> = credentials(text.as_bytes())
            .into_iter()
            .map(|it| masking::whole(text, it.range))
            .collect();
        if !found.is_empty() {
            *text = masking::replaced(text, &super::merged(found)).into_owned();
        }
    });
    Ok(())
}

fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(members) => members.values_mut().for_each(|it| each_string(it, visit)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
