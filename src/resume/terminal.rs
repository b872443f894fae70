//! Which terminal this is.

use std::os::fd::AsFd;

use crate::session::Environment;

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

pub struct Terminal {
    /// As Hermes forms it. It is safe as a file name.
    pub id: String,
    /// Tells two panes that had the same device, one after the other.
    pub pane: Option<String>,
}

impl Terminal {
    /// The terminal that this process runs in, if anything names it.
    pub fn of_process(environment: &Environment) -> Option<Self> {
        let (input, output) = (std::io::stdin(), std::io::stdout());
        let device = [input.as_fd(), output.as_fd()]
            .into_iter()
            .find_map(|stream| rustix::termios::ttyname(stream, Vec::new()).ok());
        let pane = PANES.iter().find_map(|&name| Some((name, environment.var(name)?)));
        Self::new(device.as_ref().and_then(|device| device.to_str().ok()), pane, environment)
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
            Some(("TMUX_PANE", _)) => {
                environment.var("TMUX").and_then(|tmux| tmux.rsplit(',').nth(1))
            }
            Some(("ZELLIJ_PANE_ID", _)) => environment.var("ZELLIJ_SESSION_NAME"),
            _ => None,
        };
        Some(Self {
            id,
            pane: named.map(|named| format!("{named}@{}", server.unwrap_or_default())),
        })
    }
}

fn clean(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '-' };
    text.trim().trim_matches('/').chars().map(safe).take(LONGEST).collect()
}
