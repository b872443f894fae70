//! `hook`. Whatever happens it prints nothing and exits with 0, as an agent shows or obeys both.

use std::ffi::OsStr;
use std::io::{self, BufReader, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGXFSZ};

use crate::connect::hook;

/// For input that never ends, or a disk that does not answer.
const PATIENCE: Duration = Duration::from_secs(1);

pub fn run(agent: &OsStr) {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    for signal in [SIGHUP, SIGXFSZ] {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let watchdog = std::thread::Builder::new().spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::exit(0);
    });
    if watchdog.is_err() || io::stdin().is_terminal() {
        return;
    }
    let mut input = BufReader::new(io::stdin().lock());
    // With no HOME, the user's own home would be looked up, which the agent may be kept out of.
    let environment = super::environment::of_process().ok().filter(|it| it.var("HOME").is_some());
    let was_read = (agent.to_str().zip(environment))
        .is_some_and(|(agent, environment)| hook::receive(agent, &mut input, &environment));
    if !was_read {
        // Else the agent's write would fail.
        let _ = io::copy(&mut input, &mut io::sink());
    }
}
