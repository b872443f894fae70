//! Which sessions `move` takes, and what it refuses.

use serde_json::json;

use super::{cwd, details, folder, statuses};
use crate::assisting::Client;
use crate::support::pty::Pty;
use crate::support::{Home, NONE};

#[test]
fn it_takes_the_folder_and_those_below_but_no_sibling_that_starts_the_same() {
    let (home, hermes) = Home::with_hermes();
    for (id, cwd) in [("a", "/w/billing"), ("b", "/w/billing/api"), ("c", "/w/billing-old")] {
        hermes.session(id).cwd(cwd).user("hello").ended("cli_close");
    }
    hermes.edit("b").archived();
    hermes.session("nowhere").user("hello");
    let new = folder(&home, "new");
    let staged = home.json(&["move", "/w/billing/", "new"]);
    assert_eq!(
        (&staged["changes"][0]["from"], &staged["changes"][0]["to"]),
        (&json!("/w/billing"), &json!(new))
    );
    assert!(details(&home).contains("new/api is not there"));
    assert_eq!(cwd(&home, "a"), "/w/billing");
    home.commit();
    assert_eq!(
        ["a", "b", "c"].map(|id| cwd(&home, id)),
        [&*new, &format!("{new}/api"), "/w/billing-old"]
    );
    assert_eq!(home.find("is:any dir:./new"), ["a", "b"]);
}

#[test]
fn bad_input_is_refused_with_the_reason() {
    let (home, hermes) = Home::with_hermes();
    let old = folder(&home, "old");
    hermes.session("a").cwd(&old).user("hello");
    std::fs::write(home.join("file"), "").unwrap();
    home.run(&["move", "old", "missing"]).exits(1).warns("missing does not exist");
    home.run(&["move", "old", "file"]).exits(1).warns("is not a folder");
    home.run(&["move", "old", "./old/"]).exits(1).warns("old folder first");
    home.run(&["move", "ol", "old"]).exits(1).warns("no session belongs to").warns("is:orphan");
    assert_eq!(home.plan(), NONE);

    folder(&home, "new");
    home.ok(&["move", "old", "new"]);
    std::fs::remove_dir(home.join("new")).unwrap();
    home.try_commit().exits(1).prints("there is no folder");
}

#[test]
fn links_are_followed_to_the_new_folder_and_not_from_the_old() {
    let (home, hermes) = Home::with_hermes();
    let new = folder(&home, "real/new");
    hermes.session("a").cwd(home.join("real/old")).user("hello").ended("cli_close");
    hermes.session("b").cwd(&new).user("hello");
    std::os::unix::fs::symlink("real", home.join("link")).unwrap();
    std::os::unix::fs::symlink("new", home.join("real/old")).unwrap();
    home.ok(&["move", "link/old", "link/new"]);
    assert_eq!(home.plan(), ["move a"]);
    home.commit();
    assert_eq!(cwd(&home, "a"), new);
}

#[test]
fn a_folder_can_move_into_one_below_it_and_back() {
    let (home, hermes) = Home::with_hermes();
    let (old, new) = (folder(&home, "app"), folder(&home, "app/backend"));
    hermes.session("a").cwd(&old).user("hello").ended("cli_close");
    hermes.session("there").cwd(&new).user("hello").ended("cli_close");
    home.apply(&["move", "app", "app/backend"]);
    assert_eq!(["a", "there"].map(|id| cwd(&home, id)), [&*new, &new]);
    home.undo();
    assert_eq!(["a", "there"].map(|id| cwd(&home, id)), [old, new]);
}

#[test]
fn an_open_session_is_held_back_and_one_just_used_needs_force() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("open").cwd("/w/app").user("hello");
    hermes.session("recent").cwd("/w/app").user("hello").seconds_old(5);
    let entry = json!([{"session_id": "open", "pid": std::process::id()}]);
    hermes.file("runtime/active_sessions.json", &entry.to_string());
    let new = folder(&home, "new");
    home.ok(&["move", "/w/app", "new"]);
    assert_eq!(statuses(&home), ["blocked"; 2]);
    home.ok(&["move", "/w/app", "new", "--force"]);
    home.try_commit().exits(1).prints("it is live");
    assert_eq!(["open", "recent"].map(|id| cwd(&home, id)), ["/w/app", &new]);
}

#[test]
fn an_undo_can_be_forced_past_a_guess_but_not_past_an_open_session() {
    let (home, hermes) = Home::with_hermes();
    let ids = ["open", "recent"];
    ids.iter().for_each(|id| _ = hermes.session(id).cwd("/w/app").user("hello"));
    let new = folder(&home, "new");
    home.apply(&["move", "/w/app", "new"]);
    hermes.edit("recent").user("more").seconds_old(5);
    let entry = json!([{"session_id": "open", "pid": std::process::id()}]);
    hermes.file("runtime/active_sessions.json", &entry.to_string());
    home.run(&["undo", "--yes"]).exits(1).mentions("librarian undo 1 --force");
    assert_eq!(cwd(&home, "recent"), new);

    let mut pty = Pty::run(&home.command(&[]), 160, 40);
    pty.wait_for("hello").send("u").wait_for("only seem to be live").send("f").wait_for("forced:");
    drop(pty);
    home.run(&["undo", "--yes", "--force"]).exits(1).prints("it is live");
    assert_eq!(ids.map(|id| cwd(&home, id)), [&*new, "/w/app"]);
}

#[test]
fn what_is_in_the_trash_is_said_to_stay() {
    let (home, hermes) = Home::with_hermes();
    for id in ["a", "b"] {
        hermes.session(id).cwd("/w/app").user("hello").ended("cli_close");
    }
    home.apply(&["delete", "b"]);
    folder(&home, "new");
    home.run(&["move", "/w/app", "new"]).exits(0).warns("1 session in the trash");
}

#[test]
fn an_agent_can_propose_a_move_and_the_plan_keeps_it_through_an_edit() {
    let (mut home, hermes) = Home::with_hermes();
    hermes.session("a").title("Kiln").cwd("/w/app").user("hello").ended("cli_close");
    let (new, mut client) = (folder(&home, "new"), Client::of(&home));
    client.refuses("move", json!({"from": "app", "to": new}), "whole paths");
    assert_eq!(client.call("move", json!({"from": "/w/app", "to": new}))["staged"], 1);
    drop(client);
    assert_eq!(cwd(&home, "a"), "/w/app");
    home.set("EDITOR", "sed -i.old s/Kiln/Oven/");
    home.ok(&["plan", "edit"]);
    home.commit();
    assert_eq!(cwd(&home, "Oven"), new);
}
