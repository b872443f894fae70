use serde_json::json;

use super::{MARKER, PASSWORD, key};
use crate::assisting::Client;
use crate::claude::Chat;
use crate::support::pty::Pty;
use crate::support::{Home, NONE};

#[test]
fn an_agent_can_propose_a_redaction_and_is_never_given_a_secret() {
    let (home, key) = (Home::new(), key(1));
    let mut chat = Chat::new(&home, 1);
    // The key lies across the end of a page, and the start of a search's window.
    chat.user(format!("{} {key} {}walrus", "x".repeat(19_980), "y ".repeat(70)));
    chat.user(format!("The password is {PASSWORD}")).assistant(&format!("{PASSWORD} worked."));
    chat.call("Bash", json!({"command": format!("login {key}")})).result(&key, json!({}));
    chat.title(&format!("Token {key}")).log.backdate(2);
    let mut client = Client::of(&home);
    let replies = [
        ("secrets", json!({})),
        ("search", json!({"query": "walrus"})),
        ("search", json!({"query": "worked has:secret"})),
        ("read", json!({"ref": chat.id})),
        ("read", json!({"ref": chat.id, "from": 1, "skip": 19_990})),
        ("read", json!({"ref": chat.id, "from": 2, "tools": true})),
        ("stage", json!({"action": "redact", "query": "has:secret", "reason": "leaked"})),
        ("plan", json!({})),
    ];
    for (tool, arguments) in replies {
        let reply = client.call(tool, arguments).to_string();
        assert!(reply.contains(MARKER), "{tool}: {reply}");
        assert!(
            [&key[4..14], &key[26..], PASSWORD].iter().all(|it| !reply.contains(it)),
            "{reply}"
        );
    }
    home.commit();
    assert_eq!(home.list("has:secret"), NONE);
}

#[test]
fn the_screen_stages_a_found_secret_and_a_typed_one() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.call("Bash", json!({})).result(&format!("{} marzipan", key(1)), json!({})).log.backdate(2);
    let mut terminal = Pty::run(&home.command(&[]), 120, 30);
    terminal.wait_for("1220").wait_until_taken_over();
    terminal.send("R").wait_for("github-token").send("\r").wait_for("1 redact");
    terminal.send("R").wait_for("no rule knows").send("j\r").wait_for("Text to redact");
    terminal.send("marzipan").wait_for("********").send("\r").wait_for("text ");
    terminal.send("q").wait_for_exit();
    home.commit();
    assert_eq!(home.calls(&chat.id, &["output"]), [json!([format!("{MARKER} {MARKER}")])]);
}
