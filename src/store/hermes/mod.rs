//! Hermes Agent: one SQLite file, `state.db`, for each profile.

mod batch;
mod calls;
mod capture;
mod cells;
mod checksum;
mod compacting;
mod configuration;
mod connect;
mod content;
mod contents;
mod conversation;
mod creation;
mod demo;
mod expiry;
mod gateway;
mod guards;
mod health;
mod home;
mod installation;
mod joining;
mod ledger;
mod lineage;
mod listing;
mod live;
mod nul_bytes;
mod one_shot;
mod outcome;
mod receipts;
mod record;
mod redaction;
mod relocation;
mod removal;
mod renumber;
mod replay;
mod resuming;
mod scan;
mod schema;
mod side_files;
mod slicing;
mod snapshot;
mod titles;
mod tracking;
mod transcript;
mod unfinished;
mod updates;
mod writer;
mod yaml;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

pub use self::installation::version as installed_version;
use self::schema::Schema;
use super::window::Window;
use super::{
    Access, Agent, Finding, Known, Reader, Refusal, Scan, Store, Watched, Writer, driver, newer,
    sqlite,
};
use crate::session::{
    Depth, Environment, Fingerprint, Result, Session, SessionId, StoreId, Transcript,
};

pub const AGENT: Agent = Agent {
    name: "hermes",
    title: "Hermes",
    tested: &["0.19.0"],
    usual_place: |environment| home::root(environment).join(DATABASE),
    find: home::find,
    at: home::added,
    files: |_| 1,
    connector: connect::CONNECTOR,
    unpacking: capture::UNPACKING,
    demo: Some(demo::DEMO),
};

const DATABASE: &str = "state.db";

struct Hermes {
    id: StoreId,
    /// The profile's folder.
    home: PathBuf,
    database: PathBuf,
    access: Access,
    environment: Environment,
}

/// An open database, and what it has.
struct Database<'a> {
    store: &'a Hermes,
    connection: Connection,
    schema: Schema,
    sweep: OnceCell<Option<expiry::Sweep>>,
    receipts: OnceCell<receipts::Receipts>,
    mentions: OnceCell<ledger::Mentions>,
    shapes: super::capture::Tables,
    side_folder: side_files::SideFolder,
}

impl Hermes {
    fn open(&self, open: fn(&Path) -> Result<Connection>) -> Result<Database<'_>> {
        let connection = open(&self.database)?;
        connection.set_prepared_statement_cache_capacity(128);
        let schema = Schema::read(&connection)?;
        let (sweep, receipts, mentions, shapes) = Default::default();
        let side_folder = side_files::SideFolder::new(&self.home);
        Ok(Database {
            store: self,
            connection,
            schema,
            sweep,
            receipts,
            mentions,
            shapes,
            side_folder,
        })
    }

    /// A warning for each file of settings that cannot be read.
    fn passed_over(&self) -> Vec<String> {
        let paths = ["config.yaml", "active_profile"].map(|name| self.home.join(name));
        paths.iter().filter_map(|path| super::files::passed_over(path)).collect()
    }
}

impl Database<'_> {
    fn sweep(&self) -> Option<expiry::Sweep> {
        *self.sweep.get_or_init(|| expiry::Sweep::of(&self.store.home, &self.schema))
    }

    fn receipts(&self) -> Result<&receipts::Receipts> {
        match self.receipts.get() {
            Some(read) => Ok(read),
            None => receipts::read(self).map(|read| self.receipts.get_or_init(|| read)),
        }
    }

    fn mentions(&self) -> Result<&ledger::Mentions> {
        match self.mentions.get() {
            Some(read) => Ok(read),
            None => ledger::Mentions::read(self).map(|read| self.mentions.get_or_init(|| read)),
        }
    }

    /// After a write, these have to be read again.
    fn forget_ledger(&mut self) {
        (self.receipts, self.mentions) = Default::default();
    }
}

impl Store for Hermes {
    fn id(&self) -> &StoreId {
        &self.id
    }

    fn path(&self) -> &Path {
        &self.database
    }

    fn access(&self) -> Access {
        self.access
    }

    fn watched(&self) -> Vec<Watched> {
        let matters = |path: &Path| {
            [DATABASE, "state.db-wal", "config.yaml", "active_sessions.json"]
                .iter()
                .any(|name| path.ends_with(name))
        };
        [self.home.clone(), self.home.join("runtime")]
            .map(|folder| Watched { folder, recursive: false, matters })
            .into()
    }

    fn folders(&self) -> Vec<super::SessionFolder> {
        vec![super::SessionFolder::of_side_files(self.home.join("sessions"))]
    }

    fn stamp(&self) -> Option<Fingerprint> {
        // The configuration decides when sessions expire.
        let configured =
            configuration::path(&self.home).metadata().and_then(|file| file.modified());
        Some(Fingerprint::of(&(
            sqlite::stamp(&self.database)?,
            configured.ok(),
            self.passed_over(),
        )))
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        let mut scan = scan::scan(self, known)?;
        scan.warnings.extend(self.passed_over());
        Ok(scan)
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(self.open(sqlite::open_to_read)?))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        live::signs(&self.open(sqlite::open_to_read)?)
    }

    fn windows(&self) -> Result<Vec<Window>> {
        live::windows(&self.open(sqlite::open_to_read)?)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        titles::clean(title)
    }

    fn examine(&self) -> Vec<Finding> {
        health::examine(self)
    }

    fn needs_safety_copy(&self, session: &Session) -> bool {
        // One that has not ended yet can be swept as soon as it has.
        let ignores_pins =
            |database: Database<'_>| database.sweep().is_some_and(|sweep| !sweep.knows_pins);
        session.expires_at.is_some()
            || (expiry::is_asked_for(&self.home)
                && self.open(sqlite::open_to_read).is_ok_and(ignores_pins))
    }

    fn databases(&self) -> Vec<super::compacting::Database> {
        vec![compacting::database(self)]
    }

    fn traces(&self) -> super::secrets::Traces {
        redaction::traces(self)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        let database = self.open(sqlite::open_for_writer)?;
        newer::refuse(database.schema.newer(&database.connection)?)?;
        Ok(driver::drive(self, writer::HermesWriter::new(database)))
    }
}

impl Reader for Database<'_> {
    fn session(&mut self, id: &SessionId, _known: Option<&Session>) -> Result<Option<Session>> {
        sqlite::snapshot(&self.connection, || {
            Ok(listing::family(self, id)?.map(|family| family.session))
        })
    }

    fn taken_with(&mut self, session: &Session) -> Result<Vec<Session>> {
        if !self.schema.has_ledger() {
            return Ok(Vec::new());
        }
        sqlite::snapshot(&self.connection, || {
            let own = listing::family(self, &session.key.id)?.ok_or(Refusal::Gone)?;
            // The writer says why a session cannot be deleted at all.
            let parts = conversation::earlier_parts(self, &own)?.unwrap_or_default();
            Ok(parts.into_iter().map(|part| part.session).collect())
        })
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        sqlite::snapshot(&self.connection, || transcript::read(self, session, depth))
    }

    fn capture(&mut self, session: &Session) -> Result<super::capture::Capture> {
        sqlite::snapshot(&self.connection, || capture::capture(self, session))
    }
}
