//! Plays the demo's conversations into a store, leaving the rows that Hermes would.

use std::time::Duration;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::session::text::strings_in;
use crate::session::{Result, Time};
use crate::store::demo::script::{self, Call, Step};
use crate::store::demo::text::{self, Conversation};

const SUMMARY: &str = "[CONTEXT COMPACTION — REFERENCE ONLY] A summary of the earlier turns.";
/// How many messages a compaction keeps at each end.
const KEPT: usize = 2;
/// The system prompt and tool definitions, sent with every request.
const PROMPT_TOKENS: i64 = 9_400;

struct Model {
    name: &'static str,
    dollars_per_million_in: f64,
}

const SMALL: Model = Model { name: "google/gemini-2.5-flash", dollars_per_million_in: 0.3 };
const MEDIUM: Model = Model { name: "anthropic/claude-sonnet-4.5", dollars_per_million_in: 3.0 };
const OTHER: Model = Model { name: "openai/gpt-5", dollars_per_million_in: 1.25 };
const LARGE: Model = Model { name: "anthropic/claude-opus-4.1", dollars_per_million_in: 15.0 };

#[derive(Clone, Default)]
struct Message {
    role: &'static str,
    content: String,
    calls: Option<String>,
    /// The id and the tool of the call that this is the result of.
    answers: Option<(String, &'static str)>,
}

pub fn write(db: &Connection, conversations: &[Conversation], now: Time, seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    for (start, conversation) in text::starts(conversations, now) {
        let steps = conversation.steps()?;
        let model = match steps.len() {
            _ if conversation.job.is_some() => &SMALL,
            16.. => &LARGE,
            _ if random.u8(..4) == 0 => &OTHER,
            _ => &MEDIUM,
        };
        // People start when they like; jobs start on the clock.
        let early = if conversation.job.is_some() { 0 } else { random.u64(..900) };
        let mut player = Player {
            db,
            conversation,
            model,
            random: random.fork(),
            clock: start.minus(Duration::from_secs(early)),
            id: String::new(),
            context: Vec::new(),
            segment: 1,
        };
        player.play(&steps)?;
    }
    Ok(())
}

/// Fills in the totals, once all rows are written.
pub fn count(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "UPDATE sessions SET
           message_count = (SELECT count(*) FROM messages WHERE session_id = sessions.id AND active),
           tool_call_count =
             (SELECT count(tool_calls) FROM messages WHERE session_id = sessions.id AND active);
         INSERT INTO session_model_usage (session_id, model, billing_provider, api_call_count,
           input_tokens, output_tokens, estimated_cost_usd, first_seen, last_seen)
         SELECT id, model, billing_provider, api_call_count,
           input_tokens, output_tokens, estimated_cost_usd, started_at, ended_at
         FROM sessions WHERE api_call_count > 0;",
    )?)
}

struct Player<'a> {
    db: &'a Connection,
    conversation: &'a Conversation,
    model: &'a Model,
    random: fastrand::Rng,
    clock: Time,
    /// The row being written, and the messages that its model sees.
    id: String,
    context: Vec<Message>,
    segment: u32,
}

impl Player<'_> {
    fn play(&mut self, steps: &[Step<'_>]) -> Result<()> {
        let Conversation { title, job, .. } = self.conversation;
        let title = title.as_ref().map(|title| match job {
            Some(_) => format!("{title} · {}", self.clock.utc().format("%b %d")),
            None => title.clone(),
        });
        self.open(title.as_deref(), None)?;
        steps.iter().try_for_each(|step| self.step(step))?;
        self.end(if job.is_some() { "cron_complete" } else { "cli_close" })
    }

    fn step(&mut self, step: &Step<'_>) -> Result<()> {
        match *step {
            Step::User(text) => self.say("user", text),
            Step::Assistant(text) => self.say("assistant", text),
            Step::Call(ref call) => {
                let (name, arguments, result) = tool(call)?;
                self.call(name, &arguments, &result)
            }
            Step::Wait(span) => {
                self.clock = self.clock.plus(span.0);
                Ok(())
            }
            Step::Undo => self.undo(),
            Step::Compact(summary) => {
                let retire = "UPDATE messages SET active = 0, compacted = 1
                    WHERE session_id = ?1 AND active";
                self.db.execute(retire, [&self.id])?;
                self.summarise(summary)
            }
            Step::Rotate(summary) => {
                self.end("compression")?;
                self.segment += 1;
                let title = self.conversation.title.as_ref();
                self.open(
                    title.map(|title| format!("{title} #{}", self.segment)).as_deref(),
                    None,
                )?;
                self.summarise(summary)
            }
            Step::Branch(title) => {
                self.end("branched")?;
                self.open(Some(title), Some("_branched_from"))?;
                std::mem::take(&mut self.context).into_iter().try_for_each(|copy| self.add(copy))
            }
            Step::Delegate { goal, ref work } => {
                let (parent, context) = (self.id.clone(), std::mem::take(&mut self.context));
                self.open(None, Some("_delegate_from"))?;
                self.db
                    .execute("UPDATE sessions SET source = 'subagent' WHERE id = ?1", [&self.id])?;
                self.say("user", goal)?;
                work.iter().try_for_each(|step| self.step(step))?;
                self.end("agent_close")?;
                (self.id, self.context) = (parent, context);
                let result = json!({"output": script::answer(work)?});
                self.call("delegate_task", &json!({"goal": goal}), &result)
            }
        }
    }

    /// Starts a row, as a child of the present one if there is one.
    fn open(&mut self, title: Option<&str>, marker: Option<&str>) -> Result<()> {
        let Conversation { source, archived, job, .. } = self.conversation;
        let stamp = self.clock.utc().format("%Y%m%d_%H%M%S");
        let id = match job {
            Some(job) => format!("cron_{job}_{stamp}"),
            None => format!("{stamp}_{:06x}", self.random.u32(..1 << 24)),
        };
        let parent = std::mem::replace(&mut self.id, id);
        let mut insert = self.db.prepare_cached(
            "INSERT INTO sessions (id, parent_session_id, model_config, title, source, cwd, archived,
               model, billing_provider, started_at)
             VALUES (?1, nullif(?2, ''), ?3, ?4, ?5, ?6, ?7, ?8, 'openrouter', ?9)",
        )?;
        insert.execute(params![
            self.id,
            parent,
            marker.map(|marker| json!({ marker: parent }).to_string()),
            title,
            source.as_deref().unwrap_or("cli"),
            self.conversation.cwd(),
            archived,
            self.model.name,
            self.clock.seconds(),
        ])?;
        Ok(())
    }

    fn end(&self, reason: &str) -> Result<()> {
        let end = "UPDATE sessions SET ended_at = ?2, end_reason = ?3 WHERE id = ?1";
        self.db.prepare_cached(end)?.execute(params![self.id, self.clock.seconds(), reason])?;
        Ok(())
    }

    fn say(&mut self, role: &'static str, text: &str) -> Result<()> {
        let seconds = if role == "user" && !self.context.is_empty() { 20..150 } else { 2..20 };
        self.clock = self.clock.plus(Duration::from_secs(self.random.u64(seconds)));
        if role == "assistant" {
            self.bill(text)?;
        }
        self.add(Message { role, content: text.into(), ..Message::default() })
    }

    fn call(&mut self, name: &'static str, arguments: &Value, result: &Value) -> Result<()> {
        let id = format!("call_{:012x}", self.random.u64(..1 << 48));
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let calls = json!([{"id": id, "type": "function", "function": function}]).to_string();
        self.bill(&strings_in(arguments).concat())?;
        self.add(Message { role: "assistant", calls: Some(calls), ..Message::default() })?;
        let content = result.to_string();
        self.add(Message { role: "tool", content, calls: None, answers: Some((id, name)) })
    }

    fn undo(&mut self) -> Result<()> {
        let asked = self.context.iter().rposition(|message| message.role == "user");
        self.context.truncate(asked.unwrap_or_default());
        self.db.execute(
            "UPDATE messages SET active = 0 WHERE session_id = ?1 AND id >=
             (SELECT max(id) FROM messages WHERE session_id = ?1 AND active AND role = 'user')",
            [&self.id],
        )?;
        let count = "UPDATE sessions SET rewind_count = rewind_count + 1 WHERE id = ?1";
        self.db.execute(count, [&self.id])?;
        Ok(())
    }

    /// Starts the context again, from its two ends with the summary between them.
    fn summarise(&mut self, summary: &str) -> Result<()> {
        let mut context = std::mem::take(&mut self.context);
        let content = format!("{SUMMARY}\n{summary}");
        let summary = Message { role: "assistant", content, ..Message::default() };
        let head = KEPT.min(context.len());
        context.splice(head..context.len().saturating_sub(KEPT).max(head), [summary]);
        context.into_iter().try_for_each(|message| self.add(message))
    }

    /// Counts one request, which sent the whole context and got `reply`.
    fn bill(&mut self, reply: &str) -> Result<()> {
        let tokens = |text: &str| text.len() as i64 / 3;
        let sent = PROMPT_TOKENS + self.context.iter().map(|m| tokens(&m.content)).sum::<i64>();
        let got = tokens(reply) + self.random.i64(20..400);
        let dollars = (sent + 5 * got) as f64 * self.model.dollars_per_million_in / 1e6;
        let mut update = self.db.prepare_cached(
            "UPDATE sessions SET api_call_count = api_call_count + 1, cost_status = 'estimated',
               input_tokens = input_tokens + ?2, output_tokens = output_tokens + ?3,
               estimated_cost_usd = coalesce(estimated_cost_usd, 0) + ?4
             WHERE id = ?1",
        )?;
        update.execute(params![self.id, sent, got, dollars])?;
        Ok(())
    }

    fn add(&mut self, message: Message) -> Result<()> {
        self.clock = self.clock.plus(Duration::from_millis(5));
        let Message { role, content, calls, answers } = &message;
        let (call, tool) = answers.as_ref().map(|(call, tool)| (call, tool)).unzip();
        let mut insert = self.db.prepare_cached(
            "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, tool_name,
               timestamp) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        )?;
        insert.execute(params![self.id, role, content, calls, call, tool, self.clock.seconds()])?;
        self.context.push(message);
        Ok(())
    }
}

/// The tool's name, its arguments and its result.
fn tool(call: &Call<'_>) -> Result<(&'static str, Value, Value)> {
    let printed = |output: &str| json!({"output": output});
    Ok(match call {
        Call::Run { command, output, has_failed: false } => {
            ("terminal", json!({"command": command}), printed(output))
        }
        Call::Run { command, output, has_failed: true } => {
            ("terminal", json!({"command": command}), json!({"output": output, "exit_code": 1}))
        }
        Call::Read { path, text } => ("read_file", json!({"path": path}), printed(text)),
        Call::Grep { pattern, matches } => {
            ("search_files", json!({"pattern": pattern}), printed(matches))
        }
        Call::WebSearch { query, results } => {
            ("web_search", json!({"query": query}), printed(results))
        }
        Call::Edit(hunk) => {
            let [old, new] = hunk.sides().map(|side| side.join("\n"));
            let arguments = json!({"path": hunk.path, "old_string": old, "new_string": new});
            ("patch", arguments, json!({"success": true, "diff": hunk.unified()}))
        }
        Call::Patch { path, output } => ("patch", json!({"path": path}), printed(output)),
        Call::Write { path, text } => {
            let result = json!({"bytes_written": text.len()});
            ("write_file", json!({"path": path, "content": text}), result)
        }
        Call::Todos(items) => {
            let item = |(id, (text, status)): (u8, &(&str, &str))| json!({"id": id, "content": text, "status": status});
            let todos = json!({"todos": Vec::from_iter((1..).zip(items).map(item))});
            ("todo", todos.clone(), todos)
        }
        Call::Refused { .. } | Call::Plan(_) | Call::Ask { .. } => {
            return Err(script::unsupported("Hermes"));
        }
    })
}
