//! Hermes names a session's folder in several cells.

use serde_json::{Value, json};

use super::{cwd, details, folder};
use crate::runtime::store as runtime;
use crate::support::Home;

#[test]
fn the_repository_the_stored_prompt_and_an_editors_folder_follow() {
    let (home, hermes) = Home::with_hermes();
    let prompt = "Notes on /w/app\nCurrent working directory: /w/app/src\nModel: m";
    let session = hermes.session("a").cwd("/w/app/src").set("git_repo_root", "/w/app");
    session.set("system_prompt", prompt).user("Look in /w/app").ended("cli_close");
    let editor = hermes.session("editor").set("model_config", r#"{"cwd": "/w/app"}"#);
    editor.user("hello").ended("cli_close");
    let (new, before) = (folder(&home, "new"), hermes.dump());
    home.apply(&["move", "/w/app", &new]);
    let cell = |column, id| {
        hermes.value::<String>(&format!("SELECT {column} FROM sessions WHERE id = '{id}'"))
    };
    assert_eq!([cell("git_repo_root", "a"), cell("model_config ->> 'cwd'", "editor")], [&*new; 2]);
    assert_eq!(cell("system_prompt", "a"), prompt.replace("/w/app/src", &format!("{new}/src")));
    assert_eq!(home.said("a"), ["Look in /w/app"]);
    home.undo();
    hermes.assert_same_rows(&before);

    // A folder that leaves its repository.
    home.apply(&["move", "/w/app/src", &new]);
    assert_eq!(cell("typeof(git_repo_root)", "a"), "null");
}

#[test]
fn a_segment_that_came_since_goes_back_with_the_undo() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").cwd("/w/app").user("first").ended("cli_close");
    let new = folder(&home, "new");
    home.apply(&["move", "/w/app", &new]);
    hermes.edit("a").continuation("b").cwd(&new).user("second").ended("cli_close");
    home.undo();
    assert_eq!(hermes.values::<String>("SELECT cwd FROM sessions"), ["/w/app"; 2]);
}

#[test]
fn the_runtimes_policy_follows_unless_credentials_are_bound_to_it() {
    let (home, hermes) = runtime::empty();
    for (id, reference) in [("plain", Value::Null), ("sealed", json!("profile-config-v1:{}"))] {
        hermes.session(id).cwd("/w/app").user("hello").ended("cli_close");
        let terminal = json!({"TERMINAL_CWD": "/w/app"}).to_string();
        let policy =
            json!({"cwd": "/w/app", "terminal_json": terminal, "config_secret_ref": reference});
        let receipt = json!({"session_id": id, "entry": {"session_id": id}, "policy": policy});
        runtime::put(&hermes, &format!("gateway.local_policy.v1:{id}"), &receipt);
    }
    let (new, gateway) =
        (folder(&home, "new"), hermes.file("gateway.pid", &std::process::id().to_string()));
    home.ok(&["move", "/w/app", &new]);
    assert!(details(&home).contains("gateway stop"));
    std::fs::remove_file(gateway).unwrap();
    assert!(details(&home).contains("sealed"));
    home.commit();
    let sql = "SELECT value ->> '$.policy.terminal_json' ->> 'TERMINAL_CWD' FROM state_meta
               WHERE key LIKE 'gateway.local_policy%' ORDER BY key";
    assert_eq!(hermes.values::<String>(sql), [&*new, "/w/app"]);
    assert_eq!(cwd(&home, "sealed"), new);
}
