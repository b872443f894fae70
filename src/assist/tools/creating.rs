//! `park`, `fork` and `split`.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool, changing};
use crate::create;
use crate::library::{Library, Made};
use crate::session::{Error, Result};

/// Reserve an empty session with a title, to resume later. One that has the title is reused. No
/// model is run. Answer the user with the `status` line alone, and start no work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Park {
    /// The title, exactly
    title: String,
    /// hermes, claude or codex; by default, the agent that is calling
    agent: Option<String>,
    /// The model to resume it on; else the agent's default
    model: Option<String>,
    /// The provider of that model, as the agent's configuration names it
    provider: Option<String>,
    /// Take the model on trust, without looking for it in the provider's list
    #[serde(default)]
    no_verify: bool,
}

impl Tool for Park {
    const NAME: &str = "park";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let Self { title, agent, model, provider, no_verify: unverified } = self;
        // Clients go by names such as "claude-code".
        let client = call.author.to_string();
        let caller = || Library::agents().find(|agent| client.starts_with(agent)).map(Into::into);
        let agent = agent.or_else(caller);
        let park = create::Park { title, agent, model, provider, unverified, acknowledge: false };
        let made = create::park(&call.library, &park, &call.author, &call.progress)?;
        let (id, model) = (&made.session.id, made.session.model.as_deref().unwrap_or("default"));
        let status = format!("SESSION_ID={id} MODEL={model} STATUS=parked");
        let mut answer = report(call, made)?;
        answer["status"] = status.into();
        Ok(answer)
    }
}

/// Make a follow-up session that carries another's history, in its own agent or another. The
/// original is not touched. It is made at once and logged, and the user can undo it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    /// The original: its `ref`, id or exact title
    r#ref: String,
    /// The agent to go on in, such as codex; else the original's. Another agent gets the messages,
    /// and a line of text for each tool call
    to: Option<String>,
    /// The fork's title; else the original's, with "(fork)" unless it goes to another agent
    title: Option<String>,
    /// The last message to carry, as `read` numbers them; else all
    at: Option<usize>,
    /// What the fork is for. It becomes the last prompt
    focus: Option<String>,
    /// Only say what would be carried, and what would not
    #[serde(default)]
    dry_run: bool,
}

impl Tool for Fork {
    const NAME: &str = "fork";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let Self { r#ref, to, title, at, focus, dry_run } = self;
        let (original, fork) = (call.session(&r#ref)?, create::Fork { title, at, focus, to });
        if dry_run {
            return Ok(create::propose_fork(&call.library, &original, &fork, &call.author)?.json());
        }
        let made = create::fork(&call.library, &original, &fork, &call.author)?;
        let detail = made.detail.clone();
        let mut answer = report(call, made)?;
        answer["detail"] = detail.into();
        Ok(answer)
    }
}

/// Propose one fork of a session for each item, such as each ticket, for the user to resume later.
/// It only adds rows to the plan, and runs none of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The original: its `ref`, id or exact title
    r#ref: String,
    /// Each becomes a fork's title and brief
    #[serde(default)]
    items: Vec<String>,
    /// Add an item for each ticket key, such as ENG-142, that the session mentions
    #[serde(default)]
    tickets: bool,
    /// The last message to carry, as `read` numbers them; else all
    at: Option<usize>,
}

impl Tool for Split {
    const NAME: &str = "split";

    fn run(mut self, call: &mut Call<'_>) -> Result<Value> {
        let original = call.session(&self.r#ref)?;
        if self.tickets {
            self.items.extend(create::tickets(&call.library, &original)?);
        }
        if self.items.is_empty() {
            return Err(Error::usage("there is nothing to split it by").hint("name the `items`"));
        }
        changing::outcome(
            call,
            &create::split(&call.library, &original, &self.items, self.at, &call.author)?,
        )
    }
}

fn report(call: &Call<'_>, made: Made) -> Result<Value> {
    Ok(json!({
        "session": call.form(made.session)?,
        "reused": made.commit.is_none(),
        "undo": made.commit.map(|number| format!("librarian undo {number}")),
        "notes": made.notes,
    }))
}
