use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use proptest::prelude::*;
use rusqlite::Connection;

use super::rows::IfChanged;
use super::steps::{Run, Steps};
use super::{Rewrite, RowName, open};
use crate::session::Result;
use crate::store::Settled;
use crate::store::rows::Value;

fn run(steps: &Steps, if_changed: IfChanged) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let run = Run { steps, name: "test", folder: folder.path(), if_changed };
    let applied = run.apply();
    let expected = if applied.is_ok() { Settled::Applied } else { Settled::NotApplied };
    assert_eq!([run.settle(), run.settle()], [Ok(expected), Ok(expected)]);
    applied
}

fn apply(steps: &Steps) {
    run(steps, IfChanged::Refuse).unwrap();
}

fn undo(steps: &Steps) {
    run(&steps.clone().reversed(), IfChanged::Leave).unwrap();
}

fn text(path: &Path) -> String {
    let mut text = String::new();
    open(path).unwrap().read_to_string(&mut text).unwrap();
    text
}

fn add(path: &Path, text: &str) {
    File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

fn replacing(path: &Path, old: &str, new: &str) -> Rewrite {
    let mut rewrite = Rewrite::default();
    for (at, _) in text(path).match_indices(old) {
        rewrite.patch(path, at as u64, old.as_bytes(), new.as_bytes());
    }
    rewrite
}

fn names(folder: &Path) -> Vec<String> {
    let found = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    found.map(|it| it.unwrap().path().strip_prefix(folder).unwrap().display().to_string()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]
    #[test]
    fn any_patches_are_undone_exactly(
        before in "[ab\n]{0,30}", old in "[ab\n]{1,3}", new in "[X\n]{0,2}X",
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.txt");
        fs::write(&path, &before).unwrap();
        let steps = replacing(&path, &old, &new).into_steps().unwrap();
        apply(&steps);
        prop_assert_eq!(text(&path), before.replace(&old, &new));
        undo(&steps);
        prop_assert_eq!(text(&path), before);
    }
}

#[test]
fn a_file_keeps_its_mode_and_time_and_an_undo_keeps_later_lines() {
    let folder = tempfile::tempdir().unwrap();
    let (path, time) = (folder.path().join("log.jsonl"), UNIX_EPOCH + Duration::new(1000, 7));
    fs::write(&path, "pruned key\none key\ntwo\n").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    File::open(&path).unwrap().set_modified(time).unwrap();
    let steps = replacing(&path, "key", "[gone]").into_steps().unwrap();
    apply(&steps);
    let found = path.metadata().unwrap();
    assert_eq!((found.permissions().mode() & 0o777, found.modified().unwrap()), (0o640, time));

    // The agent drops a line, adds one, and compresses the file.
    let packed = folder.path().join("log.jsonl.zst");
    fs::write(&packed, zstd::encode_all(&b"one [gone]\ntwo\nthree [gone]\n"[..], 0).unwrap())
        .unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(steps.clone().reversed().count_changed(&mut Default::default()), Ok((2, 1)));
    undo(&steps);
    assert_eq!(text(&packed), "one key\ntwo\nthree [gone]\n");
    assert_eq!(names(folder.path()), ["log.jsonl.zst"]);
}

#[test]
fn two_records_patch_one_file_and_each_takes_back_its_own_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.jsonl");
    fs::write(&path, "a long key\nkey two\n").unwrap();
    let [first, second] =
        ["a long key", "key two"].map(|old| replacing(&path, old, "X").into_steps().unwrap());
    [&first, &second, &second].into_iter().for_each(apply);
    assert_eq!(text(&path), "X\nX\n");
    undo(&second);
    assert_eq!(text(&path), "X\nkey two\n");
}

#[test]
fn what_the_agent_writes_after_the_draft_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["history.jsonl", "logs.json"] {
        let path = folder.path().join(name);
        fs::write(&path, "key\n").unwrap();
        let steps = replacing(&path, "key", "X").into_steps().unwrap();
        let drafted = steps.edits[0].draft("test").unwrap();
        add(&path, "late\n");
        steps.edits[0].finish("test", drafted).unwrap();
        assert_eq!(text(&path), "X\nlate\n");
    }
    assert_eq!(names(folder.path()), ["history.jsonl", "logs.json"]);
}

#[test]
fn a_move_is_undone_with_the_folders_and_files_made_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    fs::create_dir(&old).unwrap();
    let moving = |name: &str| {
        let mut rewrite = Rewrite::default();
        fs::write(old.join(name), "torn").unwrap();
        rewrite.append(&old.join(name), "moved\n").unwrap();
        rewrite.rename(&old.join(name), &new.join("chats").join(name));
        rewrite.provide(&new, vec![(new.join("mark"), b"new".into())]);
        rewrite.into_steps().unwrap()
    };
    let (first, second) = (moving("a"), moving("b"));
    [&first, &second].into_iter().for_each(apply);
    assert_eq!(text(&new.join("chats/a")), "torn\nmoved\n");
    undo(&first);
    assert_eq!(names(&new), ["chats", "chats/b", "mark"]);
    undo(&second);
    assert_eq!(names(folder.path()), ["old", "old/a", "old/b"]);
    assert_eq!(text(&old.join("a")), "torn");
}

#[test]
fn a_cell_that_has_changed_rolls_everything_back() {
    let folder = tempfile::tempdir().unwrap();
    let [one, two, log] = ["one.db", "two.db", "log.jsonl"].map(|name| folder.path().join(name));
    let [first, second] = [&one, &two].map(|path| {
        let connection = Connection::open(path).unwrap();
        let sql = "CREATE TABLE t (id TEXT PRIMARY KEY, x); INSERT INTO t VALUES ('a', 'my key')";
        connection.execute_batch(sql).map(|()| connection).unwrap()
    });
    let cells = |connection: &Connection| -> String {
        connection.query_row("SELECT group_concat(x) FROM t", [], |row| row.get(0)).unwrap()
    };
    fs::write(&log, "key\n").unwrap();
    let mut rewrite = replacing(&log, "key", "X");
    let row = |path, id| RowName::new(path, "t", "id", id);
    rewrite.patch_cell(&row(&one, "a"), "x", b"my key", &[(3..6, b"X")]).unwrap();
    rewrite.insert_row(&row(&one, "b"), vec![("x".into(), Value::text("new"))]);
    rewrite.set_cell(&row(&two, "a"), "x", Value::text("my key"), Value::text("set"));
    let steps = rewrite.into_steps().unwrap();

    second.execute("UPDATE t SET x = 'theirs'", []).unwrap();
    assert!(run(&steps, IfChanged::Refuse).is_err());
    assert_eq!([cells(&first), cells(&second), text(&log)], ["my key", "theirs", "key\n"]);
    assert_eq!(names(folder.path()), ["log.jsonl", "one.db", "two.db"]);

    second.execute("UPDATE t SET x = 'my key'", []).unwrap();
    apply(&steps);
    assert_eq!([cells(&first), cells(&second), text(&log)], ["my X,new", "set", "X\n"]);
    undo(&steps);
    assert_eq!([cells(&first), cells(&second), text(&log)], ["my key", "my key", "key\n"]);
}
