//! The one turn in which an agent acknowledges that a session is parked.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::session::{Error, Progress, Result, Role, Transcript, text};
use crate::store::Launch;

pub const PROMPT: &str =
    "Reply with exactly PARKED and nothing else. This session is reserved for later: do no work.";

const PATIENCE: Duration = Duration::from_secs(180);
const GLANCE: Duration = Duration::from_millis(20);

/// Runs the turn, and then ends whatever the agent started.
pub fn run(launch: &Launch, progress: &Progress) -> Result<()> {
    let failed = |cause: std::io::Error| launch.cannot_run(&cause);
    let mut command = launch.command()?;
    // What it prints is not passed on, as a provider's error may quote the key.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut agent = command.process_group(0).spawn().map_err(failed)?;
    let started = Instant::now();
    let outcome = loop {
        match agent.try_wait() {
            Ok(None) if progress.is_cancelled() => break Err("it was interrupted".to_owned()),
            Ok(None) if started.elapsed() > PATIENCE => break Err("the agent took too long".into()),
            Ok(None) => std::thread::sleep(GLANCE),
            Ok(Some(status)) if status.success() => break Ok(()),
            Ok(Some(status)) => break Err(format!("the agent ended with {status}")),
            Err(cause) => break Err(cause.to_string()),
        }
    };
    let _ = kill_process_group(Pid::from_child(&agent), Signal::KILL);
    let _ = agent.wait();
    outcome.map_err(Error::failed)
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
