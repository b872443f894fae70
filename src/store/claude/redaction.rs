//! Where Claude Code keeps a session's text outside its own files.

use super::PROJECTS;
use crate::store::files::Root;
use crate::store::secrets::{FileKind, Traces, paths_in};

const OWNED: FileKind = FileKind::Owned("sessionId");

pub fn traces(Root { path, .. }: &Root) -> Traces {
    let traces = Traces::default()
        .file(path.join("history.jsonl"), OWNED)
        .folder(&path.join("paste-cache"), FileKind::Mixed)
        .folder(&path.join("plans"), FileKind::Mixed)
        .folder(&path.join("shell-snapshots"), FileKind::Foreign)
        .folder(&path.join("backups"), FileKind::Foreign)
        .file(path.join("settings.json"), FileKind::Foreign)
        .file(path.join("CLAUDE.md"), FileKind::Foreign)
        .file(path.with_extension("json"), FileKind::Foreign);
    paths_in(&path.join(PROJECTS)).fold(traces, |traces, project| {
        traces
            .file(project.join("sessions-index.json"), OWNED)
            .folder(&project.join("memory"), FileKind::Foreign)
    })
}
