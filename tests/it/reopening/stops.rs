//! `reopen`, with a script in Hermes's place.

use serde_json::json;

use super::{sightings, wait_until_all_have_stopped, write_program};
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{BINARY, Hermes, Home, strings};

/// `hermes open ID` tells its hook as Hermes does, runs each line it is sent, and ends at `/exit`.
const HERMES: &str = r#"#!/bin/sh
tell() {
    echo "{\"hook_event_name\": \"$1\", \"session_id\": \"$id\", \"cwd\": \"$PWD\", \"extra\": {\"reason\": \"shutdown\"}}" |
        "$LIBRARIAN" hook hermes
}
[ "$1" = open ] || { echo "$PWD $*" >>"$HOME/resumed"; exec cat; }
id=$2
trap 'tell on_session_finalize; exit' HUP
tell on_session_start
echo "$id is open"
while read -r line && [ "$line" != /exit ]; do sh -c "$line; :"; done
[ "$line" = /exit ] || sleep 1
tell on_session_finalize
echo "$id has ended"
"#;

fn home(ids: &[&str]) -> (Home, Hermes) {
    let (mut home, hermes) = Home::with_hermes();
    home.set("LIBRARIAN", BINARY);
    write_program(&home, "bin/hermes", HERMES);
    for id in ids {
        std::fs::create_dir(home.join(id)).unwrap();
        hermes.session(id).title(id).cwd(home.join(id)).days_old(2).chat(&["hello", "hi"]);
    }
    (home, hermes)
}

fn open(tmux: &Tmux<'_>, id: &str) -> String {
    let pane = tmux.window(&format!("hermes open {id}"));
    tmux.wait_for(&pane, &format!("{id} is open"));
    pane
}

fn kill(tmux: Tmux<'_>, home: &Home) {
    drop(tmux);
    wait_until_all_have_stopped(home);
}

fn offered(home: &Home) -> Vec<String> {
    strings(&home.json(&["reopen", "--print"])["sessions"], "id")
}

#[test]
#[ignore = "needs tmux"]
fn what_was_open_at_the_last_stop_comes_back_once_each_in_its_folder() {
    let (home, hermes) = home(&["earlier", "one", "two", "quit", "deleted", "running"]);
    home.run(&["reopen"]).exits(0).prints("nothing to reopen");
    let tmux = Tmux::start(&home);
    open(&tmux, "earlier");
    kill(tmux, &home);
    assert_eq!(offered(&home), ["earlier"]);

    let tmux = Tmux::start(&home);
    let [.., quit] = ["one", "two", "deleted", "running", "quit"].map(|id| open(&tmux, id));
    tmux.enter(&quit, "/exit");
    tmux.wait_for(&quit, "quit has ended");
    kill(tmux, &home);
    hermes.sql("DELETE FROM messages WHERE session_id = 'deleted'; DELETE FROM sessions WHERE id = 'deleted'");
    home.run(&["reopen", "--yes"]).exits(1).prints("one (hermes").warns("start `tmux`");

    let tmux = Tmux::start(&home);
    open(&tmux, "running");
    tmux.librarian(&["reopen"]).exits(1).warns("--yes");
    let done = tmux.librarian(&["--json", "reopen", "--yes"]).exits(0).json()["sessions"].take();
    assert_eq!(strings(&done, "id"), ["one", "two", "running"]);
    assert_eq!(strings(&done, "status"), ["reopened", "reopened", "running"]);
    let resumed = || std::fs::read_to_string(home.join("resumed")).unwrap_or_default();
    wait_until("both to be resumed", || resumed().lines().count() == 2);
    for id in ["one", "two"] {
        let is_its =
            |line: &str| line.starts_with(home.join(id).to_str().unwrap()) && line.ends_with(id);
        assert!(resumed().lines().any(is_its), "{}", resumed());
    }
    tmux.librarian(&["reopen", "--yes"]).exits(0).prints("nothing to reopen");
    assert_eq!(tmux.run(&["list-windows"]).lines().count(), 4);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_another_started_does_not_take_its_pane() {
    let (home, _hermes) = home(&["outer", "inner"]);
    let tmux = Tmux::start(&home);
    let pane = open(&tmux, "outer");
    tmux.enter(&pane, "hermes open inner");
    tmux.wait_for(&pane, "inner is open");
    let places = sightings(&home).into_iter().map(|it| json!([it["session"], it["tmux"]["pane"]]));
    assert_eq!(places.collect::<Vec<_>>(), [json!(["outer", pane]), json!(["inner", null])]);
    drop(tmux);
    wait_until("the outer one to be offered", || offered(&home) == ["outer"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_session_that_was_resumed_and_quit_since_is_not_offered() {
    let (home, _hermes) = home(&["one", "two"]);
    let tmux = Tmux::start(&home);
    open(&tmux, "one");
    open(&tmux, "two");
    kill(tmux, &home);
    let tmux = Tmux::start(&home);
    let pane = open(&tmux, "one");
    tmux.enter(&pane, "/exit");
    tmux.wait_for(&pane, "one has ended");
    assert_eq!(offered(&home), ["two"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_session_with_no_folder_on_record_comes_back_where_it_ran() {
    let (home, hermes) = home(&["kiln"]);
    hermes.sql("UPDATE sessions SET cwd = NULL");
    let tmux = Tmux::start(&home);
    let pane = tmux.window("cd ~/kiln; hermes open kiln");
    tmux.wait_for(&pane, "kiln is open");
    kill(tmux, &home);
    home.run(&["reopen", "--print"]).prints(&format!("cd {} &&", home.join("kiln").display()));
}

#[test]
#[ignore = "needs tmux"]
fn an_untitled_session_is_offered_under_its_label() {
    let (home, hermes) = home(&[]);
    hermes.session("a").days_old(2).chat(&["Count the ferry stops", "Seven."]);
    let tmux = Tmux::start(&home);
    open(&tmux, "a");
    kill(tmux, &home);
    home.run(&["reopen", "--print"]).prints("Count the ferry stops");
}
