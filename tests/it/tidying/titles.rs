use super::{EMAIL, tidy};
use crate::support::{Home, NONE, strings};

fn proposed(home: &Home) -> Vec<String> {
    let changes = &home.json(&["tidy", "--only", "titles"])["changes"];
    assert!(strings(changes, "status").iter().all(|status| status == "ready"), "{changes}");
    let mut titles = strings(changes, "new_title");
    titles.sort();
    titles
}

#[test]
fn a_title_is_replaced_only_if_it_is_generic_and_not_known_to_be_the_users() {
    let (home, hermes) = Home::with_hermes();
    hermes.sql("ALTER TABLE sessions ADD COLUMN title_source TEXT");
    for (id, title, source) in [
        ("chosen", "Untitled", Some("user")),
        ("placeholder", "New chat", None),
        ("unknown", "General inquiry", None),
        ("vague", "General question", Some("llm")),
        ("telling", "Price rise", Some("llm")),
    ] {
        hermes.session(id).title(title).set("title_source", source).chat(&EMAIL);
    }
    assert_eq!(tidy(&home, &["--only", "titles"]), ["rename placeholder", "rename vague"]);
    assert_eq!(tidy(&home, &["--only", "titles"]), NONE);
}

#[test]
fn sessions_from_one_template_start_with_what_differs() {
    let (home, hermes) = Home::with_hermes();
    let template = format!("Review the module for races. {}", "Be thorough. ".repeat(20));
    for module in ["scheduler", "mailer"] {
        hermes.session(module).chat(&[&format!("{template} The module is {module}."), "Fine."]);
    }
    let expected =
        ["Mailer: Review the module for races", "Scheduler: Review the module for races"];
    assert_eq!(proposed(&home), expected);
}

#[test]
fn a_title_that_is_taken_or_would_be_captured_gets_its_date() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("holder").title("redis eviction").chat(&EMAIL).archived();
    hermes.session("sequel").title("Kafka lag #2").chat(&EMAIL);
    hermes.session("a").chat(&["Redis eviction", "Use LRU"]).active_at(1_750_000_000.0);
    hermes.session("b").chat(&["kafka lag", "Add consumers"]).active_at(1_750_000_000.0);
    hermes.session("c").chat(&["redis eviction #3", "Use LFU"]);
    assert_eq!(
        proposed(&home),
        ["Kafka lag · Jun 15", "Redis eviction 3", "Redis eviction · Jun 15"]
    );
}

#[test]
fn a_vague_opening_gives_way_to_a_later_request() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&[
        "can you help me",
        "With what?",
        "my bike chain slips",
        "Tighten it",
    ]);
    hermes.session("b").chat(&["hi", "Hello! How can I be of use today?"]);
    assert_eq!(proposed(&home), ["Bike chain slips"]);
}
