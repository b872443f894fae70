//! Claude Code's tool calls, each joined with its result.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::{Block, Blocks};
use super::typed;
use crate::session::text::strings_in;
use crate::session::{CallStatus, Depth, Fact, Fingerprint, Time, ToolCall, ToolKind};
use crate::store::files::Content;
use crate::store::tools::{self, diff};

#[derive(Default)]
pub struct Calls {
    /// In the file's order. A place is empty once its call has been taken.
    all: Vec<Option<ToolCall>>,
    by_id: HashMap<Fingerprint, usize>,
    /// Those of the current reply that have no result yet.
    awaited: HashSet<Fingerprint>,
    /// The call that started each sub-agent, by the sub-agent's id.
    starters: HashMap<String, Fingerprint>,
}

/// What a record tells of a result beside the text for the model.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    #[serde(rename = "type")]
    kind: Value,
    agent_id: Value,
    answers: Value,
    annotations: Value,
    plan: Value,
    structured_patch: Value,
}

fn kind_of(name: &str) -> ToolKind {
    match name {
        "Read" | "NotebookRead" | "View" | "WebFetch" | "web_fetch" => ToolKind::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "Replace" => ToolKind::Edit,
        "Bash" | "PowerShell" => ToolKind::Shell,
        "REPL" | "code_execution" => ToolKind::Program,
        "Grep" | "Glob" | "LS" | "WebSearch" | "web_search" => ToolKind::Search,
        "Task" | "Agent" => ToolKind::Delegate,
        "TodoWrite" | "TaskCreate" | "TaskUpdate" => ToolKind::Todos,
        "ExitPlanMode" | "exit_plan_mode" => ToolKind::Plan,
        "AskUserQuestion" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

impl Calls {
    /// Returns the call's place.
    pub fn start(&mut self, block: &Block<'_>, time: Option<Time>, depth: Depth) -> usize {
        let name = block.name.as_deref().unwrap_or_default();
        let id = Fingerprint::of(block.id.as_deref().unwrap_or_default());
        let arguments = block.input.map(|raw| tools::parse_arguments(raw.get()));
        let mut call =
            tools::start(name, kind_of(name), arguments.unwrap_or_default(), time, depth);
        if let (ToolKind::Plan, Some(text)) = (call.kind, call.arguments["plan"].as_str()) {
            call.facts.push(Fact::Plan { text: text.into(), is_approved: false });
        }
        // A quick tool's result is sometimes written before its call.
        let earlier = self.by_id.insert(id, self.all.len());
        match earlier.and_then(|at| self.all[at].take_if(|result| result.name.is_empty())) {
            Some(result) => tools::finish(&mut call, result.status, depth, || result.output),
            None => _ = self.awaited.insert(id),
        }
        self.all.push(Some(call));
        self.all.len() - 1
    }

    /// The place of a new call with no name, if the call that has this id is not known.
    pub fn stand_in(&mut self, id: &str, time: Option<Time>) -> Option<usize> {
        let next = self.all.len();
        (*self.by_id.entry(Fingerprint::of(id)).or_insert(next) == next).then(|| {
            self.all.push(Some(ToolCall { time, ..ToolCall::default() }));
            next
        })
    }

    /// Returns the user's words, if the result is a refusal or an answer that has some.
    pub fn finish(
        &mut self,
        id: &str,
        block: &Block<'_>,
        details: Option<&RawValue>,
        depth: Depth,
    ) -> Option<String> {
        let id = Fingerprint::of(id);
        self.awaited.remove(&id);
        let call = self.all[*self.by_id.get(&id)?].as_mut()?;
        let output = || block.content.and_then(text_of).unwrap_or_default();
        let is_error = block.is_error == true;
        let result = block.content.filter(|it| is_error && typed::may_be_refusal(it.get()));
        let result = result.and_then(text_of);
        let refusal = result.as_deref().and_then(typed::refusal);
        let status = match refusal {
            Some(_) => CallStatus::Refused,
            None if is_error => CallStatus::Failed,
            None => CallStatus::Succeeded,
        };
        tools::finish(call, status, depth, output);
        if let Some(words) = refusal {
            return match typed::answers_in_refusal(words) {
                Some(answers) => tools::answered(call, answers),
                None => Some(words.to_owned()).filter(|words| !words.is_empty()),
            };
        }
        let may_answer = call.kind == ToolKind::Question || call.name.is_empty();
        if is_error || (depth == Depth::Said && !may_answer) {
            return None;
        }
        let details = details.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let details: Details = details.unwrap_or_default();
        self.starters.extend(details.agent_id.as_str().map(|agent| (agent.into(), id)));
        match call.kind {
            _ if may_answer => return tools::answered(call, answers(&details, &output())),
            ToolKind::Plan => {
                let text = details.plan.as_str().or(call.arguments["plan"].as_str());
                call.facts = Vec::from_iter(
                    text.map(|it| Fact::Plan { text: it.into(), is_approved: true }),
                );
            }
            ToolKind::Edit => complete_diff(call, &details),
            _ => {}
        }
        None
    }

    pub fn note_starter(&mut self, agent: &str, call: &str) {
        self.starters.insert(agent.into(), Fingerprint::of(call));
    }

    /// The place of the call that started this sub-agent.
    pub fn starter(&self, agent: &str) -> Option<usize> {
        self.by_id.get(self.starters.get(agent)?).copied()
    }

    /// A new reply or prompt shows that no more results will come.
    pub fn stop_waiting(&mut self) {
        self.awaited.clear();
    }

    pub fn is_waiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn take(&mut self, at: usize) -> Option<ToolCall> {
        self.all[at].take()
    }
}

fn text_of(content: &RawValue) -> Option<String> {
    Some(match serde_json::from_str::<Blocks<'_>>(content.get()).ok()? {
        Content::Plain(text) => text,
        Content::Parts(blocks) => {
            blocks.into_iter().filter_map(|block| block.text).collect::<Vec<_>>().join("\n")
        }
    })
}

/// Some clients keep no details, and then the answers are in the text: `"Which?"="This", …`.
fn answers(details: &Details, output: &str) -> Vec<(String, String)> {
    let Some(given) = details.answers.as_object() else {
        let listed = output.strip_prefix("User has answered your questions: \"");
        let listed = listed.and_then(|it| it.rsplit_once("\". You can now")).unwrap_or_default().0;
        let pairs = listed.split("\", \"").filter_map(|pair| pair.split_once("\"=\""));
        return pairs.map(|(question, answer)| (question.into(), answer.into())).collect();
    };
    let with_notes = |(question, answer): (&String, &Value)| {
        let chosen = strings_in(answer).join(", ");
        let notes = details.annotations[question]["notes"].as_str().filter(|it| *it != chosen);
        (question.clone(), notes.map_or(chosen.clone(), |notes| format!("{chosen}\n{notes}")))
    };
    given.iter().map(with_notes).collect()
}

/// A write's arguments lack the old text. An edit's are better than this patch, whose tabs are lost.
fn complete_diff(call: &mut ToolCall, details: &Details) {
    let (Some(path), Some(diff)) = (call.paths.first(), &mut call.diff) else { return };
    let hunks = details.structured_patch.as_array().filter(|hunks| !hunks.is_empty());
    if diff.starts_with("--- ") {
        return;
    }
    if details.kind == "create" {
        diff.insert_str(0, "--- /dev/null\n");
    } else if let Some(hunks) = hunks {
        *diff = diff::header(Some(path), path);
        for hunk in hunks {
            let [old, old_lines, new, new_lines] = ["oldStart", "oldLines", "newStart", "newLines"]
                .map(|name| hunk[name].as_u64().unwrap_or_default());
            let _ = writeln!(diff, "@@ -{old},{old_lines} +{new},{new_lines} @@");
            let lines = strings_in(&hunk["lines"]);
            diff.extend(lines.into_iter().flat_map(|line| [line, "\n"]));
        }
    }
}
