//! What a hook has told makes a delete more exact, and nothing else makes it less careful.

use serde_json::Value;

use super::{claude_home, gemini_turn, with_fakes};
use crate::claude::common::{id, write};
use crate::support::pty::Pty;
use crate::support::{Home, files_under};

struct Agent(Pty, u32);

impl Agent {
    fn start(home: &Home, name: &str) -> Self {
        Self(Pty::run(home.program("sh").arg(format!("fake/{name}")), 200, 50), 0)
    }

    fn run(&mut self, line: &str) {
        self.1 += 1;
        self.0.send(&format!("{line}; echo done-$((0+{}))\n", self.1));
        self.0.wait_for(&format!("done-{}", self.1));
    }
}

/// For each session in the order of their ids, what a delete of everything makes of it.
#[track_caller]
fn verdicts(home: &Home) -> Vec<&'static str> {
    let staged = home.json(&["delete", "--where", "is:any"]);
    home.ok(&["plan", "clear"]);
    let verdict = |id: &String| {
        let row = staged["spared"].as_array().unwrap().iter().find(|row| row["id"] == **id);
        match row.map(Value::to_string) {
            Some(row) if row.contains("it is live") => "live",
            Some(row) if row.contains("perhaps open") => "perhaps",
            _ => "free",
        }
    };
    home.find("is:any").iter().map(verdict).collect()
}

fn edit_sighting(home: &Home, edit: impl Fn(&mut Value)) {
    let is_sighting = |file: &std::path::PathBuf| file.parent().unwrap().ends_with("sightings");
    let file = files_under(home.path()).into_iter().find(is_sighting).unwrap();
    let mut sighting = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    edit(&mut sighting);
    write(&file, sighting.to_string());
}

#[test]
fn a_process_holds_what_its_hook_last_told_and_no_other() {
    let home = claude_home();
    let mut agent = Agent::start(&home, "claude");
    agent.run("true");
    assert_eq!(verdicts(&home), ["perhaps"; 3]);
    agent.run(&format!("tell claude SessionStart {}", id(1)));
    assert_eq!(verdicts(&home), ["live", "free", "free"]);
    agent.run(&format!("tell claude SessionStart {}", id(2)));
    assert_eq!(verdicts(&home), ["free", "live", "free"]);

    let mut untold = Agent::start(&home, "claude");
    untold.run("true");
    assert_eq!(verdicts(&home), ["perhaps", "live", "perhaps"]);
    drop(untold);
    agent.run(&format!("tell claude SessionEnd {}", id(2)));
    assert!(!verdicts(&home).contains(&"free"));
}

#[test]
fn a_switch_whose_start_is_lost_frees_nothing() {
    let home = claude_home();
    let mut agent = Agent::start(&home, "claude");
    agent.run(&format!("tell claude SessionStart {}", id(1)));
    let end = serde_json::json!({"hook_event_name": "SessionEnd", "session_id": id(1), "reason": "resume"});
    agent.run(&format!("echo '{end}' | $L hook claude"));
    assert_eq!(verdicts(&home), ["perhaps"; 3]);
}

#[test]
fn a_session_that_is_told_after_the_dry_run_cannot_be_forced() {
    let home = claude_home();
    home.ok(&["delete", "--force", &id(1), &id(2)]);
    let mut agent = Agent::start(&home, "claude");
    agent.run(&format!("tell claude SessionStart {}", id(1)));
    home.try_commit().exits(1).prints("it is live: open in Claude Code");
    assert_eq!(home.find(""), [id(1), id(3)]);
}

#[test]
fn a_sighting_that_is_not_sure_frees_nothing() {
    let edits: [fn(&mut Value); 5] = [
        |it| it["source"] = "seen".into(),
        |it| it["version"] = 99.into(),
        |it| it["agent"] = "gemini".into(),
        |it| it["store"] = serde_json::json!({"path": "/another/home"}),
        |it| *it = "damaged".into(),
    ];
    for edit in edits {
        let home = claude_home();
        let mut agent = Agent::start(&home, "claude");
        agent.run(&format!("tell claude SessionStart {}", id(1)));
        edit_sighting(&home, edit);
        assert!(!verdicts(&home).contains(&"free"));
    }
}

#[test]
fn what_is_written_after_the_hook_fell_silent_is_still_held() {
    let home = claude_home();
    let mut agent = Agent::start(&home, "claude");
    agent.run(&format!("tell claude SessionStart {}", id(1)));
    let mut chat = crate::claude::Chat::filed(&home, 2, home.path().to_str().unwrap());
    let minutes_ago = |minutes| chrono::Utc::now() - chrono::Duration::minutes(minutes);
    edit_sighting(&home, |it| it["time"] = minutes_ago(60).timestamp_micros().into());
    let since = minutes_ago(30).to_rfc3339();
    let message = serde_json::json!({"role": "user", "content": "more"});
    chat.record(serde_json::json!({"type": "user", "timestamp": since, "message": message}));
    assert_eq!(verdicts(&home), ["live", "perhaps", "free"]);
}

#[test]
fn the_registry_outranks_the_hook() {
    let home = claude_home();
    let mut agent = Agent::start(&home, "claude");
    agent.run(&format!("tell claude SessionStart {}; enter {} idle", id(1), id(2)));
    assert_eq!(verdicts(&home), ["free", "live", "free"]);
}

#[test]
fn an_agent_that_can_switch_untold_may_still_have_any_other() {
    let home = with_fakes(Home::new());
    gemini_turn(&home, 1);
    gemini_turn(&home, 2);
    let mut agent = Agent::start(&home, "gemini");
    agent.run(&format!("tell gemini SessionStart {}", id(1)));
    assert_eq!(verdicts(&home), ["live", "perhaps"]);

    let (home, hermes) = Home::with_hermes();
    let home = with_fakes(home);
    hermes.session("a").user("one");
    hermes.session("b").user("two");
    let mut agent = Agent::start(&home, "hermes");
    agent.run("tell hermes on_session_start a");
    assert_eq!(verdicts(&home), ["live", "perhaps"]);
}
