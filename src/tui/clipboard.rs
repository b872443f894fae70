//! Copies through the terminal, so that it works over SSH.

use std::io::{self, Write};

use crossterm::clipboard::CopyToClipboard;
use crossterm::execute;

use crate::tmux::Tmux;

/// The terminal says nothing of whether it took the text.
pub fn send(terminal: &mut impl Write, text: &str) -> io::Result<()> {
    execute!(terminal, CopyToClipboard::to_clipboard_from(text))
}

/// By default tmux ignores a program's OSC 52, but sends its own for a buffer that it is given.
pub fn give_to_tmux(text: &str) -> bool {
    // Before 3.2 it has no `-w`, and only keeps the buffer.
    let forms = [&["load-buffer", "-w", "-"][..], &["load-buffer", "-"]];
    forms.into_iter().any(|form| Tmux::current().run_with_input(form, text.as_bytes()).is_ok())
}
