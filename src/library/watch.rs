//! Tells a front end when a store, the plan or the journal has changed.

use std::path::PathBuf;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    /// Only the plan, so no store need be scanned.
    Plan,
    /// A store or the journal, and perhaps the plan too.
    Library,
}

impl Library {
    pub fn watch(&self, wake: impl Fn(Changed) + Send + 'static) -> Result<Watcher> {
        disk::make_folder(&self.environment.data)?;
        let ours: [PathBuf; 2] = [self.plan.path().into(), self.journal.path().into()];
        let stores: Vec<Watched> = self.stores.iter().flat_map(|store| store.watched()).collect();
        let mut folders: Vec<_> =
            stores.iter().map(|watched| (watched.folder.clone(), watched.recursive)).collect();
        folders.extend(ours.iter().filter_map(|file| Some((file.parent()?.into(), false))));

        // By name, since some systems report a path with its links followed.
        let classify = move |path: &PathBuf| {
            let [is_plan, is_journal] =
                ours.each_ref().map(|it| it.file_name() == path.file_name());
            if is_plan {
                return Some(Changed::Plan);
            }
            let matters = is_journal || stores.iter().any(|watched| (watched.matters)(path));
            matters.then_some(Changed::Library)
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
                let changed = match event {
                    Ok(event) if event.need_rescan() => Some(Changed::Library),
                    Ok(event) if is_write(event.kind) => {
                        event.paths.iter().filter_map(&classify).max()
                    }
                    Ok(_) | Err(_) => None,
                };
                changed.into_iter().for_each(&wake);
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

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;
    use crate::fixture::Hermes;
    use crate::library::{Options, Selection};
    use crate::session::{Action, Change, Environment, Time};

    #[test]
    fn a_process_that_starts_works_or_ends_is_a_change() {
        let folder = tempfile::tempdir().unwrap();
        let registry = folder.path().join(".claude/sessions");
        std::fs::create_dir_all(&registry).unwrap();
        let environment = Environment::scratch(folder.path(), Time(0));
        let library = Library::open(environment, Options::default()).unwrap();
        let changed = || library.refresh().unwrap().changed;
        library.view().unwrap();
        changed();
        let pipe = Stdio::piped;
        let mut agent = Command::new("cat").stdin(pipe()).stdout(pipe()).spawn().unwrap();
        // Until it has finished starting, a process has no command line and is passed over.
        agent.stdin.as_mut().unwrap().write_all(b"?").unwrap();
        agent.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        for status in ["idle", "busy"] {
            let entry = serde_json::json!({"pid": agent.id(), "sessionId": "a", "status": status});
            std::fs::write(registry.join("1.json"), entry.to_string()).unwrap();
            assert_eq!([changed(), changed()], [true, false], "{status}");
        }
        agent.kill().and_then(|()| agent.wait()).unwrap();
        assert_eq!([changed(), changed()], [true, false]);
    }

    #[test]
    fn staging_calls_for_no_scan() {
        let folder = tempfile::tempdir().unwrap();
        let hermes = Hermes::create(&folder.path().join(".hermes"));
        hermes.session("a").user("hello");
        // Any JSON file matters to this store, and the plan is one.
        std::fs::create_dir(folder.path().join(".claude")).unwrap();
        let environment = Environment::scratch(folder.path(), Time(0));
        let library = Library::open(environment, Options::default()).unwrap();
        library.refresh().unwrap();
        let pin = Change::new(&library.view().unwrap().sessions[0], Action::Pin);
        let (sender, changes) = mpsc::channel();
        let _watcher = library.watch(move |changed| _ = sender.send(changed)).unwrap();
        let next = |seconds| changes.recv_timeout(Duration::from_secs(seconds)).ok();

        library.stage(vec![pin], Selection::Named).unwrap();
        assert_eq!(next(60), Some(Changed::Plan));
        assert!(std::iter::from_fn(|| next(1)).all(|changed| changed == Changed::Plan));
        hermes.edit("a").user("more");
        assert_eq!(next(60), Some(Changed::Library));
    }
}
