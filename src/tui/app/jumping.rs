//! Enter on a session: it starts the agent, goes to the pane that has it open, or asks.

use std::sync::Arc;

use super::prompt::Purpose;
use super::{App, Exit, MenuItem, Tone};
use crate::library::{Launch, Library};
use crate::resume::jump::{self, Jumped, WayIn};
use crate::session::{Result, Session, text};

/// Starts the agent on a session, here or in a new window.
pub(super) type Start = fn(&mut App, Arc<Session>);

impl App {
    pub(super) fn go_into(&mut self, shown: Arc<Session>, start: Start) {
        if shown.live_sign.is_none() {
            return self.start_unless_moved(shown, start);
        }
        let work = move |library: &Library, _: &_| -> Result<_> {
            // The row may be seconds old, and its pane gone.
            library.refresh()?;
            let session = library.session(&shown.key)?.unwrap_or(shown);
            let way = jump::way_in(library.environment(), &session);
            let jumped = if let WayIn::Jump(pane) = &way { Some(jump::go_to(pane)?) } else { None };
            Ok((session, way, jumped))
        };
        self.start_task("Looking for it", work, move |app, (session, way, jumped)| match way {
            WayIn::Start => app.start_unless_moved(session, start),
            WayIn::Jump(_) if jumped == Some(Jumped::BehindPopup) => app.leave(Exit::Quit),
            WayIn::Jump(pane) => {
                let label = text::quoted(session.label());
                app.say(Tone::Plain, format!("Went to {label} in pane {}", pane.name));
            }
            WayIn::Elsewhere { place, attach } => app.ask_how(&session, &place, attach, start),
        });
    }

    /// The cursor never starts on opening it twice.
    fn ask_how(
        &mut self,
        session: &Arc<Session>,
        place: &str,
        attach: Option<Launch>,
        start: Start,
    ) {
        let with = |name: &str, about: &str, act: Start| {
            let session = Arc::clone(session);
            MenuItem::doing(name, about, move |app| act(app, Arc::clone(&session)))
        };
        let attach = attach.map(|launch| {
            let attach = move |app: &mut Self| app.leave(Exit::Resume(launch.clone()));
            MenuItem::doing("Attach to it", "tmux takes this terminal", attach)
        });
        let others = [
            with("Read it", "follows it as it goes on", Self::read_session),
            with("Fork it", "a new session with its history", |app, session| {
                app.ask(Purpose::Fork(session, None), "");
            }),
            with("Open it anyway", "two agents on one session split its history", start),
        ];
        self.held.clear();
        let title = format!("{} is open already", text::quoted(session.label()));
        self.offer(
            &title,
            attach.into_iter().chain(others).collect(),
            vec![format!("It is {place}.")],
        );
    }
}
