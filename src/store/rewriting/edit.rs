//! Replaces bytes in a file by writing a draft beside it, which then takes its place.
//!
//! The old file keeps a second name until then and a little after, so that what the agent writes
//! to it at the last moment is not lost, after a crash either.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::lines::{self, Index, Spot};
use crate::disk;
use crate::session::{Error, Order, Result};
use crate::store::{Refusal, files};

const BUFFER_BYTES: usize = 256 * 1024;
const ATTEMPTS: usize = 5;
/// An agent that had opened the old file has written to it by then.
const GRACE: Duration = Duration::from_millis(50);

/// Old bytes, and the new ones for them.
type Replacement = [ByteBuf; 2];
/// An offset, and the position of its replacement.
type Place = (u64, usize);

/// One file's patches, as a store describes them. Equal ones share their bytes.
#[derive(Default)]
pub struct Patches {
    replacements: HashMap<Replacement, usize>,
    places: Vec<Place>,
}

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Edit {
    pub path: PathBuf,
    replacements: Vec<Replacement>,
    /// In the order of the file.
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Piece {
    before: Spot,
    after: Spot,
    replacement: usize,
}

/// How a file stands to an edit.
struct Located {
    places: Vec<Place>,
    /// For each piece in a line that has changed or gone, the hash of that line.
    missing: Vec<u64>,
}

/// A draft that has been written.
pub struct Drafted {
    /// Of the file, when it was read.
    seen: Metadata,
    has_changes: bool,
    pub missing: usize,
}

/// The bytes of a file, uncompressed if its name ends in `.zst`.
pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    read(path, disk::open_plain(path)?)
}

fn read<'a>(path: &Path, file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match is_compressed(path) {
        true => Box::new(zstd::Decoder::new(file)?),
        false => Box::new(file),
    })
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

fn pour(source: impl Read, target: &mut dyn Write) -> io::Result<()> {
    io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, source), target).map(drop)
}

/// Copies `source` with these replacements, and counts those whose old bytes were not there.
fn splice(
    source: impl Read,
    places: &[Place],
    replacements: &[Replacement],
    target: &mut dyn Write,
) -> io::Result<usize> {
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let (mut position, mut missing, mut found) = (0, 0, Vec::new());
    for &(at, replacement) in places {
        let Some((gap, [old, new])) = at.checked_sub(position).zip(replacements.get(replacement))
        else {
            missing += 1;
            continue;
        };
        position += io::copy(&mut (&mut source).take(gap), target)?;
        let is_there = position == at;
        found.clear();
        position += (&mut source).take(old.len() as u64).read_to_end(&mut found)? as u64;
        let fits = is_there && found == **old;
        target.write_all(if fits { new } else { &found })?;
        missing += usize::from(!fits);
    }
    io::copy(&mut source, target).map(|_| missing)
}

impl Patches {
    pub fn add(&mut self, at: u64, old: &[u8], new: &[u8]) {
        let next = self.replacements.len();
        let replacement = *self.replacements.entry([old, new].map(ByteBuf::from)).or_insert(next);
        self.places.push((at, replacement));
    }
}

impl Edit {
    pub fn of(path: PathBuf, Patches { replacements, mut places }: Patches) -> Result<Self> {
        let mut numbered = Vec::from_iter(replacements);
        numbered.order_by_key(|&(_, position)| position);
        let replacements: Vec<Replacement> = numbered.into_iter().map(|(it, _)| it).collect();
        places.order();
        places.dedup();
        let mut missing = 0;
        let mut find = || {
            let offsets = places.iter().map(|&(at, _)| at);
            let before = lines::spots(|sink| pour(open(&path)?, sink), offsets)?;
            let shifted = places.iter().scan(0, |shift: &mut i64, &(at, replacement)| {
                let (moved, [old, new]) =
                    (at.saturating_add_signed(*shift), &replacements[replacement]);
                *shift += new.len() as i64 - old.len() as i64;
                Some(moved)
            });
            let mut last = 0;
            // They rise unless patches overlap, which is refused below.
            let rising = shifted.map(|at| {
                last = at.max(last);
                last
            });
            let edited = |sink: &mut dyn Write| {
                splice(open(&path)?, &places, &replacements, sink).map(|count| missing = count)
            };
            Ok(before.into_iter().zip(lines::spots(edited, rising)?).zip(&places))
        };
        let found = find().map_err(|cause| files::unreadable(&path, &cause))?;
        let piece = |((before, after), &(_, replacement))| Piece { before, after, replacement };
        let pieces: Vec<Piece> = found.map(piece).collect();
        if missing > 0 || pieces.len() < places.len() {
            return Err(Refusal::Changed.into());
        }
        Ok(Self { path, replacements, pieces })
    }

    pub fn reversed(mut self) -> Self {
        self.replacements.iter_mut().for_each(|pair| pair.reverse());
        self.pieces.iter_mut().for_each(|it| (it.before, it.after) = (it.after, it.before));
        self
    }

    pub fn count(&self) -> usize {
        self.pieces.len()
    }

    /// The file itself, which the agent may have compressed or uncompressed. `None` if it has gone.
    pub fn file(&self) -> Option<PathBuf> {
        let twin = match is_compressed(&self.path) {
            true => self.path.with_extension(""),
            false => self.path.with_added_extension("zst"),
        };
        self.path.canonicalize().or_else(|_| twin.canonicalize()).ok()
    }

    /// The number of each line that it changes, and the hash that the line then has.
    pub fn lines_left(&self) -> impl Iterator<Item = (u64, u64)> {
        self.pieces.iter().map(|it| (it.before.line, it.after.hash))
    }

    /// How many pieces are in lines that have changed or gone. `coming` has the hashes of the lines
    /// that earlier edits will bring, and gains those that this one will.
    pub fn count_missing(&self, coming: &mut HashSet<u64>) -> Result<usize> {
        let Some(file) = self.file() else { return Ok(self.count()) };
        let located = open(&file).and_then(|it| self.locate_in(it));
        let mut missing = located.map_err(|cause| files::unreadable(&file, &cause))?.missing;
        missing.retain(|hash| !coming.contains(hash));
        let lost: HashSet<&u64> = missing.iter().collect();
        let fitting = self.pieces.iter().filter(|it| !lost.contains(&it.before.hash));
        coming.extend(fitting.map(|it| it.after.hash));
        Ok(missing.len())
    }

    /// A line that is already as the edit would leave it is neither placed nor missing.
    fn locate_in(&self, source: impl Read) -> io::Result<Located> {
        let hashes = self.pieces.iter().flat_map(|it| [it.before.hash, it.after.hash]);
        let mut index = Index::of(|sink| pour(source, sink), hashes)?;
        let mut waiting =
            Vec::from_iter(self.pieces.chunk_by(|a, b| a.before.line == b.before.line));
        let mut places = Vec::new();
        for claim in [Index::claim_exact, Index::claim_nearest] {
            waiting.retain(|line| match claim(&mut index, line[0].before) {
                Some(start) => {
                    places.extend(line.iter().map(|it| (start + it.before.column, it.replacement)));
                    false
                }
                None => claim(&mut index, line[0].after).is_none(),
            });
        }
        places.order_by_key(|&(at, _)| at);
        let missing = waiting.into_iter().flatten().map(|it| it.before.hash).collect();
        Ok(Located { places, missing })
    }

    /// Writes the draft, under a name that begins with `name`. `None` if the file has gone.
    pub fn draft(&self, name: &str) -> Result<Option<Drafted>> {
        let Some(file) = self.file() else { return Ok(None) };
        let draft = draft_of(&file, name);
        disk::remove(&draft)?;
        let write = || {
            let mut source = disk::open_plain(&file)?;
            let seen = source.metadata()?;
            let Located { places, missing } =
                self.locate_in(read(&file, (&source).take(seen.len()))?)?;
            let mut missing = missing.len();
            if places.is_empty() {
                return Ok(Drafted { seen, has_changes: false, missing });
            }
            source.rewind()?;
            let source = read(&file, source.take(seen.len()))?;
            let new = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            let mut target = BufWriter::with_capacity(BUFFER_BYTES, &new);
            if is_compressed(&file) {
                let mut encoder = zstd::Encoder::new(&mut target, 0)?;
                missing += splice(source, &places, &self.replacements, &mut encoder)?;
                encoder.finish()?;
            } else {
                missing += splice(source, &places, &self.replacements, &mut target)?;
            }
            target.flush()?;
            // Only root may give a file away, and only root would need to.
            let _ = std::os::unix::fs::fchown(&new, Some(seen.uid()), Some(seen.gid()));
            new.set_permissions(seen.permissions())?;
            new.set_modified(seen.modified()?)?;
            new.sync_all()?;
            disk::fail_point("edit-drafted");
            Ok(Drafted { seen, has_changes: true, missing })
        };
        write().map(Some).map_err(|cause| Error::file("rewrite", &file, &cause))
    }

    pub fn discard_draft(&self, name: &str) -> Result<()> {
        self.file().map_or(Ok(()), |file| disk::remove(&draft_of(&file, name)))
    }

    /// Puts the draft in the file's place, writing it anew if there is none or the file has
    /// changed. It is safe to repeat.
    pub fn finish(&self, name: &str, mut drafted: Option<Drafted>) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let failed = |cause| Error::file("rewrite", &file, &cause);
        if drafted.is_none() {
            let folder = files::entries(disk::folder_of(&file)).map_err(failed)?;
            let prefix = aside_prefix(name);
            for (aside, entry) in folder {
                if let Some(length) = aside.strip_prefix(&prefix).and_then(|it| it.parse().ok()) {
                    retire(&file, &entry.path(), length).map_err(failed)?;
                }
            }
        }
        for _ in 0..ATTEMPTS {
            let drafted = drafted.take().map_or_else(|| self.draft(name), |it| Ok(Some(it)))?;
            let Some(Drafted { seen, has_changes: true, .. }) = drafted else { return Ok(()) };
            if swap(&file, name, &seen).map_err(failed)? {
                return Ok(());
            }
        }
        Err(Error::failed(format!("its agent keeps writing {}", file.display())))
    }
}

/// No agent takes a file with one of these names for its own.
fn draft_of(file: &Path, name: &str) -> PathBuf {
    file.with_file_name(format!(".librarian-{name}.new"))
}

/// The length of the file when it was read follows.
fn aside_prefix(name: &str) -> String {
    format!(".librarian-{name}.old-")
}

/// Whether its agent only adds to it. Any other file is written whole.
fn is_log(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "jsonl" || extension == "log")
}

/// False if the agent wrote the file first, so that the draft is out of date.
fn swap(file: &Path, name: &str, seen: &Metadata) -> io::Result<bool> {
    let now = file.metadata()?;
    let is_same = (now.len(), now.modified()?) == (seen.len(), seen.modified()?);
    if now.ino() != seen.ino() || !(is_same || (is_log(file) && now.len() > seen.len())) {
        return Ok(false);
    }
    let aside = file.with_file_name(format!("{}{}", aside_prefix(name), seen.len()));
    // Some file systems have no hard links.
    let has_aside = fs::hard_link(file, &aside).is_ok();
    if !has_aside && !is_same {
        return Ok(false);
    }
    disk::fail_point("edit-ready");
    fs::rename(draft_of(file, name), file)?;
    File::open(disk::folder_of(file))?.sync_all()?;
    disk::fail_point("edit-swapped");
    if has_aside { retire(file, &aside, seen.len()) } else { Ok(true) }
}

/// Removes the old file, of which `length` bytes were read, first saving what the agent has written
/// to it since. False if that put the old file back in its place.
fn retire(file: &Path, aside: &Path, length: u64) -> io::Result<bool> {
    let is_recent = |it: &Metadata| {
        it.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age < GRACE * 100))
    };
    if is_recent(&aside.metadata()?) {
        std::thread::sleep(GRACE);
    }
    let (old, new) = (aside.metadata()?, file.metadata()?);
    if old.ino() != new.ino() && is_log(file) {
        carry_over(aside, length, file)?;
    } else if old.ino() != new.ino() && old.modified()? > new.modified()? {
        return fs::rename(aside, file).map(|()| false);
    }
    fs::remove_file(aside).map(|()| true)
}

/// Appends the lines of `old` from offset `from` on, less those that `new` has already.
fn carry_over(old: &Path, from: u64, new: &Path) -> io::Result<()> {
    let (mut old, mut late) = (File::open(old)?, Vec::new());
    old.seek(SeekFrom::Start(from))?;
    if old.read_to_end(&mut late)? == 0 {
        return Ok(());
    }
    let late = || late.split_inclusive(|&byte| byte == b'\n');
    let hash = |line: &[u8]| lines::hash(line.strip_suffix(b"\n").unwrap_or(line));
    let mut index = Index::of(|sink| pour(File::open(new)?, sink), late().map(hash))?;
    let is_new =
        |line: &&[u8]| index.claim_nearest(Spot { line: 0, hash: hash(line), column: 0 }).is_none();
    let mut new = File::options().append(true).open(new)?;
    new.write_all(&late().filter(is_new).collect::<Vec<_>>().concat())?;
    new.sync_all()?;
    disk::fail_point("edit-carried");
    Ok(())
}
