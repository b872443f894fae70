//! The records of a rollout file, plain or compressed, each with the place where it ends.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::session::Time;
use crate::store::files::{self, Keep, RecordTypes, Text};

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

pub enum Next {
    GoOn,
    Stop,
    /// The record is of a known kind, and could not be understood.
    Unreadable,
}

impl Line<'_> {
    pub fn time(&self) -> Option<Time> {
        Time::parse_rfc3339(self.timestamp.as_deref()?)
    }
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    Ok(if is_compressed(path) { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

/// Returns how many lines could not be read.
pub fn read(source: impl Read, mut visit: impl FnMut(&Line<'_>) -> Next) -> io::Result<usize> {
    let (end, stopped) = (Cell::new(0), Cell::new(false));
    let source = BufReader::with_capacity(32 * 1024, source);
    let source = OneAtATime { source, given: 0, end: &end, stopped: &stopped };
    let reading = files::read_lines(source, Keep::Text, |text| {
        let Ok(line) = serde_json::from_str::<Line<'_>>(text) else { return false };
        let next = visit(&Line { text, end: end.get(), ..line });
        stopped.set(stopped.get() || matches!(next, Next::Stop));
        !matches!(next, Next::Unreadable)
    })?;
    Ok(reading.skipped)
}

/// Never gives out more than the rest of a line, so it knows where the line being read ends.
struct OneAtATime<'a, R> {
    source: BufReader<R>,
    given: u64,
    end: &'a Cell<u64>,
    stopped: &'a Cell<bool>,
}

impl<R: Read> Read for OneAtATime<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.stopped.get() {
            return Ok(0);
        }
        let ready = self.source.fill_buf()?;
        let ready = &ready[..ready.len().min(into.len())];
        let line_break = memchr::memchr(b'\n', ready);
        let length = line_break.map_or(ready.len(), |at| at + 1);
        into[..length].copy_from_slice(&ready[..length]);
        self.source.consume(length);
        self.given += length as u64;
        if line_break.is_some() {
            self.end.set(self.given);
        }
        Ok(length)
    }
}
