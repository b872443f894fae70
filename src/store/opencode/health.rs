//! What `doctor` says of an OpenCode store.

use super::{Database, Layout, OLD_LAYOUT, OpenCode, has_old_layout, places, transcript};
use crate::session::{Result, format};
use crate::store::unknown::Unknown;
use crate::store::{Finding, sqlite};

pub const TABLES: &str = "__drizzle_migrations account account_state blob blob_ref control_account \
    credential data_migration event event_sequence instruction_blob instruction_entry \
    instruction_state job kv message migration part permission project project_directory schedule \
    session session_context_epoch session_inbox session_input session_message session_part \
    session_share session_v2 todo workspace worktree";
const PART_TYPES: &str = "text reasoning tool file step-start step-finish compaction patch agent \
    subtask retry snapshot";

pub fn examine(store: &OpenCode) -> Vec<Finding> {
    if has_old_layout(&store.folder, &store.database) {
        return vec![finding("format", OLD_LAYOUT, Some("upgrade OpenCode and start it once"))];
    }
    findings(store).unwrap_or_else(|error| {
        let advice = error.hint.as_deref().unwrap_or("see whether OpenCode itself can open it");
        vec![finding("format", &error.message, Some(advice))]
    })
}

fn findings(store: &OpenCode) -> Result<Vec<Finding>> {
    let database = store.open_any_layout(sqlite::open_to_read)?;
    if let Some(newer) = database.newer()? {
        let tables = Unknown::tables(&database.connection, TABLES)?.finding("table");
        return Ok([finding("format", &newer.0, None)].into_iter().chain(tables).collect());
    }
    let count = |table: &str| -> Result<usize> {
        if !database.has(table) {
            return Ok(0);
        }
        let sql = format!("SELECT count(DISTINCT session_id) FROM {table}");
        Ok(database.connection.query_row(&sql, [], |row| row.get::<_, u32>(0))? as usize)
    };
    let sessions = database.layout.sessions();
    let newest = format!("SELECT version FROM {sessions} ORDER BY time_created DESC LIMIT 1");
    let release = database.connection.query_row(&newest, [], |row| row.get::<_, String>(0));
    let release = release.map(|release| format!(", its newest session from OpenCode {release}"));
    let mut findings =
        vec![finding("format", &format!("SQLite{}", release.unwrap_or_default()), None)];
    findings.push(finding("archive", "OpenCode's own picker shows archived sessions too", None));
    if let shared @ 1.. = count("session_share")? {
        let text = format!("{} cannot be deleted while shared", format::count(shared, "session"));
        findings.push(finding("changes", &text, None));
    }
    let read = places::databases_in(&store.folder);
    if read.first() == Some(&store.database) {
        let files = places::named_like_channels(&store.folder);
        for file in files.iter().filter(|file| !read.contains(file)) {
            let text = format!("{} is left alone; set OPENCODE_DB to read it", file.display());
            findings.push(finding("files", &text, None));
        }
    }
    findings.extend(Unknown::tables(&database.connection, TABLES)?.finding("table"));
    findings.extend(unknown_types(&database)?.finding("record type"));
    Ok(findings)
}

fn unknown_types(database: &Database<'_>) -> Result<Unknown> {
    let (connection, mut unknown) = (&database.connection, Unknown::default());
    let by_field = |table: &str, field: &str| {
        format!(
            "SELECT data ->> '{field}', count(*) FROM {table} WHERE json_valid(data) GROUP BY 1"
        )
    };
    match database.layout {
        Layout::One if !database.has_old_tables() => {}
        Layout::One => {
            unknown.note_rows(connection, &by_field("message", "role"), "user assistant")?;
            unknown.note_rows(connection, &by_field("part", "type"), PART_TYPES)?;
        }
        Layout::Two => {
            let messages = "SELECT type, count(*) FROM session_message GROUP BY 1";
            unknown.note_rows(connection, messages, transcript::MESSAGE_TYPES)?;
            let content = "SELECT piece.value ->> 'type', count(*) FROM session_message m,
                    json_each(iif(json_valid(m.data), m.data, '{}'), '$.content') piece
                WHERE m.type = 'assistant' AND piece.type = 'object' GROUP BY 1";
            unknown.note_rows(connection, content, "text reasoning tool")?;
        }
    }
    Ok(unknown)
}

fn finding(topic: &'static str, text: &str, advice: Option<&str>) -> Finding {
    Finding { topic, text: text.into(), advice: advice.map(Into::into) }
}
