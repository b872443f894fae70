//! On each kind of store a change has an exact undo, or is blocked with a reason.

use serde_json::json;

use super::stores::{self, RUNTIME, STRUCTURED, add_large, add_many, newer};
use super::{COMMIT, UNDO};
use crate::support::{Hermes, Home, NONE};

/// Fills the store, makes every kind of change, and undoes, redoes and undoes it.
fn round_trip(home: &Home, hermes: &Hermes) {
    let chain = hermes.session("root").title("Chain").user(STRUCTURED).usage(9, 0.2);
    chain
        .tool("read", json!({"path": "a"}), &"long ".repeat(2000))
        .continuation("tip")
        .user("定价");
    hermes.edit("tip").delegate("sub").user("half\0way");
    hermes.session("job").source("cron").user("run");
    hermes.session("kept").title("Kept").user("stays");
    add_large(hermes);
    let before = hermes.dump();
    for staging in [
        &["delete", "tip", "job", "large"][..],
        &["rename", "kept", "Chain"],
        &["archive", "twig"],
        &["pin", "kept"],
    ] {
        home.ok(staging);
    }
    home.commit();
    assert_eq!(hermes.ids(), ["kept", "twig"]);
    assert_eq!(home.list("is:pinned title:Chain"), ["kept"]);
    hermes.check_indexes();
    let after = hermes.dump();
    for (commit, expected) in [("1", &before), ("2", &after), ("3", &before)] {
        home.try_undo(&[commit]).exits(0);
        hermes.assert_unchanged(expected);
    }
}

#[test]
fn each_layout_of_the_indexes() {
    for (home, hermes) in [Home::with_hermes(), newer(1), newer(2), newer(3)] {
        round_trip(&home, &hermes);
    }
}

#[test]
fn a_rollback_journal_stays_one() {
    let (home, hermes) = stores::rollback_journal();
    round_trip(&home, &hermes);
    assert_eq!(hermes.value::<String>("PRAGMA journal_mode"), "delete");
}

#[test]
fn a_listing_read_in_pages_is_the_same() {
    let (home, hermes) = Home::with_hermes();
    add_many(&hermes, 600);
    hermes.edit("s1").continuation("z").user("on another page");
    let whole = home.json(&["list", "--all"]);
    hermes.sql("PRAGMA journal_mode = DELETE");
    home.forget_catalog();
    assert_eq!((&whole["total"], &whole), (&json!(600), &home.json(&["list", "--all"])));
}

#[test]
fn an_index_that_is_being_rebuilt_or_is_missing() {
    let (home, hermes) = newer(3);
    hermes.sql("INSERT INTO state_meta VALUES ('fts_rebuild_progress', '2'), ('fts_rebuild_high_water', '700')");
    round_trip(&home, &hermes);
    let (home, hermes) = Home::with_hermes();
    hermes.sql(&stores::dropping("messages_fts_trigram"));
    round_trip(&home, &hermes);
}

#[test]
fn without_an_archive_column_the_mark_is_ours() {
    let (home, hermes) = stores::oldest();
    round_trip(&home, &hermes);
    home.ok(&["archive", "kept"]);
    home.preview(COMMIT).prints("Hermes's own list will not change");
}

#[test]
fn an_entry_that_an_old_sqlite_cut_at_its_nul_comes_back_cut() {
    let copied = "UPDATE messages_fts_trigram SET content = '';
        UPDATE messages_fts_trigram_content SET c0 = (SELECT content || '  ' FROM messages)";
    let external = "INSERT INTO messages_fts_trigram (messages_fts_trigram) VALUES ('delete-all');
        INSERT INTO messages_fts_trigram (rowid, content) VALUES (1, '')";
    for ((home, hermes), cut) in [(Home::with_hermes(), copied), (newer(3), external)] {
        hermes.session("a").user(STRUCTURED);
        hermes.sql(cut);
        let entry = || hermes.value::<Vec<u8>>("SELECT sz FROM messages_fts_trigram_docsize");
        let before = (hermes.dump(), entry());
        home.apply(&["delete", "a"]);
        hermes.check_indexes();
        home.undo();
        assert_eq!((hermes.dump(), entry()), before);
    }
}

#[test]
fn cells_that_triggers_fill_in_or_renumber_come_back_as_they_were() {
    let (home, hermes) = newer(3);
    add_large(&hermes);
    hermes.sql(
        "UPDATE messages SET message_uid = NULL, display_order = NULL WHERE id % 2;
        UPDATE messages SET display_identity = x'01', display_order = 1 WHERE id IN (1, 1400)",
    );
    let before = hermes.dump();
    home.ok(&["delete", "large"]);
    home.preview(COMMIT);
    home.die_at("half-moved", COMMIT);
    home.ok(&["log"]);
    hermes.assert_unchanged(&before);
    home.commit();
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn shared_prompts_stay_and_come_back_if_swept() {
    let (home, hermes) = newer(3);
    hermes.sql("INSERT INTO system_prompts VALUES ('p', 'Be brief'), ('t', '[\"terminal\"]')");
    hermes.session("a").user("x").set("system_prompt_hash", "p").set("tool_names", "t");
    hermes.session("b").user("y").set("system_prompt_hash", "p");
    let before = hermes.dump();
    home.apply(&["delete", "a"]);
    assert_eq!(hermes.dump()["system_prompts"], before["system_prompts"]);
    hermes.sql("DELETE FROM system_prompts WHERE hash = 't'");
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_pin_unhides_and_its_undo_hides_again() {
    let (home, hermes) = newer(3);
    hermes
        .session("a")
        .title("Auto")
        .set("title_source", "llm")
        .set("hidden", 1)
        .archived()
        .set("auto_archived", 1);
    let before = hermes.dump();
    home.ok(&["pin", "a"]);
    home.ok(&["unarchive", "a"]);
    home.apply(&["rename", "a", "Mine"]);
    let flags = "SELECT pinned || hidden || auto_archived || title_source FROM sessions";
    assert_eq!(hermes.value::<String>(flags), "100user");
    home.undo();
    hermes.assert_unchanged(&before);
}

const UNKNOWN: &str = "
    CREATE TABLE notes (id INTEGER PRIMARY KEY, about TEXT REFERENCES sessions ON DELETE CASCADE, text);
    CREATE TABLE replies (note REFERENCES notes ON DELETE CASCADE, text, PRIMARY KEY (note, text)) WITHOUT ROWID;
    CREATE TABLE ratings (message INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, stars);
    INSERT INTO notes VALUES (1, 'large', 'old note');
    INSERT INTO replies VALUES (1, 'old reply');
    INSERT INTO ratings VALUES (1, 5), (1400, 2);";

#[test]
fn rows_of_unknown_tables_go_and_come_back_even_if_their_number_is_taken() {
    let (home, hermes) = Home::with_hermes();
    add_large(&hermes);
    hermes.sql(UNKNOWN);
    let before = hermes.dump();
    home.apply(&["delete", "large"]);
    assert_eq!(hermes.dump()["replies"], NONE);
    home.undo();
    hermes.assert_unchanged(&before);
    home.apply(&["delete", "large"]);
    hermes.sql("INSERT INTO notes VALUES (1, 'twig', 'new note')");
    home.undo();
    let notes = "SELECT n.text || coalesce(', ' || r.text, '') FROM notes n LEFT JOIN replies r ON note = id ORDER BY id";
    assert_eq!(hermes.values::<String>(notes), ["new note", "old note, old reply"]);
}

#[test]
fn what_cannot_be_undone_is_blocked_and_can_be_archived() {
    let cases = [
        (
            "CREATE TABLE x (s REFERENCES sessions ON DELETE SET NULL); INSERT INTO x VALUES ('a')",
            "table x",
        ),
        ("CREATE TABLE x (m REFERENCES messages); INSERT INTO x VALUES (1)", "table x"),
        (
            "CREATE TABLE x (s); CREATE TRIGGER t AFTER DELETE ON sessions BEGIN DELETE FROM x WHERE s = old.id; END",
            "trigger t",
        ),
        (
            "CREATE TRIGGER messages_fts_cjk_delete AFTER DELETE ON messages BEGIN SELECT 1; END",
            "CJK",
        ),
        ("ALTER TABLE messages ADD media_content DEFAULT 'sha'", "media"),
    ];
    for (sql, reason) in cases {
        let (home, hermes) = Home::with_hermes();
        hermes.session("a").user("hello");
        hermes.sql(sql);
        let before = hermes.dump();
        home.ok(&["delete", "a"]);
        home.try_commit().exits(1).prints(reason).prints("archive it instead");
        hermes.assert_unchanged(&before);
        home.apply(&["archive", "a"]);
        assert_eq!(hermes.value::<i64>("SELECT archived FROM sessions"), 1);
    }
}

#[test]
fn a_receipt_lists_only_what_follows_its_last_reset() {
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    hermes.session("one").user("before").ended("session_reset");
    hermes.session("two").parent("one").user("after").continuation("three").user("on");
    hermes.edit("two").continuation("stale").user("lost the race");
    hermes.sql(r#"INSERT INTO state_meta VALUES ('gateway.local_policy.v1:one', '{"lineage": ["one", "two", "three"]}'),
        ('gateway.local_policy.v1:broken', '{')"#);
    assert_eq!(home.list(""), ["three"]);
    assert_eq!(home.said("three"), ["after", "on"]);
    assert_eq!(home.list("is:hidden before"), ["one"]);
}

#[test]
fn after_a_migration_new_columns_default_and_lost_ones_block() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("x");
    hermes.session("b").user("y").set("git_branch", "main");
    home.apply(&["delete", "a", "b"]);
    hermes.sql(
        "ALTER TABLE sessions ADD later NOT NULL DEFAULT 7; ALTER TABLE sessions DROP git_branch",
    );
    home.preview(UNDO);
    home.run(UNDO).exits(1).prints("sessions.git_branch");
    assert_eq!(hermes.values::<String>("SELECT id || later FROM sessions"), ["a7"]);
    home.run(&["trash"]).prints("1 session");
}

#[test]
fn a_store_made_anew_takes_the_trash_back_under_new_numbers() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("small").chat(&["one", STRUCTURED]);
    add_large(&hermes);
    let said = [home.said("small"), home.said("large")];
    home.apply(&["delete", "small", "large"]);
    std::fs::remove_dir_all(&hermes.home).unwrap();
    let hermes = Hermes::create(&hermes.home);
    hermes.session("new").chat(&["a", "b", "c", "d", "e", "f"]);
    assert_eq!(home.list("is:any"), ["new"]);
    home.undo();
    assert_eq!([home.said("small"), home.said("large")], said);
    assert_eq!(home.said("new").len(), 6);
    hermes.check_indexes();
    home.try_undo(&["2"]).exits(0);
    assert_eq!(hermes.ids(), ["new"]);
}

#[test]
fn the_bundled_sqlite_is_free_of_the_wal_reset_bug() {
    assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
}
