//! Work that the user's own agent does in place of our rules. Each kind has two steps: a request,
//! which sends nothing and says what it would send, and the call that sends it.

mod router;
mod titles;

use serde_json::{Value, json};

use super::Library;
use crate::one_shot::Asker;
use crate::session::{Progress, Result, format};
use crate::store::Agent;

/// How it went with the agent.
#[derive(Clone, Debug)]
pub struct Delegation {
    pub agent: &'static str,
    /// Why our own result stands, in whole or in part, as a sentence for the user.
    pub fallback: Option<String>,
}

impl Delegation {
    pub fn json(&self) -> Value {
        json!({ "agent": self.agent, "fallback": self.fallback })
    }
}

impl Library {
    fn asker(&self, agent: &Agent, progress: &Progress) -> Result<Asker> {
        Asker::new(agent, &self.connections().setup(agent)?, &self.environment, progress)
    }
}

/// `what` is the text that goes.
fn announcement(agent: &Agent, what: &str, bytes: u64, requests: usize, masked: usize) -> String {
    let masked = match masked {
        0 => "No credential was found in it".into(),
        _ => format!("Masked first: {}", format::count(masked, "possible credential")),
    };
    format!(
        "Sending {what} ({}, in {}) to {}, and so to its model provider. {masked}. It gets no \
         tools, and saves no session.",
        format::size(bytes),
        format::count(requests, "part"),
        agent.title,
    )
}
