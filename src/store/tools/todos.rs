//! The to-do list that an agent keeps through its tools. A call gives all of it, or changes a part.

use serde_json::Value;

use crate::session::{CallStatus, Fact, Todo, TodoStatus, ToolCall, ToolKind};

const LISTS: [&str; 3] = ["todos", "plan", "tasks"];
const WORDINGS: [&str; 5] = ["content", "step", "subject", "description", "title"];

/// The items, each with its id if it has one.
#[derive(Default)]
struct List(Vec<(Option<String>, Todo)>);

/// Gives each call that changed the list the whole list as it then stood.
pub fn follow(calls: &mut [ToolCall]) {
    let mut list = List::default();
    let is_applied = |call: &&mut ToolCall| call.status == CallStatus::Succeeded;
    for call in calls.iter_mut().filter(|call| call.kind == ToolKind::Todos).filter(is_applied) {
        let arguments = &call.arguments;
        if let Some(items) = LISTS.iter().find_map(|name| arguments[name].as_array()) {
            if arguments["merge"] != true {
                list.0.clear();
            }
            items.iter().for_each(|item| list.set(id(&item["id"]), item, &WORDINGS));
        } else if let Some(id) = id(&arguments["taskId"]) {
            list.set(Some(id), arguments, &["subject"]);
        } else if arguments["subject"].is_string() {
            // The id is given in the reply: "Task #3 created".
            let reply = call.output.split_once('#').map_or("", |(_, rest)| rest);
            let given = reply.split(|c: char| !c.is_ascii_digit()).next();
            list.set(given.filter(|id| !id.is_empty()).map(Into::into), arguments, &WORDINGS);
        } else {
            continue;
        }
        call.facts.push(Fact::Todos(list.0.iter().map(|(_, todo)| todo.clone()).collect()));
    }
}

impl List {
    fn set(&mut self, id: Option<String>, item: &Value, wordings: &[&str]) {
        let text = wordings.iter().find_map(|name| item[name].as_str()).map(str::to_owned);
        let status = item["status"].as_str().map(status);
        match (self.0.iter_mut().find(|(known, _)| id.is_some() && *known == id), text) {
            (Some((_, known)), text) => {
                known.text = text.unwrap_or_else(|| known.text.clone());
                known.status = status.unwrap_or(known.status);
            }
            (None, Some(text)) => {
                self.0.push((id, Todo { text, status: status.unwrap_or(TodoStatus::Pending) }));
            }
            (None, None) => {}
        }
    }
}

fn status(name: &str) -> TodoStatus {
    match name {
        "cancelled" | "canceled" | "deleted" => TodoStatus::Cancelled,
        "completed" | "done" => TodoStatus::Done,
        "in_progress" => TodoStatus::InProgress,
        "blocked" => TodoStatus::Blocked,
        _ => TodoStatus::Pending,
    }
}

fn id(value: &Value) -> Option<String> {
    value.as_str().map(Into::into).or_else(|| value.as_u64().map(|number| number.to_string()))
}
