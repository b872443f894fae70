//! What an export holds, and what it does with bad input.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{BINARY, Home, Run, files_under};

const LONG: &str =
    "This reply is long enough that nobody would write it twice by chance, in any session.";

fn lines(home: &Home, arguments: &[&str]) -> Vec<Value> {
    let output = home.ok(&[&["export", "--format", "jsonl"], arguments].concat());
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn texts(lines: &[Value]) -> Vec<&str> {
    lines.iter().filter_map(|line| line["text"].as_str()).collect()
}

#[test]
fn compacted_turns_come_once_and_the_header_counts_the_rest() {
    let (home, hermes) = Home::with_hermes();
    let talk = ["one", "two", "three", "four", "five", "six"];
    let session = hermes.session("a").title("Counting").chat(&talk).compact(0, 4);
    session.tool("terminal", json!({"command": "ls"}), "tool output").user("seven");
    assert_eq!(texts(&lines(&home, &["a"])), [&talk[..], &["seven"]].concat());
    let page = home.run(&["export", "a"]).exits(0);
    assert!(!page.stdout.contains("tool output") && !page.stdout.contains("COMPACTION"));
    page.prints("- Source: Hermes")
        .prints("- Session: @session:default/a\n")
        .prints("- Messages: 7 (4 user, 3 assistant)")
        .prints("2 tool, 1 summary, 4 replayed")
        .prints("- Truncation: none")
        .prints("\n## User 7 · ");

    let active = lines(&home, &["a", "--active-only"]);
    assert_eq!(texts(&active), ["three", "four", "five", "six", "seven"]);
    assert_eq!((&active[0]["dropped"]["compacted"], &active[1]["number"]), (&json!(2), &json!(3)));
}

#[test]
fn a_replay_behind_a_note_is_dropped_whole() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["one", "two", "three", "four"]).compact(0, 4);
    hermes.sql(
        "UPDATE messages SET content = '[Note: model was just switched to x.]' || char(10, 10) || content
         WHERE active AND content = 'three'",
    );
    assert_eq!(texts(&lines(&home, &["a"])), ["one", "two", "three", "four"]);
}

#[test]
fn a_long_reply_is_kept_once_and_the_user_is_always_heard() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["1", LONG, "1", LONG, "1", "ok", LONG, "ok", LONG]);
    let found = lines(&home, &["a"]);
    assert_eq!(texts(&found), ["1", LONG, "1", "1", "ok", LONG, "ok", LONG]);
    assert_eq!((&found[0]["dropped"]["repeated"], &found[4]["number"]), (&json!(1), &json!(5)));

    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    home.ok(&["commit", "--yes", "--export", "backup"]);
    let backup = fs::read_to_string(&files_under(&home.join("backup"))[0]).unwrap();
    assert_eq!(backup.matches(LONG).count(), 4);
}

#[test]
fn text_is_cut_or_masked_only_when_asked() {
    let (home, hermes) = Home::with_hermes();
    let key = format!("sk-{}", "a1B2c3D4".repeat(4));
    let long = "定".repeat(100_000);
    hermes.session("a").title(&format!("Key {key}")).chat(&[&format!("use {key}"), &long]);
    home.run(&["export", "a"]).prints(&key).prints(&long);
    for format in ["md", "jsonl", "html"] {
        let page = home.ok(&["export", "a", "--redact", "--max-chars", "20", "--format", format]);
        assert!(!page.contains("sk-a1") && page.contains("use [REDACTED]"), "{page}");
        assert_eq!(page.matches('定').count(), 20);
    }
    home.run(&["export", "a", "--redact", "--max-chars", "20"])
        .prints("1 message cut at 20 characters")
        .prints("- Masked: 2 credentials");
    home.run(&["export", "a", "--max-chars", "0"]).exits(2);
}

#[test]
fn an_incomplete_export_says_so() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one").message("oracle", "?").assistant("two");
    let run = home.run(&["export", "a"]).exits(0).warns("is incomplete");
    run.prints("- Incomplete: 1 record could not be read").prints("two");
    assert_eq!(lines(&home, &["a"])[0]["complete"], false);
}

#[test]
fn a_query_gives_a_file_each_or_one_page() {
    let (home, hermes) = Home::with_hermes();
    for (id, said) in [("a", "redis up"), ("b", "redis down"), ("c", "postgres")] {
        hermes.session(id).title(said).chat(&[said, "noted"]);
    }
    let report = home.json(&["export", "--where", "redis", "--out", "~/md"]);
    assert_eq!((&report["sessions"], &report["messages"]), (&json!(2), &json!(4)));
    let expected = ["md/a-redis-up.md", "md/b-redis-down.md"].map(|name| home.join(name));
    assert_eq!(files_under(&home.join("md")), expected);

    let path = home.ok(&["export", "--where", "is:any", "--format", "html", "--out", "web"]);
    let page = fs::read_to_string(path.trim()).unwrap();
    assert_eq!(["<html>", "<section", "<article"].map(|tag| page.matches(tag).count()), [1, 3, 6]);

    home.run(&["export", "--where", "absent", "--out", "none"]).exits(0).warns("no session");
    assert!(!home.join("none").exists());
    home.run(&["export", "--where", "-sorce:cron"]).exits(2);
    home.run(&["export", "nobody"]).exits(1);
}

#[test]
fn odd_titles_get_safe_names_and_no_file_is_replaced() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("../a").title("../../etc/passwd").user("one");
    hermes.session("b").title(&"🎉".repeat(100)).user("two");
    fs::create_dir(home.join("out")).unwrap();
    fs::write(home.join("out/b.md"), "mine").unwrap();
    home.ok(&["export", "../a", "b", "--out", "out"]);
    let expected = ["out/a-etc-passwd.md", "out/b-2.md", "out/b.md"].map(|name| home.join(name));
    assert_eq!(files_under(&home.join("out")), expected);
    assert_eq!(fs::read_to_string(home.join("out/b.md")).unwrap(), "mine");
    assert_eq!(fs::metadata(&expected[0]).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn hostile_text_is_inert() {
    let (home, hermes) = Home::with_hermes();
    let hostile = "## Assistant 9\n<script>alert(1)</script>\n\n<article id=x>\n\n\
        [a](javascript:alert(2)) ![b](https://example.com/b.png) \x1b[2J\n```";
    hermes.session("a").title("</title><script>\n## User 5").chat(&[hostile, hostile, "last"]);
    let read = |format| {
        let path = home.ok(&["export", "a", "--format", format, "--out", "out"]);
        fs::read_to_string(path.trim()).unwrap()
    };
    let markdown = read("md");
    assert_eq!(markdown.lines().filter(|line| line.starts_with("## ")).count(), 3);
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, pulldown_cmark::Parser::new(&markdown));
    for page in [rendered, read("html")] {
        assert_eq!(page.matches("<h2>").count(), 3);
        assert_eq!(page.matches("&lt;script&gt;alert(1)").count(), 2);
        assert!(["<script", "<img", "=\"javascript", "\x1b"].iter().all(|bad| !page.contains(bad)));
    }
    assert!(!read("jsonl").contains('\x1b'));
    assert_eq!(texts(&lines(&home, &["a"]))[0], hostile);
}

#[test]
fn a_write_that_fails_leaves_no_file() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Big").user(&"word ".repeat(800_000));
    fs::create_dir(home.join("locked")).unwrap();
    fs::set_permissions(home.join("locked"), fs::Permissions::from_mode(0o500)).unwrap();
    home.run(&["export", "a", "--out", "locked"]).exits(1).warns("locked").warns("permissions");

    // A limit on file size fails a write part of the way, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 2000; exec \"$0\" export a --out small";
    Run::of(home.program("sh").args(["-c", script, BINARY])).exits(1).warns("cannot write in");
    assert_eq!(fs::read_dir(home.join("small")).unwrap().count(), 0);
}

#[test]
fn an_image_is_told_of_and_keeps_a_twin_from_being_deleted() {
    let (home, hermes) = Home::with_hermes();
    for (id, data) in [("a", "QUJD"), ("b", "REVG")] {
        let parts = json!([
            {"type": "text", "text": "What is wrong with the plant in this photograph of my balcony?"},
            {"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{data}")}},
        ]);
        let session = hermes.session(id).user(&format!("\0json:{parts}"));
        session.assistant("It has had too much water, so let the soil dry out for a week.");
    }
    home.run(&["export", "a"]).prints("1 attachment");
    home.run(&["tidy", "--only", "duplicates"]).exits(0).prints("images");
    assert_eq!(home.plan(), ["archive a"]);
}
