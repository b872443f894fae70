//! One answer from OpenCode. It always saves the session, so it gets a database in the scratch
//! folder.

use serde_json::{Map, Value, json};

use crate::session::{Error, Result};
use crate::store::connecting::words;
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT, as_text};

const INLINE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const AGENT: &str = "librarian-writer";

pub fn prepare(context: &Context<'_>) -> Result<OneShot> {
    // With another database, OpenCode 2 would have no sign-in, and might choose another provider.
    if !(context.output_of)(words(&["--version"]))?.trim_start().starts_with("1.") {
        return Err(Error::refused(
            "only OpenCode 1 can answer without saving a session, as OpenCode 2 keeps its sign-in \
             with its sessions",
        ));
    }
    let mut settings: Map<String, Value> = match context.environment.var(INLINE_SETTINGS) {
        Some(theirs) => serde_json::from_str(theirs)
            .map_err(|_| Error::refused(format!("{INLINE_SETTINGS} is not a JSON object")))?,
        None => Map::new(),
    };
    // The permission hides the tools of any server that is named elsewhere.
    let mut servers = Map::new();
    for file in &context.setup.files {
        let theirs = context.setup.syntax.read(file)?;
        let names = theirs["mcp"].as_object().into_iter().flat_map(Map::keys);
        servers.extend(names.map(|name| (name.clone(), json!({"enabled": false}))));
    }
    let denied = json!({"*": "deny"});
    let agent = json!({"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": denied});
    let ours = [
        ("agent", json!({AGENT: agent})),
        ("mcp", servers.into()),
        ("share", json!("disabled")),
        ("snapshot", json!(false)),
    ];
    settings.extend(ours.map(|(name, value)| (name.into(), value)));
    let (database, settings) = (context.scratch.join("opencode.db"), Value::from(settings));
    let variables = [
        (INLINE_SETTINGS, &*settings.to_string()),
        ("OPENCODE_DB", as_text(&database)?),
        ("OPENCODE_PERMISSION", &denied.to_string()),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_CLAUDE_CODE", "1"),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
    ];
    // With a title, it makes no second request for one.
    let arguments = words(&["run", "--pure", "--agent", AGENT, "--title", AGENT]);
    Ok(context.one_shot(arguments, &variables))
}
