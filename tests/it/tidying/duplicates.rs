use serde_json::json;

use super::{EMAIL, tidy};
use crate::support::{Home, NONE};

const ONLY: [&str; 2] = ["--only", "duplicates"];

#[test]
fn the_keeper_is_pinned_else_named_else_the_most_recent() {
    let (home, hermes) = Home::with_hermes();
    for id in ["a", "b", "c"] {
        hermes.session(id).chat(&EMAIL);
    }
    assert_eq!(tidy(&home, &ONLY), ["delete a for c", "delete b for c"]);
    home.ok(&["plan", "clear"]);
    hermes.edit("b").title("Price email");
    assert_eq!(tidy(&home, &ONLY), ["delete a for b", "delete c for b"]);
    home.ok(&["plan", "clear"]);
    home.ok(&["pin", "a", "--now"]);
    assert_eq!(tidy(&home, &ONLY), ["archive b for a", "delete c for a"]);
}

#[test]
fn a_twin_with_anything_of_its_own_is_not_deleted() {
    let (home, hermes) = Home::with_hermes();
    let twin = |id: &str, flag: &str, output: &str, finding: &str| {
        let arguments = json!({"command": "df", "flag": flag});
        let session =
            hermes.session(id).cwd("/srv").chat(&EMAIL).tool("terminal", arguments, output);
        session.delegate(&format!("{id}-sub")).chat(&["Look", finding]);
        hermes.edit(id)
    };
    twin("output", "a", "64%", "fine");
    twin("argument", "b", "63%", "fine");
    twin("sub-agent", "a", "63%", "full");
    twin("undone", "a", "63%", "fine").user("x").undo(1);
    twin("folder", "a", "63%", "fine").cwd("/opt");
    twin("tagged", "a", "63%", "fine");
    twin("same", "a", "63%", "fine");
    twin("keeper", "a", "63%", "fine").seconds_old(3000);
    home.ok(&["tag", "legal", "tagged", "--now"]);
    let archived = ["argument", "folder", "output", "sub-agent", "tagged", "undone"];
    let mut expected = archived.map(|id| format!("archive {id} for keeper")).to_vec();
    expected.push("delete same for keeper".into());
    assert_eq!(tidy(&home, &ONLY), expected);
}

#[test]
fn near_and_contained_sessions_are_archived_for_the_fullest() {
    let (home, hermes) = Home::with_hermes();
    let long = hermes.session("long").title("Final").chat(&EMAIL);
    (0..30).fold(long, |long, turn| {
        long.chat(&[
            &format!("And point {turn}?"),
            &format!("Point {turn} is {}", "fine ".repeat(turn)),
        ])
    });
    hermes.session("start").chat(&EMAIL);
    hermes.session("near").chat(&[EMAIL[0], &EMAIL[1].replace("switch", "move")]);
    let run = home.run(&["tidy", "--only", "duplicates"]).exits(0);
    run.prints("in \"Final\" (100% alike").prints("as \"Final\" (97% alike");
    assert_eq!(home.plan(), ["archive near", "archive start"]);
}

#[test]
fn a_fork_is_no_duplicate_of_its_parent() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("parent").chat(&EMAIL).branch("bare");
    hermes.edit("parent").branch("further").chat(&["Shorter", "Prices rise."]);
    assert_eq!(tidy(&home, &ONLY), NONE);

    // A fork that records no parent has its parent's messages with their times.
    let (home, hermes) = Home::with_hermes();
    hermes.session("parent").chat(&EMAIL);
    hermes.session("fork").chat(&EMAIL).chat(&["Shorter", "Prices rise."]);
    hermes.sql("UPDATE messages SET timestamp = (SELECT min(timestamp) FROM messages)");
    assert_eq!(tidy(&home, &ONLY), NONE);
}

#[test]
fn a_keeper_is_never_put_aside_by_the_same_plan() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL).days_old(100);
    hermes.session("b").chat(&EMAIL).days_old(90);
    assert_eq!(tidy(&home, &[]), ["delete a for b", "rename b"]);
    assert_eq!(tidy(&home, &["--only", "stale"]), NONE);
    hermes.sql("DELETE FROM messages WHERE session_id = 'b'; DELETE FROM sessions WHERE id = 'b'");
    home.run(&["plan"]).prints("its keeper b has gone");
}

#[test]
fn a_session_out_of_the_list_or_on_its_way_out_is_no_keeper() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL);
    hermes.session("doomed").chat(&EMAIL);
    hermes.session("archived").chat(&EMAIL).archived();
    home.ok(&["delete", "doomed"]);
    assert_eq!(tidy(&home, &["is:any", "--only", "duplicates"]), NONE);
}

#[test]
fn an_accepted_plan_can_be_undone_to_the_last_row() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL);
    hermes.session("b").chat(&EMAIL);
    hermes.session("empty");
    hermes.session("hi").chat(&["hi", "Hello!"]);
    let before = hermes.dump();
    assert_eq!(tidy(&home, &[]), ["archive hi", "delete a for b", "delete empty", "rename b"]);
    hermes.assert_unchanged(&before);
    home.commit();
    assert_eq!(home.find(""), ["b"]);
    assert_eq!(tidy(&home, &[]), NONE);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_keeper_outlasts_the_next_tidy_until_a_newer_session_has_it_all() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL).days_old(100);
    hermes.session("b").chat(&EMAIL).days_old(90);
    let long = hermes.session("long").title("Final").chat(&EMAIL);
    long.chat(&["Shorter", "Prices rise."]).days_old(10);
    assert_eq!(tidy(&home, &[]), ["delete a for b", "rename b"]);
    home.commit();
    assert_eq!(tidy(&home, &[]), NONE);
    home.run(&["tidy", "--only", "stale"]).warns("(b): it was a duplicate's keeper just now");
    hermes.edit("long").chat(&["Longer", "Prices rise soon."]).seconds_old(0);
    hermes.sql("UPDATE messages SET timestamp = timestamp + 60 WHERE session_id = 'long'");
    assert_eq!(tidy(&home, &[]), ["archive b for long"]);
}

#[test]
fn a_keeper_of_an_undone_commit_is_like_any_other_session() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL).days_old(100);
    hermes.session("b").chat(&EMAIL).days_old(90);
    tidy(&home, &ONLY);
    home.commit();
    home.undo();
    assert_eq!(tidy(&home, &["--only", "stale"]), ["archive a", "archive b"]);
}

#[test]
fn stale_runs_that_differ_in_tool_output_leave_no_keeper_behind() {
    let (home, hermes) = Home::with_hermes();
    let ids = ["cron_disk_20260101_070000", "cron_disk_20260102_070000"];
    for (id, days) in ids.into_iter().zip([100, 99]) {
        let run = hermes.session(id).source("cron").chat(&EMAIL);
        run.tool("terminal", json!({"command": "df"}), &format!("{days}%")).days_old(days);
    }
    assert_eq!(tidy(&home, &[]), ids.map(|id| format!("archive {id}")));
    home.ok(&["plan", "clear"]);
    assert_eq!(tidy(&home, &ONLY), [format!("archive {} for {}", ids[0], ids[1])]);
}
