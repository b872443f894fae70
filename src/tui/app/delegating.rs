//! Has the user's own agent write a router, or titles. Nothing goes until they have read what would.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{App, MenuItem};
use crate::library::Library;
use crate::library::exporting::HandoffOptions;
use crate::library::tidying::Rules;
use crate::session::{Progress, Session};

impl App {
    pub(super) fn offer_router_writers(&mut self) {
        if let Some((session, _)) = self.handed_off() {
            self.offer_agents("Have an agent write the router", move |app, agent| {
                app.ask_for_router(Arc::clone(&session), agent);
            });
        }
    }

    fn ask_for_router(&mut self, session: Arc<Session>, agent: &'static str) {
        let work = move |library: &Library, _: &_| {
            Ok((library.router_request(&session, &HandoffOptions::default(), agent)?, session))
        };
        self.start_task("Reading", work, move |app, (request, session)| {
            app.confirm_sending(agent, request.announcement(), move |app| {
                let work = move |library: &Library, progress: &Progress| {
                    library.hand_off_through(&request, progress)
                };
                app.start_task("Waiting for the agent", work, |app, (mut made, delegation)| {
                    made.notes.extend(delegation.fallback);
                    app.screens.clear();
                    app.show_handoff(session, made);
                });
            });
        });
    }

    pub(super) fn offer_title_writers(&mut self) {
        self.offer_agents("Tidy, with titles by an agent", Self::tidy_with);
    }

    /// The tidy is staged first, with our own titles, and the agent's then take their places.
    fn tidy_with(&mut self, agent: &'static str) {
        let typed = self.list.text.clone();
        let work = move |library: &Library, progress: &Progress| {
            let tidied =
                library.tidy(&typed, &Rules::usual(&library.environment().settings), progress)?;
            Ok((tidied, library.title_request(&typed, agent, progress)?))
        };
        self.start_task("Tidying", work, move |app, (mut tidied, request)| {
            let Some(announcement) = request.announcement() else { return app.show_tidied(tidied) };
            app.show_tidied(tidied.clone());
            app.confirm_sending(agent, announcement, move |app| {
                let work = move |library: &Library, progress: &Progress| {
                    let delegation = library.title_through(&request, &mut tidied, progress)?;
                    tidied.warnings.extend(delegation.fallback);
                    Ok(tidied)
                };
                app.start_task("Waiting for the agent", work, Self::show_tidied);
            });
        });
    }

    /// The cursor starts on no, so that an Enter too many sends nothing.
    fn confirm_sending(
        &mut self,
        agent: &str,
        announcement: String,
        send: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let send = Mutex::new(Some(send));
        let yes = move |app: &mut Self| send.lock().take().into_iter().for_each(|send| send(app));
        let entries =
            vec![MenuItem::doing("Send nothing", "", |_| {}), MenuItem::doing("Send it", "", yes)];
        self.held.clear();
        self.offer(&format!("Send this to {agent}?"), entries, vec![announcement]);
    }
}
