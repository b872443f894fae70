//! Results to standard output; notes, progress and questions to standard error.

use std::cell::RefCell;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crossterm::style::{ContentStyle, StyledContent};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::session::{Environment, Error, Progress, Result, text};

/// Work that is over sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Console {
    pub json: bool,
    /// The terminal's width, if standard output is one.
    pub columns: Option<usize>,
    colour: bool,
    output: RefCell<BufWriter<Stdout>>,
    fault: RefCell<Option<io::Error>>,
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn complain(error: &Error) {
    let _ = writeln!(io::stderr(), "error: {}", text::inert(&error.message));
    if let Some(hint) = &error.hint {
        let _ = writeln!(io::stderr(), "  try: {}", text::inert(hint));
    }
}

impl Console {
    pub fn new(json: bool, environment: &Environment) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let size = is_terminal.then(|| crossterm::terminal::size().ok()).flatten();
        Self {
            json,
            columns: size.map(|(columns, _)| usize::from(columns)).filter(|&columns| columns > 0),
            colour: is_terminal
                && environment.var("NO_COLOR").is_none()
                && environment.var("TERM") != Some("dumb"),
            output: RefCell::new(BufWriter::with_capacity(64 * 1024, io::stdout())),
            fault: RefCell::default(),
        }
    }

    /// A line of the result, made inert.
    pub fn line(&self, line: impl AsRef<str>) {
        self.spans(&[(line.as_ref(), ContentStyle::new())]);
    }

    /// A line in several styles, each part made inert.
    pub fn spans(&self, spans: &[(impl AsRef<str>, ContentStyle)]) {
        self.write(|output| {
            for (span, style) in spans {
                let style = if self.colour { *style } else { ContentStyle::new() };
                write!(output, "{}", StyledContent::new(style, text::inert(span.as_ref())))?;
            }
            writeln!(output)
        });
    }

    /// A sentence or more of the result.
    pub fn paragraph(&self, words: &str) {
        self.folded("", words, ContentStyle::new());
    }

    /// The words after `lead`, in as many lines as the terminal needs.
    pub fn folded(&self, lead: &str, words: &str, style: ContentStyle) {
        for (at, line) in self.fold(words, lead.len()).iter().enumerate() {
            let lead = if at == 0 { lead } else { &" ".repeat(lead.len()) };
            self.spans(&[(format!("{lead}{line}"), style)]);
        }
    }

    /// A long note on what to do next.
    pub fn advise(&self, words: &str) {
        self.note(self.fold(words, 0).join("\n"));
    }

    /// Breaks between words only, so that an id or a path can still be copied.
    fn fold(&self, words: &str, indent: usize) -> Vec<String> {
        let room = self.columns.map_or(usize::MAX, |columns| columns.saturating_sub(indent));
        let mut lines: Vec<String> = Vec::new();
        for word in text::one_line(words).split_whitespace() {
            match lines.last_mut() {
                Some(line) if text::width(line) + text::width(word) < room => {
                    line.extend([" ", word])
                }
                _ => lines.push(word.into()),
            }
        }
        lines
    }

    pub fn document(&self, document: &serde_json::Value) {
        self.write(|output| writeln!(output, "{}", text::inert_json(&format!("{document:#}"))));
    }

    pub fn note(&self, note: impl AsRef<str>) {
        self.write(Write::flush);
        let _ = writeln!(io::stderr(), "{}", text::inert(note.as_ref()));
    }

    pub fn warn(&self, warning: &str) {
        self.note(format!("warning: {warning}"));
    }

    /// Asks on the terminal. Only `y` or `yes`, typed after the question appeared, is a yes.
    pub fn confirm(&self, question: &str, without_terminal: &str) -> Result<()> {
        match self.ask(&format!("{question} [y/N]")).as_deref() {
            Some("y" | "yes") => Ok(()),
            Some(_) => Err(Error::refused("declined; nothing was changed")),
            None => Err(Error::refused("nothing was changed, as there is no terminal to ask on")
                .hint(without_terminal)),
        }
    }

    /// The line typed after the question appeared, in lower case. Nothing if there is no terminal.
    pub fn ask(&self, question: &str) -> Option<String> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        self.write(Write::flush);
        let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        let _ = write!(io::stderr(), "{question} ");
        let mut answer = String::new();
        let _ = io::stdin().read_line(&mut answer);
        Some(answer.trim().to_lowercase())
    }

    /// Draws a bar on a terminal once the work proves slow, and clears it when dropped.
    pub fn progress(&self) -> Progress {
        let (started, bar) = (Instant::now(), OnceLock::new());
        Progress::new(move |doing, done, total| {
            if started.elapsed() < PATIENCE {
                return;
            }
            let bar = bar.get_or_init(|| {
                let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}");
                ProgressBar::new(0)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                    .with_finish(ProgressFinish::AndClear)
            });
            bar.set_message(doing.to_owned());
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
    }

    /// A reader that has had enough and closed the pipe is no error.
    pub fn finish(&self) -> Result<()> {
        self.write(Write::flush);
        match self.fault.take() {
            Some(fault) if fault.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::failed(format!("cannot write the result: {fault}")))
            }
            _ => Ok(()),
        }
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        let mut fault = self.fault.borrow_mut();
        if fault.is_none() {
            *fault = write(&mut self.output.borrow_mut()).err();
        }
    }
}
