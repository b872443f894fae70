//! Runs a program to its end, and then ends whatever it started.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::session::Progress;

const POLL: Duration = Duration::from_millis(20);
/// How long a program has to tidy up after it is told to end.
const GRACE: Duration = Duration::from_secs(2);
const MOST_OUTPUT_BYTES: u64 = 32 << 20;

#[derive(Debug, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    Cancelled,
    TimedOut,
    Flooded,
}

/// `outputs` are the files that it prints to.
pub fn run(
    command: &mut Command,
    timeout: Duration,
    outputs: &[&Path],
    progress: &Progress,
) -> io::Result<Ending> {
    if progress.is_cancelled() {
        return Ok(Ending::Cancelled);
    }
    let mut child = command.process_group(0).spawn()?;
    let (group, started) = (Pid::from_child(&child), Instant::now());
    let is_flooded = |file: &&Path| file.metadata().is_ok_and(|it| it.len() > MOST_OUTPUT_BYTES);
    let ending = loop {
        match child.try_wait() {
            _ if progress.is_cancelled() => break Ok(Ending::Cancelled),
            _ if outputs.iter().any(is_flooded) => break Ok(Ending::Flooded),
            Ok(None) if started.elapsed() > timeout => break Ok(Ending::TimedOut),
            Ok(None) => std::thread::sleep(POLL),
            Ok(Some(status)) => break Ok(Ending::Exited(status)),
            Err(cause) => break Err(cause),
        }
    };
    let _ = kill_process_group(group, Signal::TERM);
    let told = Instant::now();
    while matches!(child.try_wait(), Ok(None)) && told.elapsed() < GRACE {
        std::thread::sleep(POLL);
    }
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait();
    ending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_ended_even_if_it_ignores_the_request() {
        let mut command = Command::new("sh");
        command.args(["-c", "trap '' TERM; sleep 100000"]);
        let ending = run(&mut command, Duration::from_millis(200), &[], &Progress::default());
        assert_eq!(ending.ok(), Some(Ending::TimedOut));
    }
}
