//! Every word that the user typed, once and in its place.

use serde_json::{Value, json};

use super::fixture::{A, B, append, based_on, call, event, home, item, line, output, turns};
use crate::support::NONE;

fn legacy() -> Value {
    json!({"history_mode": "legacy"})
}

fn said(kind: &str, text: &str) -> Value {
    event(json!({"type": kind, "message": text}))
}

fn question_and_answer() -> [Value; 2] {
    let asked = [("z", "Which clay?"), ("a", "Which cone?")];
    let asked = asked.map(|(id, question)| json!({"id": id, "question": question}));
    let answers =
        json!({"a": {"answers": ["Six"]}, "z": {"answers": ["Red", "user_note: not gritty"]}});
    [
        call("q", "request_user_input", json!({"questions": asked})),
        output("q", &json!({"answers": answers}).to_string()),
    ]
}

const ANSWERS: &str = "> Which clay?\n\nRed\nnot gritty\n\n> Which cone?\n\nSix";

#[test]
fn answers_are_the_users_and_begin_no_turn() {
    let (home, codex) = home();
    let file = codex.rollout(A, legacy(), &[said("user_message", "Make a pot")]);
    append(&file, &question_and_answer());
    append(&file, &[said("agent_message", "Made."), said("user_message", "Another")]);
    append(&file, &question_and_answer());
    assert_eq!(home.said(A), ["Make a pot", ANSWERS, "Made.", "Another", ANSWERS]);
    assert_eq!(home.find("gritty"), [A]);

    append(&file, &[event(json!({"type": "thread_rolled_back", "num_turns": 1}))]);
    assert_eq!(home.said(A), ["Make a pot", ANSWERS, "Made."]);
    home.ok(&["fork", A, "--title", "Early", "--at", "2"]);
    assert_eq!(home.said("Early"), ["Make a pot", ANSWERS]);
}

#[test]
fn a_proposed_plan_is_a_reply_once_in_either_form() {
    let (home, codex) = home();
    let seen = json!([{"text": "<proposed_plan>\n# Wedge it\n</proposed_plan>"}]);
    let plan = [
        item(json!({"type": "Plan", "text": "# Wedge it"})),
        line("response_item", json!({"type": "message", "role": "assistant", "content": seen})),
    ];
    codex.rollout(A, Value::Null, &plan);
    codex.rollout(B, legacy(), &plan);
    assert_eq!([home.said(A), home.said(B)], [["# Wedge it"]; 2]);
}

#[test]
fn commands_keep_their_words_and_what_codex_adds_stays_out() {
    let (home, codex) = home();
    let goal = |words| event(json!({"type": "thread_goal_updated", "goal": {"objective": words}}));
    let reply = json!([{"question": "Glaze?", "answer": "Celadon"}]);
    let reply =
        format!("<send_user_message_question_reply>\n{reply}\n</send_user_message_question_reply>");
    let records = [
        said("user_message", "<environment_context>\nhere\n</environment_context>"),
        said("user_message", "\n# Files mentioned by the user:\n\n## My request for Codex:\nLook"),
        goal("Fire it all"),
        said("agent_message", "Firing."),
        goal("Fire it all"),
        call("g", "create_goal", json!({})),
        goal("The model's own"),
        event(json!({"type": "entered_review_mode", "target": {"instructions": "the rims"}})),
        said("user_message", "Review the rims, and give findings."),
        event(json!({"type": "exited_review_mode"})),
        said("user_message", &reply),
        said("user_message", "<turn_aborted> is in the log. Why?"),
    ];
    codex.rollout(A, legacy(), &records);
    let typed = [
        "Look",
        "/goal Fire it all",
        "Firing.",
        "/review the rims",
        "> Glaze?\n\nCeladon",
        "<turn_aborted> is in the log. Why?",
    ];
    assert_eq!(home.said(A), typed);
}

#[test]
fn what_a_rewind_left_in_the_earlier_file_is_a_branch_and_a_forks_original_is_not() {
    let (home, codex) = home();
    let first = codex.thread(A, None, Value::Null, &["Name it", "Crumb."]);
    let base = based_on(A, &first);
    append(&first, &turns(&["More royal", "King Crumb."]));
    let rewound = "01970000-0000-7000-8000-00000000000d";
    let second = codex.rollout(&format!("{A}_{rewound}"), base.clone(), &turns(&["Short", "Bo."]));
    codex.db.execute("UPDATE threads SET rollout_path = ?", [second.to_str()]).unwrap();
    codex.thread(B, None, base, &["Longer", "Crumbelina."]);
    assert_eq!(home.json(&["show", A])["dropped"]["undone"], 2);
    assert_eq!(home.json(&["show", B])["dropped"]["undone"], Value::Null);
    assert_eq!(home.find("royal"), NONE);
}
