//! What a commit asks of the vault, as sessions leave their stores and come back. Whoever calls a
//! method that writes holds the commit lock.

use std::path::Path;

use super::chunks::{Chunks, if_whole};
use super::copying::Care;
use super::format::{FileKindEntry, Manifest};
use super::index::Indexed;
use super::lineages::{Head, hashes_of, not_in_vault, state_of};
use super::unpacking::{read_database, stays_inside};
use super::{Kept, Opened, Vault};
use crate::disk;
use crate::session::{
    Change, Error, FromVault, Key, Lineage, Order, Progress, Result, Session, SessionId,
    Transcript, Withdrawn,
};
use crate::store::capture::{Capture, CapturedFile, Content};
use crate::store::{Refusal, Saved, Store};

/// A copy on its way back into its store.
pub struct Returning {
    /// The record of a delete, which the store's own restore takes back.
    pub saved: Saved,
    /// The id that its agent knows it by.
    pub id: SessionId,
    /// What the dry run should say.
    pub notes: Vec<String>,
}

impl Vault {
    /// Fails unless a session could be offloaded now.
    pub fn require_on(&self) -> Result<()> {
        if !self.is_on() {
            return Err(Error::refused("the vault is off").hint("run `librarian vault on` first"));
        }
        let vault = self.open()?;
        vault.folder.require_reach()?;
        disk::require_writable(&vault.folder.0)
    }

    /// Keeps each session, reads its copy back from the disk, and compares that with its store.
    pub fn secure(&self, store: &dyn Store, sessions: &[&Session]) -> Result<Vec<Result<Lineage>>> {
        let (vault, mut outcomes) = (self.open()?, Vec::new());
        let keep =
            |sessions| vault.keep(store, sessions, Care::Thorough, (&Progress::default(), 0, 0));
        while outcomes.len() < sessions.len() {
            let waiting = &sessions[outcomes.len()..];
            for (at, kept) in keep(waiting)?.into_iter().enumerate() {
                let check = |kept: Kept| {
                    Ok(vault.read_back(store, waiting[at], &kept)?.then_some(kept.lineage))
                };
                let mut checked = kept.and_then(check);
                // A chunk that it shares with an older copy may have rotted, which is now known.
                if checked == Ok(None) {
                    let again = keep(&waiting[at..=at])?.pop();
                    checked = again.map_or(Ok(None), |kept| kept.and_then(check));
                }
                let differs = || {
                    Error::refused("its copy in the vault does not match it")
                        .hint("see `librarian vault verify`")
                };
                outcomes.push(checked.and_then(|lineage| lineage.ok_or_else(differs)));
            }
        }
        Ok(outcomes)
    }

    /// Whether [`Self::held_by`] would look at the transcript, as not every copy is known to be of
    /// the session as it is.
    pub fn needs_comparing(&self, session: &Session) -> Result<bool> {
        if self.fingerprint()?.is_none() {
            return Ok(false);
        }
        let vault = self.open()?;
        let heads = vault.heads_of(&session.key, &*vault.hidden()?)?;
        Ok(heads
            .iter()
            .any(|it| !vault.is_local(&it.copy) || it.copy.copy.state != state_of(session)))
    }

    /// The lineages that hold nothing which the session lacks, and so are withdrawn with it.
    pub fn held_by(&self, session: &Session, transcript: &Transcript) -> Result<Vec<Withdrawn>> {
        if self.fingerprint()?.is_none() {
            return Ok(Vec::new());
        }
        let (vault, vaulted) = (self.open()?, session.vaulted.as_deref());
        let heads = vault.heads_of(&session.vault_key(), &*vault.hidden()?)?;
        let mut copies: Vec<Indexed> = heads.into_iter().map(|head| head.copy).collect();
        let current = copies.iter().find(|it| vault.is_local(it)).map(|it| it.copy.number);
        let texts = std::cell::LazyCell::new(|| hashes_of(transcript));
        copies.retain(|it| {
            let is_current =
                vaulted.is_none() && vault.is_local(it) && Some(it.copy.number) == current;
            if vaulted.is_some_and(|own| own.lineage == it.copy.lineage)
                || (is_current && it.copy.state == state_of(session))
            {
                return true;
            }
            // This machine's other lineages are known to hold something more.
            (is_current || !vault.is_local(it))
                && vault.texts_of(it).map_or_else(
                    |_| is_current && it.copy.last_active <= session.last_active,
                    |old| texts.include(&old),
                )
        });
        Ok(copies.into_iter().map(withdrawn).collect())
    }

    pub fn withdrawing(&self, key: &Key, from: &FromVault) -> Result<Withdrawn> {
        self.open()?.source(key, from).map(withdrawn)
    }

    /// Unpacks the copy that a restore names, with its files in `folder`.
    pub fn returning(
        &self,
        target: &dyn Store,
        change: &Change,
        from: &FromVault,
        folder: &Path,
    ) -> Result<Returning> {
        let vault = self.open()?;
        let it = vault.source(&change.key, from)?;
        if Some(it.copy.last_active) < from.last_active {
            return Err(Error::refused(
                "the vault has only an older copy than the one that was offloaded",
            )
            .hint("put back the vault's newer files, or take that copy with `librarian restore`"));
        }
        let (mut copy, mut notes) = (vault.unpack(&it)?, Vec::new());
        copy.unpacked.is_foreign = !vault.is_local(&it);
        if it.machine != vault.membership.machine {
            notes.push(format!("from {}", crate::session::text::one_line(&it.copy.machine)));
        }
        if let Some(cwd) = copy.unpacked.session.cwd.clone() {
            let named = from.map.iter().find_map(|map| map.apply(&cwd));
            let now = named.or_else(|| vault.home_map(&it).apply(&cwd)).unwrap_or(cwd.clone());
            let shown = self.environment.abbreviate(&now);
            if now != cwd {
                copy.unpacked.move_to(&now)?;
                notes.push(format!("its folder {} becomes {shown}", cwd.display()));
            }
            if !now.is_dir() && !vault.is_local(&it) {
                notes.push(format!("{shown} is not there (`restore --map OLD=NEW` names another)"));
            }
        }
        let saved =
            Saved { record: copy.unpacked.as_deleted(target, folder)?, folder: folder.into() };
        Ok(Returning { saved, id: copy.unpacked.session.id.clone(), notes })
    }

    /// Creates the missing parts of the agent's store, so that this restore can go into it.
    pub fn establish(&self, target: &dyn Store, key: &Key, from: &FromVault) -> Result<()> {
        let vault = self.open()?;
        vault.unpack(&vault.source(key, from)?)?.unpacked.establish(target)
    }
}

impl Opened<'_> {
    fn source(&self, key: &Key, from: &FromVault) -> Result<Indexed> {
        self.folder.require_reach()?;
        if let Some(lineage) = &from.lineage {
            return self.head_named(key, lineage);
        }
        // The copy that an offload made need not be the first that is listed.
        let mut heads = self.heads_of(key, &*self.hidden()?)?;
        heads.retain(|head| head.copy.is_whole);
        heads.order_by_key(|Head { copy: it, .. }| {
            (Some(it.copy.last_active) != from.last_active, !self.is_local(it))
        });
        heads.into_iter().next().map(|head| head.copy).ok_or_else(not_in_vault)
    }

    /// Whether the copy can be read whole, has just what the store has, and opens as the session.
    fn read_back(&self, store: &dyn Store, session: &Session, kept: &Kept) -> Result<bool> {
        let it = self.head_named(&session.key, &kept.lineage)?;
        let (chunks, capture) = (self.chunks(it.machine), store.reader()?.capture(session)?);
        let leads_out = |file: &&CapturedFile| matches!(&file.content, Content::Link(target) if !stays_inside(&file.path, target));
        if let Some(link) = capture.files.iter().find(leads_out) {
            let link = link.path.display();
            return Err(Error::refused(format!(
                "its link {link} leads out of the store, and would not come back"
            ))
            .hint("remove the link, or archive the session instead"));
        }
        let compared =
            chunks.manifest(it.copy.manifest).and_then(|it| is_same(&chunks, &it, &capture));
        if if_whole(compared)? != Some(true) {
            return Ok(false);
        }
        match self.unpack(&it)?.unpacked.session.id == session.id {
            true => Ok(true),
            false => Err(Refusal::Changed.into()),
        }
    }
}

fn withdrawn(it: Indexed) -> Withdrawn {
    Withdrawn { lineage: it.copy.lineage, until: it.copy.last_active }
}

fn is_same(chunks: &Chunks<'_>, manifest: &Manifest, capture: &Capture) -> Result<bool> {
    let Manifest { id, files, databases } = manifest;
    let mut is_same =
        (files.len(), databases.len()) == (capture.files.len(), capture.databases.len());
    for (kept, now) in files.iter().zip(&capture.files) {
        is_same &= kept.path == now.path
            && match (&kept.kind, &now.content) {
                (FileKindEntry::File { content, .. }, Content::File(path)) => {
                    let opened =
                        disk::open_plain(path).and_then(|it| Ok((it.metadata()?.len(), it)));
                    let (bytes, file) =
                        opened.map_err(|cause| Error::file("read", path, &cause))?;
                    bytes == content.bytes
                        && chunks.is_start_of(id, content, std::io::BufReader::new(file))?
                }
                (FileKindEntry::File { content, .. }, Content::Excerpt(bytes)) => {
                    chunks.read(id, content)? == *bytes
                }
                (FileKindEntry::Folder, Content::Folder(_)) => true,
                (FileKindEntry::Link { target }, Content::Link(now)) => target == now,
                _ => false,
            };
    }
    for (kept, now) in databases.iter().zip(&capture.databases) {
        is_same &= read_database(chunks, id, kept)?.tables == now.tables;
    }
    Ok(is_same)
}
