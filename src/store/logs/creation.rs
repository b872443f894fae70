//! The log of a new session: a parked one, a fork, or a history from another agent.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;

use super::chain::Chain;
use super::facts::parse;
use super::listing::require_known_format;
use super::tree::{Place, Tree};
use super::{About, Logs, file_of};
use crate::disk;
use crate::session::{Action, Change, Depth, Message, Result, Role, Session, format};
use crate::store::files::{self, Draft, FindOriginal, Keep, Next};
use crate::store::operation::Creation;

/// What a new session starts with.
#[derive(Default)]
struct Start<'a> {
    cwd: Option<PathBuf>,
    branch: Option<String>,
    model: [Option<&'a str>; 2],
    /// A fork's original, and where each record to copy is in its log.
    source: Option<Session>,
    places: HashSet<Place>,
    /// These follow the copied records.
    messages: Vec<Message>,
    notes: Vec<String>,
}

fn start<'a>(
    store: &Logs,
    creation: Creation<'a>,
    original: &mut FindOriginal<'_>,
) -> Result<Start<'a>> {
    Ok(match creation {
        Creation::Park { model, provider, cwd } => {
            Start { cwd: cwd.map(Into::into), model: [provider, model], ..Start::default() }
        }
        Creation::Fork { from, at, focus } => {
            let source = original(from)?;
            require_known_format(store, &source)?;
            let file = store.root.path.join(file_of(&source));
            let (tree, _) = Tree::read(&*store.format, &file, Depth::Said, Keep::All)?;
            let carried = Draft::carried(at, tree.message_count())?;
            let brief = |text| Message { role: Role::User, text, time: None, active: true };
            Start {
                cwd: source.cwd.clone(),
                branch: source.branch.as_deref().map(Into::into),
                source: Some(source),
                places: tree.records_until(carried),
                messages: Vec::from_iter(focus.map(Action::brief).map(brief)),
                notes: vec![format::count(carried, "message")],
                ..Start::default()
            }
        }
        Creation::Carry(history) => {
            let writing = store.writing()?;
            let carried = history.messages_for(|message| writing.mistakes(message));
            let messages = carried.map(Cow::into_owned).collect();
            Start {
                cwd: history.cwd.clone(),
                branch: history.branch.clone(),
                messages,
                ..Start::default()
            }
        }
    })
}

pub fn draft(
    store: &Logs,
    change: &Change,
    creation: Creation<'_>,
    original: &mut FindOriginal<'_>,
) -> Result<Draft> {
    let (writing, root) = (store.writing()?, &store.root);
    writing.require_possible(&change.action)?;
    let Start { cwd, branch, model, source, mut places, messages, notes } =
        start(store, creation, original)?;
    let cwd = cwd.unwrap_or_else(|| root.environment.cwd.clone());
    let (id, title) = (change.key.id.clone(), change.title.clone());
    let original = source.as_ref();
    let about = About { original, branch: branch.as_deref(), model, ..About::new(root, &id, &cwd) };
    let (path, opening) = (writing.log_for(&about), writing.opening(&about));
    let mut closing = Vec::from_iter(messages.iter().flat_map(|it| writing.said(it, &about)));
    closing.extend(writing.closing(&about));
    closing.extend(title.and_then(|title| writing.titled(&title, &about)));

    let (store, now) = (store.clone(), about.now);
    let fill = move |out: &mut dyn Write| {
        let (writing, root) = (store.writing().map_err(std::io::Error::other)?, &store.root);
        let mut chain = Chain::new(&*store.format, writing);
        let mut write = |record: Value| writeln!(out, "{}", chain.link(record));
        opening.into_iter().try_for_each(&mut write)?;
        if let Some(source) = &source {
            let (original, branch) = (Some(source), branch.as_deref());
            let about = About { original, branch, now, ..About::new(root, &id, &cwd) };
            let (file, mut written) = (disk::open_plain(&root.path.join(file_of(source)))?, Ok(()));
            files::read_records(file, Keep::All, |line, end| {
                let Some(record) = parse(line) else { return Next::Unreadable };
                if places.remove(&(end, line.len())) {
                    written = writing.copied(record, &about).map_or(Ok(()), &mut write);
                }
                if written.is_ok() { Next::GoOn } else { Next::Stop }
            })?;
            written?;
            if !places.is_empty() {
                return Err(std::io::Error::other("its original was rewritten meanwhile"));
            }
        }
        closing.into_iter().try_for_each(write)
    };
    Ok(Draft { path, notes, fill: Box::new(fill) })
}
