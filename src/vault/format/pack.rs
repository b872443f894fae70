//! A pack is a run of blocks. A block is a header that names its chunks, and then those chunks as
//! one Zstandard frame. The header is a skippable frame, so `zstd -d` reads a whole pack.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::Hash;

const MAGIC: [u8; 4] = 0x184D_2A5C_u32.to_le_bytes();
/// The magic number, and the length of the rest of the header.
const LEAD_BYTES: usize = 8;
const ENTRY_BYTES: usize = Hash::BYTES + 4;
/// No sound block is larger, so a damaged or hostile one cannot ask for more memory.
const LARGEST_BYTES: usize = 256 << 20;

/// Chunks that are compressed together.
#[derive(Default)]
pub struct BlockDraft {
    chunks: Vec<(Hash, u32)>,
    content: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// Where the block starts in its pack, where its frame does, and where it ends.
    pub start: u64,
    pub frame: u64,
    pub end: u64,
    /// With their lengths.
    pub chunks: Vec<(Hash, u32)>,
}

impl BlockDraft {
    pub fn add(&mut self, hash: Hash, chunk: &[u8]) {
        self.chunks.push((hash, u32::try_from(chunk.len()).unwrap_or(u32::MAX)));
        self.content.extend_from_slice(chunk);
    }

    pub fn bytes(&self) -> usize {
        self.content.len()
    }

    /// The block, or nothing if it has no chunks. The draft is empty afterwards.
    pub fn take(&mut self, compressor: &mut zstd::bulk::Compressor<'_>) -> io::Result<Vec<u8>> {
        if self.chunks.is_empty() {
            return Ok(Vec::new());
        }
        if self.content.len() > LARGEST_BYTES {
            return Err(io::Error::other("it has too many files for one copy"));
        }
        let frame = compressor.compress(&self.content)?;
        let number = |it: usize| u32::try_from(it).unwrap_or(u32::MAX).to_le_bytes();
        let lead = [MAGIC, number(4 + self.chunks.len() * ENTRY_BYTES), number(frame.len())];
        let mut block = lead.concat();
        for (hash, length) in self.chunks.drain(..) {
            block.extend(hash.0.into_iter().chain(length.to_le_bytes()));
        }
        self.content.clear();
        block.extend(frame);
        Ok(block)
    }
}

impl Header {
    /// `None` unless a whole block starts there. The pack has `bytes` bytes.
    pub fn at(pack: &File, start: u64, bytes: u64) -> io::Result<Option<Self>> {
        let number = |four: &[u8]| four.try_into().map_or(0, u32::from_le_bytes);
        let rest = start + LEAD_BYTES as u64;
        if rest > bytes {
            return Ok(None);
        }
        let lead = read(pack, start, rest)?;
        let length = number(&lead[4..]) as usize;
        let frame = rest + length as u64;
        if lead[..4] != MAGIC || length % ENTRY_BYTES != 4 || frame > bytes {
            return Ok(None);
        }
        let header = read(pack, rest, frame)?;
        let entry = |entry: &[u8]| {
            let (hash, length) = entry.split_first_chunk()?;
            Some((Hash(*hash), number(length)))
        };
        let chunks = header[4..].chunks(ENTRY_BYTES).filter_map(entry).collect();
        let end = frame + u64::from(number(&header[..4]));
        Ok((end <= bytes).then_some(Self { start, frame, end, chunks }))
    }

    /// The block as it is stored.
    pub fn raw(&self, pack: &File) -> io::Result<Vec<u8>> {
        read(pack, self.start, self.end)
    }

    /// Those of its chunks that match their hashes.
    pub fn sound_chunks(&self, pack: &File) -> io::Result<Vec<(Hash, Vec<u8>)>> {
        let size: usize = self.chunks.iter().map(|&(_, length)| length as usize).sum();
        let frame = read(pack, self.frame, self.end)?;
        let content = zstd::bulk::decompress(&frame, size.min(LARGEST_BYTES)).unwrap_or_default();
        let mut rest = &content[..];
        let sound = |&(hash, length): &(Hash, u32)| {
            let chunk = rest.split_off(..length as usize)?;
            (Hash::of(chunk) == hash).then(|| (hash, chunk.to_vec()))
        };
        Ok(self.chunks.iter().filter_map(sound).collect())
    }
}

/// Every whole block. After damage it goes on at the next thing that looks like one.
pub fn headers(pack: &File) -> io::Result<Vec<Header>> {
    let (bytes, mut headers, mut start) = (pack.metadata()?.len(), Vec::<Header>::new(), 0);
    while let Some(header) = Header::at(pack, start, bytes)? {
        start = header.end;
        headers.push(header);
    }
    if start < bytes {
        // The last header may itself have been wrong about where it ends.
        let from = headers.last().map_or(0, |last| last.start + 1);
        for found in memchr::memmem::find_iter(&read(pack, from, bytes)?, &MAGIC) {
            headers.extend(Header::at(pack, from + found as u64, bytes)?);
        }
    }
    Ok(headers)
}

fn read(pack: &File, from: u64, to: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(to - from).map_err(io::Error::other)?];
    pack.read_exact_at(&mut bytes, from).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn one_flipped_bit_costs_at_most_its_block_and_never_gives_wrong_bytes() {
        let chunks = ["first chunk", "second chunk", "third chunk"].map(str::as_bytes);
        let mut compressor = zstd::bulk::Compressor::new(3).unwrap();
        let mut block = |chunk: &[u8]| {
            let mut draft = BlockDraft::default();
            draft.add(Hash::of(chunk), chunk);
            draft.take(&mut compressor).unwrap()
        };
        let pack: Vec<u8> = chunks.iter().flat_map(|chunk| block(chunk)).collect();
        assert_eq!(zstd::decode_all(&pack[..]).unwrap(), chunks.concat());
        for bit in 0..pack.len() * 8 {
            let (mut damaged, mut file) = (pack.clone(), tempfile::tempfile().unwrap());
            damaged[bit / 8] ^= 1 << (bit % 8);
            file.write_all(&damaged).unwrap();
            let blocks = headers(&file).unwrap();
            let read: Vec<_> =
                blocks.iter().flat_map(|it| it.sound_chunks(&file).unwrap()).collect();
            assert!(read.len() >= 2, "bit {bit}");
            assert!(read.iter().all(|(_, chunk)| chunks.contains(&&chunk[..])), "bit {bit}");
        }
    }
}
