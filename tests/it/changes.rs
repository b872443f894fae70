//! Renames, archives, pins and tags, and undoing them.

use serde_json::json;

use crate::support::{Hermes, Home, NONE};

fn titles(hermes: &Hermes) -> Vec<String> {
    hermes.values("SELECT coalesce(title, '-') FROM sessions ORDER BY id")
}

#[test]
fn a_rename_changes_only_the_title_and_is_undone_exactly() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello").days_old(10);
    hermes.session("b").title("Newer").user("hello");
    let (before, listed) = (hermes.dump(), home.session("a"));
    home.apply(&["rename", "a", "It's \"named\"; --"]);
    assert_eq!(titles(&hermes), ["It's \"named\"; --", "Newer"]);
    assert_eq!(home.session("a")["last_active"], listed["last_active"]);
    assert_eq!(home.list(""), ["b", "a"]);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn titles_are_cleaned_and_limited_as_hermes_does() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a");
    home.ok(&["rename", "a", "  Q3\u{200b}\x07 \u{a0} pricing\u{202e}\t", "--now"]);
    assert_eq!(titles(&hermes), ["Q3 pricing"]);
    let longest = "价".repeat(100);
    home.ok(&["rename", "a", &longest, "--now"]);
    let run = home.run(&["rename", "a", &"价".repeat(101), "--now"]).mentions("100");
    assert_ne!(run.code, Some(0));
    assert_eq!(titles(&hermes), [longest]);
}

#[test]
fn a_clash_names_the_holder_even_if_it_is_out_of_sight() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").delegate("the-delegate").title("Delegated");
    hermes.session("the-archived").title("Archived").archived();
    hermes.session("the-tool").title("Tool").source("tool");
    let before = hermes.dump();
    for (title, holder) in
        [("Archived", "the-archived"), ("Tool", "the-tool"), ("Delegated", "the-delegate")]
    {
        home.run(&["rename", "a", title, "--now"]).exits(1).mentions(holder);
    }
    hermes.assert_unchanged(&before);
    home.ok(&["rename", "a", "archived", "--now"]);
}

#[test]
fn two_renames_to_one_title_cannot_both_be_ready() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a");
    hermes.session("b");
    home.ok(&["rename", "a", "Same"]);
    home.run(&["rename", "b", "Same"]);
    let changes = home.json(&["commit", "--dry-run"])["changes"].take();
    let ready = changes.as_array().unwrap().iter().filter(|change| change["status"] == "ready");
    assert!(ready.count() < 2, "{changes}");
}

#[test]
fn titles_can_swap_and_rotate() {
    for (wanted, count) in [(["B", "A", "C"], 2), (["B", "C", "A"], 3)] {
        let (home, hermes) = Home::with_hermes();
        let ids = ["a", "b", "c"];
        for id in ids {
            hermes.session(id).title(&id.to_uppercase());
        }
        let before = hermes.dump();
        for (id, title) in ids.iter().zip(wanted).take(count) {
            home.ok(&["rename", id, title]);
        }
        home.commit();
        assert_eq!(titles(&hermes), wanted);
        home.undo();
        hermes.assert_unchanged(&before);
    }
}

#[test]
fn a_title_freed_by_a_delete_can_be_taken_in_the_same_commit() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Draft").user("new");
    hermes.session("b").title("Final").user("old");
    let before = hermes.dump();
    home.ok(&["rename", "a", "Final"]);
    home.apply(&["delete", "b"]);
    assert_eq!(titles(&hermes), ["Final"]);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_chain_can_take_its_roots_title() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Billing").user("one").continuation("b").title("Billing #2");
    let before = hermes.dump();
    home.apply(&["rename", "b", "Billing"]);
    assert_eq!(titles(&hermes), ["-", "Billing"]);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_rename_is_recorded_as_the_users() {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("ALTER TABLE sessions ADD title_source TEXT");
    hermes.session("a").title("Guessed").set("title_source", "llm");
    let before = hermes.dump();
    home.apply(&["rename", "a", "Chosen"]);
    assert_eq!(hermes.value::<String>("SELECT title_source FROM sessions"), "user");
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn archiving_acts_on_the_whole_chain_and_undo_restores_each_flag() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").archived().user("one").continuation("b").user("two").continuation("c");
    let flags = || hermes.values::<i64>("SELECT archived FROM sessions ORDER BY id");
    let before = hermes.dump();
    home.apply(&["unarchive", "c"]);
    assert_eq!(flags(), [0, 0, 0]);
    home.apply(&["archive", "a"]);
    assert_eq!(flags(), [1, 1, 1]);
    assert_eq!(home.list(""), NONE);
    home.undo();
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn marks_that_hermes_cannot_hold_are_ours_and_outlive_the_catalog() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    let before = hermes.dump();
    home.ok(&["pin", "a"]);
    home.ok(&["tag", "keep", "a"]);
    home.apply(&["tag", "定价", "a"]);
    home.forget_catalog();
    assert_eq!(home.session("a")["pinned"], true);
    assert_eq!(home.session("a")["tags"], json!(["keep", "定价"]));
    hermes.assert_unchanged(&before);

    home.ok(&["unpin", "a"]);
    home.apply(&["untag", "keep", "a"]);
    assert_eq!(home.list("is:pinned"), NONE);
    assert_eq!(home.session("a")["tags"], json!(["定价"]));
    home.undo();
    assert_eq!(home.list("is:pinned tag:keep"), ["a"]);
}

#[test]
fn a_pin_is_hermess_own_where_it_has_them() {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("ALTER TABLE sessions ADD pinned INTEGER NOT NULL DEFAULT 0");
    hermes.session("a").user("one").continuation("b");
    let before = hermes.dump();
    home.apply(&["pin", "b"]);
    assert_eq!(hermes.values::<i64>("SELECT pinned FROM sessions"), [1, 1]);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn undo_walks_back_through_the_log_and_can_redo() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("One");
    home.apply(&["rename", "a", "Two"]);
    home.apply(&["rename", "a", "Three"]);
    home.undo();
    assert_eq!(titles(&hermes), ["Two"]);
    let undo = home.undo()["commit"].to_string();
    assert_eq!(titles(&hermes), ["One"]);
    home.run(&["undo", "--dry-run"]).exits(1);
    home.try_undo(&[&undo]).exits(0);
    assert_eq!(titles(&hermes), ["Two"]);
    home.run(&["log"]).exits(0).prints("rename").prints(&undo);
    home.run(&["undo", "99", "--dry-run"]).exits(1).warns("99");
}

#[test]
fn with_no_terminal_nothing_is_undone_unasked() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("One");
    home.apply(&["rename", "a", "Two"]);
    home.ok(&["undo", "--dry-run"]);
    assert_ne!(home.run(&["undo"]).code, Some(0));
    assert_eq!(titles(&hermes), ["Two"]);
}

#[test]
fn undo_never_overwrites_newer_work_and_can_be_tried_again() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("One");
    home.apply(&["rename", "a", "Two"]);
    hermes.edit("a").title("Typed in Hermes");
    home.try_undo(&[]).exits(1).prints("Typed in Hermes");
    assert_eq!(titles(&hermes), ["Typed in Hermes"]);
    hermes.edit("a").title("Two");
    home.undo();
    assert_eq!(titles(&hermes), ["One"]);
}

#[test]
fn part_of_a_commit_can_be_undone_and_then_the_rest() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    hermes.session("b").user("two");
    let before = hermes.dump();
    home.apply(&["delete", "a", "b"]);
    home.try_undo(&["--only", "b"]).exits(0);
    assert_eq!(hermes.ids(), ["b"]);
    home.undo();
    hermes.assert_unchanged(&before);
}
