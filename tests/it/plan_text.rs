//! `plan edit`, with scripts in place of an editor.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Hermes, Home, NONE, Run, files_under, strings};

fn three() -> (Home, Hermes) {
    let (mut home, hermes) = Home::with_hermes();
    for (id, title) in [("a", "Alpha"), ("b", "Beta"), ("c", "Gamma")] {
        hermes.session(id).title(title).chat(&[&format!("about {title}"), "noted"]);
    }
    fs::create_dir(home.join("my tmp")).unwrap();
    home.set("TMPDIR", home.join("my tmp"));
    home.set("EDITOR", "sh -e editor");
    home.set("LIBRARIAN", home.binary.clone());
    (home, hermes)
}

/// The script gets the file as `$1`.
fn edit(home: &Home, script: &str, arguments: &[&str]) -> Run {
    fs::write(home.join("editor"), script).unwrap();
    home.run(&[&["plan", "edit"], arguments].concat())
}

fn sed(script: &str) -> String {
    format!("sed '{script}' \"$1\" > edited; cat edited > \"$1\"\n")
}

fn rows(home: &Home) -> Value {
    serde_json::from_slice::<Value>(&fs::read(home.data("plan.json")).unwrap()).unwrap()["changes"]
        .take()
}

fn kept_file(home: &Home) -> Option<String> {
    files_under(&home.join("my tmp")).pop().map(|path| fs::read_to_string(path).unwrap())
}

#[test]
fn verbs_titles_and_deleted_lines_are_staged_and_nothing_is_committed() {
    let (home, hermes) = three();
    home.ok(&["delete", "a", "--reason", "done with"]);
    home.ok(&["pin", "b"]);
    let before = hermes.dump();
    let script = sed("s/^delete/archive/; /^pin/d; s/Gamma/\"C#\" # notes/")
        + "echo tag:work b >> \"$1\"; echo noise";
    let edited = edit(&home, &script, &["noted", "--json"]).exits(0).json();
    assert_eq!(home.plan(), ["rename c", "archive a", "tag b"]);
    assert_eq!(edited["changes"][0]["new_title"], "\"C#\" # notes");
    assert_eq!(edited["changes"][1]["reason"], "done with");
    assert_eq!((&edited["staged"], &edited["unstaged"]), (&3.into(), &1.into()));
    hermes.assert_unchanged(&before);
    assert_eq!(kept_file(&home), None);
}

#[test]
fn saving_in_another_form_leaves_the_plan_and_its_dry_run_as_they_were() {
    let (home, hermes) = three();
    hermes.session("d").title(" Two\ndelete b Beta\r\x1b[2J # ").chat(&["one", "noted"]);
    hermes.session("e").chat(&["no title\nat all", "noted"]);
    hermes.session("f").chat(&["no title\nat all", "noted"]);
    home.apply(&["delete", "c"]);
    home.ok(&["tidy"]);
    home.ok(&["trash", "restore", "c", "--title", "Back"]);
    home.ok(&["split", "a", "first", "second"]);
    home.ok(&["delete", "b", "--force"]);
    home.ok(&["commit", "--dry-run"]);
    let before = fs::read(home.data("plan.json")).unwrap();
    let script = r#"{ printf '\357\273\277'; awk '{ printf "%s  \r\n", $0 }' "$1"; } > edited; mv edited "$1""#;
    edit(&home, script, &["noted"]).exits(0).warns("Nothing was staged or unstaged");
    assert_eq!(fs::read(home.data("plan.json")).unwrap(), before);
}

#[test]
fn a_restore_and_a_fork_can_be_retitled() {
    let (home, _hermes) = three();
    home.apply(&["delete", "c"]);
    home.ok(&["trash", "restore", "c"]);
    home.ok(&["split", "a", "first"]);
    edit(&home, &sed("/^restore/s/Gamma/Back/; /^fork/s/  [^ ]*$/  Aside/"), &[]).exits(0);
    home.commit();
    assert_eq!(home.session("Back")["id"], "c");
    assert_eq!(home.said("Aside")[0], "about Alpha");
}

#[test]
fn a_bad_line_comes_back_with_its_error_and_the_other_edits() {
    let (home, _hermes) = three();
    let long = "x".repeat(101);
    let script = format!(
        "if [ -e once ]; then cp \"$1\" seen; \"$LIBRARIAN\" plan > meanwhile; {} else touch once; {} fi",
        sed("s/^arhcive/archive/; s/xxx*/Short/"),
        sed(&format!("/Alpha/s/keep/arhcive/; s/Beta/{long}/; /Gamma/s/keep/pin/")),
    );
    edit(&home, &script, &["noted"]).exits(0);
    let seen = fs::read_to_string(home.join("seen")).unwrap();
    assert!(seen.contains("Alpha\n# error: ^ \"arhcive\" is not a verb"), "{seen}");
    assert!(seen.contains("xx\n# error: ^ cannot rename"), "{seen}");
    let first = seen.lines().position(|line| line.contains("error: ^")).unwrap();
    assert!(seen.contains(&format!("Mend line {first} and 1 more")), "{seen}");
    assert_eq!(fs::read_to_string(home.join("meanwhile")).unwrap(), "The plan is empty.\n");
    let mut plan = home.plan();
    plan.sort();
    assert_eq!(plan, ["archive a", "pin c", "rename b"]);
}

#[test]
fn giving_up_stages_nothing_and_keeps_the_edits_in_private() {
    for (ending, why) in [
        ("exit 3", "ended with"),
        ("grep -q bogus \"$1\" || echo bogus a >> \"$1\"", "not a verb"),
        ("echo bogus a >> \"$1\"", "not a verb"),
    ] {
        let (home, _hermes) = three();
        home.ok(&["pin", "a"]);
        let run = edit(&home, &(sed("s/Alpha/Much work/") + ending), &[]).exits(1).warns(why);
        let file = files_under(&home.join("my tmp")).pop().unwrap();
        run.warns(&format!("your edits are kept in {}", file.display()));
        assert!(kept_file(&home).unwrap().contains("Much work"));
        for path in [&*file, file.parent().unwrap()] {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        }
        assert_eq!(home.plan(), ["pin a"]);
    }
}

#[test]
fn an_empty_file_gives_up_but_one_with_only_comments_unstages() {
    let (home, _hermes) = three();
    home.ok(&["pin", "a"]);
    edit(&home, "echo > \"$1\"", &[]).exits(1).warns("emptied");
    assert_eq!((home.plan(), kept_file(&home)), (vec!["pin a".into()], None));
    edit(&home, &sed("/^pin/d"), &[]).exits(0).warns("Unstaged 1 change");
    assert_eq!(home.plan(), NONE);
}

#[test]
fn what_others_did_meanwhile_stands() {
    let (home, _hermes) = three();
    home.ok(&["pin", "a"]);
    home.ok(&["rename", "b", "Old idea"]);
    home.ok(&["split", "a", "first"]);
    let others =
        "\"$LIBRARIAN\" plan clear; \"$LIBRARIAN\" rename b New idea; \"$LIBRARIAN\" pin c\n";
    let script = others.to_owned() + &sed("/^rename/d; /^fork/s/$/ again/");
    edit(&home, &script, &[])
        .exits(0)
        .warns("its row has left the plan")
        .warns("too late to unstage");
    assert_eq!(home.plan(), ["rename b", "pin c"]);

    let script = "\"$LIBRARIAN\" pin a\n".to_owned() + &sed("/Alpha/s/keep/delete/");
    edit(&home, &script, &["Alpha"]).exits(1).warns("the pin that you staged meanwhile");
    assert_eq!(home.plan(), ["rename b", "pin c", "pin a"]);
}

#[test]
fn a_word_of_a_title_is_never_taken_for_an_id() {
    let (home, hermes) = three();
    hermes.session("deadbeef01").title("Refactoring").chat(&["one", "two"]);
    for line in ["delete Refactoring", "delete dead code"] {
        edit(&home, &format!("echo {line} > \"$1\""), &["Alpha"]).exits(1).warns("no session has");
    }
    edit(&home, "echo delete deadbeef > \"$1\"", &["Alpha"]).exits(0);
    assert_eq!(home.plan(), ["delete deadbeef01"]);
}

#[test]
fn visual_comes_first_and_a_private_plan_stays_apart() {
    let (mut home, _hermes) = three();
    home.ok(&["pin", "a"]);
    let shared = rows(&home);
    edit(&home, &sed("s/^keep/archive/"), &["Beta", "--plan", "own.json"]).exits(0);
    assert_eq!(strings(&home.json(&["--plan", "own.json", "plan"])["changes"], "id"), ["b"]);
    assert_eq!(rows(&home), shared);
    home.set("VISUAL", "no-such-editor --wait");
    edit(&home, "", &[]).exits(1).warns("cannot run the editor \"no-such-editor --wait\"");
    home.set("VISUAL", "");
    home.set("EDITOR", "");
    edit(&home, "", &[]).exits(1).warns("no terminal");
}
