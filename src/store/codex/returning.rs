//! Fits a copy from the vault to the home that it is restored into. Where its ids are in use it
//! gets new ones, and a fork whose original is not there takes that history into its own file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::open_home::OpenHome;
use super::removal::Manifest;
use super::rollout::Name;
use super::state::THREADS;
use super::{creation, derived, lines};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::files::{self, Bundle};
use crate::store::operation::notes;
use crate::store::renaming::Renaming;
use crate::store::rows::{Table, Value};

/// What a copy has beyond a delete's manifest. Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    /// Its lines of the index.
    pub lines: Vec<String>,
    pub inherited: Vec<Inherited>,
    /// If its home had none, a thread without a row was listed there all the same.
    pub had_database: bool,
}

/// The start of another thread's rollout. It lies in the record's folder, named by its hash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Inherited {
    rollout: String,
    bytes: u64,
    hash: String,
}

/// The body of the records that restore a copy: rows of the state, and derived ones.
pub type Body = (Vec<Table>, Vec<derived::Rows>);

/// A rollout's file, in the store or in a record's folder, and whether it is compressed.
pub type Source = (PathBuf, bool);

fn open((path, is_compressed): &Source) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    Ok(if *is_compressed { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

fn read(source: &Source) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open(source).and_then(|mut file| file.read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| files::unreadable(&source.0, &cause))
}

/// Each of a record's files under its name.
pub fn sources(bundle: &Bundle, folder: &Path) -> Vec<(Name, Source)> {
    let named = |(path, copy): (PathBuf, PathBuf)| {
        Some((Name::parse(path.to_str()?)?, (copy, lines::is_compressed(&path))))
    };
    bundle.copies(folder).into_iter().filter_map(named).collect()
}

impl Inherited {
    pub fn save(name: &Name, bytes: &[u8], folder: &Path) -> Result<Self> {
        let hash = blake3::hash(bytes).to_hex().to_string();
        disk::replace(&folder.join(&hash), bytes)?;
        Ok(Self { rollout: name.rollout().into(), bytes: bytes.len() as u64, hash })
    }

    fn begins(&self, source: &Source) -> bool {
        let mut hasher = blake3::Hasher::new();
        let read = open(source).and_then(|file| io::copy(&mut file.take(self.bytes), &mut hasher));
        read.is_ok() && hasher.finalize().to_hex().as_str() == self.hash
    }
}

/// How a copy comes back.
pub struct Fitting {
    /// As it will be in the store, but for the bundle.
    pub manifest: Manifest,
    kept: Kept,
    /// Empty unless its ids are in use.
    renaming: Renaming,
    stands_alone: bool,
}

impl Fitting {
    /// `returning` has the rollouts that the same commit brings back, by id.
    pub fn new(
        open_home: &OpenHome<'_>,
        (manifest, kept): (&Manifest, &Kept),
        returning: &HashMap<String, Source>,
    ) -> Result<Self> {
        let (mut manifest, mut stands_alone) = (manifest.clone(), false);
        for base in &kept.inherited {
            let names = open_home.names_of(&base.rollout)?.into_iter();
            let name = names.filter(|it| it.rollout() == base.rollout).min_by_key(|it| it.rank());
            let present = name.map(|name| {
                (open_home.store.home.join(name.path()), lines::is_compressed(name.path()))
            });
            let source = present.as_ref().or(returning.get(&base.rollout));
            stands_alone |= !source.is_some_and(|source| base.begins(source));
        }
        let bases = kept.inherited.iter().filter(|_| !stands_alone);
        manifest.bases = bases.map(|base| base.rollout.clone()).collect();
        let mut renaming = Renaming(HashMap::new());
        if !manifest.found(open_home)?.is_empty() {
            let seed = manifest.bundle.main_copy(Path::new(""));
            let ids = manifest.names.iter().flat_map(|name| [name.thread(), name.rollout()]);
            renaming.0.extend(ids.map(|id| (id.into(), id_beside(id, &seed))));
        }
        let mut fitting = Self { manifest, kept: kept.clone(), renaming, stands_alone };
        let names = fitting.manifest.names.iter().map(|name| fitting.place(name)).collect();
        fitting.manifest.names = names;
        for id in fitting.manifest.threads.iter_mut().chain(&mut fitting.manifest.with_rows) {
            *id = fitting.renaming.id(id.as_str()).into();
        }
        Ok(fitting)
    }

    pub fn is_as_it_was(&self) -> bool {
        self.renaming.0.is_empty() && !self.stands_alone
    }

    pub fn notes(&self) -> Vec<String> {
        let thread = self.manifest.threads.first().filter(|_| !self.renaming.0.is_empty());
        let alone = "its original is not there as it was, so it takes the first messages with it";
        thread
            .map(notes::beside)
            .into_iter()
            .chain(self.stands_alone.then(|| alone.into()))
            .collect()
    }

    /// A file that is rewritten is no longer compressed.
    fn place(&self, name: &Name) -> Name {
        if self.is_as_it_was() {
            return name.clone();
        }
        let old = name.plain_path(Path::new("")).to_string_lossy().into_owned();
        let new = self.renaming.0.iter().fold(old, |path, (old, new)| path.replace(old, new));
        Name::parse(&new).unwrap_or_else(|| name.clone())
    }

    /// Rewrites the copies in `folder` and the rows as need be. It returns the lines of the index.
    pub fn finish(
        mut self,
        open_home: &OpenHome<'_>,
        (tables, derived): &mut Body,
        folder: &Path,
    ) -> Result<(Manifest, Vec<String>)> {
        if !self.is_as_it_was() {
            self.rewrite_files(folder)?;
            // Its offsets would be wrong, and Codex makes it again from a file that has it all.
            derived.retain(|it| !(self.stands_alone && it.database.starts_with(derived::HISTORY)));
        }
        if !self.renaming.0.is_empty() {
            let all = tables.iter_mut().chain(derived.iter_mut().flat_map(|it| &mut it.tables));
            all.for_each(|table| self.renaming.in_table(table));
        }
        let (store, manifest) = (open_home.store, &mut self.manifest);
        if !self.kept.had_database && open_home.state()?.is_some() {
            // Codex looks for files without a row only when it makes its database.
            for (name, source) in sources(&manifest.bundle, folder).into_iter().take(1) {
                let row = creation::row_of(store, &name, open(&source), manifest.last_active);
                manifest.with_rows.extend(row.as_ref().map(|_| name.thread().into()));
                tables.extend(row);
            }
        }
        for threads in tables.iter_mut().filter(|table| table.name == THREADS) {
            for at in 0..threads.rows.len() {
                let cell = |column| threads.cell(&threads.rows[at], column).as_str();
                // A thread's current file comes first.
                let name = manifest.names.iter().find(|name| Some(name.thread()) == cell("id"));
                let is_right = |name: &&Name| {
                    let path = Path::new(cell("rollout_path").unwrap_or_default());
                    store.contains(path)
                        && [name.path(), &name.plain_path(Path::new(""))]
                            .iter()
                            .any(|it| path.ends_with(it))
                };
                if let Some(name) = name.filter(|name| !is_right(name)) {
                    let path = name.plain_path(&store.home);
                    threads.set(at, "rollout_path", Value::text(&path.to_string_lossy()));
                }
            }
        }
        let renamed =
            |line: &String| String::from_utf8(self.renaming.in_json(line.as_bytes())).ok();
        Ok((self.manifest, self.kept.lines.iter().filter_map(renamed).collect()))
    }

    fn rewrite_files(&mut self, folder: &Path) -> Result<()> {
        let own = sources(&self.manifest.bundle, folder);
        let mut history = History::default();
        for (name, source) in own.iter().rev() {
            history.own.insert(name.rollout().into(), read(source)?);
        }
        for base in self.kept.inherited.iter().filter(|_| self.stands_alone) {
            history
                .inherited
                .insert(base.rollout.clone(), read(&(folder.join(&base.hash), false))?);
        }
        let mut places = HashMap::new();
        for (name, source) in &own {
            let bytes = read(source)?;
            let bytes = if self.stands_alone { history.standing_alone(&bytes, 0)? } else { bytes };
            let bytes = self.renaming.in_json(&bytes);
            self.manifest.bundle.amend(name.path(), folder, |copy| disk::replace(copy, &bytes))?;
            places.insert(name.path(), self.place(name));
        }
        self.manifest.bundle.relocate(|path| places.get(path).map_or(path, Name::path).into());
        Ok(())
    }
}

/// As long as the old id, so that offsets hold, and with its time, so that ids keep their order.
fn id_beside(id: &str, seed: &Path) -> String {
    const RANDOM: usize = 12;
    let hash = blake3::hash(&[id.as_bytes(), seed.as_os_str().as_encoded_bytes()].concat());
    let start = id.get(..id.len().saturating_sub(RANDOM)).unwrap_or_default();
    format!("{start}{:.RANDOM$}", hash.to_hex().as_str())
}

/// The bytes of rollouts, by id.
#[derive(Default)]
struct History {
    own: HashMap<String, Vec<u8>>,
    inherited: HashMap<String, Vec<u8>>,
}

impl History {
    /// The rollout, with what it inherits from another thread between its first line and the rest.
    /// One that is based on the thread's own files stays so, at the offset that they now have.
    fn standing_alone(&self, rollout: &[u8], depth: usize) -> Result<Vec<u8>> {
        let broken = || {
            Error::refused("its copy lacks the messages that it was forked from")
                .hint("restore the session that it was forked from, or use `librarian handoff`")
        };
        let (first, rest) = split_first_line(rollout);
        let mut meta: Json = serde_json::from_slice(first).unwrap_or_default();
        let base = &meta["payload"]["history_base"];
        let Some((id, end)) = base["thread_id"].as_str().zip(base["end_byte_offset"].as_u64())
        else {
            return Ok(rollout.into());
        };
        let file = self.own.get(id).or(self.inherited.get(id));
        let file = file.filter(|_| depth <= self.own.len() + self.inherited.len());
        let start = file.and_then(|file| file.get(..end as usize)).ok_or_else(broken)?;
        let start = self.standing_alone(start, depth + 1)?;
        if self.own.contains_key(id) {
            meta["payload"]["history_base"]["end_byte_offset"] = start.len().into();
            return Ok([meta.to_string().as_bytes(), b"\n", rest].concat());
        }
        if let Some(fields) = meta["payload"].as_object_mut() {
            fields.retain(|name, _| {
                name != "history_base" && name != "forked_from_ordinal_exclusive"
            });
        }
        // Ordinals may have no gap, so an event that says nothing takes the first line's old place.
        // Codex would take a second header for the start of the history.
        let mut filler = meta.clone();
        filler["type"] = "event_msg".into();
        filler["payload"] = json!({"type": "token_count", "info": null, "rate_limits": null});
        let filler = format!("{filler}\n");
        meta["ordinal"] = 0.into();
        let head = format!("{meta}\n");
        Ok([head.as_bytes(), split_first_line(&start).1, filler.as_bytes(), rest].concat())
    }
}

fn split_first_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1))
}
