//! One answer from Codex. It has no switch for all tools: they come from its features, its
//! settings, its MCP servers and its catalog of models.

use std::path::Path;

use serde_json::{Value, json};

use crate::session::{Error, Result};
use crate::store::connecting::words;
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT, as_text};

const SETTINGS: [&str; 9] = [
    "agents.enabled=false",
    "cloud.skills.enabled=false",
    "notify=[]",
    "otel.log_user_prompt=false",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=\"disabled\"",
];

pub fn prepare(context: &Context<'_>) -> Result<OneShot> {
    let features = features_off(&(context.output_of)(words(&["features", "list"]))?)?;
    let servers = json_of(context, [features.clone(), words(&["mcp", "list", "--json"])].concat())?;
    let models = without_tools(json_of(context, words(&["debug", "models"]))?)?;
    let file = |key: &str, path: &Path| -> Result<_> {
        Ok(format!("{key}={}", toml::Value::from(as_text(path)?)))
    };
    let settings = [
        servers_off(&servers)?,
        file("model_catalog_json", &context.write("models.json", &models.to_string())?)?,
        file("model_instructions_file", &context.write("system.md", SYSTEM_PROMPT)?)?,
    ];
    let mut arguments =
        words(&["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]);
    arguments.extend(features);
    let settings = words(&SETTINGS).into_iter().chain(settings);
    arguments.extend(settings.flat_map(|setting| ["-c".into(), setting]));
    arguments.push("-".into());
    Ok(OneShot { sigils: &['$'], ..context.one_shot(arguments, &[]) })
}

fn unknown(what: &str) -> Error {
    Error::refused(format!("its list of {what} is in a form that we do not know"))
}

fn json_of(context: &Context<'_>, arguments: Vec<String>) -> Result<Value> {
    Ok(serde_json::from_str(&(context.output_of)(arguments)?).unwrap_or_default())
}

/// Every feature that is on, so that a later release's new tools are off too. Those that reach the
/// provider stay.
fn features_off(list: &str) -> Result<Vec<String>> {
    let flag = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "removed" | "deprecated", ..] => None,
        [name, ..] if name.contains("auth") || name.contains("proxy") => None,
        [name, .., "true"] => Some(format!("--disable={name}")),
        _ => None,
    };
    let flags: Vec<String> = list.lines().filter_map(flag).collect();
    if flags.is_empty() && !list.contains("shell_tool") {
        return Err(unknown("features"));
    }
    Ok(flags)
}

/// A table is merged with the user's, so an empty one would turn nothing off.
fn servers_off(servers: &Value) -> Result<String> {
    let off = |server: &Value| {
        Some(format!("{}={{enabled=false}}", Value::from(server["name"].as_str()?)))
    };
    let entries: Option<Vec<_>> = servers.as_array().and_then(|all| all.iter().map(off).collect());
    Ok(format!("mcp_servers={{{}}}", entries.ok_or_else(|| unknown("MCP servers"))?.join(",")))
}

/// A model's entry gives it tools that no setting takes away.
fn without_tools(mut catalog: Value) -> Result<Value> {
    let models = catalog.get_mut("models").and_then(Value::as_array_mut);
    for model in models.ok_or_else(|| unknown("models"))? {
        let model = model.as_object_mut().ok_or_else(|| unknown("models"))?;
        let fields = [
            ("apply_patch_tool_type", Value::Null),
            ("experimental_supported_tools", json!([])),
            ("multi_agent_version", Value::Null),
            ("shell_type", json!("disabled")),
            ("supports_search_tool", json!(false)),
            ("tool_mode", Value::Null),
        ];
        model.extend(fields.map(|(name, value)| (name.into(), value)));
    }
    Ok(catalog)
}
