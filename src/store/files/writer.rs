//! The road that every change takes, for an agent whose sessions are files and nothing else.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bundle::require_writable;
use super::{Bundle, is_uuid};
use crate::session::{
    Action, Change, Error, Result, Session, SessionId, Time, Transcript, format, text,
};
use crate::store::{
    Applied, Reader, Record, Request, Saved, Settled, Store, Verdict, Writer, rows,
};

const VERSION: u32 = 1;

/// What differs between such agents. A `file` is a session's own, or a copy of it in the trash.
pub trait Layout {
    /// The file that holds the session, from the store's folder.
    fn main_file(&self, session: &Session) -> PathBuf;

    /// Every other file and folder that the session may own, from the store's folder.
    fn side_files(&self, session: &Session) -> Vec<PathBuf>;

    /// The file in which the agent keeps typed prompts after a delete.
    fn prompt_history(&self, session: &Session) -> PathBuf;

    fn state(&self, file: &Path) -> Result<State>;

    fn transcript(&self, file: &Path) -> Result<Transcript>;

    fn set_title(&self, file: &Path, id: &SessionId, title: Option<&str>) -> Result<()>;

    /// What to say of an archive mark, if the agent has one.
    fn archive_note(&self) -> Option<&'static str> {
        None
    }

    fn set_archived(&self, _file: &Path, _archived: bool) -> Result<()> {
        Err(Error::refused("this agent has no archive"))
    }

    /// Whether the agent's sweep would soon take the saved session if it came back as it was.
    fn would_expire(&self, bundle: &Bundle, trash: &Path) -> Result<bool>;

    /// Restarts the clock by which the agent's sweep goes.
    fn renew(&self, bundle: &mut Bundle, trash: &Path) -> Result<()>;

    /// The file that carries out a park, or a fork of `source`.
    fn draft(&self, change: &Change, source: Option<&Session>) -> Result<Draft>;
}

/// What can be set in a session.
pub struct State {
    /// The title that a rename replaces, which one that the agent keeps apart is not.
    pub title: Option<String>,
    pub archived: bool,
}

type Fill = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()>>;

/// A new session's file, before it is written.
pub struct Draft {
    /// From the store's folder.
    pub path: PathBuf,
    pub notes: Vec<String>,
    pub fill: Fill,
}

/// The journal holds these in a positional format: never reorder a field or a variant, and raise
/// the version to add one.
#[derive(Serialize, Deserialize)]
enum Head {
    Title {
        id: SessionId,
        file: PathBuf,
        before: Option<String>,
        after: Option<String>,
    },
    Archive {
        file: PathBuf,
        archived: bool,
    },
    /// An outdated copy has more than the dry run showed. It serves as a safety copy all the same.
    Remove {
        id: SessionId,
        bundle: Bundle,
        is_outdated: bool,
    },
    Put(Bundle),
}

impl Head {
    fn of(saved: &Saved) -> Result<Self> {
        saved.record.require_version(VERSION)?;
        rows::unpack(&saved.record.head)
    }
}

pub struct FileWriter<'a, L> {
    store: &'a dyn Store,
    root: &'a Path,
    reader: Box<dyn Reader + 'a>,
    layout: L,
    now: Time,
}

impl<'a, L: Layout + 'a> FileWriter<'a, L> {
    pub fn open(store: &'a dyn Store, layout: L, now: Time) -> Result<Box<dyn Writer + 'a>> {
        Ok(Box::new(Self { store, root: store.path(), reader: store.reader()?, layout, now }))
    }

    /// A rename, an archive or an unarchive.
    fn setting(&self, request: &Request<'_>) -> Result<Head> {
        let session = present(request)?;
        let file = self.layout.main_file(session);
        let path = self.root.join(&file);
        let Action::Rename { new_title } = &request.change.action else {
            require_writable(path.parent().unwrap_or(&path))?;
            return Ok(Head::Archive { file, archived: request.change.action == Action::Archive });
        };
        require_writable(&path)?;
        let title = self.layout.state(&path)?.title;
        let after = match request.reverts.map(Head::of).transpose()? {
            Some(Head::Title { before, after, .. }) if title == after || title == before => before,
            Some(_) => return Err(renamed_since(title.as_deref())),
            None => new_title.clone(),
        };
        Ok(Head::Title { id: session.id.clone(), file, before: title, after })
    }

    /// What deleting the session removes, or why it may not be deleted.
    fn doomed(&self, request: &Request<'_>) -> Result<Bundle> {
        let session = present(request)?;
        let main = self.layout.main_file(session);
        if let Some(saved) = request.reverts
            && let Head::Put(put) = Head::of(saved)?
            && self.layout.transcript(&put.main_copy(&saved.folder))?.messages
                != self.layout.transcript(&self.root.join(&main))?.messages
        {
            return Err(Error::refused("it has been used since")
                .hint("stage a delete if it should go all the same"));
        }
        Bundle::find(self.root, &main, &self.layout.side_files(session))
    }

    /// What the delete that this request takes back removed, and the folder that holds it.
    fn returning<'r>(&self, request: &Request<'r>) -> Result<(Bundle, &'r Path)> {
        let missing = || Error::refused("it is not in the trash");
        let saved = request.reverts.ok_or_else(missing)?;
        let Head::Remove { bundle, .. } = Head::of(saved)? else { return Err(missing()) };
        if !bundle.main_copy(&saved.folder).is_file() {
            return Err(Error::refused("its copy is missing from the trash folder"));
        }
        self.require_free(request, bundle.main())?;
        Ok((bundle, &saved.folder))
    }

    fn draft(&mut self, request: &Request<'_>) -> Result<Draft> {
        let source = match &request.change.action {
            Action::Fork { from, .. } if from.store != *self.store.id() => {
                return Err(Error::refused("a fork stays in the store of its original"));
            }
            Action::Fork { from, .. } => {
                let gone = || Error::refused("its original is no longer in the store");
                Some(self.reader.session(&from.id, None)?.ok_or_else(gone)?)
            }
            _ => None,
        };
        if !is_uuid(request.change.key.id.as_str()) {
            return Err(Error::refused("the new session's id is not a UUID"));
        }
        let draft = self.layout.draft(request.change, source.as_ref())?;
        self.require_free(request, &draft.path)?;
        Ok(draft)
    }

    fn require_free(&self, request: &Request<'_>, file: &Path) -> Result<()> {
        if request.session.is_some() || self.root.join(file).symlink_metadata().is_ok() {
            return Err(Error::refused("the store has a session with that id")
                .hint("delete that one first"));
        }
        Ok(())
    }

    fn check_one(&mut self, request: &Request<'_>) -> Verdict {
        match request.change.action {
            Action::Delete => {
                let (session, bundle) = (present(request)?, self.doomed(request)?);
                bundle.require_movable(self.root)?;
                let history = self.root.join(self.layout.prompt_history(session));
                let stays = format!("prompts that were typed stay in {}", history.display());
                let mut notes = extent(&bundle, session.sub_agents.len());
                notes.extend(history.exists().then_some(stays));
                Ok(notes)
            }
            Action::Restore { .. } => {
                let (bundle, trash) = self.returning(request)?;
                bundle.require_movable(self.root)?;
                let mut notes = extent(&bundle, 0);
                if self.layout.would_expire(&bundle, trash)? {
                    notes.push("the agent's sweep will count its age from today".into());
                }
                Ok(notes)
            }
            Action::Park { .. } | Action::Fork { .. } => Ok(self.draft(request)?.notes),
            _ => Ok(match self.setting(request)? {
                Head::Archive { archived: true, .. } => {
                    self.layout.archive_note().map(Into::into).into_iter().collect()
                }
                _ => Vec::new(),
            }),
        }
    }

    fn apply_one(&self, saved: &Saved, signs: &HashMap<SessionId, String>) -> Result<()> {
        match Head::of(saved)? {
            Head::Title { id, file, before, after } => {
                let file = self.root.join(file);
                match self.layout.state(&file)?.title {
                    title if title == after => Ok(()),
                    title if title == before => self.layout.set_title(&file, &id, after.as_deref()),
                    title => Err(renamed_since(title.as_deref())),
                }
            }
            Head::Archive { file, archived } => {
                self.layout.set_archived(&self.root.join(file), archived)
            }
            Head::Remove { is_outdated: true, .. } => {
                Err(Error::refused("it has changed since the dry run"))
            }
            Head::Remove { id, bundle, .. } => match signs.get(&id) {
                Some(sign) => Err(Error::refused(format!("it is live: {sign}"))),
                None => bundle.remove(self.root, &saved.folder),
            },
            Head::Put(bundle) => bundle.put(self.root, &saved.folder),
        }
    }

    fn shows(&self, file: &Path, is_as_set: impl Fn(State) -> bool) -> Result<Settled> {
        let file = self.root.join(file);
        let shows = file.exists() && is_as_set(self.layout.state(&file)?);
        Ok(if shows { Settled::Applied } else { Settled::NotApplied })
    }
}

impl<'a, L: Layout + 'a> Writer for FileWriter<'a, L> {
    fn holds(&self, action: &Action, _session: Option<&Session>) -> bool {
        match action {
            Action::Archive | Action::Unarchive => self.layout.archive_note().is_some(),
            Action::Pin | Action::Unpin | Action::Tag { .. } | Action::Untag { .. } => false,
            _ => true,
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        Ok(requests.iter().map(|request| self.check_one(request)).collect())
    }

    fn prepare(&mut self, request: &Request<'_>, folder: &Path) -> Result<Record> {
        let head = match &request.change.action {
            Action::Delete => {
                let (session, bundle) = (present(request)?, self.doomed(request)?);
                bundle.save(self.root, folder)?;
                let now = self.reader.session(&session.key.id, Some(session))?;
                let is_outdated = now.is_none_or(|now| now.stamp != session.stamp);
                Head::Remove { id: session.id.clone(), bundle, is_outdated }
            }
            Action::Restore { new_title } => {
                let (mut bundle, trash) = self.returning(request)?;
                if let Some(title) = new_title {
                    let (main, id) = (bundle.main().to_owned(), &request.change.id);
                    bundle.amend(&main, trash, |f| self.layout.set_title(f, id, Some(title)))?;
                }
                if self.layout.would_expire(&bundle, trash)? {
                    self.layout.renew(&mut bundle, trash)?;
                }
                Head::Put(bundle)
            }
            Action::Park { .. } | Action::Fork { .. } => {
                let draft = self.draft(request)?;
                Head::Put(Bundle::draft(&draft.path, folder, self.now, draft.fill)?)
            }
            _ => self.setting(request)?,
        };
        Ok(Record { version: VERSION, head: rows::pack(&head)?, body: Vec::new() })
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        let signs = match self.store.live_signs() {
            Ok(signs) => signs,
            Err(error) => return Applied { failure: Some(error), ..Applied::default() },
        };
        let failed = |(at, saved)| Some((at, self.apply_one(saved, &signs).err()?));
        Applied { errors: batch.iter().enumerate().filter_map(failed).collect(), failure: None }
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        match Head::of(saved)? {
            Head::Title { file, after, .. } => self.shows(&file, |state| state.title == after),
            Head::Archive { file, archived } => self.shows(&file, |now| now.archived == archived),
            Head::Remove { bundle, .. } => bundle.settle_removal(self.root, &saved.folder),
            Head::Put(bundle) => bundle.settle_return(self.root, &saved.folder),
        }
    }
}

impl Draft {
    /// How many of a transcript's messages a fork at `at` carries.
    pub fn carried(at: Option<usize>, messages: usize) -> Result<usize> {
        match at.unwrap_or(messages) {
            _ if messages == 0 => Err(Error::refused("its original has no messages")),
            carried if (1..=messages).contains(&carried) => Ok(carried),
            at => Err(Error::refused(format!("its original has no message {at}"))
                .hint(format!("choose one from 1 to {messages}"))),
        }
    }
}

fn present<'a>(request: &Request<'a>) -> Result<&'a Session> {
    request.session.ok_or_else(|| Error::refused("it is no longer in the store"))
}

fn renamed_since(title: Option<&str>) -> Error {
    let now = title.map_or("untitled".into(), text::quoted);
    Error::refused(format!("it has been renamed since, and is now {now}"))
}

fn extent(bundle: &Bundle, sub_agents: usize) -> Vec<String> {
    let side_files = bundle.files().count().saturating_sub(1 + sub_agents);
    let parts = [(sub_agents, "sub-agent"), (side_files, "side file")].into_iter();
    parts.filter(|&(count, _)| count > 0).map(|(count, noun)| format::count(count, noun)).collect()
}
