//! What happens after a panic. Release builds do not unwind, which makes them much smaller and
//! quicker to build, so every build ends here and never relies on a destructor.

use std::io::{self, Write};
use std::time::Duration;
use std::{panic, process};

use color_eyre::config::{HookBuilder, Theme};
use parking_lot::{Mutex, ReentrantMutex};

use crate::session::Progress;

/// The thread that panicked may hold a lock that the change needs.
const PATIENCE: Duration = Duration::from_secs(10);
/// The exit code of a Rust program that has panicked.
const EXIT_CODE: i32 = 101;

/// Held while a change runs. It is reentrant so that a panic in the change does not wait for itself.
static CHANGING: ReentrantMutex<()> = ReentrantMutex::new(());
static CHANGE: Mutex<Option<Progress>> = Mutex::new(None);
/// Held while the user's editor is open.
static EDITING: ReentrantMutex<()> = ReentrantMutex::new(());

/// Makes a panic on any thread end the program.
pub fn exit_on_panic() {
    let advice = "This is a bug. An interrupted commit is settled at the next start.";
    let (hook, _) = HookBuilder::default().theme(Theme::new()).panic_section(advice).into_hooks();
    panic::set_hook(Box::new(move |info| {
        // `eprintln!`, which that hook itself uses, would panic again if the terminal has gone.
        let _ = writeln!(io::stderr(), "{}", hook.panic_report(info));
        CHANGE.lock().iter().for_each(Progress::cancel);
        let _closed = EDITING.lock();
        let _stopped = CHANGING.try_lock_for(PATIENCE);
        process::exit(EXIT_CODE);
    }));
}

/// Runs a change to the stores or the plan. A panic on another thread cancels it, and waits until it stops.
pub fn shield<T>(progress: &Progress, change: impl FnOnce() -> T) -> T {
    let _changing = CHANGING.lock();
    *CHANGE.lock() = Some(progress.clone());
    change()
}

/// Runs the user's editor. A panic on another thread waits for it, however long it stays open.
pub fn shield_editor<T>(editor: impl FnOnce() -> T) -> T {
    let _editing = EDITING.lock();
    editor()
}
