//! Where sessions run, and what each terminal remembers.

mod finding;
mod guarding;
mod jumping;
mod real;
mod remembering;
mod shells;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

use crate::claude::Chat;
use crate::claude::common::{Log, id, write};
use crate::support::{BINARY, Home};

/// Stands in for an agent. It runs each line that it is given.
const AGENT: &str = r#"
enter() { echo "{\"pid\":$$,\"sessionId\":\"$1\",\"status\":\"$2\"}" > ~/.claude/sessions/$$.json; }
tell() {
    echo "{\"hook_event_name\":\"$2\",\"session_id\":\"$3\",\"cwd\":\"$PWD\"}" > ~/message
    $L hook $1 < ~/message
}
while read -r line; do eval "$line"; done
"#;

/// A home in which `sh $FAKES/AGENT` looks like that agent, and `$L` is the binary.
fn with_fakes(mut home: Home) -> Home {
    for name in ["claude", "codex", "gemini", "hermes", "opencode"] {
        write(&home.join("fake").join(name), AGENT);
    }
    home.set("FAKES", home.join("fake"));
    home.set("L", BINARY);
    home
}

/// With Claude Code's sessions 1 to 3, all of the home's own folder.
fn claude_home() -> Home {
    let home = with_fakes(Home::new());
    std::fs::create_dir_all(home.join(".claude/sessions")).unwrap();
    for number in 1..=3 {
        Chat::filed(&home, number, home.path().to_str().unwrap()).user("one").assistant("Yes.");
    }
    home
}

/// Begins a session of Gemini CLI in the home's own folder, or goes on with it, just now.
fn gemini_turn(home: &Home, number: u32) {
    write(&home.join(".gemini/tmp/app/.project_root"), home.path().to_str().unwrap());
    let name = format!(".gemini/tmp/app/chats/session-2026-01-01T00-00-{number:08x}.jsonl");
    let log = Log::new(home.join(&name));
    let now = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    if !log.path.exists() {
        log.add(&json!({"sessionId": id(number), "projectHash": "f00", "startTime": now}));
    }
    log.add(&json!({"id": now, "timestamp": now, "type": "user", "content": [{"text": "one"}]}));
    log.add(&json!({"$set": {"lastUpdated": now}}));
    // So that what happens next has a later time, even in clock ticks.
    std::thread::sleep(Duration::from_millis(100));
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// Each session that is known to be open, and its pane or "none", sorted.
#[track_caller]
fn places(home: &Home) -> Vec<(String, String)> {
    let listed = home.json(&["list", "is:live"]);
    let open = listed["sessions"].as_array().unwrap().iter().filter(|it| it["open_in"].is_object());
    let text = |value: &Value| value.as_str().unwrap_or("none").to_owned();
    let mut places: Vec<_> = open.map(|it| (text(&it["id"]), text(&it["pane"]))).collect();
    places.sort();
    places
}

fn at(id: impl Into<String>, pane: &str) -> (String, String) {
    (id.into(), pane.into())
}
