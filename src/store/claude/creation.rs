//! The file of a new session: a parked one, or a fork.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::record::Record;
use super::transcript::{self, Step};
use super::{LONGEST_SLUG, locator, project_of, slug, typed};
use crate::session::{
    Action, Change, Error, Fingerprint, Message, Result, Role, Session, SessionId, Time, format,
};
use crate::store::files::{self, Draft, FindOriginal, Keep, Root};
use crate::store::operation::Creation;

/// The records that end a new session's file.
struct Ending {
    id: SessionId,
    title: Option<String>,
    cwd: Option<String>,
    branch: Option<String>,
    timestamp: String,
    /// What each adds to the fields that all tree records have.
    turns: Vec<Value>,
}

pub fn draft(
    root: &Root,
    change: &Change,
    creation: Creation<'_>,
    original: &mut FindOriginal<'_>,
) -> Result<Draft> {
    let ending = |cwd: Option<&Path>, notice: String| Ending {
        id: change.key.id.clone(),
        title: change.title.clone(),
        cwd: cwd.map(|cwd| cwd.display().to_string()),
        branch: None,
        timestamp: root.environment.now().rfc3339(),
        // The model never sees this. It dates the session, and makes it resumable.
        turns: vec![json!({
            "type": "system", "subtype": "informational", "content": notice, "level": "info",
        })],
    };
    match creation {
        Creation::Park { model: None, provider: None, cwd } => {
            let cwd = cwd.unwrap_or(&root.environment.cwd);
            let cwd = cwd.canonicalize().map_err(|cause| Error::file("find", cwd, &cause))?;
            park(&cwd, ending(Some(&cwd), "Parked".into()))
        }
        Creation::Fork { from, at, focus } => {
            let source = &original(from)?;
            let mut ending = ending(source.cwd.as_deref(), format!("Forked from {}", source.id));
            let brief = |focus| json!({"type": "user", "message": {"role": "user", "content": Action::brief(focus)}});
            ending.turns.extend(focus.map(brief));
            fork(root, source, at, ending)
        }
        Creation::Carry(history) => {
            let cwd = history.folder(&root.environment);
            let turns = history.messages_for(typed::is_mistaken).map(|it| turn(&it)).collect();
            let branch = history.branch.clone();
            let ending = Ending { turns, branch, ..ending(Some(cwd), String::new()) };
            Ok(Draft {
                path: locator::file_in(&project_of(&cwd.to_string_lossy()), &ending.id),
                notes: Vec::new(),
                fill: Box::new(move |out| ending.write(None, out)),
            })
        }
        Creation::Park { .. } => {
            Err(Error::refused("Claude Code keeps no model or provider for an empty session")
                .hint("park it without, and resume it with `-- --model NAME`"))
        }
    }
}

/// What the record of a message from another agent adds. It names no model, so that Claude Code
/// goes on with its usual one.
fn turn(Message { role, text, time, .. }: &Message) -> Value {
    let message = match role {
        Role::User => json!({"role": "user", "content": text}),
        Role::Assistant => json!({
            "id": format!("msg_{}", uuid::Uuid::new_v4().simple()), "type": "message",
            "role": "assistant", "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn", "stop_sequence": null,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }),
    };
    json!({"type": role.name(), "message": message, "timestamp": time.map(Time::rfc3339)})
}

fn park(cwd: &Path, ending: Ending) -> Result<Draft> {
    let project = slug(&cwd.to_string_lossy());
    if project.len() > LONGEST_SLUG {
        return Err(Error::refused("that folder's path is too long to tell where it is filed")
            .hint("park it from a folder higher up"));
    }
    Ok(Draft {
        path: locator::file_in(&project, &ending.id),
        notes: vec![format!("in {}", cwd.display())],
        fill: Box::new(move |out| ending.write(None, out)),
    })
}

fn fork(root: &Root, source: &Session, at: Option<usize>, ending: Ending) -> Result<Draft> {
    let original = locator::file_of(source);
    let path = original.with_file_name(format!("{}.jsonl", ending.id));
    let (original, from) = (root.path.join(original), source.id.clone());
    let mut outline = transcript::outline(&original)?;
    let is_message = |&at: &usize| !matches!(outline[at], Step::Record { is_message: false, .. });
    let messages: Vec<usize> = (0..outline.len()).filter(is_message).collect();
    let carried = Draft::carried(at, messages.len())?;
    if carried < messages.len() {
        let last = messages[carried - 1];
        let is_template =
            |&at: &usize| matches!(outline[at], Step::Record { is_template: true, .. });
        outline.truncate((last..messages[carried]).find(is_template).unwrap_or(last) + 1);
    }
    let fill = move |out: &mut dyn Write| {
        // Each record to copy, with whether its parent may be stale and the prompts queued after it.
        let (mut wanted, mut leaf) = (HashMap::<Fingerprint, (bool, Vec<Message>)>::new(), None);
        for step in outline {
            match (step, leaf.and_then(|id| wanted.get_mut(&id))) {
                (Step::Record { id, may_be_stale, .. }, _) => {
                    wanted.insert(id, (may_be_stale, Vec::new()));
                    leaf = Some(id);
                }
                (Step::Queued(prompt), Some((_, queued))) => queued.push(prompt),
                (Step::Queued(prompt), None) => write_queued(&prompt, &ending.id, out)?,
            }
        }
        let (mut last, mut written) = (None::<String>, Ok(()));
        let mut copied = HashSet::new();
        files::read_lines(File::open(original)?, Keep::All, |line| {
            let Some(record) = Record::<IgnoredAny>::parse(line) else { return false };
            let Some(uuid) = record.uuid.as_deref().filter(|_| written.is_ok()) else {
                return true;
            };
            if let Some((may_be_stale, queued)) = wanted.remove(&Fingerprint::of(uuid)) {
                let mut line = adopt(line, &from, &ending.id, uuid);
                // Claude Code stops at a gap that our reading passes over.
                if let Some((parent, last)) = record.parent_uuid.as_deref().zip(last.as_deref())
                    && (may_be_stale
                        || !(copied.contains(parent)
                            || wanted.contains_key(&Fingerprint::of(parent))))
                {
                    line = line.replacen(&json!(parent).to_string(), &json!(last).to_string(), 1);
                }
                written = writeln!(out, "{line}").and_then(|()| {
                    queued.iter().try_for_each(|prompt| write_queued(prompt, &ending.id, out))
                });
                copied.insert(uuid.to_owned());
                last = Some(uuid.into());
            }
            true
        })?;
        written?;
        let is_leaf = |uuid: &&String| leaf == Some(Fingerprint::of(&***uuid));
        ending.write(copied.iter().find(is_leaf).cloned(), out)
    };
    Ok(Draft { path, notes: vec![format::count(carried, "message")], fill: Box::new(fill) })
}

/// The records of a prompt that passed through the queue.
fn write_queued(prompt: &Message, id: &SessionId, out: &mut dyn Write) -> io::Result<()> {
    ["enqueue", "remove"].iter().try_for_each(|operation| {
        let record = json!({
            "type": "queue-operation", "operation": operation,
            "timestamp": prompt.time.map(Time::rfc3339), "sessionId": id, "content": prompt.text,
        });
        writeln!(out, "{record}")
    })
}

/// The record as `/branch` would copy it. It is edited as text, since Claude Code relies on the
/// order of fields, and so that all else stays as it is.
fn adopt(line: &str, from: &SessionId, id: &SessionId, uuid: &str) -> String {
    let field = |id| format!(r#""sessionId":"{id}""#);
    let mut line = line.replace(&field(from), &field(id));
    // The picker leaves out a session that began with `-p` or an SDK.
    for entrypoint in ["sdk-cli", "sdk-ts", "sdk-py"] {
        line = line.replace(&format!(r#""entrypoint":"{entrypoint}""#), r#""entrypoint":"cli""#);
    }
    if let Some(start) = line.rfind(r#","forkedFrom":{"sessionId":"#)
        && let Some(length) = line[start..].find('}')
    {
        line.replace_range(start..=start + length, "");
    }
    line.pop();
    format!(r#"{line},"forkedFrom":{}}}"#, json!({"sessionId": from, "messageUuid": uuid}))
}

impl Ending {
    fn write(self, mut parent: Option<String>, out: &mut dyn Write) -> io::Result<()> {
        for turn in self.turns {
            let uuid = uuid::Uuid::new_v4().to_string();
            let mut record = json!({
                "parentUuid": parent.replace(uuid.clone()), "isSidechain": false, "uuid": uuid,
                "timestamp": self.timestamp, "userType": "external", "entrypoint": "cli",
                "cwd": self.cwd, "sessionId": self.id,
            });
            if let Some(branch) = &self.branch {
                record["gitBranch"] = json!(branch);
            }
            for (name, value) in turn.as_object().into_iter().flatten() {
                record[name] = value.clone();
            }
            writeln!(out, "{record}")?;
        }
        let mut titles = self.title.iter().flat_map(|title| title_records(&self.id, title));
        titles.try_for_each(|record| writeln!(out, "{record}"))
    }
}

/// The first serves the picker. Without the second, a resumed window shows the earlier name.
pub fn title_records(id: &SessionId, title: &str) -> [Value; 2] {
    [
        json!({"type": "custom-title", "customTitle": title, "sessionId": id}),
        json!({"type": "agent-name", "agentName": title, "sessionId": id}),
    ]
}
