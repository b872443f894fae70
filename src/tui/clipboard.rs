//! Copies through the terminal, so that it works over SSH.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use crossterm::clipboard::CopyToClipboard;
use crossterm::execute;

/// The terminal says nothing of whether it took the text.
pub fn send(terminal: &mut impl Write, text: &str) -> io::Result<()> {
    execute!(terminal, CopyToClipboard::to_clipboard_from(text))
}

/// By default tmux ignores a program's OSC 52, but sends its own for a buffer that it is given.
pub fn give_to_tmux(text: &str) -> bool {
    let load = |flags: &[&str]| -> io::Result<bool> {
        let mut command = Command::new("tmux");
        command.arg("load-buffer").args(flags).arg("-");
        let mut tmux =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let written = tmux.stdin.take().is_some_and(|mut it| it.write_all(text.as_bytes()).is_ok());
        Ok(tmux.wait()?.success() && written)
    };
    // Before 3.2 it has no `-w`, and only keeps the buffer.
    [&["-w"][..], &[]].into_iter().any(|flags| load(flags).unwrap_or(false))
}
