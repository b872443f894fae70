//! A panic gives the terminal back. The binary has no way to panic on request, so this test runs
//! itself in a pseudo-terminal.

use std::process::Command;
use std::sync::mpsc;

use super::Scene;
use crate::tui::app::{App, Exit};
use crate::tui::jobs::Lane;
use crate::tui::terminal::Traps;

#[path = "../../../tests/it/support/pty.rs"]
#[allow(dead_code)]
mod pty;

const WHERE: &str = "LIBRARIAN_TEST_PANIC";

#[test]
fn a_panic_on_any_thread_restores_the_terminal() {
    if let Ok(place) = std::env::var(WHERE) {
        return browse_until_panic(place == "worker");
    }
    for place in ["worker", "screen"] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["a_panic_on_any_thread", "--nocapture"]).env(WHERE, place);
        let mut terminal = pty::Pty::run(&command, 100, 40);
        terminal.wait_for("Search").send("/");
        terminal.wait_for("on purpose").wait_until_restored();
        // A worker's panic is an error that the loop returns; the loop's own unwinds.
        assert_eq!(terminal.wait_for_exit().success(), place == "worker");
    }
}

fn browse_until_panic(on_worker: bool) {
    let (scene, (sender, events)) = (Scene::usual(), mpsc::channel());
    let _traps = Traps::set(&sender).unwrap();
    let mut app = App::start(scene.library(), super::BROWSING, sender.clone()).unwrap();
    panic_once_searching(&mut app, on_worker);
    assert!(matches!(crate::tui::run(&mut app, &sender, &events), Ok(Exit::Failed(_))));
}

/// The key shows that the terminal had been taken over.
fn panic_once_searching(app: &mut App, on_worker: bool) {
    let then = move |app: &mut App, ()| match (app.is_searching(), on_worker) {
        (false, _) => panic_once_searching(app, on_worker),
        (true, true) => app.jobs.run(Lane::Reader, |_, _| panic!("on purpose"), |_, ()| {}),
        (true, false) => panic!("on purpose"),
    };
    app.jobs.run(Lane::Reader, |_, _| std::thread::yield_now(), then);
}
