//! Sessions written out as files.

mod markdown;

use std::path::{Path, PathBuf};

use crate::disk;
use crate::session::{Result, Session, Transcript, words};

const LONGEST_NAME_PART: usize = 60;

/// Saves the transcript as Markdown in `folder`, under a name that no file there has.
pub fn back_up(session: &Session, transcript: &Transcript, folder: &Path) -> Result<PathBuf> {
    let part = |text: &str| {
        let parts =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty());
        let part = parts.collect::<Vec<_>>().join("-");
        part[..part.floor_char_boundary(LONGEST_NAME_PART)].trim_matches('-').to_owned()
    };
    let title = part(&words::fold(session.title.as_deref().unwrap_or("untitled")));
    let stem = format!("{}-{title}", part(session.key.id.as_str()));
    let mut path = folder.join(format!("{stem}.md"));
    for number in 2.. {
        if path.symlink_metadata().is_err() {
            break;
        }
        path = folder.join(format!("{stem}-{number}.md"));
    }
    disk::create(&path, markdown::render(session, transcript).as_bytes())?;
    Ok(path)
}
