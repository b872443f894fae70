//! What `doctor` says of a Codex home.

use std::collections::HashSet;

use super::elsewhere::Elsewhere;
use super::state::{StateDatabase, TABLES};
use super::{ARCHIVE, Codex, SESSIONS, lines, rollout};
use crate::session::{Error, Order, Result, format};
use crate::store::unknown::Unknown;
use crate::store::{Access, Finding, files, sqlite};

pub fn examine(store: &Codex) -> Vec<Finding> {
    let failed = |error: Error| {
        let advice = error.hint.unwrap_or_else(|| "see whether Codex itself can open it".into());
        vec![Finding { topic: "format", text: error.message, advice: Some(advice) }]
    };
    let mut findings = format_findings(store).unwrap_or_else(failed);
    if store.access != Access::ReadOnly {
        findings.extend(files::examine_access(&store.home.join(SESSIONS)));
    }
    let is_rollout = |name: &str| name.starts_with("rollout-") && name.ends_with(".jsonl");
    findings.extend(lines::TYPES.examine(&store.home.join(SESSIONS), is_rollout));
    for folder in [SESSIONS, ARCHIVE] {
        findings.extend(files::examine_long_lines(&store.home.join(folder)));
    }
    findings
}

fn format_findings(store: &Codex) -> Result<Vec<Finding>> {
    let names = rollout::walk(&store.home)?.names;
    let files = format::count(names.len(), "rollout file");
    let plain = |text| Finding { topic: "format", text, advice: None };
    let Some(state) = StateDatabase::open(store, sqlite::open_to_read)? else {
        return Ok(vec![plain(format!("{files}, and no database of names"))]);
    };
    let rows = state.rows(store)?;
    let mut findings = vec![plain(format!("{files}, named in {}", state.path.display()))];
    let threads: HashSet<&str> = names.iter().map(rollout::Name::thread).collect();
    if let unlisted @ 1.. = threads.iter().filter(|&id| !rows.contains_key(&id.into())).count() {
        let unlisted = format::count(unlisted, "thread");
        findings.push(plain(format!("{unlisted} with no row there, which Codex may not list")));
    }
    let mut elsewhere: Vec<_> = rows.values().map(|row| &row.path).collect();
    elsewhere.order();
    let (copied, moved): (Vec<_>, Vec<_>) = elsewhere
        .into_iter()
        .filter_map(|path| Elsewhere::of(store, path))
        .partition(|it| matches!(it, Elsewhere::Original(_)));
    for alike in [copied, moved] {
        let Some(Error { message, hint, .. }) = alike.first().map(|it| it.refusal(store)) else {
            continue;
        };
        let text =
            format!("{} cannot be resumed here: {message}", format::count(alike.len(), "thread"));
        findings.push(Finding { topic: "resume", text, advice: hint });
    }
    findings.extend(Unknown::tables(&state.connection, TABLES)?.finding("table"));
    Ok(findings)
}
