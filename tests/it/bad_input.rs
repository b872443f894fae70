//! Stores that cannot be read, wrong usage, and the exit codes for each.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::{CACHE, Home, NONE, Run, files_under};

#[test]
fn a_missing_store_is_named_and_not_created() {
    let home = Home::new();
    home.run(&["list"]).warns(".hermes").warns("--demo");
    assert!(!home.join(".hermes").exists());
}

#[test]
fn a_damaged_store_is_named_with_the_cause_and_left_alone() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    let whole = fs::read(hermes.path()).unwrap();
    let prose = "These are not the pages of a database.\n".repeat(200);
    for (bytes, cause) in
        [(prose.as_bytes(), "not a SQLite"), (&whole[..whole.len() / 2], "truncated")]
    {
        fs::write(hermes.path(), bytes).unwrap();
        for command in [&["list"][..], &["show", "a"], &["delete", "a"]] {
            home.run(command).exits(3).warns("state.db").warns(cause);
        }
        assert!(fs::read(hermes.path()).unwrap() == bytes);
    }
}

#[test]
fn another_programs_database_is_not_an_empty_library() {
    let (home, hermes) = Home::with_hermes();
    fs::remove_file(hermes.path()).unwrap();
    hermes.sql("CREATE TABLE recipes (name)");
    let before = hermes.dump();
    home.run(&["list"]).exits(3).warns("state.db");
    hermes.assert_unchanged(&before);
}

#[test]
fn one_unreadable_profile_leaves_the_others_working() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    hermes.file("profiles/work/state.db", &"junk".repeat(500));
    let list = home.run(&["--json", "list", "profile:*"]).exits(3).json();
    assert_eq!(list["sessions"][0]["id"], "a");
    assert!(list["warnings"][0].as_str().unwrap().contains("work"), "{list}");
    assert_eq!(home.list(""), ["a"]);
}

#[test]
fn a_locked_store_is_named_and_read_once_it_is_free() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    let holder = hermes.connect();
    holder.execute_batch("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE").unwrap();
    home.run(&["list"]).exits(3).warns("state.db").warns("locked");
    drop(holder);
    assert_eq!(home.list("hello"), ["a"]);
}

#[test]
fn a_commit_that_meets_a_write_lock_keeps_its_plan() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    let before = hermes.dump();
    home.ok(&["delete", "a"]);
    let holder = hermes.connect();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    home.try_commit().exits(1).mentions("locked");
    drop(holder);
    hermes.assert_unchanged(&before);
    home.commit();
    assert_eq!(hermes.ids(), NONE);
}

#[test]
fn a_read_only_store_is_read_and_not_changed() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    // Permissions do not bind root, but SQLite writes to no file whose write version is above 2.
    let mut bytes = fs::read(hermes.path()).unwrap();
    bytes[18] = 3;
    fs::write(hermes.path(), &bytes).unwrap();
    fs::set_permissions(hermes.path(), fs::Permissions::from_mode(0o444)).unwrap();
    assert_eq!(home.list("hello"), ["a"]);
    home.run(&["archive", "a", "--now"]).exits(1).mentions("read-only");
    assert!(fs::read(hermes.path()).unwrap() == bytes);
}

#[test]
fn one_bad_row_costs_one_warning() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("good").user("hello");
    hermes.session("bad").user("hello").set("started_at", "yesterday");
    let list = home.json(&["list"]);
    assert!(home.list("hello").contains(&"good".into()));
    assert_eq!(list["warnings"].as_array().unwrap().len(), 1, "{list}");
    assert!(list["warnings"][0].as_str().unwrap().contains("bad"), "{list}");
}

#[test]
fn cells_of_the_wrong_type_lose_no_session() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello").with("timestamp", 1e300).set("model_config", "{not json");
    hermes.session("b").user("hello").set("title", vec![0xff_u8]).set("input_tokens", "lots");
    hermes.session("c").user("hello").set("estimated_cost_usd", f64::INFINITY).set("cwd", 7);
    hermes.session("d").user("hello").set("input_tokens", i64::MAX).set("output_tokens", i64::MAX);
    assert_eq!(home.find("hello"), ["a", "b", "c", "d"]);
    home.ok(&["list", "--sort", "cost"]);
}

#[test]
fn a_damaged_catalog_is_rebuilt_without_asking() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("walrus");
    home.list("walrus");
    let files = files_under(&home.join(CACHE));
    assert!(!files.is_empty());
    for file in files {
        fs::write(file, "junk".repeat(2000)).unwrap();
    }
    assert_eq!(home.list("walrus"), ["a"]);
}

#[test]
fn a_flipped_bit_in_the_catalog_changes_no_answer() {
    const PAGE: usize = 8192;
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Tusks").user("walrus").days_old(3);
    hermes.session("b").title("Beaks").user("pelican").days_old(4);
    hermes.session("c").days_old(5);
    let answers = || {
        ["-walrus", "pelican", ""].map(|query| home.json(&["list", "--", query])["sessions"].take())
    };
    answers();
    let catalog = home.join(CACHE).join("librarian/catalog.db");
    // Emptying the trash moves every page from the log to the file.
    home.apply(&["delete", "c"]);
    home.ok(&["trash", "empty", "--yes"]);
    let (right, sound) = (answers(), fs::read(&catalog).unwrap());
    assert!(sound.len() > 8 * PAGE, "a sound catalog was rebuilt");

    // Words that SQLite itself would never miss, and a used byte of each page.
    let words = ["walrus", "pelican", "Tusks"].map(|word| memchr::memmem::find_iter(&sound, word));
    let mut places: Vec<usize> = words.into_iter().flatten().collect();
    assert!(places.len() >= 3);
    let mut random = fastrand::Rng::with_seed(7);
    for page in (0..sound.len()).step_by(PAGE) {
        places.extend(
            random.choice(Vec::from_iter((page..page + PAGE).filter(|&at| sound[at] != 0))),
        );
    }
    for at in places {
        let mut damaged = sound.clone();
        damaged[at] ^= 1 << random.u8(..8);
        fs::write(&catalog, damaged).unwrap();
        fs::write(catalog.with_extension("db-wal"), "").unwrap();
        assert_eq!(answers(), right, "byte {at}");
    }
}

#[test]
fn wrong_usage_exits_with_two() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a");
    let wrong: [&[&str]; 8] = [
        &["frobnicate"],
        &["list", "--limit", "many"],
        &["list", "--sort", "colour"],
        &["list", "--older-than", "soon"],
        &["show"],
        &["rename", "a"],
        &["archive"],
        &["archive", "a", "--where", "hello"],
    ];
    for command in wrong {
        let run = home.run(command).exits(2);
        assert!(run.stdout.is_empty() && !run.stderr.is_empty(), "{run:#?}");
    }
}

#[test]
fn with_no_terminal_the_screen_points_to_list() {
    let (home, _) = Home::with_hermes();
    for command in [&[][..], &["browse", "pricing"]] {
        let run = home.run(command).warns("terminal").warns("list");
        assert!(run.code != Some(0) && run.stdout.is_empty(), "{run:#?}");
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    for command in [&["list"][..], &["show", "a"], &["--json", "show", "a"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(home.command(command).stdout(Stdio::from(writer))).exits(0);
        assert!(!run.stderr.to_lowercase().contains("pipe"), "{run:#?}");
    }
}
