//! Searching, and reading what was found.

use std::os::unix::fs::PermissionsExt;

use super::{NARROW, Scene, WIDE};

#[test]
fn the_users_markdown_is_shown_as_typed_on_request() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Signs").chat(&["Is **this** `kept`?", "It is **bold**."]);
    let mut driver = scene.open(NARROW);
    driver.press("v").shows("Is this kept?").shows("It is bold.");
    driver.press("m").shows("Is **this** `kept`?");
}

#[test]
fn the_reader_follows_the_session() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Long").user("The start").chat(&["More"; 30]);
    let mut driver = scene.open(NARROW);
    driver.press("v");
    scene.hermes.edit("a").user("First news");
    driver.look().shows("The start").press("shift-g").shows("First news");
    scene.hermes.edit("a").user("Second news");
    driver.look().shows("Second news");
}

#[test]
fn a_match_in_tool_traffic_is_shown() {
    let scene = Scene::empty();
    let call = serde_json::json!({ "command": "make flamingo" });
    let session = scene.hermes.session("a").title("Build").chat(&["More"; 40]);
    session.tool("terminal", call, "error E0499 in zebra.rs").chat(&["More"; 40]);
    let mut driver = scene.open(WIDE);
    driver.search("in:all zebra").shows("│ error E0499 in zebra.rs");
    driver.press("v").shows("▾ run  make flamingo");
    assert_eq!(driver.highlighted(), "zebra");
    driver.press("esc").search("flamingo").shows("│ $ make flamingo");
}

#[test]
fn a_branch_is_found_on_request_and_shown_by_its_key() {
    let scene = Scene::empty();
    let said = ["The start", "Go on", "Try a zebra", "It bolted", "Try a horse", "It stayed"];
    scene.hermes.session("a").title("Riding").chat(&said);
    scene
        .hermes
        .sql("UPDATE messages SET active = 0 WHERE content IN ('Try a zebra', 'It bolted')");
    let mut driver = scene.open(WIDE);
    driver.press("v").lacks("zebra").press("b").shows("you   in a branch").shows("It bolted");
    driver.press("b").lacks("zebra").press("esc");
    driver.search("in:all zebra").shows("you   in a branch");
    driver.press("v").shows("you   in a branch").lacks("It bolted");
}

#[test]
fn filters_and_their_values_are_completed() {
    let scene = Scene::usual();
    scene.hermes.session("spaced").title("Elsewhere").cwd("/srv/my app").user("Hi");
    let mut driver = scene.open(WIDE);
    driver.type_ahead("/ - s o tab tab").settle();
    assert_eq!(driver.app.list.text, "-source:cli");
    driver.press("ctrl-u d i r : m tab").shows("Elsewhere").shows("1 of");
    assert_eq!(driver.app.list.text, "dir:\"my app\"");
    driver.press("ctrl-u i s : p").shows("Finish the filter").press("tab tab");
    assert_eq!(driver.app.list.text, "is:parked");
}

#[test]
fn searches_are_remembered_in_a_private_file() {
    let scene = Scene::usual();
    scene.open(WIDE).search("redis").search("older:soon").search("pricing").search("retro");
    let mut driver = scene.open(WIDE);
    let mut after = |keys| driver.press(keys).app.list.text.clone();
    assert_eq!(after("/ ctrl-r ctrl-r ctrl-r ctrl-r"), "redis");
    assert_eq!(after("ctrl-s"), "pricing");
    assert_eq!(after("ctrl-u r e ctrl-r ctrl-r"), "redis");
    assert_eq!(after("ctrl-s ctrl-s"), "re");
    let file = scene.home().join("data/queries.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    std::fs::write(&file, "{\"version\": 2}").unwrap();
    scene.open(WIDE).search("trip");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "{\"version\": 2}");
}

#[test]
fn one_key_each_for_this_folder_archived_and_the_order() {
    let scene = Scene::usual();
    scene
        .hermes
        .session("here")
        .title("At home")
        .cwd(scene.home().to_str().unwrap())
        .user("Hi")
        .days_old(9);
    let mut driver = scene.open(WIDE);
    driver.press(".").shows("dir:.").lacks("Redis").shows("At home").press(".").shows("Redis");
    driver.search("pricing").press("shift-a").shows("Old pricing notes").lacks("retro");
    assert_eq!(driver.press("shift-a").app.list.text, "pricing");
    assert_eq!(driver.press("esc s s").shows("by title").current(), "here");
}

#[test]
fn the_palette_runs_an_action_on_the_rows_of_the_search() {
    let scene = Scene::usual();
    let mut driver = scene.open(NARROW);
    driver.type_ahead("/ r e t r o enter : a r c h enter").settle();
    assert_eq!(driver.plan(), ["archive retro"]);
    driver.press(": z z z enter").shows("No action matches").press("esc").shows("Sessions");
}

#[test]
fn a_question_finds_a_session_that_lacks_some_words() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Retries").chat(&["How often?", "Eight times."]);
    scene
        .open(NARROW)
        .search("what did we decide on retries")
        .shows("≈ Retries")
        .shows("≈ partial");
}

#[test]
fn the_preview_opens_at_the_best_passage_of_a_long_message() {
    let scene = Scene::empty();
    let gap = "Nothing of note.\n\n".repeat(80);
    let reply = format!("The boiler.\n\n{gap}Boiler pressure drops at the valve.\n\n{gap}");
    scene.hermes.session("a").title("House").chat(&["hello", &reply]);
    scene.open(WIDE).search("why does the boiler pressure drop").shows("at the valve");
}

#[test]
fn a_key_shows_the_sessions_about_the_same_thing() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Loaf").user("sourdough starter");
    scene.hermes.session("b").title("Rye").user("a sourdough starter from rye");
    scene.hermes.session("c").title("Tax").user("receipts");
    scene.open(WIDE).search("loaf").press("~").shows("≈ Rye").shows("≈ similar").lacks("Tax");
}
