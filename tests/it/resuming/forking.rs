//! Forks, and splits into several.

use serde_json::json;

use super::{library, made, titles};
use crate::support::{Hermes, Home, NONE, Run};

const TURNS: [&str; 8] = ["u1", "a1", "u2", "a2", "u3", "a3", "u4", "a4"];

/// What the model would be sent.
fn context(hermes: &Hermes, id: &str) -> Vec<String> {
    hermes.values(&format!(
        "SELECT content FROM messages WHERE session_id = '{id}' AND active ORDER BY id"
    ))
}

#[test]
fn a_fork_is_a_branch_that_undoes_and_redoes_exactly() {
    let (home, hermes) = library();
    let original =
        hermes.edit("id-q3").set("session_key", "agent:main:telegram:dm:1").usage(9, 1.0);
    let original = original.tool("terminal", json!({"command": "df"}), "full").assistant("No room");
    original.message("user", "\0json:\"look\"").chat(&["oops", "undone"]).undo(2);
    let before = hermes.dump();
    let id = made(&home, &["fork", "Q3 pricing"]);
    assert_eq!(context(&hermes, &id), context(&hermes, "id-q3"));
    let row =
        "SELECT concat_ws(' ', title, model_config, parent_session_id, session_key, message_count,
        tool_call_count, input_tokens) FROM sessions WHERE parent_session_id NOTNULL";
    assert_eq!(
        hermes.value::<String>(row),
        r#"Q3 pricing (fork) {"_branched_from":"id-q3"} id-q3 6 1 0"#
    );
    assert_eq!(home.list("newer:1h"), [id]);
    let forked = hermes.dump();
    home.undo();
    hermes.assert_unchanged(&before);
    home.try_undo(&["2"]).exits(0);
    hermes.assert_unchanged(&forked);
}

#[test]
fn undo_is_blocked_by_a_new_message_even_in_the_place_of_an_old_one() {
    let (home, hermes) = library();
    let id = made(&home, &["fork", "id-q3", "--focus", "yearly plans"]);
    assert!(home.said(&id)[2].ends_with("yearly plans"));
    hermes.edit(&id).assistant("new");
    home.try_undo(&[]).exits(1).prints("used since");
    hermes.sql(&format!("DELETE FROM messages WHERE session_id = '{id}' AND content = 'answer'"));
    home.try_undo(&[]).exits(1).prints("used since");
}

#[test]
fn at_counts_as_show_does_through_every_kind_of_compaction() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("place").chat(&TURNS).compact(2, 2).chat(&["u5", "a5"]);
    hermes.session("root").chat(&TURNS).compress("tip", 2, 2).chat(&["u5", "a5"]);
    for original in ["place", "tip"] {
        let said = home.said(original);
        assert_eq!(said.len(), 10);
        for at in [1, 2, 4, 7, 10] {
            let id = made(&home, &["fork", original, "--at", &at.to_string()]);
            assert_eq!(home.said(&id), said[..at], "{original} at {at}");
            assert_eq!(context(&hermes, &id).last(), said.get(at - 1));
        }
        let id = made(&home, &["fork", original]);
        assert_eq!((home.said(&id), context(&hermes, &id)), (said, context(&hermes, original)));
        home.run(&["fork", original, "--at", "11"]).exits(1).warns("from 1 to 10");
    }
    hermes.check_indexes();
}

#[test]
fn a_turn_that_an_old_hermes_undid_without_a_mark_stays_behind() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&TURNS[..6]);
    hermes.sql(
        "DROP INDEX idx_messages_session_active; DROP INDEX idx_messages_active_null;
         ALTER TABLE messages DROP active; ALTER TABLE messages DROP compacted",
    );
    let kept = ["u1", "a1", "u3", "a3"];
    let snapshot = json!({"messages": kept.map(|text| json!({"content": text}))});
    hermes.file("sessions/session_a.json", &snapshot.to_string());
    assert_eq!(home.said(&made(&home, &["fork", "a"])), kept);
}

#[test]
fn a_call_keeps_its_result() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("disk?").tool("terminal", json!({}), "full").assistant("No room");
    hermes.sql("UPDATE messages SET content = 'Looking' WHERE tool_calls NOTNULL");
    let id = made(&home, &["fork", "a", "--at", "2"]);
    assert_eq!(context(&hermes, &id), ["disk?", "Looking", "full"]);
}

#[test]
fn a_fork_never_takes_its_originals_name() {
    let (home, hermes) = library();
    hermes.edit("id-redis").continuation("tip").title("Redis debug #2").user("more");
    home.run(&["fork", "id-q3", "--title", "q3 pricing #2"])
        .exits(1)
        .warns("instead of the original");
    home.run(&["fork", "id-q3", "--title", "Redis debug"]).exits(1).warns("is held by");
    (0..2).for_each(|_| drop(home.ok(&["fork", "tip"])));
    assert_eq!(titles(&home, "title:fork"), ["Redis debug (fork 2)", "Redis debug (fork)"]);
    hermes.session("empty");
    home.run(&["fork", "empty"]).exits(1).warns("no history");
}

#[test]
fn a_long_fork_that_is_killed_half_way_is_made_whole() {
    let (home, hermes) = library();
    hermes.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
         INSERT INTO messages (session_id, role, content, timestamp)
         SELECT 'id-q3', iif(i % 2, 'user', 'assistant'), 'turn ' || i, 1e9 + i FROM n",
    );
    let before = hermes.dump();
    let mut fork = home.command(&["fork", "id-q3", "--title", "Long"]);
    assert_eq!(Run::of(fork.env("LIBRARIAN_FAIL_AT", "half-moved")).code, None);
    assert!(hermes.value::<i64>("SELECT count(*) FROM messages") < 4000);
    assert_eq!(home.said("Long"), home.said("id-q3"));
    assert_eq!(titles(&home, "title:long"), ["Long"]);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn split_stages_each_item_once_and_makes_nothing_until_the_commit() {
    let (home, hermes) = library();
    hermes.edit("id-q3").user("ENG-7 and OPS-12 (UTF-8), then ENG-7 again");
    let before = hermes.dump();
    home.ok(&["split", "id-q3", "--tickets", "Redis debug"]);
    home.run(&["split", "id-q3", "ENG-7"]).exits(0).warns("staged already");
    hermes.assert_unchanged(&before);
    home.commit();
    assert_eq!(titles(&home, "focus"), ["ENG-7", "OPS-12", "Redis debug (fork)"]);
    home.run(&["split", "id-q3", "--tickets"]).exits(0).warns("split off already");
    assert_eq!(home.plan(), NONE);
    home.undo();
    hermes.assert_unchanged(&before);
    home.run(&["split", "id-redis", "--tickets"]).exits(1).warns("no ticket key");
}
