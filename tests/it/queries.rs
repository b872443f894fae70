//! The query language.

use serde_json::json;

use crate::support::{Home, NONE, strings};

/// A session for each id, in which the user said that text.
fn saying(texts: &[(&str, &str)]) -> Home {
    let (home, hermes) = Home::with_hermes();
    for (id, text) in texts {
        hermes.session(id).user(text);
    }
    home
}

/// Each query finds exactly these ids, given sorted and with spaces between.
#[track_caller]
fn check(home: &Home, cases: &[(&str, &str)]) {
    let found: Vec<_> = cases.iter().map(|(query, _)| home.find(query).join(" ")).collect();
    let wrong: Vec<_> = cases.iter().zip(&found).filter(|(case, found)| case.1 != *found).collect();
    assert!(wrong.is_empty(), "((query, expected), found): {wrong:#?}");
}

#[test]
fn all_words_must_occur_but_anywhere_in_the_session() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("apart").chat(&["redis is slow", "raise the timeout"]);
    hermes.session("titled").title("Redis").user("a timeout again");
    hermes.session("chain").user("redis").continuation("tip").user("timeout");
    hermes.session("one").user("only redis");
    check(&home, &[("redis timeout", "apart tip titled"), ("redis walrus", "")]);
    assert_eq!(home.json(&["search", "redis", "timeout"])["total"], 3);
}

#[test]
fn case_accents_and_unicode_form_are_ignored() {
    let home = saying(&[("a", "Le Café"), ("b", "cafe\u{301} noir"), ("c", "KÜNDIGUNG Привет")]);
    check(&home, &[("CAFE", "a b"), ("café", "a b"), ("kundigung", "c"), ("привет", "c")]);
}

#[test]
fn only_the_last_word_may_be_a_prefix() {
    let home = saying(&[("a", "kubernetes upgrade")]);
    check(&home, &[("kub", "a"), ("upgrade kuber", "a"), ("kuber upgrade", ""), ("bernetes", "")]);
}

#[test]
fn phrases_alternatives_and_exclusions() {
    let home = saying(&[("a", "red fox jumps"), ("b", "fox turns red"), ("c", "blue whale")]);
    check(
        &home,
        &[
            ("\"red fox\"", "a"),
            ("\"red fox", "a"),
            ("jumps OR whale", "a c"),
            ("fox jumps OR turns", "a b"),
            ("fox -jumps", "b"),
            ("-fox", "c"),
            ("fox -\"red fox\"", "b"),
        ],
    );
}

#[test]
fn a_phrase_typed_key_by_key_is_never_an_error() {
    let home = saying(&[("a", "the wrong book again")]);
    let typed = "\"wrong book\"";
    for end in 1..=typed.len() {
        let found = home.list(&typed[..end]);
        assert!(found == ["a"] || matches!(end, 1..=3 | 8 | 9), "{}", &typed[..end]);
    }
}

#[test]
fn punctuation_is_text() {
    let texts = [
        "#123",
        "src/main.py",
        "don't",
        "50%",
        "kim@example.com",
        "TODO: fix",
        "wrong-book",
        "P2.2",
        "a.p2.test.ts",
        "https://example.org/x?y=1",
        "foo(bar)",
        "NEAR",
    ];
    let (home, hermes) = Home::with_hermes();
    for text in texts {
        hermes.session(text).user(&format!("see {text} here"));
    }
    hermes.session("decoy").user("py main src book wrong mistakes");
    check(&home, &texts.map(|text| (text, text)));
    check(&home, &[("wrong-book OR mistakes", "decoy wrong-book")]);
    for odd in ["*", "(", "'; DROP TABLE sessions; --", "^", "\\", "-", "OR", "a OR", "\"\"", ":"] {
        home.list(odd);
    }
}

#[test]
fn cjk_words_of_any_length_are_found_inside_sentences() {
    let home = saying(&[
        ("zh", "我们下个月去桂林旅行吧"),
        ("apart", "桂花开在树林里"),
        ("ja", "請求書のテンプレートを直す"),
        ("ko", "한글을 입력합니다"),
        ("mixed", "用Redis做缓存"),
    ]);
    check(
        &home,
        &[
            ("桂林", "zh"),
            ("桂", "apart zh"),
            ("去桂林旅行", "zh"),
            ("桂林 OR 請求書", "ja zh"),
            ("テンプレート", "ja"),
            ("한글", "ko"),
            ("redis 缓存", "mixed"),
        ],
    );
    let hit = &home.json(&["list", "桂林"])["sessions"][0];
    assert!(hit["snippet"].as_str().unwrap().contains("桂林"));
}

#[test]
fn titles_rank_above_transcripts_and_fuzzy_titles_last() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("title").title("redis debug").user("hello");
    hermes.session("content").title("Cache").user("redis redis redis");
    hermes.session("fuzzy").title("red disk").user("hello");
    let hits = &home.json(&["list", "redis"])["sessions"];
    assert_eq!(strings(hits, "id"), ["title", "content", "fuzzy"]);
    assert_eq!(strings(hits, "match"), ["title", "content", "fuzzy"]);
    assert_eq!(home.list("rdsdbg"), ["title"]);
}

#[test]
fn filters_on_where_a_session_came_from() {
    let (home, hermes) = Home::with_hermes();
    let edit = json!({"path": "/srv/app/src/main.py"});
    hermes.session("a").title("Q3 pricing").cwd(home.join("code/app")).tool("patch", edit, "ok");
    hermes.session("b").source("cron").cwd(home.join("code/app/sub")).user("pricing src/main.py");
    hermes.session("c").set("model", "acme/large-2").cwd(home.join("code/apple"));
    std::fs::create_dir_all(home.join("code/app")).unwrap();
    home.ok(&["tag", "keep", "c", "--now"]);
    check(
        &home,
        &[
            ("agent:hermes", "a b c"),
            ("source:cron", "b"),
            ("-source:cron", "a c"),
            ("model:large", "c"),
            ("tag:keep", "c"),
            ("title:pricing", "a"),
            ("title:\"Q3 pricing\"", "a"),
            ("dir:code/app", "a b"),
            ("dir:~/code/app", "a b"),
            ("dir:.", "a b c"),
            ("file:src/main.py", "a"),
        ],
    );
}

#[test]
fn age_means_last_activity() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("hours").user("x").seconds_old(3 * 3600);
    hermes.session("resumed").user("x").days_old(3).set("started_at", hermes.now - 4e7);
    hermes.session("months").user("x").days_old(70);
    hermes.session("years").user("x").days_old(400);
    check(
        &home,
        &[
            ("newer:5h", "hours"),
            ("newer:2w", "hours resumed"),
            ("older:60d", "months years"),
            ("older:60", "months years"),
            ("older:2mo newer:1y", "months"),
            ("older:3months", "years"),
        ],
    );
    let flagged = home.json(&["list", "--older-than", "1d", "--newer-than", "100d"]);
    assert_eq!(strings(&flagged["sessions"], "id"), ["resumed", "months"]);
}

#[test]
fn dates_and_spans() {
    let (home, hermes) = Home::with_hermes();
    let day = |number: f64| 1_704_067_200.0 + 86_400.0 * (number - 0.5); // Noon, in 2024.
    hermes.session("january").user("x").active_at(day(15.0));
    hermes.session("june").user("x").active_at(day(182.0));
    hermes.session("long").user("x").active_at(day(340.0)).set("started_at", day(40.0));
    check(
        &home,
        &[
            ("before:2024-06-01", "january"),
            ("after:2024-06-01", "june long"),
            ("during:2024-03..2024-06", "june long"),
            ("during:2024-01", "january"),
        ],
    );
}

#[test]
fn comparisons() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("small").chat(&["q", "a"]).tool("terminal", json!({}), "x").usage(900, 0.2);
    hermes.session("large").chat(&["q", "a", &"word ".repeat(9000)]).usage(150_000, 2.5);
    check(
        &home,
        &[
            ("messages:<3", "small"),
            ("messages:>=3", "large"),
            ("cost:>1", "large"),
            ("cost:<0.5", "small"),
            ("tokens:>100k", "large"),
            ("size:>20kb", "large"),
            ("size:>10mb", ""),
        ],
    );
}

#[test]
fn states() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("archived").title("A").user("x").archived();
    hermes.session("empty");
    hermes.session("hidden").title("H").user("x").source("tool");
    hermes.session("live").title("L").user("x").seconds_old(30);
    hermes.session("parked").title("Later");
    hermes.session("pinned").title("P").user("x");
    home.ok(&["pin", "pinned", "--now"]);
    for state in ["archived", "hidden", "live", "parked", "pinned"] {
        assert_eq!(home.list(&format!("is:{state}")), [state]);
    }
    check(
        &home,
        &[
            ("is:untitled", "empty"),
            ("is:empty -is:parked", "empty"),
            ("", "empty live parked pinned"),
            ("is:any", "archived empty hidden live parked pinned"),
        ],
    );
}

#[test]
fn commands_are_searched_and_tool_output_only_on_request() {
    let (home, hermes) = Home::with_hermes();
    let session = hermes.session("a").tool("terminal", json!({"command": "kubectl get"}), "walrus");
    session.delegate("sub").user("narwhal");
    check(&home, &[("kubectl", "a"), ("walrus", ""), ("narwhal", "")]);
    check(&home, &[("walrus in:all", "a"), ("narwhal in:all", "a"), ("beluga in:all", "")]);
    home.run(&["list", "walrus"]).exits(0).mentions("in:all");
}

#[test]
fn a_bad_value_is_an_error_that_names_it() {
    let home = saying(&[("a", "hello")]);
    let bad = [
        "older:soon",
        "newer:5x",
        "before:2026-13-40",
        "during:spring",
        "messages:many",
        "cost:>",
        "size:>10parsecs",
        "is:archvied",
        "in:nowhere",
        "agent:nobody",
    ];
    for query in bad {
        let run =
            home.run(&["list", "hello", query]).exits(2).warns(query.split_once(':').unwrap().1);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn bulk_selection_takes_whole_words_only() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("whole").user("a test run");
    hermes.session("prefix").user("the testament");
    hermes.session("fuzzy").title("the east").user("hello");
    home.ok(&["archive", "--where", "test"]);
    assert_eq!(home.plan(), ["archive whole"]);
}

#[test]
fn bulk_selection_refuses_what_would_match_everything() {
    let home = saying(&[("a", "TODO: fix")]);
    home.run(&["delete", "--where=-sorce:cron"]).exits(2).warns("sorce");
    for empty in ["", "  ", "\"\""] {
        home.run(&["delete", "--where", empty]).exits(2);
    }
    assert_eq!(home.plan(), NONE);
    home.ok(&["delete", "--where", "\"TODO:\""]);
    assert_eq!(home.plan(), ["delete a"]);
}

#[test]
fn an_exclusion_in_a_bulk_selection_never_fails_silently() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("keep_123456").user("one");
    hermes.session("other_654321").source("cron").user("two");
    home.ok(&["archive", "--where", "is:any -keep_123456"]);
    assert_eq!(home.plan(), ["archive other_654321"]);
    home.run(&["delete", "--where", "is:any - source:cron"]).exits(2).warns("stray `-`");
    home.run(&["delete", "--where", "one OR"]).exits(2).warns("stray `OR`");
    home.run(&["delete", "--where", "-source:crn"]).exits(0).warns("leaves nothing out");
}

#[test]
fn short_options_with_their_value_attached_are_not_taken_for_words() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    hermes.session("b").user("two");
    hermes.profile("work");
    assert_eq!(home.json(&["list", "-n1"])["sessions"].as_array().unwrap().len(), 1);
    home.run(&["list", "-pwork"]).exits(2).warns("-p work");
    assert_eq!(home.json(&["-p", "default", "list", "-two"])["total"], 1);
}

#[test]
fn the_title_of_an_earlier_segment_is_found() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Zebra origin").user("one").continuation("b").title("Later");
    assert_eq!(home.find("zebra"), ["b"]);
}

#[test]
fn a_list_means_any_of_its_values() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").source("cron").tool("patch", json!({"path": "/srv/one.py"}), "ok");
    hermes.session("b").source("telegram").tool("patch", json!({"path": "/srv/two.py"}), "ok");
    hermes.session("c").source("x,y").user("x").archived();
    hermes.session("d").user("x");
    check(
        &home,
        &[
            ("source:cron,telegram", "a b"),
            ("-source:cron,telegram", "d"),
            ("source:cron, OR id:d,e", "a d"),
            ("file:one.py,two.py", "a b"),
            ("agent:claude,hermes is:archived,pinned", "c"),
            ("is:any source:\"x,y\"", "c"),
        ],
    );
    home.ok(&["tag", "p,q", "d", "--now"]);
    check(&home, &[("-tag:p,q", "a b")]);
    home.run(&["list", "agent:hermes,nobody"]).exits(2);
    home.run(&["list", "--", "x OR -source:cron,telegram"]).exits(2);
    home.run(&["archive", "--where=-source:cron,telegrm"]).warns("`-source:telegrm` leaves");
}

#[test]
fn dates_in_words_are_in_local_time() {
    let (mut home, hermes) = Home::with_hermes();
    let hour = |hours: f64| 1_773_100_800.0 + 3600.0 * hours; // From Tuesday 10 March 2026, in UTC.
    hermes.session("today").user("x").active_at(hour(9.0));
    hermes.session("yesterday").user("x").active_at(hour(3.0));
    hermes.session("friday").user("x").active_at(hour(-80.0));
    hermes.session("february").user("x").active_at(hour(-400.0));
    home.set("LIBRARIAN_NOW", "2026-03-10T12:00:00Z");
    home.set("TZ", "EST5");
    check(
        &home,
        &[
            ("newer:today", "today"),
            ("after:yesterday", "today yesterday"),
            ("older:yesterday", "february friday"),
            ("during:monday", "yesterday"),
            ("during:\"last week\"", "friday"),
            ("during:monday..friday", "friday"),
            ("during:march", "friday today yesterday"),
        ],
    );
}
