//! Plays the demo's conversations into a home, leaving the files that Claude Code would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::creation::title_records;
use super::{AGENT, Claude, locator, slug, sweep};
use crate::session::{Environment, Result, SessionId, Time};
use crate::store::Store;
use crate::store::demo::script::{self, Call, Step};
use crate::store::demo::text::{self, Conversation};
use crate::store::demo::{Demo, Recording, Usage};
use crate::store::files::Root;

pub const DEMO: Demo = Demo { build, open };

const TEXT: &str = include_str!("../../../assets/demo/claude.toml");
const REFUSAL: &str = "The user doesn't want to proceed with this tool use. The tool use was \
    rejected. To tell you how to proceed, the user said:";

fn open(environment: &Environment, home: PathBuf) -> Arc<dyn Store> {
    // Not even this machine's managed settings apply.
    let vars = [(sweep::MANAGED_VARIABLE.into(), home.display().to_string())].into();
    let environment = Environment { vars, ..environment.clone() };
    Arc::new(Claude(Root::new(&environment, AGENT.name, home, None)))
}

fn build(home: &Path, now: Time) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(11);
    for (start, conversation) in text::starts(&text::conversations(&[TEXT])?, now) {
        let mut file = Recording::new(start, random.fork());
        let id = conversation.id.clone().unwrap_or_else(|| file.uuid()).into();
        let title = conversation.title.iter();
        file.records
            .extend(title.map(|it| json!({"type": "ai-title", "aiTitle": it, "sessionId": id})));
        let mut player = Player { home, conversation, id, sub_agent: None, file, last: None };
        player.play(&conversation.steps()?)?;
        player.save()?;
    }
    Ok(())
}

struct Player<'a> {
    home: &'a Path,
    conversation: &'a Conversation,
    id: SessionId,
    sub_agent: Option<String>,
    file: Recording,
    /// The uuid of the last record of the tree.
    last: Option<String>,
}

/// A tool's result: the text for the model, and the details for the screen.
struct Reply {
    text: String,
    details: Value,
    is_error: bool,
}

impl Reply {
    fn new(text: impl Into<String>, details: Value) -> Self {
        Self { text: text.into(), details, is_error: false }
    }

    fn error(text: String) -> Self {
        Self { details: format!("Error: {text}").into(), text, is_error: true }
    }
}

impl Player<'_> {
    fn play(&mut self, steps: &[Step<'_>]) -> Result<()> {
        for step in steps {
            match step {
                Step::User(text) => {
                    self.file.user_types(text);
                    self.add_user(json!(text));
                }
                Step::Assistant(text) => self.add_reply(json!({"type": "text", "text": text})),
                Step::Call(call) => {
                    let (name, input, reply) = self.tool(call)?;
                    let id = self.start_call(name, input);
                    self.end_call(&id, reply);
                }
                Step::Wait(span) => self.file.clock = self.file.clock.plus(span.0),
                Step::Branch(title) => self.fork(title)?,
                Step::Delegate { goal, work } => self.delegate(goal, work)?,
                Step::Undo | Step::Compact(_) | Step::Rotate(_) => {
                    return Err(script::unsupported(AGENT.title));
                }
            }
        }
        Ok(())
    }

    /// The tool's name, its input and its result.
    fn tool(&self, call: &Call<'_>) -> Result<(&'static str, Value, Reply)> {
        let whole = |path| self.conversation.path(path);
        Ok(match call {
            Call::Run { command, output, has_failed } => {
                let reply = match has_failed {
                    true => Reply::error(format!("Exit code 1\n{output}")),
                    false => Reply::new(*output, json!({"stdout": output, "stderr": ""})),
                };
                ("Bash", json!({"command": command}), reply)
            }
            Call::Refused { command, reason } => {
                ("Bash", json!({"command": command}), Reply::error(format!("{REFUSAL}\n{reason}")))
            }
            Call::Read { path, text } => {
                let details = json!({"type": "text", "file": {"filePath": whole(path)}});
                ("Read", json!({"file_path": whole(path)}), Reply::new(*text, details))
            }
            Call::Grep { pattern, matches } => {
                let input = json!({"pattern": pattern, "output_mode": "content"});
                ("Grep", input, Reply::new(*matches, json!({"mode": "content"})))
            }
            Call::Edit(hunk) => {
                let (path, [old, new]) = (whole(hunk.path), hunk.sides());
                let patch = json!([{
                    "oldStart": hunk.first_line, "oldLines": old.len(),
                    "newStart": hunk.first_line, "newLines": new.len(),
                    "lines": Vec::from_iter(hunk.lines.lines()),
                }]);
                let (old, new) = (old.join("\n"), new.join("\n"));
                let input = json!({"file_path": path, "old_string": old, "new_string": new});
                let details = json!({"filePath": path, "structuredPatch": patch});
                ("Edit", input, Reply::new(format!("The file {path} has been updated."), details))
            }
            Call::Write { path, text } => {
                let path = whole(path);
                let details = json!({"type": "create", "filePath": path});
                let reply = Reply::new(format!("File created successfully at: {path}"), details);
                ("Write", json!({"file_path": path, "content": format!("{text}\n")}), reply)
            }
            Call::Todos(items) => {
                let item = |(text, status): &(&str, &str)| json!({"content": text, "status": status, "activeForm": text});
                let todos = Vec::from_iter(items.iter().map(item));
                let reply = Reply::new("Todos have been modified.", json!({"newTodos": todos}));
                ("TodoWrite", json!({"todos": todos}), reply)
            }
            Call::Plan(plan) => {
                let reply = Reply::new("User has approved your plan.", json!({"plan": plan}));
                ("ExitPlanMode", json!({"plan": plan}), reply)
            }
            Call::Ask { question, options, answer } => {
                let options = Vec::from_iter(options.iter().map(|it| json!({"label": it})));
                let questions = json!([{"question": question, "options": options}]);
                let text =
                    format!("User has answered your questions: \"{question}\"=\"{answer}\".");
                let details = json!({"questions": questions, "answers": {*question: answer}});
                ("AskUserQuestion", json!({"questions": questions}), Reply::new(text, details))
            }
            Call::WebSearch { .. } | Call::Patch { .. } => {
                return Err(script::unsupported(AGENT.title));
            }
        })
    }

    fn delegate(&mut self, goal: &str, work: &[Step<'_>]) -> Result<()> {
        let input = json!({"description": goal, "prompt": goal, "subagent_type": "Explore"});
        let call = self.start_call("Agent", input);
        let agent = self.file.id("a").replace('_', "");
        let (id, file) = (self.id.clone(), self.file.beside());
        let mut sub = Player { id, sub_agent: Some(agent.clone()), file, last: None, ..*self };
        sub.add_user(json!(goal));
        sub.play(work)?;
        sub.file
            .save(&self.path().with_extension("").join(format!("subagents/agent-{agent}.jsonl")))?;
        self.file.clock = sub.file.clock;
        let details = json!({"status": "completed", "agentId": agent});
        self.end_call(&call, Reply::new(script::answer(work)?, details));
        Ok(())
    }

    /// Ends this session, and carries on in a copy as `/branch` does.
    fn fork(&mut self, title: &str) -> Result<()> {
        self.save()?;
        let original = std::mem::replace(&mut self.id, self.file.uuid().into());
        self.file.records.retain(|record| record["uuid"].is_string());
        for record in &mut self.file.records {
            record["sessionId"] = json!(self.id);
            record["forkedFrom"] = json!({"sessionId": original, "messageUuid": record["uuid"]});
        }
        self.file.records.extend(title_records(&self.id, title));
        Ok(())
    }

    /// Returns the call's id.
    fn start_call(&mut self, name: &str, input: Value) -> String {
        let id = self.file.id("toolu");
        self.add_reply(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        id
    }

    fn end_call(&mut self, id: &str, Reply { text, details, is_error }: Reply) {
        self.file.tool_prints(&text);
        let block = json!({"tool_use_id": id, "type": "tool_result", "content": text, "is_error": is_error});
        self.add_user(json!([block]));
        if let Some(record) = self.file.records.last_mut() {
            record["toolUseResult"] = details;
        }
    }

    fn add_user(&mut self, content: Value) {
        self.add("user", json!({"role": "user", "content": content}));
    }

    fn add_reply(&mut self, block: Value) {
        let Usage { fresh, cached, output } = self.file.model_writes(&block.to_string());
        let message = json!({
            "id": self.file.id("msg"), "type": "message", "role": "assistant",
            "model": self.conversation.model, "content": [block],
            "usage": {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": output},
        });
        self.add("assistant", message);
    }

    fn add(&mut self, kind: &str, message: Value) {
        let uuid = self.file.uuid();
        let mut record = json!({
            "parentUuid": self.last.replace(uuid.clone()), "isSidechain": self.sub_agent.is_some(),
            "type": kind, "message": message, "uuid": uuid, "timestamp": self.file.clock.rfc3339(),
            "userType": "external", "entrypoint": "cli", "cwd": self.conversation.cwd(),
            "sessionId": self.id, "gitBranch": self.conversation.branch,
        });
        if let Some(agent) = &self.sub_agent {
            record["agentId"] = json!(agent);
        }
        self.file.records.push(record);
    }

    fn path(&self) -> PathBuf {
        let project = slug(&self.conversation.cwd().unwrap_or_default());
        self.home.join(locator::file_in(&project, &self.id))
    }

    fn save(&self) -> Result<()> {
        self.file.save(&self.path())
    }
}
