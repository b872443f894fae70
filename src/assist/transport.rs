//! One JSON-RPC message a line. `rmcp`'s own transport drops a line that is not JSON without a
//! word, which leaves its sender waiting.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ErrorCode, JsonRpcNotification, JsonRpcRequest, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::state::ServerState;
use crate::session::{format, text};

const LONGEST_LINE: u64 = 4 * 1024 * 1024;

pub struct Lines {
    received: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    state: Arc<Mutex<ServerState>>,
}

impl Lines {
    pub fn open(state: Arc<Mutex<ServerState>>) -> Self {
        let (sender, received) = mpsc::unbounded_channel();
        std::thread::spawn(move || listen(&sender));
        Self { received, state }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.received.recv().await;
        if message.is_none() {
            // Calls that came before the end of input are still answered, however slow they are.
            tokio::task::yield_now().await;
            drop(self.state.lock().await);
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let mut output = io::stdout().lock();
    writeln!(output, "{}", serde_json::to_string(message)?)?;
    output.flush()
}

fn listen(sender: &mpsc::UnboundedSender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        let parsed = match length as u64 {
            0 => return Ok(()),
            LONGEST_LINE if !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                let why = format!("a message may have at most {}", format::size(LONGEST_LINE));
                Err(fault(&leading_id(&line), ErrorCode::INVALID_REQUEST, &why))
            }
            _ => parse(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)),
        };
        match parsed {
            Ok(None) => {}
            Ok(Some(message)) => sender.send(message).map_err(io::Error::other)?,
            Err(reply) => write(&reply)?,
        }
    }
}

/// The message, if it needs handling; else the error to send back.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line).map_err(|cause| {
        let why = format!("that is not JSON ({cause}); send one message on each line");
        fault(&Value::Null, ErrorCode::PARSE_ERROR, &why)
    })?;
    let has = |member| value.get(member).is_some();
    // We ask nothing, and answering an error with an error could go on for ever.
    let is_answer = has("result") || has("error");
    if is_answer && !has("method") {
        return Ok(None);
    }
    let (method, params) = (&value["method"], &value["params"]);
    let is_call = params["name"].is_string()
        && (params["arguments"].is_object() || params.get("arguments").is_none());
    if has("id") && method == "tools/call" && !is_call {
        let why = "a call needs the tool's `name`, and its `arguments` as an object";
        return Err(fault(&value["id"], ErrorCode::INVALID_PARAMS, why));
    }
    // Parsing it as any message would compile the parsers of all answers too.
    if !has("id") && method.is_string() {
        let notification = JsonRpcNotification::deserialize(&value).ok().filter(|_| !is_answer);
        return Ok(notification.map(ClientJsonRpcMessage::Notification));
    }
    let request = JsonRpcRequest::deserialize(&value).ok().filter(|_| !is_answer);
    let request = request.ok_or_else(|| {
        let why = r#"a request is one object, with "jsonrpc": "2.0", an id and a method"#;
        fault(&value["id"], ErrorCode::INVALID_REQUEST, why)
    })?;
    Ok(Some(ClientJsonRpcMessage::Request(request)))
}

/// The id of a message that was cut short, if it comes before the parameters.
fn leading_id(start: &[u8]) -> Value {
    let head = memchr::memmem::find(start, br#""params""#)
        .and_then(|at| serde_json::from_slice(&[&start[..at], br#""":0}"#].concat()).ok());
    head.map_or(Value::Null, |head: Value| head["id"].clone())
}

fn fault(id: &Value, code: ErrorCode, why: &str) -> Value {
    let id = Some(id).filter(|id| id.is_string() || id.is_number());
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code.0, "message": text::one_line(why) } })
}
