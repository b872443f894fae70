//! Connecting Qwen Code, and asking it one question.

use super::SHAPE;
use super::places::{self, HOME_VARIABLE, RUNTIME_VARIABLE};
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Layout, Saving, Setup, Syntax, words};
use crate::store::connector::Connector;
use crate::store::hook::{Dialect, Event};
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT, as_text};

pub const CONNECTOR: Connector =
    Connector { variables: &[HOME_VARIABLE, RUNTIME_VARIABLE], setup, one_shot, hook: Some(&HOOK) };

const HOOK: Dialect = Dialect {
    opening: &["SessionStart"],
    closing: "SessionEnd",
    reasons: &[("clear", Event::Switching), ("prompt_input_exit", Event::Exiting)],
    one_shot_flags: &["-p", "--prompt"],
    home_variable: None,
};

/// It has no flag for all of its tools, so these are named. The budget stops any other.
const EXCLUDED: &str = "--exclude-tools=agent,ask_user_question,cron_create,cron_delete,cron_list,\
    edit,enter_plan_mode,enter_worktree,exit_plan_mode,exit_worktree,get_goal,glob,grep_search,\
    list_agents,list_directory,loop_wakeup,monitor,notebook_edit,read_file,read_mcp_resource,\
    record_artifact,report_findings,run_shell_command,send_message,skill,task_stop,todo_write,\
    tool_call,tool_search,update_goal,web_fetch,web_search,write_file,zoom_image";

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let home = places::home(environment);
    Ok(Setup {
        program: environment.command(SHAPE.name),
        profile: None,
        files: vec![home.join("settings.json")],
        syntax: Syntax::LooseJson,
        tables: &["mcpServers"],
        skills: home.join("skills"),
        add: |_, server| server.added_with_options_first(),
        remove: Some(&["mcp", "remove", "--scope", "user"]),
        open: |_, prompt| vec![format!("--prompt-interactive={prompt}")],
        saving: Saving::KeepsTheRest,
        hooks: Some(Hooks {
            agent: SHAPE.name,
            file: home.join("settings.json"),
            syntax: Syntax::LooseJson,
            layout: Layout::Groups,
            dialect: &HOOK,
            obstacle: |_, settings, _| {
                (settings["disableAllHooks"] == true).then_some("`disableAllHooks` is set")
            },
        }),
    })
}

/// `--safe-mode` turns off QWEN.md, memory, extensions, hooks and MCP servers. `--bare` would turn
/// off the sign-in too.
fn one_shot(context: &Context<'_>) -> Result<OneShot> {
    let arguments = words(&[
        "--safe-mode",
        "--no-chat-recording",
        "--max-tool-calls=0",
        EXCLUDED,
        "--output-format=text",
        "--system-prompt",
        SYSTEM_PROMPT,
    ]);
    let runtime = context.scratch.join("runtime");
    let variables = [
        (RUNTIME_VARIABLE, as_text(&runtime)?),
        ("QWEN_TELEMETRY_LOG_PROMPTS", "false"),
        // A sandbox is given the prompt as an argument.
        ("QWEN_SANDBOX", "false"),
        // It would otherwise wait for a sign-in in a browser.
        ("NO_BROWSER", "true"),
    ];
    Ok(context.one_shot(arguments, &variables))
}
