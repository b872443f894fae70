//! One answer from Claude Code.

use crate::session::Result;
use crate::store::connecting::words;
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT};

/// Any run may sweep away old sessions. Ours must not be the one that does.
const SETTINGS: &str = r#"{"disableAllHooks":true,"cleanupPeriodDays":36500}"#;

/// `--safe-mode` turns off CLAUDE.md, skills, plugins, hooks and MCP servers. `--bare` would turn
/// off the sign-in too.
pub fn prepare(context: &Context<'_>) -> Result<OneShot> {
    let arguments = words(&[
        "--print",
        "--safe-mode",
        "--tools",
        "",
        "--strict-mcp-config",
        "--disable-slash-commands",
        "--no-session-persistence",
        "--settings",
        SETTINGS,
        "--system-prompt",
        SYSTEM_PROMPT,
    ]);
    Ok(context.one_shot(arguments, &[("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")]))
}
