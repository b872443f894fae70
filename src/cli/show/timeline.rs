//! Prints a transcript's messages, and the tool calls, sub-agents and branches among them.

use crossterm::style::{ContentStyle, Stylize};

use crate::cli::console::Console;
use crate::library::exporting::outline::{self, Block, DiffLine, Outline};
use crate::session::{Event, Extras, Message, Role, ToolCall, Transcript, format, text};

/// A terminal gets this many lines of each call's output. A pipe gets them all.
const OUTPUT_LINES: usize = 12;

struct Printer<'a> {
    console: &'a Console,
    extras: Extras,
    /// Starts each line within a sub-agent or a branch, so that none passes for the conversation's.
    margin: String,
    is_delegated: bool,
}

pub fn print(console: &Console, transcript: &Transcript, extras: Extras) {
    Printer { console, extras, margin: String::new(), is_delegated: false }.transcript(transcript);
}

fn plain() -> ContentStyle {
    ContentStyle::new()
}

impl Printer<'_> {
    fn transcript(&self, transcript: &Transcript) {
        for (_, event) in transcript.timeline(self.extras) {
            self.line(&[]);
            match event {
                Event::Message(number, message) => self.message(number, message),
                Event::Call(number, call) => self.call(number, call),
                Event::SubAgent(sub_agent) => {
                    let name = format!("sub-agent {}", text::one_line(sub_agent.id.as_str()));
                    let inner = Self { margin: self.margin.clone(), is_delegated: true, ..*self };
                    inner.nested(
                        &name,
                        &outline::about_sub_agent(sub_agent),
                        &sub_agent.transcript,
                    );
                }
                Event::Branch(number, branch) => {
                    let name = format!("branch {number}");
                    self.nested(&name, &outline::about_branch(branch), &branch.transcript);
                }
            }
        }
    }

    fn nested(&self, name: &str, about: &str, transcript: &Transcript) {
        let (bold, dim) = (plain().bold().magenta(), plain().dim());
        self.line(&[("  ┌ ", dim), (name, bold), ("  ", dim), (about, dim)]);
        Self { margin: format!("{}  │ ", self.margin), ..*self }.transcript(transcript);
        self.line(&[("  └ end of ", dim), (name, dim)]);
    }

    fn message(&self, number: usize, message: &Message) {
        let (bold, dim) = (plain().bold(), plain().dim());
        let who = match message.role {
            // A sub-agent is prompted by its owner.
            Role::User if self.is_delegated => ("prompt", bold.cyan()),
            Role::User => ("you", bold.cyan()),
            Role::Assistant => ("assistant", bold.green()),
        };
        let when = message.time.map(format::moment).unwrap_or_default();
        self.line(&[(&format!("[{number}] "), dim), who, (&format!("  {when}"), dim)]);
        match self.margin.is_empty() {
            true => self.console.line(&message.text),
            false => message.text.lines().for_each(|line| self.line(&[(line, plain())])),
        }
    }

    fn call(&self, number: usize, call: &ToolCall) {
        let (outline, dim) = (Outline::of(call), plain().dim());
        let spaced = |text: &str| if text.is_empty() { String::new() } else { format!("  {text}") };
        self.line(&[
            (&format!("  ▸ {number} "), dim),
            (outline.label, plain().bold().yellow()),
            (&spaced(&text::one_line(&call.name)), dim),
            (&spaced(&outline.subject), plain()),
            (&spaced(outline.ending.unwrap_or_default()), plain().bold().red()),
            (&spaced(&call.time.map(format::moment).unwrap_or_default()), dim),
        ]);
        for (name, value) in &outline.results {
            self.line(&[(&format!("    {name}: "), dim), (value, plain().bold())]);
        }
        for (block, text) in outline.details() {
            self.line(&[("    ", dim), (block.name(), dim), (":", dim)]);
            self.block(block, text);
        }
    }

    fn block(&self, block: Block, text: &str) {
        let indented = |line: &str, style| self.line(&[("      ", plain()), (line, style)]);
        match block {
            Block::Diff => outline::diff_lines(text).for_each(|(kind, line)| match kind {
                DiffLine::Header => indented(line, plain().dim()),
                DiffLine::Added => indented(line, plain().green()),
                DiffLine::Removed => indented(line, plain().red()),
                DiffLine::Context => indented(line, plain()),
            }),
            Block::Output if self.console.columns.is_some() => {
                let mut lines = text.lines();
                lines.by_ref().take(OUTPUT_LINES).for_each(|line| indented(line, plain().dim()));
                if let rest @ 1.. = lines.count() {
                    let rest = format::count(rest, "more line");
                    indented(&format!("… {rest}; pipe this to a pager for all"), plain().italic());
                }
            }
            _ => text.lines().for_each(|line| indented(line, plain())),
        }
    }

    fn line(&self, spans: &[(&str, ContentStyle)]) {
        let margin = if spans.is_empty() { self.margin.trim_end() } else { &self.margin };
        let margin = (!margin.is_empty()).then(|| (margin, plain().dim()));
        self.console.spans(&[margin.as_slice(), spans].concat());
    }
}
