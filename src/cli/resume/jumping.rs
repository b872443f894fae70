//! What `resume` does on a terminal with a session that is open already.

use std::sync::Arc;

use super::mention;
use crate::cli::{Context, browse, show};
use crate::create::{self, Fork};
use crate::resume::jump::{self, WayIn};
use crate::session::{Author, Error, Extras, Result, Session};

/// The session to start the agent on. Nothing if the user has been taken to it, or shown it.
pub fn unless_open(context: &Context, session: Arc<Session>) -> Result<Option<Arc<Session>>> {
    let Context { library, console } = context;
    let (place, attach) = match jump::way_in(library.environment(), &session) {
        WayIn::Start => return Ok(Some(session)),
        WayIn::Jump(pane) => {
            jump::go_to(&pane)?;
            console.note(format!("{} is open in pane {}", mention(&session), pane.name));
            return Ok(None);
        }
        WayIn::Elsewhere { place, attach } => (place, attach),
    };
    console.note(format!("{} is {place}.", mention(&session)));
    let attaching = if attach.is_some() { "[a]ttach to it, " } else { "" };
    let question = format!("{attaching}[r]ead it, [f]ork it, [o]pen it anyway, or [Q]uit?");
    match (console.ask(&question).as_deref(), attach) {
        // With standard error elsewhere, it is a script's.
        (None | Some("o" | "open"), _) => Ok(Some(session)),
        (Some("a" | "attach"), Some(launch)) => Err(browse::become_agent(context, &launch)),
        (Some("r" | "read"), _) => {
            show::run(context, &session.key.to_string(), Extras::default()).map(|_| None)
        }
        (Some("f" | "fork"), _) => {
            let made = create::fork(library, &session, &Fork::default(), &Author::User)?;
            made.notes.iter().for_each(|note| console.note(note));
            console.note(format!("made {}", mention(&made.session)));
            Ok(Some(made.session))
        }
        (Some(_), _) => {
            Err(Error::refused("nothing was started")
                .hint("--anyway starts the agent without asking"))
        }
    }
}
