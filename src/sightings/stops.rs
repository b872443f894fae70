//! Which sessions were open when a tmux server, or the machine, last stopped.

use super::{EndCause, Sighting};
use crate::session::MINUTE;
use crate::system::ProcessId;

#[derive(PartialEq)]
enum Stop<'a> {
    /// With the id of the boot that it ended.
    Machine(&'a str),
    Tmux(&'a ProcessId),
}

/// The sightings that the last such stop cut short, with those that have been reopened since.
/// A stop that cut nothing short does not count.
pub fn last_stop<'a>(all: &'a [Sighting]) -> Vec<&'a Sighting> {
    let cut_short = all.iter().filter(|it| was_cut_short(it, all));
    let stopped: Vec<_> = cut_short.filter_map(|it| Some((stop_of(it)?, it))).collect();
    let Some((last, latest)) = stopped.iter().max_by_key(|(_, it)| it.last_time()) else {
        return Vec::new();
    };
    // Servers that run side by side have different sockets, and may be stopped together.
    let socket = |it: &'a Sighting| it.tmux.as_ref().map(|tmux| &tmux.socket);
    let is_beside = |(stop, other): &&(Stop<'_>, &'a Sighting)| {
        matches!((stop, last), (Stop::Tmux(_), Stop::Tmux(_)))
            && socket(other) != socket(latest)
            && latest.last_time().since(other.last_time()) <= MINUTE * 2
    };
    let beside = stopped.iter().filter(is_beside).map(|(stop, _)| stop);
    let stops: Vec<_> = beside.chain([last]).collect();
    stopped.iter().filter(|(stop, _)| stops.contains(&stop)).map(|&(_, it)| it).collect()
}

fn stop_of(sighting: &Sighting) -> Option<Stop<'_>> {
    if !sighting.process.is_of_this_boot() {
        return Some(Stop::Machine(&sighting.process.scope.boot));
    }
    let server = &sighting.tmux.as_ref()?.server;
    server.has_stopped().then_some(Stop::Tmux(server))
}

fn was_cut_short(sighting: &Sighting, all: &[Sighting]) -> bool {
    let had_terminal = sighting.terminal.is_some() || sighting.tmux.is_some();
    let was_left = sighting.end.is_some_and(|end| end.cause == EndCause::Quit);
    had_terminal
        && !was_left
        && sighting.process.has_stopped()
        && !all.iter().any(|other| shows_an_earlier_end(other, sighting))
}

/// Whether `other` shows that the sighting's process had gone before the stop came.
fn shows_an_earlier_end(other: &Sighting, sighting: &Sighting) -> bool {
    if other.process.scope != sighting.process.scope || other.process == sighting.process {
        return false;
    }
    let started_later = other.process.started > sighting.process.started;
    let is_later = started_later && other.time > sighting.time;
    let took_its_place = match (&sighting.tmux, &other.tmux) {
        (Some(ours), Some(theirs)) if ours.server == theirs.server => ours.pane == theirs.pane,
        // Within this boot, each server is a stop of its own.
        _ if sighting.process.is_of_this_boot() => false,
        (Some(ours), Some(theirs)) => ours.socket == theirs.socket,
        _ => sighting.terminal.is_some() && sighting.terminal == other.terminal,
    };
    // Its pane was closed, and other agents went on.
    let hung_up = sighting.end.filter(|end| end.cause == EndCause::Interrupted);
    let was_outlived = hung_up.is_some_and(|end| other.last_time().since(end.time) > MINUTE);
    (is_later && took_its_place) || (was_outlived && stop_of(other) == stop_of(sighting))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Time;
    use crate::sightings::{End, TmuxPane};
    use crate::system::Running;

    /// Of a process that has stopped, started and seen at this minute, in a server that has too.
    fn seen(session: &str, minute: u32, server: u64, pane: &str) -> Sighting {
        let ours = Running::of(std::process::id()).unwrap();
        let mut it = Sighting::new(&ours, "kite", session.into(), Time(0).plus(MINUTE * minute));
        it.process.started += 100 + u64::from(minute);
        let server = ProcessId { started: ours.id.started + server, ..ours.id };
        it.tmux = Some(TmuxPane { socket: "/socket".into(), server, pane: pane.into() });
        it
    }

    fn ended(sighting: Sighting, cause: EndCause) -> Sighting {
        Sighting { end: Some(End { time: sighting.time, cause }), ..sighting }
    }

    fn sessions(all: &[Sighting]) -> Vec<&str> {
        last_stop(all).iter().map(|it| it.session.as_str()).collect()
    }

    #[test]
    fn servers_that_stop_together_are_one_stop() {
        let on = |socket: &str, mut it: Sighting| {
            it.tmux.iter_mut().for_each(|tmux| tmux.socket = socket.into());
            it
        };
        let all = [
            on("/a", seen("long before", 1, 1, "%1")),
            on("/b", seen("beside", 20, 2, "%1")),
            on("/c", seen("last", 21, 3, "%1")),
        ];
        assert_eq!(sessions(&all), ["beside", "last"]);
    }

    #[test]
    fn only_what_the_last_stop_cut_short_counts() {
        let mut all = [
            seen("of an earlier server", 1, 1, "%1"),
            seen("replaced in its pane", 2, 2, "%1"),
            seen("killed", 3, 2, "%1"),
            ended(seen("pane closed", 4, 2, "%2"), EndCause::Interrupted),
            ended(seen("quit", 8, 2, "%3"), EndCause::Quit),
            ended(seen("hung up", 9, 2, "%4"), EndCause::Interrupted),
            Sighting { tmux: None, terminal: Some("/dev/tty1".into()), ..seen("bare", 9, 2, "") },
            Sighting { tmux: None, terminal: None, ..seen("scripted", 9, 2, "") },
        ];
        assert_eq!(sessions(&all), ["killed", "hung up"]);
        let with_a_running_server = [&all[..], &[seen("server runs", 10, 0, "%1")]].concat();
        assert_eq!(sessions(&with_a_running_server), ["killed", "hung up"]);
        all.iter_mut().for_each(|it| it.process.scope.boot.push('x'));
        assert_eq!(sessions(&all), ["killed", "hung up", "bare"]);
    }
}
