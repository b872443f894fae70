//! Pairs a rollout's tool calls with their results.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::outcome::Outcome;
use super::record::{Record, parse, parts};
use crate::session::text::strings_in;
use crate::session::{CallStatus, Depth, Fact, Order, Time, ToolCall, ToolKind, Transcript};
use crate::store::tools::{self, diff};

/// How the id begins of a call that a script made. Only an event tells of such a call.
const NESTED: &str = "exec-";
/// What Codex says for the user who approves a plan, in the terminal and in the app.
const APPROVALS: [&str; 2] = ["Implement the plan.", "PLEASE IMPLEMENT THIS PLAN"];
/// An output's header ends within this many bytes.
const HEADER_BYTES: usize = 400;

/// The calls that later records may add to, each known by its index in the transcript's.
pub struct Calls {
    depth: Depth,
    /// By call id.
    awaited: HashMap<String, Awaited>,
    /// Commands that outlasted their call, by the id with which they are polled.
    running: HashMap<String, Running>,
    /// A plan that the user has not yet replied to.
    plan: Option<usize>,
    /// By thread id, the call that started each sub-agent. Empty at [`Depth::Said`].
    pub spawned: HashMap<String, usize>,
}

struct Awaited {
    at: usize,
    /// The process that it polls.
    polls: Option<String>,
    /// Each with its id.
    questions: Vec<(String, String)>,
}

struct Running {
    at: usize,
    call_id: String,
    /// All that it has printed, if that is needed.
    output: String,
}

/// What the screen showed as a command or a patch ended.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Ended {
    command: Value,
    cwd: String,
    status: String,
    success: Option<bool>,
    aggregated_output: Option<String>,
    stdout: Option<String>,
    changes: serde_json::Map<String, Value>,
}

fn kind(name: &str) -> ToolKind {
    match name {
        "shell" | "shell_command" | "exec_command" | "local_shell" | "container.exec" => {
            ToolKind::Shell
        }
        "exec" | "js_repl" => ToolKind::Program,
        "apply_patch" => ToolKind::Edit,
        "read_file" | "view_image" | "read_mcp_resource" => ToolKind::Read,
        "grep_files" | "list_dir" | "web_search" | "tool_search" => ToolKind::Search,
        "spawn_agent" | "spawn_agents_on_csv" => ToolKind::Delegate,
        "update_plan" => ToolKind::Todos,
        "request_user_input" | "request_user_input_async" => ToolKind::Question,
        _ => ToolKind::Other,
    }
}

impl Calls {
    pub fn new(depth: Depth) -> Self {
        let (awaited, running, spawned) = Default::default();
        Self { depth, awaited, running, plan: None, spawned }
    }

    pub fn begin(&mut self, transcript: &mut Transcript, item: &Record<'_>, time: Option<Time>) {
        let name = item.name.as_str().unwrap_or(match item.kind.trim_end_matches("_call") {
            hosted @ ("web_search" | "tool_search") => hosted,
            _ => "shell",
        });
        let arguments = match parse(item.arguments).unwrap_or_default() {
            Value::String(code) if kind(name) == ToolKind::Program => json!({"code": code}),
            Value::String(text) => tools::parse_arguments(&text),
            other => other,
        };
        let polls = match name {
            "write_stdin" => Some(arguments["session_id"].to_string()),
            "wait" => arguments["cell_id"].as_str().map(Into::into),
            _ => None,
        };
        let asked = arguments["questions"].as_array().into_iter().flatten();
        let with_id =
            |it: &Value| Some((it["id"].as_str()?.into(), it["question"].as_str()?.into()));
        let questions = asked.filter_map(with_id).collect();
        let at = transcript.add_call(tools::start(name, kind(name), arguments, time, self.depth));
        if name == "web_search" && item.call_id.is_null() {
            transcript.tool_calls[at].status = CallStatus::of(item.status != "failed");
        }
        if let Some(id) = item.call_id.as_str() {
            self.awaited.insert(id.into(), Awaited { at, polls, questions });
        }
    }

    /// Gives a call its output. Returns what the user answered, if it was a question.
    pub fn end(&mut self, calls: &mut [ToolCall], item: &Record<'_>) -> Option<String> {
        let (call_id, awaited) = self.awaited.remove_entry(item.call_id.as_str()?)?;
        let polled = awaited.polls.and_then(|process| self.running.remove_entry(&process));
        let printer = calls.get(polled.as_ref().map_or(awaited.at, |(_, running)| running.at))?;
        let is_needed =
            printer.kind == ToolKind::Question || tools::needs_output(printer, self.depth);
        let call = calls.get_mut(awaited.at)?;
        let Outcome { mut status, process, output } =
            header_alone(item.output.filter(|_| !is_needed))
                .unwrap_or_else(|| Outcome::of(text_of(item.output), call.kind));
        if call.status == CallStatus::Refused {
            status = CallStatus::Refused;
        }
        let kept = if is_needed { output.as_str() } else { "" };
        match (polled, process) {
            (Some((process, mut running)), _) => {
                let own =
                    if status == CallStatus::NoResult { CallStatus::Succeeded } else { status };
                tools::finish(call, own, self.depth, || output.clone());
                running.output += kept;
                match status {
                    CallStatus::NoResult => _ = self.running.insert(process, running),
                    ended => self.end_running(calls, running, ended),
                }
            }
            (None, Some(process)) => {
                let running = Running { at: awaited.at, call_id, output: kept.into() };
                if self.depth == Depth::Everything {
                    call.output = output;
                }
                if let Some(lost) = self.running.insert(process, running) {
                    self.end_running(calls, lost, CallStatus::NoResult);
                }
            }
            (None, None) => {
                let is_reply = matches!(call.kind, ToolKind::Question | ToolKind::Delegate);
                let reply = if is_reply { tools::parse_arguments(kept) } else { Value::Null };
                tools::finish(call, status, self.depth, || output);
                self.spawned.extend(reply["agent_id"].as_str().map(|id| (id.into(), awaited.at)));
                return tools::answered(call, answers(awaited.questions, &reply));
            }
        }
        None
    }

    /// Its facts come from all that it printed. The rest of its output stays with the polls.
    fn end_running(&self, calls: &mut [ToolCall], running: Running, status: CallStatus) {
        let Some(call) = calls.get_mut(running.at) else { return };
        let first = std::mem::take(&mut call.output);
        tools::finish(call, status, self.depth, || running.output);
        call.output = first;
    }

    /// Reads the event at the end of a command or a patch.
    pub fn shown(
        &mut self,
        transcript: &mut Transcript,
        id: &str,
        event: &str,
        time: Option<Time>,
    ) -> Option<()> {
        let awaited = self.awaited.get(id).map(|awaited| awaited.at);
        let process = self.running.iter().find(|(_, it)| it.call_id == id).map(|it| it.0.clone());
        let may_add = self.depth == Depth::Everything || event.contains("\"declined\"");
        if !(id.starts_with(NESTED) || process.is_some() || (awaited.is_some() && may_add)) {
            return None;
        }
        let ended: Ended = serde_json::from_str(event).ok()?;
        let status = match &*ended.status {
            "declined" => CallStatus::Refused,
            status => CallStatus::of(ended.success.unwrap_or(status == "completed")),
        };
        let diff = (self.depth == Depth::Everything && !ended.changes.is_empty())
            .then(|| ended.changes.iter().map(|(path, it)| diff_of(path, it)).collect());
        let output = ended.aggregated_output.or(ended.stdout).unwrap_or_default();
        if let Some(running) = process.and_then(|process| self.running.remove(&process)) {
            let call = transcript.tool_calls.get_mut(running.at)?;
            tools::finish(call, status, self.depth, || output);
        } else if let Some(at) = awaited {
            let call = transcript.tool_calls.get_mut(at)?;
            call.diff = diff.or(call.diff.take());
            if status == CallStatus::Refused {
                call.status = status;
            }
        } else {
            let moved = ended.changes.values().filter_map(|it| it["move_path"].as_str());
            let paths: Vec<&str> = ended.changes.keys().map(String::as_str).chain(moved).collect();
            let folder = ended.cwd.trim_start_matches("file://");
            let (name, arguments) = match ended.command {
                Value::Null => ("apply_patch", json!({"paths": paths})),
                command => ("exec_command", json!({"command": command, "workdir": folder})),
            };
            let mut call = tools::start(name, kind(name), arguments, time, self.depth);
            call.diff = diff.or(call.diff);
            tools::finish(&mut call, status, self.depth, || output);
            transcript.add_call(call);
        }
        Some(())
    }

    pub fn note_sub_agent(&mut self, call_id: &str, thread: &str) {
        if let Some(awaited) = self.awaited.get(call_id).filter(|_| self.depth == Depth::Everything)
        {
            self.spawned.entry(thread.into()).or_insert(awaited.at);
        }
    }

    /// A command that the user ran with `!`, from the note that tells the model of it.
    pub fn user_shell(&self, note: &str, time: Option<Time>) -> Option<ToolCall> {
        let note = note.strip_prefix("<user_shell_command>\n<command>\n")?;
        let (command, result) = note.split_once("\n</command>\n<result>\n")?;
        let result = result.rsplit_once("\n</result>").map_or(result, |(result, _)| result);
        let Outcome { status, output, .. } = Outcome::of(result.into(), ToolKind::Shell);
        let arguments = json!({"command": command});
        let mut call = tools::start("user_shell", ToolKind::Shell, arguments, time, self.depth);
        tools::finish(&mut call, status, self.depth, || output);
        Some(call)
    }

    /// Plan mode calls no tool, so a call is made to hold the plan.
    pub fn propose(&mut self, transcript: &mut Transcript, text: &str, time: Option<Time>) {
        let mut call = tools::start("proposed_plan", ToolKind::Plan, Value::Null, time, self.depth);
        call.status = CallStatus::Succeeded;
        let plan = || Fact::Plan { text: text.into(), is_approved: false };
        call.facts.extend((self.depth == Depth::Everything).then(plan));
        self.plan = Some(transcript.add_call(call));
    }

    /// The first prompt after a plan says whether it is approved.
    pub fn note_prompt(&mut self, calls: &mut [ToolCall], prompt: &str) {
        let plan = self.plan.take().and_then(|at| calls.get_mut(at)?.facts.first_mut());
        if let Some(Fact::Plan { is_approved, .. }) = plan {
            *is_approved = APPROVALS.iter().any(|words| prompt.starts_with(words));
        }
    }

    /// Whether a later record may yet change what a call from `first` on is known to have done.
    pub fn is_waiting(&self, calls: &[ToolCall], first: usize) -> bool {
        let matters =
            |call: &ToolCall| !call.facts.is_empty() || tools::needs_output(call, self.depth);
        self.awaited.values().any(|it| it.at >= first)
            || self
                .running
                .values()
                .any(|it| it.at >= first && calls.get(it.at).is_some_and(matters))
    }

    pub fn is_awaited(&self, item: &Record<'_>) -> bool {
        item.call_id.as_str().is_none_or(|id| self.awaited.contains_key(id))
    }

    pub fn awaits(&self, calls: &[ToolCall], name: &str) -> bool {
        self.awaited.values().filter_map(|it| calls.get(it.at)).any(|call| call.name == name)
    }

    /// No later record adds to these calls.
    pub fn close(&mut self, calls: &mut [ToolCall]) {
        for running in std::mem::take(&mut self.running).into_values() {
            self.end_running(calls, running, CallStatus::NoResult);
        }
        self.awaited.clear();
        self.plan = None;
    }
}

/// Saves decoding a long output of which only the status is wanted.
fn header_alone(output: Option<&RawValue>) -> Option<Outcome> {
    let text = output?.get().strip_prefix('"')?;
    Outcome::headed(&text[..text.floor_char_boundary(HEADER_BYTES)].replace("\\n", "\n"))
}

fn text_of(output: Option<&RawValue>) -> String {
    let whole = || strings_in(&parse(output).unwrap_or_default()).join("\n");
    parse(output).or_else(|| Some(parts(output)?.join("\n"))).unwrap_or_else(whole)
}

/// The choice and the typed note for each question, in the order of asking.
fn answers(questions: Vec<(String, String)>, reply: &Value) -> Vec<(String, String)> {
    let given = reply["answers"].as_object().into_iter().flatten();
    let mut answers: Vec<_> = given
        .map(|(id, answer)| {
            let at = questions.iter().position(|(asked, _)| asked == id);
            let words = strings_in(&answer["answers"]).into_iter();
            let words =
                Vec::from_iter(words.map(|it| it.strip_prefix("user_note: ").unwrap_or(it)));
            (at, (at.map(|at| questions[at].1.clone()).unwrap_or_default(), words.join("\n")))
        })
        .collect();
    answers.order_by_key(|(at, _)| *at);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

fn diff_of(path: &str, change: &Value) -> String {
    let content = change["content"].as_str().unwrap_or_default();
    match change["unified_diff"].as_str() {
        Some(hunks) => {
            let new = change["move_path"].as_str().unwrap_or(path);
            let hunks = hunks.split("\n\nMoved to: ").next().unwrap_or(hunks);
            diff::of_hunks(path, new, hunks)
        }
        None if change["type"] == "delete" => diff::of_texts(path, Some(content), None),
        None => diff::of_texts(path, None, Some(content)),
    }
}
