//! Which sessions are listed, how they are named, and that the list is fresh.

use std::os::unix::fs::MetadataExt;

use unicode_width::UnicodeWidthStr;

use crate::support::{Home, NONE};

#[test]
fn the_most_recently_active_comes_first() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("middle").user("b").days_old(5);
    hermes.session("oldest").user("c").days_old(9);
    hermes.session("resumed").user("a").days_old(2).set("started_at", hermes.now - 9e6);
    hermes.session("empty").days_old(7);
    assert_eq!(home.list(""), ["resumed", "middle", "empty", "oldest"]);
}

#[test]
fn a_chain_is_one_session_with_the_tips_id_and_a_lasting_ref() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("root").title("Billing").user("one");
    let before = home.session("root");
    hermes.edit("root").continuation("middle").user("two").continuation("tip").title("Billing #3");
    assert_eq!(home.list(""), ["tip"]);
    for name in ["root", "middle", "tip", "Billing", "Billing #3"] {
        let session = home.session(name);
        assert_eq!(session["id"], "tip");
        assert_eq!(session["title"], "Billing #3");
        assert_eq!(session["ref"], before["ref"]);
        assert_eq!(session["started_at"], before["started_at"]);
    }
}

#[test]
fn branches_are_listed_and_delegates_and_tool_runs_are_not() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("parent").user("hello").branch("branch");
    hermes.edit("parent").delegate("delegate").user("look it up");
    hermes.session("unmarked").parent("parent");
    hermes.session("old-parent").user("hello").ended("branched");
    hermes.session("old-branch").parent("old-parent");
    hermes.session("tool").source("tool").user("a commit message");
    assert_eq!(home.find(""), ["branch", "old-branch", "old-parent", "parent"]);
    assert!(home.find("is:hidden").contains(&"tool".into()));
    assert_eq!(home.said("tool"), ["a commit message"]);
    let tools = home.json(&["list", "--source", "tool"]);
    assert_eq!(tools["sessions"][0]["id"], "tool");
}

#[test]
fn the_roots_flag_decides_whether_a_chain_is_archived() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("root").archived().user("walrus").continuation("tip").user("more");
    assert_eq!(home.list("walrus"), NONE);
    assert_eq!(home.list("walrus is:archived"), ["tip"]);
    assert_eq!(home.list("is:any"), ["tip"]);
    assert_eq!(home.json(&["list", "--include-archived"])["total"], 1);
    home.run(&["list", "walrus"]).exits(0).mentions("archived");
}

#[test]
fn parents_that_form_a_loop_do_not_hang_the_list() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("fine").user("hello");
    hermes.session("a").user("one").continuation("b").user("two").ended("compression");
    hermes.edit("a").parent("b");
    assert!(home.list("").contains(&"fine".into()));
}

#[test]
fn twenty_are_shown_and_the_total_is_stated() {
    let (home, hermes) = Home::with_hermes();
    for number in 0..27 {
        hermes.session(&format!("s{number:02}")).user("hello");
    }
    for (flags, shown) in [(&[][..], 20), (&["--limit", "3"], 3), (&["--all"], 27)] {
        let list = home.json(&[&["list"], flags].concat());
        assert_eq!(list["total"], 27);
        assert_eq!(list["sessions"].as_array().unwrap().len(), shown);
    }
    home.run(&["list"]).exits(0).mentions("of 27");
}

#[test]
fn every_call_sees_what_hermes_did_since_the_last() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["first", "reply"]);
    assert_eq!(home.list("first"), ["a"]);

    hermes.edit("a").chat(&["walrus", "noted"]);
    assert_eq!(home.list("walrus"), ["a"]);
    hermes.edit("a").undo(2);
    assert_eq!(home.list("walrus"), NONE);
    hermes.edit("a").title("Narwhal");
    assert_eq!(home.list("narwhal"), ["a"]);
    hermes.edit("a").archived();
    assert_eq!(home.list(""), NONE);
    hermes.sql("DELETE FROM messages; DELETE FROM sessions");
    assert_eq!(home.list("is:any"), NONE);
}

#[test]
fn a_ref_is_an_id_a_title_a_prefix_or_a_link() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("20260101_abc").title("Q3 pricing").archived();
    hermes.session("20260101_abd");
    let links = ["@session:default/20260101_abc", "hermes:20260101_abc"];
    hermes.session("20270505_fff");
    for name in ["20260101_abc", "Q3 pricing", links[0], links[1]] {
        assert_eq!(home.session(name)["id"], "20260101_abc");
    }
    assert_eq!(home.session("2027")["id"], "20270505_fff");
    home.run(&["show", "2026"]).exits(1).warns("20260101_abc").warns("20260101_abd");
    home.run(&["show", "nothing-like-it"]).exits(1).warns("nothing-like-it");
}

#[test]
fn the_summary_is_link_goal_and_outcome() {
    let (home, hermes) = Home::with_hermes();
    let talk = ["Settle the team price", "We decided on 24 a seat.", "thanks", "You are welcome."];
    hermes.session("a").chat(&talk);
    let output = home.ok(&["list", "--summary"]);
    let parts: Vec<_> = output.lines().next().unwrap().split(" — ").collect();
    assert_eq!(parts[..2], ["@session:default/a", "Settle the team price"]);
    assert!(parts[2].contains("24 a seat"), "{output}");
}

#[test]
fn an_untitled_session_shows_its_label() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["Why is the sky blue?", "Scattering."]);
    home.run(&["list"]).exits(0).prints("Why is the sky blue?");
    assert!(home.session("a")["title"].is_null());
}

#[test]
fn columns_line_up_beside_wide_characters() {
    let (home, hermes) = Home::with_hermes();
    let long = "数据库迁移".repeat(10);
    for (number, title) in
        ["plain", "数据库迁移计划", "Trip 🇵🇹 💰", "한글", &long].iter().enumerate()
    {
        hermes.session(&format!("row-{number}")).title(title).source("telegram").user("hello");
    }
    let output = home.ok(&["list"]);
    for column in ["telegram", "row-"] {
        let starts: Vec<_> =
            output.lines().filter_map(|line| Some(line[..line.find(column)?].width())).collect();
        assert_eq!(starts, [starts[0]; 5], "{output}");
    }
}

#[test]
fn escape_sequences_never_reach_the_terminal() {
    let (home, hermes) = Home::with_hermes();
    let nasty = "walrus \x1b[2J\x1b]0;owned\x07\u{9b}31m\r";
    hermes.session("a").title(nasty).source(nasty).cwd(nasty).chat(&[nasty, nasty]);
    let commands: [&[&str]; 10] = [
        &["list"],
        &["list", "walrus"],
        &["list", "--summary"],
        &["show", "a"],
        &["delete", "a", "--reason", nasty],
        &["plan"],
        &["commit", "--dry-run"],
        &["commit", "--yes"],
        &["log"],
        &["trash"],
    ];
    for command in commands {
        let run = home.run(command).exits(0);
        let output = format!("{}{}", run.stdout, run.stderr);
        assert!(!output.contains(['\x1b', '\x07', '\u{9b}', '\r']), "{run:#?}");
    }
}

#[test]
fn reading_beside_a_writer_disturbs_nothing() {
    let (home, hermes) = Home::with_hermes();
    let mut writer = hermes.session("a").user("first");
    let inodes = || {
        ["state.db", "state.db-wal", "state.db-shm"]
            .map(|name| hermes.home.join(name).metadata().unwrap().ino())
    };
    let before = inodes();
    for round in 0..10 {
        writer = writer.user(&format!("round{round}"));
        assert_eq!(home.list(&format!("round{round}")), ["a"]);
        assert_eq!(inodes(), before);
    }
    drop(writer);
    assert_eq!(hermes.value::<String>("PRAGMA journal_mode"), "wal");
    assert_eq!(hermes.value::<i64>("SELECT count(*) FROM messages"), 11);
}

#[test]
fn reading_leaves_the_stores_bytes_alone() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["hello", "hi"]);
    let before = std::fs::read(hermes.path()).unwrap();
    home.list("hello");
    home.said("a");
    assert!(std::fs::read(hermes.path()).unwrap() == before);
}

#[test]
fn the_top_of_the_list_is_the_same_whether_or_not_the_rest_is_read() {
    let (home, hermes) = Home::with_hermes();
    for day in 1..=12 {
        let session = hermes.session(&format!("s{day}")).user("words").days_old(day);
        match day % 4 {
            1 => drop(session.archived()),
            2 => drop(session.source("tool")),
            _ => {}
        }
    }
    hermes.profile("work").session("w").user("words");
    home.ok(&["list", "words"]);
    for limit in ["0", "1", "3", "20"] {
        // A filter that every session passes makes it read them all.
        assert_eq!(home.ok(&["list", "-n", limit]), home.ok(&["list", "-n", limit, "tokens:>=0"]));
    }
}

#[test]
fn the_clock_can_be_set() {
    let (mut home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    assert_eq!(home.list("older:3650d"), NONE);
    home.set("LIBRARIAN_NOW", "2099-01-01T00:00:00Z");
    assert_eq!(home.list("older:3650d"), ["a"]);
    home.set("LIBRARIAN_NOW", "tomorrow");
    home.run(&["list"]).exits(2).warns("LIBRARIAN_NOW");
}
