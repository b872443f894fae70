use serde_json::json;

use super::{EMAIL, tidy};
use crate::support::{Hermes, Home, NONE, strings};

#[test]
fn only_what_is_really_empty_is_deleted() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("empty");
    hermes.session("undone").chat(&EMAIL).undo(2);
    hermes.session("tools").tool("terminal", json!({"command": "ls"}), "notes.txt");
    assert_eq!(tidy(&home, &[]), ["archive tools", "archive undone", "delete empty"]);
}

#[test]
fn small_talk_is_trivial_and_a_short_question_is_not() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("hi").chat(&["Hi there!", "Hello.", "thanks", "Any time."]);
    hermes.session("zh").chat(&["你好，在吗？", "在的。"]);
    hermes.session("asks").chat(&["hi", "Hello.", "2+2?", "4"]);
    hermes.session("runs").user("test").tool("terminal", json!({"command": "make test"}), "ok");
    assert_eq!(tidy(&home, &["--only", "trivial"]), ["archive hi", "archive zh"]);
}

#[test]
fn stale_follows_the_last_activity_and_the_flag() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("old").title("Old").chat(&["One thing", "Yes"]).days_old(61);
    hermes.session("recent").title("Recent").chat(&["Another", "No"]).days_old(59);
    assert_eq!(tidy(&home, &[]), ["archive old"]);
    assert_eq!(tidy(&home, &["--stale-days", "30"]), ["archive recent"]);
}

#[test]
fn pinned_live_parked_and_staged_sessions_are_spared_aloud() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("pinned").chat(&EMAIL).days_old(100);
    hermes.session("live").seconds_old(5);
    hermes.session("parked").title("Next quarter").days_old(100);
    hermes.session("mine").chat(&["Plan the trip", "Go by train"]).days_old(100);
    home.ok(&["pin", "pinned", "--now"]);
    home.ok(&["rename", "mine", "Trip"]);
    let document = home.json(&["tidy"]);
    let mut spared = strings(&document["spared"], "id");
    spared.sort();
    assert_eq!(spared, ["live", "mine", "parked", "pinned"]);
    assert_eq!(home.plan(), ["rename mine"]);
    home.run(&["tidy"]).warns("it is pinned").warns("it is parked").warns("may be live");
}

#[test]
fn a_query_narrows_it_and_a_bad_one_stages_nothing() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL).days_old(100);
    hermes.session("b").chat(&["Prices of trains", "High"]).days_old(100);
    home.run(&["tidy", "-sorce:cron"]).exits(2).warns("`sorce:` is not a filter");
    home.run(&["tidy", "older:soon"]).exits(2).warns("older:soon");
    home.run(&["tidy", "--only", "stale,dupes"]).exits(2).warns("dupes");
    assert_eq!(home.plan(), NONE);
    assert_eq!(tidy(&home, &["price"]), ["archive a"]);
}

fn runs(hermes: &Hermes, job: &str, count: u32) {
    for day in 1..=count {
        let run = hermes.session(&format!("cron_{job}_202601{day:02}_070000")).source("cron");
        let report = format!("The disk is {day}% full");
        run.title(&format!("{job} {day}")).chat(&["Check the disk", &report]).days_old(99 - day);
    }
}

#[test]
fn keep_last_leaves_the_newest_runs_of_each_job_however_old() {
    let (home, hermes) = Home::with_hermes();
    runs(&hermes, "disk", 6);
    runs(&hermes, "mail", 2);
    let run = home.run(&["tidy", "--keep-last", "2"]).exits(0).prints("4 runs like disk 4");
    assert!(!run.stdout.contains("cron_disk"));
    home.run(&["plan", "--all"]).prints("cron_disk_20260101_070000");
    assert_eq!(tidy(&home, &["--keep-last", "2"]), NONE);
    home.commit();
    assert_eq!(home.find("job:disk"), ["cron_disk_20260105_070000", "cron_disk_20260106_070000"]);
    assert_eq!(home.find("job:mail").len(), 2);
}

#[test]
fn the_list_gives_a_job_one_row_but_counts_every_run() {
    let (home, hermes) = Home::with_hermes();
    runs(&hermes, "disk", 5);
    hermes.session("mine").title("Mine").chat(&EMAIL).days_old(200);
    let run = home.run(&["list", "-n", "2"]).prints("and 4 more runs of job:disk");
    assert!(!run.prints("Mine").prints("6 sessions").stdout.contains("disk 4"));
    home.run(&["list", "job:disk"]).prints("disk 4");
    home.run(&["list", "--all"]).prints("disk 4");
    assert_eq!(strings(&home.json(&["list"])["sessions"], "id").len(), 6);
}

#[test]
fn a_stale_session_that_may_be_wanted_again_is_spared_unless_stale_is_named() {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("ALTER TABLE sessions ADD COLUMN title_source TEXT");
    let old = |id: &str, chat: [&str; 2]| hermes.session(id).chat(&chat).active_at(1_000_000_000.0);
    old("decided", ["Gas or wood for the kiln?", "Decision: gas."]);
    old("named", ["Price the mugs", "Twelve each."])
        .title("Mugs")
        .set("title_source", Some("user"));
    old("guessed", ["Clean the wheel", "Use a sponge."])
        .title("Wheel")
        .set("title_source", Some("llm"));
    old("untitled", ["Dry the greenware slowly", "Cover it."]);
    home.apply(&["tidy", "greenware", "--only", "titles"]);

    let tidied = home.json(&["tidy"]);
    assert_eq!(super::rows(&tidied), ["archive guessed", "archive untitled", "rename decided"]);
    let mut why = strings(&tidied["spared"], "detail");
    why.sort();
    assert_eq!(why, ["stale, but it reached a decision", "stale, but you named it"]);
    assert!(tidy(&home, &["--only", "stale"]).contains(&"archive named".into()));
}
