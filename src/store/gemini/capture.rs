//! Gemini CLI's part in keeping a session and restoring it. Only the mark in a project's folder
//! says where its sessions ran, so that goes along.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::Files;
use super::locator::{self, ROOT_MARK};
use super::relocation::project_for;
use super::{AGENT, Gemini, PROJECTS, root};
use crate::disk;
use crate::session::{Environment, Result, Session};
use crate::store::capture::{Capture, CapturedFile, Role};
use crate::store::files::{self, Root};
use crate::store::unpacked::Unpacking;
use crate::store::{Record, Saved, Store, Unpacked};

pub const UNPACKING: Unpacking = Unpacking {
    open: |environment, home| (AGENT.at)(environment, home),
    own_store: |environment, _| {
        Some(Arc::new(Gemini(Root::new(environment, AGENT.name, root(environment), None))))
    },
    as_deleted,
    establish: |_, target| disk::make_folder(&target.path().join(PROJECTS)),
    lay_out_deleted: Some(lay_out_deleted),
};

pub struct Capturer<'a> {
    root: &'a Root,
    files: files::Capturer<'a, Files<'a>>,
    /// By project, the folder in which its sessions ran.
    folders: HashMap<String, Option<PathBuf>>,
}

fn projects_of(session: &Session) -> BTreeSet<String> {
    locator::chats_of(session).into_iter().map(|chat| chat.project).collect()
}

fn mark_of(project: &str) -> PathBuf {
    [PROJECTS, project, ROOT_MARK].iter().collect()
}

impl<'a> Capturer<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, files: files::Capturer::new(&root.path, Files(root)), folders: HashMap::new() }
    }

    pub fn capture(&mut self, session: &Session) -> Result<Capture> {
        let mut capture = self.files.capture(session)?;
        for project in projects_of(session) {
            let path = mark_of(&project);
            let cwd = self.folders.entry(project);
            if let Some(cwd) = cwd.or_insert_with_key(|name| locator::cwd_of(self.root, name)) {
                let bytes = cwd.as_os_str().as_encoded_bytes().into();
                capture.files.push(CapturedFile::excerpt(path, Role::State, bytes));
            }
        }
        Ok(capture)
    }
}

fn as_deleted(copy: &Unpacked, target: &dyn Store, folder: &Path) -> Result<Record> {
    let root = Root::of_copy(copy);
    let target = Root::new(&copy.environment, AGENT.name, target.path().into(), None);
    let (mut places, mut marks) = (Vec::new(), Vec::new());
    for project in projects_of(&copy.session) {
        let Some(cwd) = locator::cwd_of(&root, &project) else { continue };
        if locator::cwd_of(&target, &project).as_ref() == Some(&cwd) {
            continue;
        }
        let place = project_for(&target, &cwd, |_| false)?;
        marks.extend(locator::cwd_of(&target, &place).is_none().then(|| mark_of(&project)));
        places.push([project, place].map(|name| Path::new(PROJECTS).join(name)));
    }
    let mut bundle = files::kept_bundle(&root.path, &Files(&root), &copy.session, marks, folder)?;
    bundle.relocate(|path| {
        let moved = |[from, to]: &[PathBuf; 2]| Some(to.join(path.strip_prefix(from).ok()?));
        places.iter().find_map(moved).unwrap_or_else(|| path.into())
    });
    files::as_deleted(copy, bundle)
}

fn lay_out_deleted(
    _: &Environment,
    _: &dyn Store,
    saved: &Saved,
    listed: &Session,
    folder: &Path,
) -> Result<()> {
    let bundle = files::lay_out_deleted(saved, folder)?;
    let project = bundle.main().iter().nth(1).unwrap_or_default().to_string_lossy();
    listed.cwd.as_ref().map_or(Ok(()), |cwd| {
        disk::replace(&folder.join(mark_of(&project)), cwd.as_os_str().as_encoded_bytes())
    })
}
