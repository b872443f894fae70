//! Reads a file of any size in windows that no secret straddles.

use std::io::{self, Read};
use std::path::Path;

use memchr::{memmem, memrchr};

use crate::session::Result;
use crate::session::secrets::{LONGEST, Redactor};
use crate::store::{files, reach, rewriting};

const USUAL_BYTES: usize = 1 << 20;
/// A longer line is cut, and so is no longer seen to be JSON.
const MOST_BYTES: usize = 32 << 20;

/// Gives each window with its offset. A window is whole lines, or a whole JSON document.
pub fn each(
    path: &Path,
    buffer: &mut Vec<u8>,
    mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let unreadable = |cause: io::Error| files::unreadable(path, &cause);
    let mut source = rewriting::open(path).map_err(unreadable)?;
    let is_document = path.extension().is_some_and(|it| it == "json");
    let step = if is_document { MOST_BYTES } else { USUAL_BYTES };
    let mut offset = 0;
    buffer.clear();
    buffer.reserve(USUAL_BYTES);
    loop {
        let read = (&mut source).take(step as u64).read_to_end(buffer).map_err(unreadable)?;
        if read < step {
            return visit(offset, buffer);
        }
        if let Some(end) = end_of_window(buffer) {
            visit(offset, &buffer[..end])?;
            buffer.drain(..end);
            offset += end as u64;
        }
    }
}

/// `None` if more should be read first.
fn end_of_window(buffer: &[u8]) -> Option<usize> {
    let after_line = |end: usize| memrchr(b'\n', &buffer[..end]).map(|at| at + 1);
    let before_key = |end: usize| {
        let from = end.saturating_sub(LONGEST);
        memmem::rfind(&buffer[from..end], b"-----BEGIN ").map(|at| from + at)
    };
    if let Some(end) = after_line(buffer.len()) {
        // A private key in a plain file has many lines.
        return Some(before_key(end).and_then(after_line).unwrap_or(end));
    }
    (buffer.len() >= MOST_BYTES).then(|| {
        let from = buffer.len() - LONGEST;
        let between =
            [&br"\n"[..], b" ", b","].into_iter().find_map(|it| memmem::rfind(&buffer[from..], it));
        let end = between.map_or(buffer.len(), |at| from + at);
        before_key(end).unwrap_or(end)
    })
}

/// One that is not there holds none.
pub fn file_holds(path: &Path, redactor: &Redactor) -> Result<bool> {
    let mut holds = false;
    if reach::may_exist(path) {
        each(path, &mut Vec::new(), |_, window| {
            holds = holds || redactor.is_in(window);
            Ok(())
        })?;
    }
    Ok(holds)
}

/// The same, of bytes that may be compressed.
pub fn bytes_hold(bytes: &[u8], redactor: &Redactor) -> bool {
    redactor.is_in(zstd::decode_all(bytes).as_deref().unwrap_or(bytes))
}
