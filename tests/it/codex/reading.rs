use std::fs::{self, File};
use std::io::Write;

use serde_json::{Value, json};

use super::fixture::{A, B, C, Codex, append, based_on, home, line, turns};
use crate::support::{Home, NONE};

#[test]
fn each_message_is_shown_once_and_tools_are_kept_apart() {
    let (home, codex) = home();
    let file = codex.thread(A, Some("Kiln"), Value::Null, &["again", "Fired.", "again", "Fired."]);
    let patch = "*** Begin Patch\n*** Update File: src/glaze.rs\n";
    append(
        &file,
        &[
            line(
                "response_item",
                json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": "1"}),
            ),
            line(
                "response_item",
                json!({"type": "custom_tool_call_output", "call_id": "1", "output": "celadon"}),
            ),
            line(
                "compacted",
                json!({"message": "Another language model started to solve this.\nsummary"}),
            ),
            line("hologram", json!(7)),
        ],
    );
    codex.sub_agent(B, A, &["Harbour route", "Seven stops."]);
    assert_eq!(home.said("Kiln"), ["again", "Fired.", "again", "Fired."]);
    assert_eq!(home.find("is:any"), [A]);
    assert_eq!(home.find("file:src/glaze.rs"), [A]);
    assert_eq!(home.find("celadon OR harbour OR summary"), NONE);
    assert_eq!(home.find("in:all celadon harbour"), [A]);
    assert!(crate::exporting::quotes_summary(&home, A, "summary"));
}

#[test]
fn a_rewound_thread_is_one_session_without_its_abandoned_turn() {
    let (home, codex) = home();
    let first = codex.thread(A, None, Value::Null, &["Name it", "Crumb."]);
    let base = based_on(A, &first);
    append(&first, &turns(&["More royal", "King Crumb."]));
    assert_eq!(home.find("royal"), [A]);
    let second = codex.rollout(&format!("{A}_{B}"), base, &turns(&["Shorter", "Bo."]));
    codex.db.execute("UPDATE threads SET rollout_path = ?", [second.to_str()]).unwrap();
    assert_eq!(home.said(A), ["Name it", "Crumb.", "Shorter", "Bo."]);
    assert_eq!(home.find("royal"), NONE);

    // Codex compresses old files, and the offsets still count uncompressed bytes.
    let packed = zstd::encode_all(File::open(&first).unwrap(), 1).unwrap();
    fs::write(first.with_extension("jsonl.zst"), packed).unwrap();
    fs::remove_file(first).unwrap();
    assert_eq!(home.said(A), ["Name it", "Crumb.", "Shorter", "Bo."]);
}

#[test]
fn earlier_forms_are_read() {
    let (home, codex) = home();
    let event = |kind, text| line("event_msg", json!({"type": kind, "message": text}));
    codex.rollout(
        A,
        json!({"history_mode": null}),
        &[
            event(
                "user_message",
                "# Context from my IDE setup:\n## My request for Codex:\nSeat them",
            ),
            event("agent_message", "Seated."),
            event("user_message", "Tenors up"),
            line("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
        ],
    );
    let naming = |name| format!("{}\n", json!({"id": A, "thread_name": name}));
    fs::write(codex.home.join("session_index.jsonl"), naming("Old") + &naming("Choir")).unwrap();
    assert_eq!(home.said("Choir"), ["Seat them", "Seated."]);

    let item = |role, text| json!({"type": "message", "role": role, "content": [{"text": text}]});
    let bare = [json!({"id": B}), item("user", "<environment_context>"), item("user", "Sharpen")];
    fs::write(codex.path(B), bare.map(|line| format!("{line}\n")).concat()).unwrap();
    assert_eq!(home.said(B), ["Sharpen"]);
}

#[test]
fn damage_costs_only_what_is_damaged() {
    let (home, codex) = home();
    let file = codex.thread(A, Some("Odd"), Value::Null, &["one", "two"]);
    let text = fs::read_to_string(&file).unwrap().replace('\n', "\r\n\n");
    fs::write(&file, [b"\xef\xbb\xbf", text.as_bytes(), &[0; 500], b"{\"cut\n\xff\n"].concat())
        .unwrap();
    append(&file, &turns(&["three", "four"]));
    File::options().append(true).open(&file).unwrap().write_all(b"{\"timestamp\":").unwrap();
    std::os::unix::fs::symlink(codex.home.join("sessions"), codex.home.join("sessions/loop"))
        .unwrap();
    fs::write(codex.path(B).with_extension("jsonl.zst"), "not compressed").unwrap();
    codex.rollout(
        C,
        json!({"history_base": {"thread_id": C, "end_byte_offset": 9}}),
        &turns(&["a", "b"]),
    );

    assert_eq!(home.said("Odd"), ["one", "two", "three", "four"]);
    assert_eq!(home.json(&["show", A])["dropped"]["unreadable"], 3);
    home.run(&["list"]).warns(B).prints("Odd");
    home.run(&["show", C]).mentions("missing");
}

#[test]
fn a_file_with_no_whole_line_does_not_pass_for_empty() {
    let (home, codex) = home();
    let file = codex.thread(A, None, Value::Null, &["one", "two"]);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace('\n', "\r")).unwrap();
    home.run(&["show", A]).mentions("could not be read");
}

#[test]
fn opening_a_thread_is_no_activity() {
    let (home, codex) = home();
    let file = codex.thread(A, None, Value::Null, &["one", "two"]);
    let mut opened =
        line("event_msg", json!({"type": "thread_settings_applied", "pad": "x ".repeat(50_000)}));
    opened["timestamp"] = json!("2025-09-01T00:00:00Z");
    append(&file, &[opened]);
    assert_eq!(home.session(A)["last_active"], "2025-06-15T10:00:00.000Z");
}

#[test]
fn resuming_points_codex_at_the_home() {
    let mut home = Home::new();
    Codex::create(&home.join("other")).thread(A, Some("Kiln"), Value::Null, &["one", "two"]);
    home.set("CODEX_HOME", home.join("other"));
    let launch = home.json(&["resume", "--print", "Kiln"]);
    assert_eq!(launch["argv"], json!(["codex", "resume", A]));
    assert_eq!(launch["env"], json!({"CODEX_HOME": home.join("other")}));
}

#[test]
fn images_are_counted_in_prompts_of_either_form_and_in_output() {
    let (home, codex) = home();
    let image = json!({"type": "input_image", "image_url": "data:image/png;base64,QUJD"});
    let content =
        json!([{"type": "text", "text": "Look"}, {"type": "local_image", "path": "a.png"}]);
    let prompt =
        json!({"type": "item_completed", "item": {"type": "UserMessage", "content": content}});
    let output = json!({"type": "function_call_output", "output": [image]});
    codex.rollout(A, Value::Null, &[line("event_msg", prompt), line("response_item", output)]);
    let prompt =
        json!({"type": "user_message", "message": "", "images": ["a"], "local_images": ["b"]});
    codex.rollout(B, json!({"history_mode": "legacy"}), &[line("event_msg", prompt)]);
    for id in [A, B] {
        assert_eq!(home.json(&["show", id])["dropped"]["attachment"], 2, "{id}");
    }
}
