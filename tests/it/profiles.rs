//! Finding the home and the profile as Hermes does.

use crate::support::{Hermes, Home, NONE, strings};

/// The default profile holds `home`, and `work` holds `office`, under the same title.
fn two_profiles() -> (Home, Hermes, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("home").title("Notes").user("walrus");
    let work = hermes.profile("work");
    work.session("office").title("Notes").user("walrus");
    (home, hermes, work)
}

fn listed_with(home: &Home, profile: &str) -> Vec<String> {
    strings(&home.json(&["-p", profile, "list"])["sessions"], "id")
}

#[test]
fn the_flag_beats_the_active_profile() {
    let (home, hermes, _) = two_profiles();
    assert_eq!(home.list(""), ["home"]);
    assert_eq!(listed_with(&home, "work"), ["office"]);
    hermes.file("active_profile", " work\n");
    assert_eq!(home.list(""), ["office"]);
    assert_eq!(home.session("Notes")["profile"], "work");
    assert_eq!(listed_with(&home, "default"), ["home"]);
    hermes.file("active_profile", "\n");
    assert_eq!(home.list(""), ["home"]);
}

#[test]
fn hermes_home_names_a_root_or_a_profile() {
    let (mut home, hermes, work) = two_profiles();
    home.set("HERMES_HOME", &work.home);
    assert_eq!(home.list(""), ["office"]);
    assert_eq!(listed_with(&home, "default"), ["home"]);

    let elsewhere = Hermes::create(&home.join("elsewhere"));
    elsewhere.session("other");
    home.set("HERMES_HOME", &elsewhere.home);
    assert_eq!(home.list("profile:*"), ["other"]);

    home.set("HERMES_HOME", " ");
    assert_eq!(home.list(""), ["home"]);

    hermes.file("active_profile", "work");
    home.set("HERMES_HOME", &hermes.home);
    assert_eq!(home.list(""), ["office"]);
}

#[test]
fn other_profiles_can_be_searched_and_read() {
    let (home, ..) = two_profiles();
    assert_eq!(home.find("walrus profile:work"), ["office"]);
    assert_eq!(home.find("walrus profile:*"), ["home", "office"]);
    assert_eq!(home.said("@session:work/office"), ["walrus"]);
    assert_eq!(home.session("Notes")["id"], "home");
}

#[test]
fn other_profiles_cannot_be_changed() {
    let (home, _, work) = two_profiles();
    let before = work.dump();
    home.run(&["archive", "@session:work/office", "--now"]).exits(1).mentions("work");
    home.run(&["delete", "@session:work/office"]);
    home.run(&["delete", "--where", "profile:work"]);
    home.try_commit();
    work.assert_unchanged(&before);
}

#[test]
fn the_same_id_in_two_profiles_is_two_sessions() {
    let (home, hermes, work) = two_profiles();
    work.session("home").user("narwhal");
    let before = hermes.dump();
    home.ok(&["-p", "work", "archive", "home", "--now"]);
    assert_eq!(work.values::<String>("SELECT id FROM sessions WHERE archived"), ["home"]);
    assert_eq!(home.list("narwhal is:any"), NONE);
    hermes.assert_unchanged(&before);
}

#[test]
fn an_unknown_profile_is_an_error_and_is_not_created() {
    let (home, hermes, _) = two_profiles();
    for name in ["wrok", "../.."] {
        let run = home.run(&["-p", name, "list"]).warns(name);
        assert!(matches!(run.code, Some(1 | 2)), "{run:#?}");
    }
    assert!(!hermes.home.join("profiles/wrok").exists());
    home.run(&["list", "profile:wrok"]).exits(2).warns("wrok");
}

#[test]
fn a_missing_store_is_named_although_another_profile_has_one() {
    let (home, hermes) = Home::with_hermes();
    hermes.profile("work").session("a").title("Notes");
    std::fs::remove_file(hermes.path()).unwrap();
    home.run(&["list"]).exits(3).warns("state.db");
}
