//! The to-do list that an agent keeps through its tools, as it last stood.

use serde_json::Value;

use super::{Entry, QUOTATION, Section};
use crate::handoff::secrets;
use crate::session::{ToolCall, text};

const LISTS: [&str; 3] = ["todos", "plan", "tasks"];
const WORDINGS: [&str; 5] = ["content", "step", "subject", "description", "title"];

#[derive(Default)]
pub struct Todos(Vec<Item>);

struct Item {
    id: Option<String>,
    wording: String,
    status: String,
    number: usize,
}

impl Todos {
    pub fn read(&mut self, call: &ToolCall, number: usize) {
        let arguments = &call.arguments;
        let has_status = |list: &&Vec<Value>| match &list[..] {
            [] => arguments["todos"].is_array() || arguments["plan"].is_array(),
            items => items.iter().any(|item| item["status"].is_string()),
        };
        if let Some(list) =
            LISTS.iter().find_map(|name| arguments[name].as_array().filter(has_status))
        {
            if arguments["merge"] != true {
                self.0.clear();
            }
            list.iter().for_each(|item| self.set(id(&item["id"]), item, number));
        } else if call.name == "TaskCreate" {
            // The id is given in the reply: "Task #3 created".
            let reply = call.output.split_once('#').map_or("", |(_, rest)| rest);
            let given =
                reply.split(|c: char| !c.is_ascii_digit()).next().filter(|id| !id.is_empty());
            self.set(given.map(Into::into), arguments, number);
        } else if call.name == "TaskUpdate" {
            self.set(id(&arguments["taskId"]), arguments, number);
        }
    }

    fn set(&mut self, id: Option<String>, item: &Value, number: usize) {
        let wording = WORDINGS.iter().find_map(|name| item[name].as_str()).map(str::to_owned);
        let status = item["status"].as_str().map(str::to_owned);
        match (self.0.iter_mut().find(|known| id.is_some() && known.id == id), wording) {
            (Some(known), wording) => {
                known.wording = wording.unwrap_or_else(|| known.wording.clone());
                known.status = status.unwrap_or_else(|| known.status.clone());
                known.number = number;
            }
            (None, Some(wording)) => {
                self.0.push(Item { id, wording, status: status.unwrap_or_default(), number });
            }
            (None, None) => {}
        }
    }

    pub fn entries(self) -> impl Iterator<Item = Entry> {
        self.0.into_iter().filter_map(|item| {
            let (section, label, weight) = match item.status.as_str() {
                "cancelled" | "canceled" | "deleted" => return None,
                "completed" | "done" => (Section::Checkpoints, "Done", 3),
                "in_progress" => (Section::Progress, "In progress", 10),
                "blocked" => (Section::Open, "Blocked", 9),
                _ => (Section::Open, "To do", 9),
            };
            let wording = text::excerpt(&secrets::mask(&item.wording).0, QUOTATION);
            Some(Entry::new(section, format!("{label}: {wording}"), item.number, weight))
        })
    }
}

fn id(value: &Value) -> Option<String> {
    value.as_str().map(Into::into).or_else(|| value.as_u64().map(|number| number.to_string()))
}
