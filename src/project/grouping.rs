//! Gives each folder the root of its project, by the best evidence that there is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::layouts::{self, Layout};
use super::{Evidence, Learnt, paths};
use crate::session::{Order, Remote, Repository};

struct Folder<'a> {
    path: String,
    evidence: &'a Evidence,
    remote: Option<&'a Remote>,
    layout: Option<Layout>,
    root: Option<String>,
}

/// The projects found so far.
#[derive(Default)]
struct Known<'a> {
    /// The root of each folder that is known to lie in a repository.
    within: HashMap<String, String>,
    remotes: HashMap<String, &'a Remote>,
    by_remote: HashMap<&'a Remote, BTreeSet<String>>,
    by_name: HashMap<String, BTreeSet<String>>,
}

/// The roots, in step with the folders.
pub fn group(folders: &[(&str, &Evidence)], learnt: &Learnt, home: &str) -> Vec<String> {
    let home = &paths::normal(home);
    let mut folders: Vec<_> =
        folders.iter().map(|(path, evidence)| Folder::new(path, evidence, learnt, home)).collect();
    // A root that was recorded or read from a path may itself be a worktree.
    let certain: BTreeMap<_, _> =
        folders.iter().filter_map(|it| Some((it.path.clone(), it.root.clone()?))).collect();
    let mut known = Known::default();
    for folder in &mut folders {
        if let Some(root) = &mut folder.root {
            *root = certain.get(root).unwrap_or(root).clone();
        }
        known.add(folder, home);
    }
    // A folder is placed before those below it, and a repository before its worktrees.
    let mut rest: Vec<_> = folders.iter_mut().filter(|folder| folder.root.is_none()).collect();
    rest.order_by_key(|it| (it.layout.is_some(), it.path.len(), it.path.clone()));
    for folder in rest {
        folder.root = Some(known.root_for(folder));
        known.add(folder, home);
    }
    folders.into_iter().map(|folder| folder.root.unwrap_or(folder.path)).collect()
}

impl<'a> Folder<'a> {
    /// With the root that its own evidence gives, if that gives one.
    fn new(path: &str, evidence: &'a Evidence, learnt: &'a Learnt, home: &str) -> Self {
        let Evidence { on_disk, recorded, .. } = evidence;
        let around = on_disk.repository.as_ref();
        let seen = around.filter(|_| on_disk.exists).or(learnt.folders.get(path));
        let (recorded_root, recorded_remote) = match recorded {
            Some(Repository::Root(root)) => (Some(paths::normal(root)), None),
            Some(Repository::Remote(remote)) => (None, Some(remote)),
            None => (None, None),
        };
        let recorded_root = recorded_root.filter(|root| !paths::is_home_or_above(root, home));
        let around = around.filter(|it| agree(it.remote.as_ref(), recorded_remote));
        let found = seen.or(around.filter(|_| recorded_root.is_none()));
        let path = paths::normal(path);
        let layout = layouts::of(recorded_root.as_ref().unwrap_or(&path), home);
        let root = match (found, &layout) {
            (Some(found), _) => Some(found.root.clone()),
            (None, Some(Layout::Of(root))) => Some(root.clone()),
            (None, Some(Layout::Named(_))) => None,
            (None, None) => recorded_root,
        };
        let remote = found.and_then(|found| found.remote.as_ref()).or(recorded_remote);
        Self { path, evidence, remote, layout, root }
    }

    /// Whether it is there to be seen, and in no repository.
    fn is_plain(&self) -> bool {
        self.evidence.on_disk.exists && self.evidence.on_disk.repository.is_none()
    }
}

impl<'a> Known<'a> {
    fn add(&mut self, folder: &Folder<'a>, home: &str) {
        let Some(root) = &folder.root else { return };
        if paths::is_home_or_above(root, home) {
            return;
        }
        let Evidence { recorded, has_branch, on_disk } = folder.evidence;
        let has_sign = recorded.is_some() || *has_branch || on_disk.repository.is_some();
        if *root != folder.path || (has_sign && !folder.is_plain()) {
            self.within.insert(root.clone(), root.clone());
            self.within.insert(folder.path.clone(), root.clone());
        }
        if let Some(remote) = folder.remote {
            self.remotes.entry(root.clone()).or_insert(remote);
            self.by_remote.entry(remote).or_default().insert(root.clone());
        }
        self.by_name.entry(paths::tail(root, 1).into()).or_default().insert(root.clone());
    }

    fn root_for(&self, folder: &Folder<'_>) -> String {
        let fits = |root: &&String| agree(self.remotes.get(*root).copied(), folder.remote);
        let same_remote = || only(self.by_remote.get(folder.remote?)?.iter());
        let (found, own) = match &folder.layout {
            Some(Layout::Named(own)) => {
                let same_name = || only(self.by_name.get(paths::tail(own, 1))?.iter().filter(fits));
                (same_remote().or_else(same_name), own)
            }
            _ if folder.is_plain() => (None, &folder.path),
            _ => {
                let mut places = std::iter::once(&*folder.path).chain(paths::above(&folder.path));
                let around = places.find_map(|place| self.within.get(place)).filter(fits);
                (around.or_else(same_remote), &folder.path)
            }
        };
        found.unwrap_or(own).clone()
    }
}

/// Whether two remotes may be of one repository.
fn agree(ours: Option<&Remote>, theirs: Option<&Remote>) -> bool {
    ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs)
}

fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    candidates.next().filter(|_| candidates.next().is_none())
}
