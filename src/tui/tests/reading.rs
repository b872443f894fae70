//! The reader, on a session with tool calls and a sub-agent.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crossterm::event::{MouseButton, MouseEventKind};
use serde_json::{Value, json};

use super::{Driver, Scene, WIDE};

const ID: &str = "00000000-0000-4000-8000-000000000001";

/// A file of Claude Code's.
struct Log {
    path: PathBuf,
    records: usize,
    is_sub_agent: bool,
}

impl Log {
    fn new(scene: &Scene, name: &str) -> Self {
        let path = scene.home().join(".claude/projects/-app").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self { path, records: 0, is_sub_agent: name.contains("subagents") }
    }

    fn record(&mut self, role: &str, block: Value, result: Value) -> &mut Self {
        let record = json!({
            "parentUuid": self.records.checked_sub(1).map(|it| it.to_string()),
            "uuid": self.records.to_string(), "type": role, "sessionId": ID, "cwd": "/app",
            "isSidechain": self.is_sub_agent, "timestamp": "2026-07-01T10:00:00.000Z",
            "message": {"id": self.records.to_string(), "role": role, "content": [block]},
            "toolUseResult": result,
        });
        self.records += 1;
        let mut file = fs::File::options().create(true).append(true).open(&self.path).unwrap();
        writeln!(file, "{record}").unwrap();
        self
    }

    fn say(&mut self, role: &str, text: &str) -> &mut Self {
        self.record(role, json!({"type": "text", "text": text}), Value::Null)
    }

    fn call(&mut self, name: &str, input: Value, output: Result<&str, &str>) -> &mut Self {
        let id = format!("call{}", self.records);
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let (Ok(text) | Err(text)) = output;
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": output.is_err()});
        let more = if name == "Task" { json!({"agentId": "a1"}) } else { Value::Null };
        self.record("assistant", call, Value::Null).record("user", result, more)
    }

    fn edit(&mut self, file: &str, old: &str, new: &str) -> &mut Self {
        let input =
            json!({"file_path": format!("/app/{file}"), "old_string": old, "new_string": new});
        self.call("Edit", input, Ok("Updated."))
    }
}

fn worked() -> (Scene, Log) {
    let scene = Scene::empty();
    Log::new(&scene, &format!("{ID}/subagents/agent-a1.jsonl"))
        .say("user", "Find the callers of wait")
        .call("Grep", json!({"pattern": "wait", "path": "/app/src"}), Ok("src/jobs.py"))
        .say("assistant", "Only the job runner calls it.");
    let mut log = Log::new(&scene, &format!("{ID}.jsonl"));
    log.say("user", "Make the retries **back off**")
        .say("assistant", "Looking first.")
        .call("Task", json!({"prompt": "Find the callers of wait"}), Ok("One caller."))
        .call("Bash", json!({"command": "make check"}), Err("Exit code 2\n\x1b[31mno rule\x1b[0m"))
        .edit("src/retry.py", "delay = 5", "delay = 2 ** tries")
        .say("assistant", "It doubles now:\n\n```python\nsleep(delay)\n```")
        .say("user", "Cap it too")
        .edit("README.md", "fixed", "growing")
        .edit("src/retry.py", "sleep(delay)", "sleep(min(delay, 60))")
        .say("assistant", "Capped at a minute.");
    (scene, log)
}

fn copied(driver: &mut Driver, keys: &str) -> String {
    driver.press(keys).app.take_clipboard().unwrap()
}

#[test]
fn each_call_is_one_line_that_opens() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    driver.shows("▸ edit src/retry.py").lacks("make check");
    driver.press("v").shows("▸ run  make check  ✗ failed").shows("▸ edit src/retry.py  +1 −1");
    driver.shows("→ sub-agent 2 messages, 1 tool call").shows("4 you");
    driver.lacks("no rule").press("] ] ] enter").shows("│ $ make check").shows("│ no rule");
    driver.press("enter").lacks("no rule");
    driver.press("} enter").shows("│ -delay = 5").shows("│ +delay = 2 ** tries");
    driver.press("t").lacks("make check").shows("README.md");
    driver.press("t").lacks("README.md").shows("│ -delay = 5");
}

#[test]
fn a_click_opens_a_call() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    let row = driver.press("v").screen().lines().position(|it| it.contains("make check")).unwrap();
    driver.mouse(MouseEventKind::Down(MouseButton::Left), 9, row.try_into().unwrap());
    driver.shows("│ no rule");
}

#[test]
fn a_sub_agent_is_entered_and_left() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    driver.press("v > enter").shows("Sub-agent of").shows("Only the job runner calls it.");
    driver.shows("wait in src").press("f").shows("A sub-agent cannot be forked");
    driver.press("esc").lacks("Sub-agent of").press("] enter").shows("│ no rule");
}

#[test]
fn the_changed_files_lead_to_their_edits() {
    let (scene, _) = worked();
    let mut driver = scene.open((80, 9));
    driver.press("v shift-f").shows("2 files changed").shows("+2 −2 in 2 edits");
    driver.press("j enter").shows("+delay = 2 ** tries").lacks("min(delay, 60)");
    driver.press("n").shows("+sleep(min(delay, 60))").lacks("growing");
}

#[test]
fn what_is_open_stays_open_as_the_session_grows() {
    let (scene, mut log) = worked();
    let mut driver = scene.open((100, 40));
    driver.press("v } enter").shows("-delay = 5");
    log.call("Bash", json!({"command": "git status"}), Ok("clean")).say("assistant", "All in.");
    driver.look().shows("▸ run  git status").shows("All in.").shows("-delay = 5");
}

#[test]
fn find_looks_in_what_is_open() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    driver.press("v /").paste("no rule").press("enter").shows("\"no rule\" not found");
    driver.press("] ] ] enter").shows("\"no rule\" in 1 message");
    driver.press("/").paste("delegate").shows("\"delegate\" in 1 message");
}

#[test]
fn a_message_its_code_a_command_and_the_link_are_copied() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    assert!(copied(&mut driver, "shift-y enter").starts_with("claude --resume "));
    assert_eq!(copied(&mut driver, "shift-y j enter"), format!("claude:{ID}"));
    assert_eq!(copied(&mut driver, "v shift-y enter"), "Make the retries **back off**");
    assert_eq!(copied(&mut driver, "] ] ] shift-y enter"), "make check");
    assert_eq!(copied(&mut driver, "shift-y j enter"), "Exit code 2\nno rule");
    assert_eq!(copied(&mut driver, "shift-j backtab shift-y j enter"), "sleep(delay)");
    assert_eq!(copied(&mut driver, "shift-g shift-y enter"), "Capped at a minute.");
}

#[test]
fn a_fork_from_a_message_carries_no_later_one() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Trip").chat(&["Where?", "Porto.", "When?", "In May."]);
    let mut driver = scene.open(WIDE);
    driver.press("v tab f").shows("Fork from message 2").paste("Early").press("enter");
    driver.shows("Made the fork \"Early\"").press("v").shows("Porto.").lacks("When?");
}

#[test]
fn code_gets_its_colours_only_in_the_reader() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    let colours = |driver: &Driver| {
        let row = driver.screen().lines().position(|it| it.contains("sleep(delay)")).unwrap();
        let cells = (0..WIDE.0).map(|x| &driver.buffer()[(x, row.try_into().unwrap())]);
        let code = cells.skip_while(|cell| cell.symbol() != "(").take(1);
        code.map(|cell| cell.fg).next().unwrap()
    };
    assert_eq!(Some(colours(&driver)), driver.app.theme.code.fg);
    driver.press("v");
    assert_eq!(colours(&driver), ratatui::style::Color::Reset);
}

#[test]
fn a_session_is_exported_with_the_chosen_options() {
    let (scene, _) = worked();
    let mut driver = scene.open(WIDE);
    let folder = scene.home().join("out");
    driver.press("shift-w j j j enter").shows("[x] with tool calls").press("g enter ctrl-u");
    driver.paste(folder.to_str().unwrap()).press("enter").shows("Exported 1 session");
    let file = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_to_string(file).unwrap().contains("make check"));
}
