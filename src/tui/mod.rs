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
mod preferences;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod view;

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGQUIT};

use self::app::{App, Exit, Opening, Picking};
use self::events::Event;
pub use self::preferences::Preferences;
use self::terminal::{Terminal, Traps};
use self::view::Painter;
use crate::library::{Launch, Library};
use crate::session::{Error, Result, Session};

/// How long a frame waits for replies that are about to come, so that it does not flicker.
const FRAME_PATIENCE: Duration = Duration::from_millis(8);

/// What the picker offers.
pub enum Choice<'a> {
    /// The whole library, starting with this query. Tab marks.
    Several { query: &'a str },
    /// A few candidates. `about` follows their count, as in "2 sessions like …".
    OneOf { about: &'a str, sessions: &'a [Arc<Session>] },
}

/// Runs until the user quits or picks a session to resume.
pub fn browse(library: Library, query: &str, is_typing: bool) -> Result<Option<Launch>> {
    Ok(match show(library, Opening::Browse { query, is_typing })? {
        Exit::Resume(launch) => Some(launch),
        _ => None,
    })
}

/// Empty if the user leaves without choosing. Standard output stays free for the answer.
pub fn pick(library: &Library, choice: &Choice<'_>) -> Result<Vec<Arc<Session>>> {
    let (query, picking) = match *choice {
        Choice::Several { query } => (query, Picking::Several { marked: Vec::new() }),
        Choice::OneOf { about, sessions } => {
            ("", Picking::OneOf { about: about.to_owned(), sessions: sessions.into() })
        }
    };
    Ok(match show(library.reopened()?, Opening::Pick { query, picking })? {
        Exit::Chosen(sessions) => sessions,
        _ => Vec::new(),
    })
}

/// Afterwards the terminal is as it was found.
fn show(library: Library, opening: Opening) -> Result<Exit> {
    let (sender, events) = mpsc::channel();
    let traps = Traps::set(&sender).map_err(unusable)?;
    let mut app = App::start(library, opening, sender.clone())?;
    let outcome = run(&mut app, &sender, &events);
    drop(traps);
    if let Some(farewell) = app.farewell() {
        // After a hang-up there is nobody to tell.
        let _ = writeln!(io::stderr(), "{farewell}");
    }
    match outcome? {
        exit @ (Exit::Quit | Exit::Resume(_) | Exit::Chosen(_)) => Ok(exit),
        Exit::Signal(signal) => {
            signal_hook::low_level::emulate_default_handler(signal).map_err(unusable)?;
            Ok(Exit::Quit)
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
        if let Some(others) = app.take_editing() {
            drop(terminal);
            app.edit_as_text(&others);
            // A Ctrl-C meanwhile was the editor's.
            let is_ours = |event: &Event| !matches!(event, Event::Signal(SIGINT | SIGQUIT));
            let missed: Vec<Event> = events.try_iter().filter(is_ours).collect();
            terminal = Terminal::enter(sender).map_err(unusable)?;
            missed.into_iter().chain([Event::Repaint]).for_each(|event| app.handle(event));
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
