//! The fields that matter of an event, an item within one, or what the model saw.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::store::files::Text;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub item: Option<&'a RawValue>,
    #[serde(borrow, alias = "text")]
    pub message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(borrow, alias = "input", alias = "action")]
    pub arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    pub output: Option<&'a RawValue>,
    #[serde(borrow)]
    pub images: Option<&'a RawValue>,
    #[serde(borrow)]
    pub local_images: Option<&'a RawValue>,
    pub id: Value,
    pub role: Value,
    pub name: Value,
    pub call_id: Value,
    pub status: Value,
    pub num_turns: Value,
    pub goal: Value,
    pub target: Value,
    pub event_id: Value,
    pub agent_thread_id: Value,
}

pub fn parse<'a, T: Deserialize<'a>>(json: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(json?.get()).ok()
}

/// The texts among a list of parts.
pub fn parts(content: Option<&RawValue>) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Part {
        text: Option<String>,
    }
    Some(parse::<Vec<Part>>(content)?.into_iter().filter_map(|part| part.text).collect())
}
