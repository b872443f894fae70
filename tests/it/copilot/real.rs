//! Copilot CLI itself lists and resumes what we changed, and is seen while it runs.

use std::fs;

use serde_json::{Value, json};

use super::fixture::column;
use crate::claude::common::{Provider, fork, id, resumed, write};
use crate::forking::assert_holds_in_order;
use crate::forking::real::carry_into;
use crate::secrets::{assert_nowhere, erase, key};
use crate::support::agents::configure_copilot;
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{Home, Run, strings};

/// Resumes a session for one turn. The model must then be sent every message that we show, in order.
#[track_caller]
fn check_resumed(home: &Home, provider: &Provider, name: &str, prompt: &str) {
    let said = [home.said(name), vec![prompt.into()]].concat();
    Run::of(&mut resumed(home, name, &["-p", prompt])).exits(0);
    let history = provider.last_turn()["history"].take();
    let sent = history.as_array().unwrap().iter().map(|pair| pair[1].as_str().unwrap());
    assert_holds_in_order(&Vec::from_iter(sent), &said);
    assert_eq!(home.said(name).split_last().unwrap().1, said);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn it_resumes_after_each_change_lists_the_sessions_and_is_seen_in_its_pane() {
    let (mut home, id, key) = (Home::new(), id(1), key(1));
    let provider = Provider::start(&mut home);
    configure_copilot(&mut home, &provider.url);
    fs::create_dir(home.join("app")).unwrap();
    let tool = |name, arguments| json!({"tool": {"name": name, "args": arguments}});
    let steps = [
        tool("bash", json!({"command": "exit 3", "description": "Try"})),
        tool("create", json!({"path": home.join("app/a.txt"), "file_text": "one\n"})),
        tool(
            "sql",
            json!({"description": "Note", "query": format!("INSERT INTO todos (id, title, status) VALUES ('a', '{key}', 'done')")}),
        ),
        tool(
            "task",
            json!({"description": "Look", "prompt": "scout", "agent_type": "general-purpose", "name": "s", "mode": "sync"}),
        ),
        json!({"text": "Picked."}),
    ];
    let reply = |prompt, text| json!({"match": prompt, "steps": [{"text": text}]});
    let rules = json!([{"match": "apples", "steps": steps}, reply("pears", "Ripe."), reply("quinces", "Hard.")]);
    write(&home.join("rules.json"), rules.to_string());
    let first = ["-C", "app", "--yolo", "--session-id", &id, "-p", &format!("{key} apples")];
    Run::of(home.program("copilot").args(first)).exits(0);
    let calls = [
        ["run", "failed"],
        ["edit", "succeeded"],
        ["other", "succeeded"],
        ["delegate", "succeeded"],
    ];
    assert_eq!(home.calls(&id, &["kind", "status"]), calls.map(|call| json!(call)));
    let shown = home.json(&["show", &id, "--tools"]);
    assert_eq!(strings(&shown["sub_agents"][0]["messages"], "text"), ["scout", "Noted: scout"]);
    assert_eq!(
        (&shown["session"]["tokens"], &shown["session"]["model"]),
        (&json!(6 * 140), &json!("mock-model"))
    );

    // Its name starts with the key.
    home.apply(&["redact", &id, "--force"]);
    erase(&home);
    assert_nowhere(&home.join(".copilot"), &[&key]);
    check_resumed(&home, &provider, &id, "pears");

    // On a busy machine it may exit before it has written a turn's rows, so they are not counted.
    let all = "SELECT id FROM sessions UNION ALL SELECT user_message FROM turns
        UNION ALL SELECT content FROM search_index ORDER BY 1";
    let rows = || column(&home, all);
    let before = rows();
    home.apply(&["rename", &id, "Orchard: \"old\""]);
    home.apply(&["delete", "--force", &id]);
    assert_eq!((before.contains(&id), rows()), (true, vec![]));
    home.undo();
    assert_eq!(rows(), before);
    Run::of(home.program("copilot").args(["--resume=Orchard: 'old'", "-p", "quinces"])).exits(0);
    assert_eq!(provider.heard(["Picked.", "Ripe.", "quinces"]), [1; 3]);

    let [old, new] = ["app", "the: #new"].map(|name| home.join(name).display().to_string());
    fs::rename(&old, &new).unwrap();
    home.apply(&["move", &old, &new, "--force"]);
    home.ok(&["vault", "on"]);
    home.apply(&["offload", "--force", &id]);
    // It then gets a database that we have made.
    for file in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(home.join(&format!(".copilot/session-store.db{file}")));
    }
    home.apply(&["restore", &id]);
    Run::of(home.program("copilot").args(["--resume", &id, "-p", "sloes"])).exits(0);
    assert!(
        provider.last_turn()["body"].to_string().contains(&format!("working directory: {new}"))
    );
    assert_eq!(provider.heard(["Picked.", "Ripe.", "Hard."]), [1; 3]);
    assert!(before.iter().all(|row| rows().contains(row)));
    assert_eq!(column(&home, "SELECT cwd FROM sessions"), [new]);

    let press = fork(&home, &id, &["--at", "2", "--focus", "cider", "--title", "Press"]);
    check_resumed(&home, &provider, &press, "plums");
    assert_eq!(provider.heard(["Picked.", "pears", "on this: cider"]), [1, 0, 1]);
    let carried = carry_into(&home, "copilot");
    Run::of(&mut resumed(&home, &carried.id, &["-p", "onward"])).exits(0);
    carried.assert_resumed(&home);
    home.ok(&["park", "Cellar", "--agent", "copilot"]);

    home.ok(&["delete", "--force", "Cellar"]);
    let server = Tmux::start(&home);
    let pane = server.window("copilot --resume");
    for title in ["Orchard", "Press", "Tide tables", "Cellar"] {
        server.wait_for(&pane, title);
    }
    server.run(&["kill-pane", "-t", &pane]);
    let pane = server.window("copilot --resume=Cellar; echo left-$((6*7))");
    server.wait_for_prompt(&pane, "copilot");
    server.converse(&pane, "figs");
    wait_until("it to be seen", || home.session("Cellar")["pane"] == pane);
    wait_until("it to wait", || home.session("Cellar")["open_in"]["activity"] == "waiting");
    home.try_commit().exits(1).mentions("live");
    server.say(&pane, "/exit");
    server.wait_for(&pane, "left-42");
    assert_eq!(home.said("Cellar"), ["figs", "Noted: figs"]);
    assert_eq!(home.session("Cellar")["open_in"], Value::Null);
}
