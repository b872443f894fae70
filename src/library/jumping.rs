//! Going to a session that is open already, in place of starting a second agent on it.

use super::{Launch, Library};
use crate::resume::{Terminal, jump};
use crate::session::{Pane, Result, Session};
use crate::tmux::Server;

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

impl Library {
    pub fn way_in(&self, session: &Session) -> WayIn {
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
        match (&open_in.pane, Server::of(&self.environment).and_then(|server| server.socket)) {
            (None, _) => elsewhere(place),
            (Some(pane), Some(ours)) if pane.socket == ours => WayIn::Jump(pane.clone()),
            (Some(_), Some(_)) => elsewhere(format!("{place} of another tmux server")),
            (Some(pane), None) => WayIn::Elsewhere { place, attach: Some(jump::attaching(pane)) },
        }
    }

    pub fn jump(&self, pane: &Pane) -> Result<Jumped> {
        jump::go_to(pane)?;
        let is_popup = Terminal::device().is_some_and(|ours| jump::is_popup(&ours, &pane.socket));
        Ok(if is_popup { Jumped::BehindPopup } else { Jumped::ToPane })
    }
}
