//! Takes Codex's wrapping off a tool's output, and reads from it how the call ended.

use serde::Deserialize;

use crate::session::{CallStatus, ToolKind};

/// How the lines begin that Codex puts before `Output:`.
const HEADER: [&str; 5] = ["Chunk ID: ", "Exit code: ", "Wall time", "Script ", "Process "];
const EXITED: [&str; 2] = ["Exit code: ", "Process exited with code "];
const RUNNING: [&str; 2] = ["Process running with session ID ", "Script running with cell ID "];
const REFUSALS: [&str; 3] = ["rejected by user", "user rejected MCP", "user cancelled MCP"];
/// How Codex begins the errors that any tool can end in.
const ERRORS: [&str; 7] = [
    "aborted",
    "failed ",
    "execution error",
    "unsupported ",
    "tool call error",
    "collab spawn failed",
    "request_user_input ",
];
/// Commands and patches that ran have a header, so without one these words are Codex's.
const FAULTS: [&str; 5] = ["failed", "reject", "invalid", "error", "timed out"];

pub struct Outcome {
    pub status: CallStatus,
    /// The id by which a later call can poll it, if it is still running.
    pub process: Option<String>,
    pub output: String,
}

impl Outcome {
    pub fn of(text: String, kind: ToolKind) -> Self {
        Self::enveloped(&text).or_else(|| Self::headed(&text)).unwrap_or_else(|| Self {
            status: bare_status(&text, kind),
            process: None,
            output: text,
        })
    }

    fn enveloped(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            output: String,
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            exit_code: i64,
        }
        let Envelope { output, metadata } = serde_json::from_str(text).ok()?;
        Some(Self { status: CallStatus::of(metadata.exit_code == 0), process: None, output })
    }

    pub fn headed(text: &str) -> Option<Self> {
        HEADER.iter().find(|start| text.starts_with(*start))?;
        let (header, output) = text.split_once("\nOutput:")?;
        let field = |names: &[&str]| {
            header.lines().find_map(|line| names.iter().find_map(|name| line.strip_prefix(name)))
        };
        let is_stopped = field(&["Script failed", "Script terminated"]).is_some();
        let process = field(&RUNNING).map(Into::into);
        let status = match process {
            Some(_) => CallStatus::NoResult,
            None => CallStatus::of(!is_stopped && field(&EXITED).is_none_or(|code| code == "0")),
        };
        let output = output.strip_prefix('\n').unwrap_or(output);
        // A patch that is applied through `exec_command` has a second header.
        let is_patch = header.starts_with("Wall time") && !header.contains('\n');
        let inner = (is_patch && output.starts_with(EXITED[0])).then(|| Self::headed(output));
        inner.flatten().or_else(|| Some(Self { status, process, output: output.into() }))
    }
}

fn bare_status(text: &str, kind: ToolKind) -> CallStatus {
    let first = text.lines().find(|line| !line.starts_with("Wall time")).unwrap_or_default();
    let is_local = matches!(kind, ToolKind::Shell | ToolKind::Edit);
    let has_failed = ERRORS.iter().any(|start| first.starts_with(start))
        || first.starts_with("write_stdin failed")
        || (is_local && FAULTS.iter().any(|word| first.contains(word)));
    let is_refusal = |words: &&str| first.starts_with(words) || (is_local && first.contains(words));
    // A rule in the configuration is worded much like the user's own refusal.
    match REFUSALS.iter().any(is_refusal) && !first.contains("approval settings") {
        true => CallStatus::Refused,
        false => CallStatus::of(!has_failed),
    }
}
