//! The hook on any input, and `connect` installing it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{DATA, sightings, write_program};
use crate::support::agents::write;
use crate::support::{BINARY, Home, Run, files_under};

fn start(id: &str) -> Value {
    json!({"hook_event_name": "SessionStart", "session_id": id, "cwd": "/work"})
}

fn end(id: &str, reason: &str) -> Value {
    json!({"hook_event_name": "SessionEnd", "session_id": id, "reason": reason})
}

/// The input stays open, as an agent might leave it.
#[track_caller]
fn is_silent(mut command: Command, input: &[u8]) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let _ = stdin.write_all(input);
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
        "{output:?}"
    );
}

/// This test's process stands for the agent. Returns its session, and how that ended.
fn tell(home: &Home, agent: &str, messages: &[Value]) -> Value {
    for message in messages {
        is_silent(home.command(&["hook", agent]), message.to_string().as_bytes());
    }
    let [sighting] = &sightings(home)[..] else { panic!("not one sighting") };
    assert_eq!(sighting["process"]["pid"], std::process::id());
    json!([sighting["session"], sighting["end"]["cause"]])
}

#[test]
fn the_session_is_followed_in_any_order_of_events() {
    for (messages, expected) in [
        ([start("a"), end("a", "clear"), start("b")], json!(["b", null])),
        ([start("a"), start("b"), end("a", "clear")], json!(["b", null])),
        ([start("a"), start("b"), end("a", "something new")], json!(["b", null])),
        ([start("a"), start("b"), end("b", "prompt_input_exit")], json!(["b", "quit"])),
        ([start("a"), end("b", "prompt_input_exit"), start("b")], json!(["b", "quit"])),
        ([start("a"), start("a"), end("a", "other")], json!(["a", "interrupted"])),
    ] {
        assert_eq!(tell(&Home::new(), "claude", &messages), expected, "{messages:?}");
    }
    let turn = |id, platform| json!({"hook_event_name": "on_session_end", "session_id": id, "extra": {"platform": platform}});
    let turns = [turn("a", "cli"), turn("b", "cli"), turn("c", "subagent"), turn("d", "telegram")];
    assert_eq!(tell(&Home::new(), "hermes", &turns), json!(["b", null]));
}

#[test]
fn it_is_silent_on_anything_and_makes_one_private_file() {
    let (home, good) = (Home::new(), start("a").to_string());
    write(&home, ".config/librarian/config.toml", "broken = [");
    for arguments in [&["hook"][..], &["hook", "nobody"], &["hook", "--help"], &["hook", "codex"]] {
        is_silent(home.command(arguments), good.as_bytes());
    }
    let (deep, huge) =
        (format!("{{\"a\":{}", "[".repeat(100_000)), start(&"x".repeat(1 << 20)).to_string());
    for input in [&b""[..], b"\xff\0", b"{\"session_id\": 1}", deep.as_bytes(), huge.as_bytes()] {
        is_silent(home.command(&["hook", "claude"]), input);
    }
    let mut full = home.program("sh");
    full.args(["-c", "ulimit -f 0; exec \"$0\" hook claude", BINARY]);
    is_silent(full, good.as_bytes());
    let mut homeless = home.command(&["hook", "claude"]);
    homeless.env_remove("HOME").env("XDG_DATA_HOME", home.join(DATA));
    is_silent(homeless, good.as_bytes());
    let mut blocked = home.command(&["hook", "claude"]);
    blocked.env("HOME", home.join(".config/librarian/config.toml"));
    is_silent(blocked, good.as_bytes());
    assert_eq!(files_under(home.path()).len(), 1);

    tell(&home, "claude", &[start("../a")]);
    let [file] = &files_under(&home.join(DATA))[..] else { panic!("not one file") };
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

/// Does what `claude mcp add` and `remove` would.
const CLAUDE: &str = r#"#!/bin/sh
[ "$2" = remove ] && exec rm "$HOME/.claude.json"
while [ "$1" != -- ]; do shift; done
echo "{\"mcpServers\": {\"librarian\": {\"command\": \"$2\", \"args\": [\"$3\", \"$4\"],
    \"env\": {\"HOME\": \"$HOME\"}}}}" >"$HOME/.claude.json"
"#;

#[test]
fn connecting_adds_the_hook_beside_the_users_own_and_takes_out_only_that() {
    let (mut home, file) = (Home::new(), ".claude/settings.json");
    write_program(&home, "bin/claude", CLAUDE);
    let mine = "{\n\t\"hooks\": {\n\t\t\"SessionStart\": [{\"hooks\": [{\"command\": \"mine\"}]}]\n\t}\n}\n";
    write(&home, "dotfiles/settings", mine);
    fs::set_permissions(home.join("dotfiles/settings"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.join(".claude")).unwrap();
    symlink("../dotfiles/settings", home.join(file)).unwrap();
    let path = home.join(file);
    let settings = || fs::read_to_string(&path).unwrap();
    home.run(&["connect", "claude"]).exits(1).prints("add a hook to ~/.claude/settings.json");
    assert_eq!(settings(), mine);

    fs::create_dir(home.join("old place")).unwrap();
    home.binary = home.join("old place/librarian");
    Run::of(home.program("cp").arg(BINARY).arg(&home.binary)).exits(0);
    home.ok(&["connect", "claude", "--yes"]);
    home.run(&["connect", "claude"]).exits(0).prints("already connected");
    home.run(&["doctor"]).prints("the hook, in ~/.claude/settings.json");
    let installed: Value = serde_json::from_str(&settings()).unwrap();
    let shell = |home: &Home| {
        let mut shell = home.program("sh");
        shell.args([
            "-c",
            installed["hooks"]["SessionStart"][1]["hooks"][0]["command"].as_str().unwrap(),
        ]);
        shell
    };
    is_silent(shell(&home), start("a").to_string().as_bytes());
    assert_eq!(sightings(&home)[0]["process"]["pid"], std::process::id());

    fs::remove_file(std::mem::replace(&mut home.binary, BINARY.into())).unwrap();
    is_silent(shell(&home), b"{}");
    home.run(&["doctor"]).prints("a hook that runs");
    home.ok(&["connect", "claude", "--yes"]);
    assert_eq!(settings().matches(" hook claude").count(), 2);
    home.ok(&["connect", "claude", "--no-hook", "--yes"]);
    assert_eq!(settings(), mine);
    home.run(&["doctor"]).prints("and the skill; no hook");
    home.ok(&["connect", "claude", "--yes"]);
    home.ok(&["connect", "claude", "--remove", "--yes"]);
    assert_eq!(settings(), mine);
    assert!(path.is_symlink() && path.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
fn settings_that_cannot_be_edited_cost_only_the_hook() {
    for (content, mode) in [("{\"key\": ", 0o600), ("{}", 0o400)] {
        let (home, file) = (Home::new(), ".claude/settings.json");
        write_program(&home, "bin/claude", CLAUDE);
        write(&home, file, content);
        fs::set_permissions(home.join(file), fs::Permissions::from_mode(mode)).unwrap();
        home.run(&["connect", "claude", "--yes"]).exits(0).warns("the hook is not added");
        assert_eq!(fs::read_to_string(home.join(file)).unwrap(), content);
    }
}
