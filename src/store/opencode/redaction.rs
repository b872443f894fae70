//! Where OpenCode keeps a session's text outside its own rows.

use super::OpenCode;
use crate::store::secrets::{FileKind, Traces};

pub fn traces(OpenCode { id, folder, environment, .. }: &OpenCode) -> Traces {
    let traces = Traces::default()
        .folder(&folder.join("tool-output"), FileKind::Mixed)
        .folder(&folder.join("log"), FileKind::Mixed);
    let state = environment.expand(environment.var("XDG_STATE_HOME").unwrap_or("~/.local/state"));
    let prompts =
        ["prompt-history.jsonl", "prompt-stash.jsonl"].into_iter().filter(|_| id.is_in_own_home());
    prompts.fold(traces, |traces, name| {
        traces.file(state.join("opencode").join(name), FileKind::Mixed)
    })
}
