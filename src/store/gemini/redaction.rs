//! Where Gemini CLI keeps a session's text outside its own files.

use super::PROJECTS;
use crate::store::files::Root;
use crate::store::secrets::{FileKind, Traces, paths_in};

pub fn traces(Root { path, .. }: &Root) -> Traces {
    paths_in(&path.join(PROJECTS))
        .fold(Traces::default(), |traces, project| {
            traces
                .file(project.join("logs.json"), FileKind::Owned("sessionId"))
                // The shell's history, and what `/resume save` wrote.
                .folder(&project, FileKind::Mixed)
        })
        .file(path.join("GEMINI.md"), FileKind::Foreign)
}
