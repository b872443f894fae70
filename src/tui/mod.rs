//! The terminal UI.
//!
//! One thread handles [`events`] and draws. [`app`] holds the state and turns keys into the
//! commands of [`keys`]; anything that may touch the disk goes to [`jobs`]. [`view`] draws the
//! state, with [`layout`] for long text and [`theme`] for every style.

mod app;
mod clipboard;
mod events;
mod jobs;
mod keys;
mod layout;
mod picker;
mod preferences;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod view;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use self::app::{App, Exit};
use self::events::{Event, Traps};
pub use self::picker::{Choice, pick};
pub use self::preferences::Preferences;
use self::terminal::Terminal;
use self::view::Painter;
use crate::library::{Launch, Library};
use crate::session::{Error, Result};

/// How long a frame waits for replies that are about to come, so that it does not flicker.
const FRAME_PATIENCE: Duration = Duration::from_millis(8);

/// Runs until the user quits or picks a session to resume. The terminal is then as it was found.
pub fn browse(library: Library, query: &str) -> Result<Option<Launch>> {
    let (sender, events) = mpsc::channel();
    let traps = Traps::set(&sender).map_err(unusable)?;
    let mut app = App::start(library, query, sender.clone())?;
    let outcome = run(&mut app, &sender, &events);
    drop(traps);
    if let Some(farewell) = app.farewell() {
        // After a hang-up there is nobody to tell.
        let _ = writeln!(io::stderr(), "{farewell}");
    }
    match outcome? {
        Exit::Quit => Ok(None),
        Exit::Resume(launch) => Ok(Some(launch)),
        Exit::Signal(signal) => {
            signal_hook::low_level::emulate_default_handler(signal).map_err(unusable)?;
            Ok(None)
        }
        Exit::Failed(error) => Err(error),
    }
}

fn run(app: &mut App, sender: &Sender<Event>, events: &Receiver<Event>) -> Result<Exit> {
    let mut terminal = Terminal::enter(sender).map_err(unusable)?;
    let mut painter = Painter::default();
    let mut has_shown_rows = false;
    loop {
        let deadline = Instant::now() + FRAME_PATIENCE;
        while let Some(patience) = deadline.checked_duration_since(Instant::now()) {
            // The first rows are drawn at once, without waiting for the rest of the list.
            let is_first = !has_shown_rows && !app.list.hits.is_empty();
            let patience = if app.expects_reply() && !is_first { patience } else { Duration::ZERO };
            let Ok(event) = events.recv_timeout(patience) else { break };
            app.handle(event);
        }
        if let Some(exit) = app.take_exit() {
            return Ok(exit);
        }
        if app.take_suspend() {
            drop(terminal);
            terminal::suspend();
            terminal = Terminal::enter(sender).map_err(unusable)?;
            app.handle(Event::Repaint);
        }
        if let Some(text) = app.take_clipboard() {
            // If the terminal has gone, the frame finds that out.
            let _ = clipboard::send(&mut terminal.screen, &text);
        }
        if app.take_repaint() {
            painter = Painter::default();
        }
        // A terminal that has gone is a reason to leave, but never in the middle of a change.
        if let Err(cause) = painter.paint(&mut terminal.screen, app) {
            app.leave(Exit::Failed(unusable(cause)));
        }
        has_shown_rows |= !app.list.hits.is_empty();
        if let Some(exit) = app.take_exit() {
            return Ok(exit);
        }
        app.handle(events.recv().map_err(|cause| Error::failed(cause.to_string()))?);
    }
}

fn unusable(cause: io::Error) -> Error {
    Error::failed(format!("cannot use the terminal: {cause}"))
        .hint("`librarian list` works without one")
}
