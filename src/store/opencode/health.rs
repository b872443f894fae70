//! What `doctor` says of an OpenCode store.

use super::{OLD_LAYOUT, OpenCode, has_old_layout};
use crate::session::{Result, format};
use crate::store::{Finding, sqlite};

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
        return Ok(vec![finding("format", &newer.0, None)]);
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
    Ok(findings)
}

fn finding(topic: &'static str, text: &str, advice: Option<&str>) -> Finding {
    Finding { topic, text: text.into(), advice: advice.map(Into::into) }
}
