use std::fs;

use serde_json::{Value, json};

use super::{MARKER, PASSWORD, assert_nowhere, erase, key, redact_text};
use crate::claude::Chat;
use crate::claude::common::{Log, snapshot, write};
use crate::codex::fixture::{self, A, B, based_on};
use crate::support::{Home, NONE};

#[test]
fn only_the_chosen_secrets_go_and_every_other_byte_stays() {
    let (home, keys) = (Home::new(), [1, 2].map(key));
    let (mut chat, mut other) = (Chat::begun(&home, 1), Chat::begun(&home, 2));
    chat.user(format!("{} {} and DB_PASSWORD={PASSWORD}", keys[0], keys[1]));
    chat.assistant(&format!("I will use {PASSWORD}.")).log.backdate(2);
    other.user(&*keys[0]);
    let history = Log::new(home.join(".claude/history.jsonl"));
    let line = |id: &str, text: &str| json!({"display": text, "sessionId": id});
    [&chat.id, &other.id].iter().for_each(|id| history.add(&line(id, &keys[0])));
    write(&home.join(".claude/projects/-work-app/memory/notes.md"), &keys[0]);
    let (before, text) =
        (snapshot(&home.join(".claude")), fs::read_to_string(&chat.log.path).unwrap());
    let (modified, found) = (chat.log.modified(), home.json(&["secrets"]));
    let is_first = |it: &&Value| it["masked"].as_str().unwrap().ends_with(&keys[0][36..]);
    let id =
        found["secrets"].as_array().unwrap().iter().find(is_first).unwrap()["id"].as_str().unwrap();

    home.run(&["redact", &chat.id, "--id", id]).exits(0).warns(&other.id).prints("memory/notes.md");
    home.ok(&["redact", &chat.id, "--rule", "password"]);
    home.try_commit().exits(0).prints("Rotate").prints("until the trash is emptied");
    let expected = text.replace(&keys[0], MARKER).replace(PASSWORD, MARKER);
    assert_eq!(fs::read_to_string(&chat.log.path).unwrap(), expected);
    assert_eq!(chat.log.modified(), modified);
    let lines = format!("{}\n{}\n", line(&chat.id, MARKER), line(&other.id, &keys[0]));
    assert_eq!(fs::read_to_string(&history.path).unwrap(), lines);
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn a_given_text_is_found_again_without_being_kept_or_shown() {
    let (home, text) = (Home::new(), r#"marzipanotter "7" \n é"#);
    let mut chat = Chat::begun(&home, 1);
    chat.user(format!("open with {text}")).title(&format!("About {text}")).log.backdate(2);
    chat.call("Bash", json!({"command": json!({"word": text}).to_string()})).log.backdate(2);
    Chat::begun(&home, 2);
    let staged = redact_text(&home, &format!("{text}\n"), &["--where", "agent:claude"]).exits(0);
    assert_eq!(home.plan().len(), 1);
    assert_nowhere(&home.data(""), &[text]);
    let outputs = [
        staged.stdout,
        home.ok(&["plan", "--json"]),
        home.commit().to_string(),
        home.ok(&["log", "1"]),
        home.ok(&["trash", "empty", "--dry-run"]),
    ];
    assert!(
        outputs.iter().all(|it| it.contains(MARKER) && !it.contains("marzipan")),
        "{outputs:#?}"
    );
    erase(&home);
    assert_nowhere(home.path(), &[text]);
}

#[test]
fn what_cannot_be_replaced_safely_is_refused() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    chat.log.backdate(2);
    let before = snapshot(&home.join(".claude"));
    home.run(&["redact", &chat.id]).exits(1).warns("no such secret");
    home.run(&["redact", &chat.id, "--rule", "github"]).exits(2).warns("github-token");
    home.run(&["redact", &chat.id, "--id", "0123456789"]).exits(1).warns("that id");
    assert!(
        !home.run(&["redact", &chat.id, "--text", PASSWORD]).exits(2).stderr.contains(PASSWORD)
    );
    for (text, why) in
        [("kiln", "too short"), ("", "too short"), ("never said here", "holds that text")]
    {
        redact_text(&home, text, &[&chat.id]).exits(1).warns(why);
    }
    assert_eq!(home.plan(), NONE);
    for text in ["assistant", "parentUuid", "/work/app", &chat.id] {
        redact_text(&home, text, &[&chat.id]).prints("may not open");
        home.try_commit().exits(1);
        home.ok(&["plan", "clear"]);
    }
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn a_session_that_may_be_open_needs_force() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.time = chrono::Utc::now().to_rfc3339();
    chat.user(key(1));
    home.ok(&["redact", &chat.id]);
    home.try_commit().exits(1).mentions("may be live");
    home.apply(&["redact", "--force", &chat.id]);
    assert_eq!(home.list("has:secret"), NONE);
}

#[test]
fn a_secret_is_found_at_any_place_in_a_long_file() {
    let (home, keys) = (Home::new(), [1, 2, 3].map(key));
    let chat = Chat::begun(&home, 1);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} {} KEY-----", "PRIVATE"));
    let body = keys[2][4..].repeat(2);
    let filler = format!("{}\n", "-".repeat(63)).repeat((1 << 14) - 1);
    let text = format!(
        "{filler}{begin}\n{body}\n{end}\n{} {}\n{}",
        "-".repeat((1 << 20) - 20),
        keys[0],
        keys[1]
    );
    write(&chat.side("tool-results/long.txt"), &text);
    home.apply(&["redact", "--force", &chat.id]);
    let expected =
        [&body, &keys[0], &keys[1]].iter().fold(text, |text, it| text.replace(*it, MARKER));
    assert!(fs::read_to_string(chat.side("tool-results/long.txt")).unwrap() == expected);
}

#[test]
fn a_fork_and_the_original_that_it_reads_are_redacted_together() {
    for named in [A, B] {
        let ((home, codex), key) = (fixture::home(), key(1));
        let original = codex.thread(A, Some("Walk"), Value::Null, &[&key, "Planned."]);
        let mut origin = based_on(A, &original);
        origin["forked_from_id"] = A.into();
        codex.thread(B, Some("Cycle"), origin, &["By bicycle", "One day."]);
        drop(codex);
        let length = original.metadata().unwrap().len();
        assert_eq!(home.list(&key).len(), 2);
        home.apply(&["redact", named]);
        assert_eq!(original.metadata().unwrap().len(), length);
        assert_eq!(home.said(B)[1..], ["Planned.", "By bicycle", "One day."]);
        assert_eq!(home.list("has:secret"), NONE);
        erase(&home);
        assert_nowhere(home.path(), &[&key]);
    }
}

#[test]
fn sessions_that_share_a_line_of_a_file_are_redacted_and_restored_in_one_commit() {
    let (home, keys) = (Home::new(), [1, 2, 3].map(key));
    let mut entries = Vec::new();
    for (number, key) in (1..).zip(&keys) {
        let chat = crate::gemini::Chat::begun(&home, number, 2);
        chat.say("3", "user", key).log.backdate(2);
        entries.push(json!({"sessionId": chat.id, "message": key}));
    }
    write(&home.join(".gemini/tmp/app/logs.json"), Value::from(entries).to_string());
    let before = snapshot(&home.join(".gemini"));
    home.ok(&["redact", "--where", "has:secret"]);
    home.try_commit().exits(0);
    assert_nowhere(&home.join(".gemini"), &keys.each_ref().map(String::as_str));
    let preview = home.ok(&["undo", "--dry-run"]);
    assert!(!preview.contains("changed since"), "{preview}");
    home.undo();
    assert_eq!(snapshot(&home.join(".gemini")), before);
}

#[test]
fn a_history_that_names_no_session_loses_the_secrets_of_each() {
    let ((home, hermes), keys) = (Home::with_hermes(), [1, 2].map(key));
    hermes.session("one").user(&keys[0]);
    hermes.session("two").user(&keys[1]);
    let history = format!("+{} {}\n+{}\n", keys[0], keys[1], keys[0]);
    hermes.file(".hermes_history", &history);
    let read = || fs::read_to_string(hermes.home.join(".hermes_history")).unwrap();
    home.ok(&["redact", "--force", "one", "two"]);
    home.try_commit().exits(0);
    assert_eq!(read(), format!("+{MARKER} {MARKER}\n+{MARKER}\n"));
    home.undo();
    assert_eq!(read(), history);
}
