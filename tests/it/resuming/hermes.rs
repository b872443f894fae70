//! What differs between releases of Hermes when it is started.

use super::{install, library, made};
use crate::claude::common::write;
use crate::safety::stores::{RUNTIME, newer};
use crate::support::Home;

const UNCHECKED: [&str; 7] = ["park", "Slot", "--model", "m-2", "--provider", "box", "--no-verify"];

#[test]
fn an_empty_slot_is_told_its_model_except_under_the_unified_runtime() {
    let (home, hermes) = newer(3);
    made(&home, &UNCHECKED);
    home.run(&["resume", "Slot", "--print"]).prints("-m m-2 --provider box");
    hermes.sql(RUNTIME);
    let line = home.ok(&["resume", "Slot", "--print"]);
    assert!(!line.contains("m-2") && !line.contains("--provider"), "{line}");
}

#[test]
fn an_acknowledgement_leaves_no_system_prompt_that_was_made_without_tools() {
    let (home, hermes) = newer(3);
    hermes.session("other").user("x").set("system_prompt", "its own");
    let id = made(&home, &["park", "Slot"]);
    // As if the turn had stored these, and then failed.
    hermes.sql("INSERT INTO system_prompts VALUES ('h', 'no tools')");
    hermes
        .edit(&id)
        .set("system_prompt_hash", "h")
        .set("tool_names", "[]")
        .set("system_prompt", "x");
    install(&home, "hermes", "exit 1");
    home.run(&["park", "Slot", "--ack"]).exits(1);
    let kept = "SELECT id FROM sessions WHERE coalesce(system_prompt, system_prompt_hash, tool_names) NOT NULL";
    assert_eq!(hermes.values::<String>(kept), ["other"]);
}

#[test]
fn the_full_screen_interface_is_asked_for_only_where_it_is_installed() {
    let (home, _hermes) = library();
    install(&home, "node", "");
    let asks_for_it = || {
        let run = home.run(&["handoff", "id-q3", "--to", "hermes"]).exits(0).prints("ran -p");
        run.stdout.contains("chat --tui --query=")
    };
    assert!(!asks_for_it());
    write(&home.join("lib/python3.12/site-packages/hermes_cli/tui_dist/entry.js"), "");
    assert!(asks_for_it());
}

#[test]
fn a_repeated_key_is_read_everywhere_as_that_release_reads_it() {
    let yaml = "model: {default: first}\nmodel: {default: last}\n\
                sessions: {auto_prune: true}\nsessions: {auto_prune: false}\n";
    for ((home, hermes), is_strict) in [(Home::with_hermes(), false), (newer(3), true)] {
        hermes.file("config.yaml", yaml);
        hermes.session("old").user("x").ended("cli_close").days_old(200);
        let model = if is_strict { "MODEL=default" } else { "MODEL=last" };
        home.run(&["park", "Slot", "--no-verify"]).exits(0).prints(model);
        assert_eq!(home.find("is:expiring").len(), usize::from(is_strict));
        let report = home.run(&["doctor"]).stdout;
        assert_eq!(report.contains(r#"the key "model" is repeated"#), is_strict, "{report}");
        assert_eq!(report.contains("so it is left alone"), is_strict, "{report}");
    }
}

#[test]
fn a_fresh_branch_of_old_messages_is_not_idle() {
    let (home, hermes) = newer(3);
    let trunk = hermes.session("trunk").chat(&["one", "two"]).days_old(50);
    trunk.branch("twig").set("started_at", hermes.now - 5.0);
    assert_eq!(home.find("older:30d"), ["trunk"]);
    assert_eq!(home.find("is:live"), ["twig"]);
}
