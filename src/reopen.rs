//! Bringing back the sessions that were open when tmux or the machine stopped.

use std::sync::Arc;
use std::time::Duration;

use crate::library::Library;
use crate::session::{Error, Liveness, Order, Progress, Result, Session, Time};
use crate::sightings::{End, EndCause, Sighting, Sightings, last_stop};
use crate::{panes, tmux};

/// How long a new window takes to run its program.
const WINDOW_START: Duration = Duration::from_millis(300);

/// A session that was open when the stop came.
#[derive(Clone)]
pub struct Interrupted {
    pub session: Arc<Session>,
    /// When it was last known to be open.
    pub seen: Time,
    /// Why it is not reopened, if it is running.
    pub running: Option<String>,
    sighting: Sighting,
}

/// Of the last stop, in the order in which they were started. Left out are those that are gone
/// from their store, that the user quit, or that have been opened since and closed again.
pub fn interrupted(library: &Library) -> Result<Vec<Interrupted>> {
    let mut found = unlabelled(library)?;
    // An untitled session has no label until its transcript has been read.
    let sessions = found.iter().map(|it| it.session.clone()).collect();
    let labelled = library.labelled(sessions, &Progress::default()).unwrap_or_default();
    for one in &mut found {
        if let Some(session) = labelled.iter().find(|it| it.key == one.session.key) {
            one.session = session.clone();
        }
        // Hermes records no folder for a session that `/new` began.
        if one.session.cwd.is_none() {
            let folder = one.sighting.folder.as_deref().map(|it| library.followed(it));
            Arc::make_mut(&mut one.session).cwd = folder;
        }
    }
    Ok(found)
}

fn unlabelled(library: &Library) -> Result<Vec<Interrupted>> {
    let sightings = Sightings::new(library.environment());
    let all = sightings.all();
    let mut stopped = last_stop(&all);
    stopped.retain(|it| it.end.is_none_or(|end| end.cause != EndCause::Reopened));
    if stopped.is_empty() {
        return Ok(Vec::new());
    }
    stopped.order_by_key(|it| (it.process.started, it.process.pid));
    let view = library.view()?;
    let mut found: Vec<Interrupted> = Vec::new();
    for sighting in &stopped {
        let Some(session) = view.sessions.iter().find(|it| is_sighted(library, it, sighting))
        else {
            continue;
        };
        let mut others = all.iter().filter(|other| is_sighted(library, session, other));
        let running =
            match (others.clone().find(|it| it.is_open()), session.liveness(library.now())) {
                (Some(open), _) => Some(format!("it is open in process {}", open.process.pid)),
                (None, Liveness::Firm(sign)) => Some(sign.to_string()),
                (None, Liveness::Guess(_) | Liveness::Idle) => None,
            };
        let was_quit_since = others.any(|other| {
            other.time > sighting.last_time()
                && other.terminal.is_some()
                && other.end.is_some_and(|end| end.cause == EndCause::Quit)
        });
        if !was_quit_since && found.iter().all(|it| it.session.key != session.key) {
            let (session, sighting) = (session.clone(), (*sighting).clone());
            found.push(Interrupted { session, seen: sighting.last_time(), running, sighting });
        }
    }
    Ok(found)
}

fn is_sighted(library: &Library, session: &Session, sighting: &Sighting) -> bool {
    (session.key.id == sighting.session || session.ids().any(|id| *id == sighting.session))
        && library.store(&session.key.store).is_ok_and(|store| panes::is_of(sighting, store))
}

/// Refuses outside tmux, where no window can be opened.
pub fn require_windows(library: &Library) -> Result<()> {
    match tmux::is_inside(library.environment()) {
        true => Ok(()),
        false => {
            Err(Error::refused("each session needs a tmux window, and this is not inside tmux")
                .hint(
                    "start `tmux`, and run `librarian reopen` there; `--print` gives the commands",
                ))
        }
    }
}

/// Opens each in a window of its own, so that it is not offered again. Each outcome has what the
/// user should be told. It takes a moment, so it is not for the screen's own thread.
pub fn open_all<'a>(
    library: &Library,
    chosen: impl Iterator<Item = &'a Interrupted>,
) -> Result<Vec<Result<Vec<String>>>> {
    // The question may have waited long, and another librarian may have been asked too.
    library.refresh()?;
    let outcomes: Vec<_> = chosen.map(|one| open(library, one)).collect();
    if outcomes.iter().any(Result::is_ok) {
        // So that they are known to be open at the next stop, even if no hook runs until then.
        std::thread::sleep(WINDOW_START);
        let _ = library.refresh();
    }
    Ok(outcomes)
}

fn open(library: &Library, chosen: &Interrupted) -> Result<Vec<String>> {
    let Interrupted { session, seen, sighting, .. } = chosen;
    let now = unlabelled(library)?.into_iter().find(|it| it.session.key == session.key);
    if now.is_none_or(|now| now.running.is_some()) {
        return Err(Error::refused("it has been opened in the meantime"));
    }
    let mut notes = library.open_window(session, &[])?;
    let sightings = Sightings::new(library.environment());
    let all = sightings.all();
    let twins = last_stop(&all).into_iter().filter(|it| is_sighted(library, session, it));
    for sighting in twins.chain([sighting]) {
        let end = Some(End { time: *seen, cause: EndCause::Reopened });
        let written = sightings.write(&Sighting { end, ..sighting.clone() });
        notes.extend(written.err().map(|error| format!("it may be offered again: {error}")));
    }
    notes.dedup();
    Ok(notes)
}
