//! One answer from Gemini CLI. It always saves the session, so it gets a home in the scratch
//! folder, with only the user's sign-in and model.

use serde_json::{Value, json};

use super::FOLDER;
use crate::disk;
use crate::session::Result;
use crate::store::connecting::words;
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT, as_text};

const SIGN_IN: [&str; 5] = [
    ".env",
    "gemini-credentials.json",
    "google_accounts.json",
    "installation_id",
    "oauth_creds.json",
];
const NO_TOOLS: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";

pub fn prepare(context: &Context<'_>) -> Result<OneShot> {
    let (file, home) = (context.setup.file(), context.scratch.join("home"));
    let (root, theirs) = (disk::folder_of(&file), context.setup.syntax.read(&file)?);
    let mut settings = json!({
        "general": {"enableAutoUpdate": false},
        "hooksConfig": {"enabled": false},
        "skills": {"enabled": false},
        "tools": {"core": []},
        // A name that no folder above has a file of.
        "context": {"fileName": "librarian-none.md", "includeDirectoryTree": false},
    });
    for key in ["model", "modelConfigs", "privacy", "billing"] {
        if theirs[key] != Value::Null {
            settings[key] = theirs[key].clone();
        }
    }
    if theirs["security"]["auth"].is_object() {
        settings["security"] = json!({"auth": theirs["security"]["auth"]});
    }
    context.write(home.join(FOLDER).join("settings.json"), &settings.to_string())?;
    context.link(root, &SIGN_IN, home.join(FOLDER))?;
    context.link(disk::folder_of(root), &[".env"], &home)?;
    let policy = context.write("policy.toml", NO_TOOLS)?;
    let system = context.write("system.md", SYSTEM_PROMPT)?;
    let arguments = words(&[
        "--skip-trust",
        "--policy",
        as_text(&policy)?,
        "--allowed-mcp-server-names=librarian-none",
        "--extensions=none",
        "--prompt=Answer now.",
    ]);
    let variables = [
        ("GEMINI_CLI_HOME", as_text(&home)?),
        ("GEMINI_SYSTEM_MD", as_text(&system)?),
        ("GEMINI_TELEMETRY_LOG_PROMPTS", "false"),
        // A sandbox is given the prompt as an argument.
        ("GEMINI_SANDBOX", "false"),
        // It would otherwise wait for a sign-in in a browser.
        ("NO_BROWSER", "true"),
    ];
    Ok(context.one_shot(arguments, &variables))
}
