//! The stores that the journal names, and filing one's records under another.

use rusqlite::Connection;

use super::{Journal, damaged, to_json};
use crate::session::{Result, StoreId};

pub struct KnownStore {
    pub id: StoreId,
    /// The user has asked not to be warned that it is missing.
    pub dismissed: bool,
}

/// How much the journal holds of one store.
#[derive(Clone, Copy, Default)]
pub struct Holdings {
    pub commits: u32,
    pub marks: u32,
}

impl Journal {
    pub fn stores(&self) -> Result<Vec<KnownStore>> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached("SELECT id, dismissed FROM stores")?;
            let rows = statement.query_map([], |row| <(String, bool)>::try_from(row))?;
            let known = |(id, dismissed): (String, bool)| {
                let id = serde_json::from_str(&id).map_err(|_| damaged("the name of a store"))?;
                Ok(KnownStore { id, dismissed })
            };
            rows.map(|row| known(row?)).collect()
        })
    }

    pub fn holdings(&self, store: &StoreId) -> Result<Holdings> {
        let sql = "SELECT count(DISTINCT commit_number),
                       (SELECT count(*) FROM marks WHERE store = ?1 AND kind != 'parent')
                   FROM steps WHERE store = ?1 AND commit_number > 0";
        self.read(|connection| {
            let (commits, marks) =
                connection.query_row(sql, [store.token()], |row| row.try_into())?;
            Ok(Holdings { commits, marks })
        })
    }

    pub fn dismiss(&self, store: &StoreId) -> Result<()> {
        let sql = "UPDATE stores SET dismissed = 1 WHERE token = ?";
        self.write(|connection| Ok(connection.execute(sql, [store.token()]).map(drop)?))
    }

    /// Gives the steps, copies and marks of `old` to `new`, beside any that it has.
    pub fn refile(&self, old: &StoreId, new: &StoreId) -> Result<()> {
        self.write(|connection| {
            rename_in_changes(connection, old, new)?;
            for sql in [
                "UPDATE steps SET store = ?2 WHERE store = ?1",
                "UPDATE OR REPLACE segments SET store = ?2 WHERE store = ?1",
                "UPDATE OR REPLACE marks SET store = ?2 WHERE store = ?1",
            ] {
                connection.execute(sql, (old.token(), new.token()))?;
            }
            connection.execute("DELETE FROM stores WHERE token = ?", [old.token()])?;
            note(connection, new)
        })
    }
}

pub(super) fn note(connection: &Connection, store: &StoreId) -> Result<()> {
    let mut statement =
        connection.prepare_cached("REPLACE INTO stores (token, id) VALUES (?, ?)")?;
    Ok(statement.execute((store.token(), to_json(store)?)).map(drop)?)
}

/// Edits the JSON as it stands, which keeps whatever a later release has put in it.
fn rename_in_changes(connection: &Connection, old: &StoreId, new: &StoreId) -> Result<()> {
    for key in ["$.key.store", "$.keeper.store", "$.from.store"] {
        connection.execute(
            "UPDATE steps SET change = json_set(change, ?1, json(?2))
             WHERE change ->> (?1 || '.agent') = ?3 AND change ->> (?1 || '.place') = ?4",
            (key, to_json(new)?, old.agent(), old.place()),
        )?;
    }
    Ok(())
}
