//! The report on a shell command that some agents give the model: its output between named fields.

use crate::session::CallStatus;

/// How the lines begin that follow a command's output, in their order.
const TRAILER: [&str; 5] =
    ["Error: ", "Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "];

/// How the command ended, and what it printed. The agent may count one that failed as a call that
/// succeeded.
pub fn command_result(result: &str) -> (CallStatus, &str) {
    let older = result.starts_with("Command: ").then(|| result.split_once("\nOutput: ")).flatten();
    let Some(mut printed) = older.map(|(_, rest)| rest).or(result.strip_prefix("Output: ")) else {
        let status = match result {
            _ if result.starts_with("Command was ") => CallStatus::Failed,
            _ if result.starts_with("Command ") && result.contains("background") => {
                CallStatus::NoResult
            }
            _ => CallStatus::Succeeded,
        };
        return (status, result);
    };
    let mut has_failed = false;
    for field in TRAILER.into_iter().rev() {
        let Some((before, last)) = printed.rsplit_once('\n') else { break };
        let Some(value) = last.strip_prefix(field) else { continue };
        let is_empty = ["0", "(none)"].contains(&value);
        // The command may have printed this line itself.
        if field == "Error: " && !is_empty {
            break;
        }
        has_failed |= !is_empty && ["Exit Code: ", "Signal: "].contains(&field);
        printed = before;
    }
    (CallStatus::of(!has_failed), if printed == "(empty)" { "" } else { printed })
}
