//! Shells and fake agents in the panes of a private tmux server.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use crate::support::tmux::Tmux;

impl Tmux<'_> {
    pub(super) fn shell(&self) -> String {
        self.window("true")
    }

    /// Opens a window with a fake agent running in its shell, and returns the pane's id.
    pub(super) fn fake(&self, command: &str) -> String {
        let pane = self.shell();
        self.start_fake(&pane, command);
        pane
    }

    pub(super) fn start_fake(&self, pane: &str, command: &str) {
        self.enter(pane, &format!("sh $FAKES/{command}"));
        self.finish(pane, "true");
    }

    pub(super) fn quit_fake(&self, pane: &str) {
        self.enter(pane, "exit");
        self.finish(pane, "true");
    }

    /// Has a shell or a fake agent run a line, and waits until it has.
    #[track_caller]
    pub(super) fn finish(&self, pane: &str, line: &str) {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        self.enter(pane, &format!("{line}; echo done-$((0+{count}))."));
        self.wait_for(pane, &format!("done-{count}."));
    }

    /// The session that bare `resume` takes in the pane's shell, and what it says of that.
    #[track_caller]
    pub(super) fn resumed(&self, pane: &str) -> (String, String) {
        let home = self.run(&["show-environment", "-g", "HOME"]).replacen("HOME=", "", 1);
        self.finish(pane, "$L resume --print --json > ~/answer 2> ~/notes");
        let read = |name| std::fs::read_to_string(format!("{home}/{name}")).unwrap();
        let answer: Value = serde_json::from_str(&read("answer")).expect("no answer");
        (answer["session"]["id"].as_str().expect("no session").into(), read("notes"))
    }

    /// The same, unless it is a guess.
    #[track_caller]
    pub fn remembered(&self, pane: &str) -> Option<String> {
        let (id, notes) = self.resumed(pane);
        (!notes.contains("this terminal")).then_some(id)
    }
}
