//! Gemini CLI's sessions, in homes that the tests write as it would.

mod real;
mod samples;
mod work;

use std::fs;

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, fork, id, snapshot, write};
use crate::support::{Home, NONE, files_under};

/// One session's file, in the project `/work/app`.
pub struct Chat {
    pub id: String,
    pub log: Log,
    time: String,
}

impl Chat {
    /// With one exchange, that many days ago.
    pub fn begun(home: &Home, number: u32, days: u64) -> Self {
        write(&home.join(".gemini/tmp/app/.project_root"), "/work/app");
        let name = format!(".gemini/tmp/app/chats/session-2026-01-01T00-00-{number:08x}.jsonl");
        let chat = Self { id: id(number), log: Log::new(home.join(&name)), time: ago(days) };
        chat.log.add(&chat.header());
        chat.say("c", "user", "<session_context>here</session_context>");
        chat.say("1", "user", "How hot is the kiln?").say("2", "gemini", "About 1220 C.");
        chat
    }

    fn header(&self) -> Value {
        json!({"sessionId": self.id, "projectHash": "f00", "startTime": self.time, "lastUpdated": self.time})
    }

    fn message(&self, id: &str, kind: &str, text: &str) -> Value {
        json!({"id": id, "timestamp": self.time, "type": kind, "content": [{"text": text}]})
    }

    pub fn say(&self, id: &str, kind: &str, text: &str) -> &Self {
        self.log.add(&self.message(id, kind, text));
        self.log.add(&json!({"$set": {"lastUpdated": self.time}}));
        self
    }

    /// Copies `kept` under the id `copy`, and takes `removed` from the model.
    pub fn compact(&self, copy: &str, kept: &str, removed: &[&str]) -> &Self {
        let thanks = "Got it. Thanks for the additional context!";
        self.log.add(&self.message(&format!("{copy}-summary"), "user", "condensed"));
        self.log.add(&self.message(&format!("{copy}-thanks"), "gemini", thanks));
        self.log.add(&self.message(copy, "user", kept));
        self.log.add(&json!({"$patch": {"removeIds": removed}}));
        self
    }

    /// The same session as an older release wrote it, in a folder named by a hash.
    fn document(&self, home: &Home) -> Log {
        let name = format!(".gemini/tmp/{}/chats/session-old-{:.8}.json", "f".repeat(64), self.id);
        let (log, mut document) = (Log::new(home.join(&name)), self.header());
        document["messages"] = json!([self.message("1", "user", "How hot is the kiln?")]);
        log.raw(format!("{document:#}"));
        log
    }
}

const BEGUN: [&str; 2] = ["How hot is the kiln?", "About 1220 C."];

#[test]
fn the_log_is_replayed_with_compacted_turns_once_and_rewound_ones_left_out() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    chat.say("3", "user", "abandoned").log.add(&json!({"$rewindTo": "3"}));
    chat.say("4", "user", "1").say("5", "gemini", "draft").say("5", "gemini", "final");
    chat.log.raw("{\"id\":\"cut\n\0\0\0");
    chat.say("6", "user", "1").compact("7", "1", &["1", "2", "4", "5", "6"]);
    chat.compact("8", "1", &["7-summary", "7-thanks", "7"]);
    let said = [&BEGUN[..], &["1", "final", "1"]].concat();
    assert_eq!(home.said(&chat.id), said);
    assert_eq!(home.json(&["show", &chat.id])["dropped"]["unreadable"], 2);
    assert!(crate::exporting::quotes_summary(&home, &chat.id, "condensed"));
    assert_eq!(home.said(&fork(&home, &chat.id, &[])), said);

    chat.log.add(&json!({"$rewindTo": "8"}));
    assert_eq!(home.said(&chat.id), said[..4]);
}

#[test]
fn a_session_in_both_layouts_is_listed_once_and_goes_and_comes_back_as_one() {
    let home = Home::new();
    let (chat, root) = (Chat::begun(&home, 1, 2), home.join(".gemini"));
    chat.document(&home);
    let project = root.join("tmp/app");
    Log::new(project.join(format!("chats/{}/{}.jsonl", chat.id, id(9))))
        .add(&chat.message("1", "user", "pelican"));
    write(&project.join(format!("tool-outputs/session-{}/out.txt", id(9))), "output");
    write(&project.join("logs.json"), "[]");
    assert_eq!(home.list("in:all pelican"), [id(1)]);
    assert_eq!(home.said(&chat.id), BEGUN);

    let before = snapshot(&root);
    home.ok(&["delete", &chat.id]);
    home.run(&["commit", "--dry-run"]).prints("1 sub-agent").prints("logs.json");
    home.commit();
    assert_eq!(files_under(&root), [".project_root", "logs.json"].map(|name| project.join(name)));
    home.undo();
    assert_eq!(snapshot(&root), before);
}

#[test]
fn a_rename_keeps_the_times_in_either_layout_and_can_be_undone() {
    let home = Home::new();
    let [new, mut old] = [1, 2].map(|number| Chat::begun(&home, number, 2));
    fs::remove_file(&old.log.path).unwrap();
    old.log = old.document(&home);
    // Their labels are settled once both have been read.
    home.ok(&["list", "kiln"]);
    for chat in [new, old] {
        chat.log.backdate(2);
        let (modified, before) = (chat.log.modified(), home.session(&chat.id));
        home.apply(&["rename", &chat.id, "Firing"]);
        assert_eq!(home.session("Firing")["last_active"], chat.time);
        assert_eq!(home.said(&fork(&home, "Firing", &["--at", "1"])), BEGUN[..1]);
        home.undo();
        home.undo();
        assert_eq!((chat.log.modified(), home.session(&chat.id)), (modified, before));
    }
}

#[test]
fn an_id_that_names_a_shared_folder_takes_nothing_else() {
    let home = Home::new();
    Chat::begun(&home, 1, 2).log.add(&json!({"$set": {"sessionId": "chats"}}));
    let odd = home.join(".gemini/tmp/app/chats/session-2026-01-01T00-00-00000001.jsonl");
    fs::rename(&odd, odd.with_file_name("session-renamed.jsonl")).unwrap();
    Chat::begun(&home, 2, 2);
    home.apply(&["delete", "chats"]);
    assert_eq!(home.list(""), [id(2)]);
}

#[test]
fn expiry_follows_the_time_inside_the_file_and_the_settings() {
    let home = Home::new();
    for (number, days) in [(1, 28), (2, 3), (3, 2)] {
        Chat::begun(&home, number, days).log.backdate(40);
    }
    assert_eq!(home.find("is:expiring"), [id(1)]);
    for (retention, expiring) in [
        (r#""maxAge": "3m""#, vec![]),
        (r#""maxAge": "3m", "maxCount": 1"#, vec![id(1), id(2)]),
        (r#""enabled": false"#, vec![]),
    ] {
        let settings =
            format!("// mine\n{{\"general\": {{\"sessionRetention\": {{{retention}}}}}}}");
        write(&home.join(".gemini/settings.json"), settings);
        assert_eq!(home.find("is:expiring"), expiring, "{retention}");
    }
}

#[test]
fn a_pinned_session_comes_back_after_a_sweep_no_more_recent_and_no_longer_expiring() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 40);
    let document = chat.document(&home);
    home.apply(&["pin", &chat.id]);
    assert_eq!(home.list("is:expiring"), [id(1)]);
    [&chat.log, &document].iter().for_each(|log| fs::remove_file(&log.path).unwrap());
    home.apply(&["trash", "restore", &chat.id]);
    assert_eq!(home.said(&chat.id), BEGUN);
    assert_eq!(home.session(&chat.id)["last_active"], chat.time);
    // The sweep would take both files for the age of either.
    fs::remove_file(&chat.log.path).unwrap();
    assert_eq!(home.list("-is:expiring"), [id(1)]);
}

#[test]
fn a_restore_warns_of_the_sweep_only_if_the_session_keeps_its_date() {
    for (days_old, is_renewed) in [(40, true), (10, false)] {
        let home = Home::new();
        home.apply(&["delete", &Chat::begun(&home, 1, days_old).id]);
        let dry_run = home.ok(&["undo", "--dry-run"]);
        assert_eq!(dry_run.contains("today's date"), is_renewed, "{dry_run}");
        assert_eq!(dry_run.contains("may delete it by itself"), !is_renewed, "{dry_run}");
    }
}

#[test]
fn a_session_with_no_conversation_comes_back_unchanged_since_no_date_would_keep_it() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 10);
    fs::write(&chat.log.path, format!("{}\n", chat.header())).unwrap();
    let before = snapshot(&home.join(".gemini"));
    home.apply(&["delete", &chat.id]);
    home.run(&["undo", "--dry-run"]).prints("may delete it by itself at its next start");
    home.ok(&["undo", "--yes"]);
    assert_eq!(snapshot(&home.join(".gemini")), before);
}

#[test]
fn an_archive_mark_is_ours_and_parking_is_refused() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    let before = snapshot(&home.join(".gemini"));
    home.ok(&["archive", &chat.id]);
    home.run(&["commit", "--dry-run"]).prints("own list will not change");
    home.commit();
    assert_eq!(home.list(""), NONE);
    home.run(&["park", "--agent", "gemini", "Later"]).exits(1).warns("no messages");
    assert_eq!(snapshot(&home.join(".gemini")), before);
}

#[test]
fn an_image_is_counted_once_and_alone_is_a_prompt() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    let mut prompt = chat.message("3", "user", "");
    prompt["content"] = json!([{"inlineData": {"mimeType": "image/png", "data": "QUJD"}}]);
    chat.log.add(&prompt);
    chat.log.add(&prompt);
    assert_eq!(home.said(&chat.id)[2], "[attachment]");
    assert_eq!(home.json(&["show", &chat.id])["dropped"]["attachment"], 1);
}

#[test]
fn a_home_that_gemini_would_not_find_is_not_resumed() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    fs::rename(home.join(".gemini"), home.join("old")).unwrap();
    write(
        &home.join(".config/librarian/config.toml"),
        "[[homes]]\nagent = 'gemini'\npath = '~/old'",
    );
    home.run(&["resume", &chat.id, "--print"]).exits(1).warns("would not look in");
}

#[test]
fn doctor_says_once_what_can_be_changed() {
    let home = Home::new();
    Chat::begun(&home, 1, 2);
    assert_eq!(home.ok(&["doctor"]).matches("  changes ").count(), 1);
}

#[test]
fn the_restore_of_a_swept_session_does_not_ask_for_the_pin_that_it_has() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    home.ok(&["pin", &chat.id, "--now"]);
    home.list("");
    fs::remove_file(&chat.log.path).unwrap();
    home.run(&["trash", "restore", &chat.id, "--now"]).exits(0).prints("it is pinned, so");
}

#[test]
fn sessions_of_the_macos_sandbox_are_found_under_the_usual_settings() {
    let home = Home::new();
    let boxed = Chat::begun(&home, 1, 28).id;
    fs::create_dir(home.join(".cache")).unwrap();
    fs::rename(home.join(".gemini"), home.join(".cache/.gemini")).unwrap();
    fs::create_dir(home.join("app")).unwrap();
    write(&home.join(".cache/.gemini/tmp/app/.project_root"), home.join("app").to_str().unwrap());
    let plain = Chat::begun(&home, 2, 28).id;
    assert_eq!(home.find("kiln is:expiring"), [&*boxed, &*plain]);
    let line = home.ok(&["resume", &boxed, "--print"]);
    assert!(line.contains("&& gemini --sandbox --resume"), "{line}");
    home.apply(&["delete", &boxed]);
    assert_eq!(home.find("kiln"), [plain]);
    write(&home.join(".gemini/settings.json"), crate::claude::common::NO_SWEEP);
    home.undo();
    assert_eq!((home.find("kiln").len(), home.find("is:expiring").len()), (2, 0));
}
