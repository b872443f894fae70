//! Exports and handoffs.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Client, pricing};
use crate::support::{Home, files_under};

fn with_workspace() -> Home {
    let (home, hermes) = pricing();
    for folder in ["app", "outside"] {
        fs::create_dir(home.join(folder)).unwrap();
    }
    hermes.edit("a").cwd(home.join("app"));
    home
}

pub fn router(decisions: &str) -> String {
    let rest =
        "Rules,Checkpoints,Deliverables,Versions,Progress and next steps,Open issues,Lessons,Links";
    let rest: String =
        rest.split(',').map(|heading| format!("## {heading}\nNothing found.\n")).collect();
    format!("# Mine\n## Decisions\n{decisions}\n{rest}")
}

#[test]
fn files_go_only_under_the_workspace_or_the_archive_root() {
    let home = with_workspace();
    symlink(home.join("outside"), home.join("app/handoffs")).unwrap();
    symlink(home.join("outside/new"), home.join("app/dangling")).unwrap();
    let mut client = Client::of(&home);
    let outside = home.join("outside").display().to_string();
    for out in
        [&*outside, "~/outside", "../outside", "x/../../outside", "handoffs/x", "dangling", ".git"]
    {
        client.refuses("export", json!({"refs": ["a"], "out": out}), "nothing was written");
        client.refuses("handoff", json!({"ref": "a", "out": out}), "nothing was written");
    }
    client.refuses("handoff", json!({"ref": "a"}), "nothing was written");
    client.refuses("export", json!({"refs": ["b"], "out": "x"}), "there is neither");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);

    let exported = client.call("export", json!({"refs": ["a"], "out": "notes"}));
    assert_eq!(exported["files"], json!([home.join("app/notes/a-seats.md")]));
    let config = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let config = home.join(config).join("librarian");
    fs::create_dir_all(&config).unwrap();
    fs::write(config.join("config.toml"), "archive_root = '~/archive'").unwrap();
    assert_eq!(client.call("export", json!({"query": "seat"}))["sessions"], 2);
    client.call("handoff", json!({"ref": "a"}));
    assert_eq!(files_under(&home.join("archive")).len(), 4);
}

#[test]
fn an_agents_router_is_checked_and_labelled() {
    let home = with_workspace();
    let mut client = Client::of(&home);
    let app = home.join("app").display().to_string();
    let faulty = [
        (router("- 24 a seat [#2]").replace("## Links", ""), "`## Links` is missing"),
        (router("- 24 a seat [#5]"), "cites [#5]"),
        (router("- 24 a seat [#2]\n- In July"), "line 4 cites no message"),
        (router(&format!("- See `{app}/gone.md` [#2]")), "does not exist"),
        (router("- See `~/app` [#2]"), "not an absolute path"),
        (router("- Run it with --password hunter2hunter2 [#2]"), "line 3 has a credential"),
    ];
    for (router, fault) in faulty {
        client.refuses("handoff", json!({"ref": "a", "router": router}), fault);
    }
    assert!(!home.join("app/handoffs").exists());

    let made = client
        .call("handoff", json!({"ref": "a", "router": router(&format!("- 24, in `{app}` [#2]"))}));
    let read = |part: &str| fs::read_to_string(made[part].as_str().unwrap()).unwrap();
    let written = read("router");
    assert!(written.contains("Written by the agent tester") && written.contains("- 24, in"));
    assert!(read("transcript").contains("It starts in July."));
    assert!(made["prompt"].as_str().unwrap().contains(made["router"].as_str().unwrap()));
    home.ok(&["handoff", "a"]);
    assert_eq!(read("router"), written);
}
