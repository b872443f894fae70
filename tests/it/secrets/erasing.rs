//! Emptying the trash after a redaction.

use std::fs;

use super::{MARKER, assert_nowhere, erase, holders, key};
use crate::claude::Chat;
use crate::claude::common::write;
use crate::support::Home;

fn leaked() -> (Home, Chat, String) {
    let (home, key) = (Home::new(), key(1));
    write(&home.join(".claude/settings.json"), r#"{"cleanupPeriodDays": 3650}"#);
    let mut chat = Chat::begun(&home, 1);
    chat.user(format!("Push with {key}")).assistant("Pushed.").title(&format!("Token {key}"));
    chat.log.backdate(2);
    (home, chat, key)
}

#[test]
fn nothing_that_was_done_to_the_session_before_keeps_the_secret() {
    for has_vault in [false, true] {
        let (home, chat, key) = leaked();
        if has_vault {
            home.ok(&["vault", "on"]);
        }
        home.apply(&["delete", &chat.id]);
        home.undo();
        home.apply(&["rename", &chat.id, &format!("Again {key}")]);
        home.apply(&["pin", &chat.id]);
        home.apply(&["redact", "--force", &chat.id]);
        home.undo();
        assert_eq!(home.list(&key), [chat.id.as_str()]);
        let own = home.json(&["export", &chat.id, "--out", home.data("exports").to_str().unwrap()]);
        home.ok(&["export", &chat.id, "--out", "elsewhere"]);
        home.apply(&["redact", "--force", &chat.id]);
        home.ok(&["tag", "later", &chat.id]);

        let listed = home.run(&["trash"]).prints("1 redaction");
        assert!(!listed.stderr.contains("fuller"), "{listed:#?}");
        let emptied = erase(&home).prints("elsewhere").prints("keep the secrets");
        assert!(!emptied.stderr.contains("stays in"), "{emptied:#?}");
        fs::remove_dir_all(home.join("elsewhere")).unwrap();
        assert_nowhere(home.path(), &[&key]);
        assert!(fs::read_to_string(own["files"][0].as_str().unwrap()).unwrap().contains(MARKER));
        home.try_undo(&["7"]).exits(1).mentions("trash was emptied");

        // Its pin still has a copy.
        fs::remove_file(&chat.log.path).unwrap();
        home.apply(&["trash", "restore", &chat.id]);
        assert_eq!(home.said(&chat.id)[2], format!("Push with {MARKER}"));
    }
}

#[test]
fn the_vault_keeps_the_redacted_session_in_place_of_the_old_one() {
    let (home, chat, key) = leaked();
    home.ok(&["vault", "on"]);
    home.apply(&["redact", &chat.id]);
    home.ok(&["vault", "sync"]);
    assert_eq!(home.list("Push"), [chat.id.as_str()]);
    erase(&home);
    assert_nowhere(home.path(), &[&key]);
    home.ok(&["vault", "verify"]);
    fs::remove_file(&chat.log.path).unwrap();
    assert_eq!(home.said(&chat.id)[2], format!("Push with {MARKER}"));
}

#[test]
fn a_fuller_copy_and_another_machines_are_named_and_kept() {
    let (home, mut chat, key) = leaked();
    let (other, whole, vault) =
        (Home::new(), fs::read(&chat.log.path).unwrap(), home.join("shared"));
    write(&other.path().join(chat.log.path.strip_prefix(home.path()).unwrap()), &whole);
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
    chat.user("What the session will lose");
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    write(&chat.log.path, whole);
    home.ok(&["vault", "sync"]);
    home.apply(&["redact", "--force", &chat.id]);
    erase(&home).warns("laptop").warns("fuller copy");
    home.ok(&["vault", "sync"]);
    assert_eq!(home.list("lose").len(), 1);
    assert!(!holders(&vault, &key).is_empty());
}

#[test]
fn emptying_forgets_only_the_redactions_that_it_showed() {
    let (home, first, _) = leaked();
    let mut second = Chat::begun(&home, 2);
    second.user(key(2)).log.backdate(2);
    home.apply(&["redact", &first.id]);
    home.ok(&["trash", "empty", "--dry-run"]);
    home.apply(&["redact", &second.id]);
    home.run(&["trash", "empty", "--yes"]).exits(1);
    home.ok(&["trash", "empty", "--dry-run", &first.id]);
    home.ok(&["trash", "empty", "--yes", &first.id]);
    home.undo();
    assert_eq!(home.list("has:secret"), [second.id.as_str()]);
}
