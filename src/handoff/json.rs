//! The JSON forms of a transcript's parts, which `show`, exports and the MCP server share.

use serde_json::{Value, json};

use crate::session::{
    Branch, CallStatus, Extras, Fact, GitCommit, Message, SubAgent, Time, TodoStatus, ToolCall,
    Transcript, Work,
};

pub fn message(message: &Message) -> Value {
    json!({ "role": message.role.name(), "text": message.text, "time": message.time.map(Time::rfc3339) })
}

pub fn dropped(transcript: &Transcript) -> Value {
    transcript.dropped.iter().map(|(kind, count)| (kind.name(), *count)).collect()
}

/// The members of `first`, then those of `second`.
pub fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}

pub fn transcript(transcript: &Transcript, extras: Extras) -> Value {
    let mut form = json!({
        "messages": transcript.messages.iter().map(message).collect::<Value>(),
        "dropped": dropped(transcript),
    });
    if extras.tools {
        let calls = (1..).zip(&transcript.tool_calls);
        form["tool_calls"] = calls.map(|(number, it)| call(number, it)).collect();
        form["sub_agents"] = transcript.sub_agents.iter().map(|it| sub_agent(it, extras)).collect();
    }
    if extras.branches {
        let branches = (1..).zip(&transcript.branches);
        form["branches"] = branches.map(|(number, it)| branch(number, it, extras)).collect();
    }
    form
}

pub fn sub_agent(sub_agent: &SubAgent, extras: Extras) -> Value {
    let about = json!({ "id": sub_agent.id, "call": sub_agent.call.map(|at| at + 1) });
    joined(about, transcript(&sub_agent.transcript, extras))
}

pub fn branch(number: usize, branch: &Branch, extras: Extras) -> Value {
    let about = json!({ "number": number, "after": branch.position });
    joined(about, transcript(&branch.transcript, extras))
}

pub fn call(number: usize, call: &ToolCall) -> Value {
    let status = match call.status {
        CallStatus::NoResult => "no_result",
        CallStatus::Succeeded => "succeeded",
        CallStatus::Failed => "failed",
        CallStatus::Refused => "refused",
    };
    let has_output = call.status != CallStatus::NoResult || !call.output.is_empty();
    json!({
        "number": number,
        "name": call.name,
        "kind": call.kind.name(),
        "after": call.position,
        "time": call.time.map(Time::rfc3339),
        "status": status,
        "failed": call.status.has_failed(),
        "command": call.command,
        "paths": call.paths,
        "arguments": call.arguments,
        "diff": call.diff,
        "output": has_output.then_some(&call.output),
        "facts": call.facts.iter().filter_map(fact).collect::<Value>(),
    })
}

pub fn work(work: &Work) -> Value {
    json!({
        "commits": work.commits.iter().map(commit).collect::<Value>(),
        "files_changed": work.files_changed,
    })
}

fn commit(commit: &GitCommit) -> Value {
    json!({ "hash": commit.hash, "subject": commit.subject })
}

fn fact(fact: &Fact) -> Option<Value> {
    Some(match fact {
        Fact::Removed(_) | Fact::Branch { .. } => return None,
        Fact::Changed(path) => json!({ "type": "changed", "path": path }),
        Fact::Commit(made) => joined(json!({ "type": "commit" }), commit(made)),
        Fact::Tests { command, summary, .. } => {
            json!({ "type": "tests", "command": command, "summary": summary })
        }
        Fact::Plan { text, is_approved } => {
            json!({ "type": "plan", "text": text, "approved": is_approved })
        }
        Fact::Todos(todos) => {
            let items =
                todos.iter().map(|it| json!({ "text": it.text, "status": name(it.status) }));
            json!({ "type": "todos", "items": items.collect::<Value>() })
        }
        Fact::Answer { question, answer } => {
            json!({ "type": "answer", "question": question, "answer": answer })
        }
    })
}

fn name(status: TodoStatus) -> &'static str {
    match status {
        TodoStatus::Pending => "pending",
        TodoStatus::InProgress => "in_progress",
        TodoStatus::Blocked => "blocked",
        TodoStatus::Done => "done",
        TodoStatus::Cancelled => "cancelled",
    }
}
