//! Reads one session's rows after another from a database, asking about its schema only once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::Connection;

use super::{CapturedDatabase, Role, schema};
use crate::session::{Order, Result};
use crate::store::rows::{self, Reference, Shape, Table, Value};

/// What has been learned of one connection's tables.
#[derive(Default)]
pub struct Tables {
    shapes: RefCell<HashMap<String, Rc<Shape>>>,
    references: OnceCell<Vec<Reference>>,
    common: OnceCell<(Arc<[String]>, Vec<Table>)>,
}

impl Tables {
    pub fn shape(&self, connection: &Connection, table: &str) -> Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.borrow().get(table) {
            return Ok(shape.clone());
        }
        let shape = Rc::new(Shape::of(connection, table)?);
        self.shapes.borrow_mut().insert(table.into(), shape.clone());
        Ok(shape)
    }

    /// As [`Table::read`], but empty if there is no such table or column.
    pub fn read(
        &self,
        connection: &Connection,
        (table, column): (&str, &str),
        values: &[Value],
    ) -> Result<Table> {
        let shape = self.shape(connection, table)?;
        match shape.has(column) && !values.is_empty() {
            true => shape.read(connection, column, values),
            false => Ok(Table::default()),
        }
    }

    /// Every row of those of these tables that are there.
    pub fn whole(&self, connection: &Connection, tables: &[&str]) -> Result<Vec<Table>> {
        tables.iter().map(|table| self.shape(connection, table)?.read_all(connection)).collect()
    }

    pub fn references(&self, connection: &Connection) -> Result<&[Reference]> {
        match self.references.get() {
            Some(read) => Ok(read),
            None => rows::references(connection).map(|it| &self.references.get_or_init(|| it)[..]),
        }
    }

    /// Adds the rows that a delete of these would take along, but for those of `left_out` tables.
    pub fn add_dependents(
        &self,
        connection: &Connection,
        tables: &mut Vec<Table>,
        left_out: &[&str],
    ) -> Result<()> {
        let references = self.references(connection)?;
        let mut next = 0;
        while next < tables.len() {
            for link in references.iter().filter(|link| link.cascades) {
                if !link.parent.eq_ignore_ascii_case(&tables[next].name)
                    || left_out.contains(&link.table.as_str())
                {
                    continue;
                }
                let keys = tables[next].values(&link.parent_column);
                let mut found = self.read(connection, (&link.table, &link.column), &keys)?;
                for seen in tables.iter().filter(|seen| seen.name == link.table) {
                    found.rows.retain(|row| !seen.rows.contains(row));
                }
                tables.extend((!found.rows.is_empty()).then_some(found));
            }
            next += 1;
        }
        Ok(())
    }

    /// Makes a capture of a session's `tables`, of which those named in `said` hold its messages.
    /// `seeds` reads the rows that even an empty store has, such as its list of migrations.
    pub fn captured(
        &self,
        connection: &Connection,
        path: impl Into<std::path::PathBuf>,
        seeds: impl FnOnce() -> Result<Vec<Table>>,
        tables: Vec<Table>,
        said: &[&str],
    ) -> Result<CapturedDatabase> {
        let (schema, seeds) = match self.common.get() {
            Some(common) => common,
            None => {
                let common = (schema::read(connection)?.into(), seeds()?);
                self.common.get_or_init(|| common)
            }
        };
        let tables = merge(seeds, tables, said);
        Ok(CapturedDatabase { path: path.into(), schema: schema.clone(), tables })
    }
}

/// One table of each name, with its role. `said` names those that hold the conversation.
fn merge(seeds: &[Table], tables: Vec<Table>, said: &[&str]) -> Vec<(Role, Table)> {
    let mut merged: Vec<Table> = Vec::new();
    for table in seeds.iter().cloned().chain(tables).filter(|it| !it.rows.is_empty()) {
        match merged.iter_mut().find(|it| it.name == table.name) {
            Some(same) => same.rows.extend(table.rows),
            None => merged.push(table),
        }
    }
    let with_role = |mut table: Table| {
        table.rows.order_by_key(|row| row.rowid);
        table.rows.dedup_by(|a, b| a.rowid.is_some() && a.rowid == b.rowid);
        let is_said = said.contains(&table.name.as_str());
        (if is_said { Role::Conversation } else { Role::State }, table)
    };
    merged.into_iter().map(with_role).collect()
}
