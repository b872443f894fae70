//! The tools. Each is the type of its arguments, whose comments are what a model reads.

mod changing;
mod creating;
mod finding;
mod keeping;
mod moving;
mod reading;
mod secrets;
mod writing;

use rmcp::model::{self, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use rmcp::schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::state::Call;
use crate::library::Selector;
use crate::session::{Error, Result, text};

pub const TOOLS: &[ToolHandler] = &[
    entry::<finding::Search>(),
    entry::<reading::Read>(),
    entry::<secrets::Secrets>(),
    entry::<changing::Stage>(),
    entry::<moving::Move>(),
    entry::<changing::Unstage>(),
    entry::<changing::Tidy>(),
    entry::<changing::Plan>(),
    entry::<changing::Log>(),
    entry::<keeping::Vault>(),
    entry::<changing::Rename>(),
    entry::<creating::Park>(),
    entry::<creating::Fork>(),
    entry::<creating::Split>(),
    entry::<writing::Export>(),
    entry::<writing::Handoff>(),
];

pub struct ToolHandler {
    pub name: &'static str,
    pub describe: fn() -> model::Tool,
    pub run: fn(&mut Call<'_>, JsonObject) -> Result<Value>,
}

trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const READS_ONLY: bool = false;

    fn run(self, call: &mut Call<'_>) -> Result<Value>;
}

const fn entry<T: Tool>() -> ToolHandler {
    ToolHandler {
        name: T::NAME,
        describe: describe::<T>,
        run: |call, given| parse::<T>(given)?.run(call),
    }
}

fn describe<T: Tool>() -> model::Tool {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let schema = T::json_schema(&mut settings.into_generator()).to_value();
    plainly(T::NAME, T::READS_ONLY, &schema)
}

/// In the plainest form of JSON Schema, as model providers refuse various parts of the rest.
fn plainly(name: &'static str, reads_only: bool, schema: &Value) -> model::Tool {
    let description = text::one_line(schema["description"].as_str().unwrap_or_default());
    let mut plain = JsonObject::from_iter([("type".into(), "object".into())]);
    let arguments = schema["properties"].as_object().into_iter().flatten();
    plain.insert("properties".into(), arguments.map(|(name, one)| (name, simple(one))).collect());
    plain.extend(schema.get("required").map(|required| ("required".into(), required.clone())));
    let hints = ToolAnnotations::new().read_only(reads_only).destructive(false).open_world(false);
    model::Tool::new(name, description, plain).annotate(hints)
}

fn simple(schema: &Value) -> Value {
    let simplified = |(name, value): (&String, &Value)| {
        let value = match (name.as_str(), value) {
            ("type", Value::Array(types)) => types.iter().find(|kind| *kind != "null")?.clone(),
            ("type", kind) => kind.clone(),
            ("enum", Value::Array(all)) => {
                all.iter().filter(|one| !one.is_null()).cloned().collect()
            }
            ("description", Value::String(about)) => text::one_line(about).into(),
            ("items", items) => simple(items),
            _ => return None,
        };
        Some((name.clone(), value))
    };
    schema.as_object().into_iter().flatten().filter_map(simplified).collect()
}

fn parse<T: Tool>(mut given: JsonObject) -> Result<T> {
    // Models fill what they do not need with null or nothing.
    given.retain(|name, value| !value.is_null() && (value != "" || name == "query"));
    let attempt = |given: JsonObject| T::deserialize(given).map_err(|cause| cause.to_string());
    attempt(given.clone())
        .map_err(|cause| bad_arguments(&describe::<T>(), &given, &cause, &|it| attempt(it).err()))
}

/// Names the argument that gives the same `cause` when it is tried alone.
fn bad_arguments(
    tool: &model::Tool,
    given: &JsonObject,
    cause: &str,
    fault_of: &dyn Fn(JsonObject) -> Option<String>,
) -> Error {
    let is_at_fault = |(name, value): &(&String, &Value)| {
        let alone = JsonObject::from_iter([((*name).clone(), (*value).clone())]);
        !cause.starts_with("missing") && fault_of(alone).is_some_and(|own| own == cause)
    };
    let which = given.iter().find(is_at_fault).map(|(name, _)| text::quoted(name));
    let known = tool.input_schema["properties"].as_object().into_iter().flatten();
    let known: Vec<_> = known
        .map(|(name, one)| format!("{name} ({})", one["type"].as_str().unwrap_or_default()))
        .collect();
    let which = which.map_or("arguments".into(), |name| format!("argument {name}"));
    let or_empty = if cause.starts_with("missing") { ", or it is empty" } else { "" };
    Error::usage(format!("bad {which}: {}{or_empty}", text::excerpt(cause, 300))).hint(format!(
        "{} takes {}",
        tool.name,
        known.join(", ")
    ))
}

/// The value that goes by this name.
fn one_of<T: Copy>(
    argument: &str,
    given: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    all.iter().copied().find(|&value| name(value) == given).ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name).collect();
        Error::usage(format!("{} is no value for `{argument}`", text::quoted(given)))
            .hint(format!("use one of {}", names.join(", ")))
    })
}

/// The sessions that a tool acts on, named one by one or chosen by a query.
fn selector(references: &[String], query: Option<&str>) -> Result<Selector> {
    const MOST_NAMED: usize = 1000;
    match (references.len(), query.filter(|query| !query.is_empty())) {
        (0, Some(query)) => Ok(Selector::Matching(query.into())),
        (1..=MOST_NAMED, None) => Ok(Selector::Named(references.into())),
        _ => Err(Error::usage(format!(
            "give either `refs`, with 1 to {MOST_NAMED} sessions, or `query`"
        ))),
    }
}
