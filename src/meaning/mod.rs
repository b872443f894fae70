//! Search by meaning: a small model, and the vectors that it has made of sessions' passages.
//! Nothing here runs until the user has asked for the model.

mod embedder;
mod fetch;
mod files;
mod model;
pub mod passages;
mod tokens;
mod vector;
mod vectors;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::embedder::Embedder;
pub use self::fetch::address;
use self::files::WEIGHTS;
pub use self::files::{FILES, LICENCE, MODEL_NAME};
use self::model::Model;
pub use self::vector::{Probe, Vector};
pub use self::vectors::{KeyHash, Record, Vectors, stamp_of};
use crate::disk;
use crate::session::{Error, Progress, Result};

/// Where the model's files are taken from.
pub enum Source {
    Address(String),
    Folder(PathBuf),
}

type Loaded = Mutex<Option<Arc<Model>>>;

pub struct Meaning {
    /// The model's.
    pub folder: PathBuf,
    pub vectors: Vectors,
    loaded: Arc<Loaded>,
}

impl Meaning {
    pub fn new(data: &Path, cache: &Path) -> Self {
        Self { folder: data.join("model"), vectors: Vectors::new(cache), loaded: Arc::default() }
    }

    pub fn is_on(&self) -> bool {
        self.folder.join(WEIGHTS.name()).exists()
    }

    pub fn require_on(&self) -> Result<()> {
        let off = || Error::refused("search by meaning is off").hint("run `librarian meaning on`");
        self.is_on().then_some(()).ok_or_else(off)
    }

    /// Fails unless the model's files are there and right.
    pub fn verify(&self) -> Result<()> {
        self.require_on()?;
        FILES.iter().try_for_each(|file| file.read_from(&self.folder).map(drop)).map_err(damaged)
    }

    /// Nothing is written until every file has proved right.
    pub fn install(&self, source: &Source, progress: &Progress) -> Result<()> {
        disk::require_writable(&self.folder)?;
        let get = |file: &files::ModelFile| match source {
            Source::Address(address) => fetch::download(address, file, progress),
            Source::Folder(folder) => file.read_from(folder).map_err(|error| {
                let [first, second] = FILES.map(|file| file.path);
                let revision = files::REVISION;
                error.hint(format!("copy {first} and {second} of {MODEL_NAME} at {revision} there"))
            }),
        };
        let contents = FILES.iter().map(get).collect::<Result<Vec<_>>>()?;
        let mut files = FILES.iter().zip(contents);
        files.try_for_each(|(file, bytes)| disk::replace(&self.folder.join(file.name()), &bytes))
    }

    pub fn uninstall(&self) -> Result<()> {
        disk::remove(&self.folder).and_then(|()| self.vectors.remove())
    }

    /// Starts to load the model on another thread. A fault is met again by whoever needs it.
    pub fn preload(&self) {
        let (loaded, folder) = (self.loaded.clone(), self.folder.clone());
        let _ = std::thread::Builder::new().spawn(move || load(&loaded, &folder).is_ok());
    }

    fn model(&self) -> Result<Arc<Model>> {
        self.require_on().and_then(|()| load(&self.loaded, &self.folder))
    }
}

fn load(loaded: &Loaded, folder: &Path) -> Result<Arc<Model>> {
    let mut loaded = loaded.lock();
    let model = loaded.take().map_or_else(|| Model::load(folder).map(Arc::new), Ok);
    Ok(loaded.insert(model.map_err(damaged)?).clone())
}

fn damaged(error: Error) -> Error {
    Error::failed(format!("the model is damaged: {}", error.message))
        .hint("`librarian meaning on` fetches it again, and `meaning off` removes it")
}
