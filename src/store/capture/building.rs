//! Makes a database from a kept schema. That may come from another machine, so nothing in it is run
//! but single statements that create a table, an index, a view or a trigger.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Connection, OpenFlags};

use super::schema::{self, KEPT_SCHEMA, Kind, unquoted};
use super::{CapturedDatabase, Role};
use crate::disk;
use crate::session::{Error, Result, text};
use crate::store::rows::{Clash, Table};
use crate::store::{reach, sqlite};

/// A table with fewer rows is read as quickly without its indexes.
const INDEXED_ROWS: usize = 64;

fn indexed_table(sql: &str) -> Option<&str> {
    sql.split_once('(')?.0.split_whitespace().next_back().map(unquoted)
}

fn full_text_name(sql: &str) -> Option<&str> {
    sql.split_whitespace().nth(3).map(unquoted)
}

fn plain_table(table: &Table) -> String {
    let columns: Vec<_> = table.columns.iter().map(|name| sqlite::quote(name)).collect();
    format!("CREATE TABLE {} ({})", sqlite::quote(&table.name), columns.join(", "))
}

fn unsafe_statement(sql: &str) -> Error {
    let sql = text::quoted(&text::excerpt(sql, 60));
    Error::failed(format!("its copy's schema has a statement that is not safe to run: {sql}"))
        .hint("check the vault with `librarian vault verify`")
}

fn create(connection: &Connection, sql: &str) -> Result<()> {
    // Only the first is prepared, since preparing a pragma is enough to run it.
    let first = Batch::new(connection, sql).next()?;
    let is_all = |first: &rusqlite::Statement<'_>| first.expanded_sql().as_deref() == Some(sql);
    first.filter(is_all).ok_or_else(|| unsafe_statement(sql))?.execute([])?;
    Ok(())
}

/// Fills the empty file at `path`, which nobody else knows of, with no lock, journal or flush.
fn fill(path: &Path, pragmas: &str, work: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs(path, flags, c"unix-none")?;
    connection.execute_batch(pragmas)?;
    connection.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY;
         PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; BEGIN",
    )?;
    work(&connection)?;
    Ok(connection.execute_batch("COMMIT")?)
}

impl CapturedDatabase {
    /// For rows whose schema is not known. Its columns have names and nothing else.
    pub(in crate::store) fn bare(path: &str, tables: Vec<Table>) -> Self {
        let schema = std::collections::BTreeSet::from_iter(tables.iter().map(plain_table));
        let tables = tables.into_iter().map(|table| (Role::Conversation, table)).collect();
        Self { path: path.into(), schema: schema.into_iter().collect(), tables }
    }

    /// Makes a database at `path` with these rows, to be read and not given to the agent.
    pub fn build(&self, path: &Path) -> Result<()> {
        let folder =
            fs::DirBuilder::new().recursive(true).mode(0o700).create(disk::folder_of(path));
        let file = || fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
        folder.and_then(|()| file()).map_err(|cause| Error::file("create", path, &cause))?;
        fill(path, "", |connection| {
            connection.execute_batch(&format!("CREATE TABLE {KEPT_SCHEMA} (sql)"))?;
            let mut keep = connection.prepare(&format!("INSERT INTO {KEPT_SCHEMA} VALUES (?)"))?;
            let mut indexes = Vec::new();
            for sql in self.schema.iter() {
                match Kind::of(sql).ok_or_else(|| unsafe_statement(sql))? {
                    Kind::Table => create(connection, sql)?,
                    Kind::Index => indexes.push(sql),
                    // Its rows are only read, so a plain table will do.
                    Kind::FullText => {
                        let mut tables = self.tables.iter().map(|(_, table)| table);
                        let own = tables.find(|table| full_text_name(sql) == Some(&table.name));
                        own.map(|table| create(connection, &plain_table(table))).transpose()?;
                    }
                    Kind::View | Kind::Trigger => {}
                }
                keep.execute([sql])?;
            }
            for (_, table) in self.tables.iter().filter(|(_, table)| !table.rows.is_empty()) {
                table.insert(connection, &table.rows, Clash::Fail)?;
                let is_needed = |sql: &mut &String| {
                    table.rows.len() >= INDEXED_ROWS && indexed_table(sql) == Some(&table.name)
                };
                indexes.extract_if(.., is_needed).try_for_each(|sql| create(connection, sql))?;
            }
            Ok(())
        })
    }
}

/// Makes a database for the agent at `path`, whole or not at all, unless one is there. It is like
/// the one that `built` was captured from, less the statements that fail `is_wanted`, and has no
/// rows but `seeds`.
pub fn establish_database(
    built: &Connection,
    path: &Path,
    pragmas: &str,
    is_wanted: impl Fn(&str) -> bool,
    seeds: &[Table],
) -> Result<()> {
    if reach::may_exist(path) {
        return Ok(());
    }
    // SQLite would play the old log into the new file.
    for log in ["-wal", "-journal"].map(|suffix| sqlite::beside(path, suffix)) {
        if log.metadata().is_ok_and(|log| log.len() > 0) {
            let message = format!("{} is left of a database that has gone", log.display());
            return Err(Error::refused(message).hint("close the agent, and move that file aside"));
        }
    }
    disk::make_folder(disk::folder_of(path))?;
    let failed = |cause| Error::file("create", path, &cause);
    let draft = disk::Draft::of(path).map_err(failed)?;
    fill(draft.path(), pragmas, |connection| {
        let schema = schema::read(built)?;
        schema.iter().filter(|sql| is_wanted(sql)).try_for_each(|sql| create(connection, sql))?;
        let mut seeds = seeds.iter().filter(|table| !table.rows.is_empty());
        seeds.try_for_each(|table| table.insert(connection, &table.rows, Clash::Fail))
    })?;
    draft.create([path.into()]).map(drop).map_err(failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_can_only_create() {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().join("outside");
        let attach = format!("ATTACH '{}' AS o", outside.display());
        let build = |name: usize, sql: &str| {
            let schema = [sql.to_owned()].into();
            let database = CapturedDatabase { path: "db".into(), schema, tables: Vec::new() };
            database.build(&folder.path().join(name.to_string()))
        };
        assert_eq!(build(0, "CREATE TABLE \"t\" (a, b DEFAULT ';')"), Ok(()));
        let bad = [
            &attach,
            &format!("CREATE TABLE t (a); {attach}"),
            &format!("VACUUM INTO '{}'", outside.display()),
            "CREATE TABLE t AS SELECT (1)",
            "CREATE TABLE \"t\"AS/**/SELECT(1)",
            "CREATE TEMP TABLE t (a)",
            "CREATE VIRTUAL TABLE t USING dbstat(main)",
        ];
        for (at, sql) in bad.into_iter().enumerate() {
            assert!(build(at + 1, sql).is_err(), "{sql}");
        }
        assert!(!outside.exists());
    }
}
