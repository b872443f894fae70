use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::Chat;
use super::common::{Log, ago, id, write};
use crate::support::{Home, NONE};

#[test]
fn the_transcript_is_what_was_said_on_the_path_to_the_last_record() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user("<b>first</b>").block("a", json!({"type": "thinking", "thinking": "hmm"}));
    let kept = chat.assistant("one").last.clone();
    chat.user("abandoned").assistant("abandoned too").last = kept.clone();
    chat.record(json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null, "logicalParentUuid": kept}));
    chat.record(
        json!({"type": "user", "isCompactSummary": true, "message": {"content": "summary"}}),
    );
    chat.record(json!({"type": "from-the-future", "message": 7, "summary": {}}));
    chat.user("<command-name>/compact</command-name>").user("1").user("1");
    chat.user(
        json!([{"type": "text", "text": "<ide_opened_file>x"}, {"type": "text", "text": "typed"}]),
    );
    let queued = json!({"type": "queued_command", "commandMode": "prompt", "prompt": "meanwhile"});
    chat.record(json!({"type": "attachment", "attachment": queued}));

    assert_eq!(home.said(&chat.id), ["<b>first</b>", "one", "1", "1", "typed", "meanwhile"]);
    let dropped = json!({"summary": 1, "undone": 2, "injected": 1, "blank": 1});
    assert_eq!(home.json(&["show", &chat.id])["dropped"], dropped);
}

#[test]
fn a_call_that_was_written_after_a_result_of_its_own_reply_is_no_branch() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let call = |id| json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": id}});
    let result = |id| json!([{"type": "tool_result", "tool_use_id": id, "content": "done"}]);
    let first = chat.user("Fire them all").block("reply", call("a")).last.clone();
    let second = chat.block("reply", call("b")).last.clone();
    chat.last = first;
    chat.user(result("a")).record(json!({"type": "progress"})).block("reply", call("c"));
    chat.user(result("c")).last = second;
    chat.user(result("b")).assistant("All fired.");
    let shown = home.json(&["show", &chat.id, "--tools", "--branches"]);
    assert_eq!(crate::support::strings(&shown["tool_calls"], "command"), ["a", "b", "c"]);
    assert_eq!(shown["branches"], json!([]));
}

#[test]
fn tools_that_ran_at_once_are_found_and_each_reply_is_counted_once() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let call = |id, path| json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": path}});
    let result = |id, text| json!([{"type": "tool_result", "tool_use_id": id, "content": text}]);
    let first = chat.user("look").block("a", call("1", "src/one.rs")).last.clone();
    chat.block("a", call("2", "src/two.rs")).user(result("2", "walrus")).last = first;
    chat.user(result("1", "narwhal")).assistant("done").sub_agent("pelican");

    for query in ["file:src/two.rs", "in:all walrus", "in:all pelican", "tokens:>219 tokens:<221"] {
        assert_eq!(home.list(query), [id(1)], "{query}");
    }
    assert_eq!(home.list("walrus OR pelican"), NONE);
}

#[test]
fn a_title_comes_from_the_best_source_and_is_no_activity() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let title = || home.session(&id(1))["title"].take();
    chat.log.add(&json!({"type": "summary", "summary": "Old"}));
    assert_eq!(title(), "Old");
    chat.log.add(&json!({"type": "ai-title", "aiTitle": "Generated"}));
    assert_eq!(title(), "Generated");
    write(&chat.side("custom-title.json"), r#"{"customTitle": "Beside"}"#);
    assert_eq!(title(), "Beside");
    chat.title("Given");
    assert_eq!(title(), "Given");
    assert_eq!(home.session(&id(1))["last_active"], chat.time);
}

#[test]
fn a_growing_file_is_read_on_and_a_rewritten_one_is_read_again() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.title("AAAA").user("word ".repeat(40_000)).log.raw(r#"{"type":"ai-ti"#);
    assert_eq!(home.json(&["show", &chat.id])["dropped"], json!({}));

    // Nobody edits a file's start in place, so this shows whether it is read twice.
    let edited = fs::read_to_string(&chat.log.path).unwrap().replace("AAAA", "BBBB");
    fs::write(&chat.log.path, &edited).unwrap();
    chat.log.raw("tle\",\"aiTitle\":\"x\"}\n");
    chat.time = ago(1);
    chat.assistant("appended");
    let session = &home.json(&["list", "appended"])["sessions"][0];
    assert_eq!((&session["title"], &session["last_active"]), (&json!("AAAA"), &json!(chat.time)));

    fs::write(&chat.log.path, edited.replace("word", "longer")).unwrap();
    assert_eq!(home.session(&chat.id)["title"], "BBBB");
}

#[test]
fn damage_costs_only_the_damaged_lines() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.log.raw("\u{feff}");
    chat.user("first").log.raw([&b"\r\n\r\n"[..], &[0; 500]].concat());
    chat.assistant("after padding").log.raw(r#"{"parentUuid":"record-2","uuid":"lost","mess"#);
    chat.last = json!("lost");
    chat.user("after a cut");
    chat.log.raw(b"{\"type\":\"user\",\"uuid\":\"z\",\"parentUuid\":\"record-3\",\"message\":{\"content\":\"\xff \\ud83d\"}}\r\n");

    assert_eq!(home.said(&chat.id), ["first", "after padding", "after a cut", "\u{fffd} \u{fffd}"]);
    assert_eq!(home.json(&["show", &chat.id])["dropped"]["unreadable"], 2);
}

#[test]
fn text_beside_a_huge_image_is_shown_and_the_size_is_told() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let image = json!({"type": "image", "source": {"data": "Qk0/".repeat(1_000_000)}});
    chat.user(json!([image, {"type": "text", "text": "what is this?"}])).assistant("a bitmap");
    assert_eq!(home.said(&chat.id), ["what is this?", "a bitmap"]);
    assert_eq!(home.list("size:>3mb"), [id(1)]);
}

#[test]
fn loops_and_strange_files_hide_nothing_else() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.record(
        json!({"type": "user", "parentUuid": "record-3", "message": {"content": "own parent"}}),
    );
    let project = chat.log.path.parent().unwrap();
    let looped = project.join(format!("{}.jsonl", id(2)));
    symlink(&looped, &looped).unwrap();
    symlink(project, project.with_file_name("-an-alias")).unwrap();
    fs::create_dir(project.join(format!("{}.jsonl", id(3)))).unwrap();
    write(&project.with_file_name(".DS_Store"), "");

    let list = home.run(&["--json", "list"]).json();
    assert_eq!((&list["total"], &list["sessions"][0]["messages"]), (&json!(1), &json!(3)));
    assert_eq!(list["warnings"].as_array().unwrap().len(), 1, "{list}");
}

#[test]
fn a_moved_session_is_listed_once_and_resumed_where_it_can_be_found() {
    let home = Home::new();
    let new = home.path().display().to_string();
    Chat::filed(&home, 1, "/gone").user("early").log.backdate(3);
    for mut chat in [Chat::filed(&home, 1, &new), Chat::filed(&home, 2, "/gone")] {
        chat.cwd = "/gone".into();
        chat.user("early").cwd.clone_from(&new);
        chat.user("late");
    }
    assert_eq!(home.find(""), [id(1), id(2)]);
    let launch = |number| home.json(&["resume", "--print", &id(number)]);
    let by_path = home.join(&format!(".claude/projects/-gone/{}.jsonl", id(2)));
    assert_eq!(launch(1)["argv"], json!(["claude", "--resume", id(1)]));
    assert_eq!(launch(2)["argv"], json!(["claude", "--resume", by_path]));
    assert_eq!([&launch(1)["cwd"], &launch(2)["cwd"]], [&json!(new); 2]);
    home.apply(&["delete", &id(1)]);
    assert_eq!(home.find(""), [id(2)]);
}

#[test]
fn a_copy_made_after_a_listing_is_the_same_session_until_both_have_gone() {
    let home = Home::new();
    Chat::filed(&home, 1, "/one").user("first").user("second").log.backdate(3);
    assert_eq!(home.said(&id(1)), ["first", "second"]);
    // The fuller one is read, though the copy is newer.
    Chat::filed(&home, 1, "/two").user("first");
    for (gone, said) in [("none", "second"), ("-one", "first")] {
        let _ = fs::remove_dir_all(home.join(".claude/projects").join(gone));
        assert_eq!(home.find(said), [id(1)]);
        assert_eq!(home.find(""), [id(1)]);
    }
    fs::remove_dir_all(home.join(".claude/projects/-two")).unwrap();
    assert_eq!(home.find(""), NONE);
}

#[test]
fn expiry_follows_the_files_time_and_the_settings() {
    let home = Home::new();
    let old = Chat::begun(&home, 1);
    old.log.backdate(28);
    Chat::begun(&home, 2);
    assert_eq!(home.list("is:expiring"), [id(1)]);
    write(&home.join(".claude/settings.json"), r#"{"cleanupPeriodDays": 90}"#);
    assert_eq!(home.list("is:expiring"), NONE);
    fs::remove_file(&old.log.path).unwrap();
    home.run(&["resume", "--print", &old.id]).exits(1);
}

#[test]
fn other_homes_are_found_and_the_agent_is_pointed_at_them() {
    let (mut home, laptop) = (Home::new(), Home::new());
    Chat::begun(&home, 1);
    Chat::begun(&laptop, 2);
    fs::rename(home.join(".claude"), home.join("elsewhere")).unwrap();
    home.set("CLAUDE_CONFIG_DIR", home.join("elsewhere"));
    let copy = laptop.join(".claude");
    let config =
        format!("[[homes]]\nagent = 'claude'\nname = 'laptop'\npath = {copy:?}\nread_only = true");
    let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    write(&home.join(folder).join("librarian/config.toml"), config);

    assert_eq!(home.find("agent:claude"), [id(1), id(2)]);
    let command = home.run(&["resume", "--print", &format!("claude@laptop:{}", id(2))]);
    command.prints(&format!("CLAUDE_CONFIG_DIR={}", copy.display()));
    home.run(&["rename", "--now", &id(2), "New"]).exits(1).mentions("read-only");
}

#[test]
fn records_without_ids_are_read_in_order() {
    let home = Home::new();
    let log = Log::new(home.join(&format!(".claude/projects/-app/{}.jsonl", id(1))));
    log.add(&json!({"type": "user", "message": {"content": "ask"}}));
    log.add(&json!({"type": "assistant", "message": {"content": "answer"}}));
    assert_eq!(home.said(&id(1)), ["ask", "answer"]);
}

#[test]
fn an_odd_count_costs_no_message_and_an_odd_message_is_reported() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let usage = json!({"input_tokens": "n/a", "output_tokens": 2.0});
    chat.user(7)
        .record(json!({"type": "assistant", "message": {"content": "kept", "usage": usage}}));
    home.run(&["show", &chat.id]).prints("kept").warns("1 line could not be read");
}

#[test]
fn images_and_files_are_counted_and_one_alone_is_a_prompt() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let image = json!({"type": "image", "source": {"data": "QUJD"}});
    chat.user(json!([image])).record(json!({"type": "attachment", "attachment": {"type": "file"}}));
    chat.user(json!([{"type": "tool_result", "tool_use_id": "a", "content": [image]}]));
    chat.assistant(r#"It has "type":"image" in it."#);
    assert_eq!(home.said(&chat.id)[0], "[attachment]");
    assert_eq!(home.json(&["show", &chat.id])["dropped"], json!({"tool": 1, "attachment": 3}));
}
