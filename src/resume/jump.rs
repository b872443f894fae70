//! Takes the user to a tmux pane.

use std::path::Path;

use crate::session::{Error, Pane, Result};
use crate::store::Launch;
use crate::tmux::{self, Tmux};

/// The pane is of the server that we run in.
pub fn go_to(pane: &Pane) -> Result<()> {
    let (tmux, id) = (Tmux::at(&pane.socket), pane.id.as_str());
    let failed = |error: Error| {
        Error::failed(format!("tmux cannot go to pane {}: {}", pane.name, error.message))
            .hint("`librarian resume --anyway` starts the agent here")
    };
    // With nobody attached there is no client to move, and whoever attaches will see the pane.
    let has_client = !tmux.run(["list-clients"]).map_err(failed)?.is_empty();
    let moves = match has_client {
        true => vec!["switch-client", "-t", id],
        false => vec!["select-window", "-t", id, ";", "select-pane", "-t", id],
    };
    tmux.run(moves).map(drop).map_err(failed)
}

/// Inside tmux, a terminal that is no pane's is a popup's.
pub fn is_popup(device: &str, socket: &Path) -> bool {
    tmux::panes(socket).is_ok_and(|panes| panes.iter().all(|pane| pane.terminal != device))
}

/// For a terminal that is outside tmux.
pub fn attaching(pane: &Pane) -> Launch {
    let argv = ["tmux", "-S", &pane.socket.to_string_lossy(), "attach-session", "-t", &pane.id];
    Launch { argv: argv.map(Into::into).into(), ..Launch::default() }
}
