//! While an agent runs on a store, what it could have open is not deleted unless that is forced.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::COMMIT;
use crate::claude::common::{id, write};
use crate::codex::fixture::{A, B};
use crate::support::{Hermes, Home, NONE, strings};
use crate::{claude, codex, gemini, opencode};

/// A process that looks like an agent's, and only waits.
struct Window(Child);

impl Window {
    fn open(home: &Home, line: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut words = line.split(' ');
        let script = home.join(&format!("programs/{}", words.next().unwrap()));
        write(&script, "echo; read line");
        let mut command = home.program("/bin/sh");
        command.arg(script).args(words).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = prepare(&mut command).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Self(child)
    }

    fn plain(home: &Home, line: &str) -> Self {
        Self::open(home, line, |command| command)
    }

    fn in_folder(home: &Home, line: &str, folder: &str) -> Self {
        std::fs::create_dir_all(home.join(folder)).unwrap();
        Self::open(home, line, |command| command.current_dir(home.join(folder)))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The sessions that a delete of everything passes over as perhaps open, sorted.
#[track_caller]
fn held(home: &Home) -> Vec<String> {
    let staged = home.json(&["delete", "--where", "is:any"]);
    home.ok(&["plan", "clear"]);
    let spared = staged["spared"].as_array().unwrap().iter();
    let held = spared.filter(|row| row.to_string().contains("perhaps open")).cloned().collect();
    let mut ids = strings(&held, "id");
    ids.sort();
    ids
}

fn idle_hermes() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("idle").chat(&["one", "two"]).seconds_old(19 * 60);
    hermes.session("closed").title("Kiln").user("three").days_old(3);
    hermes.sql("UPDATE sessions SET ended_at = started_at + 60 WHERE id = 'closed'");
    (home, hermes)
}

#[test]
fn an_idle_hermes_window_holds_a_delete_back_until_it_is_forced() {
    let (home, hermes) = idle_hermes();
    assert_eq!(held(&home), NONE);
    let window = Window::plain(&home, "hermes");
    assert_eq!(held(&home), ["idle"]);
    home.ok(&["delete", "idle", "closed"]);
    let named = format!("perhaps open in Hermes, process {}", window.0.id());
    home.try_commit().exits(1).prints(&named);
    assert_eq!(hermes.ids(), ["idle"]);
    home.apply(&["delete", "--where", "one", "--force"]);
    assert_eq!(hermes.ids(), NONE);
}

#[test]
fn a_window_that_opens_after_the_dry_run_counts() {
    let (home, hermes) = idle_hermes();
    home.ok(&["delete", "idle"]);
    home.preview(COMMIT).prints("1 ready");
    let window = Window::plain(&home, "hermes chat");
    home.run(COMMIT).exits(1).prints("perhaps open");
    drop(window);
    home.commit();
    assert_eq!(hermes.ids(), ["closed"]);
}

#[test]
fn a_registry_that_names_the_first_session_does_not_clear_the_others() {
    let (home, hermes) = idle_hermes();
    let window = Window::plain(&home, "hermes");
    for (id, reason) in
        [("first", "resumed_other"), ("left", "new_session"), ("twice", "cli_close")]
    {
        hermes.session(id).user("x").days_old(1).set("end_reason", reason);
        hermes.edit(id).set("ended_at", 4e9);
    }
    hermes.session("resumed").user("long ago").days_old(300);
    hermes.session("branch").user("copied").days_old(3).parent("closed");
    hermes.edit("branch").set("model_config", r#"{"_branched_from": "closed"}"#);
    let registry = json!({"entries": [{"session_id": "first", "pid": window.0.id()}]});
    hermes.file("runtime/active_sessions.json", &registry.to_string());
    assert_eq!(held(&home), ["branch", "idle", "resumed", "twice"]);
}

#[test]
fn a_hermes_process_counts_by_its_home_profile_and_arguments() {
    let (home, hermes) = idle_hermes();
    hermes.profile("work").session("w").user("x").days_old(1);
    let (other, _store) = idle_hermes();
    let with = |line, name: &str, value: &std::path::Path| {
        let _window = Window::open(&home, line, |command| command.env(name, value));
        held(&home)
    };
    assert_eq!(with("hermes", "HOME", other.path()), NONE);
    assert_eq!(with("hermes", "HERMES_HOME", &other.join(".hermes")), NONE);
    for line in ["hermes -p work", "hermes chat --profile=work", "hermes -p default gateway run"] {
        assert_eq!(with(line, "HOME", home.path()), NONE, "{line}");
    }
    for line in ["hermes -c Kiln", "hermes chat --resume=closed"] {
        assert_eq!(with(line, "HOME", home.path()), ["closed", "idle"], "{line}");
    }
    let _guest = Window::open(&other, "hermes", |command| command.env("HERMES_HOME", &hermes.home));
    assert_eq!(held(&home), ["idle"]);
}

#[test]
fn a_registry_or_lock_that_cannot_be_read_is_not_taken_for_idle() {
    let (home, hermes) = idle_hermes();
    hermes.file("runtime/active_sessions.json", r#"{"entries": [{"sess"#);
    assert_eq!(held(&home), ["closed", "idle"]);
    home.run(&["delete", "closed"]).mentions("active_sessions.json");
    home.apply(&["delete", "closed", "--force"]);

    let home = Home::new();
    claude::Chat::begun(&home, 1);
    write(&home.join(".claude/sessions/2147483600.json"), "{");
    assert_eq!(held(&home), NONE);
    write(&home.join(&format!(".claude/sessions/{}.json", std::process::id())), "{");
    assert_eq!(held(&home), [id(1)]);

    let (home, codex) = codex::fixture::home();
    codex.thread(A, None, json!({}), &["one", "Yes."]);
    std::fs::create_dir_all(codex.home.join(format!("thread-writer-locks/{A}.lock"))).unwrap();
    assert_eq!(held(&home), [A]);
}

#[test]
fn claude_code_holds_its_folders_sessions_unless_it_has_registered_one() {
    let home = Home::new();
    claude::Chat::filed(&home, 1, home.join("app").to_str().unwrap()).user("one");
    claude::Chat::begun(&home, 2);
    claude::Chat::begun(&home, 3);
    let _elsewhere = Window::open(&home, &format!("claude -r {}", id(2)), |command| {
        command.env("CLAUDE_CONFIG_DIR", home.join("other"))
    });
    let window = Window::in_folder(&home, &format!("claude --resume {}", id(3)), "app");
    assert_eq!(held(&home), [id(1), id(3)]);
    let entry = json!({"pid": window.0.id(), "sessionId": id(3)});
    write(&home.join(".claude/sessions/1.json"), entry.to_string());
    assert_eq!((held(&home), home.find("is:live")), (vec![], vec![id(3)]));
    let entry = json!({"pid": 0x7fff_fff0, "sessionId": id(2), "pidDomain": "linux:a:pid:[1]"});
    write(&home.join(".claude/sessions/2.json"), entry.to_string());
    assert_eq!(held(&home), [id(2)]);
}

#[test]
fn codex_holds_its_folders_threads_where_it_takes_no_locks() {
    let (home, codex) = codex::fixture::home();
    codex.thread(A, None, json!({}), &["one", "Yes."]);
    codex.thread(B, None, json!({}), &["two", "Yes."]);
    codex.sql(&format!(
        "UPDATE threads SET cwd = '{}' WHERE id = '{A}'",
        home.join("app").display()
    ));
    let _elsewhere = Window::open(&home, &format!("codex resume {B}"), |command| {
        command.env("CODEX_HOME", home.join("other"))
    });
    let _window = Window::in_folder(&home, "codex", "app");
    assert_eq!(held(&home), [A]);
    std::fs::create_dir(codex.home.join("thread-writer-locks")).unwrap();
    assert_eq!(held(&home), NONE);
}

#[test]
fn opencode_holds_its_repositorys_sessions_and_those_used_since_it_started() {
    let (mut home, store) = opencode::fixture::home();
    for id in ["ses_a", "ses_b", "ses_c"] {
        store.session(id, id, &["one"]);
    }
    write(&home.join("app/.git/HEAD"), "");
    let docs = home.join("app/docs");
    store.sql(&format!("UPDATE session SET directory = '{}' WHERE id = 'ses_a'", docs.display()));
    let _elsewhere = ["XDG_DATA_HOME", "OPENCODE_DB"].map(|name| {
        Window::open(&home, "opencode -s ses_b", |command| command.env(name, home.join("other")))
    });
    let _window = Window::in_folder(&home, "opencode", "app/src");
    store.sql("UPDATE message SET time_created = unixepoch() * 1000 WHERE session_id = 'ses_c'");
    home.set("LIBRARIAN_NOW", "2090-01-01T00:00:00Z");
    assert_eq!(held(&home), ["ses_a", "ses_c"]);
}

#[test]
fn opencodes_service_holds_only_the_sessions_in_which_it_works() {
    let (home, store) = opencode::fixture_two::fresh();
    for id in ["ses_idle", "ses_job", "ses_schedule", "ses_turn", "ses_sub"] {
        store.new_session(id, Some(id), &["one"]);
    }
    store.sql(&format!(
        "UPDATE session_v2 SET directory = '{}';
         UPDATE session_v2 SET parent_id = 'ses_turn', time_suspended = 1 WHERE id = 'ses_sub';
         INSERT INTO job VALUES ('j', 'ses_job', 'running', ''), ('k', 'ses_idle', 'completed', '');
         INSERT INTO schedule VALUES ('s', 'ses_schedule', 'active'), ('t', 'ses_idle', 'done')",
        home.path().display()
    ));
    assert_eq!(home.find("is:live"), NONE);
    let service = Window::plain(&home, "opencode serve --service");
    let _command = Window::plain(&home, "opencode service status");
    assert_eq!(home.find("is:live"), ["ses_job", "ses_schedule", "ses_turn"]);
    assert_eq!(held(&home), NONE);
    let window = Window::plain(&home, "opencode2");
    assert_eq!(held(&home), ["ses_idle"]);
    drop(window);

    home.ok(&["delete", "--force", "ses_idle", "ses_job", "ses_schedule", "ses_turn"]);
    home.try_commit().exits(1).prints("opencode service stop");
    assert_eq!(home.find(""), ["ses_job", "ses_schedule", "ses_turn"]);
    drop(service);
    home.commit();
    assert_eq!(home.find(""), NONE);
}

#[test]
fn gemini_cli_holds_its_folders_sessions() {
    let home = Home::new();
    gemini::Chat::begun(&home, 1, 2);
    write(&home.join(".gemini/tmp/app/.project_root"), home.join("app").to_str().unwrap());
    let _other_folder = Window::in_folder(&home, "gemini", "site");
    let _elsewhere = Window::open(&home, &format!("gemini -r {}", id(1)), |command| {
        command.env("GEMINI_CLI_HOME", home.join("other"))
    });
    assert_eq!(held(&home), NONE);
    let _window = Window::in_folder(&home, "gemini", "app");
    assert_eq!(held(&home), [id(1)]);
}
