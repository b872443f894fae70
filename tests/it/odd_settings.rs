//! Small files that are not files, and settings and ids at their extremes.

use std::fs;

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id, write};
use crate::codex::fixture::{A, Codex};
use crate::support::{Home, NONE, Run};

const CONFIG: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
const DATA: &str = if cfg!(target_os = "macos") { CONFIG } else { ".local/share" };

fn gemini(home: &Home, id: &str) {
    let log = Log::new(home.join(".gemini/tmp/app/chats/session-1.jsonl"));
    log.add(&json!({"sessionId": id, "lastUpdated": ago(2), "summary": "Kiln"}));
    log.add(&json!({"id": "1", "timestamp": ago(2), "type": "user", "content": "How hot?"}));
}

/// One session for each of four agents.
fn furnished() -> Home {
    let (home, hermes) = Home::with_hermes();
    hermes.session("h").user("How hot?");
    gemini(&home, &id(1));
    Codex::create(&home.join(".codex")).thread(A, None, Value::Null, &["How hot?", "Very."]);
    let claude = Log::new(home.join(&format!(".claude/projects/-app/{}.jsonl", id(2))));
    claude.add(&json!({"type": "user", "message": {"content": "How hot?"}}));
    home
}

fn make_pipe(home: &Home, path: &str) {
    write(&home.join(path), "");
    fs::remove_file(home.join(path)).unwrap();
    Run::of(home.program("mkfifo").arg(path)).exits(0);
}

#[test]
fn a_pipe_in_place_of_an_agents_small_file_is_passed_over() {
    let home = furnished();
    let named = [
        ".gemini/tmp/app/.project_root",
        ".gemini/settings.json",
        ".claude/settings.json",
        ".codex/config.toml",
        ".codex/session_index.jsonl",
        ".hermes/config.yaml",
        ".hermes/active_profile",
    ];
    let others = [".hermes/.env", ".hermes/sessions/session_h.json", ".gemini/projects.json"];
    named.iter().chain(&others).for_each(|path| make_pipe(&home, path));
    let listed = home.run(&["list", "hot"]).exits(0);
    assert!(named.iter().all(|path| listed.stderr.contains(path)), "{listed:#?}");
    assert_eq!(home.find("hot").len(), 4);
    home.run(&["doctor"]).prints("not a file");
    home.run(&["rename", "--now", A, "New"]).exits(1).mentions("not a file");
}

#[test]
fn a_pipe_in_place_of_one_of_our_files_is_an_error() {
    let ours = [(CONFIG, "config.toml"), (DATA, "plan.json"), (DATA, "journal.db")];
    for (folder, name) in ours {
        let home = furnished();
        make_pipe(&home, &format!("{folder}/librarian/{name}"));
        let run = home.run(&["rename", "--now", "h", "New"]);
        let run = if name == "plan.json" { home.run(&["plan"]) } else { run };
        run.exits(1).mentions(name).mentions("not a file");
    }
}

#[test]
fn an_id_that_its_agent_would_misread_is_not_resumed() {
    for id in ["--yolo", "latest", "2"] {
        let home = Home::new();
        gemini(&home, id);
        assert_eq!(home.run(&["resume", "--print", "Kiln"]).exits(1).warns("handoff").stdout, "");
    }
    let (home, hermes) = Home::with_hermes();
    hermes.session("--yolo").title("Kiln").user("How hot?");
    home.run(&["resume", "--print", "Kiln"]).exits(1).warns("option");
}

#[test]
fn a_retention_past_any_date_is_no_expiry() {
    let home = furnished();
    write(&home.join(".claude/settings.json"), r#"{"cleanupPeriodDays": 999999999}"#);
    let retention = json!({"general": {"sessionRetention": {"maxAge": "999999999d"}}});
    write(&home.join(".gemini/settings.json"), retention.to_string());
    for number in [1, 2] {
        assert_eq!(home.session(&id(number)).get("expires_at"), Some(&Value::Null));
    }
    assert_eq!(home.list("is:expiring"), NONE);
}

#[test]
fn our_own_settings_are_taken_in_any_case() {
    let home = furnished();
    let settings = "sort = 'Active'\ntheme = 'Dark'\ncommands.Hermes = 'mine'\nkeys.Archive = 'f9'\n\
                    [[homes]]\nagent = 'Claude'\npath = '~/.claude'";
    write(&home.join(CONFIG).join("librarian/config.toml"), settings);
    home.run(&["config"]).exits(0).prints("\"active\"").prints("\"dark\"");
    home.run(&["resume", "--print", "h"]).prints("mine -p");
}
