//! The fields of a line that we read. The rest is passed over without being built.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::session::Time;
use crate::store::files::{Content, Count, RecordTypes, Text};

pub const TYPES: RecordTypes = RecordTypes {
    of: |line| Some(serde_json::from_str::<Link<'_>>(line).ok()?.kind.to_string()),
    said: "user assistant",
    others: "agent-color agent-name agent-setting ai-title api-request* atis-latch attachment \
        call-started content-replacement continued-in cost-state custom-title file-history-* \
        last-prompt mode permission-mode pr-link progress queue-operation relocated summary \
        system tag tools-used",
};

/// `C` is what to make of a message's content.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a, C: Deserialize<'de>"))]
pub struct Record<'a, C> {
    #[serde(rename = "type", default)]
    pub kind: Text<'a>,
    pub subtype: Option<Text<'a>>,
    /// Only the records of the conversation's tree have one.
    pub uuid: Option<Text<'a>>,
    pub parent_uuid: Option<Text<'a>>,
    pub logical_parent_uuid: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub git_branch: Option<Text<'a>>,
    pub entrypoint: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_api_error_message: Option<bool>,
    pub message: Option<Said<'a, C>>,
    pub attachment: Option<Attachment<'a>>,
    pub forked_from: Option<Origin<'a>>,
    pub compact_metadata: Option<&'a RawValue>,
    pub tool_use_result: Option<&'a RawValue>,
    #[serde(default)]
    pub origin: Value,
    /// Of a progress record.
    pub data: Option<&'a RawValue>,
    #[serde(rename = "parentToolUseID")]
    pub parent_tool_use_id: Option<Text<'a>>,
    /// Of a record of the queue.
    pub operation: Option<Text<'a>>,
    pub content: Option<&'a RawValue>,
    pub leaf_uuid: Option<Text<'a>>,
    /// Of a `last-prompt` record that follows a rewind.
    #[serde(default)]
    pub explicit: Value,
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub summary: Option<String>,
    pub relocated_cwd: Option<String>,
    #[serde(rename = "totalCostUSD")]
    pub total_cost: Option<f64>,
}

#[derive(Deserialize)]
pub struct Said<'a, C> {
    /// Shared by the records of one reply.
    #[serde(borrow)]
    pub id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub content: Option<C>,
    pub usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: Count,
    pub output_tokens: Count,
    pub cache_creation_input_tokens: Count,
    pub cache_read_input_tokens: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment<'a> {
    #[serde(rename = "type", default, borrow)]
    pub kind: Text<'a>,
    pub command_mode: Option<Text<'a>>,
    pub prompt: Option<&'a RawValue>,
    #[serde(default)]
    pub is_meta: Value,
    #[serde(default)]
    pub origin: Value,
}

/// The progress of a sub-agent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delegated<'a> {
    pub agent_id: String,
    #[serde(borrow)]
    pub message: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin<'a> {
    #[serde(borrow)]
    pub session_id: Option<Text<'a>>,
}

#[derive(Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type", default, borrow)]
    pub kind: Text<'a>,
    pub text: Option<String>,
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<Text<'a>>,
    #[serde(default)]
    pub is_error: Value,
    pub content: Option<&'a RawValue>,
}

pub type Blocks<'a> = Content<Block<'a>>;

/// What is left of a record whose other fields have shapes that we do not know.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    uuid: Option<Text<'a>>,
    parent_uuid: Option<Text<'a>>,
}

impl<'a, C: Deserialize<'a>> Record<'a, C> {
    pub fn parse(line: &'a str) -> Option<Self> {
        serde_json::from_str(line).ok().or_else(|| {
            let Link { kind, uuid, parent_uuid } = serde_json::from_str(line).ok()?;
            // Every field has a default, whatever `C` is.
            let empty: Self = serde_json::from_str("{}").ok()?;
            Some(Self { kind, uuid, parent_uuid, ..empty })
        })
    }

    /// Whether it is part of the conversation. Files made by other tools may have no ids.
    pub fn is_turn(&self) -> bool {
        self.uuid.is_some() || matches!(&*self.kind, "user" | "assistant")
    }

    pub fn is_local_command(&self) -> bool {
        self.subtype.as_deref() == Some("local_command")
    }

    pub fn time(&self) -> Option<Time> {
        Time::parse_rfc3339(self.timestamp.as_ref()?)
    }

    /// The model that replied, unless Claude Code made the reply up itself.
    pub fn model(&self) -> Option<&str> {
        self.message.as_ref()?.model.as_deref().filter(|&model| model != SYNTHETIC)
    }
}

pub const SYNTHETIC: &str = "<synthetic>";

/// Whether the line is one of the bulky copies that tell us nothing.
pub fn is_copy(line: &str) -> bool {
    let kind = line.strip_prefix(r#"{"type":""#).unwrap_or_default();
    (kind.starts_with("api-request") || kind.starts_with("file-history-"))
        // One that was cut short may have a record of ours behind it.
        && line.ends_with('}')
        && memchr::memmem::find(line.as_bytes(), br#"{"parentUuid":"#).is_none()
}
