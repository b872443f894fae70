//! All stores as one: reading, selecting and changing their sessions. It is handed its paths, clock
//! and environment, and prints nothing.

pub mod browsing;
mod changing;
pub mod columns;
mod comparing;
mod cutting;
pub mod delegating;
mod disk_use;
mod editing;
pub mod embedding;
mod emptying;
mod erasing;
pub mod exporting;
mod following;
pub mod json;
mod last;
mod making;
mod matches;
pub mod moving;
pub mod naming;
mod projects;
mod reading;
mod redacting;
pub mod resuming;
mod reviving;
mod secrets;
mod selecting;
mod spares;
pub mod tidying;
mod top;
mod trash;
pub mod vault;
mod viewing;
mod watch;
mod written;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use self::emptying::Emptying;
pub use self::last::Last;
pub use self::making::Made;
pub use self::naming::{Among, FIND_IT, Named};
pub use self::reading::{Described, Ranking, Refresh};
pub use self::redacting::Choice;
pub use self::secrets::Secrets;
pub use self::selecting::{Purpose, Selected, Selector};
pub use self::trash::{CopyKind, Trashed};
pub use self::watch::{Changed, Watcher};
use crate::attach::Attachments;
use crate::catalog::Catalog;
use crate::connect::Connections;
use crate::disk;
use crate::journal::Journal;
pub use crate::journal::{CommitNumber, Status};
use crate::meaning::Meaning;
pub use crate::plan::{ChangeCells, ChangeFilter, ChangeGroup, Edited, Why, short_ids};
pub use crate::plan::{Commit, DryRun, Force, Preview, Report, Row, Selection, Staged, tally};
use crate::plan::{PlanFile, Planner, Windows};
pub use crate::search::{Hit, How, Match, OutOfView, Query, Results, Sort};
use crate::session::{Environment, Error, Fingerprint, Result, StoreId, Time};
pub use crate::store::Launch;
use crate::store::{self, Access, Store, Stores};
use crate::vault::Vault;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub profile: Option<String>,
    /// A private plan in place of the shared one.
    pub plan: Option<PathBuf>,
    pub demo: bool,
}

pub struct Library {
    /// As it was given, for opening the library anew.
    given: (Environment, Options),
    /// In the demo, our folders are the demo's own.
    environment: Environment,
    stores: Stores,
    catalog: Catalog,
    meaning: Meaning,
    journal: Arc<Journal>,
    vault: Arc<Vault>,
    /// When opening the library looked at the vault, until a refresh has used that.
    vault_seen_at: Mutex<Option<Instant>>,
    plan: PlanFile,
    seen: Mutex<reading::Seen>,
    viewed: Mutex<Option<viewing::Viewed>>,
    /// The live sessions that were last read for embedding, the latest last.
    cuts: Mutex<Vec<cutting::Cut>>,
    trash: Mutex<trash::Cache>,
    spares: Mutex<spares::Proven>,
}

/// For `doctor` and `compact`, which work beneath the sessions. Front ends have no need of these.
pub struct OwnFiles<'a> {
    pub catalog: &'a Catalog,
    pub journal: &'a Journal,
    pub vault: &'a Vault,
}

/// No mutex is ever poisoned, as a panic ends the program.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn for_demo(environment: &Environment) -> Environment {
    Environment {
        data: environment.data.join("demo"),
        cache: environment.cache.join("demo"),
        is_demo: true,
        ..environment.clone()
    }
}

impl Library {
    /// Finds the stores, and reads none of them yet.
    pub fn open(mut given: Environment, options: Options) -> Result<Self> {
        given.settings = crate::config::load(&given)?;
        let mut environment = if options.demo { for_demo(&given) } else { given.clone() };
        let journal = Arc::new(Journal::new(&environment.data));
        // A journal that cannot be used is reported by the commands that need it.
        let known = journal.stores().unwrap_or_default();
        environment.known_stores = known.into_iter().map(|known| known.id).collect();
        let stores = match options.demo {
            true => store::find_demo(&environment, &environment.data)?,
            false => store::find_all(&environment, options.profile.as_deref())?,
        };
        let vault = Vault::new(&environment, journal.clone());
        // A vault that cannot be used is reported by each refresh.
        let vault_seen_at = vault.look().ok().map(|()| Instant::now()).into();
        let stores = vault.attach(stores, !options.demo);
        let plan = options.plan.as_ref().map(|path| PlanFile::named(environment.expand(path)));
        Ok(Self {
            stores,
            catalog: Catalog::new(&environment.cache),
            meaning: Meaning::new(&given.data, &environment.cache),
            journal,
            vault,
            vault_seen_at,
            plan: plan.unwrap_or_else(|| PlanFile::shared(&environment.data)),
            environment,
            given: (given, options),
            seen: Mutex::default(),
            viewed: Mutex::default(),
            cuts: Mutex::default(),
            trash: Mutex::default(),
            spares: Mutex::default(),
        })
    }

    /// Throws away the demo with its plan and journal. The next run makes it anew.
    pub fn reset_demo(environment: &Environment) -> Result<()> {
        let demo = for_demo(environment);
        disk::remove(&demo.cache).and_then(|()| disk::remove(&demo.data))
    }

    /// The library as it would be opened now.
    pub fn reopened(&self) -> Result<Self> {
        let (environment, options) = self.given.clone();
        Self::open(environment, options)
    }

    /// Whether both have the same stores and settings.
    pub fn is_set_up_like(&self, other: &Self) -> bool {
        let stores = |library: &Self| -> Vec<_> {
            library.stores.iter().map(|store| (store.path().to_owned(), store.access())).collect()
        };
        stores(self) == stores(other) && self.environment.settings == other.environment.settings
    }

    pub fn with_profile(&self, name: &str) -> Result<Self> {
        let (environment, options) = self.given.clone();
        Self::open(environment, Options { profile: Some(name.into()), ..options })
    }

    /// The library for the screen: this one, or the demo on a machine with no store.
    pub fn or_demo(&self) -> Result<Self> {
        let (environment, options) = self.given.clone();
        let demo = Options { demo: true, ..Options::default() };
        Self::open(environment, if self.stores.is_empty() { demo } else { options })
    }

    /// The short names of all agents, whether or not they have a store here.
    pub fn agents() -> impl Iterator<Item = &'static str> {
        store::AGENTS.iter().map(|agent| agent.name)
    }

    pub fn is_demo(&self) -> bool {
        self.environment.is_demo
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn now(&self) -> Time {
        self.environment.now()
    }

    pub fn profiles(&self) -> Vec<String> {
        self.stores.iter().filter_map(|store| store.id().profile()).map(Into::into).collect()
    }

    pub fn profile(&self) -> Option<&str> {
        self.current().find_map(|store| store.id().profile())
    }

    /// The stores in view: "hermes/default".
    pub fn label(&self) -> String {
        self.current().map(|store| store.id().to_string()).collect::<Vec<_>>().join(" ")
    }

    pub fn has_several_agents(&self) -> bool {
        self.current()
            .any(|store| self.current().any(|other| other.id().agent() != store.id().agent()))
    }

    /// Records what a dry run showed, so that a later `--yes` can be checked against it.
    pub fn note_preview(&self, of: Preview, shown: &impl std::hash::Hash) {
        self.plan.note_preview(of, Fingerprint::of(shown));
    }

    /// Refuses if an earlier dry run showed something other than what would now be done.
    pub fn answer_preview(&self, of: Preview, meant: &impl std::hash::Hash) -> Result<()> {
        self.plan.answer_preview(of, Fingerprint::of(meant))
    }

    pub fn connections(&self) -> Connections<'_> {
        let Options { profile, plan, .. } = &self.given.1;
        Connections {
            environment: &self.environment,
            profile: profile.as_deref(),
            plan: plan.as_deref(),
        }
    }

    pub fn attachments(&self) -> Attachments<'_> {
        let Self { stores, journal, plan, environment, .. } = self;
        Attachments { stores, journal, plan, environment }
    }

    pub fn own_files(&self) -> OwnFiles<'_> {
        OwnFiles { catalog: &self.catalog, journal: &self.journal, vault: &self.vault }
    }

    /// With those of other profiles.
    pub fn stores(&self) -> impl Iterator<Item = &dyn Store> {
        self.stores.iter().map(|store| &**store)
    }

    fn current(&self) -> impl Iterator<Item = &dyn Store> {
        self.stores().filter(|store| store.access() != Access::OtherProfile)
    }

    pub fn store(&self, id: &StoreId) -> Result<&dyn Store> {
        let found = self.stores().find(|store| store.id() == id);
        found.ok_or_else(|| {
            Error::not_found(format!("the store {id} in {} was not found", id.place()))
        })
    }

    fn planner(&self) -> Planner<'_> {
        Planner {
            stores: &self.stores,
            journal: &self.journal,
            catalog: &self.catalog,
            vault: &self.vault,
            file: &self.plan,
            environment: &self.environment,
            windows: Windows::new(|| {
                self.census().map(|census| census.settle(&self.catalog)).unwrap_or_default()
            }),
        }
    }
}
