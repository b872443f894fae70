//! The file of a session that is carried over from another agent.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::locator::ROOT_MARK;
use super::relocation::{project_for, require_markable};
use super::transcript::ACKNOWLEDGEMENT;
use super::{CHATS, PROJECTS, fork, said};
use crate::session::{Change, History, Message, Result, Role, Time};
use crate::store::files::{Draft, Root};
use crate::store::folder_names::hash;

pub fn draft(root: &Root, change: &Change, history: &History) -> Result<Draft> {
    let (id, now, cwd) =
        (&change.key.id, root.environment.now(), history.folder(&root.environment));
    require_markable(cwd)?;
    let project = project_for(root, cwd, |_| false)?;
    let path = Path::new(PROJECTS).join(project).join(CHATS).join(fork::file_name(id, now));
    let header = json!({
        "sessionId": id, "projectHash": hash(cwd), "startTime": now.rfc3339(),
        "lastUpdated": now.rfc3339(), "kind": "main", "summary": change.title,
    });
    let mut records = vec![header];
    for message in history.messages_for(is_mistaken) {
        let mut record = json!({
            "id": uuid::Uuid::new_v4().to_string(), "timestamp": message.time.map(Time::rfc3339),
        });
        (record["type"], record["content"]) = match message.role {
            Role::User => ("user".into(), json!([{"text": message.text}])),
            Role::Assistant => ("gemini".into(), json!(message.text)),
        };
        // This field says that all of it was typed, and none pasted in by `@file`.
        if message.role == Role::User && message.text.contains(said::FILES_START) {
            record["displayContent"] = record["content"].clone();
        }
        records.push(record);
    }
    let fill = move |out: &mut dyn Write| records.iter().try_for_each(|it| writeln!(out, "{it}"));
    Ok(Draft { path, notes: Vec::new(), fill: Box::new(fill) })
}

/// The file by which Gemini CLI knows the project of the chat at `path` for its folder's.
pub fn mark(root: &Root, history: &History, path: &Path) -> (PathBuf, Vec<u8>) {
    let project: PathBuf = path.iter().take(2).collect();
    let cwd = history.folder(&root.environment);
    (project.join(ROOT_MARK), cwd.as_os_str().as_encoded_bytes().into())
}

fn is_mistaken(message: &Message) -> bool {
    match message.role {
        // On a resume, Gemini CLI leaves out a prompt that starts like a command.
        Role::User => {
            message.text.trim_start().starts_with(['/', '?']) || !said::is_plain(&message.text)
        }
        Role::Assistant => message.text == ACKNOWLEDGEMENT,
    }
}
