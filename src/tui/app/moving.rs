//! Staging a move, and offering one for a session whose folder is gone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::jumping::Start;
use super::prompt::Purpose;
use super::{App, MenuItem};
use crate::library::Library;
use crate::library::moving::{Move, Stranded};
use crate::session::{Session, text};
use crate::tui::jobs::Lane;

impl App {
    /// It asks for the old folder and then for the new, starting from what can be told of them.
    pub(super) fn ask_move(&mut self) {
        let session = self.current();
        let work = move |library: &Library, _: &_| {
            let shown = |folder: &Path| library.environment().abbreviate(folder);
            Ok(match session.as_ref().and_then(|it| library.stranded(it)) {
                Some(Stranded { from, found }) => (shown(&from), found.map(|(to, _)| shown(&to))),
                None => {
                    (session.and_then(|it| it.cwd.as_deref().map(shown)).unwrap_or_default(), None)
                }
            })
        };
        self.start_task("Looking for its folder", work, |app, (from, found)| {
            app.ask(Purpose::MoveFrom(found), &from);
        });
    }

    pub(super) fn stage_move(&mut self, from: PathBuf, to: PathBuf) {
        let work = move |library: &Library| library.stage_move(&Move::new(from, to));
        self.edit_plan(work, |app, (staged, warnings)| {
            app.prompt = None;
            app.staged(staged, warnings.into_iter().reduce(|a, b| format!("{a}; {b}")));
        });
    }

    /// Starts the agent, unless the session's folder has clearly moved or the agent needs it.
    pub(super) fn start_unless_moved(&mut self, session: Arc<Session>, start: Start) {
        let work = move |library: &Library, _: &_| {
            let stranded = library.stranded(&session).map(|Stranded { from, found }| {
                let shown = |folder: &Path| library.environment().abbreviate(folder);
                let can_start = library.needs_folder(&session) != Ok(true);
                (shown(&from), found.map(|(to, why)| (shown(&to), why)), can_start)
            });
            (session, stranded)
        };
        self.jobs.run(Lane::Change, work, move |app, (session, stranded)| match stranded {
            None | Some((_, None, true)) => start(app, session),
            Some((from, found, can_start)) => {
                app.offer_move(&session, from, found, can_start.then_some(start));
            }
        });
    }

    fn offer_move(
        &mut self,
        session: &Arc<Session>,
        from: String,
        found: Option<(String, String)>,
        start: Option<Start>,
    ) {
        let mut entries = Vec::new();
        if let Some((to, why)) = found {
            let (name, from) = (format!("Stage a move to {to}"), from.clone());
            entries.push(MenuItem::doing(&name, &why, move |app| {
                app.stage_move((&from).into(), (&to).into());
            }));
        }
        let gone = format!("{from} is not there.");
        entries.push(MenuItem::doing("Say where it is now", "stages a move", move |app| {
            app.ask(Purpose::MoveTo(from.clone()), &from);
        }));
        if let Some(start) = start {
            let session = Arc::clone(session);
            entries.push(MenuItem::doing("Resume it here", "and move nothing", move |app| {
                start(app, Arc::clone(&session));
            }));
        }
        self.held.clear();
        let title = format!("The folder of {} is gone", text::quoted(session.label()));
        self.offer(&title, entries, vec![gone]);
    }
}
