//! Bad messages, and the server's life.

use serde_json::json;

use super::{Client, pricing};
use crate::support::{Hermes, Home, strings};

#[test]
fn a_bad_line_gets_an_error_and_the_server_carries_on() {
    let (home, _hermes) = pricing();
    let mut client = Client::of(&home);
    let long = format!(r#"{{"id":9,"method":"ping","params":{{"a":"{}"}}}}"#, "x".repeat(5 << 20));
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], _, _); 9] = [
        (b"hello", -32700, None),
        (b"\xff\xfe{", -32700, None),
        (deep.as_bytes(), -32700, None),
        (b"[]", -32600, None),
        (br#"{"jsonrpc":"2.0","id":7}"#, -32600, Some(7)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (br#"{"jsonrpc":"2.0","id":7,"method":"no/such"}"#, -32601, Some(7)),
        (br#"{"jsonrpc":"2.0","id":8,"method":"tools/call","params":[]}"#, -32602, Some(8)),
        (long.as_bytes(), -32600, Some(9)),
    ];
    for (line, code, id) in cases {
        client.send(line);
        let reply = client.receive();
        assert_eq!((&reply["error"]["code"], reply["id"].as_i64()), (&json!(code), id), "{reply}");
    }
    client.send(b"\r\n{\"jsonrpc\":\"2.0\",\"id\":3,\"result\":{}}");
    assert_eq!(client.call("search", json!({"query": "redis"}))["total"], 1);
}

#[test]
fn no_tool_commits_and_a_bad_argument_is_named() {
    let (home, _hermes) = pricing();
    let mut client = Client::of(&home);
    let listed = client.request("tools/list", json!({}));
    let names = "search read secrets stage move unstage tidy plan log vault rename park fork split export handoff";
    assert_eq!(strings(&listed["result"]["tools"], "name").join(" "), names);
    let unknown = client.request("tools/call", json!({"name": "commit"}));
    assert!(unknown["error"]["message"].as_str().unwrap().contains("Only the user commits"));
    client.refuses("search", json!({"query": "a", "limit": "many"}), "argument \"limit\"");
    client.refuses("search", json!({"query": "older:soon"}), "older");
    client.refuses("search", json!({"sort": "best"}), "relevance");
    client.refuses("read", json!({}), "missing field `ref`");
    client.refuses("read", json!({"ref": "nowhere"}), "search tool");
    client.refuses("read", json!({"ref": "a", "from": i64::MAX}), "has 4 messages");
    client.refuses("park", json!({"title": "Later", "ack": true}), "unknown field `ack`");
    let far = json!({"query": "seat", "offset": u64::MAX, "limit": u64::MAX, "sort": null});
    assert_eq!(client.call("search", far)["sessions"], json!([]));
}

#[test]
fn a_call_before_the_end_of_input_is_answered() {
    let (home, _hermes) = pricing();
    let mut client = Client::of(&home);
    client.send(br#"{"jsonrpc":"2.0","id":"z","method":"tools/call","params":{"name":"tidy"}}"#);
    drop(client.server.stdin.take());
    assert_eq!(client.receive()["result"]["isError"], false);
    assert!(client.server.wait().unwrap().success());
    assert_eq!(home.ok(&["mcp"]), "");
}

#[test]
fn each_call_sees_new_sessions_and_new_stores() {
    let home = Home::new();
    let mut client = Client::of(&home);
    let found = client.call("search", json!({"query": "kiln"}));
    assert_eq!((&found["total"], &found["complete"]), (&json!(0), &json!(false)));
    let hermes = Hermes::create(&home.join(".hermes"));
    for (id, total) in [("a", 1), ("b", 2)] {
        hermes.session(id).chat(&["the kiln", "is hot"]);
        assert_eq!(client.call("search", json!({"query": "kiln"}))["total"], total);
    }
}
