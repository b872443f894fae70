//! The records that we write to Pi's logs, and where a folder's logs belong.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::records::{CARRIER, SKILL};
use super::{Pi, SESSIONS, chosen_folder, is_flat, settings};
use crate::session::{Message, Relocation, Result, Role, Session};
use crate::store::files::{Moving, Root};
use crate::store::logs::{self, About, Format, Writing};
use crate::store::rewriting::Rewrite;

/// Two folders can share one, and Pi's picker then shows the sessions of both.
fn project_of(cwd: &Path) -> PathBuf {
    let cwd = cwd.to_string_lossy();
    let name = cwd.strip_prefix('/').unwrap_or(&cwd).replace(['/', '\\', ':'], "-");
    Path::new(SESSIONS).join(format!("--{name}--"))
}

/// Where Pi, started in `cwd`, looks for sessions.
fn folder_for(root: &Root, cwd: &Path) -> PathBuf {
    let chosen = chosen_folder(&root.environment);
    match chosen.as_ref().and_then(|folder| folder.strip_prefix(&root.path).ok()) {
        _ if is_flat(root) => PathBuf::new(),
        Some(folder)
            if folder.as_os_str().is_empty() || folder.parent() == Some(SESSIONS.as_ref()) =>
        {
            folder.into()
        }
        Some(_) | None => project_of(cwd),
    }
}

/// Its links come first, as in Pi's own.
fn record(kind: &str, time: &str, members: Value) -> Value {
    let mut record = json!({"type": kind, "id": null, "parentId": null, "timestamp": time});
    for (name, value) in members.as_object().into_iter().flatten() {
        record[name] = value.clone();
    }
    record
}

impl Writing for Pi {
    fn log_for(&self, about: &About<'_>) -> PathBuf {
        let name = format!("{}_{}.jsonl", about.now.rfc3339().replace([':', '.'], "-"), about.id);
        match about.original {
            Some(original) => logs::file_of(original).with_file_name(name),
            None => folder_for(about.root, about.cwd).join(name),
        }
    }

    fn opening(&self, about: &About<'_>) -> Vec<Value> {
        let (now, cwd) = (about.now.rfc3339(), about.cwd.to_string_lossy());
        // Pi converts an earlier version's records when it opens them, if the header says so.
        let version = about.original.and_then(logs::version_of).unwrap_or(self.latest_version());
        let mut header = json!({"type": "session", "version": version, "id": about.id, "timestamp": now, "cwd": cwd});
        if let Some(original) = about.original {
            let file = about.root.path.join(logs::file_of(original));
            header["parentSession"] = file.to_string_lossy().into();
        }
        vec![header]
    }

    /// Pi goes on with the model that is named last, and warns if it does not have that one.
    fn closing(&self, about: &About<'_>) -> Vec<Value> {
        let (usual, [provider, model]) = (settings(&about.root.environment), about.model);
        let provider = provider.or(usual["defaultProvider"].as_str());
        let model = model.or(usual["defaultModel"].as_str()).filter(|_| about.original.is_none());
        let change = |(provider, model)| {
            let members = json!({"provider": provider, "modelId": model});
            record("model_change", &about.now.rfc3339(), members)
        };
        Vec::from_iter(provider.zip(model).map(change))
    }

    /// A compaction may name any record, even a title, as the first that it keeps.
    fn copied(&self, record: Value, _: &About<'_>) -> Option<Value> {
        Some(record)
    }

    fn said(&self, message: &Message, about: &About<'_>) -> Vec<Value> {
        let time = message.time.unwrap_or(about.now);
        let content = json!([{"type": "text", "text": message.text}]);
        let mut said = match message.role {
            Role::User => json!({"role": "user", "content": content}),
            // Pi adds up the usage of every reply, and fails on one that has none.
            Role::Assistant => json!({
                "role": "assistant", "content": content, "stopReason": "stop",
                "api": CARRIER, "provider": CARRIER, "model": "carried",
                "usage": {
                    "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0,
                    "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0},
                },
            }),
        };
        said["timestamp"] = (time.0 / 1000).into();
        vec![record("message", &time.rfc3339(), json!({"message": said}))]
    }

    fn titled(&self, title: &str, about: &About<'_>) -> Option<Value> {
        Some(record("session_info", &about.now.rfc3339(), json!({"name": title})))
    }

    fn mistakes(&self, message: &Message) -> bool {
        message.role == Role::User && message.text.starts_with(SKILL)
    }

    fn new_link(&self) -> String {
        format!("{:08x}", fastrand::u32(..))
    }

    fn relocation(
        &self,
        root: &Root,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        let (mut rewrite, mut names) = (Rewrite::default(), HashSet::new());
        let Some((old, new)) = relocation.of(session) else { return Ok(rewrite) };
        for log in logs::files_of(session) {
            let (file, name) = (root.path.join(&log), log.file_name().unwrap_or_default());
            logs::patch_folders(&mut rewrite, &file, &[&["cwd"]], relocation)?;
            // A folder that the user chose serves every project.
            let is_filed = log.to_string_lossy().starts_with(&format!("{SESSIONS}/--"));
            if is_filed && names.insert(name.to_owned()) {
                rewrite.rename(&file, &root.path.join(project_of(&new)).join(name));
            }
        }
        moving.note_left(&mut rewrite, "trust", &root.path.join("trust.json"), old);
        Ok(rewrite)
    }
}
