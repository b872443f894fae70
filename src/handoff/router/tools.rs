//! Entries from tool calls: files written, commits, test runs and to-do lists.

use std::collections::BTreeMap;

use super::paths::Paths;
use super::{Entry, QUOTATION, Section};
use crate::handoff::{Export, secrets};
use crate::session::{Fact, GitCommit, Role, Todo, TodoStatus, ToolCall, text};

pub fn entries(export: &Export<'_>, paths: &mut Paths<'_>) -> Vec<Entry> {
    let mut found = Vec::new();
    // Only the last word on each file, each test command and the to-do list counts.
    let (mut files, mut tests, mut todos) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for call in &export.transcript.tool_calls {
        let Some(number) = reporting_message(export, call) else { continue };
        for fact in &call.facts {
            match fact {
                Fact::Changed(path) => _ = files.insert(paths.resolve(path).ok_or(path), number),
                Fact::Commit(GitCommit { hash, subject }) => {
                    let hash = hash.as_ref().map(|hash| format!(" {hash}")).unwrap_or_default();
                    let text = format!("Commit{hash}: {}", brief(subject));
                    found.push(Entry::new(Section::Checkpoints, text, number, 8));
                }
                Fact::Tests { command, summary: Some(summary) } => {
                    let text = format!("`{}`: {}", brief(command), brief(summary));
                    tests.insert(command, Entry::new(Section::Checkpoints, text, number, 7));
                }
                Fact::Todos(list) => {
                    todos = list.iter().filter_map(|it| todo(it, number)).collect()
                }
                Fact::Tests { summary: None, .. } | Fact::Plan { .. } | Fact::Answer { .. } => {}
            }
        }
    }
    for (path, number) in files {
        let text = match path {
            Ok(path) => {
                paths.note_written(&path);
                paths.describe(&path)
            }
            Err(path) => format!("`{}` (unchecked: the session's folder is unknown)", brief(path)),
        };
        found.push(Entry::new(Section::Deliverables, secrets::mask(&text).0, number, 7));
    }
    found.into_iter().chain(tests.into_values()).chain(todos).collect()
}

/// A call is cited by the reply after it, or else the message before.
fn reporting_message(export: &Export<'_>, call: &ToolCall) -> Option<usize> {
    let messages = &export.messages;
    let next = messages.partition_point(|numbered| numbered.number <= call.position);
    if !export.keeps_what_follows(call.position) {
        return None;
    }
    let reply = messages.get(next).filter(|numbered| numbered.message.role == Role::Assistant);
    reply.or_else(|| messages.get(next.saturating_sub(1))).map(|numbered| numbered.number)
}

fn todo(todo: &Todo, number: usize) -> Option<Entry> {
    let (section, label, weight) = match todo.status {
        TodoStatus::Cancelled => return None,
        TodoStatus::Done => (Section::Checkpoints, "Done", 3),
        TodoStatus::InProgress => (Section::Progress, "In progress", 10),
        TodoStatus::Blocked => (Section::Open, "Blocked", 9),
        TodoStatus::Pending => (Section::Open, "To do", 9),
    };
    let wording = text::excerpt(&secrets::mask(&todo.text).0, QUOTATION);
    Some(Entry::new(section, format!("{label}: {wording}"), number, weight))
}

fn brief(said: &str) -> String {
    text::excerpt(&secrets::mask(said).0, 100)
}
