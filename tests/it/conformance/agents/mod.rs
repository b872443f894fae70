//! Each agent's side of the suite.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod hermes;
mod opencode;
mod pi;
mod qwen;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde_json::Value;

pub(super) use self::claude::Claude;
pub(super) use self::codex::Codex;
pub(super) use self::copilot::Copilot;
pub(super) use self::gemini::Gemini;
pub(super) use self::hermes::Hermes;
pub(super) use self::opencode::OpenCode;
pub(super) use self::pi::Pi;
pub(super) use self::qwen::Qwen;

/// Adds records in one write, if the file is there.
fn append(file: &Path, records: &[Value]) -> bool {
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    let opened = File::options().append(true).open(file);
    opened.map(|mut file| file.write_all(text.as_bytes()).unwrap()).is_ok()
}
