//! Follows the trash, removes what has been forgotten, and merges small files. It changes only
//! this machine's folder, and whoever calls it holds the commit lock.

use std::collections::{HashMap, HashSet};

use super::Opened;
use super::batch::Batch;
use super::chunks::{Chunks, if_whole};
use super::format::{
    FileKind, Hash, Line, Manifest, VaultFile, Withdrawal, WithdrawalState, pack, read_log,
};
use super::lineages::heads;
use super::looking::Changes;
use super::packing::Packer;
use crate::disk;
use crate::session::{Error, Lineage, Result, Time, Withdrawn};

/// With more files in the log, they and the small packs are merged, so that a look stays quick.
const MOST_LOG_FILES: usize = 24;
const SMALL_PACK_BYTES: u64 = 2 << 20;
const MENDED: &str = "mended";

/// This machine's log, sorted into what stays and what goes.
#[derive(Default)]
struct Sorted {
    /// The lines that stay.
    log: String,
    staying: Vec<Hash>,
    going: Vec<Hash>,
    /// The ids of the sessions whose copies go for being forgotten, and not just replaced.
    erased: HashSet<String>,
    /// A damaged line stays, and may need any chunk.
    has_damage: bool,
}

impl Opened<'_> {
    /// Writes into the log what the journal has withdrawn or brought back, for other machines to see.
    pub(super) fn follow_journal(&self) -> Result<()> {
        let mut wanted = HashMap::<Lineage, (Time, WithdrawalState)>::new();
        for (Withdrawn { lineage, until }, is_emptied) in self.vault.journal.withdrawals()? {
            let state = if is_emptied { WithdrawalState::Erased } else { WithdrawalState::Deleted };
            wanted.insert(lineage, (until, state));
        }
        for (lineage, logged) in self.own_withdrawals()? {
            let now = wanted.entry(lineage.clone());
            let now = now.or_insert((logged.until, WithdrawalState::Restored));
            let is_final = logged.state == WithdrawalState::Erased && logged.until >= now.0;
            if is_final || *now == (logged.until, logged.state) {
                wanted.remove(&lineage);
            }
        }
        let line = |(lineage, (until, state))| {
            Line::Withdrawal(Withdrawal { number: 0, lineage, until, state })
        };
        if wanted.is_empty() {
            Ok(())
        } else {
            self.log(Batch::new(self)?, wanted.into_iter().map(line))
        }
    }

    pub(super) fn own_withdrawals(&self) -> Result<HashMap<Lineage, Withdrawal>> {
        let all = self.index.read(|tables| tables.withdrawals())?.into_iter();
        let own = all.filter(|(machine, _)| *machine == self.membership.machine);
        Ok(own.map(|(_, it)| (it.lineage.clone(), it)).collect())
    }

    /// Rewrites this machine's files if they hold something forgotten, or damage that has been
    /// made good, or have become many.
    pub(super) fn tidy(&self) -> Result<()> {
        let (own, withdrawals) = (self.membership.machine, self.own_withdrawals()?);
        let mut files = self.index.read(|tables| tables.files())?;
        files.retain(|file, _| file.machine == own);
        let erased = withdrawals.values().filter(|it| it.state == WithdrawalState::Erased);
        let erased: HashMap<&Lineage, Time> = erased.map(|it| (&it.lineage, it.until)).collect();
        let logs: Vec<&VaultFile> = files.keys().filter(|it| it.kind == FileKind::Log).collect();
        let mut has_erased = false;
        for (lineage, &until) in &erased {
            let copies = self.index.read(|tables| tables.copies_in(lineage))?.into_iter();
            let last = copies.filter(|it| it.machine == own).map(|it| it.copy.last_active).max();
            has_erased |= last.is_some_and(|last| last <= until);
        }
        let damaged = files.iter().filter(|(_, (_, is_damaged))| *is_damaged);
        let damaged: HashSet<&VaultFile> = damaged.map(|(file, _)| file).collect();
        // Damage that nothing has made good is looked at again only once something is added.
        let highest = || self.index.read(|tables| tables.highest_number(own));
        let may_mend = !damaged.is_empty()
            && self.index.read(|tables| tables.note(MENDED))? != Some(highest()?);
        if !has_erased && !may_mend && logs.len() <= MOST_LOG_FILES {
            return Ok(());
        }
        let sorted = self.sort_log(&logs, &erased, &withdrawals)?;
        let packs = files.keys().filter(|file| file.kind == FileKind::Pack);
        self.rewrite(packs.collect(), &logs, &damaged, &sorted)?;
        let highest = highest()?;
        self.index.write(|tables| tables.set_note(MENDED, &highest))
    }

    /// It goes by the files themselves, so that a faulty index cannot cost a line.
    fn sort_log(
        &self,
        logs: &[&VaultFile],
        erased: &HashMap<&Lineage, Time>,
        withdrawals: &HashMap<Lineage, Withdrawal>,
    ) -> Result<Sorted> {
        let mut copies = self.index.read(|tables| tables.all_copies())?;
        copies.retain(|it| it.machine == self.membership.machine);
        let heads = heads(copies).into_iter().map(|head| head.copy);
        let heads: HashMap<Lineage, _> = heads.map(|it| (it.copy.lineage.clone(), it)).collect();
        let is_erased = |lineage: &Lineage| {
            let last = heads.get(lineage).map(|head| head.copy.last_active);
            erased.get(lineage).is_some_and(|&until| last <= Some(until))
        };
        let (mut sorted, mut seen) = (Sorted::default(), HashSet::new());
        for file in logs {
            for text in read_log(&self.folder.path_of(file))? {
                let stays = match Line::decode(&text) {
                    _ if !seen.insert(Hash::of(text.as_bytes())) => false,
                    Some(Line::Copy { copy, .. }) => {
                        let head = heads.get(&copy.lineage).filter(|head| head.is_whole);
                        let is_replaced = head.is_some_and(|head| head.copy.number > copy.number);
                        sorted.erased.extend(
                            is_erased(&copy.lineage).then(|| Manifest::id_for(&copy.id).into()),
                        );
                        let stays = !is_replaced && !is_erased(&copy.lineage);
                        let list = if stays { &mut sorted.staying } else { &mut sorted.going };
                        list.push(copy.manifest);
                        stays
                    }
                    Some(Line::Withdrawal(it)) => {
                        withdrawals.get(&it.lineage).is_none_or(|last| last.number <= it.number)
                    }
                    None => {
                        let mut whole = heads.values().filter(|head| head.is_whole);
                        let is_made_good =
                            whole.any(|head| {
                                let manifest = head.copy.manifest.to_string();
                                let history = head.copy.history.to_string();
                                text.contains(&manifest) || text.contains(&history)
                            }) || erased.keys().any(|lineage| text.contains(&*lineage.0));
                        sorted.has_damage |= !is_made_good;
                        !is_made_good
                    }
                };
                if stays {
                    sorted.log += &text;
                    sorted.log.push('\n');
                }
            }
        }
        Ok(sorted)
    }

    /// The chunks that have a block to themselves, as each manifest does.
    fn lone_chunks(&self, packs: &[&VaultFile]) -> Result<Vec<Hash>> {
        let mut lone = Vec::new();
        for path in packs.iter().map(|file| self.folder.path_of(file)) {
            let headers = disk::open_plain(&path).and_then(|pack| pack::headers(&pack));
            let headers = headers.map_err(|cause| Error::file("read", &path, &cause))?;
            lone.extend(headers.iter().filter(|it| it.chunks.len() == 1).map(|it| it.chunks[0].0));
        }
        Ok(lone)
    }

    /// The new files are durable before an old one goes. The old log goes last, so that after a
    /// crash it still shows what is left to do.
    fn rewrite(
        &self,
        packs: Vec<&VaultFile>,
        logs: &[&VaultFile],
        damaged: &HashSet<&VaultFile>,
        sorted: &Sorted,
    ) -> Result<()> {
        let chunks = self.chunks(self.membership.machine);
        let has_erased = !sorted.erased.is_empty();
        let (mut needed, is_known) = reached(&chunks, &sorted.staying)?;
        let (replaced, _) = reached(&chunks, &sorted.going)?;
        // Chunks that no line names may be a forgotten session's, left by a crash. But they may
        // also be a copy whose line is missing for now, and its manifest tells which.
        for &hash in self.lone_chunks(&packs)?.iter().filter(|it| !replaced.contains(it)) {
            if !needed.contains(&hash)
                && let Some(manifest) = if_whole(chunks.manifest(hash))?
                && !sorted.erased.contains(&manifest.id)
            {
                needed.extend(reached(&chunks, &[hash])?.0);
            }
        }
        let takes_strays = has_erased && is_known && !sorted.has_damage;
        let stays =
            |hash: &Hash| needed.contains(hash) || !(takes_strays || replaced.contains(hash));
        let batch = Batch::new(self)?;
        let (mut packer, mut done, mut old) = (Packer::new(&batch)?, HashSet::new(), Vec::new());
        for file in packs {
            let path = self.folder.path_of(file);
            let failed = |cause| Error::file("read", &path, &cause);
            let pack = disk::open_plain(&path).map_err(failed)?;
            let headers = pack::headers(&pack).map_err(failed)?;
            let all = || headers.iter().flat_map(|header| &header.chunks);
            let size = |wanted| {
                let chosen = all().filter(|(hash, _)| stays(hash) == wanted);
                chosen.map(|&(_, length)| u64::from(length)).sum::<u64>()
            };
            let is_worth_it = match size(false) {
                1.. if has_erased => true,
                wasted => wasted > size(true) || file.bytes < SMALL_PACK_BYTES,
            };
            if !is_worth_it && !damaged.contains(file) {
                continue;
            }
            for header in &headers {
                let wanted = header.chunks.iter().map(|&(hash, _)| hash);
                let wanted: Vec<Hash> =
                    wanted.filter(|it| stays(it) && !done.contains(it)).collect();
                if wanted.is_empty() {
                    continue;
                }
                let sound: HashMap<_, _> =
                    header.sound_chunks(&pack).map_err(failed)?.into_iter().collect();
                let mut is_lost = false;
                for hash in
                    wanted.iter().filter(|it| needed.contains(it) && !sound.contains_key(it))
                {
                    is_lost |= if_whole(chunks.get(*hash))?.is_none();
                }
                // What is left of a damaged block may still be of use to someone.
                let is_all = wanted.len() == header.chunks.len();
                if is_all && (is_lost || wanted.iter().all(|hash| sound.contains_key(hash))) {
                    batch.add_block(header.raw(&pack))?;
                } else {
                    let mut kept = wanted.iter().filter_map(|it| Some((*it, sound.get(it)?)));
                    kept.try_for_each(|(hash, chunk)| packer.add(hash, chunk))?;
                    packer.end_block()?;
                }
                done.extend(wanted.into_iter().filter(|hash| sound.contains_key(hash)));
            }
            old.push(file);
        }
        drop(packer);
        let (writer, written) = (batch.writer, batch.finish(&sorted.log)?);
        for file in old.iter().chain(logs).filter(|file| !written.contains(&file.name)) {
            disk::remove(&self.folder.path_of(file))?;
            disk::fail_point("vault-file-removed");
        }
        self.keep_writer_id(writer)?;
        self.look(Changes::ByAnyone).map(drop)
    }
}

/// The chunks of the copies with these manifests, and whether each could be read to tell.
fn reached(chunks: &Chunks<'_>, manifests: &[Hash]) -> Result<(HashSet<Hash>, bool)> {
    let (mut all, mut is_known) = (HashSet::new(), true);
    for &manifest in manifests {
        let own = if_whole(chunks.all_of(manifest))?;
        is_known &= own.is_some();
        all.extend(own.into_iter().flatten().chain([manifest]));
    }
    Ok((all, is_known))
}
