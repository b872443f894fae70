//! The one turn in which an agent acknowledges that a session is parked.

use std::process::Stdio;
use std::time::Duration;

use crate::one_shot::process::{self, Ending};
use crate::session::{Error, Progress, Result, Role, Transcript, text};
use crate::store::Launch;

pub const PROMPT: &str =
    "Reply with exactly PARKED and nothing else. This session is reserved for later: do no work.";

const PATIENCE: Duration = Duration::from_secs(180);

/// Runs the turn, and then ends whatever the agent started.
pub fn run(launch: &Launch, progress: &Progress) -> Result<()> {
    let failed = |cause: std::io::Error| launch.cannot_run(&cause);
    let mut command = launch.command()?;
    // What it prints is not passed on, as a provider's error may quote the key.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match process::run(&mut command, PATIENCE, &[], progress).map_err(failed)? {
        Ending::Exited(status) if status.success() => Ok(()),
        Ending::Exited(status) => Err(Error::failed(format!("the agent ended with {status}"))),
        Ending::Cancelled => Err(Error::failed("it was interrupted")),
        Ending::TimedOut | Ending::Flooded => Err(Error::failed("the agent took too long")),
    }
}

/// The store is the witness, not what the agent printed.
pub fn check(transcript: &Transcript) -> Result<()> {
    if transcript.is_acknowledgement() {
        return Ok(());
    }
    let reply = transcript.messages.iter().rfind(|message| message.role == Role::Assistant);
    Err(Error::failed(match reply {
        _ if !transcript.tool_calls.is_empty() => "the model called a tool".into(),
        Some(reply) => format!("the reply was {}, not PARKED", text::quoted(&reply.text)),
        None => "there was no reply".into(),
    }))
}
