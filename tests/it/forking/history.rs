//! What is carried, and what the user is told of the rest.

use serde_json::{Value, json};

use super::{assert_holds_in_order, fork, said, two_agents};
use crate::claude::Chat;
use crate::support::NONE;

#[test]
fn calls_become_lines_and_the_dry_run_counts_what_stays_behind() {
    let (home, hermes) = two_agents();
    let mut chat = Chat::new(&home, 1);
    let picture = json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}});
    chat.user(json!([{"type": "text", "text": "Why is it red?"}, picture]));
    chat.block("r", json!({"type": "thinking", "thinking": "musing"})).assistant("Let me look.");
    chat.call("Bash", json!({"command": "make\ncheck"})).failure("printed");
    chat.call("Read", json!({"file_path": "/work/app/a.rs"})).result("printed", Value::Null);
    let turn = chat.assistant("A typo.").last.clone();
    chat.user("Abandoned").assistant("Abandoned too").last = turn;
    chat.user("Mend it").assistant("Mended.").title("Red").sub_agent("delegated");

    let account = "5 messages, and 2 tool calls as text, joined into 4 messages; not carried: \
        1 reasoning step, 2 tool outputs, 1 attachment, 1 sub-agent, 2 messages in branches";
    home.run(&["fork", "Red", "--to", "hermes", "--dry-run"]).exits(0).prints(account);
    let shown = home.json(&["fork", "Red", "--to", "hermes", "--dry-run"]);
    assert_eq!(shown["changes"][0]["detail"], account);
    assert_eq!(hermes.ids(), NONE);

    let made = fork(&home, &chat.id, "hermes", &[]);
    let reply = "Let me look.\n\n[Claude Code called Bash: make check; failed]\n\
        [Claude Code called Read: /work/app/a.rs]\n\nA typo.";
    assert_eq!(said(&home, &made), ["Why is it red?", reply, "Mend it", "Mended."]);
    assert_eq!(home.json(&["log"])["commits"][0]["changes"][0]["detail"], account);

    let early = fork(&home, &chat.id, "hermes", &["--at", "2", "--focus", "colours"]);
    let brief = "From here on, focus on this: colours";
    assert_eq!(said(&home, &early), ["Why is it red?", "Let me look.", brief, "[No reply yet.]"]);
    assert!(!early["outcome"].to_string().contains("No reply"), "{early}");
    let outcome = fork(&home, &chat.id, "hermes", &["--at", "3"])["outcome"].take();
    assert_eq!(outcome, "A typo.");
    home.run(&["fork", &chat.id, "--to", "hermes", "--at", "6"]).exits(1).warns("from 1 to 5");
}

#[test]
fn the_two_sides_take_turns_from_a_prompt_to_a_reply() {
    let (home, hermes) = two_agents();
    hermes.session("a").assistant("Good morning.").user("one").user("two");
    let carried = said(&home, &fork(&home, "a", "claude", &[]));
    assert_eq!(carried[1..], ["Good morning.", "one\n\ntwo", "[No reply yet.]"]);
}

#[test]
fn a_router_stands_for_the_early_part_of_a_long_history() {
    let (home, hermes) = two_agents();
    let filler = "The kiln cools slowly. ".repeat(200);
    let mut all = vec!["Plan the firing of the blue bowls".to_owned()];
    all.extend((2..=120).map(|number| format!("Entry {number}. {filler}End {number}.")));
    hermes.session("a").chat(&Vec::from_iter(all.iter().map(String::as_str)));

    let run = home.run(&["--json", "fork", "a", "--to", "claude"]).exits(0);
    let made = run.json();
    let carried = said(&home, &made["session"]);
    let first = (1..).find(|&at| carried.concat().contains(&all[at])).unwrap();
    let words = format!("its first {first} messages");
    run.warns(&words).warns(&format!("not carried: the first {first} messages"));
    assert_holds_in_order(&carried[..1], &[&words, "librarian show", "Task: Plan the firing"]);
    assert_holds_in_order(&carried[1..], &all[first..]);
    assert!((270_000..=300_000).contains(&carried.concat().len()));
    assert!(made["session"]["goal"].as_str().unwrap().starts_with(&all[0]), "{made}");
    assert!(made["notes"].to_string().contains("too long"), "{made}");
    // What ends earlier fits.
    assert_eq!(said(&home, &fork(&home, "a", "claude", &["--at", "40"])), all[..40]);
}

#[test]
fn one_huge_message_loses_its_middle_and_no_other_is_left_out() {
    let (home, hermes) = two_agents();
    let log = format!("Start {} finish", "界".repeat(400_000));
    hermes.session("a").chat(&["Here it comes", "Ready.", &log, "Read."]);
    let run = home.run(&["--json", "fork", "a", "--to", "claude"]).exits(0);
    let carried = said(&home, &run.warns("the middle of 1 long text").json()["session"]);
    let kept = ["Here it comes", "Ready.", "Start 界", "is left out here", "界 finish", "Read."];
    assert_holds_in_order(&carried, &kept);
    assert!(carried[2].len() < 101_000);
}

#[test]
fn it_says_when_the_original_is_damaged_or_holds_a_credential() {
    let (home, _hermes) = two_agents();
    let mut chat = Chat::begun(&home, 1);
    chat.log.raw("{\"type\": \"user\", torn\n");
    chat.user(format!("Use ghp_{}", "a1B2c3D4e5F6".repeat(3))).assistant("Used.");
    let run = home.run(&["fork", &chat.id, "--to", "hermes", "--dry-run"]).exits(0);
    run.warns("the original is incomplete").warns("1 possible credential");

    let empty = Chat::new(&home, 2);
    empty.log.raw("{\"type\": \"user\", torn\n");
    home.run(&["fork", &empty.id, "--to", "hermes"]).exits(1).warns("cannot be read");
}

#[test]
fn an_approved_plan_is_carried_whole() {
    let (home, _hermes) = two_agents();
    let (mut chat, plan) = (Chat::begun(&home, 1), "# Refire\n\n1. Load\n2. Light");
    chat.call("ExitPlanMode", json!({"plan": "# Rejected\n\n1. Smash"})).failure("no");
    chat.call("ExitPlanMode", json!({"plan": plan})).result("approved", Value::Null);
    let carried = said(&home, &fork(&home, &chat.id, "hermes", &[])).concat();
    assert!(carried.contains(plan) && !carried.contains("Smash"), "{carried}");
}

#[test]
fn forks_of_one_session_share_its_name_and_are_no_duplicates() {
    let (mut home, hermes) = two_agents();
    hermes.session("a").chat(&["Mend the door of the kiln", "Mended.", "And the flue?", "Swept."]);
    let label = home.session("a")["label"].take();
    let first = fork(&home, "a", "claude", &[]);
    home.run(&["delete", label.as_str().unwrap()]).exits(1).warns("ambiguous");
    home.run(&["show", first["ref"].as_str().unwrap()]).prints("Parent    @session:default/a");
    assert_eq!(fork(&home, "a", "claude", &[])["title"], label);
    home.set("LIBRARIAN_NOW", (chrono::Utc::now() + chrono::Days::new(2)).to_rfc3339());
    assert_eq!(home.json(&["tidy", "--only", "duplicates"])["changes"], json!([]));
}
