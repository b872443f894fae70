//! Restores a session whose file is there again: an open window has gone on writing to it, or it
//! was cut short or begun anew.
//!
//! The saved log and the present one become one, which is what the agent would have written. If
//! that would not show every message of both, the copy comes back under an id of its own.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::splice::{self, Splice, read};
use super::{Bundle, Layout, is_json};
use crate::disk;
use crate::session::{Error, ErrorKind, Order, Result, SessionId, Transcript, format};
use crate::store::Settled;

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Join {
    /// The whole session, as it is after the join.
    pub bundle: Bundle,
    /// That of the first file decides the change.
    main: Splice,
    sides: Vec<Splice>,
    /// The side files that the store lacked.
    added: Vec<PathBuf>,
}

/// What a join would do with the saved files whose places are taken.
#[derive(Default)]
pub struct Joining {
    /// The first file comes first.
    files: Vec<Joined>,
    /// Side files that cannot be joined, each with the free path at which it comes back.
    beside: HashMap<PathBuf, PathBuf>,
    /// Side files that the agent has rewritten since, as it does in normal use.
    pub staying: Vec<PathBuf>,
}

/// A file that is both saved and in the store.
struct Joined {
    path: PathBuf,
    present: Vec<u8>,
    whole: Vec<u8>,
}

pub struct Joiner<'a> {
    pub layout: &'a dyn Layout,
    pub root: &'a Path,
    pub trash: &'a Path,
}

impl Joiner<'_> {
    /// Whether the copy and the present file began as one conversation, and each went on alone.
    pub fn have_parted(&self, bundle: &Bundle) -> Result<bool> {
        let file = self.root.join(bundle.main());
        if !file.is_file() {
            return Ok(false);
        }
        let saved = self.layout.transcript(&bundle.main_copy(self.trash))?;
        let present = self.layout.transcript(&file)?;
        let start = |it: &Transcript| it.messages.first().map(|it| (it.time, it.text.clone()));
        Ok(start(&saved) == start(&present) && !shows(&saved, &present) && !shows(&present, &saved))
    }

    /// `None` if it cannot be done.
    pub fn files(&self, bundle: &Bundle) -> Result<Option<Joining>> {
        let (mut files, mut differing) = (Vec::new(), Vec::new());
        for (at, (path, copy)) in bundle.copies(self.trash).into_iter().enumerate() {
            let file = self.root.join(&path);
            if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
                if at == 0 {
                    return Ok(None);
                }
                differing.extend(file.symlink_metadata().is_ok().then_some((path, copy)));
                continue;
            }
            let (saved, present) = (read(&copy)?, read(&file)?);
            if present.starts_with(&saved) {
                files.extend((at == 0).then(|| Joined { path, whole: present.clone(), present }));
            } else if saved.starts_with(&present) {
                files.push(Joined { path, present, whole: saved });
            } else if path.extension().is_some_and(|it| it == "jsonl") {
                let Some(joined) = self.logs(path, &copy, &saved, present)? else {
                    return Ok(None);
                };
                files.push(joined);
            } else if at == 0 {
                // The lines of two JSON documents do not make one.
                return Ok(None);
            } else {
                differing.push((path, copy));
            }
        }
        let mut joining = Joining { files, ..Joining::default() };
        for (path, copy) in differing {
            if self.layout.is_rewritten(&path) && !self.layout.is_authored(&path) {
                joining.staying.push(path);
            } else {
                let name = copy.file_name().unwrap_or_default().to_string_lossy();
                let place = path.with_added_extension(format!("restored-{name:.8}"));
                joining.beside.insert(path, place);
            }
        }
        Ok(Some(joining))
    }

    fn logs(
        &self,
        path: PathBuf,
        copy: &Path,
        saved: &[u8],
        now: Vec<u8>,
    ) -> Result<Option<Joined>> {
        // A last line that the agent is still writing is the splice's to carry over.
        let mut present = now.clone();
        let complete = splice::whole_lines(&now).len();
        if !is_record(&now[complete..]) {
            present.truncate(complete);
        }
        let (old, new) = (self.layout.transcript(copy)?, self.transcript(&present)?);
        let start = |transcript: &Transcript| transcript.messages.first()?.time;
        let is_saved_later = start(&old).zip(start(&new)).is_some_and(|(old, new)| new < old);
        let (first, second) = if is_saved_later { (&*present, saved) } else { (saved, &*present) };
        let mut later = splice::lines_beyond(second, first);
        if let Some(line) = later.first_mut() {
            *line = without_torn_start(line, first);
        }
        later.retain(|line| !line.is_empty());
        let mut whole = first.to_vec();
        splice::end_line(&mut whole);
        whole.extend(splice::join_lines(&self.layout.continuation(first, &later)));
        let joined = self.transcript(&whole)?;
        Ok((shows(&joined, &old) && shows(&joined, &new)).then_some(Joined {
            path,
            present,
            whole,
        }))
    }

    fn transcript(&self, log: &[u8]) -> Result<Transcript> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.trash)?;
            file.write_all(log).map(|()| file)
        };
        let file = write().map_err(|cause| Error::file("write", self.trash, &cause))?;
        self.layout.transcript(file.path())
    }

    /// `finish` may amend the joined copies.
    pub fn join(
        &self,
        mut bundle: Bundle,
        Joining { files, beside, .. }: Joining,
        finish: impl FnOnce(&mut Bundle) -> Result<()>,
    ) -> Result<Join> {
        bundle.relocate(|path| beside.get(path).map_or(path, PathBuf::as_path).into());
        for Joined { path, whole, .. } in &files {
            bundle.amend(path, self.trash, |copy| disk::replace(copy, whole))?;
        }
        finish(&mut bundle)?;
        let copies: HashMap<_, _> = bundle.copies(self.trash).into_iter().collect();
        let mut splices = files.iter().map(|Joined { path, present, .. }| {
            Splice::new(path, present, &read(&copies[path])?, bundle.modified(), self.trash)
        });
        let main =
            splices.next().unwrap_or_else(|| Err(Error::failed("it has no file to join")))?;
        let sides = splices.collect::<Result<_>>()?;
        let is_absent = |path: &PathBuf| self.root.join(path).symlink_metadata().is_err();
        Ok(Join { main, sides, added: copies.into_keys().filter(is_absent).collect(), bundle })
    }

    /// Has the copy come back under a new id, in its paths and in its records.
    pub fn set_apart(&self, bundle: &mut Bundle, old: &SessionId, new: &SessionId) -> Result<()> {
        for (path, _) in bundle.copies(self.trash).into_iter().filter(|(path, _)| is_json(path)) {
            bundle.amend(&path, self.trash, |copy| {
                let mut bytes = read(copy)?;
                for gap in ["", " "] {
                    let member = self.layout.session_member();
                    let [old, new] = [old, new].map(|id| format!(r#""{member}":{gap}"{id}""#));
                    bytes = replaced(&bytes, old.as_bytes(), new.as_bytes());
                }
                disk::replace(copy, &bytes)
            })?;
        }
        if let Some(path) = self.layout.companion().map(|it| it.beside(bundle.main())) {
            let [old, new] = [old, new].map(|id| id.as_str().as_bytes());
            bundle.amend(&path, self.trash, |it| {
                disk::replace(it, &replaced(&read(it)?, old, new))
            })?;
        }
        let place = |path: &Path| {
            let path = path.to_string_lossy().replace(old.as_str(), new.as_str());
            PathBuf::from(path.replace(&format!("-{old:.8}."), &format!("-{new:.8}.")))
        };
        // A first file that someone has renamed has no id in its name.
        let main = bundle.main().to_owned();
        bundle.relocate(|path| match place(path) {
            same if same == main => same.with_extension(format!("{new:.8}.jsonl")),
            other => other,
        });
        Ok(())
    }
}

impl Joining {
    /// What the dry run says of the side files that do not come back as they were.
    pub fn notes(&self) -> Vec<String> {
        let mut beside: Vec<_> = self.beside.values().filter_map(|path| path.file_name()).collect();
        beside.order();
        let note = |name: &std::ffi::OsStr| {
            format!("a side file that differs comes back as {}", name.display())
        };
        let staying = (!self.staying.is_empty()).then(|| {
            let files = format::count(self.staying.len(), "side file");
            format!("{files} that the agent has since rewritten will stay only in the trash")
        });
        beside.into_iter().map(note).chain(staying).collect()
    }
}

/// The id for [`Joiner::set_apart`]. It follows from the copy, so that the dry run can name it.
pub fn id_beside(bundle: &Bundle) -> SessionId {
    let mut bytes = [0; 16];
    let copy = bundle.main_copy(Path::new(""));
    blake3::Hasher::new()
        .update(copy.as_os_str().as_encoded_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string().into()
}

impl Join {
    /// The record that takes this one back. `bundle` is the session as it now is, and is saved.
    pub fn reversed(&self, bundle: Bundle, trash: &Path) -> Result<Self> {
        let sides = self.sides.iter().map(|side| side.reversed(trash)).collect::<Result<_>>()?;
        Ok(Self { bundle, main: self.main.reversed(trash)?, sides, added: self.added.clone() })
    }

    pub fn apply(&self, root: &Path, trash: &Path) -> Result<()> {
        self.main.apply(root, trash)
    }

    pub fn settle_join(&self, root: &Path, trash: &Path) -> Result<Settled> {
        let settled = self.settle_splices(root, trash)?;
        if settled == Settled::Applied {
            self.bundle.settle_return(root, trash)?;
        }
        Ok(settled)
    }

    /// A side file that has changed since it was saved stays.
    pub fn settle_split(&self, root: &Path, trash: &Path) -> Result<Settled> {
        let settled = self.settle_splices(root, trash)?;
        let copies = self.bundle.copies(trash).into_iter().filter(|_| settled == Settled::Applied);
        for (path, copy) in copies.filter(|(path, _)| self.added.contains(path)) {
            let file = root.join(path);
            if file.exists() && read(&file)? == read(&copy)? {
                disk::remove(&file)?;
            }
        }
        Ok(settled)
    }

    fn settle_splices(&self, root: &Path, trash: &Path) -> Result<Settled> {
        if self.main.settle(root, trash)? == Settled::NotApplied {
            return Ok(Settled::NotApplied);
        }
        for side in &self.sides {
            if side.settle(root, trash)? == Settled::NotApplied {
                let applied = side.apply(root, trash);
                side.settle(root, trash)?;
                match applied {
                    // The agent has rewritten or removed it since.
                    Err(error)
                        if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => {}
                    applied => applied?,
                }
            }
        }
        Ok(Settled::Applied)
    }
}

fn is_record(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

/// A log that was cut in the middle of a line of `saved` may have the next record right behind it.
fn without_torn_start<'a>(line: &'a [u8], saved: &[u8]) -> &'a [u8] {
    if is_record(line) {
        return line;
    }
    let shared = |other: &[u8]| other.iter().zip(line).take_while(|(a, b)| a == b).count();
    let torn = splice::lines(saved).map(shared).max().unwrap_or_default();
    let mut rests = (1..=torn).rev().map(|at| &line[at..]);
    rests.find(|rest| rest.is_empty() || (rest[0] == b'{' && is_record(rest))).unwrap_or(line)
}

/// Whether `whole` has the messages of `part`, in their order.
fn shows(whole: &Transcript, part: &Transcript) -> bool {
    let mut rest = whole.messages.iter();
    part.messages.iter().all(|a| rest.any(|b| (a.role, &a.text) == (b.role, &b.text)))
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(bytes, old) {
        result.extend([&bytes[done..at], new].concat());
        done = at + old.len();
    }
    result.extend(&bytes[done..]);
    result
}
