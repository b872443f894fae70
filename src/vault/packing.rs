//! Turns bytes into chunks, and the chunks that the vault lacks into blocks.

use std::io::{self, Read};

use fastcdc::v2020::FastCDC;

use super::batch::Batch;
use super::chunks::Chunks;
use super::format::pack::BlockDraft;
use super::format::split::Splitter;
use super::format::{Hash, Stored, Stream};
use crate::session::{Error, Result};

const LEVEL: i32 = 3;
/// A stream that grows stores its last chunk again, so the largest bounds what a message costs.
const SMALLEST_CHUNK: usize = 4 << 10;
const USUAL_CHUNK: usize = 16 << 10;
const LARGEST_CHUNK: usize = 48 << 10;
/// So long a run of text without a quotation mark, such as an image, starts and ends a chunk.
const LONG_RUN: usize = 4 << 10;
const BLOCK_BYTES: usize = 2 << 20;
const PAGE_CHUNKS: usize = 64;
/// How much is read at a time, and how much of one line is held before it is cut.
const READ_BYTES: u64 = 1 << 20;
const LONGEST_LINE: usize = 32 << 20;

/// One thread's part in a batch.
pub struct Packer<'a> {
    batch: &'a Batch<'a>,
    block: BlockDraft,
    /// Apart from the rest, as they are read to learn what a copy needs.
    pages: BlockDraft,
    compressor: zstd::bulk::Compressor<'static>,
    buffer: Vec<u8>,
}

#[derive(Default)]
struct StreamDraft {
    stream: Stream,
    uncut: Vec<u8>,
}

impl<'a> Packer<'a> {
    pub fn new(batch: &'a Batch<'a>) -> Result<Self> {
        let compressor = zstd::bulk::Compressor::new(LEVEL);
        let compressor = compressor.map_err(|cause| Error::failed(cause.to_string()))?;
        let (block, pages) = Default::default();
        Ok(Self { batch, block, pages, compressor, buffer: Vec::new() })
    }

    /// Stores `start` followed by all that `rest` gives. The outer error is the vault's.
    pub fn store(
        &mut self,
        id: &str,
        start: Option<(&Chunks<'_>, &Stored)>,
        mut rest: impl Read,
    ) -> Result<io::Result<Stored>> {
        let (mut bytes, [mut frame, mut text]) = match start {
            Some((chunks, Stored { bytes, frame, text })) => {
                (*bytes, [StreamDraft::after(chunks, frame)?, StreamDraft::after(chunks, text)?])
            }
            None => Default::default(),
        };
        let (splitter, mut buffer) = (Splitter::new(id), std::mem::take(&mut self.buffer));
        loop {
            let held = buffer.len();
            let read = match rest.by_ref().take(READ_BYTES).read_to_end(&mut buffer) {
                Ok(read) => read as u64,
                Err(cause) => return Ok(Err(cause)),
            };
            bytes += read;
            let end = match memchr::memrchr(b'\n', &buffer[held..]) {
                _ if read < READ_BYTES || buffer.len() > LONGEST_LINE => buffer.len(),
                found => found.map_or(0, |at| held + at + 1),
            };
            let mut strings = Vec::new();
            splitter.split(&buffer[..end], &mut frame.uncut, |string| strings.push(string));
            for string in strings {
                text.add_text(self, string)?;
            }
            frame.cut(self, LARGEST_CHUNK)?;
            text.cut(self, LARGEST_CHUNK)?;
            buffer.drain(..end);
            if read < READ_BYTES {
                break;
            }
        }
        self.buffer = buffer;
        Ok(Ok(Stored { bytes, frame: frame.finish(self)?, text: text.finish(self)? }))
    }

    pub fn put(&mut self, chunk: &[u8]) -> Result<Hash> {
        let hash = Hash::of(chunk);
        if self.batch.claim(hash)? {
            self.add(hash, chunk)?;
        }
        Ok(hash)
    }

    /// Stores it even if the vault has it.
    pub fn add(&mut self, hash: Hash, chunk: &[u8]) -> Result<()> {
        self.block.add(hash, chunk);
        if self.block.bytes() >= BLOCK_BYTES {
            self.batch.add_block(self.block.take(&mut self.compressor))
        } else {
            Ok(())
        }
    }

    /// It must follow the last chunk, even after an error, as other threads rely on its chunks.
    pub fn end_block(&mut self) -> Result<()> {
        self.batch.add_block(self.block.take(&mut self.compressor))?;
        self.batch.add_block(self.pages.take(&mut self.compressor))
    }

    fn put_page(&mut self, page: &[u8]) -> Result<Hash> {
        let hash = Hash::of(page);
        if self.batch.claim(hash)? {
            self.pages.add(hash, page);
        }
        Ok(hash)
    }
}

impl StreamDraft {
    /// Goes on as if the stream had never been ended.
    fn after(chunks: &Chunks<'_>, stream: &Stream) -> Result<Self> {
        let mut stream = stream.clone();
        let last = if stream.open { stream.chunks.pop() } else { None };
        let uncut = last.map(|last| chunks.get(last)).transpose()?.unwrap_or_default();
        Ok(Self { stream, uncut: uncut.to_vec() })
    }

    fn add_text(&mut self, packer: &mut Packer<'_>, string: &[u8]) -> Result<()> {
        let (mut added, mut start) = (0, 0);
        if string.len() >= LONG_RUN {
            for end in memchr::memchr_iter(b'"', string).chain([string.len()]) {
                if end - start >= LONG_RUN {
                    for piece in [&string[added..start], &string[start..end]] {
                        self.uncut.extend_from_slice(piece);
                        self.cut(packer, 1)?;
                    }
                    added = end;
                }
                start = end + 1;
            }
        }
        self.uncut.extend_from_slice(&string[added..]);
        Ok(())
    }

    /// Cuts chunks off for as long as `least` bytes are left.
    fn cut(&mut self, packer: &mut Packer<'_>, least: usize) -> Result<()> {
        let cutter = FastCDC::new(&self.uncut, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK);
        let mut start = 0;
        while self.uncut.len() - start >= least {
            let (_, end) = cutter.cut(start, self.uncut.len() - start);
            // A page is made only once a chunk follows it, so the last chunk is never in one.
            if self.stream.chunks.len() >= PAGE_CHUNKS {
                let page: Vec<u8> = self.stream.chunks.drain(..).flat_map(|hash| hash.0).collect();
                self.stream.pages.push(packer.put_page(&page)?);
            }
            self.stream.chunks.push(packer.put(&self.uncut[start..end])?);
            start = end;
        }
        self.uncut.drain(..start);
        Ok(())
    }

    fn finish(mut self, packer: &mut Packer<'_>) -> Result<Stream> {
        self.stream.open = !self.uncut.is_empty();
        self.cut(packer, 1).map(|()| self.stream)
    }
}
