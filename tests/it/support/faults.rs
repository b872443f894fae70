//! Runs that are killed, paused or short of room.

use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::{BINARY, Home, Run};

pub const COMMIT: &[&str] = &["commit", "--yes"];
pub const UNDO: &[&str] = &["undo", "--yes"];

/// A run that has stopped at a fail point, so that a test can act at that very moment.
pub struct Paused(Option<Child>);

impl Home {
    /// One of our own durable files.
    pub fn data(&self, name: &str) -> PathBuf {
        let base =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
        self.join(base).join("librarian").join(name)
    }

    /// Shows the dry run that `commit --yes` or `undo --yes` needs.
    #[track_caller]
    pub fn preview(&self, arguments: &[&str]) -> Run {
        self.run(&[arguments[0], "--dry-run"]).exits(0)
    }

    #[track_caller]
    pub fn die_at(&self, point: &str, arguments: &[&str]) {
        let run = Run::of(self.command(arguments).env("LIBRARIAN_FAIL_AT", point));
        assert_eq!(run.code, None, "it did not reach {point}: {run:#?}");
    }

    #[track_caller]
    pub fn pause_at(&self, point: &str, arguments: &[&str]) -> Paused {
        self.try_pause_at(point, arguments).unwrap_or_else(|| panic!("it did not reach {point}"))
    }

    /// `None` if it ends before it gets there.
    pub fn try_pause_at(&self, point: &str, arguments: &[&str]) -> Option<Paused> {
        let mut command = self.command(arguments);
        command.env("LIBRARIAN_STOP_AT", point).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        let pid = Pid::from_child(&child);
        let mut paused = Paused(Some(child));
        let (_, status) = waitpid(Some(pid), WaitOptions::UNTRACED).unwrap().unwrap();
        // One that has ended must not be killed, as its id may be another's by then.
        paused.0.take_if(|_| !status.stopped());
        status.stopped().then_some(paused)
    }

    /// Runs under the shell's `ulimit` settings. A write past a limit on size fails with an error.
    pub fn run_limited(&self, limits: &str, arguments: &[&str]) -> Run {
        let script = format!("trap '' XFSZ; {limits}; exec \"$0\" \"$@\"");
        Run::of(self.program("/bin/sh").args(["-c", &script, BINARY]).args(arguments))
    }

    /// Undoes commits until there is none left to undo.
    #[track_caller]
    pub fn undo_all(&self) {
        for _ in 0..100 {
            if self.run(&["undo", "--dry-run"]).code != Some(0) {
                return;
            }
            self.run(UNDO).exits(0);
        }
        panic!("the undos do not come to an end: {}", self.ok(&["log"]));
    }
}

impl Paused {
    pub fn resume(mut self) -> Run {
        let child = self.0.take().unwrap();
        kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Run { command: "paused".into(), code: output.status.code(), stdout, stderr }
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
