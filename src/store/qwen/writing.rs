//! The records that we write to Qwen Code's logs, and how a session follows its folder.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::records::{REMINDER, subtype};
use super::{Qwen, SHAPE, id_in, places};
use crate::disk;
use crate::session::{Action, Error, Message, Relocation, Result, Role, Session, SessionId, Time};
use crate::store::files::{self, Moving, Root};
use crate::store::logs::{self, About, Writing};
use crate::store::process;
use crate::store::rewriting::Rewrite;
use crate::store::unknown::is_among;

/// What describes the original alone: its name, its source, its statistics and its saved files.
const NOT_COPIED: &str = "custom_title parent_session session_source turn_result ui_telemetry \
    file_history_snapshot branch_checkpoint";

/// Qwen Code knows its folder with all links resolved.
fn folder(about: &About<'_>) -> PathBuf {
    about.cwd.canonicalize().unwrap_or_else(|_| about.cwd.into())
}

fn record(kind: &str, time: Time, about: &About<'_>) -> Value {
    let mut record = json!({
        "uuid": null, "parentUuid": null, "sessionId": about.id, "timestamp": time.rfc3339(),
        "type": kind, "cwd": folder(about).to_string_lossy(), "version": SHAPE.tested[0],
    });
    if let Some(branch) = about.branch {
        record["gitBranch"] = branch.into();
    }
    record
}

impl Writing for Qwen {
    fn log_for(&self, about: &About<'_>) -> PathBuf {
        let project = match about.original {
            Some(original) => places::project_of(&logs::file_of(original)),
            None => places::project_for(&folder(about)),
        };
        project.join(format!("chats/{}.jsonl", about.id))
    }

    /// A log has no header.
    fn opening(&self, _: &About<'_>) -> Vec<Value> {
        Vec::new()
    }

    /// Qwen Code refuses a log that names two sessions, and takes the folder from the first record.
    fn copied(&self, mut record: Value, about: &About<'_>) -> Option<Value> {
        if is_among(subtype(&record), NOT_COPIED) {
            return None;
        }
        record["forkedFrom"] =
            json!({"sessionId": about.original?.id, "messageUuid": record["uuid"]});
        record["sessionId"] = about.id.as_str().into();
        record["cwd"] = about.cwd.to_string_lossy().into();
        Some(record)
    }

    fn said(&self, message: &Message, about: &About<'_>) -> Vec<Value> {
        let (kind, role, provenance) = match message.role {
            Role::User => ("user", "user", "real_user"),
            Role::Assistant => ("assistant", "model", "assistant_output"),
        };
        let mut record = record(kind, message.time.unwrap_or(about.now), about);
        record["provenance"] = provenance.into();
        record["message"] = json!({"role": role, "parts": [{"text": message.text}]});
        vec![record]
    }

    fn titled(&self, title: &str, about: &About<'_>) -> Option<Value> {
        let mut record = record("system", about.now, about);
        record["subtype"] = "custom_title".into();
        record["systemPayload"] = json!({"customTitle": title, "titleSource": "manual"});
        Some(record)
    }

    fn require_possible(&self, action: &Action) -> Result<()> {
        if let Action::Park { model, provider, .. } = action
            && (model.is_some() || provider.is_some())
        {
            return Err(Error::refused("Qwen Code resumes a session with its configured model")
                .hint("park it without one, and resume it with `-- --model NAME`"));
        }
        Ok(())
    }

    /// It takes such a start of a history for its own context, and drops it.
    fn mistakes(&self, message: &Message) -> bool {
        message.text.trim_start().starts_with(REMINDER)
            || message.text == "Got it. Thanks for the context!"
    }

    /// A writer that has leased the log stops recording when it finds a line that is not its own.
    fn require_appendable(&self, root: &Root, id: &SessionId) -> Result<()> {
        let lease = files::read_sign(&root.path.join(places::lease(id)))?;
        match lease["pid"].as_i64() {
            Some(pid) if lease["state"] != "sealed" && process::exists(pid) => {
                Err(Error::refused(format!("Qwen Code has locked it, in process {pid}"))
                    .hint("rename it there, or close it first"))
            }
            Some(_) | None => Ok(()),
        }
    }

    fn archive_note(&self) -> Option<&'static str> {
        Some("Qwen Code neither lists nor resumes an archived session")
    }

    fn archive_places(&self, log: &Path) -> Vec<[PathBuf; 2]> {
        id_in(log).into_iter().flat_map(|id| places::archived(log, &id)).collect()
    }

    fn relocation(
        &self,
        root: &Root,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        let (mut rewrite, log) = (Rewrite::default(), logs::file_of(session));
        let Some((old, new)) = relocation.of(session) else { return Ok(rewrite) };
        let file = root.path.join(&log);
        logs::patch_folders(&mut rewrite, &file, &[&["cwd"]], relocation)?;
        // After `/cd`, this file alone tells Qwen Code that the session is of its folder.
        let status = root.path.join(places::status(&log, &session.id));
        let [before, after] = [old, &new].map(|it| json!(it.to_string_lossy()).to_string());
        let bytes = disk::read(&status).unwrap_or_default();
        if let Some(at) = memchr::memmem::find(&bytes, before.as_bytes()) {
            rewrite.patch(&status, at as u64, before.as_bytes(), after.as_bytes());
        }

        let from = root.path.join(places::project_of(&log));
        let finder = relocation.place(places::finder(&log, old)).unwrap_or(new);
        let to = root.path.join(places::project_for(&finder));
        if !disk::is_same_place(&from, &to) {
            let moved = |path: &Path| to.join(PathBuf::from_iter(path.iter().skip(2)));
            rewrite.rename(&file, &moved(&log));
            for side in places::in_project(&log, &session.id) {
                rewrite.merge(&root.path.join(&side), &moved(&side));
            }
            let copies = files::copy_memory(&mut rewrite, &from.join("memory"), &to.join("memory"));
            rewrite.provide(&to, copies);
        }
        let trust = places::home_of(root).join("trustedFolders.json");
        moving.note_left(&mut rewrite, "trust", &trust, old);
        let prompts = root.path.join(places::prompts(old));
        if prompts.exists() {
            rewrite.note_of_folder(files::left_behind("prompt history", &prompts));
        }
        Ok(rewrite)
    }
}
