//! Old releases put `summary` records into whichever file was open, so most are of other sessions.
//! Each names the last record of the conversation that it sums up.

use std::path::Path;

use serde_json::value::RawValue;

use super::record::Record;
use crate::disk;
use crate::session::Fingerprint;
use crate::store::files::{self, Keep, Next};

/// No model replies this soon, so the reply was copied into the file.
const COPYING_MICROSECONDS: i64 = 100_000;

/// A summary, and the id of its last record.
pub type Claim = (String, String);

/// The last of these that is of the conversation in `file`.
pub fn own(file: &Path, mut claims: Vec<Claim>) -> Option<String> {
    let mut found = last_held(file, &claims);
    // Resuming once copied the history to a new file, under new ids.
    if let Some((reply, true)) = found.is_none().then(|| first_reply(file)).flatten() {
        let others = files::entries(file.parent()?).ok()?.into_iter().map(|(_, it)| it.path());
        let others = others.filter(|other| other != file && files::is_json(other));
        let originals = others.filter(|other| first_reply(other).is_some_and(|it| it.0 == reply));
        found = originals.filter_map(|original| last_held(&original, &claims)).max();
    }
    Some(claims.swap_remove(found?).0)
}

/// A file that cannot be read proves nothing, and has been reported by the listing.
fn read(file: &Path, mut visit: impl FnMut(&str) -> Option<Next>) {
    let visit = |line: &str, _| visit(line).unwrap_or(Next::GoOn);
    let _ = disk::open_plain(file).and_then(|it| files::read_records(it, Keep::Start, visit));
}

fn last_held(file: &Path, claims: &[Claim]) -> Option<usize> {
    let leaves = aho_corasick::AhoCorasick::new(claims.iter().map(|(_, leaf)| leaf)).ok()?;
    let mut last = None;
    read(file, |line| {
        leaves.find(line)?;
        let id = Record::<&RawValue>::parse(line)?.uuid?;
        last = last.max(claims.iter().rposition(|(_, leaf)| *leaf == *id));
        None
    });
    last
}

/// A digest of it, and whether it was written at once with the first prompt.
fn first_reply(file: &Path) -> Option<(Fingerprint, bool)> {
    let (mut started, mut first) = (None, None);
    read(file, |line| {
        let record = Record::<&RawValue>::parse(line)?;
        started = started.or(record.time());
        let said = record.message.as_ref().filter(|_| &*record.kind == "assistant")?;
        let delay = record.time().zip(started).map(|(time, started)| time.0 - started.0);
        let digest = Fingerprint::of(&(said.id.as_deref(), said.content?.get()));
        first = Some((digest, delay.is_some_and(|delay| delay < COPYING_MICROSECONDS)));
        Some(Next::Stop)
    });
    first
}
