//! Where a session came from.

use crate::claude::Chat;
use crate::opencode::fixture;
use crate::support::Home;

#[test]
fn our_fork_knows_its_parent_even_if_its_agent_has_no_place_for_one() {
    let (home, store) = fixture::home();
    store.session("ses_a", "Ferries", &["Count the stops", "Seven."]);
    let chat = Chat::begun(&home, 1);
    for original in ["opencode:ses_a".to_owned(), format!("claude:{}", chat.id)] {
        let fork = home.json(&["fork", &original])["session"].take();
        assert_eq!(fork["parent"], original);
        home.forget_catalog();
        assert_eq!(home.session(fork["ref"].as_str().unwrap())["parent"], original);
        assert!(home.session(&original)["parent"].is_null());
    }
    assert_eq!(home.find("is:fork").len(), 2);
}

#[test]
fn a_session_that_begins_with_a_handoffs_prompt_comes_from_that_session() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Tax (\"VAT\")").chat(&["Add the tax", "Added."]);
    let prompt = home.ok(&["handoff", "a", "--only", "prompt"]);
    let mut heir = Chat::new(&home, 1);
    heir.user(prompt.as_str()).assistant("Reading.");
    Chat::begun(&home, 2).user("And then?").user(prompt);
    assert_eq!(home.find("is:fork"), [heir.id.as_str()]);
    assert_eq!(home.json(&["list", "is:fork"])["sessions"][0]["parent"], "@session:default/a");
}
