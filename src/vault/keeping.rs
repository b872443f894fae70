//! Makes new copies. One replaces an earlier copy only if it holds all of it; otherwise it begins
//! a lineage of its own. Whoever calls this holds the commit lock.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::Opened;
use super::batch::Batch;
use super::chunks::{Chunks, if_whole};
use super::copying::{Care, Copier, Growth};
use super::format::{Copy, Hash, Line, Manifest, Withdrawal, WithdrawalState};
use super::index::Indexed;
use super::lineages::{Head, Hidden, hashes_of, state_of};
use super::looking::Changes;
use super::packing::Packer;
use crate::session::{Depth, Error, Lineage, Order, Progress, Result, Session};
use crate::store::{Reader, Store};
use crate::threads;

/// After this much a batch ends, so that a commit can have the lock, and a kill costs little.
const BATCH_BYTES: u64 = 256 << 20;
/// Fewer sessions are not worth another thread.
const SESSIONS_A_THREAD: usize = 8;

/// What became of one session.
#[derive(Clone, Debug)]
pub struct Kept {
    pub lineage: Lineage,
    /// Its copy was already up to date.
    pub is_unchanged: bool,
    /// Its earlier lineages, which hold something that it has lost.
    pub fuller: Vec<Lineage>,
}

/// One thread's work on one store.
struct Keeper<'a> {
    vault: &'a Opened<'a>,
    hidden: &'a Hidden,
    chunks: &'a Chunks<'a>,
    copier: Copier<'a>,
    reader: Box<dyn Reader + 'a>,
    care: Care,
    writer: Hash,
}

impl Opened<'_> {
    /// Keeps one batch from the start of `sessions`, which are as `store` lists them, and says what
    /// became of each. Progress counts on from `done`.
    pub(super) fn keep(
        &self,
        store: &dyn Store,
        sessions: &[&Session],
        care: Care,
        (progress, done, total): (&Progress, usize, usize),
    ) -> Result<Vec<Result<Kept>>> {
        self.look(Changes::ByAnyone)?;
        let (batch, hidden) = (Batch::new(self)?, self.hidden()?);
        let (next, bytes) = (AtomicUsize::new(0), AtomicU64::new(0));
        let work = || -> Result<Vec<_>> {
            let chunks = self.chunks(self.membership.machine);
            let copier = Copier::new(Packer::new(&batch)?, &chunks, care);
            let (hidden, reader) = (&hidden, store.reader()?);
            let mut keeper = Keeper {
                vault: self,
                hidden,
                chunks: &chunks,
                copier,
                reader,
                care,
                writer: batch.writer,
            };
            let mut outcomes = Vec::new();
            while bytes.load(Ordering::Relaxed) < BATCH_BYTES
                && !progress.is_cancelled()
                && !batch.has_failed()
                && let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(session) = sessions.get(at)
            {
                progress.report("keeping", done + at, total);
                let mut lines = Vec::new();
                let kept = keeper.keep(session, &mut lines);
                keeper.copier.packer.end_block()?;
                if let Some(Line::Copy { copy, .. }) = lines.first() {
                    bytes.fetch_add(copy.bytes, Ordering::Relaxed);
                }
                outcomes.push((at, kept, lines));
            }
            Ok(outcomes)
        };
        let outcomes = threads::up_to(sessions.len().div_ceil(SESSIONS_A_THREAD), work);
        let mut outcomes: Vec<_> =
            outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        outcomes.order_by_key(|(at, ..)| *at);
        let (kept, lines): (Vec<_>, Vec<_>) = outcomes.into_iter().map(|it| (it.1, it.2)).unzip();
        self.log(batch, lines.into_iter().flatten())?;
        Ok(kept)
    }

    /// Numbers the lines, and ends the batch with them.
    pub(super) fn log(
        &self,
        batch: Batch<'_>,
        lines: impl IntoIterator<Item = Line>,
    ) -> Result<()> {
        let highest = self.index.read(|tables| tables.highest_number(self.membership.machine))?;
        let mut log = String::new();
        for (next, mut line) in (1..).map(|more| highest.saturating_add(more)).zip(lines) {
            let (Line::Copy { copy: Copy { number, .. }, .. }
            | Line::Withdrawal(Withdrawal { number, .. })) = &mut line;
            *number = next;
            log += &line.encode()?;
        }
        let writer = batch.writer;
        batch.finish(&log)?;
        self.keep_writer_id(writer)?;
        self.look(Changes::Ours).map(drop)
    }
}

/// The line that has a copy's lineage erased.
pub fn erasure(it: &Indexed) -> Line {
    let (lineage, until) = (it.copy.lineage.clone(), it.copy.last_active);
    Line::Withdrawal(Withdrawal { number: 0, lineage, until, state: WithdrawalState::Erased })
}

impl Keeper<'_> {
    fn keep(&mut self, session: &Session, lines: &mut Vec<Line>) -> Result<Kept> {
        let (vault, for_pin) = (self.vault, !self.vault.membership.is_on);
        let mut heads = vault.heads_of(&session.key, self.hidden)?;
        heads.retain(|head| vault.is_local(&head.copy));
        let lineage_of = |head: &Head| head.copy.copy.lineage.clone();
        if let [Head { copy: Indexed { copy, .. }, is_behind: false }, fuller @ ..] = &heads[..]
            && self.care == Care::Usual
            && copy.state == state_of(session)
            && (for_pin || !copy.for_pin)
        {
            let fuller = fuller.iter().map(lineage_of).collect();
            return Ok(Kept { lineage: copy.lineage.clone(), is_unchanged: true, fuller });
        }

        let capture = self.reader.capture(session)?;
        let id = Manifest::id_for(&session.key.id);
        let (mut first, mut held, mut fuller, mut texts) = (None, Vec::new(), Vec::new(), None);
        for head in &heads {
            let old = &head.copy;
            let last = if_whole(self.chunks.manifest(old.copy.manifest))?.filter(|_| old.is_whole);
            let (manifest, growth) = self.copier.copy(id, &capture, last.as_ref())?;
            let is_held = match (last.is_some(), growth) {
                // What is left of a damaged copy goes only if the session is as it was then.
                (false, _) => old.copy.state == state_of(session),
                (true, Growth::Grown) => true,
                (true, Growth::Shrunk) => false,
                // Read after the copy was made, so that a session cut in between is not whole.
                (true, Growth::Rewritten) => {
                    let now = match &mut texts {
                        Some(now) => now,
                        None => texts.insert(hashes_of(
                            &self.reader.transcript(session, Depth::Everything)?,
                        )),
                    };
                    vault.texts_of(old).is_ok_and(|then| now.include(&then))
                }
            };
            first.get_or_insert(manifest);
            if is_held { held.push(old) } else { fuller.push(lineage_of(head)) }
        }
        let manifest = match first {
            Some(manifest) => manifest,
            None => self.copier.copy(id, &capture, None)?.0,
        };
        // In a block of its own, since a look reads it and nothing else.
        self.copier.packer.end_block()?;
        let json = serde_json::to_vec(&manifest).map_err(|it| Error::failed(it.to_string()))?;
        let fresh = || Lineage(uuid::Uuid::new_v4().simple().to_string().into());
        let ours = held.iter().find(|old| old.copy.writer == self.writer);
        let lineage = ours.map_or_else(fresh, |old| old.copy.lineage.clone());
        let copy = Copy {
            number: 0,
            lineage: lineage.clone(),
            store: session.key.store.clone(),
            id: session.key.id.clone(),
            manifest: self.copier.packer.put(&json)?,
            history: manifest.history(),
            file: manifest.files.first().map(|file| file.path.clone()),
            bytes: manifest.bytes(),
            last_active: session.last_active,
            state: state_of(session),
            machine: vault.membership.name.clone(),
            host: vault.vault.host.clone(),
            writer: self.writer,
            home: vault.environment().home.clone(),
            for_pin: for_pin && held.iter().all(|old| old.copy.for_pin),
        };
        let listing = Session { locator: String::new(), vaulted: None, ..session.clone() };
        let line = Line::Copy { copy, listing: Box::new(listing) };
        // A path that JSON cannot hold must fail this session, and not its whole batch.
        line.encode()?;
        lines.push(line);
        lines.extend(held.iter().filter(|old| old.copy.lineage != lineage).map(|old| erasure(old)));
        Ok(Kept { lineage, is_unchanged: false, fuller })
    }
}
