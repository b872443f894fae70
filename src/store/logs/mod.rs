//! The store of any agent that keeps each session as one log of JSON lines. The agent supplies a
//! [`Format`], and gets listing, transcripts, the vault and, with [`Writing`], every change.

mod chain;
mod creation;
mod facts;
mod format;
mod layout;
mod listing;
mod moving;
#[cfg(test)]
mod tests;
mod tree;
mod visit;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub use self::format::{About, Format, Item, Outcome, Shape, Writing, string};
use self::layout::Files;
pub use self::listing::{file_of, files_of, version_of};
pub use self::moving::patch_folders;
use super::compacting::Database;
use super::connector::Connector;
use super::files::{self, FileWriter, Root};
use super::secrets::Traces;
use super::unpacked::Unpacking;
use super::window::Window;
use super::{
    Access, Agent, Finding, Known, Launch, Occupant, ProcessTable, Reader, Record, Resuming, Scan,
    SessionFolder, Store, Stores, Tracking, Watched, Writer, reach, read_only,
};
use crate::disk;
use crate::session::{Action, Environment, Fingerprint, Home, Result, Session, SessionId, StoreId};

/// The entry in `AGENTS` of an agent with this format, whose shape is `shape`.
pub const fn agent<F: Format + Default + 'static>(shape: &Shape, connector: Connector) -> Agent {
    Agent {
        name: shape.name,
        title: shape.title,
        tested: shape.tested,
        usual_place: shape.root,
        find: |environment, _| Ok(find::<F>(environment)),
        at: |environment, home| Ok(Arc::new(Logs::at::<F>(environment, Some(home)))),
        files: |session| listing::logs_of(session).len(),
        connector,
        unpacking: Unpacking {
            open: |environment, home| Ok(Arc::new(Logs::at::<F>(environment, Some(home)))),
            own_store: |environment, _| Some(Arc::new(Logs::at::<F>(environment, None))),
            as_deleted: |copy, _, folder| {
                let store = Logs { root: Root::of_copy(copy), format: Arc::new(F::default()) };
                let (root, layout) = (&store.root.path, Files(&store));
                let bundle = files::kept_bundle(root, &layout, &copy.session, vec![], folder)?;
                let rows = store.format.shared_database();
                let body = rows.map(|it| it.body_of(root, &copy.session.id)).transpose()?;
                Ok(Record { body: body.unwrap_or_default(), ..files::as_deleted(copy, bundle)? })
            },
            establish: |copy, target| {
                let (format, root) = (F::default(), target.path());
                disk::make_folder(&root.join(format.shape().folder))?;
                format.shared_database().map_or(Ok(()), |it| it.establish(copy.store.path(), root))
            },
            lay_out_deleted: None,
        },
        demo: None,
    }
}

#[derive(Clone)]
struct Logs {
    root: Root,
    format: Arc<dyn Format>,
}

fn find<F: Format + Default + 'static>(environment: &Environment) -> Stores {
    let (format, mut stores) = (F::default(), Stores::new());
    // The configuration may have added it already, under a name of the user's.
    let is_added =
        |home: &Home| environment.settings.homes.iter().any(|it| it.value.path == home.path);
    let other = format.other_home(environment).filter(|home| !is_added(home));
    if let Some(home) = other.filter(|home| reach::may_be_folder(&home.path)) {
        stores.push(Arc::new(Logs::at::<F>(environment, Some(&home))));
    }
    let shape = format.shape();
    if reach::may_be_folder(&(shape.root)(environment).join(shape.folder)) {
        stores.push(Arc::new(Logs::at::<F>(environment, None)));
    }
    stores.dedup_by(|a, b| a.id() == b.id());
    stores
}

impl Logs {
    /// Without a home, the agent's usual one.
    fn at<F: Format + Default + 'static>(environment: &Environment, home: Option<&Home>) -> Self {
        let (format, shape) = (Arc::new(F::default()), F::default().shape());
        let path = home.map_or_else(|| (shape.root)(environment), |home| home.path.clone());
        Self { root: Root::new(environment, shape.name, path, home), format }
    }

    fn shape(&self) -> &'static Shape {
        self.format.shape()
    }

    fn writing(&self) -> Result<&dyn Writing> {
        self.format.writing().ok_or_else(|| read_only::refusal(&self.root.id))
    }
}

impl Store for Logs {
    fn id(&self) -> &StoreId {
        &self.root.id
    }

    fn path(&self) -> &Path {
        &self.root.path
    }

    fn access(&self) -> Access {
        self.root.access
    }

    fn watched(&self) -> Vec<Watched> {
        self.format.watched(&self.root)
    }

    fn stamp(&self) -> Option<Fingerprint> {
        None
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        listing::scan(self, known)
    }

    fn require_reach(&self, session: &Session) -> Result<()> {
        let logs = listing::logs_of(session);
        reach::require_files(&self.root.path, logs.iter().map(|log| &log.path))
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(visit::Visit::new(self)))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        self.format.live_signs(&self.root)
    }

    fn windows(&self) -> Result<Vec<Window>> {
        self.format.windows(&self.root)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        files::clean_title(title).map(|title| self.format.fit_title(title))
    }

    fn examine(&self) -> Vec<Finding> {
        let (shape, folder) = (self.shape(), self.root.path.join(self.shape().folder));
        let mut findings = Vec::from_iter(self.root.examine_access(shape.folder));
        let logs = listing::survey(self).map(|survey| survey.paths).unwrap_or_default();
        findings.extend(shape.types.examine_files(logs.iter().map(|it| self.root.path.join(it))));
        findings.extend(files::examine_long_lines(&folder));
        findings.extend(self.format.shared_database().and_then(|it| it.examine(&self.root.path)));
        findings
    }

    fn folders(&self) -> Vec<SessionFolder> {
        let Shape { folder, is_log, .. } = *self.shape();
        vec![SessionFolder { path: self.root.path.join(folder), is_session: is_log }]
    }

    fn databases(&self) -> Vec<Database> {
        let path = self.format.shared_database().and_then(|it| it.path_in(&self.root.path));
        Vec::from_iter(path.map(Database::at))
    }

    fn traces(&self) -> Traces {
        self.format.traces(&self.root)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        match self.format.writing() {
            Some(_) => FileWriter::open(self, Files(self), self.root.environment.now()),
            None => Ok(read_only::writer(self.id())),
        }
    }
}

impl Resuming for Logs {
    fn launch(&self, session: &Session) -> Result<Launch> {
        self.format.launch(&self.root, session)
    }

    fn new_id(&self, action: &Action) -> Result<SessionId> {
        self.writing()?.require_possible(action)?;
        Ok(uuid::Uuid::new_v4().to_string().into())
    }
}

impl Tracking for Logs {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        self.format.occupants(&self.root, table)
    }

    fn hook_tells_every_switch(&self) -> bool {
        self.shape().hook_tells_every_switch
    }
}
