//! The real Codex, against a mock provider.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::opencode::real::Provider;
use crate::support::{Home, NONE, Run, strings};

pub fn with_codex() -> (Home, Provider) {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    home.set("MOCK_API_KEY", "made-up-key");
    let config = format!(
        r#"model = "mock-model"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ daemon_auto_start = false, daemon_updates = false, plugins = false, apps = false }}
        [model_providers.mock]
        name = "mock"
        base_url = "{}"
        env_key = "MOCK_API_KEY"
        wire_api = "responses""#,
        provider.url
    );
    fs::create_dir(home.join(".codex")).unwrap();
    fs::write(home.join(".codex/config.toml"), config).unwrap();
    (home, provider)
}

pub fn exec(home: &Home, arguments: &[&str]) {
    Run::of(home.program("codex").args(["exec", "--skip-git-repo-check"]).args(arguments)).exits(0);
}

/// Puts requests to the server that Codex's own picker uses, and returns the last result.
pub fn ask(home: &Home, requests: &[(&str, Value)]) -> Value {
    let mut command = home.program("codex");
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut replies = replies.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let hello = json!({"clientInfo": {"name": "test", "version": "0"}, "capabilities": {"experimentalApi": true}});
    let mut result = Value::Null;
    for (id, (method, params)) in [("initialize", hello)].iter().chain(requests).enumerate() {
        writeln!(input, "{}", json!({"id": id, "method": method, "params": params})).unwrap();
        let mut reply =
            replies.find(|reply| reply["id"] == id && reply["method"].is_null()).unwrap();
        assert!(reply["error"].is_null(), "{method}: {reply}");
        result = reply["result"].take();
    }
    drop(input);
    server.wait().unwrap();
    result
}

pub fn listed(home: &Home, mut filter: Value) -> Value {
    filter["sourceKinds"] = json!(["cli", "exec", "vscode"]);
    ask(home, &[("thread/list", filter)])["data"].take()
}

pub fn names(home: &Home, filter: Value) -> Vec<String> {
    strings(&listed(home, filter), "name")
}

/// The messages that Codex would draw on its screen.
pub fn on_screen(home: &Home, id: &str) -> Vec<String> {
    let turns = json!({"threadId": id, "itemsView": "full", "sortDirection": "asc"});
    let turns =
        ask(home, &[("thread/resume", json!({"threadId": id})), ("thread/turns/list", turns)]);
    let items =
        turns["data"].as_array().unwrap().iter().flat_map(|turn| turn["items"].as_array().unwrap());
    let text =
        |item: &Value| Some(item["text"].as_str().or(item["content"][0]["text"].as_str())?.into());
    items.filter_map(text).collect()
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn codex_lists_and_resumes_what_we_changed() {
    let (home, provider) = with_codex();
    exec(&home, &["one"]);
    let id = &home.find("")[0];
    let used = || listed(&home, json!({}))[0]["updatedAt"].as_i64().unwrap();
    let last_used = used();

    home.ok(&["rename", id, "Kiln 🔥"]);
    home.apply(&["pin", id]);
    let pinned = &ask(&home, &[("threadSection/list", json!({}))])["data"][0]["id"];
    assert_eq!(names(&home, json!({"sectionId": pinned})), ["Kiln 🔥"]);
    home.ok(&["unpin", id]);
    home.apply(&["archive", id]);
    assert_eq!(names(&home, json!({})), NONE);
    assert_eq!(names(&home, json!({"archived": true})), ["Kiln 🔥"]);
    home.apply(&["unarchive", id]);
    home.apply(&["delete", "--force", id]);
    assert_eq!(
        [false, true].map(|archived| names(&home, json!({"archived": archived})).len()),
        [0, 0]
    );
    home.ok(&["compact", "--yes"]);
    home.undo();
    home.ok(&["compact", "--yes"]);

    assert_eq!(names(&home, json!({"sectionId": null})), ["Kiln 🔥"]);
    assert_eq!(used(), last_used);
    assert_eq!(on_screen(&home, id), ["one", "Noted: one"]);
    exec(&home, &["resume", id, "two"]);
    assert_eq!(provider.history(), ["one", "Noted: one", "two"]);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn codex_resumes_what_we_forked_and_parked() {
    let (home, provider) = with_codex();
    exec(&home, &["one"]);
    let id = &home.find("")[0];
    exec(&home, &["resume", id, "two"]);
    let made =
        |arguments: &[&str]| home.json(arguments)["session"]["id"].as_str().unwrap().to_owned();

    let fork = made(&["fork", id, "--title", "Cones", "--at", "2", "--focus", "cones"]);
    let carried = ["one", "Noted: one", "From here on, focus on this: cones"];
    assert_eq!(on_screen(&home, &fork), carried);
    exec(&home, &["resume", &fork, "three"]);
    assert_eq!(provider.history(), [&carried[..], &["three"]].concat());
    home.try_undo(&[]).exits(1).mentions("used since");

    let second = made(&["fork", &fork, "--title", "Again"]);
    exec(&home, &["resume", &second, "four"]);
    assert_eq!(provider.history(), [&carried[..], &["three", "Noted: three", "four"]].concat());

    let parked = made(&["park", "Later", "--agent", "codex", "--model", "other", "--no-verify"]);
    assert_eq!(ask(&home, &[("thread/resume", json!({"threadId": parked}))])["model"], "other");
    exec(&home, &["resume", &parked, "five"]);
    assert_eq!(provider.history(), ["five"]);
    let listed = listed(&home, json!({"excludedThreadIds": [id]}));
    let mut names = strings(&listed, "name");
    names.sort();
    assert_eq!(names, ["Again", "Cones", "Later"]);
}
