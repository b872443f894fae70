//! Hermes's part in keeping a session and restoring it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cells::keys;
use super::contents::{self, Contents};
use super::expiry::Sweep;
use super::ledger::Ledger;
use super::record::{Head, Parts, RowName};
use super::side_files::SideFolder;
use super::writer::HermesWriter;
use super::{DATABASE, Database, Hermes, conversation, home, joining, listing, nul_bytes, removal};
use crate::disk;
use crate::session::{Environment, Error, ErrorKind, Result, Session, SessionId};
use crate::store::capture::{Capture, CapturedDatabase, CapturedFile, Role, establish_database};
use crate::store::driver::{Decoded, StoreWriter};
use crate::store::rows::{self, Table, Value};
use crate::store::unpacked::Unpacking;
use crate::store::{Record, Refusal, Saved, Store, Unpacked, files, reach, sqlite};

pub const UNPACKING: Unpacking = Unpacking {
    open: home::added,
    own_store: |environment, like| home::own(environment, like.profile()),
    as_deleted,
    establish,
    lay_out_deleted: Some(lay_out_deleted),
};

/// The file of a copy that has its [`Surroundings`].
const SURROUNDINGS: &str = "librarian.json";
const VERSION_TABLE: &str = "schema_version";
/// The keys of `state_meta` that say what Hermes has done to a store. Those that name it stay out.
const SEED_KEYS: [&str; 4] = [
    "fts_storage_version",
    "message_uid_backfill",
    "ghost_session_prune_v1",
    "orphaned_compression_finalize_v1",
];

/// What a restore needs to know of the store that is in none of the session's own rows.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Surroundings {
    children: Vec<RowName>,
    cut_at_nul: Vec<i64>,
}

impl Surroundings {
    fn to_bytes(&self) -> Option<Vec<u8>> {
        let has_any = !self.children.is_empty() || !self.cut_at_nul.is_empty();
        serde_json::to_vec(self).ok().filter(|_| has_any)
    }
}

fn seeds(database: &Database<'_>) -> Result<Vec<Table>> {
    let Database { connection, shapes, .. } = database;
    let mut seeds = shapes.whole(connection, &[VERSION_TABLE])?;
    seeds.push(shapes.read(connection, ("state_meta", "key"), &SEED_KEYS.map(Value::text))?);
    Ok(seeds)
}

/// A session's rows, and those of the earlier parts of its conversation.
struct Extent {
    own: Vec<SessionId>,
    parts: Vec<Vec<SessionId>>,
    /// Only a whole conversation has one.
    ledger: Option<Ledger>,
}

impl Extent {
    fn of(database: &Database<'_>, session: &Session) -> Result<Self> {
        let gone = || Error::not_found("it is no longer in the store");
        let family = listing::family(database, &session.key.id)?.ok_or_else(gone)?;
        let parts = conversation::earlier_parts(database, &family)?;
        let mut extent = Self { own: family.ids, parts: Vec::new(), ledger: None };
        if let Ok(parts) = parts {
            extent.parts.extend(parts.into_iter().map(|part| part.ids));
            let references = database.shapes.references(&database.connection)?;
            extent.ledger = match Ledger::read(database, references, &extent.ids()) {
                // The messages are worth keeping even from a store that is half migrated.
                Err(error) if error.kind == ErrorKind::Refused => None,
                read => read?,
            };
        }
        Ok(extent)
    }

    fn ids(&self) -> Vec<SessionId> {
        self.own.iter().chain(self.parts.iter().flatten()).cloned().collect()
    }
}

pub fn capture(database: &Database<'_>, session: &Session) -> Result<Capture> {
    let (Database { connection, shapes, .. }, extent) = (database, Extent::of(database, session)?);
    let ids = extent.ids();
    let read = |link| shapes.read(connection, link, &keys(&ids));
    let mut tables = vec![read(("sessions", "id"))?, read(("messages", "session_id"))?];
    let surroundings = Surroundings {
        children: contents::children(&read(("sessions", "parent_session_id"))?, &ids),
        cut_at_nul: nul_bytes::find_cut(database, &tables[1])?,
    };
    let hashes = contents::prompt_hashes(&tables[0]);
    shapes.add_dependents(connection, &mut tables, &["sessions", "messages"])?;
    tables.insert(0, shapes.read(connection, ("system_prompts", "hash"), &hashes)?);
    tables.extend(extent.ledger.iter().flat_map(Ledger::tables).cloned());

    let side_files = database.side_folder.find(&ids).into_iter();
    let side_file = |path| CapturedFile::at(&database.store.home, path, Role::State);
    let mut files: Vec<_> = side_files.map(|file| side_file(file.path())).collect();
    let excerpt = |bytes| CapturedFile::excerpt(SURROUNDINGS, Role::State, bytes);
    files.extend(surroundings.to_bytes().map(excerpt));
    let captured = shapes.captured(connection, DATABASE, || seeds(database), tables, &["messages"]);
    Ok(Capture { files, databases: vec![captured?] })
}

fn concrete(environment: &Environment, store: &dyn Store) -> Hermes {
    Hermes {
        id: store.id().clone(),
        home: disk::folder_of(store.path()).into(),
        database: store.path().into(),
        access: store.access(),
        environment: environment.clone(),
    }
}

fn as_deleted(copy: &Unpacked, target: &dyn Store, folder: &Path) -> Result<Record> {
    let (store, target) =
        (concrete(&copy.sealed, &*copy.store), concrete(&copy.environment, target));
    let database = store.open(sqlite::open_to_read)?;
    let present = reach::may_exist(&target.database).then(|| target.open(sqlite::open_to_read));
    let present = present.transpose()?;
    // A store that is yet to be made will be like the copy's.
    let schema = &present.as_ref().unwrap_or(&database).schema;

    let mut extent = Extent::of(&database, &copy.session)?;
    let references = database.shapes.references(&database.connection)?;
    let mut contents = Contents::read(&database, references, &extent.ids())?;
    Surroundings { children: contents.children, cut_at_nul: contents.cut_at_nul } =
        files::read_json(&store.home.join(SURROUNDINGS)).unwrap_or_default();
    if let Some(present) = &present {
        // An earlier part may have been restored before.
        for root in contents::names(&contents.sessions) {
            if let Some(at) = extent.parts.iter().position(|part| part.first() == Some(&root.id))
                && removal::is_present(present, &root)?
            {
                contents.leave_out(&extent.parts.remove(at));
            }
        }
    }
    let ids = extent.ids();
    contents.ledger = extent.ledger;
    if !schema.has_ledger() {
        joining::drop_ledger(&mut contents);
    }
    let segments = copy.session.earlier.len() + 1;
    if let Some(sweep) = Sweep::of(&target.home, schema) {
        let (now, expires_at) = (
            target.environment.now(),
            listing::expiry(&database, sweep, &ids[..segments.min(ids.len())])?,
        );
        if (Session { expires_at, ..Session::default() }).is_expiring(now) {
            sweep.renew(schema, &mut contents.sessions, segments, now);
        }
    }
    let manifest = contents.manifest(segments, database.side_folder.find(&ids));
    database.side_folder.save(&manifest.files, folder)?;
    let parts = Parts { sessions: extent.parts.len(), rows: ids.len() - extent.own.len() };
    let head = match contents.ledger {
        Some(_) => Head::Retire(manifest, parts),
        None => Head::Remove(manifest),
    };
    let version = HermesWriter::version_of(&head);
    Ok(Record { version, head: rows::pack(&head)?, body: contents.pack()? })
}

fn establish(copy: &Unpacked, target: &dyn Store) -> Result<()> {
    let store = concrete(&copy.sealed, &*copy.store);
    let database = store.open(sqlite::open_to_read)?;
    let seeds = seeds(&database)?;
    if !reach::may_exist(target.path()) && !seeds.iter().any(|it| it.name == VERSION_TABLE) {
        return Err(Error::refused(
            "Hermes has no store here, and its copy does not say how to make one",
        )
        .hint("start Hermes once, and try again"));
    }
    // Only Hermes has the tokenizer of that index, and makes it again if it is wanted.
    let is_wanted = |sql: &str| !sql.contains("messages_fts_cjk");
    establish_database(&database.connection, target.path(), "", is_wanted, &seeds)
}

fn lay_out_deleted(
    environment: &Environment,
    store: &dyn Store,
    saved: &Saved,
    _listed: &Session,
    folder: &Path,
) -> Result<()> {
    if saved.record.version > HermesWriter::VERSION {
        return Err(Error::refused("a newer librarian made this copy").hint("upgrade"));
    }
    let head = rows::unpack(&saved.record.head)?;
    let record = Decoded { head, body: &saved.record.body, folder: &saved.folder };
    let (Head::Remove(manifest) | Head::Retire(manifest, _)) = &record.head else {
        return Err(Refusal::NotInTrash.into());
    };
    let Contents { prompts, sessions, messages, dependents, children, cut_at_nul, ledger } =
        Contents::unpack(&record)?;
    let mut tables = [vec![prompts, sessions, messages], dependents].concat();
    tables.extend(ledger.iter().flat_map(Ledger::tables).cloned());
    tables.retain(|table| !table.columns.is_empty());
    // The record has no schema. If the store's will not do, the columns' names are enough to read by.
    let store = concrete(environment, store);
    let like_store = store.open(sqlite::open_to_read).ok().and_then(|database| {
        let Database { connection, shapes, .. } = &database;
        let fits = |table: &Table| {
            let shape = shapes.shape(connection, &table.name);
            shape.is_ok_and(|shape| table.used_columns().iter().all(|column| shape.has(column)))
        };
        let captured = || {
            shapes.captured(
                connection,
                DATABASE,
                || seeds(&database),
                tables.clone(),
                &["messages"],
            )
        };
        tables.iter().all(fits).then(captured)?.ok()
    });
    let database = like_store.unwrap_or_else(|| CapturedDatabase::bare(DATABASE, tables));
    database.build(&folder.join(DATABASE))?;
    if let Some(bytes) = (Surroundings { children, cut_at_nul }).to_bytes() {
        disk::create(&folder.join(SURROUNDINGS), &bytes)?;
    }
    SideFolder::new(folder).restore(&manifest.files, &saved.folder)
}
