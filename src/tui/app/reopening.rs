//! Bringing back the sessions that were open when tmux or the machine stopped.

use super::{App, MenuItem, Tone};
use crate::library::Library;
use crate::reopen::{self, Interrupted};
use crate::session::{Progress, format, text};

impl App {
    pub(super) fn offer_reopening(&mut self) {
        let work = |library: &Library, _: &_| {
            library.refresh()?;
            let mut all = reopen::interrupted(library)?;
            all.retain(|it| it.running.is_none());
            (!all.is_empty()).then(|| reopen::require_windows(library)).transpose()?;
            Ok(all)
        };
        self.start_task("Looking for them", work, |app, all: Vec<Interrupted>| {
            if all.is_empty() {
                return app
                    .say(Tone::Plain, "No session was cut off when tmux or the machine stopped");
            }
            let now = app.jobs.library.now();
            let entry = |name: &str, about: &str, chosen: Vec<Interrupted>| {
                MenuItem::doing(name, about, move |app| app.reopen(chosen.clone()))
            };
            let one = |it: &Interrupted| {
                let (agent, place) = (it.session.key.store.agent(), it.session.whereabouts());
                let about = format!("{agent} {place}, open {}", format::ago(it.seen, now));
                entry(it.session.label(), &about, vec![it.clone()])
            };
            let every = (all.len() > 1).then(|| entry("All of these", "", all.clone()));
            let entries = every.into_iter().chain(all.iter().map(one)).collect();
            app.offer("Reopen, each in a window of its own", entries, Vec::new());
        });
    }

    fn reopen(&mut self, chosen: Vec<Interrupted>) {
        let work = move |library: &Library, progress: &Progress| {
            let (mut opened, mut notes) = (0, Vec::new());
            let wanted = chosen.iter().take_while(|_| !progress.is_cancelled());
            for (one, outcome) in chosen.iter().zip(reopen::open_all(library, wanted)?) {
                opened += usize::from(outcome.is_ok());
                let own = outcome.unwrap_or_else(|error| vec![format!("not opened: {error}")]);
                let label = text::quoted(one.session.label());
                notes.extend(own.iter().map(|note| format!("{label}: {note}")));
            }
            Ok((opened, notes))
        };
        self.start_task("Reopening", work, |app, (opened, notes)| {
            app.say_with_notes(format!("Reopened {}", format::count(opened, "session")), &notes);
        });
    }
}
