//! When `hermes sessions optimize` can be left to compact the store.

use super::{Hermes, installation};
use crate::store::compacting::{Database, OwnCommand};
use crate::store::sqlite;

pub fn database(store: &Hermes) -> Database {
    let command = is_installed_for(store).then(|| OwnCommand {
        launch: store.command(&["sessions", "optimize"]),
        success: "Database size:",
    });
    Database { path: store.database.clone(), command }
}

/// Hermes migrates whatever store it opens, and furnishes its home. So it is run only on its own
/// homes, and only if the store already has the installed release's schema.
fn is_installed_for(store: &Hermes) -> bool {
    let stored = || {
        let connection = sqlite::open_to_read(&store.database).ok()?;
        connection.query_row("SELECT version FROM schema_version", [], |row| row.get(0)).ok()
    };
    store.id.alias().is_none()
        && installation::schema_version(&store.environment).is_some_and(|it| Some(it) == stored())
}
