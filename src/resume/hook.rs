//! Turns what an agent tells its hook into a sighting. The agent is waiting, so this opens nothing
//! but that one file, and looks at no process but its own ancestors.

use std::path::Path;
use std::time::Duration;

use crate::session::{Environment, SessionId, Time};
use crate::sightings::{End, EndCause, Sighting, Sightings, Source, StoreClue, TmuxPane};
use crate::store::hook::{Dialect, Event, Message};
use crate::store::{AGENTS, Agent};
use crate::system::Running;
use crate::tmux::Server;

const SHELLS: [&str; 8] = ["sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "busybox"];
/// An event that comes this soon after its session's end was sent before it.
const LATE: Duration = Duration::from_secs(5);

/// Does nothing if the message, or the process that sent it, cannot be made out.
pub fn record(agent: &Agent, message: &Message, environment: &Environment) -> Option<()> {
    let dialect = agent.connector.hook?;
    let (event, session) = message.event(dialect)?;
    let process = sender(agent)?;
    let (sightings, now) = (Sightings::new(environment), environment.now());
    let known = sightings.of(&process.id);
    let cause = match event {
        Event::Opened if known.as_ref().is_some_and(|it| has_just_ended(it, &session, now)) => {
            return None;
        }
        Event::Opened => None,
        // The start of the next session may come first, or be lost. Until it comes, nothing is sure.
        Event::Switching if known.as_ref().is_none_or(|known| known.session != session) => {
            return None;
        }
        Event::Switching => Some(EndCause::Interrupted),
        Event::Closed if known.as_ref().is_some_and(|known| known.session != session) => {
            return None;
        }
        Event::Quit => Some(EndCause::Quit),
        Event::Exiting | Event::Closed => Some(cause_of_end(dialect, &process, known.as_ref())),
    };
    let home = dialect.home_variable.and_then(|name| environment.var(name)).map(Into::into);
    let path = message.transcript_path.clone().or(home).filter(|path| path.is_absolute());
    let mut sighting = Sighting {
        store: path.map_or(StoreClue::Unknown, StoreClue::Path),
        folder: message.cwd.clone().filter(|folder| folder.is_absolute()),
        source: Source::Hook,
        end: cause.map(|cause| End { time: now, cause }),
        ..Sighting::new(&process, agent.name, session, now)
    };
    match known.filter(|known| known.terminal.is_some()) {
        // After a hang-up the process no longer shows where it ran.
        Some(known) if process.terminal.is_none() => {
            (sighting.terminal, sighting.terminal_leader) = (known.terminal, known.terminal_leader);
            sighting.tmux = known.tmux;
        }
        _ if is_one_shot(dialect, &process) || is_run_by_an_agent(&process, &sightings) => {
            (sighting.terminal, sighting.terminal_leader) = (None, None);
        }
        known => {
            let variables = Server::of(environment).zip(environment.var("TMUX_PANE"));
            let pane = variables.and_then(|(server, pane)| TmuxPane::of(&process, &server, pane));
            sighting.tmux = pane.or_else(|| known?.tmux);
        }
    }
    sightings.write(&sighting).ok()
}

fn has_just_ended(known: &Sighting, session: &SessionId, now: Time) -> bool {
    known.session == *session && known.end.is_some_and(|end| now.since(end.time) < LATE)
}

/// Gemini CLI and Hermes give the same reason for a hang-up as for `/exit`, so a hang-up is
/// recognised by the terminal being gone.
fn cause_of_end(dialect: &Dialect, process: &Running, known: Option<&Sighting>) -> EndCause {
    let names_quitting = dialect.reasons.iter().any(|&(_, event)| event == Event::Quit);
    let has_lost_terminal = known.is_some_and(|known| {
        (known.terminal.is_some() && process.terminal.is_none())
            || known.terminal_leader.as_ref().is_some_and(|leader| !leader.is_running())
            || known.tmux.as_ref().is_some_and(|tmux| !tmux.server.is_running())
    });
    match known.and_then(|known| known.end) {
        // Gemini CLI reports one end several times.
        Some(end) => end.cause,
        None if names_quitting || has_lost_terminal => EndCause::Interrupted,
        None => EndCause::Quit,
    }
}

/// The nearest ancestor that is not a shell running the hook's command.
fn sender(agent: &Agent) -> Option<Running> {
    let found = Running::of(std::process::id())?.ancestors().find(|it| !is_shell_command(it))?;
    // The hook of an agent that has already exited is adopted by one of these.
    let is_adopter = found.id.pid == 1 || found.name == "systemd";
    let is_agent = || found.command_line().iter().take(3).any(|word| word.contains(agent.name));
    (!found.name.starts_with("tmux") && (!is_adopter || is_agent())).then_some(found)
}

fn is_shell_command(process: &Running) -> bool {
    let is_flag_c = |word: &String| !word.starts_with("--") && word.ends_with('c');
    SHELLS.contains(&process.name.as_str())
        && (process.command_line().iter().skip(1))
            .take_while(|word| word.starts_with('-'))
            .any(is_flag_c)
}

fn is_one_shot(dialect: &Dialect, process: &Running) -> bool {
    let words = process.command_line();
    let mut flags = words.iter().skip(1).filter_map(|word| word.split('=').next());
    // Hermes's full-screen interface goes on after a first prompt.
    !flags.clone().any(|flag| flag == "--tui")
        && flags.any(|flag| dialect.one_shot_flags.contains(&flag))
}

/// Agents run their tools through a shell. An agent's own launcher has no shell below it.
fn is_run_by_an_agent(process: &Running, sightings: &Sightings) -> bool {
    let is_agent = |ancestor: Running| {
        let words = ancestor.command_line();
        let mut names = words.iter().take(2).filter_map(|word| Path::new(word).file_name());
        names.any(|name| AGENTS.iter().any(|agent| name == agent.name))
            || sightings.of(&ancestor.id).is_some()
    };
    // A tmux server that an agent started has panes of its own.
    let ancestors = process.ancestors().take_while(|it| !it.name.starts_with("tmux"));
    ancestors.skip_while(|it| !is_shell_command(it)).any(is_agent)
}
