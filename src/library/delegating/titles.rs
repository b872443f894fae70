//! A tidy whose titles the agent proposes.

mod batch;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use self::batch::Digest;
use super::{Delegation, announcement};
use crate::library::tidying::Tidied;
use crate::library::{Library, Purpose, Selection, Selector};
use crate::session::label::twins;
use crate::session::{
    Action, Author, Change, Depth, Error, Key, Kind, Order, Progress, Result, Session, format,
};
use crate::store::Agent;
use crate::tidy::{TakenTitles, lacks_title};

const BATCH: usize = 25;
/// In one tidy. The next goes on with the rest.
const MOST_SESSIONS: usize = 500;

pub struct TitleRequest {
    agent: &'static Agent,
    digests: Vec<Digest>,
    /// How many more sessions lack a title.
    left: usize,
}

impl TitleRequest {
    /// What goes to which agent. `None` if nothing does, as no session lacks a title.
    pub fn announcement(&self) -> Option<String> {
        let Self { agent, digests, left } = self;
        let sessions = format::count(digests.len(), "session");
        let what = format!("the first requests, last reply, commits and file names of {sessions}");
        let bytes = digests.iter().map(Digest::bytes).sum();
        let masked = digests.iter().map(Digest::masked).sum();
        let mut said = announcement(agent, &what, bytes, digests.len().div_ceil(BATCH), masked);
        said.extend((*left > 0).then(|| format!(" Another tidy will send the older {left}.")));
        (!digests.is_empty()).then_some(said)
    }
}

impl Library {
    /// Reads the sessions of the query that lack a title and stay in the list, so it comes after
    /// [`Self::tidy`]. Nothing is sent or staged.
    pub fn title_request(
        &self,
        typed: &str,
        agent: &str,
        progress: &Progress,
    ) -> Result<TitleRequest> {
        let agent = self.connections().delegate(agent)?;
        let plan = self.plan()?;
        let claimed = claimed(&plan);
        let selector = Selector::Listed(typed.into());
        let mut sessions = self.select(&selector, Purpose::Change, progress)?.sessions;
        sessions.retain(|session| {
            let rename = Action::Rename { new_title: Some("A title".into()) };
            lacks_title(session)
                && session.messages() != Some(0)
                && !claimed.contains(&session.key)
                && self.planner().vet(Change::new(session, rename)).is_ok()
        });
        sessions.order_by_key(|session| Reverse(session.last_active));
        let left = sessions.len().saturating_sub(MOST_SESSIONS);
        sessions.truncate(MOST_SESSIONS);
        let mut digests = Vec::new();
        let reading: Vec<&Session> = sessions.iter().map(Arc::as_ref).collect();
        self.each_transcript(&reading, Depth::Said, |at, transcript| {
            progress.report("reading", digests.len(), sessions.len());
            // One that cannot be read keeps the title that the tidy gave it, if any.
            digests.extend(transcript.ok().and_then(|said| Digest::of(&sessions[at], &said)));
            require_uncancelled(progress)
        })?;
        Ok(TitleRequest { agent, digests, left })
    }

    /// Sends the request, and stages the agent's titles in place of the tidy's, in the plan and in
    /// `tidied`. Where the agent fails, or if it is cancelled, the tidy's own rows stay.
    pub fn title_through(
        &self,
        request: &TitleRequest,
        tidied: &mut Tidied,
        progress: &Progress,
    ) -> Result<Delegation> {
        let (agent, all) = (request.agent, request.digests.len());
        let mut titles = Vec::new();
        let failure = self.titles_from(request, &mut titles, progress).err();
        require_uncancelled(progress)?;

        // The plan may have been edited while the agent wrote.
        let plan = self.plan()?;
        let mut changes = self.title_rows(agent, &titles, &plan)?;
        let given = changes.len();
        if given > 0 {
            let retitled: HashSet<Key> = changes.iter().map(|it| it.key.clone()).collect();
            let ours: HashSet<_> = tidied.staged.changes.iter().map(|it| it.row).collect();
            let stays = |row: &Change| ours.contains(&row.row) && !retitled.contains(&row.key);
            // Staged again, so that one report has them all.
            changes.splice(..0, plan.into_iter().filter(stays));
            let mut staged = self.stage(changes, Selection::Bulk)?;
            staged.spared.append(&mut tidied.staged.spared);
            let replacing = std::mem::replace(&mut tidied.staged, staged).replacing();
            tidied.warnings.extend(replacing.map(|note| format!("that was staged {note}")));
        }
        let fallback = (given < all).then(|| {
            let why = match failure {
                Some(error) => format!("failed: {}", error.message),
                None => "gave none that could be used".into(),
            };
            let (rest, all) = (all - given, format::count(all, "session"));
            format!("for {rest} of {all}, any title is librarian's own, as {} {why}", agent.title)
        });
        Ok(Delegation { agent: agent.name, fallback })
    }

    /// It stops at the first failure, as the next request would fare no better.
    fn titles_from<'a>(
        &self,
        TitleRequest { agent, digests, .. }: &'a TitleRequest,
        titles: &mut Vec<(&'a Key, String)>,
        progress: &Progress,
    ) -> Result<()> {
        if digests.is_empty() {
            return Ok(());
        }
        let asker = self.asker(agent, progress)?;
        for (done, digests_now) in digests.chunks(BATCH).enumerate() {
            progress.report(&format!("{} is writing", agent.title), done * BATCH, digests.len());
            let answer = asker.ask(&batch::prompt(digests_now), progress)?;
            titles.extend(batch::titles_in(&answer, digests_now)?);
        }
        Ok(())
    }

    /// A title that is taken gets its session's date. One that is an id is dropped.
    fn title_rows(
        &self,
        agent: &Agent,
        titles: &[(&Key, String)],
        plan: &[Change],
    ) -> Result<Vec<Change>> {
        let (view, claimed) = (self.view()?, claimed(plan));
        let mut taken = TakenTitles::of(&view.sessions, plan);
        let ids = view.sessions.iter().flat_map(|session| session.ids());
        let ids: HashSet<&str> = ids.map(|id| id.as_str()).collect();
        let mut rows = Vec::new();
        for (key, title) in titles.iter().filter(|(key, _)| !claimed.contains(key)) {
            let Some((session, _)) = view.get(key) else { continue };
            if !lacks_title(session) || ids.contains(title.as_str()) {
                continue;
            }
            let Some(title) = taken.claim(key, twins::variants(session, title)) else { continue };
            rows.push(Change {
                kind: Some(Kind::Title),
                reason: Some(Kind::Title.reason("written from its requests")),
                author: Author::Agent(agent.name.into()),
                ..Change::new(session, Action::Rename { new_title: Some(title) })
            });
        }
        Ok(rows)
    }
}

/// The sessions with a row that is anything but a title of our own.
fn claimed(plan: &[Change]) -> HashSet<&Key> {
    let is_our_title = |row: &Change| row.author == Author::Tidy && row.kind == Some(Kind::Title);
    plan.iter().filter(|row| !is_our_title(row)).map(|row| &row.key).collect()
}

fn require_uncancelled(progress: &Progress) -> Result<()> {
    match progress.is_cancelled() {
        true => Err(Error::refused("interrupted; only the tidy's own rows were staged")),
        false => Ok(()),
    }
}
