//! What `doctor` says of a Hermes store.

use super::schema::TABLES;
use super::{Database, Hermes, configuration, guards};
use crate::session::{Result, format};
use crate::store::unknown::Unknown;
use crate::store::{Finding, sqlite};

const ROLES: &str = "assistant developer session_meta system tool user";

pub fn examine(store: &Hermes) -> Vec<Finding> {
    // A store that cannot be read is reported for every agent alike.
    let Ok(database) = store.open(sqlite::open_to_read) else { return Vec::new() };
    findings(&database).unwrap_or_else(|error| {
        let advice = Some("see whether Hermes itself can open it".into());
        vec![Finding { topic: "schema", text: error.message, advice }]
    })
}

fn findings(database: &Database<'_>) -> Result<Vec<Finding>> {
    let Database { connection, schema, store, .. } = database;
    let fact = |topic, text: &str| Finding { topic, text: text.into(), advice: None };
    let version = connection
        .query_row("SELECT version FROM schema_version", [], |row| row.get::<_, i64>(0))
        .map_or("no version number".into(), |number| format!("version {number}"));
    let runtime = if schema.has_runtime() { ", with the unified runtime" } else { "" };
    let mode = match sqlite::has_write_ahead_log(connection)? {
        true => "write-ahead log",
        false => "rollback journal; Hermes waits for our reads, so they are kept short",
    };
    let deletes = match guards::require_deletes(database) {
        Err(refusal) => format!("blocked, as {refusal}"),
        Ok(()) if schema.has_runtime() => {
            "can be undone; a session in the ledger needs the gateway stopped".into()
        }
        Ok(()) => "can be undone".into(),
    };
    let mut findings = vec![
        fact("schema", &format!("{version}{runtime}")),
        fact("journal mode", mode),
        fact("deletes", &deletes),
    ];
    let has_meta = |key: &str| {
        let statement = connection.prepare_cached("SELECT 1 FROM state_meta WHERE key = ?");
        statement.and_then(|mut statement| statement.exists([key])).unwrap_or_default()
    };
    if has_meta("fts_stale") || has_meta("fts_rebuild_high_water") {
        findings.push(fact("search", "Hermes is rebuilding its own index; ours is not affected"));
    }
    findings.push(match database.sweep() {
        None => fact("pruning", "off; Hermes deletes nothing by itself"),
        Some(sweep) => {
            let since = if sweep.knows_pins { "its last activity" } else { "its start" };
            let days = format::count(sweep.days as usize, "day");
            let text = format!("Hermes deletes an ended session {days} after {since}, archived or not (sessions.auto_prune in config.yaml)");
            fact("pruning", &text)
        }
    });
    if let Some(text) = configuration::fault(&store.home) {
        let advice = Some("mend it; until then Hermes uses its defaults, for pruning too".into());
        findings.push(Finding { topic: "settings", text, advice });
    }
    findings.extend(Unknown::tables(connection, TABLES)?.finding("table"));
    // A newer release shows in the newest rows, and reading them all would take long.
    let roles =
        "SELECT role, count(*) FROM (SELECT role FROM messages ORDER BY id DESC LIMIT 20000)
                 GROUP BY role";
    let mut unknown = Unknown::default();
    unknown.note_rows(connection, roles, ROLES)?;
    findings.extend(unknown.finding("record type"));
    Ok(findings)
}
