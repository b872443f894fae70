//! The real Hermes, against a mock provider, agrees with what we report.
//!
//! `LIBRARIAN_AGENTS` names the folder of the agents' programs, and `LIBRARIAN_TOOLS` that of the
//! mocks. Run with `-- --ignored safety::real`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::support::pty::Pty;
use crate::support::{Hermes, Home, Run};

struct Real {
    home: Home,
    program: PathBuf,
    mock: Child,
}

impl Real {
    fn start() -> Self {
        let folder =
            |name| PathBuf::from(std::env::var_os(name).unwrap_or_else(|| panic!("set {name}")));
        let (home, program) = (Home::new(), folder("LIBRARIAN_AGENTS").join("hermes"));
        let mut mock = home.program(folder("LIBRARIAN_TOOLS").join("mock-openai"));
        let mock =
            mock.args(["--port", "0", "--log", "requests"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut real = Self { home, program, mock };
        let mut url = String::new();
        BufReader::new(real.mock.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        let configuration = format!(
            "model: {{default: mock-1, provider: custom, base_url: '{}', api_key: none, context_length: 128000}}\n\
             model_catalog: {{enabled: false}}\ncurator: {{enabled: false}}\n\
             security: {{tirith_enabled: false, allow_lazy_installs: false}}\n",
            url.trim()
        );
        real.store().file("config.yaml", &configuration);
        real
    }

    fn store(&self) -> Hermes {
        Hermes::open(&self.home.join(".hermes"))
    }

    fn hermes(&self, arguments: &[&str]) -> Run {
        Run::of(self.home.program(&self.program).args(arguments))
    }

    fn chat(&self, arguments: &[&str]) -> Run {
        self.hermes(&[&["chat", "-Q", "-t", "context_engine"], arguments].concat())
    }

    /// Runs Python with Hermes's own store open as `db`, on the SQLite that Hermes uses.
    fn python(&self, code: &str) -> String {
        let python = Path::new(&self.program).canonicalize().unwrap().with_file_name("python");
        let code = format!("from hermes_state import SessionDB\ndb = SessionDB()\n{code}");
        Run::of(self.home.program(python).args(["-c", &code])).exits(0).stdout
    }

    /// Hermes lists what we list, finds the session only if it is there, and has sound indexes.
    #[track_caller]
    fn assert_agrees(&self, id: &str, is_stored: bool) {
        let (theirs, ours) =
            (self.hermes(&["sessions", "list"]).exits(0).stdout, self.home.json(&["list"]));
        let listed =
            ours["sessions"].as_array().unwrap().iter().find(|session| session["id"] == id);
        assert_eq!(theirs.contains(id), listed.is_some(), "{theirs}");
        assert!(
            theirs
                .contains(listed.and_then(|session| session["title"].as_str()).unwrap_or_default())
        );
        let found = self.python(
            "for index in ['messages_fts', 'messages_fts_trigram']:\n  \
               db._conn.execute(f\"INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)\")\n\
             print(db.search_messages('walrus'))",
        );
        assert_eq!(found.contains(id), is_stored, "{found}");
    }

    /// Hermes resumes it by this name, and sends the model its first message.
    #[track_caller]
    fn assert_resumes(&self, name: &str, id: &str) {
        std::fs::write(self.home.join("requests"), "").unwrap();
        self.chat(&["--resume", name, "-q", "go on"]).exits(0).warns(id);
        assert!(
            std::fs::read_to_string(self.home.join("requests"))
                .unwrap()
                .contains("about the walrus")
        );
    }
}

impl Drop for Real {
    fn drop(&mut self) {
        let _ = self.mock.kill().and_then(|()| self.mock.wait());
    }
}

#[test]
#[ignore = "needs the real Hermes"]
fn hermes_agrees_after_each_change_and_its_undo() {
    let real = Real::start();
    let (home, store) = (&real.home, real.store());
    real.chat(&["-q", "about the walrus"]).exits(0);
    let id = &store.ids()[0];
    real.python(&format!(
        "db.append_message('{id}', 'user', [{{'type': 'text', 'text': 'a picture'}}])\n\
         db.append_message('{id}', 'assistant', 'text before\\0and after a NUL')"
    ));
    for staging in [&["rename", id, "Tusks"][..], &["archive", id], &["delete", id, "--force"]] {
        let is_stored = staging[0] != "delete";
        home.apply(staging);
        real.assert_agrees(id, is_stored);
        match staging[0] {
            "rename" => real.assert_resumes("Tusks", id),
            "archive" => real.assert_resumes(id, id),
            _ => drop(real.chat(&["--resume", id, "-q", "go on"]).mentions("not found")),
        }
        home.undo();
        real.assert_agrees(id, true);
    }
    let compacted = home.json(&["compact", "--yes"]);
    assert_eq!(compacted["databases"][0]["status"], "applied");
    real.assert_agrees(id, true);
    real.assert_resumes(id, id);
    // Hermes can remove from its indexes what we put back.
    real.hermes(&["sessions", "delete", id, "--yes"]).exits(0);
    real.assert_agrees(id, false);
}

#[test]
#[ignore = "needs the real Hermes"]
fn hermes_compacts_the_profile_that_we_name_and_prunes_nothing() {
    let mut real = Real::start();
    real.home.set("PATH", real.program.parent().unwrap());
    real.python("pass");
    let store = real.store();
    store.session("old").user("about the walrus").ended("cli_close").days_old(400);
    store.file("config.yaml", "sessions: {auto_prune: true, retention_days: 1}\n");
    store.profile("work");
    store.file("active_profile", "work");
    let before = store.dump();
    let compacted = real.home.json(&["-p", "default", "compact", "--yes"]);
    assert_eq!(compacted["databases"][0]["command"], "hermes -p default sessions optimize");
    store.assert_same_rows(&before);
}

#[test]
#[ignore = "needs the real Hermes"]
fn hermes_prunes_what_we_call_expiring_and_the_safety_copy_returns() {
    let real = Real::start();
    let home = &real.home;
    real.python("pass");
    let store = real.store();
    store.session("old").user("about the walrus").ended("cli_close").days_old(40).archived();
    store.session("open").user("x").days_old(40);
    store.session("fresh").user("x").ended("cli_close");
    let configuration = std::fs::read_to_string(store.home.join("config.yaml")).unwrap();
    store.file(
        "config.yaml",
        &(configuration + "sessions: {auto_prune: yes, retention_days: 30}\n"),
    );
    assert_eq!(home.list("is:expiring is:any"), ["old"]);
    home.ok(&["pin", "old", "--now"]);
    real.chat(&["--resume", "open", "-q", "hello"]).exits(0);
    assert_eq!(store.ids(), ["fresh", "open"]);
    home.ok(&["trash", "restore", "old", "--now"]);
    real.assert_resumes("old", "old");
}

#[test]
#[ignore = "needs the real Hermes"]
fn a_session_in_an_idle_window_is_held_back_and_if_forced_comes_back_whole() {
    let mut real = Real::start();
    // With two windows started at once, it cannot be told which has the session.
    let _other = Pty::run(&real.home.program(&real.program), 120, 40);
    let mut window = Pty::run(&real.home.program(&real.program), 120, 40);
    window.wait_for("❯").send("about the walrus").wait_for("walrus").send("\r");
    window.wait_for("Mock reply to: about the walrus");
    let store = real.store();
    store.session("closed").user("x").ended("cli_close").days_old(3);
    let later = chrono::Utc::now() + chrono::Duration::minutes(19);
    real.home.set("LIBRARIAN_NOW", later.to_rfc3339());
    let (home, id) = (&real.home, &store.ids()[0]);
    home.ok(&["delete", id, "closed"]);
    home.try_commit().exits(1).prints("perhaps open in Hermes, process");
    assert_eq!(store.ids(), [id.as_str()]);

    home.apply(&["delete", id, "--force"]);
    window.send("and the seal").wait_for("the seal").send("\r").wait_for("reply to: and the seal");
    home.undo();
    window.send("and the orca").wait_for("the orca").send("\r").wait_for("reply to: and the orca");
    window.send("/exit\r").wait_for_exit();
    real.assert_resumes(id, id);
    let prompts: Vec<String> = home.said(id).into_iter().step_by(2).collect();
    assert_eq!(prompts, ["about the walrus", "and the seal", "and the orca", "go on"]);
    real.assert_agrees(id, true);
}
