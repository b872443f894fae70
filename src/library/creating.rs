//! Parking and splitting. Each is a change like any other: logged, and open to undo.

use std::collections::HashSet;
use std::sync::Arc;

use super::forking::require_history;
use super::naming::{Reference, Way, ambiguous, in_the_trash};
use super::new_session::{Made, creation, first_free};
use super::{DryRun, Library, Selection, Staged, Status};
use crate::disk;
use crate::resume::{acknowledgement, models, titles};
use crate::session::{
    Action, Author, Change, Depth, Error, Key, PROFILE_LINK, Progress, Result, Session, format,
    text,
};
use crate::store::resuming::Offer;
use crate::store::{AGENTS, Access, Store};

const MOST_ITEMS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Park {
    pub title: String,
    /// Without one, the first agent that has a store.
    pub agent: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    /// Do not check that the model is available.
    pub unverified: bool,
    /// Run the one turn that acknowledges it.
    pub acknowledge: bool,
}

impl Made {
    fn reused(session: Arc<Session>) -> Self {
        Self { session, commit: None, detail: String::new(), notes: Vec::new() }
    }
}

impl Library {
    /// Reserves a titled session, or reuses the one that has the title.
    pub fn park(&self, park: &Park, author: &Author, progress: &Progress) -> Result<Made> {
        let store = self.store_for_new(park.agent.as_deref())?;
        require_clean(store, &park.title)?;
        if park.acknowledge {
            self.require_real()?;
            let turn = store.turn_without_tools(&Session::default(), acknowledgement::PROMPT);
            turn.map_err(|error| error.hint("park it without --ack"))?
                .require_program(&self.environment)
                .map_err(|error| error.hint("install it, or park without --ack"))?;
        }
        let alone = self.lock_creation()?;
        let mut made = self.reuse_or_make(store, &park.title, author, |notes| {
            let model = verified_model(store, park, notes)?;
            if progress.is_cancelled() {
                return Err(Error::refused("interrupted; nothing was made"));
            }
            Ok(Action::Park { model, provider: park.provider.clone(), cwd: self.here() })
        })?;
        if made.commit.is_none() {
            self.bring_into_view(&mut made, author)?;
            let own = made.session.model.as_deref();
            if let Some(asked) = park.model.as_deref().filter(|asked| Some(*asked) != own) {
                made.notes.push(format!("it was there already, so it is not moved to {asked}"));
            }
        }
        drop(alone);
        made.notes.extend(self.namesake_but_for_case(&made.session, &park.title)?);
        // Held from finding it empty until the turn is over, so that there is only one turn.
        let turn = self.environment.data.join("acknowledging.lock");
        let _turn = park.acknowledge.then(|| disk::lock(&turn)).transpose()?;
        let said = self.transcript(&made.session, Depth::Said)?;
        if !(said.messages.is_empty() && said.tool_calls.is_empty()) {
            if !said.is_acknowledgement() {
                let held = format::count(said.messages.len(), "message");
                made.notes.push(format!("it was there already, with {held}; nothing was added"));
            }
        } else if park.acknowledge {
            made.session = self.acknowledge(store, &made.session, progress).map_err(|error| {
                let id = &made.session.id;
                Error::failed(format!("{id} is reserved, but not acknowledged: {}", error.message))
                    .hint(format!("`librarian show {id}` shows what it holds"))
            })?;
        }
        Ok(made)
    }

    /// The session of one store with exactly this id or title, made now if there is none.
    pub fn create_if_missing(&self, name: &str, agent: Option<&str>) -> Result<Made> {
        self.require_real()?;
        let store = self.store_for_new(agent)?;
        let _alone = self.lock_creation()?;
        self.refresh()?;
        for way in [Way::Id, Way::Title] {
            if let Some(session) = self.held(store, name, way)? {
                return Ok(Made::reused(session));
            }
        }
        self.require_no_id(name)?;
        let action = Action::Park { model: None, provider: None, cwd: self.here() };
        self.reuse_or_make(store, &store.clean_title(name)?, &Author::User, |_| Ok(action))
    }

    /// Refuses a name that is an id or a link: the user meant an existing session, not a new title.
    fn require_no_id(&self, name: &str) -> Result<()> {
        let (view, reference) = (self.view()?, Reference::new(name));
        let is_named = |session: &Session| {
            reference.names(session, Way::Id) || reference.names(session, Way::SubAgent)
        };
        if let Some(session) = view.sessions.iter().find(|session| is_named(session)) {
            return Err(Error::refused(format!(
                "nothing was made, as that id belongs to {}",
                session.key
            ))
            .hint("resume that session without --create-if-missing"));
        }
        if self.resolve_trashed(name).is_ok_and(|trashed| is_named(&trashed)) {
            return Err(in_the_trash(name));
        }
        if name.starts_with(PROFILE_LINK) {
            return Err(Error::not_found(format!(
                "no session has the link {}",
                text::quoted(name)
            ))
            .hint("give a title to make one"));
        }
        Ok(())
    }

    /// Stages one fork for each item, with the item as its title and its brief. An item that has
    /// been split off before is spared.
    pub fn split(
        &self,
        original: &Session,
        items: &[String],
        at: Option<usize>,
        author: &Author,
    ) -> Result<Staged> {
        if items.len() > MOST_ITEMS {
            return Err(Error::refused(format!("that would make {} forks", items.len()))
                .hint(format!("name at most {MOST_ITEMS} items")));
        }
        let store = self.store(&original.key.store)?;
        require_history(original, &self.transcript(original, Depth::Said)?, at)?;
        let _alone = self.lock_creation()?;
        let (view, plan, log) = (self.view()?, self.plan()?, self.log()?);
        let rows = log.iter().flat_map(|commit| &commit.rows).map(|row| &row.change);
        let made: Vec<_> = rows
            .filter(|change| change.action.creates() && view.get(&change.key).is_some())
            .collect();
        let mut taken = self.titles_in(store)?;
        let (mut changes, mut spared, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for item in items.iter().map(|item| item.trim()).filter(|item| seen.insert(*item)) {
            let action = Action::Fork { from: original.key.clone(), at, focus: Some(item.into()) };
            if let Some(staged) = plan.iter().find(|change| change.action == action) {
                spared.push((staged.clone(), "it is staged already".into()));
            } else if let Some(&done) = made.iter().find(|change| change.action == action) {
                spared.push((done.clone(), "it has been split off already".into()));
            } else {
                let title = first_free(store, titles::for_item(item), &taken)?;
                taken.insert(title.clone());
                let reason = Some(format!("split from {}", text::quoted(original.label())));
                changes.push(Change { reason, ..creation(store, title, action, author)? });
            }
        }
        let mut staged = self.stage(changes, Selection::Named)?;
        staged.spared.extend(spared);
        Ok(staged)
    }

    /// The ticket keys that the session mentions, such as `ENG-142`.
    pub fn tickets(&self, session: &Session) -> Result<Vec<String>> {
        Ok(titles::tickets(&self.transcript(session, Depth::Said)?))
    }

    /// Held from looking for a title until it is taken, so that concurrent calls make one session.
    pub(super) fn lock_creation(&self) -> Result<std::fs::File> {
        disk::lock(&self.environment.data.join("creating.lock"))
    }

    fn here(&self) -> Option<std::path::PathBuf> {
        // The plan and the journal hold paths as text.
        self.environment.cwd.to_str().map(Into::into)
    }

    pub(super) fn store_for_new(&self, agent: Option<&str>) -> Result<&dyn Store> {
        let names: Vec<&str> = AGENTS.iter().map(|agent| agent.name).collect();
        if let Some(unknown) = agent.filter(|agent| !names.contains(agent)) {
            return Err(Error::usage(format!("there is no agent {}", text::quoted(unknown)))
                .hint(format!("use one of {}", names.join(", "))));
        }
        let fits = |store: &&dyn Store| {
            store.access() == Access::Current && agent.is_none_or(|a| a == store.id().agent())
        };
        self.current().find(fits).ok_or_else(|| {
            Error::unreadable(format!("no store of {} was found", agent.unwrap_or("any agent")))
                .hint("run the agent once, so that it makes one")
        })
    }

    fn held(&self, store: &dyn Store, name: &str, way: Way) -> Result<Option<Arc<Session>>> {
        let (view, reference) = (self.view()?, Reference::new(name));
        let is_holder = |session: &&Arc<Session>| {
            reference.names(session, way) && session.key.store == *store.id()
        };
        match view.sessions.iter().filter(is_holder).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [session] => Ok(Some(session.clone())),
            ref several => Err(ambiguous(name, several.iter().copied())),
        }
    }

    fn reuse_or_make(
        &self,
        store: &dyn Store,
        title: &str,
        author: &Author,
        action: impl FnOnce(&mut Vec<String>) -> Result<Action>,
    ) -> Result<Made> {
        let refresh = self.refresh()?;
        if let Some(session) = self.held(store, title, Way::Title)? {
            return Ok(Made::reused(session));
        }
        if refresh.unreadable {
            let why = refresh.warnings.join("; ");
            return Err(Error::unreadable(format!("nothing was made, as it may exist: {why}")));
        }
        let mut notes = Vec::new();
        match self.make(creation(store, title.into(), action(&mut notes)?, author)?) {
            Ok(made) => {
                // Of an empty session, a dry run says only what is amiss with its title.
                notes.extend(Some(made.detail.clone()).filter(|detail| !detail.is_empty()));
                notes.extend(self.trashed_namesake(store, title));
                Ok(Made { notes: [notes, made.notes].concat(), ..made })
            }
            // The agent may have taken the title in the meantime.
            Err(error) => {
                self.refresh()?;
                self.held(store, title, Way::Title)?.map(Made::reused).ok_or(error)
            }
        }
    }

    fn namesake_but_for_case(&self, parked: &Session, title: &str) -> Result<Option<String>> {
        let (view, lower) = (self.view()?, title.to_lowercase());
        let mut others = view.sessions.iter().filter(|other| other.key != parked.key);
        Ok(others.find_map(|other| {
            let theirs = other.titles().find(|it| *it != title && it.to_lowercase() == lower)?;
            let theirs = text::quoted(theirs);
            Some(format!("its title differs only in case from {theirs}, which is {}", other.key))
        }))
    }

    fn trashed_namesake(&self, store: &dyn Store, title: &str) -> Option<String> {
        let trashed = self.resolve_trashed(title).ok()?;
        (trashed.key.store == *store.id() && trashed.titles().any(|own| own == title)).then(|| {
            format!(
                "this is a new session; the earlier one of that title, {}, is in the trash",
                trashed.id
            )
        })
    }

    /// Commits one change without staging it, and confirms it by listing the store again.
    pub(super) fn make(&self, change: Change) -> Result<Made> {
        self.make_as_shown(&self.dry_run_of(change)?)
    }

    /// The same, for the one change of a dry run.
    pub(super) fn make_as_shown(&self, dry_run: &DryRun) -> Result<Made> {
        let change = &dry_run.rows[0].change;
        let (key, verb) = (&change.key, change.action.name());
        // A fork's own label is that of a session which may never be made.
        let original = change.action.original().map_or(Ok(None), |from| self.session(from))?;
        let report = self.commit(dry_run, None, &Progress::default())?;
        if let Some(row) = report.rows.iter().find(|row| row.status != Status::Applied) {
            let label = text::quoted(original.as_ref().map_or(&row.change.label, |it| it.label()));
            return Err(Error::refused(format!("cannot {verb} {label}: {}", row.detail)));
        }
        let detail = report.rows.into_iter().map(|row| row.detail).collect();
        Ok(Made {
            session: self.relisted(key)?,
            commit: report.commit,
            detail,
            notes: report.warnings,
        })
    }

    fn relisted(&self, key: &Key) -> Result<Arc<Session>> {
        self.refresh()?;
        self.session(key)?.ok_or_else(|| {
            Error::failed(format!("{key} was written, but its store does not list it"))
                .hint("`librarian doctor` looks at the store")
        })
    }

    /// Makes a reused session visible, since the user would not find it otherwise.
    fn bring_into_view(&self, made: &mut Made, author: &Author) -> Result<()> {
        let session = &made.session;
        if session.hidden {
            let message = format!("{} has that title, and its agent hides it", session.key);
            return Err(Error::refused(message).hint("choose another title, or rename that one"));
        }
        if session.archived {
            let change =
                Change { author: author.clone(), ..Change::new(session, Action::Unarchive) };
            made.session = self.make(change)?.session;
            made.notes.push("it was archived, and is back in the list".into());
        }
        Ok(())
    }

    fn acknowledge(
        &self,
        store: &dyn Store,
        session: &Session,
        progress: &Progress,
    ) -> Result<Arc<Session>> {
        if let Some(sign) = &session.live_sign {
            return Err(Error::refused(format!("it is live: {sign}")));
        }
        let mut turn = store.turn_without_tools(session, acknowledgement::PROMPT)?;
        turn.cwd.take_if(|cwd| !cwd.is_dir());
        let outcome = acknowledgement::run(&turn, progress);
        // A turn that fails may have left its settings too.
        outcome.and(store.after_turn_without_tools(session))?;
        let session = self.relisted(&session.key)?;
        acknowledgement::check(&self.transcript(&session, Depth::Said)?).map(|()| session)
    }

    /// The titles that the store has, or that the plan would give it.
    pub(super) fn titles_in(&self, store: &dyn Store) -> Result<HashSet<String>> {
        let (view, plan) = (self.view()?, self.plan()?);
        let own = view.sessions.iter().filter(|session| session.key.store == *store.id());
        let staged = plan.iter().filter(|change| change.key.store == *store.id());
        let staged =
            staged.filter_map(|change| change.action.new_title().or(change.title.as_deref()));
        Ok(own.flat_map(|session| session.titles()).chain(staged).map(Into::into).collect())
    }
}

fn require_clean(store: &dyn Store, title: &str) -> Result<()> {
    match store.clean_title(title)? {
        clean if clean == title => Ok(()),
        clean => Err(Error::refused(format!("the agent would change that title to \"{clean}\""))
            .hint("park it in that form")),
    }
}

/// The model to park on: the one asked for or configured, or the nearest that is on offer.
fn verified_model(
    store: &dyn Store,
    park: &Park,
    notes: &mut Vec<String>,
) -> Result<Option<String>> {
    for name in [&park.model, &park.provider].into_iter().flatten() {
        if name.trim().is_empty() || name.starts_with('-') || name.contains(char::is_control) {
            return Err(Error::usage(format!("{} names no model or provider", text::quoted(name))));
        }
    }
    // The check mends such a name. Unchecked, it would break the line that scripts read.
    if let Some(name) =
        park.model.as_deref().filter(|m| park.unverified && m.contains(char::is_whitespace))
    {
        return Err(Error::usage(format!("the model {} has a space in it", text::quoted(name)))
            .hint("name it as the provider lists it"));
    }
    let wanted = park.model.clone().or_else(|| store.configured_model());
    let Some(name) = wanted.as_deref().filter(|_| !park.unverified) else { return Ok(wanted) };
    let unchecked = |why: &str| {
        Error::refused(format!("nothing was made, as {name} cannot be checked: {why}"))
            .hint("add --no-verify to take the model on trust")
    };
    let listed = match store
        .models(park.provider.as_deref())
        .map_err(|it| unchecked(&it.message))?
    {
        Offer::Listed(listed) => listed,
        Offer::Unasked(provider) => {
            let why =
                format!("the provider {} cannot be asked for its models", text::quoted(&provider));
            if park.model.is_some() {
                return Err(unchecked(&why));
            }
            notes.push(format!("{name} is the agent's default, and was not checked, as {why}"));
            return Ok(wanted);
        }
    };
    let nearest = models::nearest(name, &listed)?;
    if nearest != name {
        notes.push(format!("{name} is not listed, so it is parked on the nearest, {nearest}"));
    }
    Ok(Some(nearest.into()))
}
