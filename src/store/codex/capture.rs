//! Codex's part in keeping a thread: its rollouts and the history that they begin in, its rows,
//! its names in the index, and what Codex has derived from it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::head::Head;
use super::listing::Family;
use super::open_home::OpenHome;
use super::removal::{EDGES, Manifest};
use super::returning::{Inherited, Kept};
use super::rollout::{Base, Meta, Name};
use super::state::{self, PINNED, StateDatabase, THREADS};
use super::writer::CodexWriter;
use super::{Codex, SESSIONS, derived, index, lines, root};
use crate::disk;
use crate::session::{Environment, Home, Result, Session, SessionId};
use crate::store::capture::{Capture, CapturedFile, Role, establish_database};
use crate::store::driver::StoreWriter;
use crate::store::files::{self, Bundle};
use crate::store::rows::{self, Table, Value};
use crate::store::unpacked::Unpacking;
use crate::store::{Record, Refusal, Store, Unpacked, sqlite};

pub const UNPACKING: Unpacking = Unpacking {
    open: |environment, home| Ok(Arc::new(sealed(environment, home))),
    own_store: |environment, _| Some(Arc::new(Codex::new(environment, root(environment), None))),
    as_deleted,
    establish,
    lay_out_deleted: None,
};

fn sealed(environment: &Environment, home: &Home) -> Codex {
    let store = Codex::new(environment, home.path.clone(), Some(home));
    Codex { databases: home.path.clone(), ..store }
}

fn seeds(StateDatabase { connection, shapes, .. }: &StateDatabase) -> Result<Vec<Table>> {
    let mut seeds = shapes.whole(connection, &[derived::MIGRATIONS])?;
    seeds.push(shapes.read(connection, ("thread_sections", "id"), &[Value::text(PINNED)])?);
    Ok(seeds)
}

fn index_lines(open_home: &OpenHome<'_>, threads: &[SessionId]) -> Result<Vec<String>> {
    let index = open_home.index()?;
    Ok(threads.iter().flat_map(|thread| index.lines(thread)).collect())
}

/// The other threads' rollouts in which any of these files begins, each with as many of its bytes
/// as they use. What follows is the other thread's alone.
fn inherited(open_home: &OpenHome<'_>, family: &Family) -> Result<Vec<(Name, Vec<u8>)>> {
    let (home, mut used) = (&open_home.store.home, BTreeMap::<Name, u64>::new());
    let mut waiting: Vec<Base> = family.files().filter_map(|it| it.meta.base.clone()).collect();
    while let Some(Base { rollout, end_byte_offset }) = waiting.pop() {
        if family.files().any(|file| file.name.rollout() == rollout) {
            continue;
        }
        let names = open_home.names_of(&rollout)?.into_iter().filter(|it| it.rollout() == rollout);
        let Some(name) = names.min_by_key(|name| name.rank()) else { continue };
        if !used.contains_key(name) {
            waiting.extend(Meta::read(home, name)?.base);
        }
        let most = used.entry(name.clone()).or_default();
        *most = end_byte_offset.max(*most);
    }
    let read = |(name, length): (Name, u64)| {
        let (path, mut bytes) = (home.join(name.path()), Vec::new());
        let read = lines::open(&path).and_then(|file| file.take(length).read_to_end(&mut bytes));
        read.map(|_| (name, bytes)).map_err(|cause| files::unreadable(&path, &cause))
    };
    used.into_iter().map(read).collect()
}

pub fn capture(open_home: &OpenHome<'_>, session: &Session) -> Result<Capture> {
    let (store, family) = (open_home.store, Family::of(session).ok_or(Refusal::Gone)?);
    let own = |name: &Name| CapturedFile::at(&store.home, name.path().into(), Role::Conversation);
    let mut files: Vec<_> = family.files().map(|file| own(&file.name)).collect();
    for (name, bytes) in inherited(open_home, &family)? {
        // Under one name, whether its thread is archived or compressed.
        let path = name.placed(false).plain_path(Path::new(""));
        files.push(CapturedFile::excerpt(path, Role::Conversation, bytes));
    }
    let threads = family.thread_ids();
    let names: String = index_lines(open_home, &threads)?.into_iter().map(|it| it + "\n").collect();
    if !names.is_empty() {
        files.push(CapturedFile::excerpt(index::FILE, Role::State, names.into()));
    }

    let (mut databases, mut ids) = (Vec::new(), Vec::new());
    for thread in &threads {
        ids.extend(open_home.row(thread)?.map(|_| Value::text(thread.as_str())));
    }
    if let Some(state @ StateDatabase { connection, shapes, path, .. }) = open_home.state()? {
        databases.push(sqlite::snapshot(connection, || {
            let mut tables = vec![shapes.read(connection, (THREADS, "id"), &ids)?];
            shapes.add_dependents(connection, &mut tables, &[THREADS])?;
            tables.push(shapes.read(connection, EDGES, &ids)?);
            let name = path.file_name().unwrap_or_default();
            shapes.captured(connection, name, || seeds(state), tables, &[])
        })?);
    }
    // Without a row of ours there, databases outside the home may be another home's.
    if !ids.is_empty() || store.contains(&store.databases) {
        let ids = derived::ids(family.files().map(|file| &file.name));
        for database in open_home.derived() {
            databases.extend(database.capture(&ids)?);
        }
    }
    Ok(Capture { files, databases })
}

fn as_deleted(copy: &Unpacked, _target: &dyn Store, folder: &Path) -> Result<Record> {
    let store = sealed(&copy.sealed, &copy.home);
    let (open_home, family) =
        (OpenHome::new(&store), Family::of(&copy.session).ok_or(Refusal::Gone)?);
    let mut manifest = Manifest::of(&open_home, &copy.session, &family)?;
    let paths: Vec<_> = manifest.names.iter().skip(1).map(|name| name.path().into()).collect();
    manifest.bundle = Bundle::keep(&store.home, manifest.bundle.main(), &paths, folder)?;
    let mut kept = Kept {
        lines: index_lines(&open_home, &manifest.threads)?,
        inherited: Vec::new(),
        had_database: open_home.state()?.is_some(),
    };
    for (name, bytes) in inherited(&open_home, &family)? {
        kept.inherited.push(Inherited::save(&name, &bytes, folder)?);
    }
    let ids = derived::ids(manifest.names.iter());
    let derived: Result<Vec<_>> = open_home.derived().iter().map(|it| it.rows(&ids)).collect();
    let body = rows::pack(&(manifest.rows(open_home.state()?)?, derived?))?;
    let head = Head::Kept(manifest, kept);
    Ok(Record { version: CodexWriter::version_of(&head), head: rows::pack(&head)?, body })
}

fn establish(copy: &Unpacked, target: &dyn Store) -> Result<()> {
    let homes = copy.environment.settings.homes.iter().map(|home| &home.value);
    let added = homes.into_iter().find(|home| Some(&*home.name) == target.id().alias());
    let target = Codex::new(&copy.environment, target.path().into(), added);
    disk::make_folder(&target.home.join(SESSIONS))?;
    let store = sealed(&copy.sealed, &copy.home);
    let open_home = OpenHome::new(&store);
    // It has no note that the rollouts were taken in, so Codex gives a row to each that lacks one.
    if let Some(state) = open_home.state()?
        && state::newest(&target.databases, state::STATE).is_none()
    {
        let path = target.databases.join(state.path.file_name().unwrap_or_default());
        establish_database(&state.connection, &path, derived::PRAGMAS, |_| true, &seeds(state)?)?;
    }
    open_home.derived().iter().try_for_each(|database| database.establish(&target))
}
