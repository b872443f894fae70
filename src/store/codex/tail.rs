//! What the last records of a rollout say: when it was last active, and what it has used.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::lines::{self, Line};
use crate::session::Time;
use crate::store::files::{Count, Text};
use crate::store::files::{Keep, Next};

const FIRST_WINDOW: u64 = 8 * 1024;
/// How far back to look for the tokens and the model, which a rollout may lack.
const WIDEST_WINDOW: u64 = 2 * 1024 * 1024;
/// Opening a thread adds records too, which are not among these.
const ACTIVITY: [&str; 6] = [
    "user_message",
    "agent_message",
    "item_completed",
    "task_complete",
    "function_call",
    "function_call_output",
];

#[derive(Default)]
pub struct Tail {
    pub last_active: Option<Time>,
    /// Fresh tokens and cached ones.
    pub tokens: Option<(u64, u64)>,
    pub model: Option<String>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    info: Option<Info>,
    #[serde(default)]
    model: Value,
}

#[derive(Deserialize)]
struct Info {
    total_token_usage: Usage,
}

/// The input includes what was read from a cache or written to one, and the output the reasoning.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: Count,
    cached_input_tokens: Count,
    output_tokens: Count,
}

impl Tail {
    pub fn read(path: &Path, bytes: u64, needs_model: bool) -> io::Result<Self> {
        let mut window = if lines::is_compressed(path) { u64::MAX } else { FIRST_WINDOW };
        loop {
            let source = match bytes.checked_sub(window) {
                None | Some(0) => lines::open(path)?,
                Some(start) => {
                    let mut file = File::open(path)?;
                    file.seek(SeekFrom::Start(start))?;
                    Box::new(file)
                }
            };
            let mut tail = Self::default();
            lines::read(source, Keep::Start, |line| {
                tail.note(line);
                Next::GoOn
            })?;
            let is_whole = tail.tokens.is_some() && (tail.model.is_some() || !needs_model);
            let is_enough = tail.last_active.is_some() && (is_whole || window >= WIDEST_WINDOW);
            if is_enough || window >= bytes {
                return Ok(tail);
            }
            window = window.saturating_mul(16);
        }
    }

    fn note(&mut self, line: &Line<'_>) {
        let Some(payload) = super::record::parse::<Payload<'_>>(line.payload) else { return };
        if ACTIVITY.contains(&&*payload.kind) {
            self.last_active = self.last_active.max(line.time());
        }
        if let Some(Info { total_token_usage: usage }) = payload.info {
            let cached = usage.cached_input_tokens.0;
            let fresh = usage.input_tokens.0.saturating_sub(cached);
            let counts = (fresh.saturating_add(usage.output_tokens.0), cached);
            // When the context overflows, Codex writes a total of zeros.
            self.tokens = Some(counts).filter(|&counts| counts != (0, 0)).or(self.tokens);
        }
        if let ("turn_context" | "token_usage_record", Value::String(model)) =
            (&*line.kind, payload.model)
        {
            self.model = Some(model);
        }
    }
}
