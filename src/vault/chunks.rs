//! Reads one machine's chunks, and what is made of them. No byte comes back unchecked.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;

use super::format::pack::Header;
use super::format::{FileKind, Folder, Hash, MachineId, Manifest, Stored, Stream, split};
use super::index::{Index, Location, Tables};
use crate::disk;
use crate::session::{Error, ErrorKind, Result};

/// A file's frame and its text are read in turn, and a fork's lie in two sessions' blocks.
const REMEMBERED_BLOCKS: usize = 8;

type Block = HashMap<Hash, Rc<Vec<u8>>>;

/// How the index is reached.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    Index(&'a Index),
    /// The caller has it open for writing.
    Open(&'a Tables<'a>),
}

pub struct Chunks<'a> {
    folder: &'a Folder,
    lookup: Lookup<'a>,
    machine: MachineId,
    /// The latest first.
    blocks: RefCell<VecDeque<(Location, Block)>>,
}

/// A stream's bytes.
struct StreamReader<'a> {
    chunks: &'a Chunks<'a>,
    waiting: std::vec::IntoIter<Hash>,
    chunk: Rc<Vec<u8>>,
    at: usize,
}

/// The error for bytes that the vault lacks, as against a disk that fails to answer.
pub fn incomplete() -> Error {
    Error::unreadable("its copy in the vault is damaged, or has not all arrived")
        .hint("see `librarian vault verify`")
}

/// `None` if the error is [`incomplete`].
pub fn if_whole<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind == ErrorKind::Unreadable => Ok(None),
        read => read.map(Some),
    }
}

impl<'a> Chunks<'a> {
    pub fn new(folder: &'a Folder, lookup: Lookup<'a>, machine: MachineId) -> Self {
        Self { folder, lookup, machine, blocks: RefCell::default() }
    }

    fn locations(&self, hash: Hash) -> Result<Vec<Location>> {
        match self.lookup {
            Lookup::Index(index) => index.read(|tables| tables.locations(self.machine, hash)),
            Lookup::Open(tables) => tables.locations(self.machine, hash),
        }
    }

    pub fn has(&self, hash: Hash) -> Result<bool> {
        Ok(!self.locations(hash)?.is_empty())
    }

    pub fn get(&self, hash: Hash) -> Result<Rc<Vec<u8>>> {
        let mut blocks = self.blocks.borrow_mut();
        if let Some(chunk) = blocks.iter().find_map(|(_, block)| block.get(&hash)) {
            return Ok(chunk.clone());
        }
        for place in self.locations(hash)? {
            let Some(block) = self.block(place)? else { continue };
            let chunk = block.get(&hash).cloned();
            blocks.push_front((place, block));
            blocks.truncate(REMEMBERED_BLOCKS);
            let lose = |tables: &Tables<'_>| tables.lose(self.machine, hash, place);
            match (chunk, self.lookup) {
                (Some(chunk), _) => return Ok(chunk),
                (None, Lookup::Index(index)) => index.write(lose)?,
                (None, Lookup::Open(tables)) => lose(tables)?,
            }
        }
        self.folder.require_reach().and(Err(incomplete()))
    }

    /// `None` if its pack has gone.
    fn block(&self, place: Location) -> Result<Option<Block>> {
        let path = self.folder.path(self.machine, FileKind::Pack, place.pack);
        let read = disk::open_plain(&path).and_then(|pack| {
            let header = Header::at(&pack, place.block, pack.metadata()?.len())?;
            header.map_or(Ok(Vec::new()), |header| header.sound_chunks(&pack))
        });
        match read {
            Ok(chunks) => {
                Ok(Some(chunks.into_iter().map(|(hash, it)| (hash, it.into())).collect()))
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::file("read", &path, &cause)),
        }
    }

    pub fn manifest(&self, hash: Hash) -> Result<Manifest> {
        serde_json::from_slice(&self.get(hash)?).map_err(|_| incomplete())
    }

    /// The hashes in one page of a stream.
    pub fn page(&self, page: Hash) -> Result<Vec<Hash>> {
        Ok(self.get(page)?.as_chunks().0.iter().copied().map(Hash).collect())
    }

    fn hashes(&self, stream: &Stream) -> Result<Vec<Hash>> {
        let paged = stream.pages.iter().map(|&page| self.page(page));
        Ok([paged.collect::<Result<Vec<_>>>()?.concat(), stream.chunks.clone()].concat())
    }

    /// Every chunk of the copy with this manifest.
    pub fn all_of(&self, manifest: Hash) -> Result<Vec<Hash>> {
        let mut all = vec![manifest];
        for stream in self.manifest(manifest)?.streams() {
            all.extend(self.hashes(stream)?.iter().chain(&stream.pages));
        }
        Ok(all)
    }

    /// Writes the bytes that were stored. `id` is their manifest's. The outer error is the vault's.
    pub fn write(&self, id: &str, stored: &Stored, out: impl Write) -> Result<io::Result<()>> {
        let reader = |stream| -> Result<_> {
            let waiting = self.hashes(stream)?.into_iter();
            Ok(StreamReader { chunks: self, waiting, chunk: Rc::default(), at: 0 })
        };
        let mut out = Exactly { out, left: stored.bytes };
        match split::join(id, &mut reader(&stored.frame)?, &mut reader(&stored.text)?, &mut out) {
            Ok(()) if out.left > 0 => Err(incomplete()),
            Ok(()) => Ok(out.flush()),
            Err(cause) => cause.downcast::<Error>().map_or_else(|cause| Ok(Err(cause)), Err),
        }
    }

    pub fn read(&self, id: &str, stored: &Stored) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(id, stored, &mut bytes)?.map(|()| bytes).map_err(|_| incomplete())
    }

    /// Whether `source` goes on with just the bytes that were stored. If so, it is left after them.
    pub fn is_start_of(&self, id: &str, stored: &Stored, source: impl BufRead) -> Result<bool> {
        Ok(self.write(id, stored, Comparing(source))?.is_ok())
    }
}

impl BufRead for StreamReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.at == self.chunk.len()
            && let Some(next) = self.waiting.next()
        {
            (self.chunk, self.at) = (self.chunks.get(next).map_err(io::Error::other)?, 0);
        }
        Ok(&self.chunk[self.at..])
    }

    fn consume(&mut self, amount: usize) {
        self.at += amount;
    }
}

impl Read for StreamReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&read| self.consume(read))
    }
}

/// Fails once it is given more than it expects.
struct Exactly<W> {
    out: W,
    left: u64,
}

impl<W: Write> Write for Exactly<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let left = self.left.checked_sub(bytes.len() as u64);
        self.left = left.ok_or_else(|| io::Error::other(incomplete()))?;
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Fails once it is given something other than what it reads.
struct Comparing<R>(R);

impl<R: BufRead> Write for Comparing<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let theirs = self.0.fill_buf()?;
        let length = theirs.len().min(bytes.len());
        if theirs[..length] != bytes[..length] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.0.consume(length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
