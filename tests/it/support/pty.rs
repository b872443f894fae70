//! A program in a pseudo-terminal, and what its screen shows.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use portable_pty::{Child, CommandBuilder, ExitStatus, PtyPair, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use vt100::{MouseProtocolMode, Parser};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often a condition that prints nothing is looked at.
const GLANCE: Duration = Duration::from_millis(10);

pub struct Pty {
    pair: PtyPair,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: Parser,
    written: Vec<u8>,
}

impl Pty {
    /// The program gets the command's own variables and no others.
    pub fn run(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap_or_default());
        }
        builder.cwd(command.get_current_dir().unwrap_or("/".as_ref()));

        let size = PtySize { rows, cols: columns, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let (sender, output) = mpsc::channel();
        let mut reader = pair.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        let [rows, columns] = [rows, columns].map(|length| NonZeroU16::new(length).unwrap());
        Self {
            child: pair.slave.spawn_command(builder).unwrap(),
            keyboard: pair.master.take_writer().unwrap(),
            parser: Parser::new(rows, columns, 0),
            written: Vec::new(),
            output,
            pair,
        }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        let pid = Pid::from_raw(self.child.process_id().unwrap().cast_signed()).unwrap();
        kill_process(pid, signal).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    /// The text of the last OSC 52 sequence.
    pub fn clipboard(&self) -> Option<String> {
        let written = String::from_utf8_lossy(&self.written);
        let encoded = written.rsplit_once("\x1b]52;c;")?.1.split_once('\x1b')?.0;
        String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait(&format!("{text:?}"), |pty| pty.screen().contains(text))
    }

    #[track_caller]
    pub fn wait_until_taken_over(&mut self) -> &mut Self {
        self.wait("every mode to be on", |pty| pty.modes() == [true; 5])
    }

    #[track_caller]
    pub fn wait_until_restored(&mut self) -> &mut Self {
        self.wait("every mode to be off", |pty| pty.modes() == [false; 5])
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.wait("the exit", |pty| pty.child.try_wait().unwrap().is_some()).child.wait().unwrap()
    }

    /// Raw mode, the alternate screen, the mouse, bracketed paste and a hidden cursor.
    fn modes(&self) -> [bool; 5] {
        let screen = self.parser.screen();
        let flags = self.pair.master.get_termios().unwrap().local_flags;
        [
            !flags.iter_names().any(|(name, _)| name == "ICANON"),
            screen.alternate_screen(),
            screen.mouse_protocol_mode() != MouseProtocolMode::None,
            screen.bracketed_paste(),
            screen.hide_cursor(),
        ]
    }

    #[track_caller]
    fn wait(&mut self, what: &str, holds: impl Fn(&mut Self) -> bool) -> &mut Self {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < PATIENCE, "waited for {what}, and saw\n{}", self.screen());
            if let Ok(bytes) = self.output.recv_timeout(GLANCE) {
                self.parser.process(&bytes);
                self.written.extend(bytes);
            }
        }
        self
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
