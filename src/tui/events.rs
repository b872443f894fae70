//! Everything that wakes the loop, and the threads that listen for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, KeyEventKind, MouseButton, MouseEventKind};
use signal_hook::consts::{SIGHUP, SIGWINCH};

use super::jobs::{Done, Lane, Step};
use crate::library::{Changed, Library, Watcher};

/// How often the stores are asked, in case the watcher missed something.
const SLOW_POLL: Duration = Duration::from_secs(5);
/// An agent writes in bursts; one look after each is enough.
const BURST: Duration = Duration::from_millis(150);
/// After this long with no key, results by words are refined by meaning.
pub const TYPING_PAUSE: Duration = Duration::from_millis(200);
/// The reader answers at once, unless the terminal has hung up under it.
const READER_PATIENCE: Duration = Duration::from_millis(500);

pub enum Event {
    Input(Input),
    Progress(Lane, Step),
    Done(Done),
    /// Something may have changed.
    Look(Changed),
    /// What the terminal shows is no longer what we drew.
    Repaint,
    Signal(i32),
}

pub struct Input {
    pub event: event::Event,
    /// When it was read, which may be well before it is handled.
    pub at: Instant,
}

/// Reads the terminal until dropped.
pub struct Keyboard {
    stop: Arc<AtomicBool>,
    stopped: Receiver<()>,
}

impl Keyboard {
    pub fn listen(events: Sender<Event>) -> io::Result<Self> {
        // The first poll installs the handler for the signal that `drop` relies on.
        event::poll(Duration::ZERO)?;
        let (running, stopped) = mpsc::channel();
        let keyboard = Self { stop: Arc::default(), stopped };
        let stop = Arc::clone(&keyboard.stop);
        thread::Builder::new().name("keyboard".into()).spawn(move || {
            let _running = running;
            while !stop.load(Ordering::SeqCst) {
                let Ok(burst) = read_burst() else {
                    let _ = events.send(Event::Signal(SIGHUP));
                    return;
                };
                // Keys that came together share a time, so none can seem to answer another's screen.
                let at = Instant::now();
                for event in burst.into_iter().filter(matters) {
                    let _ = events.send(Event::Input(Input { event, at }));
                }
            }
        })?;
        Ok(keyboard)
    }
}

impl Drop for Keyboard {
    /// Waits for the reader, which would otherwise take the next program's first keys.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        // A resize is the only thing but a key that ends a blocking read.
        if signal_hook::low_level::raise(SIGWINCH).is_ok() {
            let _ = self.stopped.recv_timeout(READER_PATIENCE);
        }
    }
}

fn read_burst() -> io::Result<Vec<event::Event>> {
    let mut burst = vec![event::read()?];
    while event::poll(Duration::ZERO)? {
        burst.push(event::read()?);
    }
    Ok(burst)
}

fn matters(event: &event::Event) -> bool {
    use MouseEventKind::{Down, ScrollDown, ScrollUp};
    match event {
        event::Event::Key(key) => key.kind != KeyEventKind::Release,
        event::Event::Mouse(mouse) => {
            matches!(mouse.kind, Down(MouseButton::Left) | ScrollDown | ScrollUp)
        }
        _ => true,
    }
}

/// Sends [`Event::Look`] when the library may have changed, until dropped.
pub struct Follower(Sender<Nudge>);

enum Nudge {
    Changed(Changed),
    Stop,
}

impl Follower {
    pub fn start(library: Arc<Library>, events: Sender<Event>) -> Self {
        let (sender, nudges) = mpsc::channel();
        let follower = Self(sender.clone());
        thread::spawn(move || {
            // Where folders cannot be watched, the poll still follows them.
            let _watcher: Option<Watcher> =
                library.watch(move |changed| drop(sender.send(Nudge::Changed(changed)))).ok();
            loop {
                let mut changed = match nudges.recv_timeout(SLOW_POLL) {
                    Ok(Nudge::Changed(changed)) => changed,
                    Err(RecvTimeoutError::Timeout) => Changed::Library,
                    Ok(Nudge::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                };
                thread::sleep(BURST);
                for nudge in nudges.try_iter() {
                    let Nudge::Changed(more) = nudge else { return };
                    changed = changed.max(more);
                }
                if events.send(Event::Look(changed)).is_err() {
                    return;
                }
            }
        });
        follower
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.send(Nudge::Stop);
    }
}
