use serde_json::json;

use super::EMAIL;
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
    let total =
        json!({"sessions": 3, "messages": 6, "bytes": 2 * size + 8, "tokens": 300, "cost": 0.75});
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
