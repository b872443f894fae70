//! Changes the folder that a log's records name, and no other byte.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::session::{Relocation, Result};
use crate::store::files;
use crate::store::rewriting::{self, Rewrite};

/// `members` lead from the top of a record to a folder, as `["data", "cwd"]` does.
pub fn patch_folders(
    rewrite: &mut Rewrite,
    file: &Path,
    members: &[&[&str]],
    relocation: Relocation<'_>,
) -> Result<()> {
    let mut patch = || {
        let (lines, mut offset) = (BufReader::new(rewriting::open(file)?).split(b'\n'), 0);
        for line in lines {
            let line = line?;
            let record = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
            for old in members.iter().filter_map(|members| member(record, members)) {
                let folder = serde_json::from_slice::<String>(old).ok();
                let Some(new) = folder.and_then(|it| relocation.place(it)) else { continue };
                let at = offset + old.as_ptr().addr() - line.as_ptr().addr();
                let new = Value::from(new.to_string_lossy()).to_string();
                rewrite.patch(file, at as u64, old, new.as_bytes());
            }
            offset += line.len() + 1;
        }
        Ok(())
    };
    patch().map_err(|cause| files::unreadable(file, &cause))
}

/// The JSON of a member, as a slice of `record`.
fn member<'a>(record: &'a [u8], names: &[&str]) -> Option<&'a [u8]> {
    names.iter().try_fold(record, |outer, name| {
        let members: HashMap<String, &RawValue> = serde_json::from_slice(outer).ok()?;
        Some(members.get(*name)?.get().as_bytes())
    })
}
