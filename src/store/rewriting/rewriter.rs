//! Takes a rewrite along the road of every change: check, prepare, apply and settle.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::places::{Provision, Rename};
use super::rows::{IfChanged, RowChange, count_changed};
use super::steps::{ComingLines, Run, Steps};
use super::tail::Tail;
use super::{Rewrite, RowName, places};
use crate::disk;
use crate::session::secrets::Handle;
use crate::session::{Action, Change, Error, Relocation, Result, Session, SessionId, Time, format};
use crate::store::capture::{Capture, Content};
use crate::store::driver::StoreWriter;
use crate::store::{Reader, Record, Refusal, Request, Saved, Settled, Store, Verdict, reach, rows};

/// The versions of rewrites lie above all that a store has of its own, so that a release which does
/// not know them refuses them.
const FIRST_VERSION: u32 = 1001;
const VERSION: u32 = FIRST_VERSION;

/// It holds no text of the session's. Stored by position: never reorder a field.
#[derive(Serialize, Deserialize)]
struct Head {
    name: String,
    /// Of the session's segments and sub-agents.
    ids: Vec<SessionId>,
    last_active: Time,
    if_changed: IfChanged,
    is_one_way: bool,
}

/// Describes a redaction, and names the rows that it changes.
pub type Redact =
    fn(&dyn Store, (&Session, &Capture), &[Handle]) -> Result<(Rewrite, Vec<RowName>)>;

pub struct Rewriter<'a> {
    store: &'a dyn Store,
    redact: Redact,
    /// Opened anew whenever the store has been changed.
    reader: Option<Box<dyn Reader + 'a>>,
    /// The places that the requests checked so far would move something to.
    claimed: HashSet<PathBuf>,
    /// What they have said of each folder.
    said: HashSet<(Option<PathBuf>, String)>,
    /// What the undos so far bring back, which a later one may build on.
    coming: ComingLines,
    /// By file and number, the hash with which the records prepared so far leave a line.
    prepared: HashMap<PathBuf, HashMap<u64, u64>>,
}

/// Whether the request is for a rewrite.
pub fn wanted(request: &Request<'_>) -> bool {
    request.change.action.rewrites()
}

/// Whether the record is of a rewrite.
pub fn is_record(saved: &Saved) -> bool {
    saved.record.version >= FIRST_VERSION
}

/// Where in `store` a rewrite's record would write.
pub fn places_of(store: &dyn Store, saved: &Saved) -> Result<BTreeSet<PathBuf>> {
    Ok(decode(store, saved)?.1.places())
}

fn root_of(store: &dyn Store) -> &Path {
    let path = store.path();
    if path.is_dir() { path } else { disk::folder_of(path) }
}

fn decode(store: &dyn Store, saved: &Saved) -> Result<(Head, Steps)> {
    if saved.record.version > VERSION {
        return Err(Refusal::Newer.into());
    }
    let mut steps: Steps = rows::unpack(&saved.record.body)?;
    steps.map_paths(&|path| root_of(store).join(path));
    Ok((rows::unpack(&saved.record.head)?, steps))
}

fn ids_of(session: &Session) -> Vec<SessionId> {
    session.ids().chain(&session.sub_agents).cloned().collect()
}

impl<'a> Rewriter<'a> {
    pub fn new(store: &'a dyn Store, redact: Redact) -> Self {
        let (claimed, said, coming, prepared) = Default::default();
        Self { store, redact, reader: None, claimed, said, coming, prepared }
    }

    /// Call it before a dry run, and after any change to the store.
    pub fn reset(&mut self) {
        *self = Self::new(self.store, self.redact);
    }

    pub fn check(&mut self, writer: &mut impl StoreWriter, request: &Request<'_>) -> Verdict {
        let session = request.session.ok_or(Refusal::Gone)?;
        let (rewrite, _) = self.describe(writer, request, session)?;
        writer.hold(&ids_of(session))?;
        rewrite.steps.verify(rewrite.patches.keys())?;
        let targets = || rewrite.steps.renames.iter().map(|it| &it.to);
        if let Some(taken) = targets().find(|to| self.claimed.contains(*to)) {
            return Err(places::in_the_way(taken));
        }
        self.claimed.extend(targets().cloned());
        let is_new = |note: &String| self.said.insert((session.cwd.clone(), note.clone()));
        Ok(rewrite.folder_notes.into_iter().filter(is_new).chain(rewrite.notes).collect())
    }

    pub fn prepare(
        &mut self,
        writer: &mut impl StoreWriter,
        request: &Request<'_>,
    ) -> Result<Record> {
        // An earlier row of this commit may have changed it.
        let now = self.reader()?.session(&request.change.key.id, request.session)?;
        let session = now.ok_or(Refusal::Gone)?;
        let (rewrite, if_changed) = self.describe(writer, request, &session)?;
        let (is_one_way, last_active) = (rewrite.is_one_way, session.last_active);
        let (mut steps, root) = (rewrite.into_steps()?, root_of(self.store));
        if if_changed == IfChanged::Refuse {
            self.claim_lines(&steps)?;
        }
        // The store may be moved before the undo.
        steps.map_paths(&|path| path.strip_prefix(root).unwrap_or(path).into());
        let name = uuid::Uuid::new_v4().simple().to_string();
        let head = Head { name, ids: ids_of(&session), last_active, if_changed, is_one_way };
        Ok(Record { version: VERSION, head: rows::pack(&head)?, body: rows::pack(&steps)? })
    }

    /// `errors` takes those of single records, by position. The result is of the whole batch.
    pub fn apply(
        &mut self,
        writer: &impl StoreWriter,
        batch: &[Saved],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        let signs = self.store.live_signs()?;
        let apply = |saved: &Saved| {
            let (head, steps) = decode(self.store, saved)?;
            if let Some(sign) = head.ids.iter().find_map(|id| signs.get(id)) {
                return Err(Refusal::Live(sign).into());
            }
            let _held = writer.hold(&head.ids)?;
            head.run(&steps, saved).apply()
        };
        errors.extend(batch.iter().enumerate().filter_map(|(at, it)| Some((at, apply(it).err()?))));
        Ok(())
    }

    pub fn settle(&self, saved: &Saved) -> Result<Settled> {
        let (head, steps) = decode(self.store, saved)?;
        // A file that is missing from a place out of reach has not gone.
        reach::require_store(self.store.path())?;
        for place in steps.places() {
            reach::check(&place).map_err(|cause| Error::file("read", &place, &cause))?;
        }
        head.run(&steps, saved).settle()
    }

    /// A patch is found by its line, so one line cannot take two different edits from one batch.
    fn claim_lines(&mut self, steps: &Steps) -> Result<()> {
        for edit in &steps.edits {
            let Some(taken) = self.prepared.get(&edit.path) else { continue };
            if edit.lines_left().any(|(line, hash)| taken.get(&line).is_some_and(|it| *it != hash))
            {
                return Err(Refusal::SharesLine.into());
            }
        }
        for edit in &steps.edits {
            self.prepared.entry(edit.path.clone()).or_default().extend(edit.lines_left());
        }
        Ok(())
    }

    fn reader(&mut self) -> Result<&mut Box<dyn Reader + 'a>> {
        let reader = self.reader.take().map_or_else(|| self.store.reader(), Ok)?;
        Ok(self.reader.insert(reader))
    }

    fn describe(
        &mut self,
        writer: &mut impl StoreWriter,
        request: &Request<'_>,
        session: &Session,
    ) -> Result<(Rewrite, IfChanged)> {
        let earlier = request.reverts.filter(|it| is_record(it)).map(|it| decode(self.store, it));
        let earlier = earlier.transpose()?.map(|(head, steps)| (head, steps.reversed()));
        match (request.change.action.relocation(), earlier) {
            (Some(relocation), Some((head, back))) => {
                // The undo of a redaction may follow, and need the same lines. A fault shows below.
                let _ = back.count_changed(&mut self.coming);
                move_back(writer.relocation(session, relocation), session, &head, back)
            }
            (Some(relocation), None) => {
                let rewrite = writer.relocation(session, relocation)?;
                Ok((require_work(rewrite, relocation)?, IfChanged::Refuse))
            }
            (None, Some((_, back))) => Ok((self.take_back(session, back)?, IfChanged::Leave)),
            (None, None) => {
                Ok((self.redaction(writer, session, request.change)?, IfChanged::Refuse))
            }
        }
    }

    fn redaction(
        &mut self,
        writer: &impl StoreWriter,
        session: &Session,
        change: &Change,
    ) -> Result<Rewrite> {
        let Action::Redact { secrets: handles } = &change.action else {
            return Err(Error::refused("the record of its redaction is no longer kept"));
        };
        let capture = self.reader()?.capture(session)?;
        let (rewrite, rows) = (self.redact)(self.store, (session, &capture), handles)?;
        writer.require_redactable(&rows).map(|()| rewrite)
    }

    /// As much of `back` as still fits.
    fn take_back(&mut self, session: &Session, mut back: Steps) -> Result<Rewrite> {
        if back.edits.iter().any(|edit| edit.file().is_none()) {
            self.follow_files(session, &mut back)?;
        }
        back.rows.retain(|edit| reach::may_exist(&edit.row.database));
        let (all, changed) = back.count_changed(&mut self.coming)?;
        if changed == all && all > 0 {
            return Err(Error::refused("all that it replaced has changed since")
                .hint("undo any later redaction or move of it first"));
        }
        let mut rewrite = Rewrite { steps: back, ..Rewrite::default() };
        if changed > 0 {
            let places = format::count(all, "place");
            rewrite.note(format!("{changed} of {places} changed since, and will not be touched"));
        }
        Ok(rewrite)
    }

    /// Finds by their names the files that an archive or a move has taken elsewhere.
    fn follow_files(&mut self, session: &Session, steps: &mut Steps) -> Result<()> {
        fn name(path: &Path) -> Option<&OsStr> {
            if super::is_compressed(path) { path.file_stem() } else { path.file_name() }
        }
        let files = self.reader()?.capture(session)?.files;
        let paths = files.iter().filter_map(|file| match &file.content {
            Content::File(path) => Some(path),
            Content::Excerpt(_) | Content::Folder(_) | Content::Link(_) => None,
        });
        for edit in steps.edits.iter_mut().filter(|edit| edit.file().is_none()) {
            let shared_end = |path: &&PathBuf| {
                let pairs = path.iter().rev().zip(edit.path.iter().rev()).skip(1);
                pairs.take_while(|(a, b)| a == b).count()
            };
            let namesakes = paths.clone().filter(|path| name(path) == name(&edit.path));
            if let Some(path) = namesakes.max_by_key(shared_end) {
                edit.path = path.clone();
            }
        }
        Ok(())
    }
}

impl Head {
    fn run<'r>(&'r self, steps: &'r Steps, saved: &'r Saved) -> Run<'r> {
        Run { steps, name: &self.name, folder: &saved.folder, if_changed: self.if_changed }
    }
}

fn require_work(rewrite: Rewrite, relocation: Relocation<'_>) -> Result<Rewrite> {
    if rewrite.is_empty() {
        let message = format!("it does not belong to {}", relocation.from.display());
        return Err(Error::not_found(message).hint("drop this row, and stage the move again"));
    }
    Ok(rewrite)
}

/// The undo of a move. `back` leaves the store exactly as it was, but misses what the session has
/// gained since. In that case it is moved back as the store now describes it, in `fresh`.
fn move_back(
    fresh: Result<Rewrite>,
    session: &Session,
    earlier: &Head,
    back: Steps,
) -> Result<(Rewrite, IfChanged)> {
    let is_covered = |fresh: &Rewrite| {
        fresh.steps.renames.iter().all(|it| back.renames.iter().any(|own| own.from == it.from))
    };
    // The old project may have been removed since, with its memory and the mark that names it.
    let has_place = |rename: &Rename| {
        let folder = disk::folder_of(&rename.to);
        folder.is_dir() || back.made_folders.contains(folder)
    };
    let is_as_left = !earlier.is_one_way
        && (earlier.last_active, &earlier.ids) == (session.last_active, &ids_of(session))
        && back.tails.iter().all(Tail::fits)
        && back.renames.iter().all(|it| it.from.symlink_metadata().is_ok() && has_place(it))
        && back.withdrawn.iter().all(Provision::has_originals)
        && back.count_changed(&mut ComingLines::new())?.1 == 0;
    if is_as_left && fresh.as_ref().map_or(true, is_covered) {
        let memories = fresh.map(|it| it.memories).unwrap_or_default();
        let exact = Rewrite { steps: back, memories, ..Rewrite::default() };
        return Ok((with_notes_of_undo(exact), IfChanged::Leave));
    }
    let mut fresh = fresh?;
    if fresh.is_empty() {
        return Err(Error::refused("it has been moved again since, or used where it is")
            .hint("undo any later move first"));
    }
    // What was derived from the old folder cannot be derived again now that it has gone.
    let rows = &mut fresh.steps.rows;
    for old in back.rows.iter().filter(|old| matches!(old.change, RowChange::Set { .. })) {
        let is_moving = rows.iter().any(|new| new.row == old.row);
        if is_moving && count_changed(std::slice::from_ref(old))? == 0 {
            rows.retain(|new| (&new.row, new.column()) != (&old.row, old.column()));
            rows.push(old.clone());
        }
    }
    (fresh.steps.withdrawn, fresh.steps.removed_folders) = (back.withdrawn, back.removed_folders);
    Ok((with_notes_of_undo(fresh), IfChanged::Refuse))
}

/// An undo speaks only of memory: the rest of what a move leaves behind is where it returns to.
fn with_notes_of_undo(rewrite: Rewrite) -> Rewrite {
    let note = |Rename { from, to }: &Rename| {
        let is_copied =
            rewrite.steps.provided.iter().flat_map(Provision::paths).any(|it| it.starts_with(to));
        match is_copied {
            true => format!("memory is copied to {}", to.display()),
            false => format!("left behind: memory that only {} has", from.display()),
        }
    };
    let folder_notes = rewrite.memories.iter().map(note).collect();
    Rewrite { notes: Vec::new(), folder_notes, ..rewrite }
}
