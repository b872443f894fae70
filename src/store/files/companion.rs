//! A small text file beside a session's log, in which its agent keeps the title.

use std::path::{Path, PathBuf};

use super::{rewrite, unreadable};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::reach;

pub struct Companion {
    pub name: &'static str,
    /// The lines that give a session this title, or none.
    pub title_lines: fn(Option<&str>) -> String,
    /// The file's text with these lines in place of those that set its title, and the old lines.
    pub replace_title: fn(&str, &str) -> (String, String),
    /// Whether the agent could read this text as such a file.
    pub is_valid: fn(&str) -> bool,
}

impl Companion {
    pub fn beside(&self, log: &Path) -> PathBuf {
        log.with_file_name(self.name)
    }

    /// The lines that set the title now. An undo puts them back as they are, since they also say
    /// who chose it. It refuses a file that could not be changed.
    pub fn lines_in(&self, file: &Path) -> Result<String> {
        if !reach::may_exist(file) {
            return Err(Error::refused(format!("it has no {}, which holds the title", self.name))
                .hint("resume it once, so that its agent writes one"));
        }
        disk::require_writable(file).and(disk::require_writable(disk::folder_of(file)))?;
        let bytes = disk::read(file).map_err(|cause| unreadable(file, &cause))?;
        let (titled, lines) =
            (self.replace_title)(text_of(file, &bytes)?, &(self.title_lines)(Some("A")));
        let lines = (self.is_valid)(&titled).then_some(lines);
        lines.ok_or_else(|| cannot_edit(file).hint("rename it in its agent"))
    }

    pub fn set_lines(&self, file: &Path, lines: &str) -> Result<()> {
        rewrite(file, |bytes| Ok((self.replace_title)(text_of(file, bytes)?, lines).0.into()))
    }
}

pub fn cannot_edit(file: &Path) -> Error {
    Error::refused(format!("{} is written in a way that librarian cannot edit", file.display()))
}

fn text_of<'a>(file: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| {
        Error::refused(format!("{} is not UTF-8 text", file.display())).hint("mend it first")
    })
}
