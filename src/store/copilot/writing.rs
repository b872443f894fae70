//! The events that we write, and what a move changes.

use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::events::FORKED_FROM;
use super::{Copilot, DATABASE, LOG, SESSIONS, SHAPE, live, workspace};
use crate::session::{Message, Relocation, Result, Role, Session, SessionId, Time};
use crate::store::files::{Moving, Root};
use crate::store::logs::{self, About, Writing};
use crate::store::rewriting::Rewrite;

/// Where events name a folder.
const FOLDERS: [&[&str]; 4] = [
    &["data", "context", "cwd"],
    &["data", "context", "gitRoot"],
    &["data", "cwd"],
    &["data", "gitRoot"],
];

/// They tell of the original's start and spending, or would have a fork repeat its timed prompts.
const NOT_COPIED: [&str; 8] = [
    "session.start",
    "session.resume",
    "session.shutdown",
    "session.usage_record",
    "session.usage_checkpoint",
    "session.schedule_created",
    "session.schedule_rearmed",
    "session.schedule_cancelled",
];

fn event(kind: &str, time: Time, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": null, "timestamp": time.rfc3339(), "parentId": null})
}

impl Writing for Copilot {
    fn log_for(&self, about: &About<'_>) -> PathBuf {
        [SESSIONS, about.id.as_str(), LOG].iter().collect()
    }

    fn opening(&self, about: &About<'_>) -> Vec<Value> {
        let mut start = json!({
            "sessionId": about.id, "version": 1, "producer": "librarian",
            "copilotVersion": SHAPE.tested.last(), "startTime": about.now.rfc3339(),
            "context": {"cwd": about.cwd.to_string_lossy()},
        });
        let inherited = about.original.and_then(|original| original.model.as_deref());
        if let Some(model) = about.model[1].or(inherited) {
            start["selectedModel"] = model.into();
        }
        if let Some(branch) = about.branch {
            start["context"]["branch"] = branch.into();
        }
        let note = about.original.map(|original| {
            let note =
                json!({"infoType": "fork", "message": format!("{FORKED_FROM}{}.", original.id)});
            event("session.info", about.now, note)
        });
        [event("session.start", about.now, start)].into_iter().chain(note).collect()
    }

    fn copied(&self, record: Value, _: &About<'_>) -> Option<Value> {
        let is_left = NOT_COPIED.iter().any(|kind| record["type"] == *kind);
        (!is_left && record["data"]["infoType"] != "fork").then_some(record)
    }

    fn said(&self, message: &Message, about: &About<'_>) -> Vec<Value> {
        let kind = match message.role {
            Role::User => "user.message",
            Role::Assistant => "assistant.message",
        };
        let data = json!({"messageId": self.new_link(), "content": message.text});
        vec![event(kind, message.time.unwrap_or(about.now), data)]
    }

    fn titled(&self, _title: &str, _about: &About<'_>) -> Option<Value> {
        None
    }

    fn new_companion(&self, about: &About<'_>) -> String {
        workspace::new(about)
    }

    fn hold(&self, root: &Root, id: &SessionId) -> Result<Option<File>> {
        live::hold(root, id)
    }

    fn relocation(
        &self,
        root: &Root,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        let (mut rewrite, file) = (Rewrite::default(), root.path.join(logs::file_of(session)));
        let Some((old, _)) = relocation.of(session) else { return Ok(rewrite) };
        logs::patch_folders(&mut rewrite, &file, &FOLDERS, relocation)?;
        workspace::patch_folders(&mut rewrite, &file.with_file_name(workspace::FILE), relocation)?;
        DATABASE.set_folder(&mut rewrite, &root.path, &session.id, "cwd", relocation)?;
        if file.with_file_name("rewind-file-snapshots/index.json").exists() {
            rewrite.note("/rewind will look for its files in the old folder");
        }
        for (what, name) in [("trust", "config.json"), ("approvals", "permissions-config.json")] {
            moving.note_left(&mut rewrite, what, &root.path.join(name), old);
        }
        Ok(rewrite)
    }
}
