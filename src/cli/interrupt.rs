//! Ctrl-C, for a command that runs an agent or has work to roll back.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::session::Progress;

/// From now on a signal cancels the work, in place of ending us. The agent runs apart from our
/// terminal, so it would otherwise be left running.
pub fn cancelling(progress: Progress) -> Progress {
    if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT]) {
        // Without the listener, whose bar is cleared only when it is dropped.
        let progress = progress.unheard();
        std::thread::spawn(move || signals.forever().for_each(|_| progress.cancel()));
    }
    progress
}
