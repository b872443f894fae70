//! Threads for work that blocks, or that holds a connection, and so is not for a pool.

use std::num::NonZero;
use std::thread::{self, ScopedJoinHandle};

/// Does `here` on this thread and `there` on another.
pub fn beside<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), join(other))
    })
}

/// Does `work` on this thread, and on more at once: `wanted` in all, if there are cores for them.
pub fn up_to<T: Send>(wanted: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let cores = || thread::available_parallelism().map_or(1, NonZero::get);
    let count = if wanted > 1 { wanted.min(cores()) } else { 1 };
    thread::scope(|scope| {
        let others: Vec<_> = (1..count).map(|_| scope.spawn(&work)).collect();
        [work()].into_iter().chain(others.into_iter().map(join)).collect()
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
