//! `secrets`.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool};
use crate::assist::reply::{self, ROOM};
use crate::session::Result;

/// List the keys, tokens and passwords that sessions hold, masked. No tool returns a secret itself.
/// Tell the user to rotate them; `stage` with the action redact proposes taking them out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    /// Only the sessions that match this search strictly, or the one with this `ref`; else all
    #[serde(default)]
    query: String,
    /// The `next_offset` of the page before
    #[serde(default)]
    offset: usize,
}

impl Tool for Secrets {
    const NAME: &str = "secrets";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let found = call.library.secrets(&self.query, &call.progress)?;
        call.warn(found.warnings());
        let all = found.forms();
        let (total, shown) = (all.len(), reply::page(all.into_iter().skip(self.offset), ROOM));
        Ok(json!({
            "total": total,
            "scanned": found.scanned,
            "complete": found.unscanned.is_empty() && !call.refresh.unreadable && !call.refresh.unreadable_elsewhere,
            "next_offset": reply::next(self.offset, shown.len(), total),
            "secrets": shown,
        }))
    }
}
