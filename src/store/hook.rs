//! What an agent tells the hook that it runs.

use std::path::PathBuf;

use serde::Deserialize;

use crate::session::SessionId;

/// How one agent's hooks are written and read.
pub struct Dialect {
    /// Events that name the session that is now open.
    pub opening: &'static [&'static str],
    /// The event for the end of a session.
    pub closing: &'static str,
    /// Its reasons for an end, and what each means. Any other means [`Event::Closed`].
    pub reasons: &'static [(&'static str, Event)],
    /// Flags with which it answers once and exits.
    pub one_shot_flags: &'static [&'static str],
    /// The variable that names its home, if it sends no transcript's path.
    pub home_variable: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Opened,
    /// The process goes on to another session, as on `/clear`.
    Switching,
    /// The process ends, as the user asked.
    Quit,
    /// The process ends, whether by the user or by a signal.
    Exiting,
    /// The session has ended. The process may go on.
    Closed,
}

/// The JSON on the hook's standard input.
#[derive(Deserialize)]
pub struct Message {
    hook_event_name: String,
    session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    reason: Option<String>,
    /// Claude Code sets it within a sub-agent.
    agent_id: Option<String>,
    /// Where Hermes puts the rest.
    extra: Option<Extra>,
}

#[derive(Deserialize)]
struct Extra {
    reason: Option<String>,
    platform: Option<String>,
}

const LONGEST_ID: usize = 256;

impl Message {
    /// Nothing for an unknown event, or for that of a sub-agent, a chat or a scheduled job.
    pub fn event(&self, dialect: &Dialect) -> Option<(Event, SessionId)> {
        let extra = self.extra.as_ref();
        let platform = extra.and_then(|extra| extra.platform.as_deref());
        if self.agent_id.is_some()
            || platform.is_some_and(|platform| !["", "cli", "tui"].contains(&platform))
            || !(1..=LONGEST_ID).contains(&self.session_id.len())
        {
            return None;
        }
        let event = if dialect.opening.contains(&self.hook_event_name.as_str()) {
            Event::Opened
        } else if self.hook_event_name == dialect.closing {
            let reason = self.reason.as_deref().or_else(|| extra?.reason.as_deref());
            let known = dialect.reasons.iter().find(|(name, _)| Some(*name) == reason);
            known.map_or(Event::Closed, |&(_, event)| event)
        } else {
            return None;
        };
        Some((event, self.session_id.as_str().into()))
    }
}

impl Dialect {
    pub fn events(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.opening.iter().copied().chain([self.closing])
    }
}
