//! A handoff whose router the agent writes.

use std::sync::Arc;

use super::{Delegation, announcement};
use crate::handoff::{Authored, Briefing, Export};
use crate::library::Library;
use crate::library::exporting::{Handoff, HandoffOptions, Part, require_work};
use crate::session::{Author, Depth, Error, Progress, Result, Session, Transcript, format, text};
use crate::store::Agent;

/// Each part is a request that the user pays for.
const MOST_PARTS: usize = 40;

pub struct RouterRequest {
    agent: &'static Agent,
    session: Arc<Session>,
    /// A live session may go on, and the files must show what the agent was shown.
    transcript: Transcript,
    options: HandoffOptions,
    briefing: Briefing,
}

impl RouterRequest {
    /// What goes to which agent.
    pub fn announcement(&self) -> String {
        let Self { agent, session, briefing, .. } = self;
        let mut what = format::count(briefing.messages, "message");
        if briefing.calls > 0 {
            what += &format!(" and an outline of {}", format::count(briefing.calls, "tool call"));
        }
        what += &format!(" of {}", text::quoted(session.label()));
        announcement(agent, &what, briefing.bytes(), briefing.parts(), briefing.masked)
    }
}

impl Library {
    /// Reads the session. Nothing is sent or written.
    pub fn router_request(
        &self,
        session: &Arc<Session>,
        options: &HandoffOptions,
        agent: &str,
    ) -> Result<RouterRequest> {
        let agent = self.connections().delegate(agent)?;
        if matches!(options.only, Some(Part::Transcript | Part::Prompt)) {
            return Err(Error::usage("--with writes the router, which --only leaves out"));
        }
        let transcript = self.transcript(session, Depth::Everything)?;
        require_work(&Export::new(session, &transcript, options.shaping))?;
        let briefing = Briefing::new(&self.with_moves(session), &transcript, options.shaping);
        if briefing.parts() > MOST_PARTS {
            let (size, parts) = (format::size(briefing.bytes()), briefing.parts());
            return Err(Error::refused(format!(
                "nothing was sent, as its {size} would take {parts} requests; the most is {MOST_PARTS}"
            ))
            .hint("shorten it with --active-only or --max-chars, or leave out --with"));
        }
        let (session, options) = (session.clone(), options.clone());
        Ok(RouterRequest { agent, session, transcript, options, briefing })
    }

    /// Sends the request. If the agent fails, the handoff has our own router. If it is cancelled,
    /// nothing is written.
    pub fn hand_off_through(
        &self,
        request: &RouterRequest,
        progress: &Progress,
    ) -> Result<(Handoff, Delegation)> {
        let RouterRequest { agent, session, transcript, options, .. } = request;
        let export = Export::new(session, transcript, options.shaping);
        let author = Author::Agent(agent.name.into());
        let router = self.router_from(request, &export, &author, progress);
        if progress.is_cancelled() {
            return Err(Error::refused("interrupted; nothing was written"));
        }
        let checked = router.as_deref().map_err(Clone::clone).and_then(|router| {
            let router = Authored::check(router, &author, &export).map_err(refused)?;
            let uncited = || Error::failed("its router cites no message");
            router.cites_anything().then_some(router).ok_or_else(uncited)
        });
        let (made, fallback) = match checked {
            Ok(router) => (self.write_authored(&export, options, &router)?, None),
            Err(Error { message, .. }) => {
                let why =
                    format!("the router is librarian's own, as {} failed: {message}", agent.title);
                (self.hand_off(session, options)?, Some(why))
            }
        };
        Ok((made, Delegation { agent: agent.name, fallback }))
    }

    /// Each part brings the router up to date. A router with faults goes back once.
    fn router_from(
        &self,
        RouterRequest { agent, briefing, .. }: &RouterRequest,
        export: &Export<'_>,
        author: &Author,
        progress: &Progress,
    ) -> Result<String> {
        let asker = self.asker(agent, progress)?;
        let ask = |prompt: &str| -> Result<String> {
            Ok(Briefing::router_in(&asker.ask(prompt, progress)?).into())
        };
        let mut so_far = None;
        for part in 0..briefing.parts() {
            progress.report(&format!("{} is writing", agent.title), part, briefing.parts());
            let prompt = briefing.prompt(part, so_far.as_deref());
            let mut router = ask(&prompt)?;
            if let Some(faults) = Authored::check(&router, author, export).err() {
                router = ask(&Briefing::second_prompt(&prompt, &router, &faults))?;
                Authored::check(&router, author, export).map_err(refused)?;
            }
            so_far = Some(router);
        }
        so_far.ok_or_else(|| Error::failed("the session has no text to send"))
    }
}

fn refused(faults: String) -> Error {
    Error::failed(format!("its router has {faults}"))
}
