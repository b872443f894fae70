//! Changes reach the second copy of the text in Copilot CLI's database, and respect its locks.

use std::fs::{self, File};
use std::io::Read;
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::json;

use super::fixture::{self, Chat, DATABASE, column, database, indexed};
use crate::claude::common::{ago, id, obstacle, write};
use crate::secrets::key;
use crate::support::{Home, NONE, Run, files_under};

const KILN: [&str; 4] = ["How hot is the kiln?", "1220 C.", "How long?", "Nine hours."];

fn turn(number: u32, turn: u32) -> String {
    format!("{}:turn:{turn}", id(number))
}

fn prompts(home: &Home) -> Vec<String> {
    column(home, "SELECT user_message FROM turns ORDER BY session_id, turn_index")
}

#[test]
fn a_delete_takes_the_rows_and_an_undo_puts_them_among_newer_ones() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    home.ok(&["delete", &chat.id]);
    home.run(&["commit", "--dry-run"]).prints("5 rows of session-store.db");
    home.commit();
    assert!(!chat.folder.exists());
    assert_eq!(indexed(&home, "kiln"), NONE);
    assert_eq!(column(&home, "SELECT id FROM sessions"), NONE);

    // The numbers of its rows are given out again, and a table gains a column.
    database(&home).execute_batch("DELETE FROM sqlite_sequence").unwrap();
    Chat::new(&home, 2, "", &["Another kiln", "Yes."]);
    database(&home).execute_batch("ALTER TABLE turns ADD mood TEXT").unwrap();
    home.undo();
    assert_eq!(indexed(&home, "kiln"), [turn(1, 0), turn(2, 0)]);
    assert_eq!(prompts(&home), [KILN[0], KILN[2], "Another kiln"]);
}

#[test]
fn rows_that_its_own_delete_left_are_not_doubled_by_a_restore() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    home.ok(&["vault", "on"]);
    fs::remove_dir_all(&chat.folder).unwrap();
    home.apply(&["restore", &chat.id]);
    assert_eq!(home.list("-is:vaulted"), [id(1)]);
    assert_eq!((indexed(&home, "kiln"), prompts(&home).len()), (vec![turn(1, 0)], 2));
}

#[test]
fn a_copy_that_comes_back_beside_its_namesake_has_the_new_id_everywhere() {
    let (home, other) = (fixture::home(), fixture::home());
    let (chat, vault) = (Chat::new(&home, 1, "", &KILN), home.join("shared"));
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
    other.apply(&["restore", &chat.id]);
    for (home, text) in [(&home, "At the desk"), (&other, "On the laptop")] {
        Chat::at(home, 1).add("user.message", json!({"content": text}));
        Chat::at(home, 1).index(text, "").unwrap();
        home.ok(&["vault", "sync"]);
    }
    home.apply(&["restore", &home.list("is:vaulted").concat()]);
    let new = home.list("laptop -is:vaulted").concat();
    assert_ne!(new, chat.id);
    assert_eq!(indexed(&home, "laptop"), [format!("{new}:turn:2")]);
    let workspace = chat.folder.with_file_name(&new).join("workspace.yaml");
    assert!(fs::read_to_string(workspace).unwrap().starts_with(&format!("id: {new}\n")));
}

#[test]
fn a_database_that_cannot_be_changed_blocks_a_delete_and_a_missing_one_does_not() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    home.ok(&["delete", &chat.id]);
    let agent = database(&home);
    agent.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(obstacle(&home).contains("session-store.db: it is locked"));
    agent
        .execute_batch("CREATE TRIGGER t AFTER DELETE ON turns BEGIN SELECT 1; END; COMMIT")
        .unwrap();
    drop(agent);
    assert!(obstacle(&home).contains("new to us"));
    write(&home.join(DATABASE), "no database, though long enough to be looked at as one");
    ["-wal", "-shm"]
        .iter()
        .for_each(|it| _ = fs::remove_file(home.join(&format!("{DATABASE}{it}"))));
    assert!(obstacle(&home).contains("is not a SQLite database"));
    assert_eq!(home.said(&chat.id), KILN);

    fs::remove_file(home.join(DATABASE)).unwrap();
    home.commit();
    home.undo();
    assert_eq!(home.said(&chat.id), KILN);
}

#[test]
fn a_session_is_live_while_its_lock_is_held_and_not_after_a_kill() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    home.ok(&["delete", "--force", &chat.id]);
    let open = chat.open();
    assert_eq!(home.list("is:live"), [id(1)]);
    assert!(obstacle(&home).contains("open in Copilot CLI"));
    open.unlock().unwrap();
    assert_eq!(home.list("is:live"), NONE);

    // It holds this one while it opens the session.
    let lock = chat.folder.with_file_name(format!(".session-operation-locks/{}.lock", chat.id));
    write(&lock, "");
    let opening = File::open(lock).unwrap();
    opening.lock().unwrap();
    assert!(obstacle(&home).contains("open in Copilot CLI"));
    opening.unlock().unwrap();
    home.commit();
    assert!(!chat.folder.exists());
}

#[test]
fn a_session_that_a_window_shows_and_has_not_yet_locked_is_held_back() {
    let home = fixture::home();
    let [shown, stale] = [1, 2].map(|number| Chat::new(&home, number, "", &KILN).id);
    home.ok(&["delete", &shown, &stale]);
    write(&home.join("copilot"), "echo ready; read line");
    let mut command = home.program("sh");
    let mut window =
        command.arg("copilot").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    window.stdout.take().unwrap().read_exact(&mut [0; 6]).unwrap();
    let open = json!({&shown: {"refreshedAt": ago(0)}, &stale: {"refreshedAt": ago(1)}});
    write(&home.join(".copilot/open-sessions-state.json"), open.to_string());
    home.try_commit().exits(1).mentions(&format!("process {}", window.id()));
    assert_eq!(home.find(""), [shown]);
    window.wait().unwrap();
}

#[test]
fn an_undone_rename_gives_back_the_name_that_copilot_made_and_keeps_its_later_changes() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "name: |-\n  How hot\n  is it?\n", &KILN);
    let (read, before) = (|| fs::read_to_string(chat.workspace()).unwrap(), chat.log.modified());
    let original = read();
    home.apply(&["rename", &chat.id, "Kiln"]);
    assert!(read().contains("name: \"Kiln\"\nuser_named: true\n"), "{}", read());
    write(&chat.workspace(), read().replace("\"Kiln\"", "Kiln") + "branch: glaze\n");
    home.undo();
    assert_eq!((read(), chat.log.modified()), (original + "branch: glaze\n", before));
}

#[test]
fn a_session_whose_folder_is_a_link_comes_back_through_it() {
    let home = fixture::home();
    let (chat, elsewhere) = (Chat::new(&home, 1, "name: Kiln\n", &KILN), home.join("elsewhere"));
    fs::rename(&chat.folder, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &chat.folder).unwrap();
    home.apply(&["delete", &chat.id]);
    assert_eq!(elsewhere.read_dir().unwrap().count(), 0);
    home.undo();
    assert_eq!((elsewhere.read_dir().unwrap().count(), home.said("Kiln").len()), (2, 4));
}

#[test]
fn a_redaction_leaves_its_yaml_and_its_own_database_sound() {
    let (home, key) = (fixture::home(), key(1));
    let chat = Chat::new(&home, 1, &format!("name: {key} is it\n"), &[&format!("{key} is it")]);
    let todos = || Connection::open(chat.folder.join("session.db")).unwrap();
    let sql =
        format!("CREATE TABLE todos (title); INSERT INTO todos VALUES ('Use {key}'), ('Fire')");
    todos().execute_batch(&sql).unwrap();
    let titles = || -> String {
        todos().query_row("SELECT group_concat(title) FROM todos", [], |row| row.get(0)).unwrap()
    };
    let history = home.join(".copilot/command-history-state.json");
    write(&history, format!(r#"{{"commandHistory": ["{key} is it"]}}"#));

    home.apply(&["redact", &chat.id]);
    assert_eq!(home.session(&chat.id)["title"], "(REDACTED) is it");
    assert_eq!(titles(), format!("Use [REDACTED]{},Fire", "*".repeat(30)));
    assert_eq!(
        (prompts(&home), indexed(&home, "redacted")),
        (vec!["[REDACTED] is it".into()], vec![turn(1, 0)])
    );
    assert!(!fs::read_to_string(history).unwrap().contains(&key));
    home.undo();
    assert_eq!(titles(), format!("Use {key},Fire"));
}

#[test]
fn an_earlier_plan_comes_back_beside_the_one_that_took_its_place() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    write(&chat.folder.join("plan.md"), "first");
    home.apply(&["delete", &chat.id]);
    Chat::new(&home, 1, "", &["Begun anew", "Yes."]);
    write(&chat.folder.join("plan.md"), "second");
    home.apply(&["trash", "restore", &chat.id]);
    let plans =
        files_under(&chat.folder).into_iter().filter(|it| it.to_string_lossy().contains("plan.md"));
    let mut plans = Vec::from_iter(plans.map(|file| fs::read_to_string(file).unwrap()));
    plans.sort();
    assert_eq!(plans, ["first", "second"]);
}

#[test]
fn a_backup_of_its_folder_is_a_copy_and_no_other_session() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    Run::of(home.program("cp").arg("-a").arg(&chat.folder).arg(chat.folder.with_extension("bak")))
        .exits(0);
    assert_eq!(home.list("is:any"), [chat.id.as_str()]);
    home.apply(&["rename", &chat.id, "Firing"]);
    assert!(fs::read_to_string(chat.workspace()).unwrap().contains("Firing"));
}

#[test]
fn what_a_rewind_cut_comes_back_as_a_session_of_its_own() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    let log = chat.folder.join("events.jsonl");
    let whole = fs::read_to_string(&log).unwrap();
    home.apply(&["delete", &chat.id]);
    Chat::new(&home, 1, "", &[]);
    let kept = whole.split_inclusive('\n').take_while(|line| !line.contains(KILN[2]));
    write(&log, String::from_iter(kept));
    chat.add("user.message", json!({"content": "Another way"}));
    home.apply(&["trash", "restore", &chat.id]);
    assert_eq!(home.said(&chat.id), [KILN[0], KILN[1], "Another way"]);
    assert_eq!(home.said(&home.list("hours")[0]), KILN);
}

#[test]
fn a_title_is_refused_where_it_could_not_be_set_or_would_break_the_file() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &KILN);
    for text in [r#"{"cwd": "/a", "name": "x"}"#, "  cwd: /a\n", "cwd: /a\n...\n", "\"name\": x\n"]
    {
        write(&chat.workspace(), text);
        home.run(&["rename", &chat.id, "Firing", "--now"]).exits(1).mentions("cannot edit");
    }
    fs::remove_file(chat.workspace()).unwrap();
    home.apply(&["delete", &chat.id]);
    home.ok(&["trash", "restore", &chat.id, "--title", "Firing"]);
    assert!(obstacle(&home).contains("without a new title"));
}

#[test]
fn a_move_that_would_miss_a_folder_or_break_the_yaml_is_blocked() {
    for text in [
        "cwd: &app /work/app\ngit_root: *app\n",
        "{cwd: /work/app, git_root: /work/app}\n",
        "id: a\rcwd: /work/app\r",
    ] {
        let home = fixture::home();
        let chat = Chat::new(&home, 1, "", &KILN);
        write(&chat.workspace(), text);
        home.run(&["move", "/work/app", "/usr", "--force"]);
        assert!(obstacle(&home).contains("cannot edit"), "{text}");
        home.run(&["commit", "--yes"]);
        assert_eq!(fs::read_to_string(chat.workspace()).unwrap(), text);
    }
}
