//! The vault's state, and what is on the disk.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::{Call, Tool};
use crate::assist::reply;
use crate::library::json;
use crate::session::Result;

/// Show whether the vault, which keeps a copy of every session, is on; what it holds from each
/// machine; how many sessions their agents may soon delete; and what takes up the disk. Only the
/// user turns it on (`librarian vault on`) or compacts the databases (`librarian compact`).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Vault {}

impl Tool for Vault {
    const NAME: &str = "vault";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let status = call.library.vault_status()?;
        let mut answer = json::vault(&status);
        answer["at_risk"] = call.library.expiring().len().into();
        answer["disk"] = json::disk_use(&call.library.disk_use());
        Ok(reply::bounded(answer))
    }
}
