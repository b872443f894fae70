//! A panic gives the terminal back, and lets a change stop. The binary has no way to panic on
//! request, so this test runs itself in a pseudo-terminal.

use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use super::Scene;
use crate::tui::app::App;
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
        terminal.wait_for("This is a bug").wait_for("the change has stopped");
        assert!(!terminal.wait_for_exit().success());
    }
}

#[test]
fn a_panic_waits_for_the_users_editor() {
    if std::env::var(WHERE).is_ok() {
        crate::panics::exit_on_panic();
        crate::panics::shield_editor(|| {
            std::thread::spawn(|| panic!("on purpose"));
            std::io::stdin().read_line(&mut String::new()).unwrap();
            eprintln!("the editor has closed");
        });
        loop {
            std::thread::park();
        }
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["a_panic_waits", "--nocapture"]).env(WHERE, "editor");
    let mut terminal = pty::Pty::run(&command, 100, 40);
    terminal.wait_for("This is a bug").send("\n").wait_for("the editor has closed");
    assert_eq!(terminal.wait_for_exit().exit_code(), 101);
}

#[test]
fn a_panic_that_cannot_be_reported_ends_the_program_as_usual() {
    if std::env::var(WHERE).is_ok() {
        crate::panics::exit_on_panic();
        panic!("on purpose");
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["a_panic_that_cannot", "--nocapture"]).env(WHERE, "unheard");
    let (_, unread) = std::io::pipe().unwrap();
    assert_eq!(command.stderr(unread).output().unwrap().status.code(), Some(101));
}

fn browse_until_panic(on_worker: bool) {
    let (scene, (sender, events)) = (Scene::usual(), mpsc::channel());
    crate::panics::exit_on_panic();
    let _traps = Traps::set(&sender).unwrap();
    let mut app = App::start(scene.library(), super::BROWSING, sender.clone()).unwrap();
    panic_once_searching(&mut app, on_worker);
    let _ = crate::tui::run(&mut app, &sender, &events);
}

/// Returns once it runs. It goes on until it is cancelled, and is then slow to stop.
fn start_a_change(app: &mut App) {
    let (started, has_started) = mpsc::channel();
    let change = move |_: &_, progress: &crate::session::Progress| {
        started.send(()).unwrap();
        while !progress.is_cancelled() {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(100));
        eprintln!("the change has stopped");
    };
    app.jobs.run(Lane::Change, change, |_, ()| {});
    has_started.recv().unwrap();
}

/// The key shows that the terminal had been taken over.
fn panic_once_searching(app: &mut App, on_worker: bool) {
    let then = move |app: &mut App, ()| {
        if !app.is_searching() || app.jobs.is_pending(Lane::Change) {
            return panic_once_searching(app, on_worker);
        }
        start_a_change(app);
        assert!(on_worker, "on purpose");
        app.jobs.run(Lane::Reader, |_, _| panic!("on purpose"), |_, ()| {});
    };
    app.jobs.run(Lane::Reader, |_, _| std::thread::yield_now(), then);
}
