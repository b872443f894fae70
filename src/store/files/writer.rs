//! The road that every change takes, for an agent whose sessions are files.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::joining::{self, Join, Joiner, Joining};
use super::record::{Head, VERSION};
use super::row_changes::RowChanges;
use super::separators::Escaping;
use super::{Bundle, Draft, Layout, Moving, State, discard_rewrite, is_uuid};
use crate::disk;
use crate::session::{Change, Error, Relocation, Result, Session, SessionId, Time, format};
use crate::store::driver::{Decoded, StoreWriter, Task, drive};
use crate::store::operation::{Creation, Flag, Operation, notes};
use crate::store::rewriting::Rewrite;
use crate::store::window::Window;
use crate::store::{Reader, Refusal, Settled, Sharing, Store, Verdict, Writer, reach, rows};

/// How a saved session comes back.
enum Way {
    AsItWas,
    Join(Joining),
    Beside(SessionId),
}

pub struct FileWriter<'a, L> {
    store: &'a dyn Store,
    root: &'a Path,
    reader: Box<dyn Reader + 'a>,
    layout: L,
    rows: RowChanges<'a>,
    moving: Moving,
    windows: OnceCell<Result<Vec<Window>>>,
    now: Time,
}

impl<'a, L: Layout + 'a> FileWriter<'a, L> {
    pub fn open(store: &'a dyn Store, layout: L, now: Time) -> Result<Box<dyn Writer + 'a>> {
        let (root, reader, moving) = (store.path(), store.reader()?, Moving::default());
        let rows = RowChanges::new(layout.shared_database(), root);
        Ok(drive(
            store,
            Self { store, root, reader, layout, rows, moving, windows: OnceCell::new(), now },
        ))
    }

    fn rename(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        title: Option<&str>,
    ) -> Result<Head> {
        let file = self.layout.main_file(session);
        let path = self.root.join(&file);
        disk::require_writable(&path)?;
        self.layout.require_known_format(session)?;
        self.layout.require_renamable(&session.id)?;
        self.layout.companion().map(|it| it.lines_in(&it.beside(&path))).transpose()?;
        let now = self.layout.state(&path)?.title;
        let after = match task.earlier() {
            Some(Head::Title { before, after, .. }) if rows::may_set(&now, after, before) => {
                before.clone()
            }
            Some(_) => return Err(Refusal::RenamedSince(now.as_deref()).into()),
            None => title.map(Into::into),
        };
        Ok(Head::Title { id: session.id.clone(), file, before: now, after })
    }

    /// The body of a rename's record, if the title is in a companion: its lines before and after.
    fn title_lines(&self, file: &Path, title: Option<&str>, earlier: &[u8]) -> Result<Vec<u8>> {
        let Some(companion) = self.layout.companion() else { return Ok(Vec::new()) };
        let after = match earlier {
            [] => (companion.title_lines)(title),
            _ => rows::unpack::<(String, String)>(earlier)?.0,
        };
        rows::pack(&(companion.lines_in(&companion.beside(&self.root.join(file)))?, after))
    }

    fn set(&self, session: &Session, flag: Flag, on: bool) -> Result<Head> {
        let file = self.layout.main_file(session);
        let path = self.root.join(&file);
        disk::require_writable(disk::folder_of(&path))?;
        match flag {
            Flag::Archived => {}
            Flag::Pinned => return Err(flag.not_held()),
        }
        let place = self.layout.place_when(&path, on);
        if place != path {
            self.require_closed(session)?;
            reach::require_files(self.root, [&place])?;
            if place.symlink_metadata().is_ok() {
                return Err(Error::refused(format!("{} is in the way", place.display()))
                    .hint("move that file elsewhere"));
            }
        }
        Ok(Head::Archive { file, archived: on })
    }

    /// An open window would begin the file anew in its old place, with none of its history.
    fn require_closed(&self, session: &Session) -> Result<()> {
        if let Some(sign) = self.store.live_signs()?.get(&session.id) {
            return Err(Refusal::Live(sign).into());
        }
        let windows = self.windows.get_or_init(|| self.store.windows()).as_ref();
        match windows.map_err(Error::clone)?.iter().find(|window| window.could_hold(session)) {
            Some(Window { pid, .. }) => {
                Err(Error::refused(format!("it is perhaps open in process {pid}"))
                    .hint("commit again when that has ended"))
            }
            None => Ok(()),
        }
    }

    /// What deleting the session removes, or why it may not be deleted.
    fn doomed(&self, task: &Task<'_, Head>, session: &Session) -> Result<Bundle> {
        let main = self.layout.main_file(session);
        if let Some(Decoded { head, folder, .. }) = &task.reverts {
            let put = match head {
                Head::Put(bundle) | Head::Join(Join { bundle, .. }) => Some(bundle),
                Head::PutBeside(id, _) => return Err(Refusal::CameBackAs(id).into()),
                Head::Title { .. }
                | Head::Archive { .. }
                | Head::Remove { .. }
                | Head::Split(..)
                | Head::Kept(_) => None,
            };
            if let Some(put) = put
                && self.layout.transcript(&put.main_copy(folder))?.messages
                    != self.layout.transcript(&self.root.join(&main))?.messages
            {
                return Err(Refusal::UsedSince.into());
            }
        }
        Bundle::find(self.root, &main, &self.layout.side_files(session))
    }

    /// What the delete that this task takes back removed, and the folder that holds it.
    fn returning<'t>(
        &self,
        task: &Task<'t, Head>,
        present: Option<&Session>,
    ) -> Result<(Bundle, &'t Path, Way)> {
        let &Decoded { ref head, folder: trash, .. } = task.trashed()?;
        let (Head::Remove { bundle, .. }
        | Head::Split(_, Join { bundle, .. })
        | Head::Kept(bundle)) = head
        else {
            return Err(Refusal::NotInTrash.into());
        };
        if !bundle.main_copy(trash).is_file() {
            return Err(Refusal::CopyMissing.into());
        }
        let may_part = matches!(head, Head::Kept(_)) || self.layout.rewinds_by_cutting();
        let way = if self.require_free(present, bundle.main()).is_ok() {
            Way::AsItWas
        } else if may_part && self.joiner(trash).have_parted(bundle)? {
            Way::Beside(joining::id_beside(bundle))
        } else {
            let files = self.joiner(trash).files(bundle)?;
            files.map_or_else(|| Way::Beside(joining::id_beside(bundle)), Way::Join)
        };
        Ok((bundle.clone(), trash, way))
    }

    fn joiner<'j>(&'j self, trash: &'j Path) -> Joiner<'j> {
        Joiner { layout: &self.layout, root: self.root, trash }
    }

    fn restore(
        &self,
        task: &Task<'_, Head>,
        title: Option<&str>,
        present: Option<&Session>,
    ) -> Result<Head> {
        let (mut bundle, trash, way) = self.returning(task, present)?;
        let finish = |bundle: &mut Bundle, id: &SessionId| {
            if title.is_some() {
                let main = bundle.main().to_owned();
                match self.layout.companion() {
                    Some(it) if bundle.files().all(|file| file != it.beside(&main)) => {
                        Err(Error::refused(format!("it has no {}, which holds the title", it.name))
                            .hint("restore it without a new title"))
                    }
                    Some(it) => bundle.amend(&it.beside(&main), trash, |file| {
                        it.lines_in(file)?;
                        it.set_lines(file, &(it.title_lines)(title))
                    }),
                    None => bundle.amend(&main, trash, |it| self.layout.set_title(it, id, title)),
                }?;
            }
            if self.layout.would_expire(bundle, trash)? {
                self.layout.renew(bundle, trash)?;
            }
            Ok(())
        };
        let (joiner, id) = (self.joiner(trash), &task.change.id);
        match way {
            Way::AsItWas => finish(&mut bundle, id).map(|()| Head::Put(bundle)),
            Way::Join(files) => joiner.join(bundle, files, |it| finish(it, id)).map(Head::Join),
            Way::Beside(new) => {
                joiner.set_apart(&mut bundle, id, &new)?;
                finish(&mut bundle, &new).map(|()| Head::PutBeside(new, bundle))
            }
        }
    }

    fn draft(
        &mut self,
        change: &Change,
        creation: Creation<'_>,
        present: Option<&Session>,
    ) -> Result<Draft> {
        if !is_uuid(change.key.id.as_str()) {
            return Err(Error::refused("the new session's id is not a UUID"));
        }
        let mut original =
            |id: &SessionId| Ok(self.reader.session(id, None)?.ok_or(Refusal::OriginalGone)?);
        let draft = self.layout.draft(change, creation, &mut original)?;
        self.require_free(present, &draft.path)?;
        Ok(draft)
    }

    fn require_free(&self, present: Option<&Session>, file: &Path) -> Result<()> {
        if present.is_some() || self.root.join(file).symlink_metadata().is_ok() {
            return Err(Error::refused("the store has a session with that id")
                .hint("delete that one first"));
        }
        Ok(())
    }

    /// They are not listed or searched, so the dry run says how much they hold.
    fn describe_earlier(&self, files: &[&Path]) -> Result<Option<String>> {
        let read = |file: &&Path| Ok(self.layout.transcript(&self.root.join(file))?.messages.len());
        let messages = format::count(files.iter().map(read).sum::<Result<usize>>()?, "message");
        let transcripts = format::count(files.len(), "earlier transcript");
        Ok((!files.is_empty()).then(|| format!("{transcripts} with {messages}")))
    }

    fn check_one(&mut self, task: &Task<'_, Head>) -> Verdict {
        match task.operation {
            Operation::Rename { session, title } => {
                self.rename(task, session, title).map(|_| Vec::new())
            }
            Operation::Set { session, flag, on } => {
                self.set(session, flag, on)?;
                Ok(self.layout.flag_note(flag).filter(|_| on).map(Into::into).into_iter().collect())
            }
            Operation::Delete { session } => {
                let bundle = self.doomed(task, session)?;
                bundle.require_movable(self.root)?;
                if let Some(Head::Join(_)) = task.earlier() {
                    return Ok(vec![notes::SPLITS.into()]);
                }
                let history = self.layout.prompt_history(session).map(|it| self.root.join(it));
                let stays =
                    |it: PathBuf| format!("prompts that were typed stay in {}", it.display());
                let (earlier, rest): (Vec<_>, Vec<_>) =
                    bundle.files().partition(|file| self.layout.is_earlier_transcript(file));
                let mut notes = extent(rest.len(), session.sub_agents.len());
                notes.extend(self.describe_earlier(&earlier)?);
                notes.extend(self.rows.check(&session.id)?);
                notes.extend(history.filter(|it| it.exists()).map(stays));
                Ok(notes)
            }
            Operation::Restore { present, .. } => {
                let (bundle, trash, way) = self.returning(task, present)?;
                bundle.require_movable(self.root)?;
                let staying = if let Way::Join(joining) = &way { joining.staying.len() } else { 0 };
                let mut notes = extent(bundle.files().count() - staying, 0);
                match way {
                    Way::AsItWas => {}
                    Way::Join(joining) => {
                        notes.push(notes::JOINS.into());
                        notes.extend(joining.notes());
                    }
                    Way::Beside(id) => notes.push(notes::beside(&id)),
                }
                if self.layout.would_expire(&bundle, trash)? {
                    notes.push(notes::RENEWED.into());
                }
                Ok(notes)
            }
            Operation::Create { creation, present } => {
                Ok(self.draft(task.change, creation, present)?.notes)
            }
        }
    }

    fn apply_one(
        &self,
        record: &Decoded<'_, Head>,
        signs: &HashMap<SessionId, String>,
    ) -> Result<()> {
        self.rows.rehearse(record)?;
        match &record.head {
            Head::Title { id, file, before, after } => {
                self.layout.require_renamable(id)?;
                let file = self.root.join(file);
                let now = self.layout.state(&file)?.title;
                match self.layout.companion() {
                    _ if !rows::may_set(&now, before, after) => {
                        Err(Refusal::RenamedSince(now.as_deref()).into())
                    }
                    Some(companion) => {
                        let (_, lines): (String, String) = rows::unpack(record.body)?;
                        companion.set_lines(&companion.beside(&file), &lines)
                    }
                    None if now == *after => Ok(()),
                    None => self.layout.set_title(&file, id, after.as_deref()),
                }
            }
            Head::Archive { file, archived } => {
                self.layout.set_archived(&self.root.join(file), *archived)
            }
            Head::Remove { is_outdated: true, .. } => Err(Refusal::Changed.into()),
            Head::Remove { id, bundle, .. } => match signs.get(id) {
                Some(sign) => Err(Refusal::Live(sign).into()),
                None => {
                    let _held = self.layout.hold(id)?;
                    bundle.remove(self.root, record.folder)
                }
            },
            Head::Put(bundle) | Head::PutBeside(_, bundle) => bundle.put(self.root, record.folder),
            Head::Join(join) => join.apply(self.root, record.folder),
            Head::Split(id, split) => match signs.get(id) {
                Some(sign) => Err(Refusal::Live(sign).into()),
                None => split.apply(self.root, record.folder),
            },
            Head::Kept(_) => Err(Refusal::Gone.into()),
        }
    }

    fn shows(&self, file: &Path, is_as_set: impl Fn(State) -> bool) -> Result<Settled> {
        reach::require_files(self.root, [file])?;
        let file = self.root.join(file);
        self.layout.finish_setting(&file)?;
        self.layout.companion().map_or(Ok(()), |it| discard_rewrite(&it.beside(&file)))?;
        let shows = reach::may_exist(&file) && is_as_set(self.layout.state(&file)?);
        Ok(if shows { Settled::Applied } else { Settled::NotApplied })
    }
}

impl<'a, L: Layout + 'a> StoreWriter for FileWriter<'a, L> {
    type Head = Head;
    const VERSION: u32 = VERSION;

    fn version_of(head: &Head) -> u32 {
        match head {
            Head::Title { .. } | Head::Archive { .. } | Head::Remove { .. } | Head::Put(_) => 1,
            Head::Join(_) | Head::Split(..) | Head::PutBeside(..) => 2,
            Head::Kept(_) => 3,
        }
    }

    fn holds(&self, flag: Flag, _session: Option<&Session>) -> Result<bool> {
        Ok(self.layout.flag_note(flag).is_some())
    }

    fn check(&mut self, tasks: &[Task<'_, Head>]) -> Result<Vec<Verdict>> {
        Ok(tasks.iter().map(|task| self.check_one(task)).collect())
    }

    fn prepare(&mut self, task: &Task<'_, Head>, folder: &Path) -> Result<(Head, Vec<u8>)> {
        let head = match task.operation {
            Operation::Rename { session, title } => self.rename(task, session, title)?,
            Operation::Set { session, flag, on } => self.set(session, flag, on)?,
            Operation::Delete { session } => {
                let bundle = self.doomed(task, session)?;
                bundle.save(self.root, folder)?;
                if let Some(Head::Join(join)) = task.earlier() {
                    Head::Split(session.id.clone(), join.reversed(bundle, folder)?)
                } else {
                    let now = self.reader.session(&session.key.id, Some(session))?;
                    let is_outdated = now.is_none_or(|now| now.stamp != session.stamp);
                    Head::Remove { id: session.id.clone(), bundle, is_outdated }
                }
            }
            Operation::Restore { title, present } => self.restore(task, title, present)?,
            Operation::Create { creation, present } => {
                let draft = self.draft(task.change, creation, present)?;
                let fill = |out: &mut dyn Write| (draft.fill)(&mut Escaping(out));
                let mut bundle = Bundle::draft(&draft.path, folder, self.now, fill)?;
                let mut beside = self.layout.beside_draft(creation, &draft.path);
                if let Some(companion) = self.layout.companion() {
                    let Change { key, title, .. } = task.change;
                    let text = self.layout.new_companion(&bundle.main_copy(folder), &key.id)?;
                    let lines = (companion.title_lines)(title.as_deref());
                    let (text, _) = (companion.replace_title)(&text, &lines);
                    beside.push((companion.beside(&draft.path), text.into()));
                }
                for (path, bytes) in beside {
                    bundle.add(Bundle::draft(&path, folder, self.now, |it| it.write_all(&bytes))?);
                }
                Head::Put(bundle)
            }
        };
        let earlier = task.reverts.as_ref().map_or(&[][..], |record| record.body);
        let body = match &head {
            Head::Title { file, after, .. } => self.title_lines(file, after.as_deref(), earlier)?,
            _ => self.rows.body(&head, earlier)?,
        };
        Ok((head, body))
    }

    fn apply(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        let signs = self.store.live_signs()?;
        let failed = |(at, record)| Some((at, self.apply_one(record, &signs).err()?));
        errors.extend(batch.iter().enumerate().filter_map(failed));
        Ok(())
    }

    fn settle(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        let settled = match &record.head {
            Head::Title { file, after, .. } => self.shows(file, |now| now.title == *after),
            Head::Archive { file, archived } => {
                let place = self.layout.place_when(&self.root.join(file), *archived);
                self.shows(&place, |now| now.archived == *archived)
            }
            Head::Remove { bundle, .. } => bundle.settle_removal(self.root, record.folder),
            Head::Put(bundle) | Head::PutBeside(_, bundle) => {
                bundle.settle_return(self.root, record.folder)
            }
            Head::Join(join) => join.settle_join(self.root, record.folder),
            Head::Split(_, split) => split.settle_split(self.root, record.folder),
            Head::Kept(_) => Ok(Settled::NotApplied),
        }?;
        if settled == Settled::Applied {
            self.rows.follow(record)?;
        }
        Ok(settled)
    }

    fn hold(&self, ids: &[SessionId]) -> Result<Vec<Option<File>>> {
        ids.iter().map(|id| self.layout.hold(id)).collect()
    }

    fn relocation(&mut self, session: &Session, relocation: Relocation<'_>) -> Result<Rewrite> {
        self.layout.relocation(&mut self.moving, session, relocation)
    }

    fn forget_reads(&mut self) {
        // With the old reader, a change to a file that has moved fails, and says so.
        if let Ok(reader) = self.store.reader() {
            self.reader = reader;
        }
    }

    /// Its side files, by name alone, since a project's folder can be renamed.
    fn sharing(&self, head: &Head) -> Sharing {
        let Head::Remove { bundle, .. } = head else { return Sharing::default() };
        let lasting = bundle.files().skip(1).filter(|file| !self.layout.is_scratch(file));
        let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into();
        Sharing { has: lasting.map(name).collect(), needs: Vec::new() }
    }
}

fn extent(files: usize, sub_agents: usize) -> Vec<String> {
    let side_files = files.saturating_sub(1 + sub_agents);
    let parts = [(sub_agents, "sub-agent"), (side_files, "side file")].into_iter();
    parts.filter(|&(count, _)| count > 0).map(|(count, noun)| format::count(count, noun)).collect()
}
