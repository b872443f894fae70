//! Which terminal this is.

use std::os::fd::AsFd;
use std::time::Duration;

use crate::session::{Environment, Time};
use crate::sightings::{Sighting, TmuxPane};
use crate::system::{ProcessId, Running};
use crate::tmux::Server;

/// The variables that name a pane, in the order in which Hermes tries them.
const PANES: [&str; 6] = [
    "ZELLIJ_PANE_ID",
    "TMUX_PANE",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "TERM_SESSION_ID",
    "WT_SESSION",
];
const LONGEST: usize = 120;
/// The start of a process is worked out from the clock, which may have been set since.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

pub struct Terminal {
    /// The terminal's id, in the form that Hermes uses. It is safe as a file name.
    pub id: String,
    /// Tells apart two panes that had the same device, one after the other.
    pub pane: Option<String>,
    /// No later than when it was opened, if that is known.
    pub opened: Option<Time>,
    /// Its first process, which no later terminal shares.
    leader: Option<ProcessId>,
    tmux: Option<TmuxPane>,
}

impl Terminal {
    /// This process's terminal device, such as `/dev/pts/3`.
    pub fn device() -> Option<String> {
        let (input, output) = (std::io::stdin(), std::io::stdout());
        let name = |stream| rustix::termios::ttyname(stream, Vec::new()).ok()?.into_string().ok();
        [input.as_fd(), output.as_fd()].into_iter().find_map(name)
    }

    /// The terminal that this process runs in, if anything names it.
    pub fn of_process(environment: &Environment) -> Option<Self> {
        let device = Self::device();
        let pane = PANES.iter().find_map(|&name| Some((name, environment.var(name)?)));
        let device = device.as_deref();
        let mut terminal = Self::new(device, pane, environment)?;
        if let Some(us) = Running::of(std::process::id()) {
            terminal.leader = us.leader.and_then(ProcessId::of).filter(|_| device.is_some());
            let variables = Server::of(environment).zip(environment.var("TMUX_PANE"));
            terminal.tmux = variables.and_then(|(server, pane)| TmuxPane::of(&us, &server, pane));
            let leader = terminal.leader.as_ref().filter(|_| environment.frozen.is_none());
            terminal.opened =
                leader.and_then(ProcessId::start_time).map(|it| it.minus(CLOCK_SLACK));
        }
        Some(terminal)
    }

    /// Whether this is the terminal of the sighting, and not one that reuses its device or pane id.
    pub fn is_in(&self, sighting: &Sighting) -> bool {
        (self.leader.is_some() && self.leader == sighting.terminal_leader)
            || (self.tmux.is_some() && self.tmux == sighting.tmux)
    }

    /// `pane` is a variable and its value.
    pub(super) fn new(
        device: Option<&str>,
        pane: Option<(&str, &str)>,
        environment: &Environment,
    ) -> Option<Self> {
        let named = pane.map(|(name, value)| format!("{}-{}", name.to_lowercase(), clean(value)));
        let id = device.map(|device| format!("tty-{}", clean(device))).or_else(|| named.clone())?;
        // Every server of a multiplexer numbers its panes from the start.
        let server = match pane {
            Some(("TMUX_PANE", _)) => Server::of(environment).and_then(|server| server.pid),
            Some(("ZELLIJ_PANE_ID", _)) => environment.var("ZELLIJ_SESSION_NAME"),
            _ => None,
        };
        Some(Self {
            id,
            pane: named.map(|named| format!("{named}@{}", server.unwrap_or_default())),
            opened: None,
            leader: None,
            tmux: None,
        })
    }
}

fn clean(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '-' };
    text.trim().trim_matches('/').chars().map(safe).take(LONGEST).collect()
}
