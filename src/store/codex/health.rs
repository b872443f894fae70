//! What `doctor` says of a Codex home.

use std::collections::HashSet;

use super::state::State;
use super::{ARCHIVE, Codex, SESSIONS, rollout};
use crate::session::{Error, Result, format};
use crate::store::{Finding, Standing, files, sqlite};

pub fn examine(store: &Codex) -> Vec<Finding> {
    let failed = |error: Error| {
        let advice = error.hint.unwrap_or_else(|| "see whether Codex itself can open it".into());
        vec![Finding { topic: "format", text: error.message, advice: Some(advice) }]
    };
    let mut findings = format_findings(store).unwrap_or_else(failed);
    if store.standing != Standing::ReadOnly {
        findings.extend(files::examine_access(&store.home.join(SESSIONS)));
    }
    for folder in [SESSIONS, ARCHIVE] {
        findings.extend(files::examine_long_lines(&store.home.join(folder)));
    }
    findings
}

fn format_findings(store: &Codex) -> Result<Vec<Finding>> {
    let names = rollout::walk(&store.home)?.names;
    let files = format::count(names.len(), "rollout file");
    let plain = |text| Finding { topic: "format", text, advice: None };
    let Some(state) = State::open(store, sqlite::open_to_read)? else {
        return Ok(vec![plain(format!("{files}, and no database of names"))]);
    };
    let rows = state.rows(store)?;
    let mut findings = vec![plain(format!("{files}, named in {}", state.path.display()))];
    let threads: HashSet<&str> = names.iter().map(rollout::Name::thread).collect();
    if let unlisted @ 1.. = threads.iter().filter(|&id| !rows.contains_key(&id.into())).count() {
        let unlisted = format::count(unlisted, "thread");
        findings.push(plain(format!("{unlisted} with no row there, which Codex may not list")));
    }
    if let copied @ 1.. = rows.values().filter(|row| !store.contains(&row.path)).count() {
        findings.push(Finding {
            topic: "resume",
            text: format!(
                "this home is a copy: the rows of {} lead to the original",
                format::count(copied, "thread")
            ),
            advice: Some("resume them in the original, as Codex would write there".into()),
        });
    }
    Ok(findings)
}
