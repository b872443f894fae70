//! Captures a session's files and any rows, and makes a delete's record of its copy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::record::{Head, VERSION};
use super::shared_database::SessionRows;
use super::{Bundle, Layout, unreadable};
use crate::session::{Error, Result, Session};
use crate::store::capture::{Capture, CapturedFile, Content, Role};
use crate::store::{Record, Refusal, Saved, Unpacked, reach, rows};

pub struct Capturer<'a, L> {
    root: &'a Path,
    layout: L,
    /// Whether each folder that may hold side files is there. Most are not.
    folders: HashMap<PathBuf, bool>,
    /// Opened at the first capture.
    rows: Option<SessionRows>,
}

impl<'a, L: Layout> Capturer<'a, L> {
    pub fn new(root: &'a Path, layout: L) -> Self {
        Self { root, layout, folders: HashMap::new(), rows: None }
    }

    pub fn capture(&mut self, session: &Session) -> Result<Capture> {
        let main = self.layout.main_file(session);
        let mut files = vec![CapturedFile::at(self.root, main.clone(), Role::Conversation)];
        for side in self.layout.side_files(session) {
            if !self.may_exist(&side) {
                continue;
            }
            let top = self.root.join(side);
            for found in walkdir::WalkDir::new(&top).follow_root_links(false).sort_by_file_name() {
                match found.map_err(Into::into).and_then(|found| self.file(found)) {
                    Ok(file) => files.extend(file.filter(|it| it.path != main)),
                    Err(cause) if reach::is_absent(&cause) => {}
                    Err(cause) => return Err(unreadable(&top, &cause)),
                }
            }
        }
        if let Some(database) = self.layout.shared_database().filter(|_| self.rows.is_none()) {
            self.rows = database.open_to_read(self.root)?;
        }
        let rows = self.rows.as_ref().map(|rows| rows.capture(&session.id)).transpose()?;
        Ok(Capture { files, databases: Vec::from_iter(rows.flatten()) })
    }

    fn may_exist(&mut self, side_file: &Path) -> bool {
        let folder = side_file.parent().unwrap_or(side_file);
        self.folders.get(folder).copied().unwrap_or_else(|| {
            let is_there = reach::may_exist(&self.root.join(folder));
            self.folders.insert(folder.into(), is_there);
            is_there
        })
    }

    /// `None` for a socket or the like, which holds nothing to keep.
    fn file(&self, found: walkdir::DirEntry) -> std::io::Result<Option<CapturedFile>> {
        let (kind, whole) = (found.file_type(), found.into_path());
        let path = whole.strip_prefix(self.root).unwrap_or(&whole).to_owned();
        let is_log = path.extension().is_some_and(|it| it == "jsonl");
        let role = match () {
            () if !kind.is_file() || self.layout.is_rewritten(&path) => Role::State,
            () if is_log && !self.layout.is_earlier_transcript(&path) => Role::Conversation,
            () => Role::Attachment,
        };
        let content = match () {
            () if kind.is_file() => Content::File(whole),
            () if kind.is_dir() => Content::Folder(whole),
            () if kind.is_symlink() => Content::Link(whole.read_link()?),
            () => return Ok(None),
        };
        Ok(Some(CapturedFile { path, role, content }))
    }
}

/// Copies the session in the unpacked store at `root` into `folder`, with these `others` of its files.
pub fn kept_bundle(
    root: &Path,
    layout: &dyn Layout,
    session: &Session,
    others: Vec<PathBuf>,
    folder: &Path,
) -> Result<Bundle> {
    let sides = [layout.side_files(session), others].concat();
    Bundle::keep(root, &layout.main_file(session), &sides, folder)
}

pub fn as_deleted(copy: &Unpacked, bundle: Bundle) -> Result<Record> {
    let head = match copy.is_foreign {
        true => Head::Kept(bundle),
        false => Head::Remove { id: copy.session.id.clone(), bundle, is_outdated: true },
    };
    Ok(Record { version: VERSION, head: rows::pack(&head)?, body: Vec::new() })
}

/// Puts the files that a delete saved into the empty `folder`, as they were in the store.
pub fn lay_out_deleted(saved: &Saved, folder: &Path) -> Result<Bundle> {
    if saved.record.version > VERSION {
        return Err(Error::refused("a newer librarian made this copy").hint("upgrade"));
    }
    let Head::Remove { bundle, .. } = rows::unpack(&saved.record.head)? else {
        return Err(Refusal::NotInTrash.into());
    };
    bundle.put(folder, &saved.folder)?;
    bundle.settle_return(folder, &saved.folder).map(|_| bundle)
}
