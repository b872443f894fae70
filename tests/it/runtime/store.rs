//! A store of the unified runtime. It follows Hermes's source, and was not made by running it.

use serde_json::{Value, json};

use crate::safety::stores::{RUNTIME, newer};
use crate::support::{Hermes, Home};

pub fn empty() -> (Home, Hermes) {
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    (home, hermes)
}

/// `one` was reset to `two`, which was compressed to `three`. Each row of theirs, and of their
/// ledger, that holds any text has the word "otter". `other` is a conversation of its own.
pub fn conversation() -> (Home, Hermes) {
    let (home, hermes) = empty();
    hermes.session("one").title("Weirs").chat(&["otter before", "otter seen"]).usage(3, 0.1);
    hermes.edit("one").delegate("sub").user("otter count").ended("agent_close");
    reset(&hermes, "one", "two");
    hermes.edit("two").user("otter after").continuation("three").user("otter on");
    hermes.edit("three").ended("cli_close");
    bind(&hermes, &["one", "two", "three"]);
    admit(&hermes, "one", "otter before", "terminal");
    work(&hermes, "three", "otter history", 2);
    let edit = json!({"result": {"session_id": "one", "target_message": {"content": "otter"}}});
    put(&hermes, "gateway.mutation.v1.rewind", &edit);
    let edit = json!({"result": {"previous_target_session_id": "two", "summary": "otter"}});
    put(&hermes, "gateway.mutation.v1.compress", &edit);
    for key in [
        "local_legacy.v1:one",
        "viewer_close.v1:one",
        "api.settings.v1.two",
        "api.binding.v1.two",
        "history_control.v1.one",
        "deferred_pick.v1.one",
    ] {
        put(&hermes, &format!("gateway.{key}"), &json!({"note": "otter"}));
    }
    hermes.sql("INSERT INTO state_meta VALUES ('gateway.api.conversation.v1.otter', 'three')");

    hermes.session("other").title("Other").chat(&["heron", "grey"]).ended("cli_close");
    bind(&hermes, &["other"]);
    admit(&hermes, "other", "heron", "terminal");
    work(&hermes, "other", "heron", 1);
    let edit = json!({"result": {"session_id": "other", "title": "heron"}});
    put(&hermes, "gateway.mutation.v1.rename", &edit);
    (home, hermes)
}

/// `/new`.
pub fn reset(hermes: &Hermes, from: &str, to: &str) {
    hermes.edit(from).ended("session_reset");
    hermes.session(to).parent(from).set("model_config", json!({"_reset_from": from}).to_string());
}

pub fn put(hermes: &Hermes, key: &str, value: &Value) {
    let sql = "INSERT OR REPLACE INTO state_meta VALUES (?, ?)";
    hermes.connect().execute(sql, [key, &value.to_string()]).unwrap();
}

/// Gives these rows one receipt and one route.
pub fn bind(hermes: &Hermes, lineage: &[&str]) {
    let (owner, entry) = (lineage[0], json!({"session_id": lineage.last()}));
    let route = format!("agent:main:local:dm:{owner}");
    let mut receipt = json!({"session_id": owner, "route": route, "entry": entry, "policy": {}});
    if lineage.len() > 1 {
        receipt["lineage"] = json!(lineage);
    }
    put(hermes, &format!("gateway.local_policy.v1:{owner}"), &receipt);
    hermes.sql(&format!("REPLACE INTO gateway_routing VALUES ('', '{route}', '{entry}', 1)"));
    for id in lineage {
        hermes.edit(id).set("chat_id", owner).set("session_key", &route).set("user_id", "me");
    }
}

/// The statements that enter a prompt and its result, if the session is there.
pub fn admission(id: &str, text: &str, status: &str) -> String {
    format!(
        "INSERT INTO session_admissions (admission_id, request_id, principal_id, target_session_id,
             lineage_json, payload_json, payload_digest, intent, status, owner_epoch, generation)
         SELECT hex(randomblob(16)), hex(randomblob(8)), 'me', id, json_array(id),
             json_object('text', '{text}'), 'digest', 'queue', '{status}', 1, 1
         FROM sessions WHERE id = '{id}';
         INSERT INTO state_meta
         SELECT 'gateway.admission.result.v1.' || admission_id,
             json_object('result', json_object('final_response', '{text}'))
         FROM session_admissions WHERE seq = last_insert_rowid() AND changes() > 0;"
    )
}

pub fn admit(hermes: &Hermes, id: &str, text: &str, status: &str) {
    hermes.sql(&admission(id, text, status));
}

/// A finished worker. Each of its receipts counts for about 250 bytes of a slice.
pub fn work(hermes: &Hermes, id: &str, text: &str, receipts: u32) {
    hermes.sql(&format!(
        "INSERT INTO worker_executions VALUES ('w-{id}', '{id}', 'compute', 1, 1, 'terminal', 'digest', {receipts});
         WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {receipts})
         INSERT INTO worker_receipts SELECT 'w-{id}', i, 'digest', json_quote('{text}') FROM n"
    ));
}

/// How many rows of any table hold this word.
pub fn count(hermes: &Hermes, word: &str) -> usize {
    hermes.dump().values().flatten().filter(|row| row.contains(word)).count()
}

pub fn retired(hermes: &Hermes) -> Vec<String> {
    hermes.values(
        "SELECT substr(key, 28) FROM state_meta
         WHERE key GLOB 'gateway.retired_session.v1.*' AND value ->> 'retired_at' > 0 ORDER BY key",
    )
}

/// Stages the delete, which must be blocked for this reason and change nothing.
#[track_caller]
pub fn assert_blocked(home: &Home, hermes: &Hermes, id: &str, reason: &str) {
    let before = hermes.dump();
    home.ok(&["delete", id, "--force"]);
    home.try_commit().exits(1).prints(reason);
    hermes.assert_unchanged(&before);
    home.ok(&["plan", "clear"]);
}
