//! One answer from Hermes. It always saves the session, so it gets a home in the scratch folder,
//! with only the user's sign-in and model.

use std::path::Path;

use serde_json::{Value, json};

use super::resuming::NO_TOOLS;
use super::schema::Schema;
use super::{DATABASE, home};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::connecting::words;
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT, as_text};
use crate::store::sqlite;

/// The settings that choose a model and reach its provider.
const KEPT: [&str; 15] = [
    "_config_version",
    "bedrock",
    "credential_pool_strategies",
    "custom_providers",
    "fallback_model",
    "fallback_providers",
    "model",
    "model_aliases",
    "model_catalog",
    "network",
    "openrouter",
    "provider_routing",
    "providers",
    "secrets",
    "vertex",
];
const SIGN_IN: [&str; 5] = ["auth.json", "auth.lock", "shared", ".anthropic_oauth.json", ".op.env"];
/// With these, Hermes hands the turn to another agent, which has its own tools.
const OTHER_AGENTS: [&str; 2] = ["codex_app_server", "-acp\""];

pub fn prepare(context: &Context<'_>) -> Result<OneShot> {
    let Context { environment, setup, .. } = context;
    let (file, root) = (setup.file(), home::root(environment));
    let profile = disk::folder_of(&file);
    if context.scratch.starts_with(&root) {
        return Err(Error::refused("it would save the session, as our cache is inside its home"));
    }
    let schema = sqlite::open_to_read(&profile.join(DATABASE)).and_then(|it| Schema::read(&it));
    if schema.is_ok_and(|schema| schema.has_runtime()) {
        return Err(Error::refused("this Hermes runs every turn in its gateway, which saves it"));
    }
    let theirs = setup.syntax.read(&file)?;
    let kept = KEPT.into_iter().filter(|key| !theirs[key].is_null());
    let mut settings: Value = kept.map(|key| (key, theirs[key].clone())).collect();
    let written = settings.to_string();
    if OTHER_AGENTS.iter().any(|sign| written.contains(sign)) {
        return Err(Error::refused("it is set to run another agent, whose tools stay on"));
    }
    settings["agent"] = json!({"system_prompt": SYSTEM_PROMPT});
    settings["auxiliary"] = json!({"title_generation": {"enabled": false}});
    settings["curator"] = json!({"enabled": false});
    settings["security"] = json!({"tirith_enabled": false, "allow_lazy_installs": false});

    // The same layout as the user's, as a profile falls back on the root's sign-in.
    let scratch_root = context.scratch.join("home");
    let scratch_profile = match setup.profile.as_deref() {
        None | Some(home::DEFAULT_PROFILE) => scratch_root.clone(),
        Some(name) => scratch_root.join("profiles").join(name),
    };
    context.link(&root, &SIGN_IN, &scratch_root)?;
    context.link(profile, &SIGN_IN, &scratch_profile)?;
    context.write(scratch_profile.join("config.yaml"), &settings.to_string())?;
    context.write(scratch_profile.join(".env"), &dotenv(profile))?;

    let variables = [
        ("HERMES_HOME", as_text(&scratch_root)?),
        // Hermes takes a query only as an argument, where `ps` would show it.
        ("HERMES_PREFILL_MESSAGES_FILE", as_text(context.prompt_file)?),
        // No plugins, hooks or MCP servers. The flag of this name would drop the model too.
        ("HERMES_SAFE_MODE", "1"),
        // A board's worker gets its tools whatever is asked for.
        ("HERMES_KANBAN_TASK", ""),
    ];
    let arguments = words(&["chat", "--ignore-rules", "-t", NO_TOOLS, "-Q", "-q", "Answer now."]);
    let encode = |prompt: &str| json!([{"role": "user", "content": prompt}]).to_string();
    Ok(OneShot { encode, ..context.one_shot(arguments, &variables) })
}

/// The profile's `.env`, without the lines that would override our variables.
fn dotenv(profile: &Path) -> String {
    let ours = ["HERMES_HOME", "HERMES_PREFILL_", "HERMES_SAFE_MODE", "HERMES_KANBAN_"];
    let is_kept = |line: &&str| {
        let name = line.split('=').next().unwrap_or_default();
        !ours.iter().any(|own| name.contains(own))
    };
    let theirs = disk::read_text(&profile.join(".env")).unwrap_or_default();
    theirs.split_inclusive('\n').filter(is_kept).collect()
}
