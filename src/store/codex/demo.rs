//! Plays the demo's conversations into a home, leaving the rollouts that Codex would. They are of
//! the legacy form, which needs no database.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::rollout::Name;
use super::{AGENT, Codex, index};
use crate::disk;
use crate::session::{Environment, Result, SessionId, Time};
use crate::store::Store;
use crate::store::demo::script::{self, Call, Step};
use crate::store::demo::text::{self, Conversation};
use crate::store::demo::{Demo, Recording, Usage};

pub const DEMO: Demo = Demo { build, open };

const TEXT: &str = include_str!("../../../assets/demo/codex.toml");

fn open(environment: &Environment, home: PathBuf) -> Arc<dyn Store> {
    // A variable could lead to the user's own databases.
    let environment = Environment { vars: HashMap::new(), ..environment.clone() };
    Arc::new(Codex::new(&environment, home, None))
}

fn build(home: &Path, now: Time) -> Result<()> {
    let (mut random, mut names) = (fastrand::Rng::with_seed(21), String::new());
    for (start, conversation) in text::starts(&text::conversations(&[TEXT])?, now) {
        let mut file = Recording::new(start, random.fork());
        let id: SessionId = conversation.id.clone().unwrap_or_else(|| file.uuid()).into();
        let name = Name::new(&id, start).ok_or_else(|| script::flawed("an id is not a UUID"))?;
        let mut player = Player { conversation, file, turn: None };
        player.open(&id);
        conversation.steps()?.iter().try_for_each(|step| player.step(step))?;
        player.end_turn();
        player.file.save(&home.join(name.path()))?;
        names.extend(conversation.title.iter().map(|title| index::line(&id, title, start) + "\n"));
    }
    disk::create(&home.join(index::FILE), names.as_bytes())
}

struct Player<'a> {
    conversation: &'a Conversation,
    file: Recording,
    /// The id of the turn that is going on.
    turn: Option<String>,
}

impl Player<'_> {
    fn open(&mut self, id: &SessionId) {
        let meta = json!({
            "id": id, "timestamp": self.file.clock.rfc3339(), "cwd": self.conversation.cwd(),
            "originator": "codex_cli_rs", "cli_version": "0.98.0", "source": "cli",
            "model_provider": "openai", "git": {"branch": self.conversation.branch},
        });
        self.add("session_meta", meta);
    }

    fn step(&mut self, step: &Step<'_>) -> Result<()> {
        match step {
            Step::User(text) => self.prompt(text),
            Step::Assistant(text) => {
                self.file.model_writes(text);
                self.add("event_msg", json!({"type": "agent_message", "message": text}));
                self.add_message("assistant", "output_text", text);
            }
            Step::Call(call) => return self.call(call),
            Step::Wait(span) => self.file.clock = self.file.clock.plus(span.0),
            Step::Undo
            | Step::Compact(_)
            | Step::Rotate(_)
            | Step::Branch(_)
            | Step::Delegate { .. } => return Err(script::unsupported(AGENT.title)),
        }
        Ok(())
    }

    fn call(&mut self, call: &Call<'_>) -> Result<()> {
        match call {
            Call::Run { command, output, has_failed } => self.shell(command, output, *has_failed),
            Call::Refused { command, reason } => {
                self.function(
                    "shell_command",
                    json!({"command": command}),
                    "exec command rejected by user",
                );
                self.prompt(reason);
            }
            Call::Read { path, text } => self.shell(&format!("cat {path}"), text, false),
            Call::Grep { pattern, matches } => {
                self.shell(&format!("rg -n '{pattern}'"), matches, false)
            }
            Call::Edit(hunk) => {
                let patch = format!("*** Update File: {}\n@@\n{}\n", hunk.path, hunk.lines);
                let change = json!({"type": "update", "unified_diff": hunk.unified()});
                self.patch(hunk.path, &patch, change);
            }
            Call::Write { path, text } => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let change = json!({"type": "add", "content": format!("{text}\n")});
                self.patch(path, &format!("*** Add File: {path}\n{lines}"), change);
            }
            Call::Todos(items) => {
                let plan =
                    items.iter().map(|(text, status)| json!({"step": text, "status": status}));
                self.function("update_plan", json!({"plan": Vec::from_iter(plan)}), "Plan updated");
            }
            Call::Plan(plan) => {
                self.file.model_writes(plan);
                let item = json!({"type": "Plan", "id": self.file.id("plan"), "text": plan});
                self.add(
                    "event_msg",
                    json!({"type": "item_completed", "turn_id": self.turn, "item": item}),
                );
                self.prompt("Implement the plan.");
            }
            Call::Ask { question, options, answer } => {
                let options = Vec::from_iter(options.iter().map(|it| json!({"label": it})));
                let asked = json!({"questions": [{"id": "choice", "question": question, "options": options}]});
                let answers = json!({"answers": {"choice": {"answers": [answer]}}});
                self.function("request_user_input", asked, &answers.to_string());
            }
            Call::WebSearch { .. } | Call::Patch { .. } => {
                return Err(script::unsupported(AGENT.title));
            }
        }
        Ok(())
    }

    fn prompt(&mut self, text: &str) {
        self.end_turn();
        self.file.user_types(text);
        self.turn = Some(self.file.uuid());
        self.add("event_msg", json!({"type": "task_started", "turn_id": self.turn}));
        self.add(
            "turn_context",
            json!({"cwd": self.conversation.cwd(), "model": self.conversation.model}),
        );
        self.add_message("user", "input_text", text);
        self.add("event_msg", json!({"type": "user_message", "message": text}));
    }

    fn end_turn(&mut self) {
        let Some(turn) = self.turn.take() else { return };
        let Usage { fresh, cached, output } = self.file.total;
        let usage = json!({"input_tokens": fresh + cached, "cached_input_tokens": cached, "output_tokens": output});
        self.add("event_msg", json!({"type": "token_count", "info": {"total_token_usage": usage}}));
        self.add("event_msg", json!({"type": "task_complete", "turn_id": turn}));
    }

    fn shell(&mut self, command: &str, output: &str, has_failed: bool) {
        self.function("shell_command", json!({"command": command}), &headed(output, has_failed));
    }

    fn function(&mut self, name: &str, arguments: Value, output: &str) {
        let (id, arguments) = (self.file.id("call"), arguments.to_string());
        self.file.model_writes(&arguments);
        let call =
            json!({"type": "function_call", "name": name, "arguments": arguments, "call_id": id});
        self.add("response_item", call);
        self.file.tool_prints(output);
        self.add(
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        );
    }

    fn patch(&mut self, path: &str, patch: &str, change: Value) {
        let (id, input) = (self.file.id("call"), format!("*** Begin Patch\n{patch}*** End Patch"));
        self.file.model_writes(&input);
        let call = json!({"type": "custom_tool_call", "name": "apply_patch", "input": input, "call_id": id});
        self.add("response_item", call);
        let output = headed(&format!("Success. Updated the following files:\n{path}"), false);
        self.file.tool_prints(&output);
        let changes = json!({self.conversation.path(path): change});
        let shown =
            json!({"type": "patch_apply_end", "call_id": id, "success": true, "changes": changes});
        self.add("event_msg", shown);
        self.add(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": id, "output": output}),
        );
    }

    /// The model's copy of what was said.
    fn add_message(&mut self, role: &str, kind: &str, text: &str) {
        let content = json!([{"type": kind, "text": text}]);
        self.add("response_item", json!({"type": "message", "role": role, "content": content}));
    }

    fn add(&mut self, kind: &str, payload: Value) {
        let time = self.file.clock.rfc3339();
        self.file.records.push(json!({"timestamp": time, "type": kind, "payload": payload}));
    }
}

fn headed(output: &str, has_failed: bool) -> String {
    format!("Exit code: {}\nWall time: 1 seconds\nOutput:\n{output}", u8::from(has_failed))
}
