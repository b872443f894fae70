//! The records of a rollout file, plain or compressed, each with the place where it ends.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::session::Time;
use crate::store::files::{self, Keep, Next, Reading, RecordTypes, Text};
pub use crate::store::rewriting::is_compressed;

/// An event and an item are named with their own type too.
pub const TYPES: RecordTypes = RecordTypes {
    of: type_of,
    said: "event_msg/user_message event_msg/agent_message event_msg/item_completed message",
    others: "compacted function_call function_call_output local_shell_call reasoning session_meta \
        token_usage_record turn_context world_state \
        event_msg/agent_reasoning* event_msg/context_compacted event_msg/entered_review_mode \
        event_msg/error event_msg/exec_command_end event_msg/exited_review_mode \
        event_msg/mcp_tool_call_end event_msg/patch_apply_end event_msg/task_complete \
        event_msg/task_started event_msg/thread_name_updated event_msg/thread_rolled_back \
        event_msg/thread_settings_applied event_msg/token_count event_msg/turn_aborted \
        event_msg/thread_goal_updated event_msg/sub_agent_activity response_item/tool_search_* \
        event_msg/web_search_end response_item/compaction response_item/custom_tool_call* \
        response_item/function_call* response_item/ghost_snapshot response_item/local_shell_call \
        response_item/message response_item/reasoning response_item/web_search_call",
};

/// The earliest releases wrote a header and notes with no type.
fn type_of(text: &str) -> Option<String> {
    let line: Line<'_> = serde_json::from_str(text).ok()?;
    match (&*line.kind, line.payload) {
        ("", _) => None,
        (outer @ ("event_msg" | "response_item"), Some(payload)) => {
            let inner: Line<'_> = serde_json::from_str(payload.get()).ok()?;
            Some(format!("{outer}/{}", &*inner.kind))
        }
        (kind, _) => Some(kind.into()),
    }
}

/// The envelope around a record. The earliest releases wrote none, so all of it may be absent.
#[derive(Deserialize)]
pub struct Line<'a> {
    #[serde(borrow)]
    timestamp: Option<Text<'a>>,
    pub ordinal: Option<u64>,
    #[serde(borrow, default, rename = "type")]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub payload: Option<&'a RawValue>,
    /// The whole line.
    #[serde(skip)]
    pub text: &'a str,
    /// The offset after its line break, in uncompressed bytes.
    #[serde(skip)]
    pub end: u64,
}

impl Line<'_> {
    pub fn time(&self) -> Option<Time> {
        Time::parse_rfc3339(self.timestamp.as_deref()?)
    }
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    Ok(if is_compressed(path) { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

pub fn read(
    source: impl Read,
    keep: Keep,
    mut visit: impl FnMut(&Line<'_>) -> Next,
) -> io::Result<Reading> {
    files::read_records(source, keep, |text, end| offer(text, end, &mut visit))
}

pub fn offer(text: &str, end: u64, visit: impl FnOnce(&Line<'_>) -> Next) -> Next {
    let line = serde_json::from_str::<Line<'_>>(text);
    line.map_or(Next::Unreadable, |line| visit(&Line { text, end, ..line }))
}
