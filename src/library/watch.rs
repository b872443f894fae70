//! Tells a front end when a store, the plan or the journal has changed.

use std::path::{Path, PathBuf};

use notify::event::{EventKind, ModifyKind};
use notify::{RecursiveMode, Watcher as _};

use super::Library;
use crate::disk;
use crate::session::{Error, Result};
use crate::store::Watched;

/// Watches until it is dropped.
pub struct Watcher {
    _watcher: notify::RecommendedWatcher,
}

impl Library {
    pub fn watch(&self, wake: impl Fn() + Send + 'static) -> Result<Watcher> {
        disk::make_folder(&self.environment.data)?;
        let ours: [PathBuf; 2] = [self.plan.path().into(), self.journal.path().into()];
        let stores: Vec<Watched> = self.stores.iter().flat_map(|store| store.watched()).collect();
        let mut folders: Vec<_> =
            stores.iter().map(|watched| (watched.folder.clone(), watched.recursive)).collect();
        folders.extend(ours.iter().filter_map(|file| Some((file.parent()?.into(), false))));

        // By name, since some systems report a path with its links followed.
        let matters = move |path: &Path| {
            ours.iter().any(|file| file.file_name() == path.file_name())
                || stores.iter().any(|watched| (watched.matters)(path))
        };
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                // Our own reads open files and touch their metadata, and must not wake us for ever.
                let is_write = |kind| {
                    !matches!(
                        kind,
                        EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))
                    )
                };
                if event.is_ok_and(|event| {
                    event.need_rescan()
                        || (is_write(event.kind) && event.paths.iter().any(|path| matters(path)))
                }) {
                    wake();
                }
            })
            .map_err(|cause| Error::failed(format!("cannot watch for changes: {cause}")))?;
        for (folder, recursive) in folders {
            // A folder that is missing, or one too many for the system, is left to the slow poll.
            let _ = watcher.watch(
                &folder,
                if recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive },
            );
        }
        Ok(Watcher { _watcher: watcher })
    }
}
