//! OpenCode's part in keeping a session and restoring it. Only tables that are named here, or that
//! go with a session's row, are read: others hold the user's credentials.

use std::path::Path;
use std::sync::Arc;

use super::contents::{self, Contents, EVENT_COUNTS, SHARES, keys};
use super::database::{Database, Layout};
use super::moving::OLD_COPY;
use super::places::{self, DATABASE};
use super::{OpenCode, find, upgrade, writer};
use crate::session::{Environment, Error, Order, Result, Session, SessionId, StoreId};
use crate::store::capture::{Capture, CapturedFile, Role, establish_database};
use crate::store::rows::{Table, Value};
use crate::store::unpacked::Unpacking;
use crate::store::{Record, Store, Unpacked, reach, sqlite};

pub const UNPACKING: Unpacking = Unpacking {
    open: |environment, home| {
        Ok(Arc::new(OpenCode::new(environment, &home.path, home.path.join(DATABASE), Some(home))))
    },
    own_store,
    as_deleted,
    establish,
    lay_out_deleted: None,
};

const MIGRATIONS: [&str; 3] = ["migration", "data_migration", "__drizzle_migrations"];
const SAID: [&str; 4] = ["message", "part", "session_message", "session_part"];

/// The rows by which OpenCode knows what it has done to a store.
fn seeds(database: &Database<'_>) -> Result<Vec<Table>> {
    let Database { connection, shapes, .. } = database;
    let mut seeds = shapes.whole(connection, &MIGRATIONS)?;
    seeds.push(shapes.read(connection, ("kv", "key"), &[Value::text(upgrade::KEY)])?);
    Ok(seeds)
}

fn ids_of(session: &Session) -> Vec<SessionId> {
    session.ids().chain(&session.sub_agents).cloned().collect()
}

pub fn capture(database: &Database<'_>, session: &Session) -> Result<Capture> {
    let (Database { connection, shapes, .. }, ids) = (database, ids_of(session));
    let read = |link, ids: &[SessionId]| shapes.read(connection, link, &keys(ids));
    let old = upgrade::old_copies(database, &ids)?;
    let mut tables =
        vec![read((database.layout.sessions(), "id"), &ids)?, read(("session", "id"), &old)?];
    if tables.iter().all(|table| table.rows.is_empty()) {
        return Err(Error::not_found("it is no longer in the store"));
    }
    let projects: Vec<Value> = tables.iter().flat_map(|it| it.values("project_id")).collect();
    let mut counted = [&ids[..], &old].concat();
    counted.order();
    counted.dedup();
    tables.push(read((EVENT_COUNTS, "aggregate_id"), &counted)?);
    tables.push(read(("job", "session_id"), &ids)?);
    shapes.add_dependents(connection, &mut tables, &[SHARES])?;
    contents::add_shared(database, &mut tables)?;
    tables.insert(0, shapes.read(connection, ("project", "id"), &projects)?);

    let folder = &database.store.folder;
    let diffs = ids.iter().filter_map(contents::diff_name).filter(|it| folder.join(it).is_file());
    Ok(Capture {
        files: diffs.map(|path| CapturedFile::at(folder, path, Role::State)).collect(),
        databases: vec![shapes.captured(
            connection,
            DATABASE,
            || seeds(database),
            tables,
            &SAID,
        )?],
    })
}

fn own_store(environment: &Environment, like: &StoreId) -> Option<Arc<dyn Store>> {
    let mut found = find(environment, None).ok()?;
    found.order_by_key(|store| store.id().alias() != like.alias());
    found.into_iter().next().or_else(|| {
        let folder = places::data_folder(environment);
        let database = places::named_database(environment).unwrap_or(folder.join(DATABASE));
        Some(Arc::new(OpenCode::new(environment, &folder, database, None)))
    })
}

fn store_of(copy: &Unpacked) -> OpenCode {
    OpenCode::new(&copy.sealed, &copy.home.path, copy.store.path().into(), Some(&copy.home))
}

fn as_deleted(copy: &Unpacked, target: &dyn Store, _folder: &Path) -> Result<Record> {
    let (store, ids) = (store_of(copy), ids_of(&copy.session));
    let mut database = store.open(sqlite::open_to_read)?;
    // OpenCode 2 may not have taken it over yet.
    database.layout = database.layout_of(&copy.session.id)?.unwrap_or(database.layout);
    let references = database.shapes.references(&database.connection)?;
    let mut contents = Contents::gather(&database, references, &ids)?;
    if database.layout == Layout::Two && reach::may_exist(target.path()) {
        let target = OpenCode { database: target.path().into(), ..store_of(copy) };
        let target = target.open(sqlite::open_to_read)?;
        if target.layout == Layout::One {
            return Err(Error::refused(
                "it is a session of OpenCode 2, and this is OpenCode 1's store",
            )
            .hint("upgrade OpenCode and start it once, or use `librarian handoff`"));
        }
        let is_old = |table: &Table| OLD_COPY.contains(&table.name.as_str());
        contents.dependents.retain(|table| target.has_old_tables() || !is_old(table));
    }
    writer::as_deleted(&copy.session, &contents, database.layout)
}

fn establish(copy: &Unpacked, target: &dyn Store) -> Result<()> {
    if places::has_old_layout(crate::disk::folder_of(target.path()), target.path()) {
        // OpenCode moves those only into a database that it makes itself.
        return Err(Error::refused(
            "OpenCode's sessions here are in the files of an early release",
        )
        .hint("start a recent OpenCode once, and try again"));
    }
    let store = store_of(copy);
    let database = store.open(sqlite::open_to_read)?;
    establish_database(&database.connection, target.path(), "", |_| true, &seeds(&database)?)
}
