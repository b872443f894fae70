//! The sessions that a running Claude Code has registered.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::disk;
use crate::session::SessionId;
use crate::store::{files, process};

pub const FOLDER: &str = "sessions";

pub fn signs(root: &Path) -> HashMap<SessionId, String> {
    let sign = |path: &Path| {
        let entry: Value = files::read_json(path)?;
        let (pid, id) = (entry["pid"].as_i64()?, entry["sessionId"].as_str()?);
        (process::exists(pid) && !is_another(pid, &entry["procStart"]))
            .then(|| (id.into(), format!("open in Claude Code, process {pid}")))
    };
    // The keys that lie beside these files are never opened.
    let entries = files::entries(&root.join(FOLDER)).unwrap_or_default();
    let registered = entries.iter().filter(|(name, _)| name.ends_with(".json"));
    registered.filter_map(|(_, entry)| sign(&entry.path())).collect()
}

/// Whether a later process has taken the number. Only Linux tells.
fn is_another(pid: i64, told: &Value) -> bool {
    let started = || {
        let status = disk::read_text(format!("/proc/{pid}/stat").as_ref())?;
        // Field 22, counted from after the name, which can hold spaces.
        status.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse::<u64>().ok()
    };
    let told = told.as_u64().or_else(|| told.as_str()?.parse().ok());
    told.zip(started()).is_some_and(|(told, started)| told != started)
}
