//! From a name to the agent's command.

use std::process::Stdio;

use super::{library, made};
use crate::support::Run;

#[test]
fn names_are_tried_from_the_most_exact() {
    let (home, hermes) = library();
    hermes.session("lower").title("q3 pricing").user("x");
    hermes.session("decoy").title("id-redis").user("x");
    hermes.session("root").title("Été").user("x").continuation("tip").title("Later").user("y");
    for (name, id) in [
        ("id-redis", "id-redis"),
        ("Q3 pricing", "id-q3"),
        ("q3 pricing", "lower"),
        ("REDIS DEBUG", "id-redis"),
        ("e\u{301}TÉ", "tip"),
        ("root", "tip"),
        ("id-ret", "id-retro"),
    ] {
        home.run(&["-c", name]).exits(0).prints(&format!("ran -p default chat --resume {id} in"));
    }
    home.run(&["resume", "Q3 PRICING"]).exits(1).warns("ambiguous").warns("id-q3").warns("lower");
}

#[test]
fn a_script_gets_no_fuzzy_match_unless_it_asks() {
    let (home, hermes) = library();
    let before = hermes.dump();
    let miss = home.run(&["resume", "redis"]).exits(1).warns("Redis debug");
    assert_eq!(miss.warns("librarian list").warns("--create-if-missing").stdout, "");
    let found = home.run(&["resume", "--fuzzy", "rdsdbg", "--", "-q", "a b"]).exits(0);
    found.warns("matched \"Redis debug\"").prints("--resume id-redis -q a b in");
    home.run(&["resume", "--fuzzy", "pricing"]).exits(1).warns("ambiguous");
    home.run(&["resume", ""]).exits(2);
    hermes.assert_unchanged(&before);
}

#[test]
fn a_name_that_is_out_of_reach_lands_nowhere_else() {
    let (home, hermes) = library();
    hermes.profile("work").session("far").title("Redis").user("x");
    home.run(&["resume", "--fuzzy", "Redis"]).exits(1).warns("@session:work/far");
    home.run(&["resume", "@session:work/far"]).exits(0).prints("-p work chat --resume far");
    home.apply(&["delete", "Q3 pricing"]);
    home.run(&["resume", "--fuzzy", "Q3 pricing"]).exits(1).warns("in the trash");
}

#[test]
fn the_agent_starts_in_the_folder_and_the_printed_command_does_the_same() {
    let (home, hermes) = library();
    let folder = home.join("it's $(here)");
    std::fs::create_dir(&folder).unwrap();
    hermes.edit("id-q3").cwd(&folder);
    let ran = home.run(&["resume", "id-q3"]).prints(&format!("in {}", folder.display())).stdout;
    let line = home.ok(&["resume", "id-q3", "--print"]);
    assert_eq!(Run::of(home.program("sh").args(["-c", &line])).stdout, ran);
    assert_eq!(home.json(&["resume", "id-q3", "--print"])["cwd"], folder.to_str().unwrap());

    std::fs::remove_dir(&folder).unwrap();
    home.run(&["resume", "id-q3"]).exits(0).warns("is gone");
    std::fs::remove_file(home.join("bin/hermes")).unwrap();
    home.run(&["resume", "id-q3"]).exits(1).warns("`hermes` is not on your PATH");
}

#[test]
fn a_live_session_gets_a_warning() {
    let (home, hermes) = library();
    let entry = format!(r#"[{{"session_id": "id-q3", "pid": {}}}]"#, std::process::id());
    hermes.file("runtime/active_sessions.json", &entry);
    home.run(&["resume", "id-q3"]).exits(0).warns("it is live");
}

#[test]
fn eight_at_once_create_one_session() {
    let (home, hermes) = library();
    hermes.sql("ALTER TABLE sessions ADD title_source TEXT");
    hermes.session("numbered").title("Nightly #2").user("x");
    let start = |_| {
        let mut command = home.command(&["-c", "Nightly", "--create-if-missing"]);
        command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let started: Vec<_> = (0..8).map(start).collect();
    let said: Vec<_> = started.into_iter().map(|run| run.wait_with_output().unwrap()).collect();
    let id: String =
        hermes.value("SELECT id FROM sessions WHERE title = 'Nightly' AND title_source = 'user'");
    assert!(regex::Regex::new(r"^\d{8}_\d{6}_[0-9a-f]{6}$").unwrap().is_match(&id), "{id}");
    assert!(said.iter().all(|run| String::from_utf8_lossy(&run.stdout).contains(&id)), "{said:?}");
    assert_eq!(hermes.ids().len(), 5);
    assert_eq!(made(&home, &["-c", " Nightly ", "--create-if-missing", "--print"]), id);
    assert_ne!(made(&home, &["-c", "nightly", "--create-if-missing", "--print"]), id);
    home.run(&["resume", "--create-if-missing"]).exits(2);
}

#[test]
fn nothing_is_created_while_the_store_cannot_be_read() {
    let (home, hermes) = library();
    std::fs::write(hermes.path(), "not a database, whatever it may once have been").unwrap();
    home.run(&["resume", "New", "--create-if-missing"]).exits(3);
    home.run(&["resume", "New"]).exits(3);
    home.run(&["park", "New"]).exits(3);
}

#[test]
fn an_id_that_is_out_of_reach_does_not_become_a_title() {
    let (home, hermes) = library();
    hermes.profile("work").session("far").user("x");
    hermes.edit("id-redis").delegate("child").user("x");
    home.apply(&["delete", "id-q3"]);
    let before = hermes.dump();
    for (name, why) in [
        ("far", "@session:work/far"),
        ("child", "@session:default/id-redis"),
        ("id-q3", "in the trash"),
        ("@session:default/none", "no session has the link"),
    ] {
        home.run(&["resume", name, "--create-if-missing"]).exits(1).warns(why);
    }
    hermes.assert_unchanged(&before);
    home.run(&["resume", "Q3 pricing", "--create-if-missing"])
        .exits(0)
        .warns("id-q3, is in the trash");
}

#[test]
fn a_new_title_that_takes_over_a_name_in_hermes_gets_a_warning() {
    let (home, _hermes) = library();
    home.run(&["park", "Q3 pricing #2"]).exits(0).warns("instead of id-q3");
    home.run(&["-c", "Redis debug #2", "--create-if-missing"])
        .exits(0)
        .warns("instead of id-redis");
}

#[test]
fn a_miss_offers_this_profile_first() {
    let (home, hermes) = library();
    hermes.profile("work").session("far").title("Redis debug").user("x").seconds_old(5);
    let said = home.run(&["resume", "redis"]).exits(1).warns("work/far").warns("id-redis").stderr;
    assert!(said.find("id-redis") < said.find("work/far"), "{said}");
}
