//! Every word that the user typed is the user's, once, and nothing else is.

use serde_json::{Value, json};

use super::Chat;
use super::common::id;
use crate::support::Home;

const REFUSED: &str = "The user doesn't want to proceed with this tool use. It was rejected.";

fn queue(chat: &mut Chat, operation: &str, content: impl Into<Value>) {
    let content = content.into();
    chat.log.add(&json!({"type": "queue-operation", "operation": operation, "content": content}));
}

fn attached(prompt: &str) -> Value {
    let attachment = json!({"type": "queued_command", "commandMode": "prompt", "prompt": prompt});
    json!({"type": "attachment", "attachment": attachment})
}

fn meta(text: &str) -> Value {
    json!({"type": "user", "isMeta": true, "message": {"content": text}})
}

#[test]
fn the_words_of_a_refusal_are_said_and_a_quotation_of_one_is_not() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let with_words =
        format!("{REFUSED} To tell you how to proceed, the user said:\nnot here\nor there");
    chat.user("go").call("Bash", json!({"command": "ls"})).failure(&with_words);
    chat.call("Bash", json!({})).failure(&format!("{REFUSED} STOP what you are doing."));
    chat.call("Bash", json!({})).result(&with_words, Value::Null);
    chat.call("Bash", json!({})).failure(&format!("Exit code 1\n{with_words}"));
    let older = "The user provided the following reason for the rejection:  use the small one";
    chat.call("Edit", json!({})).failure(&format!("{REFUSED} {older}"));
    let to_chat = "the user said:\nThe user wants to clarify these questions.\n Questions asked:\n\
                   - \"Cone?\"\n  Answer: Six\n- \"Glaze?\"\n  (No answer provided)";
    chat.call("AskUserQuestion", json!({})).failure(&format!("{REFUSED} {to_chat}"));

    let said = ["go", "not here\nor there", "use the small one", "> Cone?\n\nSix"];
    assert_eq!(home.said(&chat.id), said);
    assert_eq!(home.list("small one"), [id(1)]);
}

#[test]
fn an_answer_comes_with_its_question_and_its_notes() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let details =
        json!({"answers": {"Cone?": "Six"}, "annotations": {"Cone?": {"notes": "slowly"}}});
    chat.user("go").call("AskUserQuestion", json!({})).result("answered", details);
    let text = r#"User has answered your questions: "Hold?"="No". You can now continue."#;
    chat.call("AskUserQuestion", json!({})).result(text, Value::Null);
    assert_eq!(home.said(&chat.id), ["go", "> Cone?\n\nSix\nslowly", "> Hold?\n\nNo"]);
}

#[test]
fn a_queued_prompt_is_said_once_however_it_was_logged() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user("go");
    queue(&mut chat, "enqueue", "<task-notification>done</task-notification>");
    queue(&mut chat, "enqueue", "only queued");
    chat.assistant("one");
    queue(&mut chat, "remove", Value::Null);
    queue(&mut chat, "remove", Value::Null);
    chat.assistant("two");
    queue(&mut chat, "enqueue", "then attached");
    queue(&mut chat, "remove", Value::Null);
    chat.record(attached("then attached")).assistant("three");
    queue(&mut chat, "enqueue", "attached first");
    queue(&mut chat, "enqueue", json!([{"type": "text", "text": "a turn"}]));
    chat.log.add(&attached("attached first"));
    queue(&mut chat, "remove", Value::Null);
    chat.assistant("four");
    queue(&mut chat, "dequeue", Value::Null);
    chat.user("a turn").assistant("five").user("only queued");
    queue(&mut chat, "enqueue", "never sent");

    let said =
        "go,one,only queued,two,then attached,three,attached first,four,a turn,five,only queued";
    assert_eq!(home.said(&chat.id).join(","), said);
    assert_eq!(home.list("in:all \"never sent\""), [id(1)]);
    home.ok(&["fork", &chat.id, "--at", "7", "--title", "Forked"]);
    let fork = home.list("title:Forked").remove(0);
    assert_eq!(home.said(&fork), said.split(',').take(7).collect::<Vec<_>>());
}

#[test]
fn a_command_is_said_if_the_model_was_sent_its_template() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user("<command-name>/clear</command-name><command-args></command-args>");
    chat.record(meta("<local-command-caveat>Caveat</local-command-caveat>"));
    chat.user("<command-name>/model</command-name><command-args>opus</command-args>");
    chat.user("<local-command-stdout>Set</local-command-stdout>").record(meta("a note"));
    chat.user("<command-message>x</command-message><command-name>/fire</command-name><command-args>to cone 6</command-args>");
    chat.record(meta("You are a potter")).assistant("firing");
    chat.user("<command-name>/cool</command-name><command-args>slowly</command-args>")
        .assistant("ok");
    assert_eq!(home.said(&chat.id), ["/fire to cone 6", "firing", "/cool slowly", "ok"]);
    home.ok(&["fork", &chat.id, "--at", "1", "--title", "Forked"]);
    assert_eq!(home.said(&home.list("title:Forked")[0]), ["/fire to cone 6"]);
}

#[test]
fn what_others_wrote_in_the_users_name_stays_out() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user("<teammate-message teammate_id=\"a\">hello</teammate-message>");
    chat.user("Operation stopped by hook: no").user("<teammate-message> is leaking, why?");
    chat.user("<ide_opened_file>a.rs</ide_opened_file>\n<ide_selection>x</ide_selection> mend it");
    chat.user("and this\n<system-reminder>y</system-reminder>");
    assert_eq!(home.said(&chat.id), ["<teammate-message> is leaking, why?", "mend it", "and this"]);
}

#[test]
fn a_silent_branch_undoes_nothing_unless_a_rewind_is_recorded() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let early = chat.last.clone();
    chat.user("two").assistant("2").last = early.clone();
    chat.user("<bash-input>ls</bash-input>").user("three").last = early.clone();
    chat.record(json!({"type": "progress"})).assistant("3").last = json!("never written");
    chat.record(json!({"type": "progress"})).last = json!("nor this");
    chat.record(json!({"type": "system", "subtype": "compact_boundary"})).last = early;
    chat.user("<command-name>/exit</command-name>");
    assert_eq!(home.said(&chat.id)[2..], ["two", "2", "three", "3"]);
    assert_eq!(home.run(&["show", &chat.id]).stderr, "");

    chat.log.add(&json!({"type": "last-prompt", "explicit": true}));
    assert_eq!(home.said(&chat.id).len(), 2);
    assert_eq!(home.list("in:all three"), [id(1)]);
}

#[test]
fn a_summary_is_a_title_only_of_the_conversation_that_it_names() {
    let home = Home::new();
    let summary = |text, leaf| json!({"type": "summary", "summary": text, "leafUuid": leaf});
    let chat = Chat::begun(&home, 1);
    chat.log.add(&summary("Another's", "elsewhere"));
    Chat::new(&home, 2).log.add(&summary("Nobody's", "record-2"));
    assert_eq!(home.session(&chat.id)["title"], Value::Null);
    chat.log.add(&summary("Its own", "record-2"));
    chat.log.add(&summary("Another's", "elsewhere"));
    assert_eq!(home.session(&chat.id)["title"], "Its own");
    assert_eq!(home.session(&id(2))["title"], Value::Null);
}

#[test]
fn a_prompt_that_only_begins_like_a_note_is_kept() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let typed = ["Unknown skill: why is that?", "<goal> is a tag", "<bash-input>: what is it"];
    chat.user("Unknown skill: glaze").user("<goal> fire it </goal>");
    typed.iter().for_each(|text| _ = chat.user(*text));
    assert_eq!(home.said(&chat.id), typed);
}
