//! The MCP server, `connect`, `ask` and `--with`.

mod connecting;
mod delegating;
mod files;
mod protocol;
mod real;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Hermes, Home};

/// An MCP client of `librarian mcp`.
pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn named(home: &Home, name: &str) -> Self {
        let mut command = home.command(&["mcp"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}});
        assert_eq!(
            client.request("initialize", hello)["result"]["serverInfo"]["name"],
            "librarian"
        );
        client.send(br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        client
    }

    pub fn of(home: &Home) -> Self {
        Self::named(home, "tester")
    }

    fn send(&mut self, line: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send(request.to_string().as_bytes());
        self.receive()
    }

    /// The text that the model would read.
    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(reply["result"]["isError"], is_error, "{reply}");
        reply["result"]["content"][0]["text"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments, false)).unwrap()
    }

    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, saying: &str) {
        let error: Value = serde_json::from_str(&self.text(tool, arguments, true)).unwrap();
        let said = format!("{} {}", error["error"].as_str().unwrap(), error["try"]);
        assert!(said.contains(saying), "{said}");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn pricing() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    let talk =
        ["What should a seat cost?", "Say 24 for Q3 pricing.", "Agreed", "It starts in July."];
    hermes.session("a").title("Seats").chat(&talk).days_old(3);
    hermes.session("b").title("Seats again").chat(&talk).days_old(4);
    hermes
        .session("c")
        .title("Redis")
        .chat(&["Why the timeout in ENG-7?", "A full pool."])
        .days_old(5);
    (home, hermes)
}
