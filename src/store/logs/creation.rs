//! The log of a new session: a parked one, a fork, or a history from another agent.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use super::chain::Chain;
use super::facts::parse;
use super::listing::require_known_format;
use super::tree::Tree;
use super::{About, Logs, file_of};
use crate::disk;
use crate::session::{Action, Change, Depth, Message, Result, Role, Session, format};
use crate::store::files::{self, Draft, FindOriginal, Keep, Next};
use crate::store::operation::Creation;

pub fn draft(
    store: &Logs,
    change: &Change,
    creation: Creation<'_>,
    original: &mut FindOriginal<'_>,
) -> Result<Draft> {
    let (writing, root) = (store.writing()?, &store.root);
    writing.require_possible(&change.action)?;
    let (mut source, mut model, mut notes) = (None, [None; 2], Vec::new());
    let (mut places, mut messages) = (HashSet::new(), Vec::new());
    let cwd = match creation {
        Creation::Park { model: name, provider, cwd } => {
            model = [provider, name];
            cwd.map(Path::to_owned)
        }
        Creation::Fork { from, at, focus } => {
            let source: &Session = source.insert(original(from)?);
            require_known_format(store, source)?;
            let file = root.path.join(file_of(source));
            let (tree, _) = Tree::read(&*store.format, &file, Depth::Said, Keep::All)?;
            let carried = Draft::carried(at, tree.message_count())?;
            notes.push(format::count(carried, "message"));
            places = tree.records_until(carried);
            let brief = |text| Message { role: Role::User, text, time: None, active: true };
            messages = Vec::from_iter(focus.map(Action::brief).map(brief));
            source.cwd.clone()
        }
        Creation::Carry(history) => {
            let carried = history.messages_for(|message| writing.mistakes(message));
            messages = Vec::from_iter(carried.map(Cow::into_owned));
            history.cwd.clone()
        }
    };
    let (cwd, now) = (cwd.unwrap_or_else(|| root.environment.cwd.clone()), root.environment.now());
    let (id, title) = (change.key.id.clone(), change.title.clone());
    let about = About { root, id: &id, cwd: &cwd, now, original: source.as_ref(), model };
    let (path, opening) = (writing.log_for(&about), writing.opening(&about));
    let mut closing = Vec::from_iter(messages.iter().flat_map(|it| writing.said(it, &about)));
    closing.extend(writing.closing(&about));
    closing.extend(title.and_then(|title| writing.titled(&title, &about)));

    let store = store.clone();
    let fill = move |out: &mut dyn Write| {
        let (writing, root) = (store.writing().map_err(std::io::Error::other)?, &store.root);
        let mut chain = Chain::new(&*store.format, writing);
        let mut write = |record: Value| writeln!(out, "{}", chain.link(record));
        opening.into_iter().try_for_each(&mut write)?;
        if let Some(source) = &source {
            let about =
                About { root, id: &id, cwd: &cwd, now, original: Some(source), model: [None; 2] };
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
