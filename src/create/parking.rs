//! Reserving an empty session with a title, or reusing the one that has it.

use std::sync::Arc;

use super::{creation, lock_creation, store_for_new};
use crate::disk;
use crate::library::naming::{Reference, Way, ambiguous, in_the_trash};
use crate::library::{Library, Made};
use crate::resume::{acknowledgement, models};
use crate::session::{
    Action, Author, Change, Depth, Error, PROFILE_LINK, Progress, Result, Session, format, text,
};
use crate::store::Store;
use crate::store::resuming::Offer;

pub const SKIP_VERIFYING: &str = "add --no-verify to take the model on trust";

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

/// Reserves a titled session, or reuses the one that has the title.
pub fn park(library: &Library, park: &Park, author: &Author, progress: &Progress) -> Result<Made> {
    let store = store_for_new(library, park.agent.as_deref())?;
    require_clean(store, &park.title)?;
    if park.acknowledge {
        library.environment().require_real()?;
        let turn = store.turn_without_tools(&Session::default(), acknowledgement::PROMPT);
        turn.map_err(|error| error.hint("park it without --ack"))?
            .require_program(library.environment())
            .map_err(|error| error.hint("install it, or park without --ack"))?;
    }
    let alone = lock_creation(library)?;
    let mut made = reuse_or_make(library, store, &park.title, author, |notes| {
        let model = verified_model(store, park, notes)?;
        if progress.is_cancelled() {
            return Err(Error::refused("interrupted; nothing was made"));
        }
        Ok(Action::Park { model, provider: park.provider.clone(), cwd: here(library) })
    })?;
    if made.commit.is_none() {
        bring_into_view(library, &mut made, author)?;
        let own = made.session.model.as_deref();
        if let Some(asked) = park.model.as_deref().filter(|asked| Some(*asked) != own) {
            made.notes.push(format!("it was there already, so it is not moved to {asked}"));
        }
    }
    drop(alone);
    made.notes.extend(namesake_but_for_case(library, &made.session, &park.title)?);
    // Held from finding it empty until the turn is over, so that there is only one turn.
    let turn = library.environment().data.join("acknowledging.lock");
    let _turn = park.acknowledge.then(|| disk::lock(&turn)).transpose()?;
    let said = library.transcript(&made.session, Depth::Said)?;
    if !(said.messages.is_empty() && said.tool_calls.is_empty()) {
        if !said.is_acknowledgement() {
            let held = format::count(said.messages.len(), "message");
            made.notes.push(format!("it was there already, with {held}; nothing was added"));
        }
    } else if park.acknowledge {
        made.session = acknowledge(library, store, &made.session, progress).map_err(|error| {
            let id = &made.session.id;
            Error::failed(format!("{id} is reserved, but not acknowledged: {}", error.message))
                .hint(format!("`librarian show {id}` shows what it holds"))
        })?;
    }
    Ok(made)
}

/// The session of one store with exactly this id or title, made now if there is none.
pub fn find_or_park(library: &Library, name: &str, agent: Option<&str>) -> Result<Made> {
    library.environment().require_real()?;
    let store = store_for_new(library, agent)?;
    let _alone = lock_creation(library)?;
    library.refresh()?;
    for way in [Way::Id, Way::Title] {
        if let Some(session) = held(library, store, name, way)? {
            return Ok(reused(session));
        }
    }
    require_no_id(library, name)?;
    let action = Action::Park { model: None, provider: None, cwd: here(library) };
    reuse_or_make(library, store, &store.clean_title(name)?, &Author::User, |_| Ok(action))
}

/// Refuses a name that is an id or a link: the user meant an existing session, not a new title.
fn require_no_id(library: &Library, name: &str) -> Result<()> {
    let (view, reference) = (library.view()?, Reference::new(name));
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
    if library.resolve_trashed(name).is_ok_and(|trashed| is_named(&trashed)) {
        return Err(in_the_trash(name));
    }
    if name.starts_with(PROFILE_LINK) {
        return Err(Error::not_found(format!("no session has the link {}", text::quoted(name)))
            .hint("give a title to make one"));
    }
    Ok(())
}

fn reused(session: Arc<Session>) -> Made {
    Made { session, commit: None, detail: String::new(), notes: Vec::new() }
}

fn make(library: &Library, change: Change) -> Result<Made> {
    library.commit_one(&library.dry_run_of(change)?)
}

fn here(library: &Library) -> Option<std::path::PathBuf> {
    // The plan and the journal hold paths as text.
    library.environment().cwd.to_str().map(Into::into)
}

/// The session of this store that has that name, if one does.
fn held(
    library: &Library,
    store: &dyn Store,
    name: &str,
    way: Way,
) -> Result<Option<Arc<Session>>> {
    let (view, reference) = (library.view()?, Reference::new(name));
    let is_holder =
        |session: &&Arc<Session>| reference.names(session, way) && session.key.store == *store.id();
    match view.sessions.iter().filter(is_holder).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [session] => Ok(Some(session.clone())),
        ref several => Err(ambiguous(name, several.iter().copied())),
    }
}

fn reuse_or_make(
    library: &Library,
    store: &dyn Store,
    title: &str,
    author: &Author,
    action: impl FnOnce(&mut Vec<String>) -> Result<Action>,
) -> Result<Made> {
    let refresh = library.refresh()?;
    if let Some(session) = held(library, store, title, Way::Title)? {
        return Ok(reused(session));
    }
    if refresh.unreadable {
        let why = refresh.warnings.join("; ");
        return Err(Error::unreadable(format!("nothing was made, as it may exist: {why}")));
    }
    let mut notes = Vec::new();
    match make(library, creation(store, title.into(), action(&mut notes)?, author)?) {
        Ok(made) => {
            // For an empty session, the detail can only be a warning about its title.
            notes.extend(Some(made.detail.clone()).filter(|detail| !detail.is_empty()));
            notes.extend(trashed_namesake(library, store, title));
            Ok(Made { notes: [notes, made.notes].concat(), ..made })
        }
        // The agent may have taken the title in the meantime.
        Err(error) => {
            library.refresh()?;
            held(library, store, title, Way::Title)?.map(reused).ok_or(error)
        }
    }
}

fn namesake_but_for_case(
    library: &Library,
    parked: &Session,
    title: &str,
) -> Result<Option<String>> {
    let (view, lower) = (library.view()?, title.to_lowercase());
    let mut others = view.sessions.iter().filter(|other| other.key != parked.key);
    Ok(others.find_map(|other| {
        let theirs = other.titles().find(|it| *it != title && it.to_lowercase() == lower)?;
        let theirs = text::quoted(theirs);
        Some(format!("its title differs only in case from {theirs}, which is {}", other.key))
    }))
}

fn trashed_namesake(library: &Library, store: &dyn Store, title: &str) -> Option<String> {
    let trashed = library.resolve_trashed(title).ok()?;
    (trashed.key.store == *store.id() && trashed.titles().any(|own| own == title)).then(|| {
        format!(
            "this is a new session; the earlier one of that title, {}, is in the trash",
            trashed.id
        )
    })
}

/// Makes a reused session visible, since the user would not find it otherwise.
fn bring_into_view(library: &Library, made: &mut Made, author: &Author) -> Result<()> {
    let session = &made.session;
    if session.hidden {
        let message = format!("{} has that title, and its agent hides it", session.key);
        return Err(Error::refused(message).hint("choose another title, or rename that one"));
    }
    if session.archived {
        let change = Change { author: author.clone(), ..Change::new(session, Action::Unarchive) };
        made.session = make(library, change)?.session;
        made.notes.push("it was archived, and is back in the list".into());
    }
    Ok(())
}

fn acknowledge(
    library: &Library,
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
    let session = library.relisted(&session.key)?;
    acknowledgement::check(&library.transcript(&session, Depth::Said)?).map(|()| session)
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
    // Checking replaces such a name with a listed one. Left in, a space would break `MODEL=…`.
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
            .hint(SKIP_VERIFYING)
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
