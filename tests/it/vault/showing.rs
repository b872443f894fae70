//! How the list, `stats`, `tidy`, `doctor`, the edited plan and the MCP server meet the vault.

use std::fs;

use serde_json::{Value, json};

use super::{kept, noise, size, sweep};
use crate::assisting::Client;
use crate::claude::Chat;
use crate::claude::common::id;
use crate::support::agents::write;
use crate::support::{Home, NONE, strings};

fn bytes(stats: &Value, owner: &str, kind: &str) -> u64 {
    let mut kinds = stats["disk"]["by_kind"].as_array().unwrap().iter();
    let is_it =
        |it: &&Value| it["owner"].as_str().unwrap().starts_with(owner) && it["kind"] == kind;
    kinds.find(is_it).map_or(0, |it| it["bytes"].as_u64().unwrap())
}

#[test]
fn a_vaulted_session_is_marked_filtered_exported_and_handed_off() {
    let (home, chat) = kept();
    home.ok(&["vault", "on", "--machine", "laptop"]);
    let other = Chat::begun(&home, 2);
    Chat::begun(&home, 3);
    home.ok(&["vault", "sync"]);
    sweep(&other);
    assert!(chat.log.path.exists());

    for query in ["is:vaulted", "machine:Laptop", "machine:attic,laptop", "kiln machine:*"] {
        assert_eq!(home.find(query), [id(2)], "{query}");
    }
    assert_eq!(home.find("machine:attic"), NONE);
    let fields =
        |number| ["vaulted", "machine"].map(|field| home.session(&id(number))[field].clone());
    assert_eq!(
        [fields(2), fields(3)],
        [[json!(true), json!("laptop")], [json!(false), Value::Null]]
    );
    assert_eq!(home.ok(&["list"]).matches("vaulted:laptop").count(), 1);
    home.run(&["show", &id(2)]).exits(0).prints("vaulted:laptop");
    home.run(&["export", &id(2)]).exits(0).prints("About 1220 C.");
    let handoff = home.json(&["handoff", &id(2)]);
    assert!(fs::read_to_string(handoff["transcript"].as_str().unwrap()).unwrap().contains("1220"));
}

#[test]
fn stats_gives_the_sizes_of_the_files() {
    let (home, chat) = kept();
    let hermes = crate::support::Hermes::create(&home.join(".hermes"));
    hermes.session("big").chat(&["go", &noise(1, 200_000)]).days_old(9);
    hermes.sql("DELETE FROM messages WHERE role = 'assistant'");
    let stats = home.json(&["stats"]);
    assert_eq!(bytes(&stats, "claude", "sessions"), chat.log.path.metadata().unwrap().len());
    assert_eq!(bytes(&stats, "claude", "side_files"), size(&chat.log.path.with_extension("")));
    let (used, free) =
        (bytes(&stats, "hermes", "databases"), bytes(&stats, "hermes", "free_pages"));
    assert_eq!(used + free, hermes.path().metadata().unwrap().len());
    assert_eq!(
        free,
        hermes.value::<u32>(
            "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        ) as u64
    );
    assert!(free > 0 && stats["disk"]["compactable"] == free);
    assert!(bytes(&stats, "librarian", "catalog") > 0);
    assert_eq!(bytes(&stats, "librarian", "vault"), size(&home.data("vault/machines")));
    home.run(&["stats"]).prints("claude: side files").prints("Compacting the databases would free");
}

#[test]
fn tidy_offloads_what_is_large_and_old_once_the_vault_is_on() {
    let (home, hermes) = Home::with_hermes();
    let large = |seed: u64, id: &str| {
        let session = hermes.session(id).title(id).chat(&[&format!("Survey {id}"), "Here."]);
        session.tool("terminal", json!({"command": "cat"}), &noise(seed, 1_000).repeat(1_100))
    };
    large(1, "old").days_old(100);
    large(2, "shelved").days_old(100).archived();
    large(3, "recent").days_old(5);
    large(4, "pinned").days_old(100);
    large(5, "private").source("cron").days_old(100);
    hermes.session("small").title("Small").chat(&["Plan the trip", "By train."]).days_old(100);
    home.apply(&["pin", "pinned"]);
    write(&home, home.json(&["config"])["path"].as_str().unwrap(), "vault_exclude = 'source:cron'");

    home.run(&["tidy", "--only", "large"]).exits(1).warns("vault on");
    let offloadable = &home.json(&["stats"])["offload"];
    assert!(
        offloadable["sessions"] == 2 && offloadable["bytes"].as_u64() > Some(2_000_000),
        "{offloadable}"
    );
    home.ok(&["tidy"]);
    assert!(home.plan().iter().all(|row| row.starts_with("archive")));

    home.ok(&["vault", "on"]);
    let tidied = home.json(&["tidy"]);
    assert_eq!(strings(&tidied["changes"], "kind"), ["large", "large"]);
    assert_eq!(home.json(&["tidy"])["changes"], json!([]));
    home.commit();
    assert_eq!(home.find("is:vaulted is:archived"), ["old", "shelved"]);
    assert_eq!(home.json(&["stats"])["offload"]["sessions"], 0);
    home.undo();
    assert_eq!((home.find("is:vaulted is:any").len(), hermes.ids().len()), (0, 6));
}

#[test]
fn tidy_neither_renames_nor_deletes_nor_relies_on_what_only_the_vault_has() {
    let home = Home::new();
    let chats = [1, 2, 3].map(|number| Chat::begun(&home, number));
    let finds = |query| {
        let changes = strings(&home.json(&["tidy", "--only", query])["changes"], "id");
        home.ok(&["plan", "clear"]);
        changes
    };
    assert_eq!(finds("titles").len(), 3);
    home.ok(&["vault", "on"]);
    chats[1..].iter().for_each(sweep);
    assert_eq!(finds("duplicates,titles"), [id(1)]);

    let (home, hermes) = Home::with_hermes();
    for name in ["a", "b", "c"] {
        hermes.session(name).chat(&["How did the launch go?", "Churn fell."]).days_old(9);
    }
    home.ok(&["vault", "on"]);
    assert_eq!(home.json(&["stats"])["tidy"]["delete"]["sessions"], 2);
    home.apply(&["offload", "a", "c"]);
    assert_eq!(home.json(&["tidy", "--only", "duplicates"])["changes"], json!([]));
}

#[test]
fn the_edited_plan_offloads_and_restores() {
    let (mut home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").chat(&["first", "noted"]).days_old(9);
    home.ok(&["vault", "on"]);
    home.set("EDITOR", "sh -e editor");
    let edit = |verb: &str| {
        write(
            &home,
            "editor",
            format!("sed 's/^keep/{verb}/' \"$1\" > edited; cat edited > \"$1\""),
        );
        home.run(&["plan", "edit", "alpha"])
    };
    edit("restore").exits(1).warns("only in the vault");
    for (verb, stored) in [("offload", 0), ("restore", 1)] {
        edit(verb).exits(0);
        home.commit();
        assert_eq!(hermes.ids().len(), stored);
    }
}

#[test]
fn an_agent_reads_the_state_and_proposes_offloads_and_restores() {
    let (home, hermes) = Home::with_hermes();
    for name in ["a", "b"] {
        hermes.session(name).chat(&["first", name]).days_old(9);
    }
    let mut client = Client::of(&home);
    assert_eq!(client.call("vault", json!({}))["on"], false);
    home.ok(&["vault", "on"]);
    let state = client.call("vault", json!({}));
    assert!(state["on"] == true && state["sessions"] == 2, "{state}");

    client.call("stage", json!({"action": "offload", "refs": ["a"], "reason": "done"}));
    assert_eq!(hermes.ids(), ["a", "b"]);
    home.commit();
    client.refuses("stage", json!({"action": "restore", "refs": ["b"], "reason": "x"}), "store");
    let staged =
        client.call("stage", json!({"action": "restore", "query": "first", "reason": "wanted"}));
    assert_eq!(strings(&staged["changes"], "author"), ["tester"]);
    assert_eq!(hermes.ids(), ["b"]);
    home.commit();
    assert_eq!(home.said("a"), ["first", "a"]);
    assert_eq!(hermes.ids().len(), 2);
}

#[test]
fn doctor_stops_warning_of_a_sweep_and_warns_of_a_vault_out_of_reach() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("Hi").ended("cli_close").days_old(88);
    hermes.file("config.yaml", "sessions: {auto_prune: true, retention_days: 90}");
    home.run(&["doctor"]).exits(1).prints("may soon delete 1 session").prints("vault on");
    home.ok(&["vault", "on", "disk/vault"]);
    home.run(&["doctor"]).exits(0).prints("1 session of");
    fs::rename(home.join("disk"), home.join("unplugged")).unwrap();
    home.run(&["doctor"]).exits(1).prints("disk/vault");
}
