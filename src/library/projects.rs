//! Keeps the project of each folder up to date.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Library;
use crate::catalog::Folder;
use crate::project::{self, Learnt, OnDisk, may_share_a_mount};
use crate::session::{HOUR, Relocation, Result};

impl Library {
    /// Looks at the folders that have new sessions. Returns what the user should hear.
    pub(super) fn update_projects(&self) -> Result<Option<String>> {
        let due = self.catalog.due_folders(self.now())?;
        if due.is_empty() {
            return Ok(None);
        }
        let answers = match self.is_demo() {
            true => vec![OnDisk::default(); due.len()],
            false => {
                project::look_at_all(due.iter().map(Into::into).collect(), &self.environment.home)
            }
        };
        let silent = due.get(answers.len()).map(Path::new);
        let mut answers: HashMap<_, _> = due.iter().zip(answers).collect();
        let mut unsaved = None;
        self.catalog.revise_folders(|folders| {
            let mut learnt = Learnt::load(&self.environment.data);
            for Folder { path, evidence, due_at, .. } in folders.iter_mut() {
                if let Some(on_disk) = answers.remove(&*path) {
                    learnt.note(path, &on_disk);
                    (evidence.on_disk, *due_at) = (on_disk, None);
                } else if silent.is_some_and(|silent| may_share_a_mount(silent, path.as_ref())) {
                    *due_at = due_at.map(|_| self.now().plus(HOUR));
                }
            }
            unsaved = learnt.save(&self.environment.data).err();
            self.regroup(folders, &learnt);
            Ok(())
        })?;
        Ok(unsaved
            .map(|error| format!("a worktree may lose its project when it is removed: {error}")))
    }

    /// Forgets these folders, but for those that a listed session ran in.
    pub(super) fn forget_folders<'a>(&self, gone: impl Iterator<Item = &'a Path>) -> Result<()> {
        let view = self.view()?;
        let used: HashSet<_> = view.sessions.iter().filter_map(|it| it.cwd.as_deref()).collect();
        let gone: HashSet<_> =
            gone.filter(|it| !used.contains(it)).filter_map(Path::to_str).collect();
        self.catalog.revise_folders(|folders| {
            let mut learnt = Learnt::load(&self.environment.data);
            gone.iter().for_each(|folder| learnt.forget(folder));
            folders.retain(|folder| !gone.contains(folder.path.as_str()));
            self.regroup(folders, &learnt);
            learnt.save(&self.environment.data)
        })
    }

    /// Drops the folders that sessions have left, and has worktrees follow their repositories.
    pub(super) fn move_projects(&self, moves: &[Relocation<'_>]) -> Result<()> {
        let view = self.view()?;
        let used: HashSet<_> = view.sessions.iter().filter_map(|it| it.cwd.as_deref()).collect();
        self.catalog.revise_folders(|folders| {
            let mut learnt = Learnt::load(&self.environment.data);
            for &relocation in moves {
                let is_left =
                    |path: &Path| path.starts_with(relocation.from) && !used.contains(path);
                folders.retain(|folder| !is_left(folder.path.as_ref()));
                folders.iter_mut().for_each(|folder| folder.evidence.follow(relocation));
                learnt.follow(relocation);
            }
            self.regroup(folders, &learnt);
            learnt.save(&self.environment.data)
        })
    }

    fn regroup(&self, folders: &mut [Folder], learnt: &Learnt) {
        let home = self.environment.home.to_string_lossy();
        let known: Vec<_> = folders.iter().map(|it| (it.path.as_str(), &it.evidence)).collect();
        let projects = project::name_all(&project::group(&known, learnt, &home), &home);
        folders.iter_mut().zip(projects).for_each(|(folder, project)| folder.project = project);
    }
}
