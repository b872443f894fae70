//! Going to a session that is open already, in place of starting a second agent on it.

use std::path::Path;

use super::Terminal;
use crate::session::{Environment, Error, Pane, Result, Session};
use crate::store::Launch;
use crate::tmux::{self, Server, Tmux};

/// How a user at this terminal gets into a session.
pub enum WayIn {
    /// Nothing shows that it is open.
    Start,
    /// It is in another pane of the tmux server that we are in.
    Jump(Pane),
    Elsewhere {
        /// Where, as in "it is …".
        place: String,
        /// Outside tmux, the command that attaches this terminal to its pane.
        attach: Option<Launch>,
    },
}

/// What is in front of the user after a jump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jumped {
    ToPane,
    /// We are in a popup, which covers the pane until we leave.
    BehindPopup,
}

pub fn way_in(environment: &Environment, session: &Session) -> WayIn {
    let Some(open_in) = &session.open_in else {
        return match &session.live_sign {
            Some(sign) => WayIn::Elsewhere { place: format!("live ({sign})"), attach: None },
            None => WayIn::Start,
        };
    };
    let elsewhere = |place| WayIn::Elsewhere { place, attach: None };
    if open_in.terminal.is_some() && open_in.terminal == Terminal::device() {
        return elsewhere(format!("open in this very terminal, as process {}", open_in.pid));
    }
    let place = format!("open in {}", open_in.place());
    match (&open_in.pane, Server::of(environment).and_then(|server| server.socket)) {
        (None, _) => elsewhere(place),
        (Some(pane), Some(ours)) if pane.socket == ours => WayIn::Jump(pane.clone()),
        (Some(_), Some(_)) => elsewhere(format!("{place} of another tmux server")),
        (Some(pane), None) => WayIn::Elsewhere { place, attach: Some(attaching(pane)) },
    }
}

/// The pane must be of the server that we run in.
pub fn go_to(pane: &Pane) -> Result<Jumped> {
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
    tmux.run(moves).map_err(failed)?;
    let is_covered = Terminal::device().is_some_and(|ours| is_popup(&ours, &pane.socket));
    Ok(if is_covered { Jumped::BehindPopup } else { Jumped::ToPane })
}

/// Inside tmux, a terminal that is no pane's is a popup's.
fn is_popup(device: &str, socket: &Path) -> bool {
    tmux::panes(socket).is_ok_and(|panes| panes.iter().all(|pane| pane.terminal != device))
}

/// For a terminal that is outside tmux.
fn attaching(pane: &Pane) -> Launch {
    let argv = ["tmux", "-S", &pane.socket.to_string_lossy(), "attach-session", "-t", &pane.id];
    Launch { argv: argv.map(Into::into).into(), ..Launch::default() }
}
