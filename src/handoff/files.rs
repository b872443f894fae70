//! Safe names, and files that appear whole, checked, and in no other file's place.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::export::Export;
use super::formats::Format;
use crate::disk;
use crate::session::{Error, Result, Session, secrets};

/// How the names of a handoff's files end.
pub const TRANSCRIPT: &str = "transcript.md";
pub const ROUTER: &str = "router.md";
const LONGEST_NAME_PART: usize = 60;

pub struct Folder {
    pub path: PathBuf,
    /// Whether each file is synced, which takes far longer than writing it.
    durable: bool,
}

/// A file that has no name yet, and vanishes if it is dropped.
pub struct Draft<'a> {
    folder: &'a Folder,
    file: disk::Draft,
}

impl Folder {
    pub fn durable(path: &Path) -> Result<Self> {
        Ok(Self { durable: true, ..Self::quick(path)? })
    }

    pub fn quick(path: &Path) -> Result<Self> {
        disk::make_folder(path).map_err(elsewhere)?;
        if !disk::is_writable(path) {
            return Err(Error::file("write in", path, &io::ErrorKind::PermissionDenied.into()));
        }
        Ok(Self { path: path.into(), durable: false })
    }

    pub fn save(&self, export: &Export<'_>, format: Format) -> Result<PathBuf> {
        let mut draft = self.draft()?;
        draft.write(&export.render(format))?;
        draft.check(format, export.messages.len())?;
        draft.name(&stem(export.session), format.extension())
    }

    pub fn draft(&self) -> Result<Draft<'_>> {
        let file = disk::Draft::in_folder(&self.path).map_err(|cause| self.failed(&cause))?;
        Ok(Draft { folder: self, file: file.synced(self.durable) })
    }

    fn failed(&self, cause: &io::Error) -> Error {
        elsewhere(Error::file("write in", &self.path, cause))
    }
}

impl Draft<'_> {
    pub fn write(&mut self, text: &str) -> Result<()> {
        let written = self.file.file().write_all(text.as_bytes());
        written.map_err(|cause| self.folder.failed(&cause))
    }

    /// Reads the file back, and counts its messages.
    pub fn check(&self, format: Format, expected: usize) -> Result<()> {
        let count = || {
            let mut reader = BufReader::with_capacity(1 << 16, File::open(self.file.path())?);
            let (mut line, mut found) = (String::new(), 0);
            while reader.read_line(&mut line)? > 0 {
                found += usize::from(format.starts_message(&line));
                line.clear();
            }
            Ok(found)
        };
        match count().map_err(|cause| self.folder.failed(&cause))? {
            found if found == expected => Ok(()),
            found => Err(elsewhere(Error::failed(format!(
                "a file written in {} read back with {found} of its {expected} messages, and was removed",
                self.folder.path.display()
            )))),
        }
    }

    /// Gives it the first free name among `stem.extension`, `stem-2.extension` and so on.
    pub fn name(self, stem: &str, extension: &str) -> Result<PathBuf> {
        let Self { folder, file } = self;
        let numbered = (2..=u32::MAX).map(|number| format!("{stem}-{number}.{extension}"));
        let names = [format!("{stem}.{extension}")].into_iter().chain(numbered);
        file.create(names.map(|name| folder.path.join(name))).map_err(|cause| folder.failed(&cause))
    }
}

fn elsewhere(error: Error) -> Error {
    if error.hint.is_some() { error } else { error.hint("name another folder") }
}

/// The session's id and title, in letters, digits and hyphens.
pub fn stem(session: &Session) -> String {
    let (title, _) = secrets::mask(session.title.as_deref().unwrap_or("untitled"));
    format!("{}-{}", id_part(session), name_part(&title.to_lowercase()))
        .trim_end_matches('-')
        .into()
}

pub fn id_part(session: &Session) -> String {
    Some(name_part(session.key.id.as_str())).filter(|id| !id.is_empty()).unwrap_or("session".into())
}

fn name_part(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let part = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    part[..part.floor_char_boundary(LONGEST_NAME_PART)].trim_matches('-').to_owned()
}
