//! Which of a session's copies count, and whether one holds all of another.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Opened;
use super::format::{MachineId, WithdrawalState};
use super::index::Indexed;
use crate::journal::Texts;
use crate::session::{
    Depth, Dropped, Error, Fingerprint, Key, Lineage, Order, Result, Session, Time, Transcript,
    Withdrawn,
};

/// Enough of a transcript to tell whether another has all of it.
#[derive(Serialize, Deserialize)]
pub struct TextHashes {
    texts: Texts<Fingerprint>,
    unreadable: usize,
    bytes: u64,
}

/// The lineages that are out of view, each up to its last activity then.
#[derive(Default)]
pub struct Hidden {
    /// Here, whichever machine made them.
    here: HashMap<Lineage, Time>,
    /// By the machine that made them.
    by_maker: HashMap<(MachineId, Lineage), Time>,
}

/// What there is of one lineage.
pub struct Head {
    /// Its newest whole copy, or if it has none, its newest.
    pub copy: Indexed,
    /// Its newest copy is not whole.
    pub is_behind: bool,
}

impl Hidden {
    pub fn hides(&self, it: &Indexed) -> bool {
        let lineage = &it.copy.lineage;
        let by_maker = self.by_maker.get(&(it.machine, lineage.clone()));
        self.here.get(lineage).max(by_maker).is_some_and(|&until| it.copy.last_active <= until)
    }
}

/// Changes whenever the session's copy should.
pub fn state_of(session: &Session) -> Fingerprint {
    let Session { stamp, id, title, archived, pinned, cwd, .. } = session;
    Fingerprint::of(&(stamp, id, title, archived, pinned, cwd))
}

pub fn hashes_of(transcript: &Transcript) -> TextHashes {
    let unreadable = transcript.dropped.get(&Dropped::Unreadable).copied().unwrap_or_default();
    TextHashes { texts: Texts::of(transcript).hashed(), unreadable, bytes: transcript.bytes }
}

impl TextHashes {
    pub fn include(&self, earlier: &Self) -> bool {
        // A line that could not be read may hold anything, and there must still be room for it.
        self.texts.include(&earlier.texts)
            && (self.unreadable >= earlier.unreadable || self.bytes >= earlier.bytes)
    }
}

/// The head of each lineage among these copies, the latest first.
pub fn heads(copies: impl IntoIterator<Item = Indexed>) -> Vec<Head> {
    let mut lineages = BTreeMap::<_, Vec<Indexed>>::new();
    for it in copies {
        lineages.entry((it.machine, it.copy.lineage.clone())).or_default().push(it);
    }
    let head = |copies: Vec<Indexed>| {
        let newest = copies.iter().map(|it| it.copy.number).max()?;
        let copy = copies.into_iter().max_by_key(|it| (it.is_whole, it.copy.number))?;
        Some(Head { is_behind: !copy.is_whole || copy.copy.number < newest, copy })
    };
    let mut heads: Vec<Head> = lineages.into_values().filter_map(head).collect();
    heads.order_by_key(|head| std::cmp::Reverse(head.copy.copy.number));
    heads
}

impl Opened<'_> {
    pub(super) fn hidden(&self) -> Result<Arc<Hidden>> {
        let now = self.vault.fingerprint()?;
        let known = self.vault.seen.lock().hidden.clone().filter(|(then, _)| *then == now);
        let hidden =
            known.map_or_else(|| self.read_hidden().map(Arc::new), |(_, known)| Ok(known))?;
        self.vault.seen.lock().hidden = Some((now, hidden.clone()));
        Ok(hidden)
    }

    fn read_hidden(&self) -> Result<Hidden> {
        let mut hidden = Hidden::default();
        let mut hide_here = |lineage: Lineage, until: Time| {
            let known = hidden.here.entry(lineage).or_insert(until);
            *known = until.max(*known);
        };
        for (Withdrawn { lineage, until }, _) in self.vault.journal.withdrawals()? {
            hide_here(lineage, until);
        }
        for (machine, it) in self.index.read(|tables| tables.withdrawals())? {
            match (it.state, machine == self.membership.machine) {
                (WithdrawalState::Erased, true) => hide_here(it.lineage, it.until),
                // Our journal knows best what is in our trash.
                (WithdrawalState::Deleted, true) | (WithdrawalState::Restored, _) => {}
                (WithdrawalState::Deleted | WithdrawalState::Erased, false) => {
                    hidden.by_maker.insert((machine, it.lineage), it.until);
                }
            }
        }
        Ok(hidden)
    }

    /// The lineages of the session with this key here, the latest first.
    pub(super) fn heads_of(&self, key: &Key, hidden: &Hidden) -> Result<Vec<Head>> {
        let mut copies = self.index.read(|tables| tables.copies_of(key.store.agent(), &key.id))?;
        copies.retain(|it| self.store_for(it.machine, &it.copy.store).as_ref() == Some(&key.store));
        let mut heads = heads(copies);
        heads.retain(|head| !hidden.hides(&head.copy));
        Ok(heads)
    }

    /// Whether it was made here. A home that has been cloned to another computer has our id too,
    /// and must not have its copies replaced by ours.
    pub(super) fn is_local(&self, it: &Indexed) -> bool {
        it.machine == self.membership.machine
            && it.copy.home == self.environment().home
            && it.copy.host == *self.vault.host
    }

    pub(super) fn texts_of(&self, it: &Indexed) -> Result<TextHashes> {
        let name = format!("texts {}", it.copy.manifest);
        if let Some(texts) = self.index.read(|tables| tables.note(&name))? {
            return Ok(texts);
        }
        let copy = self.unpack(it)?;
        let (store, session) = (&copy.unpacked.store, &copy.unpacked.session);
        let texts = hashes_of(&store.reader()?.transcript(session, Depth::Everything)?);
        self.index.write(|tables| tables.set_note(&name, &texts)).map(|()| texts)
    }

    /// Whether `holder` has all that was said and done in `other`.
    pub(super) fn holds(&self, holder: &Indexed, other: &Indexed) -> Result<bool> {
        Ok(holder.copy.history == other.copy.history
            || self.texts_of(holder)?.include(&self.texts_of(other)?))
    }

    /// The copy that a restore of this key takes.
    pub(super) fn head_named(&self, key: &Key, lineage: &Lineage) -> Result<Indexed> {
        let heads = self.heads_of(key, &Hidden::default())?;
        let named = heads.into_iter().find(|head| head.copy.copy.lineage == *lineage);
        named.map(|head| head.copy).ok_or_else(not_in_vault)
    }
}

pub fn not_in_vault() -> Error {
    Error::refused("the vault no longer has that copy")
}
