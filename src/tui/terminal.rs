//! Takes the terminal over, and gives it back whatever happens.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{panic, thread};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::style::ResetColor;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use super::events::{Event, Keyboard};

/// The terminal while it is ours. It is global because a panic on any thread must give it back.
static TTY: Mutex<Option<Box<dyn Write + Send>>> = Mutex::new(None);

/// Room for a whole frame, so that it appears at once.
const FRAME_BYTES: usize = 1 << 16;

/// Raw mode, the alternate screen, the mouse and bracketed paste, until dropped.
pub struct Terminal {
    pub screen: CrosstermBackend<BufWriter<Output>>,
    keyboard: Option<Keyboard>,
}

impl Terminal {
    pub fn enter(events: &Sender<Event>) -> io::Result<Self> {
        let output = BufWriter::with_capacity(FRAME_BYTES, Output);
        let screen = CrosstermBackend::new(output);
        let mut entered = Self { screen, keyboard: None };
        terminal::enable_raw_mode()?;
        // Standard output is left alone, for a caller that captures it.
        *tty() = Some(match File::options().write(true).open("/dev/tty") {
            Ok(file) => Box::new(file),
            Err(_) => Box::new(io::stderr()),
        });
        execute!(entered.screen, EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
        entered.keyboard = Some(Keyboard::listen(events.clone())?);
        Ok(entered)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.keyboard = None;
        restore();
    }
}

/// Does nothing if the terminal has been given back already.
pub fn restore() {
    let Some(mut tty) = tty().take() else { return };
    // These fail only when the terminal has gone.
    let _ = execute!(
        tty,
        DisableBracketedPaste,
        DisableMouseCapture,
        ResetColor,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

/// Stops the whole job, as Ctrl-Z does outside raw mode, and returns when it is continued.
pub fn suspend() {
    // With no job control there is nothing to stop, and the screen simply comes back.
    let _ = kill_current_process_group(Signal::TSTP);
}

fn tty() -> MutexGuard<'static, Option<Box<dyn Write + Send>>> {
    TTY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes to the terminal while it is ours, so that no frame is drawn over a panic's message.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        tty().as_mut().map_or(Ok(bytes.len()), |tty| tty.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        tty().as_mut().map_or(Ok(()), Write::flush)
    }
}

/// Turns signals into events, and gives the terminal back before a panic is reported.
pub struct Traps(Handle);

impl Traps {
    pub fn set(events: &Sender<Event>) -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            restore();
            report(info);
        }));

        let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGCONT])?;
        let (traps, events) = (Self(signals.handle()), events.clone());
        thread::Builder::new().name("signals".into()).spawn(move || {
            for signal in &mut signals {
                let event = if signal == SIGCONT { Event::Repaint } else { Event::Signal(signal) };
                let _ = events.send(event);
            }
        })?;
        Ok(traps)
    }
}

impl Drop for Traps {
    fn drop(&mut self) {
        self.0.close();
    }
}
