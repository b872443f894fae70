//! `connect` and `ask`, with a script in the agent's place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::pricing;
use crate::support::pty::Pty;
use crate::support::{BINARY, Home};

const SKILL: &str = ".codex/skills/librarian/SKILL.md";

/// Writes the table that `codex mcp add` would, and shows any other arguments.
const CODEX: &str = r#"#!/bin/sh
file=$HOME/.codex/config.toml
case "$1 $2" in
"mcp remove") : >"$file" ;;
"mcp add")
    shift 3
    echo '[mcp_servers.librarian]' >"$file"
    while [ "$1" = --env ]; do echo "env.${2%%=*} = '${2#*=}'" >>"$file"; shift 2; done
    echo "command = '$2'" >>"$file"
    shift 2
    echo "args = [$(printf "'%s'," "$@")]" >>"$file" ;;
*) printf '<%s>' "$@" ;;
esac
"#;

fn write(home: &Home, name: &str, content: &str) {
    let path = home.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn connecting_asks_can_be_repeated_and_can_be_taken_back() {
    let mut home = Home::new();
    home.run(&["connect", "codex", "--yes"]).exits(1).warns("not on your PATH");
    write(&home, "bin/codex", CODEX);
    home.run(&["connect", "codex"]).exits(1).prints("codex mcp add librarian").warns("--yes");
    home.run(&["connect", "codex", "--dry-run"]).exits(0).prints("Nothing has changed yet");
    assert!(!home.join(".codex").exists());
    home.ok(&["connect", "codex", "--yes"]);
    assert!(fs::read_to_string(home.join(SKILL)).unwrap().starts_with("---\nname: librarian\n"));
    home.run(&["connect", "codex"]).exits(0).prints("already connected");
    home.run(&["doctor"]).prints("and the skill");

    home.set("HERMES_HOME", "elsewhere");
    home.run(&["doctor"]).prints("with other homes");
    home.ok(&["--plan", "mine.json", "connect", "codex", "--yes"]);
    let configuration = fs::read_to_string(home.join(".codex/config.toml")).unwrap();
    for path in [fs::canonicalize(BINARY).unwrap(), home.join("elsewhere"), home.join("mine.json")]
    {
        assert!(configuration.contains(path.to_str().unwrap()), "{configuration}");
    }

    home.ok(&["connect", "codex", "--remove", "--yes"]);
    assert!(!home.join(".codex/skills/librarian").exists());
    home.run(&["connect", "codex", "--remove"]).exits(0).prints("not connected");
    write(&home, SKILL, "my own");
    home.run(&["connect", "codex", "--yes"]).exits(0).warns("has been edited");
    home.ok(&["connect", "codex", "--remove", "--yes"]);
    assert_eq!(fs::read_to_string(home.join(SKILL)).unwrap(), "my own");
}

#[test]
fn a_configuration_that_cannot_be_parsed_is_left_alone_and_not_quoted() {
    let files = [
        ("hermes", ".hermes/config.yaml", "a: 1\nkey: [sk-private\n"),
        ("claude", ".claude.json", "{\n\"key\": \"sk-private\""),
        ("codex", ".codex/config.toml", "a = 1\nkey = \"sk-private"),
        ("opencode", ".config/opencode/opencode.jsonc", "// a\n{\"key\" \"sk-private\"}"),
        ("gemini", ".gemini/settings.json", "{\n\"key\": \"sk-private\" /* "),
    ];
    for (agent, file, content) in files {
        let home = Home::new();
        write(&home, file, content);
        let run =
            home.run(&["connect", agent, "--yes"]).exits(1).warns("left alone").warns("line ");
        assert!(!run.stderr.contains("sk-private"), "{}", run.stderr);
        assert_eq!(fs::read_to_string(home.join(file)).unwrap(), content);
    }
}

#[test]
fn an_agent_that_does_nothing_is_found_out_and_anothers_server_is_kept() {
    let home = Home::new();
    write(&home, "bin/codex", "#!/bin/sh\necho no support\n");
    home.run(&["connect", "codex", "--yes"]).exits(1).warns("it said: no support");
    assert!(!home.join(SKILL).exists());
    write(&home, ".codex/config.toml", "mcp_servers.librarian.command = 'books'");
    home.run(&["connect", "codex", "--remove", "--yes"]).exits(1).warns("some other server");
}

#[test]
fn each_version_of_a_file_that_hermes_rewrites_is_copied_once() {
    let (home, file) = (Home::new(), ".hermes/config.yaml");
    write(&home, "bin/hermes", "#!/bin/sh\n");
    for content in ["a: 1\n", "a: 1 # mine\n", "a: 1\n"] {
        write(&home, file, content);
        home.run(&["connect", "hermes", "--yes"]).exits(1).warns("did not change");
    }
    let copy = |end| fs::read_to_string(home.join(&format!("{file}.before-librarian{end}"))).ok();
    let wanted = [Some("a: 1\n".into()), Some("a: 1 # mine\n".into()), None];
    assert_eq!(["", "-2", "-3"].map(copy), wanted);
}

#[test]
fn a_file_that_hermes_saves_without_a_setting_is_put_back() {
    let (home, file) = (Home::new(), ".hermes/config.yaml");
    write(
        &home,
        "bin/hermes",
        "#!/bin/sh\ncd \"$HOME/.hermes\"; echo 'model: x' >new; mv -f new config.yaml\n",
    );
    let ours = format!("librarian: {{command: '{BINARY}', args: [mcp]}}");
    for (mine, mode) in [
        (format!("model: x\nmcp_servers: {{{ours}, mine: {{command: y}}}}\n"), 0o644),
        (format!("mine: 5\nmcp_servers: {{{ours}}}\n"), 0o444),
    ] {
        write(&home, file, &mine);
        fs::set_permissions(home.join(file), fs::Permissions::from_mode(mode)).unwrap();
        home.run(&["connect", "hermes", "--remove", "--yes"]).exits(1).warns("was put back");
        assert_eq!(fs::read_to_string(home.join(file)).unwrap(), mine);
        assert_eq!(home.join(file).metadata().unwrap().permissions().mode() & 0o777, mode);
        fs::remove_file(home.join(file)).unwrap();
    }

    write(&home, file, &format!("model: x\nprovider: moved\nempty: {{}}\nmcp_servers: {{{ours}}}"));
    home.ok(&["connect", "hermes", "--remove", "--yes"]);
}

#[test]
fn disconnecting_opencode_keeps_every_other_byte() {
    let (home, file) = (Home::new(), ".config/opencode/opencode.jsonc");
    let ours = json!({"type": "local", "command": [BINARY, "mcp"]});
    let with = |more: &str| format!("{{ // mine\r\n\"mcp\": {{\"b\": {{}},{more}\r\n}},}}");
    write(&home, file, &with(&format!("\r\n\"librarian\": {ours},")));
    home.ok(&["connect", "opencode", "--remove", "--yes"]);
    assert_eq!(fs::read_to_string(home.join(file)).unwrap(), with(""));
}

#[test]
fn opencode_is_given_the_global_flag_only_if_it_has_one() {
    let (home, file) = (Home::new(), ".config/opencode/opencode.json");
    for (help, has_flag) in [("--env", false), ("--env --global", true)] {
        write(&home, "bin/opencode", &format!("#!/bin/sh\necho {help}"));
        let shown = home.run(&["connect", "opencode"]).prints("mcp add librarian");
        assert_eq!(shown.stdout.contains("--global"), has_flag);
    }
    let ours = json!({"type": "local", "command": [BINARY, "mcp"]});
    write(&home, file, &format!(r#"{{"mcp": {{"servers": {{"b": 1,"librarian": {ours}}}}}}}"#));
    home.ok(&["connect", "opencode", "--remove", "--yes"]);
    assert_eq!(fs::read_to_string(home.join(file)).unwrap(), r#"{"mcp": {"servers": {"b": 1}}}"#);
}

#[test]
fn a_request_reaches_the_connected_agent_as_one_argument() {
    let (home, _hermes) = pricing();
    home.run(&["ask", "find pricing"]).exits(1).warns("librarian connect");
    write(&home, "bin/codex", CODEX);
    home.ok(&["connect", "codex", "--yes"]);
    home.run(&["ask", "--", "-x", "$(id);"]).exits(0).prints("<--><Use the").prints(": -x $(id);>");
    home.run(&["ask", "--agent", "claude", "hi"]).exits(1).warns("Claude Code is not connected");
}

#[test]
fn the_key_hands_over_the_terminal_or_opens_a_pane() {
    let (mut home, _hermes) = pricing();
    let mut screen = Pty::run(&home.command(&[]), 120, 30);
    screen.wait_for("Redis").send("@it's $x\r").wait_for("no agent is connected");
    write(&home, "bin/codex", CODEX);
    home.ok(&["connect", "codex", "--yes"]);
    screen.send("\r").wait_until_restored().wait_for("for this: it's $x>");

    // This tmux runs what follows `split-window -h -t PANE`.
    write(&home, "bin/tmux", "#!/bin/sh\nshift 4\nenv -i \"$@\" >\"$HOME/pane\"\nexit 0\n");
    home.set("TMUX", "none,1,0");
    home.set("TMUX_PANE", "%1");
    let mut screen = Pty::run(&home.command(&[]), 120, 30);
    screen.wait_for("Redis").send("@it's $x\r").wait_for("Asked");
    assert!(fs::read_to_string(home.join("pane")).unwrap().contains("for this: it's $x>"));
}
