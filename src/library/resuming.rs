//! Finding the session that the user means to go back to, and the command that takes them there.

use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

pub use super::Last;
pub use super::naming::ambiguous;
use super::naming::{self, Reference, Way, in_the_trash};
use super::{Hit, How, Launch, Library, Match, Query, Sort};
use crate::resume::{Breadcrumbs, Terminal, tmux};
use crate::session::label::twins;
use crate::session::{
    Error, ErrorKind, Liveness, Order, Progress, Result, Session, format, text, words,
};

/// A shorter name is more likely a word than the start of an id.
const SHORTEST_PREFIX: usize = 6;
const NEAREST_SHOWN: usize = 5;

/// The sessions that a name could mean, best first. There is at least one.
pub struct Matches {
    pub sessions: Vec<Arc<Session>>,
    /// The name is not theirs letter for letter.
    pub is_loose: bool,
    /// They were found by a search, and lack some word of the name.
    pub is_partial: bool,
}

impl Library {
    /// By id; by exact title; by title ignoring case; by the start of an id; by label; then,
    /// if asked, by a title like it, or by a search. Only an id reaches into another profile.
    pub fn matching(&self, name: &str, fuzzy: bool, progress: &Progress) -> Result<Matches> {
        let view = self.view()?;
        let reference = Reference::new(name);
        let is_here = |session: &Session| !view.is_of_other_profile(session);
        let all = |test: &dyn Fn(&Session) -> bool, is_loose| {
            let sessions: Vec<_> = view.sessions.iter().filter(|s| test(s)).cloned().collect();
            (!sessions.is_empty()).then_some(Matches { sessions, is_loose, is_partial: false })
        };
        let here = |way| all(&|session| reference.names(session, way) && is_here(session), false);
        let is_own_link = |s: &Session| reference.names(s, Way::Id) && s.key.to_string() == name;
        let exact = all(&|session| is_own_link(session) && is_here(session), false)
            .or_else(|| here(Way::Id))
            .or_else(|| all(&|session| reference.names(session, Way::Id), false))
            .or_else(|| here(Way::Title));
        if let Some(found) = exact {
            return Ok(found);
        }
        // The name is that of something which cannot be resumed, so any other match is the wrong one.
        let is_trashed = self.resolve_trashed(name).is_ok_and(|trashed| {
            reference.names(&trashed, Way::Id) || reference.names(&trashed, Way::Title)
        });
        if is_trashed {
            return Err(in_the_trash(name));
        }
        if here(Way::SubAgent).is_some() {
            self.resolve(name)?;
        }
        let lowered = lower(name);
        let is_like = |title: &str| match title.is_ascii() {
            true => title.eq_ignore_ascii_case(&lowered),
            false => lower(title) == lowered,
        };
        let loosely = || {
            let is_listed = |session: &Session| !session.archived && !session.hidden;
            let sessions = view.titled_like(name, |session| is_listed(session) && is_here(session));
            match sessions.is_empty() {
                true => self.about(name, progress),
                false => Some(Matches { sessions, is_loose: true, is_partial: false }),
            }
        };
        let elsewhere = || all(&|session| reference.names(session, Way::Title), false);
        all(&|session| session.titles().any(is_like) && is_here(session), true)
            .or_else(|| (name.len() >= SHORTEST_PREFIX).then(|| here(Way::IdPrefix))?)
            .map(Ok)
            .or_else(|| self.by_label(name, &is_like, progress).transpose())
            .transpose()?
            .or_else(|| (fuzzy && elsewhere().is_none()).then(loosely)?)
            .ok_or_else(|| self.unless_unread(self.miss(name).unwrap_or_else(|error| error)))
    }

    /// By label: as it is; in another case; with a date that it once had; or as a narrow list cuts it.
    fn by_label(
        &self,
        name: &str,
        is_like: &dyn Fn(&str) -> bool,
        progress: &Progress,
    ) -> Result<Option<Matches>> {
        self.make_labels(&Reference::new(name), progress)?;
        let view = self.view()?;
        let all = |test: &dyn Fn(&Session) -> bool, is_loose| {
            let here = view.sessions.iter().filter(|it| !view.is_of_other_profile(it));
            let sessions: Vec<_> = here.filter(|it| test(it)).cloned().collect();
            (!sessions.is_empty()).then_some(Matches { sessions, is_loose, is_partial: false })
        };
        let start = name.strip_suffix('…').filter(|start| start.len() >= SHORTEST_PREFIX);
        Ok(all(&|session| naming::labels(session).any(|label| label == name), false)
            .or_else(|| all(&|session| naming::labels(session).any(is_like), true))
            .or_else(|| all(&|session| twins::is_dated_label(session, name), true))
            .or_else(|| start.and_then(|start| all(&|it| it.label().starts_with(start), true))))
    }

    /// The likely hits of a search for the name. If that fails, the name is simply not found.
    fn about(&self, name: &str, progress: &Progress) -> Option<Matches> {
        let is_one_word = !name.trim().contains(' ');
        // A session that mentions an id or a link is not the session that has it.
        if is_one_word && name.contains(|c: char| c.is_ascii_digit() || c == ':') {
            return None;
        }
        let query = Query::parse(name, &self.environment)
            .ok()
            .filter(|query| query.has_words() && !query.names_a_profile())?;
        let lacks_a_word =
            |hit: &Hit| matches!(hit.matched, Some(Match::Fuzzy(How::Partial | How::Meaning)));
        let mut hits = self.find(&query, Sort::Relevance, progress).ok()?.hits;
        // In a name of a few words, the one that is lacking may be the one that matters.
        hits.retain(|hit| hit.is_likely && (query.is_sentence() || !lacks_a_word(hit)));
        let is_partial = hits.iter().any(lacks_a_word);
        let sessions: Vec<_> = hits.into_iter().map(|hit| hit.session).collect();
        (!sessions.is_empty()).then_some(Matches { sessions, is_loose: true, is_partial })
    }

    fn miss(&self, name: &str) -> Result<Error> {
        if let (Ok(_), Err(in_the_trash)) = (self.resolve_trashed(name), self.name(name)) {
            return Ok(in_the_trash);
        }
        let view = self.view()?;
        let mut nearest = view.titled_like(name, |_| true);
        if nearest.is_empty() {
            let name = words::fold(name);
            let likeness = |session: &Session| {
                Some(strsim::jaro_winkler(
                    &name,
                    &words::fold(session.made_label().or(session.title.as_deref())?),
                ))
            };
            let mut scored: Vec<_> =
                view.sessions.iter().filter_map(|s| Some((likeness(s)?, s))).collect();
            scored.order_by(|a, b| b.0.total_cmp(&a.0));
            nearest.extend(scored.into_iter().take(NEAREST_SHOWN).map(|(_, s)| s.clone()));
        }
        nearest.truncate(NEAREST_SHOWN);
        // Whoever takes the first should not land in another profile's session of the same title.
        nearest.order_by_key(|session| {
            view.is_of_other_profile(session) && session.titles().all(|title| title != name)
        });
        let mut message = format!("no session is named {}", text::quoted(name));
        if !nearest.is_empty() {
            message += "; the nearest titles are:";
            message += &naming::listed(nearest.iter());
        }
        Ok(Error::new(ErrorKind::NotFound, message)
            .hint("`librarian list WORDS` to search, or add --create-if-missing to start it"))
    }

    /// The command that resumes the session in this terminal, which the caller is about to run:
    /// the agent is known to be installed and to have the session, and the breadcrumbs have been left.
    pub fn launch(&self, session: &Session, extra: &[String]) -> Result<Launch> {
        let (session, mut launch) = self.ready_to_start(session, extra)?;
        launch
            .notes
            .extend(self.leave_breadcrumb(Terminal::of_process(&self.environment), &session));
        Ok(launch)
    }

    /// Whether its agent is installed, and could be started on it.
    pub fn can_start(&self, session: &Session) -> bool {
        let launch = self.resume_command(session, &[]);
        launch.is_ok_and(|launch| launch.require_program(&self.environment).is_ok())
    }

    /// Resumes the session in a new tmux window, and returns what the user should be told.
    pub fn open_window(&self, session: &Session, extra: &[String]) -> Result<Vec<String>> {
        if session.vaulted.is_some() {
            tmux::require_inside(&self.environment)?;
        }
        let (session, mut launch) = self.ready_to_start(session, extra)?;
        let window = tmux::open(&launch, session.label(), &self.environment)?;
        launch.notes.extend(self.leave_breadcrumb(window, &session));
        Ok(launch.notes)
    }

    fn ready_to_start(
        &self,
        session: &Session,
        extra: &[String],
    ) -> Result<(Arc<Session>, Launch)> {
        let (session, restored) = self.revive(session, &[])?;
        let mut launch =
            self.resume_command(&session, extra).map_err(|error| match restored.first() {
                Some(done) => Error { message: format!("{done}, but {}", error.message), ..error },
                None => error,
            })?;
        launch.require_program(&self.environment)?;
        launch.notes.splice(..0, restored);
        Ok((session, launch))
    }

    /// A failure never stops a resume, so it comes back as a note.
    fn leave_breadcrumb(&self, terminal: Option<Terminal>, session: &Session) -> Option<String> {
        let store = self.store(&session.key.store).ok()?;
        let error = Breadcrumbs::new(&self.environment).leave(&terminal?, store, session).err()?;
        Some(format!("this terminal may not remember the session: {error}"))
    }

    /// The command alone, with nothing written. `extra` goes to the agent after our own arguments.
    pub fn resume_command(&self, session: &Session, extra: &[String]) -> Result<Launch> {
        if session.vaulted.is_some() {
            return self.reviving_command(session, &[], extra);
        }
        self.environment.require_real()?;
        let mut launch = self.store(&session.key.store)?.launch(session)?;
        launch.argv.extend_from_slice(extra);
        if let Some(gone) = launch.cwd.take_if(|cwd| !cwd.is_dir()) {
            let advice = self.stranded(session).map(|stranded| stranded.advice());
            if launch.needs_cwd {
                return Err(Error::not_found(format!(
                    "its folder {} is gone, and the agent resumes it only from there",
                    gone.display()
                ))
                .hint(advice.map_or("make that folder again".into(), |it| {
                    format!("make that folder again, or {it}")
                })));
            }
            launch.notes.push(format!("its folder {} is gone, so it starts here", gone.display()));
            launch.notes.extend(advice);
        }
        match session.liveness(self.now()) {
            Liveness::Firm(sign) => launch
                .notes
                .push(format!("it is live ({sign}); two windows on one session split its history")),
            // Being made is no sign of use.
            Liveness::Guess(_) if session.last_active == session.started_at => {}
            Liveness::Guess(_) => launch.notes.push(format!(
                "it may be live elsewhere (a guess: it was active {})",
                format::ago(session.last_active, self.now())
            )),
            Liveness::Idle => {}
        }
        Ok(launch)
    }

    /// Whether its agent resumes it only from its own folder.
    pub fn needs_folder(&self, session: &Session) -> Result<bool> {
        let in_store = Session { vaulted: None, ..session.clone() };
        Ok(self.store(&session.key.store)?.launch(&in_store)?.needs_cwd)
    }
}

fn lower(title: &str) -> String {
    title.to_lowercase().nfc().collect()
}
