//! Adds records to a file that its agent may be adding to as well.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::Value;

use crate::session::{Error, Result};

/// Appends in one write, each record on a line of its own. The file is never created, and keeps
/// its modification time.
pub fn append(path: &Path, records: &[Value]) -> Result<()> {
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    append_lines(path, text.as_bytes())
}

pub fn append_lines(path: &Path, lines: &[u8]) -> Result<()> {
    let write = || {
        let mut file = OpenOptions::new().read(true).append(true).open(path)?;
        let before = file.metadata()?;
        let mut last = [b'\n'];
        if let Some(at) = before.len().checked_sub(1) {
            file.read_exact_at(&mut last, at)?;
        }
        let text = [if last == [b'\n'] { &b""[..] } else { b"\n" }, lines].concat();
        let written = file.write(&text)?;
        // If the agent wrote meanwhile, both the end of the file and its time are the agent's.
        if file.metadata()?.len() == before.len() + written as u64 {
            if written < text.len() {
                file.set_len(before.len())?;
            }
            file.set_modified(before.modified()?)?;
        }
        if written < text.len() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        file.sync_all()
    };
    write().map_err(|cause| Error::file("write", path, &cause))
}
