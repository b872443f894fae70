use serde_json::json;

use super::EMAIL;
use crate::claude::Chat;
use crate::support::{Home, NONE, strings};

#[test]
fn everything_is_counted_once_and_nothing_is_staged() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&EMAIL).cwd(home.join("shop")).usage(100, 0.5);
    hermes.session("b").chat(&EMAIL).cwd(home.join("shop")).usage(200, 0.25);
    hermes.session("c").source("telegram").chat(&["Rain?", "Yes"]).days_old(300).archived();
    hermes.profile("work").session("elsewhere").chat(&EMAIL);
    let size = EMAIL.concat().len();
    let stats = home.json(&["stats"]);
    let total = json!({"sessions": 3, "messages": 6, "bytes": 2 * size + 8, "tokens": 300, "cached_tokens": 0, "cost": 0.75});
    assert_eq!(stats["total"], total);
    assert_eq!(stats["archived"]["sessions"], 1);
    assert_eq!(strings(&stats["by_source"], "name"), ["cli", "telegram"]);
    assert_eq!(stats["by_project"][0]["name"], "~/shop");
    assert_eq!(strings(&stats["largest"], "id"), ["b", "a", "c"]);
    assert_eq!(stats["tidy"]["delete"]["bytes"], size);
    let bars = stats["activity"].as_array().unwrap();
    assert_eq!((&stats["period"], &bars[0]["sessions"]), (&json!("month"), &json!(1)));
    assert_eq!(bars.iter().map(|bar| bar["sessions"].as_u64().unwrap()).sum::<u64>(), 3);
    assert_eq!(home.json(&["stats", "rain"])["total"]["sessions"], 1);
    home.run(&["stats"]).exits(0).prints("A tidy would delete 1 session");
    home.run(&["stats", "absent"]).exits(0).prints("0 sessions");
    assert_eq!(home.plan(), NONE);
}

#[test]
fn usage_is_summed_by_model_and_day_and_an_unknown_cost_is_not_zero() {
    let (home, hermes) = Home::with_hermes();
    let on = |id: &str, model: &str, day: u32| {
        let session = hermes.session(id).set("model", model).chat(&EMAIL);
        session.active_at(f64::from(1_700_000_000 + day * 86_400))
    };
    on("a", "big", 0).usage(100, 0.5);
    on("b", "small", 1).usage(20, 0.25);
    on("c", "big", 1).usage(3, 1.0);
    Chat::begun(&home, 1);
    let stats = home.json(&["stats", "agent:hermes"]);
    let sums = |rows: &str, field: &str| -> Vec<_> {
        let rows = stats[rows].as_array().unwrap().iter();
        rows.map(|row| json!([row["name"], row[field]])).collect()
    };
    assert_eq!(sums("by_model", "tokens"), [json!(["big", 103]), json!(["small", 20])]);
    assert_eq!(sums("by_day", "cost"), [json!(["2023-11-15", 1.25]), json!(["2023-11-14", 0.5])]);

    home.run(&["stats"]).prints("$1.75+");
    assert!(!home.run(&["stats", "agent:claude"]).prints("cost unknown").stdout.contains('$'));
    assert_eq!(home.json(&["stats", "agent:claude"])["total"]["cost"], 0.0);
    assert_eq!(home.find("cost:<1"), ["a", "b"]);
    let by_cost = home.json(&["list", "--sort", "cost"]);
    assert_eq!(by_cost["sessions"][3].get("cost"), Some(&json!(null)));
    home.run(&["list", "--sort", "cost"]).prints("Cost").prints("$0.25").prints("unknown");
}
