//! Whether the wanted session comes first, and what happens when nothing matches.

use crate::support::Home;

#[test]
fn the_wanted_session_is_mostly_first_and_nearly_always_in_the_top_five() {
    let home = Home::new();
    let mut ranks = Vec::new();
    for line in include_str!("relevance.tsv").lines().filter(|line| !line.starts_with('#')) {
        let [kind, query, wanted] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let found = home.json(&["--demo", "list", "--limit", "5", "--", query]);
        let rank =
            found["sessions"].as_array().unwrap().iter().position(|session| match session["title"]
                .as_str()
            {
                Some(title) => title == wanted,
                None => session["goal"].as_str().is_some_and(|goal| goal.starts_with(wanted)),
            });
        if rank != Some(0) {
            println!("{kind} {query:?}: {:?}", rank.map(|rank| rank + 1));
        }
        ranks.push(rank);
    }
    let first = ranks.iter().filter(|rank| **rank == Some(0)).count();
    let top_five = ranks.iter().flatten().count();
    println!("of {} queries, {first} first and {top_five} in the top five", ranks.len());
    assert!(first * 100 >= ranks.len() * 80 && top_five * 100 >= ranks.len() * 95);
}

#[test]
fn the_demo_answers_what_was_decided_about_pricing() {
    let found = Home::new().json(&["--demo", "list", "What did we decide about pricing"]);
    assert_eq!(found["sessions"][0]["title"], "Q3 pricing");
    assert!(found["sessions"][0]["snippet"].as_str().unwrap().contains("24 a seat"));
}

#[test]
fn a_miss_is_retried_with_near_spellings_and_says_so() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("the telescope mirrors need cleaning");
    for (typed, meant) in [("telescpoe", "telescope"), ("mirror telescope", "mirrors telescope")] {
        let found = home.json(&["list", typed]);
        assert_eq!(found["corrected"], meant);
        assert_eq!(found["sessions"][0]["match"], "fuzzy");
        assert!(found["sessions"][0]["snippet"].as_str().unwrap().contains("telescope"));
        home.run(&["list", typed]).exits(0).warns(meant);
    }
    assert!(home.find("\"telescpoe\"").is_empty(), "quotes ask for exactly that");
}

#[test]
fn bulk_selection_never_corrects_a_spelling() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("the telescope mirrors need cleaning");
    home.ok(&["delete", "--where", "telescpoe"]);
    assert!(home.plan().is_empty());
}

#[test]
fn closer_words_rank_higher_and_then_recency_and_the_folder() {
    let (home, hermes) = Home::with_hermes();
    let apart = format!("solar {} panel", "and so on ".repeat(10));
    hermes.session("apart").chat(&["hello", &apart]).days_old(1);
    hermes.session("together-old").chat(&["hello", "a solar panel"]).days_old(400);
    hermes.session("together").chat(&["hello", "a solar panel"]).days_old(30);
    hermes.session("here").cwd(home.path()).chat(&["hello", "a solar panel"]).days_old(31);
    assert_eq!(home.list("solar panel"), ["here", "together", "together-old", "apart"]);
}
