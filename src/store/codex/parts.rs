//! Reads a thread a part at a time. The first part also has all that precedes its current file.

use std::path::Path;

use super::lines;
use super::listing::Family;
use super::transcript::{History, Mode};
use crate::session::{Depth, Fingerprint, Result, Transcript};
use crate::store::files::{self, Keep, Next, PartOfFile};
use crate::store::{Cursor, ReadOn};

pub fn read(home: &Path, family: &Family, cursor: Cursor<'_>) -> Result<ReadOn> {
    let Some(current) = family.current() else { return Ok(ReadOn::whole(Transcript::default())) };
    let (path, form) = (home.join(current.name.path()), current.meta.form);
    let failed = |cause| files::unreadable(&path, &cause);
    let inherited = || History::inherited(home, family, Depth::Said, Keep::Start);
    let finish = |mut history: History, is_first: bool| {
        history.close_calls();
        if is_first {
            history.add_rewound(home, family, Depth::Said, Keep::Start);
        }
        history.transcript
    };
    let all_bytes: u64 = family.files().map(|file| file.state.bytes).sum();
    if lines::is_compressed(&path) {
        if cursor.from.is_some() {
            return Ok(ReadOn::Changed);
        }
        let mut history = inherited()?;
        let reading = history.read_file(home, &current.name, form, u64::MAX, Keep::Start)?;
        history.note_if_garbled(current, &reading);
        let mut transcript = Transcript { bytes: all_bytes, ..finish(history, true) };
        files::count_cut_messages(&mut transcript);
        return Ok(ReadOn::whole(transcript));
    }

    let older = family.threads[0].iter().skip(1).map(|file| (&file.name, file.state));
    let older = Fingerprint::of(&(Vec::from_iter(older), &family.inherited));
    let (file, mut history) =
        match PartOfFile::open::<(Fingerprint, Mode)>(&path, cursor).map_err(failed)? {
            Some((file, None)) => (file, inherited()?),
            Some((file, Some((then, mode)))) if then == older => {
                let mut history = History::new(Depth::Said);
                history.mode = mode;
                (file, history)
            }
            Some(_) | None => return Ok(ReadOn::Changed),
        };
    history.begin_file(&current.name);
    let (is_first, mut is_full) = (cursor.from.is_none(), false);
    let visit = |text: &str, end| {
        let next = lines::offer(text, end, |line| history.line(line, form));
        is_full = next == Next::GoOn && file.may_end_at(end) && history.is_settled();
        let is_done = is_full || (history.reaches_back && !is_first);
        if is_done && next == Next::GoOn { Next::Stop } else { next }
    };
    let reading = file.read(visit).map_err(failed)?;
    if history.reaches_back && !is_first {
        return Ok(file.needs_earlier(&reading));
    }
    files::count_unread(&mut history.transcript, &reading);
    if is_first {
        history.note_if_garbled(current, &reading);
    }
    let (state, compacts) = (is_full.then_some((older, history.mode)), history.has_compaction);
    let others = if state.is_none() { all_bytes - current.state.bytes } else { 0 };
    let transcript = Transcript { bytes: reading.consumed + others, ..finish(history, is_first) };
    file.into_part(transcript, compacts, &reading, state).map_err(failed)
}
