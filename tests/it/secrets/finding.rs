use serde_json::json;

use super::{PASSWORD, assert_nowhere, key};
use crate::claude::Chat;
use crate::claude::common::{Log, write};
use crate::codex::fixture::{self, A};
use crate::support::{CACHE, Home, NONE, strings};

#[test]
fn each_secret_is_listed_masked_wherever_it_is_stored() {
    let (home, keys) = (Home::new(), [1, 2, 3, 4].map(key));
    let mut chat = Chat::begun(&home, 1);
    chat.user(format!("The password is {PASSWORD}")).title(&format!("Try {PASSWORD} again"));
    chat.call("Bash", json!({"command": "env"})).result(&format!("A=1\n{}\n", keys[0]), json!({}));
    chat.sub_agent(&keys[1]);
    write(&chat.side("tool-results/long.txt"), &keys[2]);
    let (clean, typed) = (Chat::begun(&home, 2), Chat::begun(&home, 3));
    let history = Log::new(home.join(".claude/history.jsonl"));
    history.add(&json!({"display": format!("/login {}", keys[3]), "sessionId": typed.id}));
    history.add(&json!({"display": keys[0], "sessionId": typed.id}));
    home.apply(&["archive", &typed.id]);

    let found = home.json(&["secrets"]);
    let mut rules = strings(&found["secrets"], "rule");
    rules.sort();
    assert_eq!(rules, [&["github-token"; 5][..], &["password"]].concat());
    assert!(strings(&found["secrets"], "place").contains(&"history.jsonl".into()));
    let shown = home.ok(&["secrets"]);
    assert!(shown.contains("5 secrets in 2 of 3") && shown.contains(&keys[0][36..]), "{shown}");
    for secret in keys.iter().map(|it| &it[4..36]).chain([PASSWORD]) {
        assert!(!shown.contains(secret) && !found.to_string().contains(secret), "{shown}");
    }
    assert_nowhere(&home.join(CACHE), &[&keys[2], &keys[3]]);
    assert_eq!(home.json(&["secrets", &typed.id])["secrets"].as_array().unwrap().len(), 2);
    assert_eq!(home.list("has:secret"), [chat.id.as_str()]);
    assert_eq!(home.list("-has:secret"), [clean.id.as_str()]);
}

#[test]
fn a_session_is_scanned_again_only_when_it_has_changed() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    assert_eq!(home.list("has:secret"), NONE);
    chat.user(key(1));
    assert_eq!(home.list("has:secret"), [chat.id.as_str()]);
    // No scan could read this.
    std::fs::create_dir(home.join(".claude/history.jsonl")).unwrap();
    assert_eq!(home.list("has:secret"), [chat.id.as_str()]);
}

#[test]
fn a_session_that_could_not_be_scanned_is_not_clean() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    write(&chat.side("tool-results/damaged.zst"), "not compressed");
    let run = home.run(&["secrets", "--json"]).exits(3).warns("could not be scanned");
    assert_eq!(run.json()["unscanned"], json!([format!("claude:{}", chat.id)]));
    home.run(&["delete", "--where", "-has:secret"]).warns("left out");
    assert_eq!(home.plan(), NONE);
    home.run(&["trash", "empty", "--yes", "--where", "-has:secret"]).exits(2);
}

#[test]
fn compressed_and_vaulted_sessions_are_scanned() {
    let (home, codex) = fixture::home();
    let file = codex.thread(A, Some("Walk"), json!(null), &[&key(1), "Noted."]);
    let packed = zstd::encode_all(std::fs::File::open(&file).unwrap(), 1).unwrap();
    std::fs::remove_file(&file).unwrap();
    write(&file.with_extension("jsonl.zst"), packed);
    assert_eq!(home.list("has:secret"), [A]);
    home.ok(&["vault", "on"]);
    home.apply(&["offload", "--force", A]);
    home.forget_catalog();
    assert_eq!(home.list("has:secret"), [A]);
    home.run(&["redact", A]).exits(1).warns("librarian restore");
}

#[test]
fn other_profiles_are_scanned_too() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("home").user("walrus");
    hermes.profile("work").session("office").user(&key(1));
    home.run(&["secrets"]).exits(0).prints("1 secret in 1 of 2").warns("`-p work`");
    home.run(&["secrets", "profile:default"]).exits(0).prints("no secret in 1 session");
}

#[test]
fn a_key_in_a_title_is_in_no_report_of_a_change() {
    let ((home, hermes), key) = (Home::with_hermes(), key(1));
    let title = format!("Try {key}");
    hermes
        .session("one")
        .title(&title)
        .user(&format!("Deploy with {key}"))
        .assistant(&format!("It took {key}."));
    let listed = &home.json(&["list"])["sessions"][0];
    assert_eq!(listed["title"], title);
    let mut outputs = vec![listed["goal"].to_string(), listed["outcome"].to_string()];
    for change in [&["pin", "one"][..], &["rename", "one", "Plain"], &["delete", "one"]] {
        outputs.extend([home.ok(change), home.ok(&["plan"]), home.ok(&["plan", "--json"])]);
        outputs.push(home.commit().to_string());
        if change[0] == "delete" {
            outputs.push(home.ok(&["trash", "empty", "--dry-run"]));
        }
        outputs.extend([
            home.ok(&["undo", "--dry-run"]),
            home.ok(&["log"]),
            home.ok(&["log", "1"]),
        ]);
        home.undo();
    }
    for output in outputs {
        assert!(output.contains(super::MARKER) && !output.contains(&key[4..16]), "{output}");
    }
    assert_eq!(home.session("one")["title"], title);
    assert!(home.ok(&["show", "one"]).contains(&key));
}
