//! The demo's stores. Each agent that has one builds it from the text in `assets/demo`.

mod recording;
pub mod script;
pub mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::recording::{Recording, Usage};
use super::Store;
use crate::disk;
use crate::session::{Environment, Error, Result, Time};

pub struct Demo {
    /// Fills an empty home. The same time gives the same sessions.
    pub build: fn(&Path, Time) -> Result<()>,
    /// The store in that home, whatever the environment says of the agent's own.
    pub open: fn(&Environment, PathBuf) -> Arc<dyn Store>,
}

impl Demo {
    /// The store in `home`, made now if it is not there. Each is made apart, so a demo that an
    /// earlier release left gains the stores that it lacks.
    pub fn find(&self, environment: &Environment, home: PathBuf) -> Result<Arc<dyn Store>> {
        if !home.exists() {
            let _alone = disk::lock(&home.with_file_name("making.lock"))?;
            if !home.exists() {
                let unfinished = home.with_file_name("unfinished");
                disk::remove(&unfinished)?;
                disk::make_folder(&unfinished)?;
                (self.build)(&unfinished, environment.now())?;
                std::fs::rename(&unfinished, &home)
                    .map_err(|cause| Error::file("create", &home, &cause))?;
            }
        }
        Ok((self.open)(environment, home))
    }
}
