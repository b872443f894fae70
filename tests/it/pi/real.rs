//! Pi itself lists and resumes what we changed.

use std::fs;

use serde_json::json;

use crate::claude::common::{Provider, fork, id, resumed, write};
use crate::forking::real::carry_into;
use crate::secrets::{MARKER, assert_nowhere, erase, key};
use crate::support::agents::configure_pi;
use crate::support::tmux::Tmux;
use crate::support::{Home, Run};

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn it_lists_and_resumes_a_session_after_every_kind_of_change() {
    let (mut home, id, key) = (Home::new(), id(1), key(1));
    let provider = Provider::start(&mut home);
    configure_pi(&mut home, &provider.url);
    let (old, new) = (home.join("app"), home.join("api"));
    write(&old.join("tree.txt"), "bare\n");
    let edit = json!({"path": "tree.txt", "edits": [{"oldText": "bare", "newText": "laden"}]});
    let steps = json!([{"text": "Picking.", "tool": {"name": "edit", "args": edit}},
        {"tool": {"name": "bash", "args": {"command": "cat tree.txt; exit 3"}}}, {"text": "Picked."}]);
    write(&home.join("rules.json"), json!([{"match": "apples", "steps": steps}]).to_string());
    let first = ["--session-id", &id, "-p", &format!("apples {key}")];
    Run::of(home.program("pi").args(first).current_dir(&old)).exits(0);
    let calls = json!(home.calls(&id, &["kind", "failed", "diff", "output"]));
    assert!(calls[0][2].as_str().unwrap().contains("@@ -1,1 +1,1 @@\n-bare\n+laden"), "{calls}");
    assert_eq!((&calls[1][0], &calls[1][1]), (&json!("run"), &json!(true)));
    assert!(calls[1][3].as_str().unwrap().starts_with("laden"), "{calls}");
    assert!(!home.ok(&["doctor"]).contains("does not know"));

    home.apply(&["rename", &id, "Orchard"]);
    home.apply(&["delete", "--force", &id]);
    home.undo();
    home.apply(&["redact", "--force", &id]);
    erase(&home);
    assert_nowhere(&home.join(".pi"), &[&key]);
    fs::rename(&old, &new).unwrap();
    home.apply(&["move", "--force", old.to_str().unwrap(), new.to_str().unwrap()]);
    home.ok(&["vault", "on"]);
    home.apply(&["offload", "--force", &id]);
    home.apply(&["restore", &id]);
    // With no path, Pi finds it only if it is filed under this folder.
    Run::of(home.program("pi").args(["--continue", "-p", "pears"]).current_dir(&new)).exits(0);
    assert_eq!(provider.heard([MARKER, "Picking.", "Picked."]), [1, 1, 1]);

    let made = fork(&home, &id, &["--at", "2", "--focus", "cider", "--title", "Press"]);
    Run::of(&mut resumed(&home, "Press", &["-p", "plums"])).exits(0);
    assert_eq!(provider.heard(["Picking.", "Picked.", "on this: cider"]), [1, 0, 1]);
    assert_eq!(home.said(&made).len(), 5);

    Run::of(home.command(&["park", "Later", "--agent", "pi"]).current_dir(&new)).exits(0);
    Run::of(&mut resumed(&home, "Later", &["-p", "quinces"])).exits(0);
    assert_eq!(home.said("Later"), ["quinces", "Noted: quinces"]);

    let carried = carry_into(&home, "pi");
    let run = Run::of(&mut resumed(&home, &carried.id, &["-p", "onward"])).exits(0);
    assert_eq!(run.stderr, "");
    carried.assert_resumed(&home);

    let server = Tmux::start(&home);
    let pane = server.window("cd api && pi --resume");
    ["Orchard", "Press", "Later"].iter().for_each(|title| server.wait_for(&pane, title));
    server.run(&["send-keys", "-t", &pane, "Tab"]);
    server.wait_for(&pane, "Tide tables");
    home.ok(&["delete", "Later"]);
    home.try_commit().exits(1).mentions("perhaps");
}
