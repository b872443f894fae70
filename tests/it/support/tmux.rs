//! A tmux server of a test's own, with its socket in the test's home.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Home, Run};

const PATIENCE: Duration = Duration::from_secs(120);

/// It is killed when it is dropped.
pub struct Tmux<'a> {
    home: &'a Home,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// With one session, `work`, whose pane `%0` has a shell.
    pub fn start(home: &'a Home) -> Self {
        let tmux = Self { home, socket: home.join("tmux.socket") };
        let session = ["new-session", "-d", "-s", "work", "-x", "140", "-y", "50", "sh"];
        // A server that was just killed may still have the socket.
        wait_until("tmux to start", || Run::of(tmux.command().args(session)).code == Some(0));
        tmux
    }

    fn command(&self) -> Command {
        let mut command = self.home.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        Run::of(self.command().args(arguments)).exits(0).stdout.trim_end().into()
    }

    /// Opens a window with a shell, types this line there, and returns its pane's id.
    pub fn window(&self, line: &str) -> String {
        let pane = self.run(&["new-window", "-d", "-P", "-F", "#{pane_id}", "sh"]);
        self.enter(&pane, line);
        pane
    }

    pub fn enter(&self, pane: &str, line: &str) {
        self.run(&["send-keys", "-t", pane, "-l", line]);
        self.run(&["send-keys", "-t", pane, "Enter"]);
    }

    /// Types a line to a real agent, which takes a quick Enter for part of a paste.
    pub fn say(&self, pane: &str, line: &str) {
        self.run(&["send-keys", "-t", pane, "-l", line]);
        self.wait_for(pane, line);
        std::thread::sleep(Duration::from_secs(1));
        self.run(&["send-keys", "-t", pane, "Enter"]);
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-J", "-t", pane])
    }

    #[track_caller]
    pub fn wait_for(&self, pane: &str, text: &str) {
        let has_come = holds_in_time(|| self.screen(pane).contains(text));
        assert!(has_come, "waited for {text:?}, and saw\n{}", self.screen(pane));
    }

    /// Runs `librarian` with the variables of pane `%0`, but with no terminal.
    pub fn librarian(&self, arguments: &[&str]) -> Run {
        let server = self.run(&["display-message", "-p", "#{socket_path},#{pid},0"]);
        Run::of(self.home.command(arguments).env("TMUX", server).env("TMUX_PANE", "%0"))
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(holds_in_time(holds), "waited for {what}");
}

fn holds_in_time(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    true
}
