//! Sentences and questions, which are ranked by relevance, and the partial matches of keywords.

use serde_json::Value;

use crate::support::{Home, NONE, strings};

fn hits(home: &Home, query: &str) -> Value {
    home.json(&["list", "--", query])["sessions"].take()
}

fn ids(home: &Home, query: &str) -> Vec<String> {
    strings(&hits(home, query), "id")
}

fn filler(words: usize) -> String {
    (0..words).map(|at| format!("w{at} ")).collect()
}

#[test]
fn a_question_needs_no_word_and_what_lacks_one_is_marked() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("forms").user("The webhook stopped retrying after an hour.");
    hermes.session("all").user("Why do the webhook retries stop?");
    hermes.session("stop-words").user("Why do the tomatoes split?");
    let question = "why do the webhook retries stop";
    let found = hits(&home, question);
    assert_eq!(home.json(&["list", question])["total"], 2);
    for hit in found.as_array().unwrap() {
        let expected =
            if hit["id"] == "all" { ("content", None) } else { ("fuzzy", Some("partial")) };
        assert_eq!((hit["match"].as_str().unwrap(), hit["how"].as_str()), expected);
    }
    home.run(&["list", question]).exits(0).prints("partial");
    assert_eq!(strings(&home.json(&["list", "--strict", question])["sessions"], "id"), ["all"]);
    home.ok(&["archive", "--where", question]);
    assert_eq!(home.plan(), ["archive all"]);
    home.run(&["list", "--strict", "sorce:cron"]).exits(2);
}

#[test]
fn the_best_passage_ranks_a_session_and_is_its_snippet() {
    let (home, hermes) = Home::with_hermes();
    let gap = filler(200);
    let apart = format!("The boiler. {gap} Its pressure. {gap} A drop. {gap}");
    let together =
        format!("The boiler. {gap} {gap} Boiler pressure drops when the valve leaks. {gap}");
    hermes.session("together").chat(&["hello", &together]).days_old(300);
    hermes.session("apart").chat(&["hello", &apart]).days_old(1);
    let found = hits(&home, "what makes the pressure in a boiler drop");
    assert_eq!(strings(&found, "id"), ["together", "apart"]);
    assert!(found[0]["snippet"].as_str().unwrap().contains("when the valve leaks"), "{found}");
}

#[test]
fn titles_and_recency_count() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("old").user("pruning apple trees").days_old(300);
    hermes.session("new").user("pruning apple trees").days_old(2);
    hermes.session("titled").title("Apple pruning").user("pruning apple trees").days_old(600);
    hermes
        .session("wordy")
        .title("Apple pruning and other winter jobs")
        .user("pruning apple trees");
    assert_eq!(
        ids(&home, "when should an apple tree be pruned"),
        ["titled", "wordy", "new", "old"]
    );
}

#[test]
fn identifiers_are_split_for_a_question_only() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("code").user("call refreshAccessToken here");
    hermes.session("prose").user("we parse the invoice total");
    assert_eq!(ids(&home, "where do we refresh tokens"), ["code"]);
    assert_eq!(ids(&home, "where is parseInvoiceTotal defined"), ["prose"]);
    assert_eq!(home.list("token"), NONE);
    assert_eq!(home.list("\"refreshAccessToken here\""), ["code"]);
    home.ok(&["delete", "--where", "access OR token"]);
    assert_eq!(home.plan(), NONE);
}

#[test]
fn filters_exclusions_and_quotes_hold_in_a_question() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("the grace period for invoices");
    hermes.session("b").source("telegram").user("a period of grace for late invoices");
    hermes.session("gone").user("the grace period for invoices").archived();
    let asking = |more: &str| ids(&home, &format!("how long do invoices get {more}"));
    assert_eq!(asking("source:telegram"), ["b"]);
    assert_eq!(asking("-late"), ["a"]);
    assert_eq!(asking("\"grace period\""), ["a"]);
    assert_eq!(asking("\"grace window\"").len(), 2, "no session has that phrase");
    home.run(&["list", "how long do invoices get"]).prints("1 more archived");
}

#[test]
fn keywords_that_find_nothing_are_followed_by_partial_matches() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("both").user("redis timeout");
    hermes.session("one").user("only redis");
    hermes.session("zh").user("我们下个月去桂林旅行吧");
    assert_eq!(ids(&home, "redis timeout"), ["both"]);
    let found = hits(&home, "redis timeout walrus");
    assert_eq!((&found[0]["id"], &found[0]["how"]), (&"both".into(), &"partial".into()));
    home.run(&["list", "redis", "walrus"]).exits(0).warns("partial matches");
    assert_eq!(hits(&home, "only redis timeouts")[0]["how"], "partial");
    assert_eq!(ids(&home, "桂林的旅行计划是什么"), ["zh"]);
}

#[test]
fn stop_words_alone_are_searched_as_typed() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("all").user("to be or not to be");
    hermes.session("some").user("not to do");
    assert_eq!(ids(&home, "to be or not to be"), ["all"]);
    assert_eq!(ids(&home, "to be or not to have"), NONE);
}

#[test]
fn a_question_about_a_decision_is_summarised_by_that_decision() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&[
        "We must decide on the hosting.",
        "Two machines would do.\n\n**Decision:** hosting moves to Hetzner.",
        "And the logo?",
        "Green or blue.",
        "Green.",
        "Decision: the logo is green.",
    ]);
    let summary = |query| home.ok(&["list", "--summary", query]);
    assert!(summary("what did we decide about hosting").contains("moves to Hetzner"));
    assert!(summary("hosting").contains("the logo is green"));
}

#[test]
fn resume_finds_a_session_by_what_it_was_about_but_not_by_a_stray_word() {
    let (home, hermes) = Home::with_hermes();
    hermes
        .session("wanted")
        .title("Tuesday")
        .user("the webhook stopped retrying; see 20260101_1200");
    hermes.session("other").title("Monday").user("tomatoes");
    let resume = |name| home.run(&["resume", "--fuzzy", "--print", name]);
    resume("why did the webhook retries stop").exits(0).prints("wanted").warns("matched");
    resume("planting potatoes beside roses and tomatoes").exits(1);
    resume("20260101_1200").exits(1);
    resume("webhook signature").exits(1);
    home.run(&["resume", "--print", "why did the webhook retries stop"]).exits(1);
}

#[test]
fn like_finds_the_closest_sessions_and_never_selects() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("source").title("My loaf").user("sourdough starter, hydration and the oven");
    hermes.session("close").user("hydration of a sourdough starter").days_old(300);
    hermes.session("near").user("the oven dries out the sourdough");
    hermes.session("far").user("the tax return and the receipts");
    assert_eq!(ids(&home, "like:source"), ["close", "near"]);
    assert_eq!(ids(&home, "like:\"My loaf\" oven"), ["near"]);
    assert_eq!(strings(&hits(&home, "like:source"), "how"), ["similar", "similar"]);
    home.run(&["list", "like:nobody"]).exits(1).warns("nobody");
    for refused in [
        &["delete", "--where", "like:source"][..],
        &["list", "--strict", "like:source"],
        &["list", "--", "-like:source"],
        &["trash", "like:source"],
    ] {
        home.run(refused).exits(2).warns("like:");
    }
}

#[test]
fn a_slip_in_a_question_is_mended_and_a_right_word_is_not() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("I read about the telescope and its house");
    for right in ["bread", "horse", "how do I bake bread for a horse"] {
        let found = home.json(&["list", right]);
        assert_eq!((&found["total"], &found["corrected"]), (&0.into(), &Value::Null), "{right}");
    }
    let found = home.json(&["list", "where did the telescpoe go"]);
    assert_eq!(
        (&found["total"], &found["corrected"]),
        (&1.into(), &"where did the telescope go".into())
    );
    assert_eq!(ids(&home, "where did we put the telesc"), ["a"], "the last word may be half typed");
}

#[test]
fn what_was_never_discussed_is_not_answered_with_something_else() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("backups").user("We decided on nightly backups, as the weekly ones fail");
    assert!(ids(&home, "what did we decide about zebras").is_empty());
    assert_eq!(ids(&home, "so what did we decide"), ["backups"]);
    home.run(&["list", "why did the \"zebra crossing\" fail"])
        .warns("no session has what is quoted");
}
